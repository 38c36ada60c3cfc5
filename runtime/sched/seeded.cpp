#include "sched/seeded.h"

#include <algorithm>

#include "heddle/seed.h"
#include "platform/outside.h"
#include "platform/virtual_memory.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/inspector.h"
#include "sched/monitor.h"
#include "sched/seeded_policy.h"
#include "sched/strategy.h"

namespace heddle::sched {
namespace {

using platform::kMicrosecond;
using platform::kMillisecond;
using platform::kSecond;

constexpr hd_time kStartOfTime = kSecond;
// A later deadline stands for "until something happens", and the clock never jumps to it.
constexpr hd_time kEndOfTime = HD_FOREVER / 2;
// An idle worker wakes up to this late. Threads whose sleeps end together then race, as they would.
constexpr hd_time kLongestOversleep = 50 * kMicrosecond;
// How often, in virtual time, a busy worker looks for signals and for events from outside.
constexpr hd_time kBusyLook = kMillisecond;
// How often, in real time, an idle worker with a timer checks that it still has to wait for it.
constexpr hd_time kIdleLook = 50 * kMillisecond;

// The worker's.
struct Pace {
  hd_time next_look = 0;
  hd_time end_of_slice = 0;
  bool slices_span_switches = false;  // Or two threads that wake each other could starve the rest.
  bool is_forked_child = false;
  uint64_t outside_waits = 0;
};
constinit Pace pace;

void start_slice() { pace.end_of_slice = platform::now() + slice_length(); }

void look_outside(ThreadList& woken) {
  pace.next_look = platform::now() + kBusyLook;
  run_monitor_errand();
  poll_events(woken);
}

[[gnu::noinline]] void do_what_is_due(Worker& worker, hd_time now) {
  ThreadList woken;
  worker.timers.fire_due(now, woken);
  if (now >= pace.next_look) look_outside(woken);
  inject(woken);
  if (now < pace.end_of_slice) return;
  start_slice();
  worker.requests.fetch_or(Worker::kPreempt);
}

bool outside_may_wake_someone(const Worker& worker) {
  const int64_t own_tokens = 1 + int64_t{!worker.timers.empty()} + int64_t{events_are_awaited()};
  if (pace.is_forked_child || pace.outside_waits != 0 || wake_token_count() > own_tokens) {
    return true;
  }
  const platform::Children children = platform::children();
  return children == platform::Children::kRunning ||
         (children == platform::Children::kSomeEnded && events_are_awaited());
}

// A function of the deadline, so that it is the same whether the clock jumps or follows real time.
hd_time oversleep(hd_time deadline) {
  return static_cast<hd_time>(Dice(settings.seed ^ Dice(deadline).next()).below(kLongestOversleep));
}

}  // namespace

void start_virtual_world() {
  seeded = (settings.flags & HD_SEEDED) != 0;
  if (!seeded) return;
  platform::set_virtual_time(kStartOfTime);
  platform::use_repeatable_addresses(true);
  platform::note_standard_output();
}

bool start_seeded_scheduling() {
  if (!seeded) return true;
  pace = {.slices_span_switches = policy == nullptr};
  start_slice();
  workers.all[0].selections = static_cast<uint32_t>(Dice(settings.seed).next());
  workers.all[0].requests.fetch_or(Worker::kCountPolls);
  if (policy == nullptr) policy = start_seeded_policy(settings.seed);
  return policy != nullptr;
}

void stop_virtual_world() {
  seeded = false;
  platform::use_real_time();
  platform::use_repeatable_addresses(false);
}

void note_fork_under_seed() { pace.is_forked_child = true; }

void pass_step(Worker& worker) {
  const hd_time now = platform::now() + kStepTime;
  platform::set_virtual_time(now);
  if (now >= std::min({worker.timers.earliest(), pace.next_look, pace.end_of_slice})) [[unlikely]] {
    do_what_is_due(worker, now);
  }
}

void pass_switch(ThreadList& woken) {
  pass_time(kSwitchTime);
  if (!pace.slices_span_switches) start_slice();
  // The seldomer an outside event is looked for, the likelier it is to be found at the same step.
  if (platform::now() >= pace.next_look) {
    look_outside(woken);
  } else if (pace.outside_waits == 0) {
    poll_events(woken);
  }
}

void pass_idle_time(Worker& worker, ThreadList& woken) {
  // Asked before the last look, which then finds what a child wrote before it ended.
  const bool follows_real_time = outside_may_wake_someone(worker);
  look_outside(woken);
  if (!woken.empty() || policy->has_work_for(worker) || inspect_before_time_passes()) return;

  const hd_time start = platform::now();
  const hd_time deadline = worker.timers.earliest();
  const bool has_timer = deadline < kEndOfTime;
  hd_time end = deadline;
  if (follows_real_time || !has_timer) {
    const hd_time real_start = platform::real_now();
    rest(worker, woken, has_timer ? start + kIdleLook : HD_FOREVER);
    end = follows_real_time ? start + (platform::real_now() - real_start) : start;
  }
  platform::set_virtual_time(end < deadline ? end
                                            : std::max(start, deadline + oversleep(deadline)));
  start_slice();
}

void take_switch_point() {
  Thread* self = running_thread();
  if (self == nullptr) return;
  pass_step(self->running_worker());
  policy->count_switch_point(*self);
  poll_in_runtime();
}

void OutsideWait::count_if_outside(int number, bool is_shared) {
  counted_ = is_shared || !platform::is_private_channel(number);
  if (counted_) ++pace.outside_waits;
}

OutsideWait::~OutsideWait() {
  if (counted_) --pace.outside_waits;
}

}  // namespace heddle::sched

using namespace heddle::sched;

bool hd_seeded(uint64_t* seed) {
  if (seeded && seed != nullptr) *seed = settings.seed;
  return seeded;
}

void hd_switch_point() { switch_point(); }
