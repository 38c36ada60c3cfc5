#include "sched/stuck.h"

#include <algorithm>

#include "platform/containers.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/inspector.h"
#include "sched/policy.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

// Null if memory ran out.
DeadlockNotes* notes_of(Thread& thread) {
  const std::lock_guard held(thread.lock);
  ThreadExtras* extras = extras_of(thread);
  return extras != nullptr ? &extras->deadlock : nullptr;
}

uint64_t serial_of_wait(const Thread& thread) {
  return WaitState{thread.wait_state.load()}.serial();
}

bool is_noted(Thread& thread, bool DeadlockNotes::* flag) {
  const std::lock_guard held(thread.lock);
  return thread.extras != nullptr && thread.extras->deadlock.*flag;
}

bool suspects_cycle(Thread& thread) { return is_noted(thread, &DeadlockNotes::suspects_cycle); }
bool is_about_to_wait(Thread& thread) { return is_noted(thread, &DeadlockNotes::is_about_to_wait); }

// A thread that has been woken is no edge: it looks for itself before it waits again.
constexpr auto kBlockerOf = [](Thread& thread) -> Thread* {
  const bool blocked = is_waiting(thread) || is_about_to_wait(thread);
  if (!blocked || !thread.dependence.declared() || wait_ends_by_itself(thread)) return nullptr;
  // Before a suspect got its pause, the thread that it joins may have left its record to another.
  Thread* holder = holder_of(thread.reason);
  const hd_thread joined = thread.dependence.joined.load();
  return joined == 0 || holder->handle() == joined ? holder : nullptr;
};

void examine(Thread& suspect, Finding& finding) {
  if (!suspects_cycle(suspect)) return;
  Thread* const start[] = {&suspect};
  for (const Threads& cycle : find_cycles(start, kBlockerOf)) {
    if (std::ranges::count(cycle, &suspect) != 0) finding.add_cycle(cycle);
  }
  notes_of(suspect)->suspects_cycle = false;
}

// Notes each thread's part in the cycle, and returns whether it is the one that they were last
// found on, and has lasted since. It has if at most one of them has been out of its wait, as for a
// signal handler.
bool note_cycle(const Threads& cycle) {
  bool is_same = true;
  size_t returned = 0;
  for (Thread* thread : cycle) {
    DeadlockNotes* notes = notes_of(*thread);
    const Thread* holder = holder_of(thread->reason);
    if (notes == nullptr || holder == nullptr) return false;
    const DeadlockNotes::Edge edge{thread->reason.object, holder->handle(),
                                   thread->dependence.serial.load()};
    const DeadlockNotes::Edge last = std::exchange(notes->edge, edge);
    is_same = is_same && edge.object == last.object && edge.holder == last.holder;
    if (edge.declaration != last.declaration) ++returned;
  }
  return is_same && returned <= 1;
}

bool has_holder(const Thread* thread) { return holder_of(thread->reason) != nullptr; }

// Whether anything but housekeeping, such as the search itself, is still going on.
bool program_runs_on() {
  const auto has_timers = [](const Worker& worker) { return !worker.timers.empty(); };
  bool runs_on = events_are_awaited() || std::ranges::any_of(all_workers(), has_timers);
  for_each_thread([&](Thread& thread) {
    if (is_waiting(thread)) {
      runs_on = runs_on || wait_ends_by_itself(thread);
    } else if (thread.in_foreign_call.load()) {
      runs_on = true;
    } else if (thread.life.load() == Thread::Life::kLive &&
               !thread.has(Thread::kHost | HD_THREAD_SERVICE)) {
      runs_on = runs_on || policy == nullptr || !policy->holds_back(thread);
    }
  });
  return runs_on;
}

// Cycles were reported when they closed.
void drop_those_reported(Threads& stuck) {
  platform::Set<const Thread*> on_cycles;
  for (const Threads& cycle : find_cycles(stuck, kBlockerOf)) {
    on_cycles.insert(cycle.begin(), cycle.end());
  }
  std::erase_if(stuck, [&](Thread* thread) {
    const DeadlockNotes* notes = notes_of(*thread);
    return notes == nullptr || notes->stuck_wait == serial_of_wait(*thread) ||
           on_cycles.contains(thread) || !is_waiting(*thread);
  });
}

}  // namespace

