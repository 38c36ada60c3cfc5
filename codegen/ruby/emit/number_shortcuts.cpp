// Inline paths for fixnums and floats. Whatever overflows or could raise takes the long way.
#include <bit>

#include "ruby/analysis/tree.h"
#include "ruby/emit/call_site.h"

namespace heddle::ruby {
namespace {

using ir::Arithmetic;
using ir::RealFunction;

// Doubles hold every integer up to this.
constexpr int64_t kExactLimit = int64_t{1} << 53;
constexpr int64_t kFixnumBits = 63;

std::optional<Arithmetic> arithmetic_named(Name name) {
  if (name == "+") return Arithmetic::Add;
  if (name == "-") return Arithmetic::Subtract;
  if (name == "*") return Arithmetic::Multiply;
  if (name == "/") return Arithmetic::Divide;
  if (name == "%") return Arithmetic::Remainder;
  return std::nullopt;
}

// The comparison with zero that a predicate stands for.
std::optional<Relation> sign_test_named(Name name) {
  if (name == "zero?") return Relation::Equal;
  if (name == "positive?") return Relation::Greater;
  if (name == "negative?") return Relation::Less;
  return std::nullopt;
}

ir::Value three_way(Code& code, ir::Value left, ir::Value right) {
  return code.select(
      code.compare(Relation::Less, left, right), code.bits(rb::fixnum(-1)),
      code.select(code.equal(left, right), code.bits(rb::fixnum(0)), code.bits(rb::fixnum(1))));
}

// Works on tagged words: 2n + 1 stands for n.
class FixnumPath {
 public:
  FixnumPath(Code& code, Join& result, Odds odds) : code_(code), path_(code, result, odds) {}

  static bool handles(Name name, size_t arity) {
    if (arity == 1) {
      return relation_named(name) || arithmetic_named(name) ||
             is_one_of(name,
                       {"&", "|", "^", "<<", ">>", "**", "<=>", "[]", "div", "modulo", "divmod"});
    }
    if (arity == 2) return is_one_of(name, {"between?", "clamp"});
    return arity == 0 && (sign_test_named(name) ||
                          is_one_of(name, {"-@", "~", "abs", "succ", "pred", "even?", "odd?",
                                           "to_f", "to_i", "floor", "ceil", "round"}));
  }

  void emit(const CallSite& site) {
    std::vector<ir::Value> words = {code_.tag_of(site.receiver.value)};
    path_.choose_if(code_.is_fixnum(site.receiver.value));
    for (const Argument& argument : site.arguments.positional) {
      path_.choose_if(code_.is_fixnum(argument.value));
      words.push_back(code_.tag_of(argument.value));
    }
    path_.finish(words.size() == 1   ? unary(site.name, words[0])
                 : words.size() == 2 ? binary(site.name, words[0], words[1])
                                     : bound(site.name, words[0], words[1], words[2]));
  }

 private:
  ir::Value word(int64_t number) const { return code_.word(number); }
  ir::Value integer(ir::Value tagged) { return code_.shift_right(tagged, word(1)); }
  ir::Value doubled(ir::Value tagged) { return code_.bit_xor(tagged, word(1)); }
  // The `or` changes nothing after an addition, but lets the optimiser drop later tests of the tag.
  Operand retag(ir::Value value) { return Operand::fixnum(code_.bit_or(value, word(1))); }

  ir::Value checked(Arithmetic operation, ir::Value left, ir::Value right) {
    const auto [result, overflowed] = code_.compute_checked(operation, left, right);
    path_.require(code_.bit_not(overflowed));
    return result;
  }

  Operand unary(Name name, ir::Value value) {
    const ir::Value zero = code_.bits(rb::fixnum(0));
    if (const auto relation = sign_test_named(name)) {
      return Operand::truth(code_.compare(*relation, value, zero));
    }
    if (name == "even?" || name == "odd?") {
      return Operand::truth(code_.has_bits(value, 2, name == "odd?" ? 2 : 0));
    }
    if (name == "to_f") return Operand::of_real(code_.word_to_real(integer(value)));
    if (name == "~") return retag(code_.bit_not(value));
    if (name == "succ" || name == "pred") {
      return binary(name == "succ" ? "+" : "-", value, code_.bits(rb::fixnum(1)));
    }
    if (name != "-@" && name != "abs") return Operand::fixnum(value);
    const Operand negated = binary("-", zero, value);
    if (name == "-@") return negated;
    return retag(code_.select(code_.compare(Relation::Less, value, zero), negated.word, value));
  }

