#include "sched/priority/inheritance.h"

#include <algorithm>

#include "platform/fatal.h"
#include "sched/wait.h"

namespace heddle::sched::priority {
namespace {

Standing& standing_behind(const Waiter& waiter) { return standing_of(*waiter.thread); }

// From the back, where an equal belongs.
void insert_by_level(WaitList& list, Waiter& waiter) {
  const Level level = standing_behind(waiter).level;
  if (list.empty() || level > standing_behind(*list.front()).level) return list.push_front(waiter);
  Waiter* ahead = list.front()->previous;
  while (standing_behind(*ahead).level < level) ahead = ahead->previous;
  list.insert_after(*ahead, waiter);
}

// Neither of these two updates a level.

void make_loan(Standing& lender, Standing* heir) {
  if (heir == nullptr || heir->place == Standing::Place::kEnded) return;
  lender.heir = heir;
  insert_by_level(heir->lenders, lender.loan);
}

// Returns whom it was made to, or null.
Standing* recall_loan(Standing& lender) {
  Standing* heir = std::exchange(lender.heir, nullptr);
  if (heir != nullptr) heir->lenders.remove(lender.loan);
  return heir;
}

// A line changes between these two, since its first may.
Standing* recall_loan_of(const WaitList& line) {
  return line.empty() ? nullptr : recall_loan(standing_behind(*line.front()));
}
void make_loan_of(const WaitList& line, Standing* heir) {
  if (!line.empty()) make_loan(standing_behind(*line.front()), heir);
}

Level deserved_level(const Standing& standing) {
  const Waiter* lender = standing.lenders.front();
  return std::max({standing.base, standing.boost,
                   lender != nullptr ? standing_behind(*lender).level : kNoLevel});
}

// Returns the thread whose level may have to change next.
Standing* change_level(Standing& standing, Level level) {
  if (standing.place == Standing::Place::kQueued) {
    dequeue(standing);
    standing.level = level;
    enqueue(standing, End::kBack);
    return nullptr;
  }
  standing.level = level;
  if (WaitList* line = standing.line) {
    Standing* owner = recall_loan_of(*line);
    line->remove(standing.thread().waiter);
    insert_by_level(*line, standing.thread().waiter);
    make_loan_of(*line, owner);
    return owner;
  }
  Standing* heir = recall_loan(standing);
  make_loan(standing, heir);
  return heir;
}

// Round a cycle of waits it stops too: the levels there only rise, or only fall.
void update_levels_from(Standing* standing) {
  while (standing != nullptr && deserved_level(*standing) != standing->level) {
    standing = change_level(*standing, deserved_level(*standing));
  }
}

Standing& enrolled(Thread& thread) {
  Standing* standing = enrol(thread);
  if (standing == nullptr) platform::fatal("out of memory for the priority of a host thread");
  return *standing;
}

}  // namespace

void update_level(Standing& standing) { update_levels_from(&standing); }

void lend(Standing& lender, Standing& heir) {
  make_loan(lender, &heir);
  update_levels_from(lender.heir);
}

void stand_in_line(WaitList& line, Thread& waiter, Thread& owner) {
  Standing& heir = enrolled(owner);
  enrolled(waiter).line = &line;
  recall_loan_of(line);
  insert_by_level(line, waiter.waiter);
  make_loan_of(line, &heir);
  update_level(heir);
}

Thread* hand_over(Decision& decision, WaitList& line) {
  Standing* last_owner = recall_loan_of(line);
  Thread* next_owner = nullptr;
  while (next_owner == nullptr && !line.empty()) {
    Thread& thread = *line.front()->thread;
    line.remove(thread.waiter);
    standing_of(thread).line = nullptr;
    if (end_wait(thread, HD_OK, decision.woken)) next_owner = &thread;
  }
  if (next_owner != nullptr) make_loan_of(line, &standing_of(*next_owner));  // None is more urgent.
  update_levels_from(last_owner);
  return next_owner;
}

void stop_lending(Standing& standing) {
  WaitList* line = std::exchange(standing.line, nullptr);
  if (line == nullptr) return update_levels_from(recall_loan(standing));
  Standing* owner = recall_loan_of(*line);
  line->remove(standing.thread().waiter);
  make_loan_of(*line, owner);
  update_levels_from(owner);
}

void forget_lenders(Standing& standing) {
  while (const Waiter* lender = standing.lenders.front()) recall_loan(standing_behind(*lender));
}

}  // namespace heddle::sched::priority
