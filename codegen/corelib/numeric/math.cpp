// The module Math: the C library's functions, with Ruby's checks of their domains.
#include <cfloat>
#include <cmath>
#include <numbers>

#include "corelib/array/array.h"
#include "corelib/numeric/internal.h"

namespace rb {

Class* eMathDomainError;

namespace {

struct Function {
  const char* name;
  double (*compute)(double);
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
};

[[noreturn]] void raise_out_of_domain(const char* name) {
  raise(eMathDomainError, "Numerical argument is out of domain - %s", name);
}

double square_root(double number) { return number == 0 ? 0 : std::sqrt(number); }

// One step of Newton's method makes the roots of perfect cubes exact.
double cube_root(double number) {
  const double root = std::cbrt(number);
  return std::isfinite(root) && root != 0 ? (2 * root + number / root / root) / 3 : root;
}

// Exact for the factorials that a Float holds exactly.
double gamma_function(double number) {
  constexpr double kLargestExact = 23;
  if (number != std::floor(number) || number == 0 || number > kLargestExact)
    return std::tgamma(number);
  if (number < 0) raise_out_of_domain("gamma");
  double factorial = 1;
  for (int factor = 2; factor < number; ++factor) factorial *= factor;
  return factorial;
}

constexpr Function kFunctions[] = {
    {"sin", std::sin},          {"cos", std::cos},          {"tan", std::tan},
    {"asin", std::asin, -1, 1}, {"acos", std::acos, -1, 1}, {"atan", std::atan},
    {"sinh", std::sinh},        {"cosh", std::cosh},        {"tanh", std::tanh},
    {"asinh", std::asinh},      {"acosh", std::acosh, 1},   {"atanh", std::atanh, -1, 1},
    {"exp", std::exp},          {"expm1", std::expm1},      {"log1p", std::log1p, -1},
    {"sqrt", square_root, 0},   {"cbrt", cube_root},        {"gamma", gamma_function},
    {"erf", std::erf},          {"erfc", std::erfc},
};

Value call_function(Value, Args args, Proc*, const Method* method) {
  check_arity(args.size(), 1, 1);
  const auto* function = static_cast<const Function*>(method->function);
  const double number = to_double(args[0]);
  if (number < function->least || number > function->most) raise_out_of_domain(function->name);
  return float_new(function->compute(number));
}

// An Integer too large for a Float is split into a Float and a power of two.
double logarithm(Value value, double (*log)(double), const char* name) {
  int64_t twos = 0;
  if (is<Bignum>(value) && integer_bit_length(value) >= DBL_MAX_EXP - 1) {
    twos = static_cast<int64_t>(integer_bit_length(value)) - DBL_MANT_DIG;
    value = integer_shift(value, -twos);
  }
  const double number = to_double(value);
  if (number < 0) raise_out_of_domain(name);
  return twos == 0 ? log(number) : log(number) + static_cast<double>(twos) * log(2);
}

Value log_to_base(Value, Value value, Optional base) {
  if (!base.given()) return float_new(logarithm(value, std::log, "log"));
  return float_new(logarithm(value, std::log2, "log") / logarithm(*base, std::log2, "log"));
}

Array* log_gamma(Value, Value value) {
  const double number = to_double(value);
  if (number == -HUGE_VAL) raise_out_of_domain("lgamma");
  int sign = 1;
  const double result = lgamma_r(number, &sign);
  return array_of(float_new(result), fixnum(sign));
}

Array* split_exponent(Value, Value value) {
  int exponent = 0;
  const double fraction = std::frexp(to_double(value), &exponent);
  return array_of(float_new(fraction), fixnum(exponent));
}

}  // namespace

void define_math() {
  Class* math = define_module("Math");
  eMathDomainError = define_class("DomainError", eArgumentError, math);
  define_const(math, "PI", float_new(std::numbers::pi));
  define_const(math, "E", float_new(std::numbers::e));
  for (const Function& function : kFunctions) {
    binding::add_native(math, function.name, binding::Placement::kModuleFunction, call_function,
                        &function, 1);
  }
  def_module_function(math, "log", log_to_base);
  def_module_function(math, "log2",
                      [](Value, Value x) { return float_new(logarithm(x, std::log2, "log2")); });
  def_module_function(math, "log10",
                      [](Value, Value x) { return float_new(logarithm(x, std::log10, "log10")); });
  def_module_function(math, "atan2", [](Value, Value y, Value x) {
    return float_new(std::atan2(to_double(y), to_double(x)));
  });
  def_module_function(math, "hypot", [](Value, Value x, Value y) {
    return float_new(std::hypot(to_double(x), to_double(y)));
  });
  def_module_function(math, "ldexp", [](Value, Value x, int64_t exponent) {
    return float_new(std::scalbln(to_double(x), exponent));
  });
  def_module_function(math, "frexp", split_exponent);
  def_module_function(math, "lgamma", log_gamma);
}

}  // namespace rb
