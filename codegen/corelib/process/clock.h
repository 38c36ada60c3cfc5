// The clocks that a program sees.
#pragma once

#include <ctime>

namespace rb {

// clock_gettime, but under a seed every clock is the runtime's virtual one.
int read_program_clock(clockid_t clock, timespec* time);

}  // namespace rb
