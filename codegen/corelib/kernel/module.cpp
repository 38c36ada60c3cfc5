// Module and Class: creation, ancestry, mixins, and defining methods.
#include "corelib/array/array.h"
#include "corelib/kernel/kernel.h"
#include "corelib/object/backtrace.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Class* to_mixin(Value value) {
  Class* module = try_as<Class>(value);
  if (module == nullptr || !module->is_module) raise_wrong_type(value, "Module");
  return module;
}

// `include`, `prepend` and `extend`: the last module goes first.
Value mix_each(Value target, Args modules, Value action, Value hook) {
  check_arity(modules.size(), 1, kUnlimited);
  for (const Value module : modules) to_mixin(module);
  for (size_t i = modules.size(); i-- > 0;) {
    send(modules[i], action, target);
    send(modules[i], hook, target);
  }
  return target;
}

Value module_include(Class* self, Args modules) {
  return mix_each(self, modules, "append_features"_sym, "included"_sym);
}

// True if `left` descends from `right`, false for the reverse, and nil if they are unrelated.
Value descends_from(Class* left, Value right, bool or_same) {
  if (!is<Class>(right)) raise(eTypeError, "compared with non class/module");
  if (left == right) return boolean(or_same);
  if (inherits(left, as<Class>(right))) return kTrue;
  return inherits(as<Class>(right), left) ? kFalse : kNil;
}

Value is_ancestor_of(Class* left, Value right, bool or_same) {
  if (!is<Class>(right)) raise(eTypeError, "compared with non class/module");
  return descends_from(as<Class>(right), left, or_same);
}

Value compare_modules(Class* self, Value other) {
  if (self == other) return fixnum(0);
  const Value descends = is<Class>(other) ? descends_from(self, other, false) : kNil;
  return descends.is_nil() ? kNil : fixnum(descends.truthy() ? -1 : 1);
}

// Names the method or class body that called the running built-in method, through any blocks.
Value calling_scope() {
  const char* label = calling_frame().label;
  const std::string_view text = label != nullptr ? label : "";
  const size_t in = text.rfind(" in ");
  return intern(in == std::string_view::npos ? text : text.substr(in + 4));
}

// A bare `private` covers attr_reader and define_method in its own scope, but not in the methods
// that are called from there.
Visibility visibility_for_caller(Class* module) {
  if (module->default_visibility == Visibility::kPublic) return Visibility::kPublic;
  const Value scope = ivar_get(module, "visibility scope"_sym);
  return scope.is_nil() || scope == calling_scope() ? module->default_visibility
                                                    : Visibility::kPublic;
}

// What `private` and its kin return.
Value pack_names(Args names) {
  if (names.empty()) return kNil;
  return names.size() == 1 ? names[0] : array_from(names);
}

void set_each_visibility(Class* module, Args names, Visibility visibility) {
  if (names.size() == 1 && is<Array>(names[0])) names = array_dup(as<Array>(names[0]))->elements();
  for (const Value name : names) set_visibility(module, to_symbol(name), visibility);
}

template <Visibility kVisibility>
Value declare_visibility(Class* self, Args names) {
  if (names.empty()) {
    self->default_visibility = kVisibility;
    self->defines_module_functions = false;
    ivar_set_even_if_frozen(self, "visibility scope"_sym, calling_scope());
  }
  set_each_visibility(self, names, kVisibility);
  return pack_names(names);
}

template <Visibility kVisibility>
Value declare_class_method_visibility(Class* self, Args names) {
  set_each_visibility(singleton_class_of(self), names, kVisibility);
  return self;
}

template <Visibility kVisibility>
Value declare_top_level_visibility(Value, Args names) {
  set_each_visibility(cObject, names, kVisibility);
  return pack_names(names);
}

Value module_function(Class* self, Args names) {
  if (!self->is_module) raise(eTypeError, "module_function must be called for modules");
  if (names.empty()) self->defines_module_functions = true;
  for (const Value name : names) make_module_function(self, to_symbol(name));
  return pack_names(names);
}

