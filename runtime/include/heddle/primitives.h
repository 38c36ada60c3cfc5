/// Semaphores, event flags, mailboxes, and select over channels.
///
/// As in sync.h, each object has a fixed size, is valid when zeroed, can sit anywhere, and must not
/// move or be freed while a call waits on it. thread.h says when a wait returns HD_INTERRUPTED and
/// HD_DEADLOCK. A wait that fails has consumed nothing: one that is interrupted just as it is
/// served passes on what it was given.
#ifndef HEDDLE_PRIMITIVES_H
#define HEDDLE_PRIMITIVES_H

#include "heddle/base.h"
#include "heddle/sync.h"

/// A count of permits, which belong to nobody. Zeroed, it has none. Waiters are served strictly in
/// arrival order, so one that wants many is not starved by those that want few.
typedef struct hd_semaphore {
  uintptr_t opaque[6];
} hd_semaphore;

/// Takes `permits` at once.
///
/// Thread: any. Safepoint: only if it waits, or under a seed.
/// Failure: HD_CLOSED, HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK.
HD_API hd_status hd_semaphore_acquire(hd_semaphore* semaphore, size_t permits, hd_time deadline);

/// Adds `permits`, and hands them to the waiters that they satisfy.
///
/// Thread: any. Safepoint: no. Failure: HD_INVALID if the count would pass SIZE_MAX.
HD_API hd_status hd_semaphore_release(hd_semaphore* semaphore, size_t permits);

/// Ends every wait, and every later acquire, with HD_CLOSED.
///
/// Thread: any. Safepoint: no.
HD_API void hd_semaphore_close(hd_semaphore* semaphore);

/// A semaphore as it was a moment ago.
typedef struct hd_semaphore_state {
  size_t permits;
  size_t waiters;
  bool closed;
} hd_semaphore_state;

/// Thread: any. Safepoint: no.
HD_API hd_semaphore_state hd_semaphore_get_state(hd_semaphore* semaphore);

/// Sixty-four flags that threads can wait for. Zeroed, all are clear.
typedef struct hd_event_flags {
  uintptr_t opaque[6];
} hd_event_flags;

/// Bits of hd_event_flags_wait's mode.
enum {
  HD_FLAGS_ANY = 0,             ///< One of the wanted flags is enough.
  HD_FLAGS_ALL = 1 << 0,        ///< All of them must be set at once.
  HD_FLAGS_CLEAR = 1 << 1,      ///< Success clears the wanted flags.
  HD_FLAGS_CLEAR_ALL = 1 << 2,  ///< Success clears all sixty-four.
};

/// Waits for the flags in `wanted`. `*seen` (`seen` may be null) gets all the flags as they were
/// when the wait succeeded, before any clearing.
///
/// Thread: any. Safepoint: only if it waits, or under a seed.
/// Failure: HD_CLOSED, HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK; HD_INVALID if `wanted` is 0 or
///          the mode is unknown.
HD_API hd_status hd_event_flags_wait(hd_event_flags* flags, uint64_t wanted, uint32_t mode,
                                     hd_time deadline, uint64_t* seen);

/// Sets flags, and serves the waiters in arrival order: what one clears, the next does not see.
/// Returns the flags as they were before.
///
/// Thread: any. Safepoint: no.
HD_API uint64_t hd_event_flags_set(hd_event_flags* flags, uint64_t bits);

/// Clears flags, and returns the flags as they were before.
///
/// Thread: any. Safepoint: no.
HD_API uint64_t hd_event_flags_clear(hd_event_flags* flags, uint64_t bits);

/// Ends every wait, and every later one, with HD_CLOSED.
///
/// Thread: any. Safepoint: no.
HD_API void hd_event_flags_close(hd_event_flags* flags);

/// Event flags as they were a moment ago.
typedef struct hd_event_flags_state {
  uint64_t bits;
  size_t waiters;
  bool closed;
} hd_event_flags_state;

/// Thread: any. Safepoint: no.
HD_API hd_event_flags_state hd_event_flags_get_state(hd_event_flags* flags);

/// A slot for one word. Zeroed, it is empty. A value goes straight to the longest-waiting taker,
/// and a slot that is emptied is filled at once by the longest-waiting putter, so nobody is
/// overtaken. It is a channel of capacity 1, and all that sync.h says of channels holds for it.
typedef struct hd_mailbox {
  hd_channel opaque;
} hd_mailbox;

/// Waits until the slot is empty, and fills it.
///
/// Thread: any. Safepoint: yes. Failure: those of hd_channel_send.
HD_API hd_status hd_mailbox_put(hd_mailbox* mailbox, void* value, hd_time deadline);

/// Waits until the slot is full, and empties it.
///
/// Thread: any. Safepoint: yes. Ownership and Failure: those of hd_channel_receive.
HD_API hd_status hd_mailbox_take(hd_mailbox* mailbox, void** value, hd_time deadline);

/// Reads the slot and leaves it as it is. False if it is empty.
///
/// Thread: any. Safepoint: no. Ownership: nothing keeps alive what a host thread has read.
HD_API bool hd_mailbox_peek(hd_mailbox* mailbox, void** value);

/// The mailbox as a channel: to select on it, close it, read its state or destroy it.
///
/// Thread: any. Safepoint: no. Ownership: part of the mailbox.
HD_API hd_channel* hd_mailbox_channel(hd_mailbox* mailbox);

/// Values of hd_select_case.operation.
enum { HD_SELECT_RECEIVE = 0, HD_SELECT_SEND = 1 };

typedef struct hd_select_case {
  hd_channel* channel;  ///< If null, the case is never ready.
  uintptr_t operation;
  void* value;  ///< What to send.
} hd_select_case;

/// Carries out exactly one of the cases, waiting until one is ready. If several are, each has the
/// same chance. A channel may appear more than once, and a case on a closed channel is ready unless
/// it has values left to receive. With HD_OK or HD_CLOSED, `*chosen` is the index of the case. A
/// receive puts its value in `*received`, unless `received` is null.
///
/// Thread: any. Safepoint: yes.
/// Ownership: the caller keeps the channels and the values alive, as `cases` on a green stack does.
/// Failure: HD_CLOSED if the chosen case found its channel closed; HD_TIMED_OUT, HD_INTERRUPTED,
///          HD_DEADLOCK, HD_NO_MEMORY; HD_INVALID for an unknown operation. No value has moved.
HD_API hd_status hd_select(const hd_select_case* cases, size_t count, hd_time deadline,
                           size_t* chosen, void** received);

#endif
