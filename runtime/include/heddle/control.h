/// A kernel's hold on its threads: forced release and exit handlers. They work under every policy.
#ifndef HEDDLE_CONTROL_H
#define HEDDLE_CONTROL_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// Ends the wait that a thread is in with HD_RELEASED. Unlike an interrupt it leaves nothing
/// pending. A condition wait takes its mutex back before it returns, and that part cannot be
/// released; nor can any wait of a thread that masks HD_INTERRUPT_ALL.
///
/// Thread: any. Safepoint: no. Failure: HD_INVALID if it is in no such wait; HD_STALE.
HD_API hd_status hd_release_wait(hd_thread thread);

/// Has the caller run `handler` after its entry function returns, the latest handler first. They
/// are ordinary code: they may block, and add more. Joiners wake, and mutexes are released, after
/// the last. Meanwhile all interrupts but HD_INTERRUPT_SHUTDOWN are masked. A thread that a
/// shutdown drops, or that a fork leaves behind, runs none.
///
/// Thread: green. Safepoint: no. Ownership: `argument` does not keep a heap object alive.
/// Failure: HD_NO_MEMORY; HD_INVALID for a null handler.
HD_API hd_status hd_thread_at_exit(void (*handler)(void* argument), void* argument);

#endif
