// The runtime's signal handlers beside the host's.
#include <cstring>

#include "support/death.h"
#include "support/green.h"

namespace heddle::test {
namespace {

void say(const char* text) {
  if (write(STDERR_FILENO, text, std::strlen(text)) < 0) _exit(2);
}

void break_a_foreign_call() {
  const hd_entry read_for_ever = [](void*) -> void* {
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0 || read(ends[0], &byte, 1) >= 0) std::abort();
    close(ends[0]);
    close(ends[1]);
    return nullptr;
  };
  const hd_thread caller =
      spawn([=] { hd_foreign_call(read_for_ever, nullptr, HD_FOREIGN_INTERRUPTIBLE); });
  hd_interrupt(caller, 1);
  join(caller);
}

TEST_CASE("a fault that is not a stack overflow reaches the host's handler", "[platform][death]") {
  const std::string message = last_words([] {
    std::signal(SIGSEGV, [](int) { _exit(write(STDERR_FILENO, "the host's", 10) > 0 ? 1 : 2); });
    run({}, touch_forbidden_page);
  });
  CHECK(message == "the host's");
}

TEST_CASE("the host's fault handler runs with its own flags and mask", "[platform][death]") {
  CHECK(last_words([] {
          struct sigaction once{};
          once.sa_flags = SA_RESETHAND | SA_NODEFER;
          sigaddset(&once.sa_mask, SIGUSR1);
          once.sa_handler = [](int) {
            static bool has_run = false;
            if (std::exchange(has_run, true)) _exit(0);
            sigset_t mask;
            pthread_sigmask(SIG_BLOCK, nullptr, &mask);
            say(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGSEGV) ? "once" : "bad mask");
          };
          sigaction(SIGSEGV, &once, nullptr);
          run({}, touch_forbidden_page);
        }).starts_with("once"));
}

TEST_CASE("a restart makes no loop with a handler that chains to the runtime's",
          "[platform][death]") {
  CHECK(last_words([] {
          static struct sigaction runtimes;
          struct sigaction chaining{};
          chaining.sa_flags = SA_SIGINFO;
          chaining.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
            static bool has_run = false;
            if (std::exchange(has_run, true)) _exit(0);
            say("once");
            runtimes.sa_sigaction(signal, info, context);
          };
          run({}, [&] { sigaction(SIGSEGV, &chaining, &runtimes); });
          run({}, touch_forbidden_page);
        }).starts_with("once"));
}

TEST_CASE("foreign calls are broken although the program watches or ignores that signal",
          "[platform][fork]") {
  CHECK(last_words([] {
          run({}, [] {
            break_a_foreign_call();
            hd_signal_watch(SIGURG, hd_self(), 2);
            break_a_foreign_call();
            if (hd_signal_take() != 0) std::abort();
            hd_signal_unwatch(SIGURG);
            std::signal(SIGURG, SIG_IGN);
            break_a_foreign_call();
          });
        }) == "survived");
}

TEST_CASE("shutdown leaves no handler on an interrupt signal that was watched", "[platform]") {
  const bool watches_first = GENERATE(false, true);
  run({}, [&] {
    if (!watches_first) break_a_foreign_call();
    hd_signal_watch(SIGURG, hd_self(), 2);
    if (watches_first) break_a_foreign_call();
  });
  CHECK(std::signal(SIGURG, SIG_DFL) == SIG_DFL);
}

TEST_CASE("a signal that cannot break a call is refused", "[platform]") {
  const hd_options options{
      .size = sizeof options,
      .flags = HD_IGNORE_ENVIRONMENT,
      .interrupt_signal = static_cast<uint64_t>(GENERATE(SIGKILL, SIGSTOP, SIGSEGV, 32))};
  CHECK(hd_start(&options) == HD_INVALID);
  CHECK(std::strstr(hd_start_error(), "can be handled") != nullptr);
}

}  // namespace
}  // namespace heddle::test
