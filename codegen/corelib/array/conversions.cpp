// Making arrays, and turning them into other things: new, join, inspect, flatten, transpose.
#include "corelib/array/methods.h"
#include "corelib/enumerable/order.h"
#include "corelib/hash/keys.h"
#include "corelib/kernel/boot.h"
#include "corelib/object/buffer.h"
#include "corelib/string/builder.h"

namespace rb {
namespace {

Value initialize(Array* self, Optional size, Optional filler, Block block) {
  check_frozen(self);
  if (size.given() && !filler.given() && !size.value.is_fixnum()) {
    if (Array* original = try_to_ary(*size)) {
      array_assign(self, array_dup(original)->elements());
      return self;
    }
  }
  const size_t count = size.given() ? checked_array_size(to_int64(*size)) : 0;
  if (!self->empty()) array_clear(self);
  if (!block) {
    array_fill(self, 0, count, filler.value_or(kNil));
    return self;
  }
  if (filler.given()) warn("block supersedes default value argument");
  for (size_t index = 0; index < count; ++index) {
    array_store(self, index, block(fixnum(index)));
    poll();
  }
  return self;
}

// Array.new. Knowing the size before it allocates, it can make the array in one piece.
Value construct(Class* klass, Args args, Block block) {
  const bool sized = !args.empty() && args.size() <= 2 && args[0].is_fixnum();
  if (klass != cArray || !sized || (block && args.size() == 2) ||
      !is_builtin(klass, "initialize"_sym)) {
    return new_instance(klass, args, block);
  }
  const size_t size = checked_array_size(args[0].as_fixnum());
  if (block) {
    Array* array = new_array(size);
    for (size_t index = 0; index < size; ++index) {
      array_append(array, block(fixnum(index)));
      poll();
    }
    return array;
  }
  Array* array = new_array_of_size(size);
  if (args.size() == 2 && !args[1].is_nil()) std::fill_n(unshared_slots(array), size, args[1]);
  return array;
}

class Joiner {
 public:
  explicit Joiner(String* separator) : separator_(separator) {}

  void append_elements(Array* array) {
    bool first = true;
    array_each(array, [&](Value element) {
      if (!first && separator_ != nullptr) out_.append(separator_);
      first = false;
      append(element);
    });
  }
  String* finish() { return out_.finish(); }

 private:
  void append(Value element) {
    if (is<String>(element)) return append_string(as<String>(element));
    if (element.is_heap()) {
      if (is<Array>(element)) return append_nested(element, as<Array>(element));
      const Value string = try_convert(element, cString, "to_str"_sym);
      if (!string.is_nil()) return append_string(as<String>(string));
      if (Array* nested = try_to_ary(element)) return append_nested(element, nested);
    }
    out_.append_to_s(element);
  }

  // The first string decides the encoding.
  void append_string(String* string) {
    if (out_.size() == 0) out_.set_encoding(string->encoding());
    out_.append(string);
  }

  void append_nested(Value element, Array* nested) {
    const Value outcome = guard_recursion("join"_sym, element, kNil, [&] {
      append_elements(nested);
      return kNil;
    });
    if (outcome.is_undef()) raise(eArgumentError, "recursive array join");
  }

