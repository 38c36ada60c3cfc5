// Running under a seed: virtual time, and what the monitor would otherwise do by real time.
//
// There is one worker, and its polls are counted. Each step of a thread moves the clock on, fires
// the timers that are due and ends slices. With no thread ready the clock jumps to the next timer.
// So nothing that a program can see depends on how fast it ran.
//
// The exception is a wait for something outside the process. While there is one, an idle worker
// sleeps in real time and the clock follows, so that a timeout gives the outside its due.
//
// Only the holder of the worker moves the clock.
#pragma once

#include "platform/clock.h"
#include "sched/current.h"

namespace heddle::sched {

// Constant while the runtime is started.
inline constinit bool seeded = false;

// What things take on the virtual clock. The last two are dear, so that a loop which spins on them
// until some time has passed ends soon.
constexpr hd_time kStepTime = 50;
constexpr hd_time kSwitchTime = 200;
constexpr hd_time kClockReadingTime = platform::kMicrosecond;
constexpr hd_time kYieldTime = 10 * platform::kMicrosecond;

// For how long, in real time, a foreign call keeps the worker and so holds every thread still. It
// may be waiting for one of them, so it cannot be for ever.
constexpr hd_time kSeededForeignPatience = 2 * platform::kSecond;

inline void pass_time(hd_time duration) { platform::set_virtual_time(platform::now() + duration); }

// If the settings have a seed. The first comes before anything is mapped or timed; the second once
// the worker and any other policy exist, and is false if memory ran out.
void start_virtual_world();
bool start_seeded_scheduling();
void stop_virtual_world();
void note_fork_under_seed();

// A step's share of the monitor's work. It leaves any preemption in the worker's requests.
void pass_step(Worker& worker);
// Before the worker picks a thread. Adds to `woken` those that descriptors have woken.
void pass_switch(ThreadList& woken);
// In the place of `rest`, for a worker with nothing to run. It may return with nothing still.
void pass_idle_time(Worker& worker, ThreadList& woken);

void take_switch_point();

// A safepoint under a seed, and nothing otherwise. Any thread.
inline void switch_point() {
  if (seeded) [[unlikely]]
    take_switch_point();
}

// Held beside an EventWait. It counts the wait if another process or machine may end it.
class OutsideWait {
 public:
  OutsideWait() = default;
  OutsideWait(const OutsideWait&) = delete;
  ~OutsideWait();

  void consider_descriptor(int number, bool is_shared) {
    if (seeded && !counted_) count_if_outside(number, is_shared);
  }

 private:
  void count_if_outside(int number, bool is_shared);

  bool counted_ = false;
};

}  // namespace heddle::sched
