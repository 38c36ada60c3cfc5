#include "sched/dependence.h"

#include <bit>

#include "sched/stuck.h"
#include "sched/thread_table.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

// A long walk leaves a shortcut at every so many threads, so that chains do not cost their square.
// By D1 and D2, a chain that led to a thread still does while that thread's declaration lasts and
// no chain anywhere has been broken.
constexpr size_t kShortcutSpacing = 16;

constinit std::atomic<uint64_t> broken_chains{0};

// A thread during one of its declarations.
struct Link {
  Thread* thread = nullptr;
  uint32_t serial = 0;

  static Link of(Thread& thread) { return {&thread, thread.dependence.serial.load()}; }
  // The serial number is read last: a declaration that has been seen has changed it.
  bool lasts() const {
    return thread->dependence.declared() && thread->dependence.serial.load() == serial;
  }
};

// The holder that has declared a dependence of its own, if there is one.
Link declaring(Thread* holder) {
  return holder != nullptr && holder->dependence.declared() ? Link::of(*holder) : Link{};
}

Link next_after(Link link) {
  Thread& thread = *link.thread;
  std::unique_lock held(thread.lock);
  const WaitReason* reason = thread.dependence.lock.load();
  const hd_thread joined = thread.dependence.joined.load();
  if (!link.lasts()) return {};
  if (reason != nullptr) {
    // Read twice, so that the holder is known to have held it during that very declaration.
    const Link holder = declaring(holder_of(*reason));
    return holder.thread != &thread && holder.thread == holder_of(*reason) ? holder : Link{};
  }
  held.unlock();
  const LockedThread target(joined);
  return target ? declaring(&*target) : Link{};
}

class Walk {
 public:
  enum class End : uint8_t { kOpen, kAtStart, kInOtherCycle };

  explicit Walk(bool takes_shortcuts) : takes_shortcuts_(takes_shortcuts) {}

  End follow(Thread& start) {
    Link link = Link::of(start);
    const Thread* landmark = nullptr;  // Brent's: it moves up after 1, 2, 4... steps.
    for (size_t steps = 1;; ++steps) {
      const Link next = step_from(link);
      if (next.thread == nullptr) break;
      if (next.thread == &start) return End::kAtStart;
      if (next.thread == landmark) return End::kInOtherCycle;
      if (std::has_single_bit(steps)) landmark = next.thread;
      if (steps % kShortcutSpacing == 0) passed_.push_back(link);
      link = next;
    }
    for (const Link from : passed_) leave_shortcut(from, link);
    return End::kOpen;
  }

  bool took_shortcut() const { return took_shortcut_; }

 private:
  Link step_from(Link link) {
    const Link far = takes_shortcuts_ ? shortcut_from(link) : Link{};
    if (far.thread == nullptr) return next_after(link);
    took_shortcut_ = true;
    return far;
  }

  Link shortcut_from(Link link) const {
    const std::lock_guard held(link.thread->lock);
    if (link.thread->extras == nullptr) return {};
    const DeadlockNotes::Shortcut& shortcut = link.thread->extras->deadlock.shortcut;
    const Link far{shortcut.to, shortcut.to_serial};
    const bool holds = far.thread != nullptr && shortcut.from_serial == link.serial &&
                       shortcut.broken_chains == broken_before_ && far.lasts();
    return holds ? far : Link{};
  }

  void leave_shortcut(Link from, Link to) const {
    const std::lock_guard held(from.thread->lock);
    if (!from.lasts()) return;
    if (ThreadExtras* extras = extras_of(*from.thread)) {
      extras->deadlock.shortcut = {to.thread, from.serial, to.serial, broken_before_};
    }
  }

  const bool takes_shortcuts_;
  const uint64_t broken_before_ = broken_chains.load();
  bool took_shortcut_ = false;
  platform::Vector<Link> passed_;
};

bool seems_to_be_on_cycle(Thread& self) {
  Walk walk(true);
  const Walk::End end = walk.follow(self);
  // A shortcut may have led past the caller.
  if (end == Walk::End::kInOtherCycle && walk.took_shortcut()) {
    return Walk(false).follow(self) == Walk::End::kAtStart;
  }
  return end == Walk::End::kAtStart;
}

}  // namespace

hd_status look_for_cycle(Thread& self, const WaitReason& reason) {
  return reports_cycles() && seems_to_be_on_cycle(self) ? examine_suspected_cycle(self, reason)
                                                        : HD_OK;
}

void note_broken_chain() { broken_chains.fetch_add(1); }

hd_status LockDependence::check(hd_time deadline) {
  // Until it has waited again, any new cycle is closed by someone else.
  const uint64_t last_wait = WaitState{self_.wait_state.load(std::memory_order_relaxed)}.serial();
  if (deadline != HD_FOREVER || last_wait == checked_wait_) return HD_OK;
  if (std::exchange(checked_wait_, last_wait) == kNever) {
    begin_declaration(self_.dependence);
    self_.dependence.lock.store(&reason_, std::memory_order_release);
    platform::full_fence();
  }
  return declaring(holder_of(reason_)).thread != nullptr ? look_for_cycle(self_, reason_) : HD_OK;
}

void LockDependence::end() {
  const Thread* holder = holder_of(reason_);
  if (holder != nullptr && holder != &self_) note_broken_chain();
  const std::lock_guard held(self_.lock);
  self_.dependence.lock.store(nullptr, std::memory_order_relaxed);
}

}  // namespace heddle::sched
