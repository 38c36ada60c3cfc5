// Priority inheritance. A thread that waits for another lends it its level: it is one of the
// `lenders` of its `heir`, and those are kept in order of level.
//
// A joiner lends to its target. The waiters of a mutex stand in a line, the most urgent first and
// in order of arrival among equals, and only the first of them lends to the owner. So handing a
// mutex on moves one loan, however many wait.
//
// A loan ends when its lender is made ready, not when it next runs: after a timeout the lender
// could not otherwise preempt a thread that is running at the lender's own level.
//
// All of it is inside a Decision, whose lock also guards the lines.
#pragma once

#include "sched/priority/kernel.h"

namespace heddle::sched::priority {

// Restores K3 after a change to the thread's base or boost, for all who inherit from it too.
void update_level(Standing& standing);

void lend(Standing& lender, Standing& heir);
// Puts the thread's own waiter in the line of a mutex that `owner` cannot release meanwhile.
void stand_in_line(WaitList& line, Thread& waiter, Thread& owner);
// Ends the first wait in the line that is not over. Returns that thread, the next owner, or null.
Thread* hand_over(Decision& decision, WaitList& line);

// Ends the thread's loan and takes it out of its line, if it has either.
void stop_lending(Standing& standing);
// For a thread that has ended.
void forget_lenders(Standing& standing);

}  // namespace heddle::sched::priority