  Operand binary(Name name, ir::Value left, ir::Value right) {
    if (const auto relation = relation_named(name)) {
      return Operand::truth(code_.compare(*relation, left, right));
    }
    if (name == "+") return Operand::fixnum(checked(Arithmetic::Add, left, doubled(right)));
    if (name == "-") return Operand::fixnum(checked(Arithmetic::Subtract, left, doubled(right)));
    if (name == "*") return retag(checked(Arithmetic::Multiply, doubled(left), integer(right)));
    if (is_one_of(name, {"/", "div"})) return divide(true, integer(left), integer(right));
    if (is_one_of(name, {"%", "modulo"})) return divide(false, integer(left), integer(right));
    if (name == "divmod") {
      return code_.new_array(
          std::array{binary("/", left, right).word, binary("%", left, right).word});
    }
    if (name == "&") return Operand::fixnum(code_.bit_and(left, right));
    if (name == "|") return Operand::fixnum(code_.bit_or(left, right));
    if (name == "^") return retag(code_.bit_xor(left, right));
    if (name == "<=>") return Operand::fixnum(three_way(code_, left, right));
    if (name == "**") return power(left, right);
    const ir::Value count = integer(right);
    path_.require(code_.compare(Relation::Below, count, word(kFixnumBits)));
    if (name == ">>") return retag(code_.shift_right(left, count));
    if (name == "[]") return retag(code_.bit_and(code_.shift_right(left, count), word(2)));
    const ir::Value shifted = code_.shift_left(doubled(left), count);
    path_.require(code_.equal(code_.shift_right(shifted, count), doubled(left)));
    return retag(shifted);
  }

  // The optimiser folds the products if the base is constant too.
  Operand power(ir::Value base, ir::Value exponent) {
    const ir::Value two = code_.bits(rb::fixnum(2));
    if (Code::constant(base) == Code::constant(two)) {
      return binary("<<", code_.bits(rb::fixnum(1)), exponent);
    }
    const int64_t known = Code::constant(exponent).value_or(0) >> 1;
    if (known <= 0 || known >= kFixnumBits) {
      path_.require(code_.equal(exponent, two));
      return binary("*", base, base);
    }
    ir::Value product = base;
    for (uint64_t bit = std::bit_floor<uint64_t>(known) >> 1; bit != 0; bit >>= 1) {
      product = binary("*", product, product).word;
      if ((known & bit) != 0) product = binary("*", product, base).word;
    }
    return Operand::fixnum(product);
  }

  // Ruby rounds down; the processor rounds towards zero.
  Operand divide(bool wants_quotient, ir::Value dividend, ir::Value divisor) {
    path_.require(code_.compare(Relation::Greater, divisor, word(0)));
    const auto known = Code::constant(divisor);
    if (known > 0 && std::has_single_bit(static_cast<uint64_t>(*known))) {
      const int shift = std::countr_zero(static_cast<uint64_t>(*known));
      return code_.from_integer(wants_quotient ? code_.shift_right(dividend, word(shift))
                                               : code_.bit_and(dividend, word(*known - 1)));
    }
    const ir::Value remainder = code_.compute(Arithmetic::Remainder, dividend, divisor);
    const ir::Value sign = code_.shift_right(remainder, word(63));
    return code_.from_integer(
        wants_quotient ? code_.add(code_.compute(Arithmetic::Divide, dividend, divisor), sign)
                       : code_.add(remainder, code_.bit_and(divisor, sign)));
  }

  Operand bound(Name name, ir::Value value, ir::Value low, ir::Value high) {
    const ir::Value is_low = code_.compare(Relation::Less, value, low);
    const ir::Value is_high = code_.compare(Relation::Greater, value, high);
    if (name == "between?") return Operand::truth(code_.bit_not(code_.bit_or(is_low, is_high)));
    path_.require(code_.compare(Relation::LessOrEqual, low, high));
    return Operand::fixnum(code_.select(is_low, low, code_.select(is_high, high, value)));
  }

  Code& code_;
  Shortcut path_;
};

class FloatPath {
 public:
  FloatPath(Code& code, Join& result, Odds odds)
      : code_(code), result_(result), path_(code, result, odds) {}

