// Predicts the type of every expression.
//
// The analysis ignores control flow, and knows methods and instance variables only by name. Types
// only grow, and the program is walked until they stop. What is unknown adds nothing, so the result
// is what the text suggests, not all that could happen.
#include <utility>

#include "ruby/analysis/core_types.h"
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// Bounds the time, which long chains of calls would make quadratic.
constexpr int kMostRounds = 8;

class TypePredictor {
 public:
  explicit TypePredictor(Facts& facts) : facts_(facts), results_(facts.scopes.size() + 1) {}

  void run() {
    for (const bool guess : {false, true}) {
      guess_ = guess;
      changed_ = true;
      for (int round = 0; round < kMostRounds && std::exchange(changed_, false); ++round) {
        for (const ScopeFacts& scope : facts_.scopes) {
          if (!scope.is_block()) infer_scope(scope);
        }
      }
    }
  }

 private:
  // What the methods or procs of one name pass to their blocks, and get back.
  struct BlockTraffic {
    std::vector<Type> arguments;
    Type result;
  };

  void widen(Type& place, Type type) {
    changed_ |= (place | type) != place;
    place |= type;
  }

  Type& local(const ast::Local* variable) { return facts_.locals[variable].type; }
  // Instance variables and attributes share their names, without the sigil.
  Type& named(Name name) { return named_[name.substr(name.starts_with('@') ? 1 : 0)]; }

  Type infer_scope(const ScopeFacts& scope) {
    const ScopeFacts* outer = std::exchange(scope_, &scope);
    const ast::Parameters& parameters = scope.scope->parameters;
    for (const auto& list : {parameters.optional, parameters.keywords}) {
      for (const ast::OptionalParameter& parameter : list) {
        if (parameter.default_value) widen(local(parameter.local), infer(*parameter.default_value));
      }
    }
    if (parameters.rest != nullptr) widen(local(parameters.rest), Type::kArray);
    if (parameters.keyword_rest != nullptr) widen(local(parameters.keyword_rest), Type::kHash);
    widen(results_[scope.id], infer(*scope.scope->body));
    scope_ = outer;
    return results_[scope.id];
  }

  Type infer(const ast::Node& node) {
    const Type type = compute(node);
    if (type != Type{}) facts_.types[&node] = type;
    return type;
  }

  Type infer_children(const ast::Node& node) {
    Type all;
    ast::for_each_child(node, [&](const ast::Node& child) { all |= infer(child); });
    return all;
  }

  Type compute(const ast::Node& node) {
    using Kind = ast::Kind;
    switch (node.kind) {
      case Kind::Integer: return Type::kInteger;
      case Kind::Float: facts_.uses_floats = true; return Type::kFloat;
      case Kind::String: return Type::kString;
      case Kind::Symbol: return Type::kSymbol;
      case Kind::Self: return self_type();
      case Kind::Interpolation: infer_children(node); return Type::kString;
      case Kind::Array: return Type::container(Type::kArray, infer_children(node));
      case Kind::Range: return Type::container(Type::kRange, infer_children(node));
      case Kind::Hash: return infer_hash(node.as<ast::Hash>());
      case Kind::Splat: return infer_children(node).element();
      case Kind::LocalVariable: return local(node.as<ast::LocalVariable>().local);
      case Kind::InstanceVariable: return named(node.as<ast::InstanceVariable>().name);
      case Kind::ClassVariable: return named(node.as<ast::ClassVariable>().name);
      case Kind::GlobalVariable: return named(node.as<ast::GlobalVariable>().name);
      case Kind::Constant: infer_children(node); return constant_type(node.as<ast::Constant>());
      case Kind::Assign: return infer_assign(node.as<ast::Assign>());
      case Kind::OperatorAssign: return infer_update(node.as<ast::OperatorAssign>());
      case Kind::Sequence:
        infer_children(node);
        return facts_.type_of(*node.as<ast::Sequence>().statements.back());
      case Kind::And: infer_children(node); return facts_.type_of(*node.as<ast::And>().right);
      case Kind::Or: return infer_children(node);
      case Kind::If:
        infer(*node.as<ast::If>().condition);
        return infer(*node.as<ast::If>().then_body) | infer(*node.as<ast::If>().else_body);
      case Kind::Case: return infer_selection(node.as<ast::Case>());
      case Kind::CaseIn: return infer_selection(node.as<ast::CaseIn>());
      case Kind::Begin: infer_children(node); return facts_.type_of(*node.as<ast::Begin>().body);
      case Kind::Next: widen(results_[scope_->id], infer_children(node)); return {};
      case Kind::Return: {
        const bool is_local = scope_->use == BlockUse::Lambda;
        widen(results_[(is_local ? *scope_ : scope_->return_target()).id], infer_children(node));
        return {};
      }
      case Kind::Call: return infer_call(node.as<ast::Call>());
      case Kind::Super: return infer_super(node.as<ast::Super>());
      case Kind::Yield:
        if (!scope_->home->is_method()) return {};
        return call_block(scope_->home->method_name(), infer_all(node.as<ast::Yield>().values));
      case Kind::Lambda: infer_block(*node.as<ast::Lambda>().scope, "call"); return {};
      default: infer_children(node); return {};
    }
  }

