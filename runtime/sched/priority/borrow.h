// Borrowing the executor. The borrower freezes the kernel, which unseats every thread at its next
// poll and seats none. Each goes to the front of its level, so the order is as it was afterwards.
#pragma once

namespace heddle::sched::priority {

// In a forked child.
void reset_borrowing();

}  // namespace heddle::sched::priority
