/// Mutexes, condition variables and channels.
///
/// Each has a fixed size and is valid when zeroed, so it can sit in a global, a C struct, a stack
/// frame or a heap object. It must not move or be freed while a call waits on it, nor a mutex while
/// it is held: one on the stack of a fiber is freed with that fiber. Waiters are woken in arrival
/// order. thread.h says when a wait returns HD_INTERRUPTED and HD_DEADLOCK.
#ifndef HEDDLE_SYNC_H
#define HEDDLE_SYNC_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// A lock owned by a thread, and released when that thread ends. Not recursive. A running thread
/// may take it ahead of the waiters, until one of them has waited a millisecond.
typedef struct hd_mutex {
  uintptr_t opaque[5];
} hd_mutex;

/// Takes the mutex.
///
/// Thread: any. Safepoint: only if it is held, or under a seed.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK; HD_INVALID if the caller holds it.
HD_API hd_status hd_mutex_lock(hd_mutex* mutex, hd_time deadline);

/// Releases the mutex.
///
/// Thread: any. Safepoint: no. Failure: HD_INVALID if the caller does not hold it.
HD_API hd_status hd_mutex_unlock(hd_mutex* mutex);

/// The thread that held the mutex a moment ago, or 0.
///
/// Thread: any. Safepoint: no.
HD_API hd_thread hd_mutex_owner(const hd_mutex* mutex);

/// A condition variable. It has no spurious wake-ups.
typedef struct hd_condition {
  uintptr_t opaque[4];
} hd_condition;

/// Releases `mutex` and waits for a signal. Whatever the outcome, it takes the mutex again before
/// it returns, unless that is itself a deadlock. A waiter that fails has consumed no signal.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK; HD_INVALID if `mutex` is not the caller's.
HD_API hd_status hd_condition_wait(hd_condition* condition, hd_mutex* mutex, hd_time deadline);

/// Wakes the longest waiter, or all of them.
///
/// Thread: any. Safepoint: no.
HD_API void hd_condition_signal(hd_condition* condition);
HD_API void hd_condition_broadcast(hd_condition* condition);

/// A first-in first-out queue of words, which keep the heap objects they point into alive. Zeroed,
/// it is open, empty and unbounded. A heap object that contains one must have a type that traces
/// all of its words, as pointers or as tagged words, and need not destroy it. A host thread's call
/// on such a channel runs on a green thread, so its own interrupts do not end the wait.
typedef struct hd_channel {
  uintptr_t opaque[12];
} hd_channel;

#define HD_UNBOUNDED SIZE_MAX

/// Sets how many values the channel holds before senders wait. With 0, each waits for a receiver.
/// Values beyond a lowered capacity stay.
///
/// Thread: any. Safepoint: yes.
HD_API void hd_channel_set_capacity(hd_channel* channel, size_t capacity);

/// Adds a value.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_CLOSED, HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK, HD_NO_MEMORY; nothing was sent.
HD_API hd_status hd_channel_send(hd_channel* channel, void* value, hd_time deadline);

/// Removes the oldest value.
///
/// Thread: any. Safepoint: yes. Ownership: nothing keeps alive what a host thread has received.
/// Failure: HD_CLOSED once it is closed and empty; HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK. No
///          value is lost: a waiter that is interrupted just as it is given one passes it on,
///          as the next to be received.
HD_API hd_status hd_channel_receive(hd_channel* channel, void** value, hd_time deadline);

/// Refuses further sends and wakes every waiter. Queued values can still be received.
///
/// Thread: any. Safepoint: no.
HD_API void hd_channel_close(hd_channel* channel);

/// A channel as it was a moment ago.
typedef struct hd_channel_state {
  size_t length;
  size_t capacity;
  size_t waiters;
  bool closed;
} hd_channel_state;

/// Thread: any. Safepoint: no.
HD_API hd_channel_state hd_channel_get_state(hd_channel* channel);

/// Frees the buffer of a channel outside the heap, and leaves it zeroed. Shutdown frees such
/// buffers too, so a channel that outlives the runtime must be destroyed first or zeroed after.
///
/// Thread: any, with no other call on the channel in progress. Safepoint: no.
HD_API void hd_channel_destroy(hd_channel* channel);

#endif
