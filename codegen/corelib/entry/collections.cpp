// Built-in methods that generated code calls directly, once it has checked the receiver's class.
#include <algorithm>
#include <cmath>
#include <utility>

#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/hash/hash.h"
#include "corelib/numeric/arithmetic.h"

namespace rb::entry {

Flag rb_is_a(Value value, Class* klass) noexcept { return is_a(value, klass); }

// A loop may be left early, so a large estimate is not trusted.
Value rb_array_with_room(int64_t expected_size) {
  constexpr int64_t kMostRoom = int64_t{1} << 22;
  return new_array(std::clamp<int64_t>(expected_size, 0, kMostRoom));
}

Value rb_array_read(Array* array, uint64_t index) noexcept { return array_read(array, index); }

void rb_array_push(Array* array, Value value) { array_push(array, value); }

Value rb_array_pop(Array* array) { return array_pop(array); }

Value rb_array_shift(Array* array) { return array_shift(array); }

Value rb_hash_get(Hash* hash, Value key) { return hash_get(hash, key); }

void rb_hash_set(Hash* hash, Value key, Value value) { hash_set(hash, key, value); }

// Most strings that differ do so in their lengths or first bytes.
Flag rb_string_equal(String* left, String* right) noexcept {
  const std::string_view a = left->view();
  const std::string_view b = right->view();
  if (a.size() != b.size() || a.empty()) return a.size() == b.size();
  if (a[0] != b[0]) return false;
  return (a.size() == 1 && static_cast<uint8_t>(a[0]) < kCharacterCount) ||
         string_equal(left, right);
}

void rb_string_append(String* string, String* other) { string_append(string, other); }

Value rb_add_to_sum(Value total, Value term, double* lost) {
  if (!is_number(total) || !is_number(term) || (!is_float(total) && !is_float(term))) {
    if (*lost != 0) total = float_new(float_value(total) + std::exchange(*lost, 0));
    return send(total, "+"_sym, term);
  }
  const double a = to_double(total);
  const double b = to_double(term);
  const double rounded = a + b;
  if (std::isfinite(a) && std::isfinite(b)) {
    *lost += std::fabs(a) >= std::fabs(b) ? (a - rounded) + b : (b - rounded) + a;
  }
  return float_new(rounded);
}

Flag rb_is_float(Value value) noexcept { return is_float(value); }

Value rb_add_if_integer(Value integer, Value term) {
  return is_integer(term) ? integer_add(integer, term) : kUndef;
}

}  // namespace rb::entry
