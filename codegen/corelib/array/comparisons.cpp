// Comparing and hashing arrays, which may contain themselves.
#include "corelib/array/methods.h"
#include "corelib/enumerable/order.h"
#include "corelib/hash/keys.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// Whether comparing or hashing the element could lead back to the array that holds it.
bool may_recurse(Value element) { return element.is_heap() && !is<String>(element); }

// Runs `body(guarded)`, which returns kUndef as soon as it needs a guard that it lacks. Flat
// arrays, the usual keys and sort keys, so never pay for one.
template <class Body>
Value with_guard_on_demand(Value operation, Array* left, Array* right, const Body& body) {
  const Value result = body(false);
  if (!result.is_undef()) return result;
  return guard_recursion(operation, left, right, [&] { return body(true); });
}

template <class Same>
bool all_pairs(Value operation, Array* left, Array* right, const Same& same) {
  if (left == right) return true;
  if (left->size() != right->size()) return false;
  size_t index = 0;
  const Value result = with_guard_on_demand(operation, left, right, [&](bool guarded) {
    for (; index < left->size(); ++index, poll()) {
      const Value ours = array_at(left, index);
      const Value theirs = array_at(right, index);
      if (ours == theirs) continue;
      if (!guarded && may_recurse(ours)) return kUndef;
      if (!same(ours, theirs)) return kFalse;
    }
    return boolean(left->size() == right->size());
  });
  return result != kFalse;
}

// False if the element is certainly a String other than `text`.
bool may_equal(Value element, std::string_view text) {
  if (class_of(element) != cString) return true;
  const std::string_view bytes = as<String>(element)->view();
  return bytes.size() == text.size() && (text.empty() || bytes[0] == text[0]);
}

bool includes_string(Array* array, const String* string) {
  for (size_t index = 0;; ++index, poll()) {
    const Value element = array_read(array, index);
    if (element.is_undef()) return false;
    if (may_equal(element, string->view()) && same_value(element, string)) return true;
  }
}

}  // namespace

bool array_equal(Array* left, Array* right) { return all_pairs("=="_sym, left, right, same_value); }

[[gnu::flatten]] bool array_eql(Array* left, Array* right) {
  return all_pairs("eql?"_sym, left, right, same_key);
}

[[gnu::flatten]] Value array_compare(Array* left, Array* right) {
  size_t index = 0;
  const Value result = with_guard_on_demand("<=>"_sym, left, right, [&](bool guarded) {
    for (; index < left->size() && index < right->size(); ++index, poll()) {
      const Value ours = array_at(left, index);
      if (!guarded && may_recurse(ours)) return kUndef;
      const Value order = spaceship(ours, array_at(right, index));
      if (order != fixnum(0)) return order;
    }
    return fixnum(0);
  });
  if (!result.is_undef() && result != fixnum(0)) return result;
  return fixnum(sign_of_difference(left->size(), right->size()));
}

[[gnu::flatten]] uint64_t array_hash(Array* array) {
  uint64_t hash = array->size();
  size_t index = 0;
  with_guard_on_demand("hash"_sym, array, nullptr, [&](bool guarded) {
    for (; index < array->size(); ++index, poll()) {
      const Value element = array_at(array, index);
      if (!guarded && may_recurse(element)) return kUndef;
      hash = hash_combine(hash, key_hash(element));
    }
    return kNil;
  });
  return hash;
}

bool array_includes(Array* array, Value value) {
  if (class_of(value) == cString && operators_are_builtin()) {
    return includes_string(array, as<String>(value));
  }
  const auto differs = [&](int64_t number) { return fixnum(number) != value; };
  const bool can_scan = value.is_fixnum() && operators_are_builtin();
  for (size_t index = can_scan ? scan_fixnums(array, differs) : 0;; ++index, poll()) {
    const Value element = array_read(array, index);
    if (element.is_undef()) return false;
    if (same_value(element, value)) return true;
  }
}

void define_array_comparisons() {
  def(cArray, "==", [](Array* self, Value other) {
    if (is<Array>(other)) return array_equal(self, as<Array>(other));
    return responds_to(other, "to_ary"_sym) && equal(other, self);
  });
  def(cArray, "eql?", [](Array* self, Value other) {
    return is<Array>(other) && array_eql(self, as<Array>(other));
  });
  def(cArray, "<=>", [](Array* self, Value other) {
    Array* right = try_to_ary(other);
    if (right == self) return fixnum(0);
    return right != nullptr ? array_compare(self, right) : kNil;
  });
  def(cArray, "hash", [](Array* self) { return hash_result(array_hash(self)); });
  def(cArray, "include?", array_includes);
}

}  // namespace rb
