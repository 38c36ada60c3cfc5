// Reads and writes of local, instance and global variables, and reads of constants.
#include <charconv>

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

// The optimiser cannot see into the call, so it moves and merges no access across it.
void FunctionEmitter::switch_point() {
  constexpr ir::Routine kSwitchPoint = {"hd_switch_point", ir::Type::Void, 0, false};
  if (facts_.has_switch_points) code_.call(kSwitchPoint, {});
}

// ---- Locals

ir::Value FunctionEmitter::new_cell(const Operand& initial) {
  const ir::Value value = code_.tagged(initial);
  if (!context_.is_hot) return code_.call(ROUTINE(rb_new_cell), {value});
  const ir::Value cell =
      code_.allocate(image_.core(offsetof(rb::entry::Core, object_type)), sizeof(rb::Value));
  code_.store(value, cell);
  return cell;
}

void FunctionEmitter::declare(const ast::Local& local, const Operand& initial) {
  const LocalFacts facts = facts_.of(local);
  Variable& variable = variables_[&local];
  if (facts.is_shared) {
    const bool is_match = &local == context_.scope->last_match();
    variable = {
        .kind = Variable::Kind::Cell,
        .address = is_match ? code_.call(ROUTINE(rb_new_match_cell), {}) : new_cell(initial)};
    keep_alive(variable.address);
    return;
  }
  if (!facts.is_assigned && !facts_.observes_lifetimes) {
    variable = {Variable::Kind::Fixed, initial};
    return;
  }
  variable = new_variable(facts.type);
  write(variable, initial);
}

// Until the frame ends, in a program that could tell.
void FunctionEmitter::keep_alive(ir::Value object) {
  if (facts_.observes_lifetimes) write(new_variable({}), Operand::tagged(object));
}

FunctionEmitter::Variable FunctionEmitter::new_variable(Type type) {
  Variable variable = {.kind = Variable::Kind::Slot, .address = code_.new_slot(ir::Type::Word)};
  if (is_optimized_ && type.without(Type::kInteger).is_only(Type::kFloat)) {
    variable.kind = Variable::Kind::Split;
    variable.real_address = code_.new_slot(ir::Type::Real);
  }
  return slots_.emplace_back(variable);
}

Operand FunctionEmitter::read(const Variable& variable) {
  switch (variable.kind) {
    case Variable::Kind::Fixed: return variable.value;
    case Variable::Kind::Slot: return Operand::tagged(code_.load(variable.address));
    case Variable::Kind::Split:
      return {Operand::Form::Split, code_.load(variable.address),
              code_.load_real(variable.real_address)};
    case Variable::Kind::Cell: break;
  }
  return Operand::tagged(code_.load(variable.address, 0, Access::Field));
}

void FunctionEmitter::write(const Variable& variable, const Operand& value) {
  assert(variable.kind != Variable::Kind::Fixed);
  // A store that the optimiser cannot remove keeps the object alive until the frame ends.
  const Access access = facts_.observes_lifetimes ? Access::Ordered : Access::Plain;
  if (variable.kind == Variable::Kind::Cell) {
    code_.store_in_heap(value, variable.address, variable.address, 0, Access::Field);
  } else if (variable.kind == Variable::Kind::Split) {
    const Operand split = code_.as_split(value);
    code_.store(split.word, variable.address, 0, access);
    code_.store(split.real, variable.real_address);
  } else {
    code_.store(code_.tagged(value), variable.address, 0, access);
  }
}

Operand FunctionEmitter::read_local(const ast::Local& local) {
  if (facts_.of(local).is_shared) switch_point();
  return read(variables_.at(&local));
}

void FunctionEmitter::write_local(const ast::Local& local, const Operand& value) {
  if (facts_.of(local).is_shared) switch_point();
  write(variables_.at(&local), value);
}

// ---- Instance variables

