// The class String: construction, comparison, concatenation and conversion.
#include <algorithm>

#include "corelib/kernel/boot.h"
#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/numeric/number_text.h"
#include "corelib/string/escape.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

// The strings that `-@` has returned lately, by hash. A root.
String* deduplicated[1024];

Value allocate_string(Class* klass) {
  String* string = string_allocate(0, Encoding::kBinary, Content::kAscii);
  string->header = reinterpret_cast<uintptr_t>(klass);
  return string;
}

void initialize(String* self, Optional source, Keywords options) {
  options.permit({"encoding"_sym, "capacity"_sym});
  if (source.given()) string_replace(self, string_argument(*source));
  const Value encoding = options.get("encoding"_sym);
  if (!encoding.is_nil()) string_set_encoding(self, to_encoding(encoding));
}

bool equals(String* self, Value other) {
  if (is<String>(other)) return string_equal(self, as<String>(other));
  return other.is_heap() && responds_to(other, "to_str"_sym) &&
         send(other, "=="_sym, self).truthy();
}

Value compare_with(String* self, Value other) {
  const Value string = is<String>(other) ? other : try_convert(other, cString, "to_str"_sym);
  if (!string.is_nil()) return fixnum(string_compare(self, as<String>(string)));
  const Value reverse = guard_recursion("<=>"_sym, self, other, [&] {
    const Value receiver = self;
    return try_send(other, "<=>"_sym, {&receiver, 1});
  });
  if (reverse.is_undef() || reverse.is_nil()) return kNil;
  return fixnum(-comparison_sign(reverse, self, other));
}

// Comparable's operators, without the call of `<=>` where it is known to be the built-in one.
uint8_t comparison_redefined;
int order(String* self, Value other) {
  if (is<String>(other) && self->klass() == cString && load(comparison_redefined) == 0) {
    return string_compare(self, as<String>(other));
  }
  return compare(self, other);
}

void append_codepoint(String* self, Value number) {
  if (!number.is_fixnum()) raise(eRangeError, "bignum out of char range");
  const int64_t code = number.as_fixnum();
  const Encoding encoding = self->encoding();
  if (code < 0 || code > (encoding == Encoding::kUtf8 ? UINT32_MAX : UINT8_MAX)) {
    raise(eRangeError, "%ld out of char range", code);
  }
  char bytes[utf8::kMaxLength] = {static_cast<char>(code)};
  size_t length = 1;
  if (encoding == Encoding::kUtf8) {
    if (!utf8::is_scalar(code)) raise(eRangeError, "invalid codepoint 0x%lX in UTF-8", code);
    length = utf8::encode(code, bytes);
  } else if (code > INT8_MAX) {
    string_set_encoding(self, Encoding::kBinary);
  }
  string_append_bytes(self, {bytes, length});
}

String* append(String* self, Value other) {
  if (is<String>(other)) [[likely]] {
    string_append(self, as<String>(other));
  } else if (is_integer(other)) {
    append_codepoint(self, other);
  } else {
    string_append(self, to_str(other));
  }
  return self;
}

// The parts are joined first, because one of them may be the receiver.
String* concat(String* self, Args parts) {
  if (parts.size() == 1) return append(self, parts[0]);
  String* joined = string_new({}, self->encoding());
  for (const Value part : parts) append(joined, part);
  return append(self, joined);
}

String* prepend(String* self, Args parts) {
  StringBuilder joined(self->encoding());
  for (const Value part : parts) joined.append(string_argument(part));
  replace_span(self, {0, 0}, joined.finish());
  return self;
}

String* append_as_bytes(String* self, Args parts) {
  StringBuilder joined;
  for (const Value part : parts) {
    if (is_integer(part)) {
      joined.append(static_cast<char>(integer_low_bits(part)));
    } else if (is<String>(part)) {
      joined.append(as<String>(part)->view());
    } else {
      raise_wrong_type(part, "String or Integer");
    }
  }
  string_append_bytes(self, joined.view());
  return self;
}

String* repeat(String* self, int64_t times) {
  if (times < 0) raise(eArgumentError, "negative argument");
  const Text text = self->text();
  int64_t length;
  if (__builtin_mul_overflow(times, text.size(), &length))
    raise(eArgumentError, "argument too big");
  const Content content = text.is_valid() && length > 0 ? text.content : Content::kUnknown;
  String* result = string_allocate(length, text.encoding, content);
  char* bytes = result->buffer->bytes();
  size_t filled = text.bytes.copy(bytes, length);
  while (filled < static_cast<size_t>(length)) {
    filled += std::string_view(bytes, filled).copy(bytes + filled, length - filled);
  }
  return result;
}

String* reverse(String* self) {
  const Text text = self->text();
  String* result = string_allocate(text.size(), text.encoding,
                                   text.is_valid() ? text.content : Content::kUnknown);
  char* bytes = result->buffer->bytes();
  if (text.is_single_byte()) {
    std::reverse_copy(text.bytes.begin(), text.bytes.end(), bytes);
    return result;
  }
  for (size_t offset = 0; offset < text.size();) {
    const size_t length = text.char_at(offset).length;
    text.bytes.copy(bytes + text.size() - offset - length, length, offset);
    offset += length;
  }
  return result;
}

Value leading_integer(const String* string, int base) {
  const IntegerText text = *scan_integer(string->view(), base, Parse::kPrefix);
  return integer_from_digits(text.digits, text.base, text.negative);
}

