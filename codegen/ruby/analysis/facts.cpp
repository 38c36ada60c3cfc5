// Queries on the facts.
#include "ruby/analysis/facts.h"

#include <algorithm>

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// The bindings of the constant `node`, if the program's text shows the only one that there is.
const ConstantFacts* sole_binding(const Facts& facts, const ast::Node& node) {
  const auto* constant = node.try_as<ast::Constant>();
  if (constant == nullptr || is_builtin_constant(constant->name)) return nullptr;
  if (constant->owner != nullptr && facts.class_named_by(*constant->owner) == nullptr) {
    return nullptr;
  }
  if (facts.mentioned_names.contains("const_set") ||
      facts.defined_names.contains("const_missing")) {
    return nullptr;
  }
  const auto found = facts.constants.find(constant->name);
  if (found == facts.constants.end()) return nullptr;
  const ConstantFacts& bindings = found->second;
  return bindings.classes.size() + bindings.values.size() == 1 ? &bindings : nullptr;
}

std::optional<Number> fold(Name operation, const Number& left, const Number& right) {
  if (left.is_float || right.is_float) {
    const double a = left.is_float ? left.real : static_cast<double>(left.integer);
    const double b = right.is_float ? right.real : static_cast<double>(right.integer);
    if (operation == "+") return Number{true, 0, a + b};
    if (operation == "-") return Number{true, 0, a - b};
    if (operation == "*") return Number{true, 0, a * b};
    if (operation == "/") return Number{true, 0, a / b};
    return std::nullopt;
  }
  constexpr int kFixnumBits = 62;
  const __int128_t a = left.integer;
  const int64_t b = right.integer;
  const bool is_small_count = b >= 0 && b < kFixnumBits;
  std::optional<__int128_t> result;
  if (operation == "+") result = a + b;
  if (operation == "-") result = a - b;
  if (operation == "*") result = a * b;
  if (operation == "/" && a >= 0 && b > 0) result = a / b;
  if (operation == "<<" && is_small_count) result = a * (int64_t{1} << b);
  if (operation == "**" && is_small_count) {
    result = 1;
    for (int64_t i = 0; i < b && *result >> kFixnumBits == *result >> 127; ++i) *result *= a;
  }
  if (!result || *result >> kFixnumBits != *result >> 127) return std::nullopt;
  return Number{false, static_cast<int64_t>(*result), 0};
}

// The step limit also ends the search through constants that are defined by each other.
std::optional<Number> evaluate(const Facts& facts, const ast::Node& wrapped, int& steps_left) {
  const ast::Node& node = unwrap(wrapped);
  if (--steps_left < 0) return std::nullopt;
  if (const auto integer = small_integer(node)) return Number{false, *integer, 0};
  if (const auto* real = node.try_as<ast::Float>()) return Number{true, 0, real->value};
  if (const ast::Node* value = facts.value_named_by(node))
    return evaluate(facts, *value, steps_left);
  const auto* call = node.try_as<ast::Call>();
  if (call == nullptr || call->receiver == nullptr || call->arguments.values.size() != 1 ||
      !facts.core_has_own(call->name)) {
    return std::nullopt;
  }
  const auto left = evaluate(facts, *call->receiver, steps_left);
  const auto right = evaluate(facts, *call->arguments.values.front(), steps_left);
  return left && right ? fold(call->name, *left, *right) : std::nullopt;
}

}  // namespace

