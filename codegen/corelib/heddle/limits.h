// Limits on one thread, as the rest of the library sees them.
#pragma once

namespace rb {

// Answers kInterruptAllocation: queues Heddle::AllocationLimitExceeded for the calling thread.
void queue_allocation_error();

}  // namespace rb