template <bool kReads, bool kWrites>
Value define_attributes(Class* self, Args names) {
  const Visibility visibility = visibility_for_caller(self);
  ValueBuffer defined;
  const auto add = [&](Value name, Method method) {
    method.visibility = visibility;
    add_method(self, name, method);
    defined.push(name);
  };
  for (const Value argument : names) {
    const Value name = to_symbol(argument);
    if (!is_identifier(symbol_name(name))) {
      raise_name_error(self, name, "invalid attribute name '%s'", symbol_cstr(name));
    }
    TextBuffer text;  // "@name=" holds the variable's name and the writer's.
    text << '@' << symbol_name(name) << '=';
    const Value variable = intern(text.view().substr(0, text.size() - 1));
    if (kReads) add(name, reader_method(variable));
    if (kWrites) add(intern(text.view().substr(1)), writer_method(variable));
  }
  return defined.to_array();
}

Value module_eval(Class* self, Args args, Block block) {
  if (block) {
    check_arity(args.size(), 0, 0);
    const Value argument = self;
    return run_in_module(self, Args(&argument, 1), block);
  }
  check_arity(args.size(), 1, 3);
  raise(eNotImplementedError, "class_eval of a string is not supported");
}

void initialize_module(Class* self, Block block) {
  if (block) module_eval(self, {}, block);
}

Value create_class(Value, Optional superclass, Block block) {
  const Value parent = superclass.value_or(cObject);
  check_inheritable(parent);
  Class* klass = new_class(as<Class>(parent));
  send(parent, "inherited"_sym, klass);
  initialize_module(klass, block);
  return klass;
}

Value module_to_s(Class* self) { return string_new(module_name(self)); }

void init_ancestry() {
  def(cModule, "name", [](Class* self) {
    const Value name = load(self->name);
    return name.is_nil() ? kNil : freeze(string_new(symbol_name(name)));
  });
  def(cModule, {"to_s", "inspect"}, module_to_s);
  def(cModule, "===", [](Class* self, Value value) { return is_a(value, self); });
  def(cModule, "<", [](Class* self, Value other) { return descends_from(self, other, false); });
  def(cModule, "<=", [](Class* self, Value other) { return descends_from(self, other, true); });
  def(cModule, ">", [](Class* self, Value other) { return is_ancestor_of(self, other, false); });
  def(cModule, ">=", [](Class* self, Value other) { return is_ancestor_of(self, other, true); });
  def(cModule, "<=>", compare_modules);
  def(cModule, "singleton_class?", [](Class* self) { return self->is_singleton; });
  def(cModule, "ancestors", [](Class* self) {
    ValueBuffer ancestors;
    for (Class* ancestor : *load(self->ancestors)) ancestors.push(ancestor);
    return ancestors.to_array();
  });
  def(cModule, "included_modules", [](Class* self) {
    ValueBuffer modules;
    for (Class* ancestor : *load(self->ancestors)) {
      if (ancestor->is_module && ancestor != self) modules.push(ancestor);
    }
    return modules.to_array();
  });
  def(cModule, "include?",
      [](Class* self, Value module) { return inherits(self, to_mixin(module)) && self != module; });
}

void init_mixins() {
  def(cModule, "include", module_include);
  def(cModule, "prepend", [](Class* self, Args modules) {
    return mix_each(self, modules, "prepend_features"_sym, "prepended"_sym);
  });
  def(mKernel, "extend", [](Value self, Args modules) {
    return mix_each(self, modules, "extend_object"_sym, "extended"_sym);
  });
  def_private(cModule, "append_features", [](Value self, Class* target) {
    include_module(target, to_mixin(self));
    return self;
  });
  def_private(cModule, "prepend_features", [](Value self, Class* target) {
    prepend_module(target, to_mixin(self));
    return self;
  });
  def_private(cModule, "extend_object", [](Value self, Value target) {
    Class* singleton = singleton_class_of(target);
    check_frozen(target);
    include_module(singleton, to_mixin(self));
    return target;
  });

  const auto ignore = [](Value, Value) {};
  def_private(cModule, {"included", "extended", "prepended", "const_added"}, ignore);
  def_private(cModule, {"method_added", "method_removed", "method_undefined"}, ignore);
  def_private(cClass, "inherited", ignore);
}

