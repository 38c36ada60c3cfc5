// Division that rounds towards negative infinity, as Ruby's does. The quotient must fit.
#pragma once

#include <cstdint>

namespace rb {

constexpr int64_t floor_divide(int64_t dividend, int64_t divisor) {
  const int64_t remainder = dividend % divisor;
  return dividend / divisor - (remainder != 0 && (remainder ^ divisor) < 0 ? 1 : 0);
}

constexpr int64_t floor_modulo(int64_t dividend, int64_t divisor) {
  const int64_t remainder = dividend % divisor;
  return remainder != 0 && (remainder ^ divisor) < 0 ? remainder + divisor : remainder;
}

}  // namespace rb
