// Makes the objects that literals stand for.
#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/hash/hash.h"
#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/convert.h"
#include "corelib/range/range.h"
#include "corelib/regexp/regexp.h"

namespace rb::entry {
namespace {

// If threads race, all get the object that was stored first.
template <class Make>
Value once(Value* cache, const Make& make) {
  Value cached = load(*cache);
  if (!cached.is_undef()) return cached;
  const Value made = make();
  const bool stored = __atomic_compare_exchange_n(&cache->bits, &cached.bits, made.bits, false,
                                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return stored ? made : cached;
}

}  // namespace

Value rb_box_float(double number) { return float_new(number); }

Value rb_big_integer(String* digits, uint64_t radix, Value* cache) {
  return once(cache, [&] {
    const bool negative = digits->view().starts_with('-');
    return integer_from_digits(digits->view().substr(negative), static_cast<int>(radix), negative);
  });
}

Value rb_new_string(StringBuffer* literal) { return string_from_buffer(literal); }

Value rb_to_s(Value value) { return value.is_heap() ? Value(to_s(value)) : value; }

Value rb_interpolate(const Value* parts, uint64_t count) {
  return string_interpolate(parts, count);
}

Value rb_new_regexp(String* source, uint64_t options, Value* cache) {
  const auto compile = [&] { return regexp_literal(source->view(), static_cast<int>(options)); };
  return cache != nullptr ? once(cache, compile) : compile();
}

Value rb_new_range(Value first, Value last, Flag exclusive) {
  return new_range(first, last, exclusive != 0);
}

Value rb_constant_range(Value first, Value last, Flag exclusive, Value* cache) {
  return once(cache, [&] { return rb_new_range(first, last, exclusive); });
}

Value rb_new_array(const Value* values, uint64_t count) { return array_from(values, count); }

void rb_append_values(Array* array, const Value* values, uint64_t count) {
  array_splice(array, kArrayEnd, 0, {values, count});
}

void rb_append_splat(Array* array, Value splatted) { array_concat(array, array_splat(splatted)); }

Value rb_new_hash(const Value* keys_and_values, uint64_t count) {
  return hash_from(keys_and_values, count);
}

void rb_add_pairs(Hash* hash, const Value* keys_and_values, uint64_t count) {
  for (uint64_t index = 0; index < count; index += 2) {
    hash_set(hash, keys_and_values[index], keys_and_values[index + 1]);
  }
}

void rb_add_double_splat(Hash* hash, Value splatted) {
  if (!splatted.is_nil()) hash_update(hash, to_hash(splatted));
}

}  // namespace rb::entry
