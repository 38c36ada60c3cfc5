#include "corelib/object/convert.h"

#include <cinttypes>
#include <cmath>
#include <utility>

#include "corelib/hash/hash.h"
#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/object/model.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value check_converted(Value result, Value value, Class* target, Value method) {
  if (is_a(result, target)) return result;
  const char* name = class_name_of(value);
  raise(eTypeError, "can't convert %s to %s (%s#%s gives %s)", name, module_name(target), name,
        symbol_cstr(method), class_name_of(result));
}

const char* copy_text(const String* string) {
  TextBuffer text;
  text << string->view();
  return text.c_str();
}

int64_t float_to_int64(double number) {
  constexpr double kLimit = 0x1p63;
  if (number >= -kLimit && number < kLimit) return static_cast<int64_t>(number);
  if (std::isnan(number)) raise(eRangeError, "float NaN out of range of integer");
  if (std::isinf(number)) {
    raise(eRangeError, "float %s out of range of integer", number < 0 ? "-Inf" : "Inf");
  }
  raise(eRangeError, "float %.10g out of range of integer", number);
}

}  // namespace

Value convert(Value value, Class* target, Value method) {
  if (is_a(value, target)) return value;
  const Value result = try_send(value, method);
  if (result.is_undef()) raise_no_conversion(value, module_name(target));
  return check_converted(result, value, target, method);
}

Value try_convert(Value value, Class* target, Value method) {
  if (is_a(value, target)) return value;
  const Value result = try_send(value, method);
  if (result.is_undef() || result.is_nil()) return kNil;
  return check_converted(result, value, target, method);
}

Value to_int(Value value) {
  if (value.is_fixnum()) return value;
  return convert(value, cInteger, "to_int"_sym);
}

int64_t to_int64_slow(Value value) {
  if (value.is_nil()) raise(eTypeError, "no implicit conversion from nil to integer");
  if (is_float(value)) return float_to_int64(float_value(value));
  int64_t result = 0;
  if (!integer_to_int64(to_int(value), &result)) {
    raise(eRangeError, "bignum too big to convert into 'long'");
  }
  return result;
}

int to_int32(Value value) {
  const int64_t number = to_int64(value);
  if (!std::in_range<int>(number)) {
    raise(eRangeError, "integer %" PRId64 " too %s to convert to 'int'", number,
          number < 0 ? "small" : "big");
  }
  return static_cast<int>(number);
}

Value binding::box_integer(int64_t number) { return integer_new(number); }

Value to_symbol(Value value) {
  if (value.is_symbol()) return value;
  const Value string = try_convert(value, cString, "to_str"_sym);
  if (string.is_nil()) raise(eTypeError, "%s is not a symbol nor a string", inspect_cstr(value));
  return string_to_symbol(as<String>(string));
}

String* to_str(Value value) {
  return as<String>(is<String>(value) ? value : convert(value, cString, "to_str"_sym));
}

String* to_s(Value value) {
  if (String* string = try_as<String>(value)) return string;
  String* string = try_as<String>(send(value, "to_s"_sym));
  return string != nullptr ? string : default_to_s(value);
}

String* inspect(Value value) { return to_s(send(value, "inspect"_sym)); }

String* default_to_s(Value value) {
  TextBuffer text;
  text.printf("#<%s:0x%016" PRIx64 ">", class_name_of(value), value.bits);
  return string_new(text.view());
}

const char* inspect_cstr(Value value) { return copy_text(inspect(value)); }

const char* to_s_cstr(Value value) { return copy_text(to_s(value)); }

bool equal_slow(Value left, Value right) {
  return !left.is_symbol() && send(left, "=="_sym, right).truthy();
}

bool eql(Value left, Value right) {
  return left == right || (left.is_heap() && send(left, "eql?"_sym, right).truthy());
}

bool case_equal(Value pattern, Value value) { return send(pattern, "==="_sym, value).truthy(); }

uint64_t hash_of(Value value) {
  if (!value.is_heap()) return hash_word(value.bits);
  const Value hash = send(value, "hash"_sym);
  return hash_word(hash.is_fixnum() ? hash.bits : integer_low_bits(to_int(hash)));
}

int comparison_sign(Value result, Value left, Value right) {
  if (result.is_fixnum()) return int{result.as_fixnum() > 0} - int{result.as_fixnum() < 0};
  if (result.is_nil()) raise_comparison_failed(left, right);
  if (send(result, ">"_sym, fixnum(0)).truthy()) return 1;
  return send(result, "<"_sym, fixnum(0)).truthy() ? -1 : 0;
}

Value copy_without_initializing(Value value) {
  if (!value.is_heap() || is_integer(value) || is_float(value)) return value;
  Value copy;
  if (Class* module = try_as<Class>(value)) {
    copy = copy_module(module);
  } else if (const Proc* proc = try_as<Proc>(value)) {
    copy = copy_proc(proc);
  } else {
    copy = allocate_instance(real_class_of(value));
  }
  copy_ivars(copy, value);
  return copy;
}

Value duplicate(Value value) {
  const Value copy = copy_without_initializing(value);
  if (copy != value) send(copy, "initialize_dup"_sym, value);
  return copy;
}

Value Keywords::get(Value name, Value fallback) const {
  const Value value = hash.is_nil() ? kUndef : hash_lookup(as<Hash>(hash), name);
  return value.is_undef() ? fallback : value;
}

void Keywords::permit(std::initializer_list<Value> names) const {
  if (hash.is_nil()) return;
  ValueBuffer permitted;
  permitted.append(names.begin(), names.size());
  ValueBuffer unknown;
  for (const HashPair pair : HashEntries(as<Hash>(hash))) {
    if (!permitted.contains(pair.key)) unknown.push(pair.key);
  }
  if (!unknown.empty()) raise_keyword_error("unknown", Args(unknown.data(), unknown.size()));
}

}  // namespace rb