std::optional<size_t> ClassFacts::field_index(Name variable) const {
  const auto found = std::find(fields.begin(), fields.end(), variable);
  if (!has_fixed_layout || found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

const ScopeFacts* ClassFacts::find_method(Name method) const {
  for (const ClassFacts* owner = this; owner != nullptr; owner = owner->superclass) {
    const auto found = owner->methods.find(method);
    if (found != owner->methods.end()) return found->second;
  }
  return nullptr;
}

bool ClassFacts::descends_from(const ClassFacts& ancestor) const {
  return this == &ancestor || (superclass != nullptr && superclass->descends_from(ancestor));
}

bool ScopeFacts::is_thread_body() const {
  const ast::Node* receiver = is_block() && call() != nullptr ? call()->receiver : nullptr;
  const auto* constant = receiver != nullptr ? receiver->try_as<ast::Constant>() : nullptr;
  if (constant == nullptr) return false;
  if (constant->name == "Heddle") return call()->name == "spark";
  return is_one_of(constant->name, {"Thread", "Fiber"}) &&
         is_one_of(call()->name, {"new", "start", "fork"});
}

const ast::Local* ScopeFacts::last_match() const {
  return !is_block() || is_thread_body() ? hidden.last_match : parent->last_match();
}

const ScopeFacts* ScopeFacts::super_method() const {
  const ClassFacts* owner = home->self_class;
  if (owner == nullptr || owner->superclass == nullptr) return nullptr;
  return owner->superclass->find_method(home->method_name());
}

ScopeFacts& ScopeFacts::return_target() const {
  if (!is_block()) return *home;
  return parent->is_block() && parent->use == BlockUse::Lambda ? *parent : parent->return_target();
}

ScopeFacts& ScopeFacts::method_body() {
  if (!is_block()) return *this;
  const bool defines_method =
      use == BlockUse::Lambda && call() != nullptr && call()->name.starts_with("define_");
  return defines_method ? *this : parent->method_body();
}

LocalFacts Facts::of(const ast::Local& local) const {
  const auto found = locals.find(&local);
  return found == locals.end() ? LocalFacts{} : found->second;
}

Type Facts::type_of(const ast::Node& node) const {
  const auto found = types.find(&node);
  return found == types.end() ? Type{} : found->second;
}

ast::List<const ScopeFacts*> Facts::methods_named(Name name) const {
  const auto found = methods.find(name);
  if (found == methods.end()) return {};
  return found->second;
}

const ClassFacts* Facts::class_named_by(const ast::Node& node) const {
  const ConstantFacts* binding = sole_binding(*this, node);
  return binding != nullptr && !binding->classes.empty() ? binding->classes.front() : nullptr;
}

const ast::Node* Facts::value_named_by(const ast::Node& node) const {
  const ConstantFacts* binding = sole_binding(*this, node);
  if (binding == nullptr || binding->values.empty() || inherits_builtin_constants) return nullptr;
  const bool may_be_of_math = inherits_math_constants &&
                              is_one_of(node.as<ast::Constant>().name, {"PI", "E", "DomainError"});
  return may_be_of_math ? nullptr : binding->values.front();
}

const ClassFacts* Facts::class_made_by(const ast::Node* receiver, const ScopeFacts& scope) const {
  if (receiver == nullptr || receiver->is<ast::Self>()) return scope.lexical_class;
  const auto* call = receiver->try_as<ast::Call>();
  if (call != nullptr && call->name == "class" && is_self_call(*call)) return scope.self_class;
  return class_named_by(*receiver);
}

std::optional<RecordFacts> Facts::record_named_by(const ast::Node& node) const {
  const ast::Node* value = value_named_by(node);
  const auto* call = value != nullptr ? value->try_as<ast::Call>() : nullptr;
  if (call == nullptr || call->receiver == nullptr) return std::nullopt;
  RecordFacts record{.is_data = call->name == "define" && names_builtin(*call->receiver, "Data")};
  if (!record.is_data && (call->name != "new" || !names_builtin(*call->receiver, "Struct"))) {
    return std::nullopt;
  }
  for (const ast::Node* argument : call->arguments.values) {
    const auto* options = argument->try_as<ast::Hash>();
    if (const auto* member = argument->try_as<ast::Symbol>()) {
      record.members.push_back(member->name);
    } else if (options && options->pairs.size() == 1 && options->pairs[0].value->is<ast::True>()) {
      record.takes_positions = false;  // keyword_init: true
    } else {
      return std::nullopt;
    }
  }
  return record;
}

std::optional<Number> Facts::number_named_by(const ast::Node& node) const {
  constexpr int kMostSteps = 32;
  int steps_left = kMostSteps;
  return evaluate(*this, node, steps_left);
}

bool Facts::names_builtin(const ast::Node& node, Name constant) const {
  const auto* named = node.try_as<ast::Constant>();
  return named != nullptr && named->owner == nullptr && named->name == constant &&
         !constants.contains(constant) && !mentioned_names.contains("const_set");
}

}  // namespace heddle::ruby