hd_status examine_suspected_cycle(Thread& self, const WaitReason& reason) {
  DeadlockNotes* notes = notes_of(self);
  if (notes == nullptr) return HD_OK;
  notes->suspects_cycle = true;
  if (self.has(Thread::kHost)) {
    // The caller's PauseExclusion keeps the inspector out until it waits.
    summon_inspector(examine_cycles_of_host_threads);
    return HD_OK;
  }
  const uint64_t last_wait = serial_of_wait(self);
  self.reason = reason;
  self.inside_wait = true;  // A fork or a shutdown may come first, and must withdraw it.
  // Until its own report is out, so that a second cycle through it is found meanwhile.
  notes->is_about_to_wait = true;
  Finding finding;
  pause([&] { examine(self, finding); });
  finding.announce();
  notes->is_about_to_wait = false;
  self.inside_wait = false;
  return serial_of_wait(self) != last_wait ? HD_DEADLOCK : HD_OK;
}

void examine_cycles_of_host_threads() {
  for (bool found = true; found;) {
    Finding finding;
    pause([&] {
      Thread* suspect = nullptr;
      for_each_thread([&](Thread& thread) {
        if (thread.has(Thread::kHost) && suspects_cycle(thread)) suspect = &thread;
      });
      found = suspect != nullptr;
      if (found) examine(*suspect, finding);
    });
    finding.announce();
  }
}

bool wait_ends_by_itself(const Thread& thread) {
  if (thread.timer.place != Timer::Place::kNone) return true;
  hd_interrupts coming = thread.pending.load();
  if (const ThreadExtras* extras = thread.extras;
      extras != nullptr && extras->alarm.place != Timer::Place::kNone) {
    coming |= extras->alarm_reasons;
  }
  return thread.reason.interruptible && (coming & ~thread.mask.load()) != 0;
}

platform::Vector<Threads> find_cycles(std::span<Thread* const> threads,
                                      FunctionRef<Thread*(Thread&)> next) {
  platform::Vector<Threads> cycles;
  platform::Set<const Thread*> seen;
  Threads path;
  for (Thread* thread : threads) {
    path.clear();
    for (; thread != nullptr && seen.insert(thread).second; thread = next(*thread)) {
      path.push_back(thread);
    }
    // One that holds what it waits for has just been handed it.
    const auto entry = std::ranges::find(path, thread);
    if (path.end() - entry < 2) continue;
    Threads& cycle = cycles.emplace_back(entry, path.end());
    std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, &Thread::index));
  }
  return cycles;
}

void Finding::add_cycle(const Threads& cycle) {
  if (!note_cycle(cycle)) report_ = capture_report(HD_REPORT_CYCLE, cycle);
  for (Thread* thread : cycle) {
    if (report_ != nullptr && raises_in_stuck_threads()) end_wait_of(*thread, HD_REPORT_CYCLE);
    if (suspects_cycle(*thread)) notes_of(*thread)->suspects_cycle = false;
  }
}

void Finding::add_unreachable(Threads stuck) {
  drop_those_reported(stuck);
  if (raises_in_stuck_threads()) {
    // The main thread comes last, since the others may wake it as they unwind.
    const auto is_main = [](const Thread* thread) { return is_main_thread(*thread); };
    if (std::ranges::any_of(stuck,
                            [&](Thread* each) { return !has_holder(each) && !is_main(each); })) {
      std::erase_if(stuck, is_main);
    } else if (!program_runs_on()) {
      return;  // That is a total deadlock, whichever check comes first.
    }
  }
  if (stuck.empty()) return;
  report_ = capture_report(HD_REPORT_UNREACHABLE, stuck);
  if (report_ == nullptr) return;
  for (Thread* thread : stuck) {
    notes_of(*thread)->stuck_wait = serial_of_wait(*thread);
    // One that waits for a holder goes on when that has unwound.
    if (raises_in_stuck_threads() && !has_holder(thread)) {
      end_wait_of(*thread, HD_REPORT_UNREACHABLE);
    }
  }
}

void Finding::end_wait_of(Thread& thread, hd_report_kind cause) {
  if (DeadlockNotes* notes = notes_of(thread)) notes->stuck_kind = cause;
  forget_total_deadlock_of(thread);
  if (is_about_to_wait(thread)) {
    notes_of(thread)->is_about_to_wait = false;
    // This stands for a wait that has come and gone.
    thread.wait_state.store((serial_of_wait(thread) + WaitState::kSerialUnit) |
                            uint64_t{HD_DEADLOCK} << WaitState::kStatusShift);
  } else {
    end_wait(thread, HD_DEADLOCK, woken_);
  }
}

void Finding::announce() {
  if (report_ == nullptr) return;
  deliver_report(std::exchange(report_, nullptr));
  note_deadlock();
  make_ready(woken_);
}

}  // namespace heddle::sched