std::optional<size_t> FunctionEmitter::field_of(Name variable) const {
  const ClassFacts* klass = context_.scope->self_class;
  return klass != nullptr ? klass->field_index(variable) : std::nullopt;
}

// The address of the variable in self, if `key` is the class that the site has cached.
ir::Value FunctionEmitter::require_cached_variable(Shortcut& path, ir::Value site, ir::Value key) {
  using rb::entry::VariableSite;
  path.require(code_.equal(key, code_.load(site, offsetof(VariableSite, klass), Access::Ordered)));
  return code_.add(self_.word, code_.load(site, offsetof(VariableSite, offset), Access::Ordered));
}

Operand FunctionEmitter::read_instance_variable(Name name) {
  switch_point();
  if (const auto field = field_of(name)) return code_.load_field(self_.word, *field);
  const ir::Value site = image_.variable_site(*context_.scope, name);
  Join value(code_, Use::Value);
  if (context_.is_hot) {
    Shortcut cached(code_, value);
    const ir::Value klass = code_.class_of_object(cached.require_heap(self_));
    const ir::Value address = require_cached_variable(cached, site, klass);
    cached.finish(Operand::field(code_.load(address, 0, Access::Field)));
  }
  value.add(Operand::tagged(code_.call(ROUTINE(rb_get_variable), {self_.word, site})));
  return value.finish();
}

void FunctionEmitter::write_instance_variable(Name name, const Operand& value) {
  switch_point();
  if (const auto field = field_of(name); field && context_.is_hot) {
    const ir::Value is_frozen = code_.is_set(
        code_.bit_and(code_.header_of(self_.word), code_.word(rb::HeapObject::kFrozenBit)));
    code_.when(is_frozen, Odds::Unlikely,
               [&] { code_.fail(ROUTINE(rb_raise_frozen), {self_.word}); });
    code_.store_field(self_.word, *field, value);
    return;
  }
  const Operand stored = code_.as_tagged(value);
  const ir::Value site = image_.variable_site(*context_.scope, name);
  Join done(code_, Use::Effect);
  if (context_.is_hot) {
    Shortcut cached(code_, done);
    const ir::Value header = code_.header_of(cached.require_heap(self_));
    const ir::Value address = require_cached_variable(cached, site, header);
    code_.store_in_heap(stored, code_.word(0), address, 0, Access::Field);
    cached.finish(stored);
  }
  code_.call(ROUTINE(rb_set_variable), {self_.word, site, stored.word});
  done.add(stored);
  done.finish();
}

// ---- Globals

Operand FunctionEmitter::read_global(Name name) {
  if (is_match_variable(name)) return read_match_variable(name);
  switch_point();
  const ir::Value global = code_.load(image_.global(name), 0, Access::Fixed);
  const auto get = [&] { return code_.call(ROUTINE(rb_get_global), {global}); };
  if (!context_.is_hot) return Operand::tagged(get());
  const ir::Value value = code_.load(global, offsetof(rb::Global, value), Access::Field);
  const ir::Value getter = code_.load(global, offsetof(rb::Global, getter));
  const ir::Value is_plain =
      code_.both(code_.equal(getter, code_.word(0)), code_.bit_not(code_.is_undef(value)));
  return Operand::tagged(code_.unless_rare(is_plain, value, get));
}

void FunctionEmitter::write_global(Name name, const Operand& value) {
  switch_point();
  const Operand stored = code_.as_tagged(value);
  const ir::Value global = code_.load(image_.global(name));
  Join done(code_, Use::Effect);
  if (context_.is_hot) {
    Shortcut plain(code_, done);
    plain.require(code_.equal(code_.load(global, offsetof(rb::Global, setter)), code_.word(0)));
    code_.store_in_heap(stored, global, global, offsetof(rb::Global, value), Access::Field);
    plain.finish(stored);
  }
  code_.call(ROUTINE(rb_set_global), {global, stored.word});
  done.add(stored);
  done.finish();
  if (name == "$~") write_local(*context_.scope->last_match(), stored);
}