  Type self_type() const {
    const Name owner = Name(scope_->home->label).substr(0, scope_->home->label.find('#'));
    if (owner == "Integer") return Type::kInteger;
    if (owner == "Float") return Type::kFloat;
    if (owner == "String") return Type::kString;
    return owner == "Array" ? Type::kArray : Type::kObject;
  }

  Type constant_type(const ast::Constant& constant) {
    const auto found = facts_.constants.find(constant.name);
    if (found == facts_.constants.end()) {
      const bool is_real = is_one_of(constant.name, {"PI", "E", "INFINITY", "EPSILON", "MAX"});
      return is_real ? Type::kFloat : Type{};
    }
    return named(constant.name) | (found->second.classes.empty() ? Type{} : Type::kObject);
  }

  Type infer_hash(const ast::Hash& hash) {
    infer_children(hash);
    Type values;
    for (const ast::Pair& pair : hash.pairs) {
      if (pair.key != nullptr && pair.key->is<ast::Symbol>() && !hash.is_keywords) {
        facts_.key_positions.emplace(pair.key->as<ast::Symbol>().name, &pair - hash.pairs.data());
      }
      values |= pair.key ? facts_.type_of(*pair.value) : facts_.type_of(*pair.value).element();
    }
    return Type::container(Type::kHash, values);
  }

  template <class Selection>
  Type infer_selection(const Selection& selection) {
    infer_children(selection);
    Type result = selection.else_body ? facts_.type_of(*selection.else_body) : Type{};
    for (const auto& clause : selection.clauses) result |= facts_.type_of(*clause.body);
    return result;
  }

  // ---- Assignment

  // Says that what `place` names may hold `type`.
  void flow_into(const ast::Node& wrapped, Type type) {
    const ast::Node& place = unwrap(wrapped);
    if (type == Type{}) return;
    switch (place.kind) {
      case ast::Kind::LocalVariable:
        return widen(local(place.as<ast::LocalVariable>().local), type);
      case ast::Kind::InstanceVariable:
        return widen(named(place.as<ast::InstanceVariable>().name), type);
      case ast::Kind::ClassVariable: return widen(named(place.as<ast::ClassVariable>().name), type);
      case ast::Kind::GlobalVariable:
        return widen(named(place.as<ast::GlobalVariable>().name), type);
      case ast::Kind::Constant: return widen(named(place.as<ast::Constant>().name), type);
      case ast::Kind::OperatorAssign:
        return flow_into(*place.as<ast::OperatorAssign>().target, type);
      case ast::Kind::Destructure:
        for (const ast::Node* part : place.as<ast::Destructure>().targets) {
          flow_into(*part, type.element());
        }
        return;
      case ast::Kind::Call: {
        const auto& call = place.as<ast::Call>();
        if (call.name == "[]" && call.receiver) flow_into(*call.receiver, Type::holding(type));
        if (facts_.attributes.contains(call.name)) widen(named(call.name), type);
        return;
      }
      default: return;
    }
  }

  void assign(const ast::Node& target, Type type) {
    const auto* call = target.try_as<ast::Call>();
    if (call != nullptr && call->receiver && facts_.type_of(*call->receiver).has(Type::kObject)) {
      std::vector<Type> arguments;
      for (const ast::Node* index : call->arguments.values) {
        arguments.push_back(facts_.type_of(*index));
      }
      arguments.push_back(type);
      for (const ScopeFacts* writer : facts_.methods_named(std::string(call->name) + "=")) {
        bind(writer->scope->parameters, arguments);
      }
    }
    flow_into(target, type);
  }

  Type infer_assign(const ast::Assign& node) {
    infer(*node.target);
    const Type type = infer(*node.value);
    const auto* targets = node.target->try_as<ast::Destructure>();
    const auto* values = node.value->try_as<ast::Array>();
    if (targets && values && targets->targets.size() == values->elements.size()) {
      for (size_t index = 0; index < values->elements.size(); ++index) {
        assign(*targets->targets[index], facts_.type_of(*values->elements[index]));
      }
      return type;
    }
    assign(*node.target, type);
    // Both now name one container, so what is put in through one comes out of the other.
    if (type.has(Type::kArray) || type.has(Type::kHash)) {
      flow_into(*node.value, Type::holding(facts_.type_of(*node.target).element()));
    }
    return type;
  }