Value to_integer(String* self, Optional radix) {
  const int64_t base = radix.given() ? to_int64(*radix) : 10;
  if (base < 0 || base == 1 || base > 36) raise(eArgumentError, "invalid radix %ld", base);
  return leading_integer(self, static_cast<int>(base));
}

int64_t first_codepoint(String* self) {
  const Text text = self->text();
  if (text.size() == 0) raise(eArgumentError, "empty string");
  const utf8::Char first = text.char_at(0);
  if (!first.valid) require_valid(text);
  return first.codepoint;
}

uint64_t checksum(String* self, Optional width) {
  const int64_t bits = width.given() ? to_int64(*width) : 16;
  uint64_t sum = 0;
  for (const char byte : self->view()) sum += static_cast<uint8_t>(byte);
  return bits > 0 && bits < 64 ? sum & ((uint64_t{1} << bits) - 1) : sum;
}

String* dump(String* self) {
  StringBuilder out(self->encoding());
  append_dumped_text(out, self->text());
  return out.finish();
}

String* undump(String* self) {
  StringBuilder out(self->encoding());
  if (const char* fault = append_undumped_text(out, self->view()))
    raise(eRuntimeError, "%s", fault);
  return out.finish();
}

String* convert_to_string(Value, Value value) {
  const Value string = try_convert(value, cString, "to_str"_sym);
  if (!string.is_nil()) return as<String>(string);
  if (!responds_to(value, "to_s"_sym, true)) {
    raise(eTypeError, "can't convert %s into String", class_name_of(value));
  }
  return as<String>(convert(value, cString, "to_s"_sym));
}

void define_construction() {
  def_singleton(cString, "try_convert",
                [](Value, Value value) { return try_convert(value, cString, "to_str"_sym); });
  def(cString, "initialize", initialize);
  def(cString, {"replace", "initialize_copy"}, [](String* self, Value other) {
    string_replace(self, string_argument(other));
    return self;
  });
  def(cString, "clear", [](String* self) {
    string_assign(self, {}, self->encoding());
    return self;
  });
  def(cString, "+@", [](String* self) -> Value {
    if (!self->frozen()) return self;
    return self->klass() == cString ? string_dup(self) : duplicate(self);
  });
  def(cString, {"-@", "dedup"}, string_deduplicate);
  def(cString, "+",
      [](String* self, Value other) { return string_plus(self, string_argument(other)); });
  def(cString, "*", repeat);
  def(cString, "<<", append);
  def(cString, "concat", concat);
  def(cString, "prepend", prepend);
  def(cString, "append_as_bytes", append_as_bytes);
  def(cString, "reverse", reverse);
  def(cString, "reverse!", [](String* self) {
    string_replace(self, reverse(self));
    return self;
  });
}

void define_comparison() {
  def(cString, {"==", "==="}, equals);
  def(cString, "eql?", [](String* self, Value other) {
    return is<String>(other) && string_equal(self, as<String>(other));
  });
  def(cString, "hash", [](String* self) { return hash_result(string_hash(self)); });
  def(cString, "<=>", compare_with);
  watch_method(cString, "<=>"_sym, &comparison_redefined);
  def(cString, "<", [](String* self, Value other) { return order(self, other) < 0; });
  def(cString, "<=", [](String* self, Value other) { return order(self, other) <= 0; });
  def(cString, ">", [](String* self, Value other) { return order(self, other) > 0; });
  def(cString, ">=", [](String* self, Value other) { return order(self, other) >= 0; });
  def(cString, {"length", "size"}, [](String* self) { return self->text().length(); });
  def(cString, "bytesize", [](String* self) { return self->size(); });
  def(cString, "empty?", [](String* self) { return self->size() == 0; });
}

void define_conversion() {
  def(cString, {"to_s", "to_str"},
      [](String* self) { return real_class_of(self) == cString ? self : string_dup(self); });
  def(cString, {"to_sym", "intern"}, string_to_symbol);
  def(cString, "to_i", to_integer);
  def(cString, "hex", [](String* self) { return leading_integer(self, 16); });
  def(cString, "oct", [](String* self) { return leading_integer(self, -8); });
  def(cString, "to_f",
      [](String* self) { return float_new(*scan_float(self->view(), Parse::kPrefix)); });
  def(cString, "ord", first_codepoint);
  def(cString, "sum", checksum);
  def(cString, "inspect", string_inspect);
  def(cString, "dump", dump);
  def(cString, "undump", undump);
  def_module_function(mKernel, "String", convert_to_string);
}

}  // namespace

String* string_deduplicate(String* self) {
  if (self->klass() != cString) return self->frozen() ? self : as<String>(freeze(duplicate(self)));
  String*& slot = deduplicated[string_hash(self) % std::size(deduplicated)];
  String* known = load(slot);
  if (known != nullptr && known->encoding() == self->encoding() && string_equal(known, self)) {
    return known;
  }
  String* frozen = string_frozen(self);
  __atomic_store_n(&slot, frozen, __ATOMIC_RELEASE);
  return frozen;
}

String* string_inspect(const String* string) {
  StringBuilder out;
  append_inspected_text(out, string->text());
  return out.finish();
}

void init_string() {
  add_root(deduplicated);
  set_instance_type<String>(cString, allocate_string);
  include_module(cString, mComparable);
  define_construction();
  define_comparison();
  define_conversion();
  define_encodings();
  define_string_case();
  define_string_indexing();
  define_string_searching();
  define_string_splitting();
  define_string_succession();
  define_string_translation();
  define_string_trimming();
  define_format();
  define_pack();
  define_unpack();
}

}  // namespace rb
