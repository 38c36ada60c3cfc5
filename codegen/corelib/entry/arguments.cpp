// Binds arguments to parameters, and finishes argument lists that have splats.
#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/hash/hash.h"
#include "corelib/object/buffer.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"

namespace rb::entry {
namespace {

bool takes_keywords(const Shape& shape) {
  return shape.keyword_count != 0 || shape.has_keyword_rest != 0;
}

[[noreturn]] void raise_wrong_count(const Shape& shape, size_t given) {
  const size_t least = shape.required + shape.post;
  TextBuffer message;
  message.printf("wrong number of arguments (given %zu, expected %zu", given, least);
  if (shape.has_rest != 0) {
    message << '+';
  } else if (shape.optional != 0) {
    message.printf("..%zu", least + shape.optional);
  }
  ValueBuffer required;
  for (const Shape::Keyword& keyword : shape.keywords()) {
    if (keyword.is_required != 0) required.push(*keyword.name);
  }
  for (size_t index = 0; index < required.size(); ++index) {
    if (index == 0)
      message << (required.size() == 1 ? "; required keyword" : "; required keywords");
    message << (index == 0 ? ": " : ", ") << symbol_name(required[index]);
  }
  raise(eArgumentError, "%s)", message.c_str());
}

// Pads with nil and drops what is left over, as a proc does. Returns the next free slot.
Value* bind_positional(const Shape& shape, Args args, Value* slot) {
  size_t next = 0;
  const auto take = [&] { return next < args.size() ? load(args.values[next++]) : kNil; };
  size_t spare = args.size() - std::min<size_t>(args.size(), shape.required + shape.post);
  for (uint64_t index = 0; index < shape.required; ++index) *slot++ = take();
  for (uint64_t index = 0; index < shape.optional; ++index) {
    *slot++ = index < spare ? take() : kUndef;
  }
  if (shape.has_rest != 0) {
    spare -= std::min<size_t>(spare, shape.optional);
    *slot++ = array_from(args.values + next, spare);
    next += spare;
  }
  for (uint64_t index = 0; index < shape.post; ++index) *slot++ = take();
  return slot;
}

Hash* unnamed_keywords(const Shape& shape, Hash* given) {
  Hash* rest = hash_dup(given);
  for (const Shape::Keyword& keyword : shape.keywords()) hash_delete(rest, *keyword.name);
  return rest;
}

// `given` may be null.
void bind_keywords(const Shape& shape, Hash* given, Value* slot) {
  size_t found = 0;
  ValueBuffer missing;
  for (const Shape::Keyword& keyword : shape.keywords()) {
    const Value value = given != nullptr ? hash_lookup(given, *keyword.name) : kUndef;
    if (!value.is_undef()) ++found;
    if (value.is_undef() && keyword.is_required != 0) missing.push(*keyword.name);
    *slot++ = value;
  }
  if (!missing.empty()) raise_keyword_error("missing", {missing.data(), missing.size()});
  const bool has_others = given != nullptr && hash_size(given) > found;
  if (shape.has_keyword_rest != 0) {
    *slot = has_others ? unnamed_keywords(shape, given) : new_hash();
  } else if (has_others) {
    ValueBuffer unknown;
    for (const HashPair pair : HashEntries(unnamed_keywords(shape, given))) unknown.push(pair.key);
    raise_keyword_error("unknown", {unknown.data(), unknown.size()});
  }
}

}  // namespace

void rb_bind(const Shape* shape, const Value* values, uint64_t count, Proc* proc, Value* slots) {
  Args args = unpack(values, count);
  Hash* keywords = nullptr;
  if (args.has_keywords != 0 && shape->rejects_keywords != 0) {
    raise(eArgumentError, "no keywords accepted");
  }
  if (args.has_keywords != 0 && takes_keywords(*shape)) {
    keywords = as<Hash>(args[args.size() - 1]);
    args = Args(values, args.size() - 1);
  }
  if (proc == nullptr || proc->is_lambda) {
    const size_t least = shape->required + shape->post;
    if (args.size() < least || (shape->has_rest == 0 && args.size() > least + shape->optional)) {
      raise_wrong_count(*shape, args.size());
    }
  } else if (shape->spreads_array != 0 && args.size() == 1 && keywords == nullptr) {
    if (const Array* array = is<Array>(args[0]) ? as<Array>(args[0]) : try_to_ary(args[0])) {
      args = array->elements();
    }
  }
  slots = bind_positional(*shape, args, slots);
  if (takes_keywords(*shape)) bind_keywords(*shape, keywords, slots);
}

void rb_raise_arity(uint64_t count, uint64_t expected) {
  raise_arity(static_cast<uint32_t>(count), static_cast<int>(expected), static_cast<int>(expected));
}

uint64_t rb_close_arguments(Array* list, Hash* keywords) {
  if (keywords == nullptr || hash_size(keywords) == 0) return list->size();
  array_push(list, keywords);
  return list->size() | uint64_t{1} << 32;
}

const Value* rb_argument_values(Array* list) noexcept { return list->elements().values; }

}  // namespace rb::entry
