// The scheduler's view of the I/O poller, which lives in a higher layer.
//
// One OS thread at a time holds the seat and may call `collect` and `dispatch`: an idle worker,
// which sleeps in it; a worker looking for work; or the monitor, when no worker does either.
#pragma once

#include <atomic>

#include "sched/thread.h"

namespace heddle::sched {

class EventSource {
 public:
  // Waits until there are events, `deadline` passes or `wake` is called, and keeps the events for
  // `dispatch`. It may return early. It may run during a pause or a fork.
  virtual void collect(hd_time deadline) = 0;
  // Ends the waits that the collected events are for. Never runs during a pause.
  virtual void dispatch(ThreadList& woken) = 0;
  // Any thread. Ends the `collect` that is sleeping, or else the next one that would sleep: a
  // `collect(HD_NO_WAIT)` in between must not use it up.
  virtual void wake() = 0;

 protected:
  ~EventSource() = default;
};

// Before the first EventWait, and again in a forked child. It must stay valid until shutdown.
void set_event_source(EventSource* source);

// Held by a green thread while it waits for an event. It holds a wake token, and keeps the
// scheduler polling.
class EventWait {
 public:
  EventWait();
  EventWait(const EventWait&) = delete;
  ~EventWait();
};

// The rest is the scheduler's own.

bool events_are_awaited();
bool event_seat_is_taken();
// Null if nobody waits for an event, or the seat is taken.
EventSource* take_event_seat();
void leave_event_seat();
void wake_event_seat();
// Polls without waiting, if the seat is free.
void poll_events(ThreadList& woken);
// At shutdown, and in a forked child.
void reset_event_source();

}  // namespace heddle::sched
