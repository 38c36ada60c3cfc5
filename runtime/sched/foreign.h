// Foreign calls: C code that may block, run by a green thread that counts as stopped meanwhile.
//
// The caller keeps its worker, marked with its carrier's address, and takes it back with one
// compare-and-swap. If the call lasts, the monitor wins that race and gives the worker to another
// carrier. The call then holds a wake token, and afterwards waits, on its own OS thread, until it
// is offered a worker.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

inline void call_foreign(FunctionRef<void()> function, uint32_t flags) {
  const hd_entry entry = [](void* erased) -> void* {
    (*static_cast<FunctionRef<void()>*>(erased))();
    return nullptr;
  };
  hd_foreign_call(entry, &function, flags);
}

inline bool is_foreign(uintptr_t activity) { return activity > Worker::kStopped; }

// Takes the worker and releases it, if its activity is still `activity` and that is a foreign call.
// True if it did.
bool take_worker_from_foreign_call(Worker& worker, uintptr_t activity);

// For hd_enter inside a foreign call on `carrier`: makes sure that the call has lost its worker.
void give_up_foreign_worker(Carrier& carrier);

// Installs the handler of the signal that breaks calls, unless it is there.
void prepare_to_interrupt_calls();

// Signals each interruptible call whose thread has an interrupt pending. True if there was one.
bool signal_interrupted_calls();

// At shutdown, and in a forked child.
void reset_foreign_calls(bool restore_signal_handler);

}  // namespace heddle::sched