void init_definitions() {
  def(cModule, {"attr_reader", "attr"}, define_attributes<true, false>);
  def(cModule, "attr_writer", define_attributes<false, true>);
  def(cModule, "attr_accessor", define_attributes<true, true>);
  def(cModule, "define_method", [](Class* self, Value name, Optional body, Block block) {
    const Value defined = define_method_from(self, name, body, block, visibility_for_caller(self));
    if (self->defines_module_functions) make_module_function(self, defined);
    return defined;
  });
  def(mKernel, "define_singleton_method", [](Value self, Value name, Optional body, Block block) {
    return define_method_from(singleton_class_of(self), name, body, block, Visibility::kPublic);
  });
  def(cModule, "alias_method", [](Class* self, Value new_name, Value old_name) {
    const Value name = to_symbol(new_name);
    alias_method(self, name, to_symbol(old_name));
    return name;
  });
  def(cModule, "remove_method", [](Class* self, Args names) {
    for (const Value name : names) remove_method(self, to_symbol(name));
    return self;
  });
  def(cModule, "undef_method", [](Class* self, Args names) {
    for (const Value name : names) undef_method(self, to_symbol(name));
    return self;
  });
  def(cModule, {"class_eval", "module_eval"}, module_eval);
  def(cModule, {"class_exec", "module_exec"}, run_in_module);

  def_private(cModule, "public", declare_visibility<Visibility::kPublic>);
  def_private(cModule, "protected", declare_visibility<Visibility::kProtected>);
  def_private(cModule, "private", declare_visibility<Visibility::kPrivate>);
  def_private(cModule, "module_function", module_function);
  def(cModule, "public_class_method", declare_class_method_visibility<Visibility::kPublic>);
  def(cModule, "private_class_method", declare_class_method_visibility<Visibility::kPrivate>);
}

void init_class() {
  def_singleton(cClass, "new", create_class);
  def(cModule, "initialize", initialize_module);
  def(cClass, "new",
      [](Class* self, Args args, Block block) { return new_instance(self, args, block); });
  def(cClass, "allocate", allocate_instance);
  def(cClass, "superclass", [](Class* self) { return self->superclass; });
  def(cClass, "subclasses", [](Class* self) {
    ValueBuffer oldest_first;
    direct_subclasses(self, oldest_first);
    Array* subclasses = new_array(oldest_first.size());
    while (!oldest_first.empty()) array_push(subclasses, oldest_first.pop());
    return subclasses;
  });
  def(cClass, "attached_object", [](Class* self) {
    if (!self->is_singleton) raise(eTypeError, "'%s' is not a singleton class", module_name(self));
    return self->attached;
  });
}

void init_top_level() {
  Class* main = singleton_class_of(main_object);
  def_private(main, "include",
              [](Value, Args modules) { return module_include(cObject, modules); });
  def_private(main, "public", declare_top_level_visibility<Visibility::kPublic>);
  def_private(main, "private", declare_top_level_visibility<Visibility::kPrivate>);
  def_private(main, "define_method", [](Value, Value name, Optional body, Block block) {
    return define_method_from(cObject, name, body, block, Visibility::kPublic);
  });
}

}  // namespace

Value run_in_module(Class* module, Args args, Block block) {
  if (!block) raise(eLocalJumpError, "no block given");
  Proc* rebound = copy_proc(block.proc);
  rebound->self = module;
  rebound->definee = module;
  rebound->defines_on_singleton = false;
  // The block is a body of its own, inside whichever one is running.
  const Visibility visibility = module->default_visibility;
  const bool defines_module_functions = module->defines_module_functions;
  reset_default_visibility(module);
  return ensure([&] { return call_proc(rebound, args); },
                [&] {
                  module->default_visibility = visibility;
                  module->defines_module_functions = defines_module_functions;
                });
}

Value define_method_from(Class* owner, Value name, Optional body, Block block,
                         Visibility visibility) {
  const Value symbol = to_symbol(name);
  const Value source = body.value_or(block.proc);
  if (!body.given() && !block) raise(eArgumentError, "tried to create Proc object without a block");
  Method method = {};
  if (Proc* proc = try_as<Proc>(source)) {
    method = proc_method(proc);
  } else if (!method_from_object(source, owner, &method)) {
    raise_wrong_type(source, "Proc/Method/UnboundMethod");
  }
  method.visibility = visibility;
  add_method(owner, symbol, method);
  return symbol;
}

void init_module() {
  init_ancestry();
  init_mixins();
  init_definitions();
  init_class();
  init_top_level();
}

}  // namespace rb
