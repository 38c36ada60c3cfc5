// Kernel#Integer and Kernel#Float, the strict conversions.
#include "corelib/numeric/internal.h"
#include "corelib/numeric/number_text.h"

namespace rb {
namespace {

[[noreturn]] void raise_unconvertible(Value value, const char* target) {
  raise(eTypeError, "can't convert %s into %s",
        value.is_heap() || value.is_symbol() ? class_name_of(value) : inspect_cstr(value), target);
}

bool has_null_byte(const String* string) {
  return string->view().find('\0') != std::string_view::npos;
}

// Nil if the text is no integer.
Value parse_integer(const String* string, int64_t base) {
  if (base == 1 || base < -36 || base > 36)
    raise(eArgumentError, "invalid radix %ld", std::abs(base));
  const std::optional<IntegerText> text =
      scan_integer(string->view(), static_cast<int>(base), Parse::kWhole);
  return text ? integer_from_digits(text->digits, text->base, text->negative) : kNil;
}

Value integer_from_string(const String* string, int64_t base) {
  const Value integer = parse_integer(string, base);
  if (!integer.is_nil()) return integer;

  raise(eArgumentError, "invalid value for Integer(): %s", inspect_cstr(string));
}

bool wants_exception(Keywords options) {
  options.permit({"exception"_sym});
  const Value wanted = options.get("exception"_sym, kTrue);
  if (wanted != kTrue && wanted != kFalse) {
    raise(eArgumentError, "expected true or false as exception: %s", inspect_cstr(wanted));
  }
  return wanted == kTrue;
}

Value nil_on_error(FunctionRef<Value()> conversion) {
  return rescue(eStandardError, conversion, [](Value) { return kNil; });
}

Value kernel_integer(Value, Value value, Optional radix, Keywords options) {
  const int64_t base = radix.present() ? to_int64(*radix) : 0;
  const auto conversion = [&] {
    if (!radix.present()) return convert_to_integer(value);
    const Value string = try_convert(value, cString, "to_str"_sym);
    if (string.is_nil()) raise(eArgumentError, "base specified for non string value");
    return integer_from_string(as<String>(string), base);
  };
  if (wants_exception(options)) return conversion();
  return is<String>(value) ? parse_integer(as<String>(value), base) : nil_on_error(conversion);
}

Value kernel_float(Value, Value value, Keywords options) {
  const auto conversion = [&] { return float_new(convert_to_float(value)); };
  if (wants_exception(options)) return conversion();
  if (!is<String>(value)) return nil_on_error(conversion);
  const std::optional<double> number = scan_float(as<String>(value)->view(), Parse::kWhole);
  return number ? float_new(*number) : kNil;
}

}  // namespace

Value convert_to_integer(Value value) {
  if (is_integer(value)) return value;
  if (is_float(value)) return integer_from_double(float_value(value));
  if (is<String>(value)) return integer_from_string(as<String>(value), 0);
  if (value.is_nil()) raise_unconvertible(value, "Integer");
  if (const Value integer = try_send(value, "to_int"_sym); is_integer(integer)) return integer;
  if (const Value string = try_convert(value, cString, "to_str"_sym); !string.is_nil()) {
    return convert_to_integer(string);
  }
  if (!responds_to(value, "to_i"_sym, true)) raise_unconvertible(value, "Integer");
  return convert(value, cInteger, "to_i"_sym);
}

double convert_to_float(Value value) {
  if (is_number(value)) return number_to_double(value);
  if (const auto* string = as<String>(try_convert(value, cString, "to_str"_sym))) {
    if (const std::optional<double> number = scan_float(string->view(), Parse::kWhole))
      return *number;
    if (has_null_byte(string)) raise(eArgumentError, "string for Float contains null byte");
    raise(eArgumentError, "invalid value for Float(): %s", inspect_cstr(string));
  }
  if (value.is_nil() || !responds_to(value, "to_f"_sym, true)) raise_unconvertible(value, "Float");
  return float_value(convert(value, cFloat, "to_f"_sym));
}

void define_number_conversions() {
  def_module_function(mKernel, "Integer", kernel_integer);
  def_module_function(mKernel, "Float", kernel_float);
}

}  // namespace rb