  Type infer_update(const ast::OperatorAssign& node) {
    const Type old = infer(*node.target);
    const std::array operand = {infer(*node.value)};
    Type type = old | operand[0];
    if (node.operation != "||" && node.operation != "&&") {
      type = core_result({node.operation, old, operand}, guess_);
      if (old.has(Type::kObject)) type |= call_methods(node.operation, operand, {});
    }
    assign(*node.target, type);
    return type;
  }

  // ---- Calls

  std::vector<Type> infer_all(ast::NodeList values) {
    std::vector<Type> types;
    for (const ast::Node* value : values) types.push_back(infer(*value));
    return types;
  }

  void bind(const ast::Parameters& parameters, std::span<const Type> arguments) {
    size_t next = 0;
    const auto take = [&](const ast::Local* parameter) {
      if (next < arguments.size()) widen(local(parameter), arguments[next++]);
    };
    for (const ast::Local* parameter : parameters.required) take(parameter);
    for (const ast::OptionalParameter& parameter : parameters.optional) take(parameter.local);
    for (; parameters.rest != nullptr && next < arguments.size(); ++next) {
      widen(local(parameters.rest), Type::holding(arguments[next]));
    }
  }

  // Gives each keyword argument's type to the place that `find` has for its name, if any.
  template <class Find>
  void bind_keywords(ast::NodeList values, const Find& find) {
    const ast::Hash* keywords = trailing_keywords(values);
    for (const ast::Pair& pair : keywords ? keywords->pairs : ast::List<ast::Pair>{}) {
      const auto key = pair.key ? literal_name(*pair.key) : std::nullopt;
      if (Type* place = key ? find(*key) : nullptr) widen(*place, facts_.type_of(*pair.value));
    }
  }

  Type call_method(const ScopeFacts& method, std::span<const Type> arguments,
                   ast::NodeList values) {
    const ast::Parameters& parameters = method.scope->parameters;
    if (are_plain(parameters) && are_plain(values) &&
        parameters.required.size() != arguments.size()) {
      return {};
    }
    bind(parameters, arguments.first(arguments.size() - (trailing_keywords(values) != nullptr)));
    bind_keywords(values, [&](Name key) -> Type* {
      for (const ast::OptionalParameter& keyword : parameters.keywords) {
        if (keyword.local->name == key) return &local(keyword.local);
      }
      return nullptr;
    });
    for (size_t index = 0; index < std::min(values.size(), parameters.required.size()); ++index) {
      if (!arguments[index].has(Type::kArray) && !arguments[index].has(Type::kHash)) continue;
      flow_into(*values[index], Type::holding(local(parameters.required[index]).element()));
    }
    return results_[method.id];
  }

  Type call_methods(Name name, std::span<const Type> arguments, ast::NodeList values) {
    constexpr size_t kMostNamesakes = 16;
    const ast::List<const ScopeFacts*> methods = facts_.methods_named(name);
    Type result = arguments.empty() && facts_.attributes.contains(name) ? named(name) : Type{};
    for (const ScopeFacts* method : methods.first(std::min(methods.size(), kMostNamesakes))) {
      result |= call_method(*method, arguments, values);
    }
    return result;
  }

  Type call_block(Name name, std::span<const Type> arguments) {
    BlockTraffic& traffic = blocks_[name];
    traffic.arguments.resize(std::max(traffic.arguments.size(), arguments.size()));
    for (size_t index = 0; index < arguments.size(); ++index) {
      widen(traffic.arguments[index], arguments[index]);
    }
    return traffic.result;
  }

  void bind_block(const ast::Scope& block, std::vector<Type> arguments) {
    if (arguments.size() == 1 && spreads_lone_array(block.parameters)) {
      arguments.assign(block.parameters.required.size(), Type(arguments.front().element()));
    }
    bind(block.parameters, arguments);
  }

  // A block that the program's own code calls, through the methods or procs of that name.
  void infer_block(const ast::Scope& block, Name name) {
    bind_block(block, blocks_[name].arguments);
    const Type result = infer_scope(facts_.of(block));
    widen(blocks_[name].result, result);
  }

  Type infer_super(const ast::Super& super) {
    const std::vector<Type> arguments = infer_all(super.arguments.values);
    if (super.arguments.block_pass != nullptr) infer(*super.arguments.block_pass);
    if (super.arguments.block != nullptr) infer_scope(facts_.of(*super.arguments.block));
    const ScopeFacts* target = scope_->super_method();
    return target != nullptr ? call_method(*target, arguments, super.arguments.values) : Type{};
  }

