// Multiple assignment and pattern matching, for generated code.
#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/hash/hash.h"
#include "corelib/object/buffer.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"

namespace rb::entry {
namespace {

void explain(TextBuffer& message, Mismatch reason, Value part, Value expected) {
  const char* shown = inspect_cstr(part);
  switch (reason) {
    case Mismatch::kUnexplained: return;
    case Mismatch::kValue:
      return message.printf(": %s === %s does not return true", inspect_cstr(expected), shown);
    case Mismatch::kGuard: return message.printf(": guard clause does not return true");
    case Mismatch::kNoDeconstruct:
      return message.printf(": %s does not respond to #deconstruct", shown);
    case Mismatch::kNoDeconstructKeys:
      return message.printf(": %s does not respond to #deconstruct_keys", shown);
    case Mismatch::kLength:
    case Mismatch::kLeastLength:
      return message.printf(": %s length mismatch (given %zu, expected %s%s)", shown,
                            as<Array>(part)->size(), inspect_cstr(expected),
                            reason == Mismatch::kLength ? "" : "+");
    case Mismatch::kNotFound: return message.printf(": %s does not match to find pattern", shown);
    case Mismatch::kMissingKey:
      return message.printf(": key not found: %s", inspect_cstr(expected));
    case Mismatch::kExtraKeys: return message.printf(": rest of %s is not empty", shown);
    case Mismatch::kNotEmpty: return message.printf(": %s is not empty", shown);
  }
}

}  // namespace

void rb_destructure(Value value, uint64_t before, Flag has_rest, uint64_t after, Value* slots) {
  const Args elements = array_destructure(value)->elements();
  size_t next = 0;
  const auto take = [&] { return next < elements.size() ? load(elements.values[next++]) : kNil; };
  for (uint64_t index = 0; index < before; ++index) *slots++ = take();
  if (has_rest == 0) return;
  const size_t spare = elements.size() - std::min<size_t>(elements.size(), before + after);
  *slots++ = array_from(elements.values + next, spare);
  next += spare;
  for (uint64_t index = 0; index < after; ++index) *slots++ = take();
}

Flag rb_any_matches(Array* patterns, Value subject) {
  const Args elements = patterns->elements();
  return std::any_of(elements.begin(), elements.end(), [&](Value pattern) {
    return subject.is_undef() ? pattern.truthy() : case_equal(pattern, subject);
  });
}

Value rb_deconstruct(Value value) {
  if (class_of(value) == cArray) return value;
  if (!responds_to(value, "deconstruct"_sym)) return kNil;
  const Value parts = send(value, "deconstruct"_sym);
  if (!is<Array>(parts)) raise(eTypeError, "deconstruct must return Array");
  return parts;
}

Value rb_deconstruct_keys(Value value, const Value* keys, uint64_t count) {
  if (class_of(value) == cHash) return value;
  if (!responds_to(value, "deconstruct_keys"_sym)) return kNil;
  const Value parts =
      send(value, "deconstruct_keys"_sym, keys != nullptr ? array_from(keys, count) : nullptr);
  if (!is<Hash>(parts)) raise(eTypeError, "deconstruct_keys must return Hash");
  return parts;
}

Value rb_array_at(Array* array, int64_t index) noexcept { return array_at(array, index); }

Value rb_array_slice(Array* array, uint64_t start, uint64_t count) {
  return array_slice(array, start, count);
}

Value rb_hash_lookup(Hash* hash, Value key) { return hash_lookup(hash, key); }

Value rb_hash_except(Hash* hash, const Value* keys, uint64_t count) {
  Hash* rest = hash_dup(hash);
  for (const Value key : Args(keys, count)) hash_delete(rest, key);
  return rest;
}

uint64_t rb_hash_size(Hash* hash) noexcept { return hash_size(hash); }

void rb_raise_mismatch(Value subject, Mismatch reason, Value part, Value expected) {
  TextBuffer message;
  message << inspect_cstr(subject);
  explain(message, reason, part, expected);
  if (reason != Mismatch::kMissingKey)
    raise(new_error(eNoMatchingPatternError, message.to_string()));
  const Value error = new_error(eNoMatchingPatternKeyError, message.to_string());
  ivar_set(error, "key"_sym, expected);
  ivar_set(error, "matchee"_sym, part);
  raise(error);
}

}  // namespace rb::entry
