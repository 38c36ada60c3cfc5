// A program's life cycle, and the places where other areas of the library take part in it.
#pragma once

#include "corelib/object/call.h"

namespace rb {

// Starts the runtime, defines the core library and calls `top_level(main_object)` on the main
// thread. It then runs the at_exit blocks, reports an uncaught exception, ends the other threads,
// flushes, and exits the process. argv[0] is `$0`; the rest is ARGV.
[[noreturn]] void run_program(Value (*top_level)(Value self), int argc, const char* const* argv);

// The end of run_program, for a forked child too. `payload` is what unwound the main thread, or
// nil.
[[noreturn]] void finish_program(Value payload);

// An area sets its hooks in its start-up function. Any may be null.
struct ProgramHooks {
  void (*handle_interrupts)();   // A poll found an interrupt pending.
  void (*check_transaction)();   // A poll found that the thread may be in a long transaction.
  void (*run_exit_trap)();       // At exit, before the at_exit blocks, and treated like one.
  void (*stop_other_threads)();  // At exit, after the at_exit blocks.
  void (*run_finalizers)();      // After that.
  void (*flush_streams)();       // Last.
};
extern ProgramHooks program_hooks;

// Makes `require name` succeed. `load`, which may be null, runs the first time.
void define_feature(const char* name, void (*load)() = nullptr);
// Returns whether this was the first time. Raises LoadError.
bool require_feature(std::string_view name);

// Kernel#puts, #print and #putc for any object with `write`, which they call once.
void puts_to(Value output, Args args);
void print_to(Value output, Args args);
Value putc_to(Value output, Value character);

}  // namespace rb