Operand FunctionEmitter::read_match_variable(Name name) {
  const Operand match = read_local(*context_.scope->last_match());
  if (name == "$~") return match;
  int64_t group = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), group);
  const ir::Value word = code_.tagged(match);
  if (name == "$`") return Operand::tagged(code_.call(ROUTINE(rb_match_before), {word}));
  if (name == "$'") return Operand::tagged(code_.call(ROUTINE(rb_match_after), {word}));
  if (name == "$+") return Operand::tagged(code_.call(ROUTINE(rb_match_last_group), {word}));
  return Operand::tagged(code_.call(ROUTINE(rb_match_group), {word, code_.word(group)}));
}

// ---- Constants

const ScopeFacts* FunctionEmitter::class_body() const {
  const ScopeFacts* scope = context_.scope;
  while (scope != nullptr && scope->scope->type != ast::Scope::Type::Class) scope = scope->parent;
  return scope;
}

ir::Value FunctionEmitter::lexical_scope() {
  const ScopeFacts* body = class_body();
  return body != nullptr ? code_.load(image_.cell(body, "")) : code_.word(0);
}

ir::Value FunctionEmitter::read_cache(ir::Value cache, const std::function<ir::Value()>& fill) {
  const ir::Value cached = code_.load(cache, 0, Access::Dispatch);
  return code_.unless_rare(code_.bit_not(code_.is_undef(cached)), cached, fill);
}

// The A of A::B, Object for ::B, and otherwise null.
ir::Value FunctionEmitter::written_owner(const ast::Constant& constant) {
  if (constant.owner != nullptr) return emit_tagged(*constant.owner);
  return constant.top_level ? code_.core(offsetof(rb::entry::Core, object_class)) : nullptr;
}

// Where a definition of the constant puts it.
ir::Value FunctionEmitter::constant_owner(const ast::Constant& constant) {
  const ir::Value written = written_owner(constant);
  return written ? written : code_.call(ROUTINE(rb_innermost_module), {lexical_scope()});
}

ir::Value FunctionEmitter::has_constant(const ast::Constant& constant, ir::Value owner) {
  const ir::Value name = code_.symbol(constant.name);
  return code_.is_set(owner ? code_.call(ROUTINE(rb_has_constant_in), {owner, name})
                            : code_.call(ROUTINE(rb_has_constant), {lexical_scope(), name}));
}

// `cache` is null if the owner may vary.
ir::Value FunctionEmitter::look_up_constant(const ast::Constant& constant, ir::Value owner,
                                            ir::Value cache) {
  const ir::Value name = code_.symbol(constant.name);
  if (owner == nullptr) return code_.call(ROUTINE(rb_get_constant), {lexical_scope(), name, cache});
  return code_.call(ROUTINE(rb_get_constant_in), {owner, name, cache ? cache : code_.word(0)});
}

Operand FunctionEmitter::read_constant(const ast::Constant& constant) {
  const ast::Node* root = &constant;
  while (root != nullptr && root->is<ast::Constant>()) root = root->as<ast::Constant>().owner;
  const bool is_lexical = constant.owner == nullptr && !constant.top_level;
  const ir::Value cache = root != nullptr ? nullptr
                          : is_lexical    ? image_.cell(class_body(), constant.name)
                                          : image_.cell(&constant, "");
  const auto look_up = [&] { return look_up_constant(constant, written_owner(constant), cache); };
  if (cache == nullptr || !context_.is_hot) return Operand::tagged(look_up());
  const ir::Value value = read_cache(cache, look_up);
  // The lookup has succeeded, so what the program's text says of the constant holds.
  if (const auto number = facts_.number_named_by(constant)) {
    return number->is_float ? emit_float(number->real) : code_.literal(rb::fixnum(number->integer));
  }
  return facts_.class_named_by(constant) ? Operand::heap(value) : Operand::tagged(value);
}

}  // namespace heddle::ruby