  static bool handles(Name name, size_t arity) {
    if (arity == 1)
      return relation_named(name) || arithmetic_named(name) || name == "**" || name == "<=>";
    if (arity == 2) return name == "clamp";
    return arity == 0 && (sign_test_named(name) ||
                          is_one_of(name, {"-@", "abs", "to_f", "to_i", "floor", "ceil", "round"}));
  }

  void emit(const CallSite& site) {
    if (site.arity() == 0) {
      path_.choose_if(code_.is_flonum(site.receiver.value));
      return path_.finish(unary(site.name, code_.real_of(site.receiver.value)));
    }
    if (site.arity() == 2) return emit_clamp(site);
    const Argument& right = site.argument(0);
    const bool is_exact = !arithmetic_named(site.name);
    const ir::Value a = require_real(code_, path_, site.receiver, &right.value, is_exact);
    const ir::Value b = require_real(code_, path_, right, nullptr, is_exact);
    path_.finish(binary(site.name, a, b, right.value.constant_integer() == 2));
  }

  void emit_math(Name name, const Argument& argument) {
    const ir::Value x = require_real(code_, path_, argument, nullptr, true);
    if (name == "sqrt" || name == "log") {
      const Relation in_domain = name == "log" ? Relation::Greater : Relation::GreaterOrEqual;
      path_.require(code_.compare(in_domain, x, code_.real(0)));
    }
    // The root of -0.0 is 0.0.
    if (name == "sqrt") {
      return path_.finish(Operand::of_real(
          code_.apply(RealFunction::SquareRoot, code_.apply(RealFunction::Absolute, x))));
    }
    const std::string function(name);
    path_.finish(Operand::of_real(code_.call({function.c_str(), ir::Type::Real, 1, false}, {x})));
  }

 private:
  // The result is one of the operands as it came, so a bound that is an Integer stays one.
  void emit_clamp(const CallSite& site) {
    path_.choose_if(code_.is_flonum(site.receiver.value));
    const ir::Value x = code_.real_of(site.receiver.value);
    const ir::Value low = require_real(code_, path_, site.argument(0), nullptr, true);
    const ir::Value high = require_real(code_, path_, site.argument(1), nullptr, true);
    path_.require(code_.both(code_.equal(x, x), code_.compare(Relation::LessOrEqual, low, high)));
    code_.when(code_.compare(Relation::Less, x, low), Odds::Unknown,
               [&] { result_.add(site.argument(0).value); });
    code_.when(code_.compare(Relation::Greater, x, high), Odds::Unknown,
               [&] { result_.add(site.argument(1).value); });
    path_.finish(Operand::of_real(x));
  }

  Operand unary(Name name, ir::Value x) {
    if (const auto relation = sign_test_named(name)) {
      return Operand::truth(code_.compare(*relation, x, code_.real(0)));
    }
    if (name == "to_f") return Operand::of_real(x);
    if (name == "-@") return Operand::of_real(code_.apply(RealFunction::Negate, x));
    const ir::Value size = code_.apply(RealFunction::Absolute, x);
    if (name == "abs") return Operand::of_real(size);
    path_.require(code_.compare(Relation::Less, size, code_.real(kExactLimit)));
    if (name == "floor") x = code_.apply(RealFunction::Floor, x);
    if (name == "ceil") x = code_.apply(RealFunction::Ceiling, x);
    if (name == "round") x = code_.apply(RealFunction::Round, x);
    return code_.from_integer(code_.real_to_word(x));
  }

  Operand binary(Name name, ir::Value a, ir::Value b, bool is_two) {
    if (const auto relation = relation_named(name)) {
      return Operand::truth(code_.compare(*relation, a, b));
    }
    if (name == "<=>") {
      path_.require(code_.both(code_.equal(a, a), code_.equal(b, b)));
      return Operand::fixnum(three_way(code_, a, b));
    }
    if (name == "**" && is_two) return Operand::of_real(code_.compute(Arithmetic::Multiply, a, a));
    if (name == "**" || name == "%") {
      path_.require(code_.compare(Relation::GreaterOrEqual, a, code_.real(0)));
    }
    if (name == "**")
      return Operand::of_real(code_.call({"pow", ir::Type::Real, 2, false}, {a, b}));
    if (name == "%") path_.require(code_.compare(Relation::Greater, b, code_.real(0)));
    return Operand::of_real(code_.compute(*arithmetic_named(name), a, b));
  }

