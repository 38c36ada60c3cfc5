// `def`, `class`, `module`, `alias` and `undef`.
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

// Where `def` defines; null stands for the top level.
ir::Value FunctionEmitter::definee() {
  if (function_scope_.scope->type == ast::Scope::Type::Class) return self_.word;
  if (function_scope_.scope->type == ast::Scope::Type::File) return code_.word(0);
  return code_.call(ROUTINE(rb_definee), {lexical_scope(), proc_ ? proc_ : code_.word(0)});
}

Operand FunctionEmitter::emit_def(const ast::Def& def) {
  const ScopeFacts& method = facts_.of(*def.scope);
  const ir::Value owner = def.singleton != nullptr ? code_.call(ROUTINE(rb_singleton_class),
                                                                {emit_tagged(*def.singleton)})
                                                   : definee();
  const bool is_public = def.singleton != nullptr || (function_scope_.is_method() && !proc_);
  const ir::Value name = code_.symbol(def.name);
  code_.call(is_public ? ROUTINE(rb_define_public_method) : ROUTINE(rb_define_method),
             {owner, name, image_.entry(method), image_.signature(method)});
  return Operand::tagged(name, Operand::Known::Immediate);
}

Operand FunctionEmitter::run_body(ir::Value module, const ast::Scope& scope) {
  const ScopeFacts& body = facts_.of(scope);
  return Operand::tagged(code_.call(
      ROUTINE(rb_run_body), {module, image_.entry(body), lexical_scope(), image_.cell(&body, "")}));
}

Operand FunctionEmitter::emit_class(const ast::Class& klass) {
  const ir::Value outer = constant_owner(*klass.path);
  const ir::Value superclass =
      klass.superclass != nullptr ? emit_tagged(*klass.superclass) : code_.bits(rb::kUndef);
  const ClassFacts* known = facts_.of(*klass.scope).lexical_class;
  std::vector<ir::Value> fields;
  if (known != nullptr) {
    for (const std::string& field : known->fields_as_assigned)
      fields.push_back(code_.symbol(field));
  }
  const ir::Value opened =
      code_.call(ROUTINE(rb_open_class),
                 {outer, code_.symbol(klass.path->name), superclass, code_.spill(fields),
                  code_.word(fields.size()), code_.word(known && known->has_fixed_layout)});
  return run_body(opened, *klass.scope);
}

Operand FunctionEmitter::emit_module(const ast::Module& module) {
  const ir::Value outer = constant_owner(*module.path);
  return run_body(code_.call(ROUTINE(rb_open_module), {outer, code_.symbol(module.path->name)}),
                  *module.scope);
}

Operand FunctionEmitter::emit_singleton_class(const ast::SingletonClass& singleton) {
  return run_body(code_.call(ROUTINE(rb_singleton_class), {emit_tagged(*singleton.object)}),
                  *singleton.scope);
}

Operand FunctionEmitter::emit_alias(const ast::Alias& alias) {
  code_.call(ROUTINE(rb_alias_method),
             {definee(), code_.symbol(alias.new_name), code_.symbol(alias.old_name)});
  return code_.nil();
}

Operand FunctionEmitter::emit_undef(const ast::Undef& undef) {
  code_.call(ROUTINE(rb_undefine_method), {definee(), code_.symbol(undef.name)});
  return code_.nil();
}

}  // namespace heddle::ruby