  Type infer_call(const ast::Call& call) {
    const Type receiver = call.receiver != nullptr ? infer(*call.receiver) : self_type();
    const std::vector<Type> arguments = infer_all(call.arguments.values);
    const ast::Scope* block = call.arguments.block;
    CoreCall core{call.name, receiver, arguments};
    if (const ast::Node* passed = call.arguments.block_pass) {
      infer(*passed);
      const auto name = literal_name(*passed);
      if (name) core.block_result = core_result({*name, receiver.element()}, guess_);
      if (name && receiver.element().has(Type::kObject))
        core.block_result |= call_methods(*name, {}, {});
    }
    if (call.name == "new") return infer_new(call, arguments);
    if (call.name == "sqrt" && call.receiver && facts_.names_builtin(*call.receiver, "Integer")) {
      return Type::kInteger;
    }
    const bool is_defined = facts_.defined_names.contains(call.name);
    const bool may_be_own = is_defined && (receiver.has(Type::kObject) || is_self_call(call) ||
                                           !is_core_method(call.name));
    const bool may_be_core = !may_be_own || !receiver.without(Type::kObject).is_unknown();
    Type result;
    if (block != nullptr) {
      core.block_result = results_[facts_.of(*block).id];
      if (may_be_core) bind_block(*block, core_yields(core));
      if (may_be_own || is_one_of(call.name, {"lambda", "proc"})) {
        infer_block(*block, may_be_own ? call.name : "call");
      } else {
        core.block_result = infer_scope(facts_.of(*block));
      }
    }
    if (may_be_own) result |= call_methods(call.name, arguments, call.arguments.values);
    if (call.name == "call") result |= call_block(called_block_name(call), arguments);
    if (may_be_core) {
      result |= core_result(core, guess_);
      if (call.receiver != nullptr) flow_into(*call.receiver, Type::holding(core_stores(core)));
    }
    facts_.uses_floats |= result.has(Type::kFloat);
    return result;
  }

  // `block.call` is a `yield`; any other proc goes by the name "call".
  Name called_block_name(const ast::Call& call) const {
    const auto* variable = call.receiver ? call.receiver->try_as<ast::LocalVariable>() : nullptr;
    const ScopeFacts& home = *scope_->home;
    const bool is_own_block =
        variable != nullptr && variable->local == home.scope->parameters.block;
    return is_own_block ? home.method_name() : "call";
  }

  Type infer_new(const ast::Call& call, std::span<const Type> arguments) {
    const auto is_builtin = [&](Name name) {
      return call.receiver != nullptr && facts_.names_builtin(*call.receiver, name);
    };
    Type made;
    if (const ast::Scope* block = call.arguments.block) {
      if (is_builtin("Array")) bind_block(*block, {Type::kInteger});
      if (is_builtin("Thread")) bind(block->parameters, arguments);
      made = infer_scope(facts_.of(*block));
    }
    const CoreCall core{.arguments = arguments};
    if (is_builtin("Array")) return Type::container(Type::kArray, made | core.argument(1));
    if (is_builtin("Hash")) return Type::container(Type::kHash, made | core.argument(0));
    if (is_builtin("String")) return Type::kString;
    if (is_builtin("Set")) return Type::kRange;
    const ClassFacts* klass = facts_.class_made_by(call.receiver, *scope_);
    if (const ScopeFacts* initialize = klass ? klass->find_method("initialize") : nullptr) {
      call_method(*initialize, arguments, call.arguments.values);
      return Type::kObject;
    }
    if (call.receiver != nullptr && klass == nullptr) {
      if (const ast::Node* value = facts_.value_named_by(*call.receiver)) {
        fill_record(*value, call, arguments);
      } else if (call.receiver->is<ast::Constant>()) {
        return facts_.type_of(*call.receiver);
      } else {
        call_methods("initialize", arguments, call.arguments.values);
      }
    } else if (klass != nullptr && klass->superclass_expression != nullptr) {
      fill_record(*klass->superclass_expression, call, arguments);
    }
    return Type::kObject;
  }

  // `definition` may be a call of Struct.new or Data.define.
  void fill_record(const ast::Node& definition, const ast::Call& call,
                   std::span<const Type> arguments) {
    const auto* maker = definition.try_as<ast::Call>();
    if (maker == nullptr) return;
    bind_keywords(call.arguments.values, [&](Name key) { return &named(key); });
    if (trailing_keywords(call.arguments.values) != nullptr) return;
    const ast::NodeList members = maker->arguments.values;
    for (size_t index = 0; index < std::min(members.size(), arguments.size()); ++index) {
      if (const auto name = literal_name(*members[index])) widen(named(*name), arguments[index]);
    }
  }

  Facts& facts_;
  const ScopeFacts* scope_ = nullptr;
  bool guess_ = false;
  bool changed_ = false;
  std::vector<Type> results_;  // by the scope's id
  std::unordered_map<Name, Type> named_;
  std::unordered_map<Name, BlockTraffic> blocks_;
};

}  // namespace

void predict_types(Facts& facts) { TypePredictor(facts).run(); }

}  // namespace heddle::ruby
