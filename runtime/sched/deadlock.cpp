#include "sched/deadlock.h"

#include <memory>

#include "heddle/deadlock.h"
#include "heddle/seed.h"
#include "platform/fatal.h"
#include "sched/dispatch.h"
#include "sched/inspector.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

alignas(64) constinit std::atomic<int64_t> wake_tokens{0};
constinit std::atomic<int64_t> explicit_tokens{0};  // Those of them that the program took.

constinit std::atomic<uint64_t> deadlocks_found{0};
constinit std::atomic<hd_thread> told_of_total{0};

constinit platform::RankedLock<platform::LockRank::kLeaf> main_lock;
constinit MainCandidate* candidates = nullptr;
constinit MainCandidate forked_main;

void report_deadlock() {
  if ((settings.flags & HD_NO_DEADLOCK_CHECK) != 0 || workers.closing.load()) return;
  if (has_main_thread() && defer_total_deadlock()) return;
  ThreadList woken;
  Thread* main = nullptr;
  {
    const std::lock_guard held(main_lock);
    if (candidates == nullptr) return;
    main = candidates->thread;
    while (main->nested != nullptr) main = main->nested;
    // A host thread with no token may have set things going again. Reading the wait before the
    // count, and ending only that wait, keeps a later and healthy one from taking the blame.
    const WaitState wait{main->wait_state.load()};
    if (wake_tokens.load() != 0) return;
    if (end_this_wait(*main, wait, HD_DEADLOCK, woken)) told_of_total.store(main->handle());
  }
  if (!woken.empty()) note_deadlock();
  if (policy != nullptr) policy->note_total_deadlock(*main);
  inject(woken);
}

}  // namespace

void acquire_wake_token() { wake_tokens.fetch_add(1); }

void release_wake_token() {
  if (wake_tokens.fetch_sub(1) == 1) report_deadlock();
}

int64_t wake_token_count() { return wake_tokens.load(); }

bool host_holds_wake_token() { return explicit_tokens.load() != 0; }

void note_deadlock() {
  deadlocks_found.fetch_add(1);
  hd_note_failure("a deadlock");
}

void forget_total_deadlock_of(const Thread& thread) {
  hd_thread told = thread.handle();
  told_of_total.compare_exchange_strong(told, 0);
}

void register_main_candidate(MainCandidate& candidate) {
  const std::lock_guard held(main_lock);
  MainCandidate** link = &candidates;
  while (*link != nullptr) link = &(*link)->next;
  *link = &candidate;
}

void unregister_main_candidate(MainCandidate& candidate) {
  const std::lock_guard held(main_lock);
  MainCandidate** link = &candidates;
  while (*link != nullptr && *link != &candidate) link = &(*link)->next;
  if (*link != nullptr) *link = candidate.next;
}

bool has_main_thread() {
  const std::lock_guard held(main_lock);
  return candidates != nullptr;
}

bool is_main_thread(const Thread& thread) {
  const std::lock_guard held(main_lock);
  return candidates != nullptr && candidates->thread == &thread;
}

void set_nested_thread(Thread& outer, Thread* inner) {
  const std::lock_guard held(main_lock);
  outer.nested = inner;
}

void reset_deadlock_state() {
  wake_tokens.store(0);
  explicit_tokens.store(0);
  deadlocks_found.store(0);
  forget_inspectors();
  const std::lock_guard held(main_lock);  // A host thread that was left behind may be leaving.
  candidates = nullptr;
}

void reset_deadlock_state_after_fork(Thread& main) {
  std::construct_at(&main_lock);
  wake_tokens.store(1 + explicit_tokens.load());
  forget_inspectors();
  forked_main = {&main, nullptr};
  candidates = &forked_main;
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

uint64_t hd_deadlock_count() { return deadlocks_found.load(); }

hd_report_kind hd_deadlock_cause() {
  const Thread& self = calling_thread();
  const bool is_total = told_of_total.load() == self.handle() || self.extras == nullptr ||
                        self.extras->deadlock.stuck_kind == 0;
  return is_total ? HD_REPORT_TOTAL : static_cast<hd_report_kind>(self.extras->deadlock.stuck_kind);
}

void hd_wake_token_acquire() {
  explicit_tokens.fetch_add(1);
  acquire_wake_token();
}

void hd_wake_token_release() {
  if (explicit_tokens.fetch_sub(1) <= 0) platform::fatal("%s without a token", __func__);
  release_wake_token();
}