  String* separator_;
  StringBuilder out_;
};

Value inspect_array(Array* self) {
  const Value text = guard_recursion("inspect"_sym, self, kNil, [&]() -> Value {
    StringBuilder out;
    out.append('[');
    std::string_view separator;
    array_each(self, [&](Value element) {
      out.append(separator);
      separator = ", ";
      out.append_inspect(element);
    });
    out.append(']');
    return out.finish();
  });
  return text.is_undef() ? string_new("[...]") : text;
}

// Null if there was nothing to flatten. A negative `depth` has no limit. It does not recurse, since
// an array that stands for a linked list can be nested very deeply.
Array* flatten(Array* array, int64_t depth) {
  Array* flat = new_array(array->size());
  bool changed = false;
  ValueBuffer outer;  // The arrays around the current one, each followed by its next index.
  size_t next_cycle_check = 16;
  for (size_t index = 0;; poll()) {
    const Value element = array_read(array, index++);
    if (element.is_undef()) {
      if (outer.empty()) return changed ? flat : nullptr;
      index = outer.pop().as_fixnum();
      array = as<Array>(outer.pop());
      continue;
    }
    const bool may_descend = depth < 0 || outer.size() / 2 < static_cast<size_t>(depth);
    Array* nested = may_descend && element.is_heap() ? try_to_ary(element) : nullptr;
    if (nested == nullptr) {
      array_append(flat, element);
      continue;
    }
    outer.push(array);
    outer.push(fixnum(index));
    // A cycle makes the nesting grow without end, so it is enough to look now and then.
    if (depth < 0 && outer.size() >= next_cycle_check) {
      if (outer.contains(nested)) raise(eArgumentError, "tried to flatten recursive array");
      next_cycle_check *= 2;
    }
    array = nested;
    index = 0;
    changed = true;
  }
}

int64_t flatten_depth(Optional depth) { return depth.present() ? to_int64(*depth) : -1; }

Array* transpose(Array* self) {
  Array* columns = nullptr;
  array_each(self, [&](Value element) {
    Array* row = to_ary(element);
    if (columns == nullptr) {
      const size_t width = row->size();
      columns = new_array(width);
      for (size_t i = 0; i < width; ++i) array_append(columns, new_array(self->size()));
    }
    if (row->size() != columns->size()) {
      raise(eIndexError, "element size differs (%zu should be %zu)", row->size(), columns->size());
    }
    for (size_t i = 0; i < columns->size(); ++i) {
      array_append(as<Array>(array_at(columns, i)), array_at(row, i));
    }
  });
  return columns != nullptr ? columns : new_array();
}

Value repeat(Array* self, Value times) {
  if (!times.is_fixnum()) {
    const Value separator = try_convert(times, cString, "to_str"_sym);
    if (!separator.is_nil()) return array_join(self, separator);
  }
  const int64_t count = to_int64(times);
  if (count < 0) raise(eArgumentError, "negative argument");
  const Args pattern = array_dup(self)->elements();
  if (pattern.empty()) return new_array();
  if (static_cast<size_t>(count) > kMaxRequestedSize / pattern.size()) {
    raise(eArgumentError, "argument too big");
  }
  Array* repeated = new_array_of_size(count * pattern.size());
  Value* slot = unshared_slots(repeated);
  for (int64_t round = 0; round < count; ++round) {
    for (const Value element : pattern) *slot++ = element;
  }
  return repeated;
}

Array* concatenate(Array* self, Value other) {
  Array* right = to_ary(other);
  if (is_multithreaded()) {
    self = array_dup(self);
    right = array_dup(right);
  }
  const Args head = self->elements();
  const Args tail = right->elements();
  Array* sum = new_array_of_size(head.size() + tail.size());
  std::copy(tail.begin(), tail.end(), std::copy(head.begin(), head.end(), unshared_slots(sum)));
  return sum;
}

Value kernel_array(Value, Value value) {
  if (Array* array = try_to_ary(value)) return array;
  return array_splat(value);
}

}  // namespace

Array* to_ary(Value value) {
  return as<Array>(is<Array>(value) ? value : convert(value, cArray, "to_ary"_sym));
}

Array* try_to_ary(Value value) {
  return as<Array>(is<Array>(value) ? value : try_convert(value, cArray, "to_ary"_sym));
}

Array* array_splat(Value value) {
  if (is<Array>(value)) return as<Array>(value);
  if (value.is_nil()) return new_array();
  const Value converted = try_convert(value, cArray, "to_a"_sym);
  return converted.is_nil() ? array_of(value) : as<Array>(converted);
}

Array* array_destructure(Value value) {
  Array* array = try_to_ary(value);
  return array != nullptr ? array : array_of(value);
}

String* array_join(Array* array, Value separator) {
  if (array->empty()) return string_new({}, Encoding::kUsAscii);
  Joiner joiner(separator.is_nil() ? nullptr : to_str(separator));
  joiner.append_elements(array);
  return joiner.finish();
}

void define_array_conversions() {
  def_singleton(cArray, "new", [](Value klass, Args args, Block block) {
    return construct(as<Class>(klass), args, block);
  });
  def_singleton(cArray, "[]", [](Value klass, Args values) {
    Array* array = allocate_array(as<Class>(klass), values.size());
    array_assign(array, values);
    return array;
  });
  def_singleton(cArray, "try_convert", [](Value, Value value) { return try_to_ary(value); });
  def_module_function(mKernel, "Array", kernel_array);
  def(cArray, "initialize", initialize);

  def(cArray, "to_a",
      [](Array* self) { return real_class_of(self) == cArray ? self : array_dup(self); });
  def(cArray, {"to_ary", "deconstruct"}, [](Array* self) { return self; });
  def(cArray, {"inspect", "to_s"}, inspect_array);
  def(cArray, "join",
      [](Array* self, Optional separator) { return array_join(self, separator.value_or(kNil)); });
  def(cArray, "*", repeat);
  def(cArray, "+", concatenate);
  def(cArray, "transpose", transpose);
  def(cArray, "flatten", [](Array* self, Optional depth) {
    Array* flat = flatten(self, flatten_depth(depth));
    return flat != nullptr ? flat : array_dup(self);
  });
  def(cArray, "flatten!", [](Array* self, Optional depth) -> Value {
    check_frozen(self);
    Array* flat = flatten(self, flatten_depth(depth));
    if (flat == nullptr) return kNil;
    array_assign(self, flat->elements());
    return self;
  });
}

void init_array() {
  set_instance_type<Array>(cArray, [](Class* klass) -> Value { return allocate_array(klass, 0); });
  include_module(cArray, mEnumerable);
  define_array_access();
  define_array_changes();
  define_array_combinations();
  define_array_comparisons();
  define_array_conversions();
  define_array_iterators();
  define_array_randomness();
  define_array_set_operations();
  watch_ordering_methods();
  watch_key_methods();
}

}  // namespace rb
