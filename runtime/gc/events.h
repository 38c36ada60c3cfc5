// Lets an observer follow the work of the collector's threads.
#pragma once

#include <atomic>

namespace heddle::gc {

enum class Event {
  kBackgroundSweepStep,  // A background sweeper has swept one batch, and holds no lock.
  kBackgroundSweepDone,  // It has found nothing more to do.
};

// Called on the thread that the event is about.
inline constinit std::atomic<void (*)(Event)> observer{nullptr};

inline void announce(Event event) {
  if (const auto notify = observer.load(std::memory_order_acquire)) notify(event);
}

}  // namespace heddle::gc
