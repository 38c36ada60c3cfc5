#include "sched/event_source.h"

#include "sched/deadlock.h"

namespace heddle::sched {
namespace {

constinit std::atomic<EventSource*> event_source{nullptr};
alignas(64) constinit std::atomic<int64_t> waiters{0};  // Together they hold one wake token.
alignas(64) constinit std::atomic<bool> seat_taken{false};

}  // namespace

void set_event_source(EventSource* source) { event_source.store(source); }

// Both run on a worker that is awake and so holds a token itself: the count of tokens cannot touch
// zero while one thread's release and another's acquisition cross.
EventWait::EventWait() {
  if (waiters.fetch_add(1) == 0) acquire_wake_token();
}

EventWait::~EventWait() {
  if (waiters.fetch_sub(1) == 1) release_wake_token();
}

bool events_are_awaited() { return waiters.load() != 0; }
bool event_seat_is_taken() { return seat_taken.load(); }

EventSource* take_event_seat() {
  if (!events_are_awaited() || seat_taken.load() || seat_taken.exchange(true)) return nullptr;
  return event_source.load();
}

void leave_event_seat() { seat_taken.store(false); }
void wake_event_seat() { event_source.load()->wake(); }

void poll_events(ThreadList& woken) {
  if (EventSource* source = take_event_seat()) {
    source->collect(HD_NO_WAIT);
    source->dispatch(woken);
    leave_event_seat();
  }
}

void reset_event_source() {
  event_source.store(nullptr);
  waiters.store(0);
  seat_taken.store(false);
}

}  // namespace heddle::sched
