// The predictions for the core library's methods.
#include "ruby/analysis/core_types.h"

#include <unordered_map>

#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

enum class Rule {
  Integer,
  Float,
  String,
  Symbol,
  Strings,
  Integers,
  Receiver,
  Arithmetic,
  Rounding,
  Index,
  Element,      // or with a count, an array of them
  Fetch,        // an element, the default or the block's result
  Elements,     // an array of the receiver's
  Groups,       // an array of such arrays
  GroupsByKey,  // a hash of such arrays
  Tuples,       // arrays of the receiver's elements and the arguments'
  Mapped,
  MappedValues,
  Flattened,
  Fold,
  Counter,  // an enumerator of the receiver and its arguments, or with a block, the receiver
  Indexed,
  Counts,
  Argument,
  BlockResult,
  Nothing,
};

const std::unordered_map<ast::Name, Rule>& rules() {
  static const auto table = [] {
    std::unordered_map<ast::Name, Rule> rules;
    const auto add = [&](Rule rule, std::string_view names) {
      for (const ast::Name name : split_words(names)) rules.emplace(name, rule);
    };
    add(Rule::Integer,
        "<=> Integer bit_length bytesize count div find_index gcd getbyte hash index lcm length "
        "object_id ord pow rindex size to_i");
    add(Rule::Float,
        "Float atan atan2 cbrt clock_gettime cos exp fdiv hypot log log10 log2 sin "
        "sqrt tan to_f");
    add(Rule::String,
        "capitalize center chomp chop chr downcase format gets gsub inspect join ljust lstrip name "
        "pack read rjust rstrip sprintf squeeze strip sub to_s tr upcase");
    add(Rule::Symbol, "to_sym");
    add(Rule::Strings, "chars each_char each_line lines readlines scan split");
    add(Rule::Integers, "bytes codepoints digits divmod each_byte each_index");
    add(Rule::Receiver,
        "& +@ -@ << >> ^ abs clamp clone compact concat dup each fill filter freeze merge next "
        "pred "
        "push reject reverse select succ tap unshift | ~");
    add(Rule::Arithmetic, "% * ** + - / modulo");
    add(Rule::Rounding, "ceil floor round truncate");
    add(Rule::Index, "[] slice");
    add(Rule::Element, "first last max max_by min min_by pop sample shift");
    add(Rule::Fetch, "at bsearch delete delete_at detect fetch find");
    add(Rule::Elements,
        "drop drop_while minmax reverse_each rotate shuffle sort sort_by take take_while to_a uniq "
        "values values_at");
    add(Rule::Groups, "combination each_cons each_slice partition permutation");
    add(Rule::GroupsByKey, "group_by");
    add(Rule::Tuples, "product zip");
    add(Rule::Mapped, "collect filter_map map map! with_index");
    add(Rule::MappedValues, "transform_values");
    add(Rule::Flattened, "flat_map flatten");
    add(Rule::Fold, "inject reduce sum");
    add(Rule::Counter, "downto step times upto");
    add(Rule::Indexed, "each_with_index transpose");
    add(Rule::Counts, "tally");
    add(Rule::Argument, "each_with_object rand");
    add(Rule::BlockResult, "synchronize then");
    add(Rule::Nothing, "!= < <= == === > >= []= all? any? empty? include? key? nil? none? zero?");
    return rules;
  }();
  return table;
}

Type array_of(Type element) { return Type::container(Type::kArray, element); }

Type arithmetic(const CoreCall& call, bool guess) {
  const Type left = call.receiver;
  const Type right = call.argument(0);
  const auto is_integer = [&](Type type) {
    return type.has(Type::kInteger) || (guess && type.is_unknown());
  };
  Type result = left.without(Type::kInteger).without(Type::kObject);
  if (left.has(Type::kArray) && call.name == "+") result |= right;
  if (right.has(Type::kFloat) && left.may_be(Type::kInteger)) result |= Type::kFloat;
  if (is_integer(left) && is_integer(right) && !(left | right).is_unknown()) {
    result |= Type::kInteger;
  }
  return result;
}

Type index(const CoreCall& call) {
  const bool slices = call.arguments.size() == 2 || call.argument(0).has(Type::kRange);
  if (slices) return call.receiver.without(Type::kObject);
  Type result = call.receiver.element();
  if (call.receiver.has(Type::kString)) result |= Type::kString;
  if (call.receiver.is_only(Type::kInteger)) result |= Type::kInteger;
  return result;
}

