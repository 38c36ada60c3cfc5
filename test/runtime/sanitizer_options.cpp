// How the tests run under a sanitizer, unless the environment says otherwise. Nothing is
// suppressed.

// Tests that run the runtime in a child process start OS threads there.
extern "C" const char* __tsan_default_options() { return "halt_on_error=1:die_after_fork=0"; }
extern "C" const char* __asan_default_options() { return "detect_leaks=1"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }
