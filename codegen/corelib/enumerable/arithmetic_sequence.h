// Evenly spaced numbers: what Numeric#step, Range#step and Enumerator::ArithmeticSequence share.
#pragma once

#include "corelib/object/control.h"

namespace rb {

struct Progression {
  Value begin;
  Value end;  // Nil if it is endless.
  Value step;
  bool exclude_end;
};

// False if `value` is no ArithmeticSequence.
bool get_progression(Value value, Progression* progression);

// Visits the numbers until `visit` returns false. They are Floats if any of the three is one.
void each_step(const Progression& progression, FunctionRef<bool(Value)> visit);
// How many there are: an Integer, or infinity.
Value count_steps(const Progression& progression);

}  // namespace rb