Type counted(const CoreCall& call) {
  const Type first = call.receiver.has(Type::kRange) ? call.receiver.element() : call.receiver;
  return call.name == "step" ? first | call.argument(0) | call.argument(1) : Type::kInteger;
}

}  // namespace

bool is_core_method(ast::Name name) { return rules().contains(name); }

Type core_result(const CoreCall& call, bool guess) {
  const auto found = rules().find(call.name);
  if (found == rules().end()) return {};
  const Type element = call.receiver.element();
  switch (found->second) {
    case Rule::Integer: return Type::kInteger;
    case Rule::Float: return Type::kFloat;
    case Rule::String: return Type::kString;
    case Rule::Symbol: return Type::kSymbol;
    case Rule::Strings:
    case Rule::Integers:
      return Type::container(call.name.starts_with("each") ? Type::kRange : Type::kArray,
                             found->second == Rule::Strings ? Type::kString : Type::kInteger);
    case Rule::Receiver: return call.receiver;
    case Rule::Arithmetic: return arithmetic(call, guess);
    case Rule::Rounding: return call.arguments.empty() ? Type::kInteger : call.receiver;
    case Rule::Index: return index(call);
    case Rule::Element: return call.arguments.empty() ? element : array_of(element);
    case Rule::Fetch: return element | call.argument(1);
    case Rule::Elements:
      return array_of(call.receiver.has(Type::kHash) && call.name != "values" ? array_of(element)
                                                                              : element);
    case Rule::Groups:
      return Type::container(call.name == "partition" ? Type::kArray : Type::kRange,
                             array_of(element));
    case Rule::GroupsByKey: return Type::container(Type::kHash, array_of(element));
    case Rule::Tuples: return array_of(array_of(element | call.argument(0).element()));
    case Rule::Mapped: return array_of(call.block_result);
    case Rule::MappedValues: return Type::container(Type::kHash, call.block_result);
    case Rule::Flattened:
      return array_of((call.name == "flatten" ? element : call.block_result).element());
    case Rule::Fold:
      return (call.block_result.is_unknown() ? element : call.block_result) |
             call.argument(0).without(Type::kSymbol);
    case Rule::Counter: return Type::container(Type::kRange, counted(call));
    case Rule::Indexed:
      return call.name == "transpose"
                 ? call.receiver
                 : Type::container(
                       Type::kRange,
                       array_of(element.is_unknown() ? element : element | Type::kInteger));
    case Rule::Counts: return Type::container(Type::kHash, Type::kInteger);
    case Rule::Argument:
      if (call.arguments.empty()) return Type::kFloat;
      return call.argument(0).has(Type::kRange) ? call.argument(0).element() : call.argument(0);
    case Rule::BlockResult: return call.block_result;
    case Rule::Nothing: break;
  }
  return {};
}

std::vector<Type> core_yields(const CoreCall& call) {
  const Type element = call.receiver.element();
  const auto found = rules().find(call.name);
  const Rule rule = found != rules().end() ? found->second : Rule::Nothing;
  if (rule == Rule::Counter) return {counted(call)};
  if (rule == Rule::Strings || rule == Rule::Integers) return {core_result(call, false).element()};
  if (rule == Rule::Tuples || (rule == Rule::Groups && call.name != "partition")) {
    return {core_result(call, false).element()};
  }
  if (is_one_of(call.name, {"tap", "then"})) return {call.receiver};
  if (is_one_of(call.name, {"each_with_index", "with_index"})) return {element, Type::kInteger};
  if (call.name == "each_with_object") return {element, call.argument(0)};
  if (is_one_of(call.name, {"inject", "reduce"})) return {core_result(call, false), element};
  if (is_one_of(call.name, {"sort", "sort!", "min", "max"})) return {element, element};
  if (call.receiver.has(Type::kHash) && !is_one_of(call.name, {"each_value", "transform_values"})) {
    return {Type{}, element};
  }
  return {element};
}

Type core_stores(const CoreCall& call) {
  if (call.receiver.has(Type::kString) || call.receiver.has(Type::kInteger)) return {};
  if (is_one_of(call.name, {"<<", "push", "append", "unshift", "fill"})) return call.argument(0);
  if (is_one_of(call.name, {"insert", "store"})) return call.argument(1);
  if (is_one_of(call.name, {"concat", "replace", "merge!"})) return call.argument(0).element();
  return call.name == "map!" ? call.block_result : Type{};
}

}  // namespace heddle::ruby
