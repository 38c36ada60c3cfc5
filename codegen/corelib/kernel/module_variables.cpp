// Module's reflection on constants and class variables.
#include "corelib/kernel/kernel.h"

namespace rb {
namespace {

Value constant_name(Class* module, Value name) {
  if (!is_constant_name(symbol_name(name))) {
    raise_name_error(module, name, "wrong constant name %s", symbol_cstr(name));
  }
  return name;
}

// Follows a path such as "A::B". `on_missing(module, name)` stands in for a constant that is
// absent; if it gives kUndef, so does this.
Value follow_path(Class* module, Value argument, bool inherit,
                  FunctionRef<Value(Class*, Value)> on_missing) {
  const Value whole = to_symbol(argument);
  std::string_view path = symbol_name(whole);
  if (argument.is_symbol()) constant_name(module, whole);
  if (path.starts_with("::")) {
    module = cObject;
    path.remove_prefix(2);
  }
  for (bool is_first = true;; is_first = false) {
    const std::string_view part = path.substr(0, path.find("::"));
    const Value name = constant_name(module, part.empty() ? whole : intern(part));
    Value value = const_find_own(module, name);
    if (inherit) value = is_first ? const_find_inherited(module, name) : const_find(module, name);
    if (value.is_undef()) value = on_missing(module, name);
    if (value.is_undef() || part.size() == path.size()) return value;
    if (!is<Class>(value)) {
      raise(eTypeError, "%s does not refer to class/module", symbol_cstr(whole));
    }
    module = as<Class>(value);
    path.remove_prefix(part.size() + 2);
  }
}

bool inherits_option(Optional inherit) { return inherit.value_or(kTrue).truthy(); }

Value module_const_get(Class* self, Value path, Optional inherit) {
  return follow_path(self, path, inherits_option(inherit), [](Class* module, Value name) {
    return send(module, "const_missing"_sym, name);
  });
}

bool is_const_defined(Class* self, Value path, Optional inherit) {
  return !follow_path(self, path, inherits_option(inherit), [](Class*, Value) {
            return kUndef;
          }).is_undef();
}

Value module_constants(Class* self, Optional inherit) {
  ValueBuffer names;
  const auto add_from = [&](Class* module) {
    table_each<Constant>(module->constants, [&](Value name, Constant* constant) {
      if (!constant->is_private && is_constant_name(symbol_name(name)) && !names.contains(name)) {
        names.push(name);
      }
    });
  };
  add_from(self);
  if (inherits_option(inherit)) {
    for (Class* ancestor : *load(self->ancestors)) {
      if (ancestor == cObject && self != cObject) break;
      add_from(ancestor);
    }
  }
  return names.to_array();
}

template <bool kIsPrivate>
void set_each_constant_private(Class* self, Args names) {
  for (const Value name : names) set_constant_private(self, to_symbol(name), kIsPrivate);
}

// Reading such a constant gives no warning, which is `ruby`'s default too.
Class* deprecate_constants(Class* self, Args names) {
  check_frozen(self);
  for (const Value given : names) {
    const Value name = to_symbol(given);
    if (!const_find_own(self, name).is_undef()) continue;
    raise_name_error(self, name, "constant %s::%s not defined", module_name(self),
                     symbol_cstr(name));
  }
  return self;
}

Value class_variable_name(Class* module, Value argument) {
  const Value name = to_symbol(argument);
  const std::string_view text = symbol_name(name);
  if (!text.starts_with("@@") || !is_identifier(text.substr(2))) {
    raise_name_error(module, name, "'%s' is not allowed as a class variable name",
                     symbol_cstr(name));
  }
  return name;
}

Value class_variables(Class* self, Optional inherit) {
  ValueBuffer names;
  for (Class* ancestor : *load(self->ancestors)) {
    if (ancestor != self && !inherits_option(inherit)) continue;
    table_each<ClassVariable>(ancestor->class_variables, [&](Value name, ClassVariable*) {
      if (!names.contains(name)) names.push(name);
    });
  }
  return names.to_array();
}

Value remove_class_variable(Class* self, Value argument) {
  const Value name = class_variable_name(self, argument);
  check_frozen(self);
  const ClassVariable* variable = table_get<ClassVariable>(self->class_variables, name);
  if (variable == nullptr) {
    raise_name_error(self, name, "class variable %s not defined for %s", symbol_cstr(name),
                     module_name(self));
  }
  const ModelLock lock;
  table_set(self, self->class_variables, name, nullptr);
  return load(variable->value);
}

}  // namespace

void init_module_variables() {
  def(cModule, "const_get", module_const_get);
  def(cModule, "const_defined?", is_const_defined);
  def(cModule, "const_set", [](Class* self, Value name, Value value) {
    const_set(self, constant_name(self, to_symbol(name)), value);
    return value;
  });
  def(cModule, "const_missing",
      [](Class* self, Value name) { raise_const_missing(self, to_symbol(name)); });
  def(cModule, "constants", module_constants);
  def_singleton(cModule, "constants", [](Class* self, Optional inherit) {
    return module_constants(self == cModule && !inherit.given() ? cObject : self, inherit);
  });
  def_private(cModule, "remove_const", [](Class* self, Value name) {
    return remove_constant(self, constant_name(self, to_symbol(name)));
  });
  def(cModule, "private_constant", set_each_constant_private<true>);
  def(cModule, "deprecate_constant", deprecate_constants);
  def(cModule, "public_constant", set_each_constant_private<false>);

  def(cModule, "class_variable_get",
      [](Class* self, Value name) { return cvar_get(self, class_variable_name(self, name)); });
  def(cModule, "class_variable_set", [](Class* self, Value name, Value value) {
    cvar_set(self, class_variable_name(self, name), value);
    return value;
  });
  def(cModule, "class_variable_defined?", [](Class* self, Value name) {
    return !cvar_find(self, class_variable_name(self, name)).is_undef();
  });
  def(cModule, "class_variables", class_variables);
  def(cModule, "remove_class_variable", remove_class_variable);
}

}  // namespace rb
