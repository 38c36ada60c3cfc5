// Starting and ending a program.
#include "corelib/kernel/program.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "corelib/array/array.h"
#include "corelib/kernel/boot.h"
#include "corelib/kernel/kernel.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"
#include "heddle/runtime.h"
#include "heddle/seed.h"
#include "heddle/stats.h"

namespace rb {

ProgramHooks program_hooks;

namespace {

// Only the pages that are touched cost memory.
constexpr uint64_t kStackSize = uint64_t{8} << 20;

struct Program {
  Value (*top_level)(Value self);
  int argc;
  const char* const* argv;
};

struct ExitBlock {
  Proc* block;
  ExitBlock* next;
};
ExitBlock* exit_blocks;  // A root; the newest first. Guarded by the model lock.

Proc* at_exit(Value, Block block) {
  if (!block) raise(eArgumentError, "called without a block");
  const ModelLock lock;
  auto* link = allocate_record<ExitBlock>();
  *link = {block.proc, exit_blocks};
  exit_blocks = link;
  return block.proc;
}

Proc* take_exit_block() {
  const ModelLock lock;
  const ExitBlock* link = exit_blocks;
  if (link == nullptr) return nullptr;
  exit_blocks = link->next;
  return link->block;
}

int to_exit_status(Value status) {
  if (status == kTrue) return EXIT_SUCCESS;
  return status == kFalse ? EXIT_FAILURE : to_int32(status);
}

[[noreturn]] void raise_exit(int status, Value message) {
  const Value exit = new_error(eSystemExit, message);
  ivar_set(exit, "status"_sym, fixnum(status));
  raise(exit);
}

// Nothing may stop the process from ending.
Outcome run_protected(FunctionRef<void()> step) {
  return protect([&] {
    step();
    return kNil;
  });
}

void run_hook(void (*hook)()) {
  if (hook != nullptr) run_protected([&] { hook(); });
}

void report(Value error) {
  const bool is_silent = is_a(error, eSystemExit) || real_class_of(error) == eSignalException ||
                         (is_a(error, eSystemCallError) && !ivar_get(error, "signo"_sym).is_nil());
  if (error.is_nil() || is_silent) return;
  hd_note_failure("an uncaught exception");
  // What the program printed comes first, where both streams lead to one place.
  run_hook(program_hooks.flush_streams);
  const auto write_report = [&] { write_error(as<String>(error_report(error))->view()); };
  if (run_protected(write_report).unwound && is_a(error, eNoMemoryError)) {
    std::fputs("heddle: failed to allocate memory (NoMemoryError)\n", stderr);
  }
}

void kernel_abort(Value, Optional message) {
  if (!message.given()) {
    report(fiber_state()->error);
    raise_exit(EXIT_FAILURE, string_new("exit"));
  }
  const Value text = to_str(*message);
  puts_to(stderr_global->get(), Args(&text, 1));
  raise_exit(EXIT_FAILURE, text);
}

[[noreturn]] void die_of_signal(int number) {
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  _exit(EXIT_FAILURE);
}

// `_exit`, because other workers may still be using what static destructors would destroy.
[[noreturn]] void exit_process(Value error) {
  std::fflush(nullptr);
  hd_before_exit();
  if (error.is_nil()) _exit(EXIT_SUCCESS);
  if (is_a(error, eSystemExit)) {
    const Value status = ivar_get(error, "status"_sym);
    _exit(status.is_fixnum() ? static_cast<int>(status.as_fixnum()) : EXIT_SUCCESS);
  }
  const Value signal = ivar_get(error, "signo"_sym);
  if (signal.is_fixnum()) die_of_signal(static_cast<int>(signal.as_fixnum()));
  _exit(EXIT_FAILURE);
}

void define_arguments(const Program& program) {
  define_global("$0", string_new(program.argc > 0 ? program.argv[0] : "-"));
  alias_global("$PROGRAM_NAME"_sym, "$0"_sym);
  Array* arguments = new_array();
  for (int i = 1; i < program.argc; ++i) array_push(arguments, string_new(program.argv[i]));
  define_const(cObject, "ARGV", arguments);
  define_global("$*", arguments, nullptr, read_only_global);
}

bool has_booted = false;

bool on_out_of_memory(size_t /*size*/) {
  if (has_booted) raise_no_memory();
  // There is no NoMemoryError yet, and nothing that could report one.
  std::fprintf(stderr, "heddle: not enough memory to start; is %s too low?\n",
               std::getenv("HEDDLE_HEAP_MAX") != nullptr ? "HEDDLE_HEAP_MAX" : "`ulimit -v`");
  _exit(EXIT_FAILURE);
}

void* run_main_thread(void* argument) {
  const auto& program = *static_cast<const Program*>(argument);
  hd_set_local(allocate_record<FiberState>());
  const Outcome outcome = protect([&] {
    boot();
    define_arguments(program);
    has_booted = true;
    return program.top_level(main_object);
  });
  finish_program(outcome.unwound ? outcome.value : kNil);
}

}  // namespace

void on_poll(hd_poll_event event) {
  if (event == HD_POLL_STACK_OVERFLOW) raise(eSystemStackError, "stack level too deep");
  const auto hook = event == HD_POLL_TRANSACTION ? program_hooks.check_transaction
                                                 : program_hooks.handle_interrupts;
  if (hook != nullptr) hook();
}

void run_program(Value (*top_level)(Value self), int argc, const char* const* argv) {
  Program program = {top_level, argc, argv};
  const hd_options options = {.size = sizeof(hd_options),
                              .flags = HD_PRIVATE_STACKS,
                              .stack_size = kStackSize,
                              .on_out_of_memory = on_out_of_memory};
  hd_run(&options, run_main_thread, &program, nullptr);
  // The main thread never returns, so the runtime did not start.
  std::fprintf(stderr, "heddle: %s\n", hd_start_error());
  std::exit(EXIT_FAILURE);
}

void finish_program(Value payload) {
  const Value uncaught = is_exception(payload) ? payload : kNil;
  Value last_error = uncaught;  // It decides the exit status.
  const auto run_handler = [&](FunctionRef<void()> handler) {
    set_current_error(last_error);
    const Outcome outcome = run_protected(handler);
    if (outcome.unwound && is_exception(outcome.value)) {
      last_error = outcome.value;
      report(last_error);
    }
  };
  if (program_hooks.run_exit_trap != nullptr) run_handler([] { program_hooks.run_exit_trap(); });
  while (Proc* block = take_exit_block()) run_handler([&] { call_proc(block, {}); });
  set_current_error(kNil);
  run_hook(program_hooks.stop_other_threads);
  report(uncaught);
  run_hook(program_hooks.run_finalizers);
  run_hook(program_hooks.flush_streams);
  exit_process(last_error);
}

void init_program() {
  add_root(exit_blocks);
  def_module_function(mKernel, "at_exit", at_exit);
  def_module_function(mKernel, "abort", kernel_abort);
  def_module_function(mKernel, "exit", [](Value, Optional status) {
    raise_exit(to_exit_status(status.value_or(kTrue)), string_new("exit"));
  });
  def_module_function(mKernel, "exit!", [](Value, Optional status) {
    const int code = to_exit_status(status.value_or(kFalse));
    hd_before_exit();
    _exit(code);
  });
  def_module_function(mKernel, "global_variables", [](Value) { return global_names(); });

  define_global("$DEBUG", kFalse);
  define_const(cObject, "RUBY_VERSION", freeze(string_new("4.0.0")));
  define_const(cObject, "RUBY_ENGINE", freeze(string_new("heddle")));
#if defined(__aarch64__)
  define_const(cObject, "RUBY_PLATFORM", freeze(string_new("aarch64-linux")));
#else
  define_const(cObject, "RUBY_PLATFORM", freeze(string_new("x86_64-linux")));
#endif
}

}  // namespace rb