  Code& code_;
  Join& result_;
  Shortcut path_;
};

bool may_be_number(Type type) { return type.may_be(Type::kInteger) || type.has(Type::kFloat); }

bool expects_float(const Argument& argument, const Facts& facts) {
  if (argument.value.known == Operand::Known::Fixnum) return false;
  return argument.value.form == Operand::Form::Real || argument.type.has(Type::kFloat) ||
         (argument.type.is_unknown() && facts.uses_floats);
}

// The methods of Comparable, Numeric and BasicObject are defined by way of others.
bool is_unchanged(Name name, const Facts& facts) {
  if (!facts.core_has_own(name)) return false;
  if (name == "!=" || name == "zero?") return facts.core_has_own("==");
  if (sign_test_named(name)) return facts.core_has_own("<") && facts.core_has_own(">");
  return !is_one_of(name, {"between?", "clamp"}) || facts.core_has_own("<=>");
}

}  // namespace

std::optional<Relation> relation_named(Name name) {
  if (name == "<") return Relation::Less;
  if (name == "<=") return Relation::LessOrEqual;
  if (name == ">") return Relation::Greater;
  if (name == ">=") return Relation::GreaterOrEqual;
  if (name == "==" || name == "===") return Relation::Equal;
  if (name == "!=") return Relation::NotEqual;
  return std::nullopt;
}

ir::Value require_real(Code& code, Shortcut& path, const Argument& number,
                       const Operand* float_otherwise, bool is_exact) {
  const Operand& value = number.value;
  const auto convert = [&] {
    path.choose_if(code.is_fixnum(value));
    if (float_otherwise != nullptr) path.choose_if(code.is_flonum(*float_otherwise));
    const ir::Value integer = code.integer_of(value);
    if (is_exact) {
      path.require(code.compare(Relation::Below, code.add(integer, code.word(kExactLimit)),
                                code.word(2 * kExactLimit)));
    }
    return code.word_to_real(integer);
  };
  if (!expects_float(number, code.facts())) return convert();
  if (value.form == Operand::Form::Real || !number.type.may_be(Type::kInteger)) {
    path.choose_if(code.is_flonum(value));
    return code.real_of(value);
  }
  Join real(code, Use::Value);
  Shortcut unconverted(code, real, Odds::Unknown);
  unconverted.choose_if(code.is_flonum(value));
  unconverted.finish(Operand::of_real(code.real_of(value)));
  real.add(Operand::of_real(convert()));
  const Operand joined = real.finish();
  return joined.is_unboxed() ? joined.real : code.real(0);
}

bool emit_number_shortcuts(Code& code, const CallSite& site, Join& result) {
  const Facts& facts = code.facts();
  if (!is_unchanged(site.name, facts)) return false;
  if (site.receiver.node != nullptr && facts.names_builtin(*site.receiver.node, "Math")) {
    if (site.arity() != 1 ||
        !is_one_of(site.name, {"sqrt", "sin", "cos", "tan", "atan", "exp", "log"})) {
      return false;
    }
    FloatPath(code, result, Odds::Likely).emit_math(site.name, site.argument(0));
    return true;
  }
  const Type type = site.receiver.type;
  bool all_integers = type.may_be(Type::kInteger);
  bool all_numbers = may_be_number(type);
  bool any_float = expects_float(site.receiver, facts);
  for (const Argument& argument : site.arguments.positional) {
    all_integers &= argument.type.may_be(Type::kInteger);
    all_numbers &=
        may_be_number(argument.type) && argument.value.known != Operand::Known::Immediate;
    any_float |= expects_float(argument, facts);
  }
  if (site.name == "[]") all_integers &= type.is_only(Type::kInteger);
  const bool is_pattern = site.receiver.node != nullptr && site.name == "===" && type.is_unknown();
  const bool as_fixnums =
      all_numbers && all_integers && FixnumPath::handles(site.name, site.arity());
  const bool as_floats =
      all_numbers && any_float && !is_pattern && FloatPath::handles(site.name, site.arity());
  const bool only_numbers = type.without(Type::kInteger).without(Type::kFloat).is_unknown() &&
                            !(type.is_unknown() && is_one_of(site.name, {"==", "!=", "===", "<<"}));
  const Odds odds = only_numbers ? Odds::Likely : Odds::Unknown;
  if (as_fixnums) FixnumPath(code, result, as_floats ? Odds::Unknown : odds).emit(site);
  if (as_floats && code.is_reachable()) FloatPath(code, result, odds).emit(site);
  return (as_fixnums || as_floats) && only_numbers;
}

}  // namespace heddle::ruby
