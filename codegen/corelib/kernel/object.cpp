// BasicObject, and the methods of Kernel that concern the receiver.
#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/kernel/kernel.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value method_name_of(Args args) {
  if (args.empty()) raise(eArgumentError, "no method name given");
  return to_symbol(args[0]);
}

Value object_send(Value self, Args args, Block block) {
  const Value name = method_name_of(args);
  return send_args(self, name, args.drop(1), block);
}

Value object_public_send(Value self, Args args, Block block) {
  const Value name = method_name_of(args);
  return public_send_args(self, name, args.drop(1), block);
}

Value instance_exec(Value self, Args args, Block block) {
  if (!block) raise(eLocalJumpError, "no block given");
  Proc* rebound = copy_proc(block.proc);
  rebound->self = self;
  rebound->definee = nullptr;
  rebound->defines_on_singleton = true;
  return call_proc(rebound, args);
}

Value instance_eval(Value self, Args args, Block block) {
  if (block) {
    check_arity(args.size(), 0, 0);
    return instance_exec(self, Args(&self, 1), block);
  }
  check_arity(args.size(), 1, 3);
  raise(eNotImplementedError, "instance_eval of a string is not supported");
}

void default_method_missing(Value self, Args args) {
  if (args.empty() || !args[0].is_symbol()) raise(eArgumentError, "no method name given");
  raise_method_missing(self, args[0], args.drop(1));
}

Class* to_module(Value value) {
  if (!is<Class>(value)) raise(eTypeError, "class or module required");
  return as<Class>(value);
}

Value ivar_name(Value self, Value argument) {
  const Value name = to_symbol(argument);
  const std::string_view text = symbol_name(name);
  if (!text.starts_with('@') || !is_identifier(text.substr(1))) {
    raise_name_error(self, argument, "'%s' is not allowed as an instance variable name",
                     symbol_cstr(name));
  }
  return name;
}

Value remove_instance_variable(Value self, Value argument) {
  const Value name = ivar_name(self, argument);
  check_frozen(self);
  const Value value = ivar_lookup(self, name);
  if (value.is_undef()) {
    raise_name_error(self, name, "instance variable %s not defined", symbol_cstr(name));
  }
  ivar_set(self, name, kUndef);
  return value;
}

Value object_inspect(Value self) {
  ValueBuffer names;
  inspected_ivar_names(self, names);
  String* bare = default_to_s(self);
  if (names.empty()) return bare;
  TextBuffer text;
  text << bare->view().substr(0, bare->size() - 1);
  const Value outcome = guard_recursion("inspect"_sym, self, kNil, [&] {
    for (const Value name : names) {
      text << (name == names[0] ? " " : ", ") << symbol_name(name) << '='
           << inspect(ivar_get(self, name))->view();
    }
    return kNil;
  });
  text << (outcome.is_undef() ? " ...>" : ">");
  return text.to_string();
}

Value object_clone(Value self, Keywords options) {
  options.permit({"freeze"_sym});
  const Value frozen = options.get("freeze"_sym);
  if (frozen.truthy() && frozen != kTrue) {
    raise(eArgumentError, "unexpected value for freeze: %s", class_name_of(frozen));
  }
  const Value copy = copy_without_initializing(self);
  if (copy == self) {
    if (frozen == kFalse) raise(eArgumentError, "can't unfreeze %s", class_name_of(self));
    return self;
  }
  if (class_of(self)->is_singleton && !is<Class>(self)) copy_singleton_class(copy, class_of(self));
  const Value arguments[] = {self, options.hash};
  send_args(copy, "initialize_clone"_sym,
            frozen.is_nil() ? Args(arguments, 1) : Args(arguments, 2, true));
  return (frozen.is_nil() ? is_frozen(self) : frozen.truthy()) ? freeze(copy) : copy;
}

Value initialize_copy(Value self, Value original) {
  if (self == original) return self;
  check_frozen(self);
  if (real_class_of(self) != real_class_of(original)) {
    raise(eTypeError, "initialize_copy should take same class object");
  }
  return self;
}

bool is_identical(Value self, Value other) { return self == other; }

void init_basic_object() {
  def(cBasicObject, "initialize", [](Value) {});
  def(cBasicObject, {"==", "equal?"}, is_identical);
  def(cBasicObject, "!", [](Value self) { return !self.truthy(); });
  def(cBasicObject,
      "!=", [](Value self, Value other) { return !send(self, "=="_sym, other).truthy(); });
  def(cBasicObject, "__id__", object_id);
  def(cBasicObject, "__send__", object_send);
  def(cBasicObject, "instance_eval", instance_eval);
  def(cBasicObject, "instance_exec", instance_exec);
  def_private(cBasicObject, "method_missing", default_method_missing);
  def_private(cBasicObject,
              {"singleton_method_added", "singleton_method_removed", "singleton_method_undefined"},
              [](Value, Value) {});
}

void init_instance_variables() {
  def(mKernel, "instance_variable_get",
      [](Value self, Value name) { return ivar_get(self, ivar_name(self, name)); });
  def(mKernel, "instance_variable_set", [](Value self, Value name, Value value) {
    ivar_set(self, ivar_name(self, name), value);
    return value;
  });
  def(mKernel, "instance_variable_defined?",
      [](Value self, Value name) { return !ivar_lookup(self, ivar_name(self, name)).is_undef(); });
  def(mKernel, "remove_instance_variable", remove_instance_variable);
  def(mKernel, "instance_variables", [](Value self) {
    ValueBuffer names;
    ivar_names(self, names);
    return names.to_array();
  });
}

void init_copying() {
  def(mKernel, "dup", duplicate);
  def(mKernel, "clone", object_clone);
  def(mKernel, "initialize_copy", initialize_copy);
  def(mKernel, {"initialize_dup", "initialize_clone"}, [](Value self, Value original, Keywords) {
    send(self, "initialize_copy"_sym, original);
    return self;
  });
  def(mKernel, "freeze", freeze);
  def(mKernel, "frozen?", is_frozen);
}

}  // namespace

bool is_identifier(std::string_view text) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  if (text.empty() || is_digit(text[0])) return false;
  for (const char byte : text) {
    const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                           byte == '_' || static_cast<uint8_t>(byte) > 0x7f;
    if (!is_letter && !is_digit(byte)) return false;
  }
  return true;
}

bool is_constant_name(std::string_view text) {
  return is_identifier(text) && text[0] >= 'A' && text[0] <= 'Z';
}

void inspected_ivar_names(Value object, ValueBuffer& out) {
  Array* chosen = try_as<Array>(send(object, "instance_variables_to_inspect"_sym));
  ValueBuffer all;
  ivar_names(object, all);
  for (const Value name : all) {
    if (chosen == nullptr || array_includes(chosen, name)) out.push(name);
  }
}

void init_object() {
  init_basic_object();
  init_instance_variables();
  init_copying();

  def(mKernel, "class", real_class_of);
  def(mKernel, "singleton_class", singleton_class_of);
  def(mKernel, {"is_a?", "kind_of?"},
      [](Value self, Value module) { return is_a(self, to_module(module)); });
  def(mKernel, "instance_of?",
      [](Value self, Value module) { return real_class_of(self) == to_module(module); });
  def(mKernel, "nil?", [](Value self) { return self.is_nil(); });
  def(mKernel, "itself", [](Value self) { return self; });
  def(mKernel, "object_id", object_id);
  def(mKernel, "hash", [](Value self) { return hash_result(hash_word(self.bits)); });
  def(mKernel, "eql?", is_identical);
  def(mKernel, "===", equal);
  def(mKernel, "!~", [](Value self, Value other) { return !send(self, "=~"_sym, other).truthy(); });
  def(mKernel, "<=>", [](Value self, Value other) {
    // `==` may be Comparable's, which asks `<=>` in turn.
    const Value same =
        guard_recursion("<=>"_sym, self, other, [&] { return boolean(equal(self, other)); });
    return same == kTrue ? fixnum(0) : kNil;
  });
  def(mKernel, "to_s", default_to_s);
  def(mKernel, "inspect", object_inspect);
  def_private(mKernel, "instance_variables_to_inspect", [](Value) {});

  def(mKernel, "send", object_send);
  def(mKernel, "public_send", object_public_send);
  def(mKernel, "respond_to?", [](Value self, Value name, Optional include_private) {
    return responds_by_default(self, to_symbol(name), include_private.value_or(kNil).truthy());
  });
  def(mKernel, "respond_to_missing?", [](Value, Value, Value) { return false; });

  def(mKernel, "tap", [](Value self, Block block) {
    block(self);
    return self;
  });
  def(mKernel, {"then", "yield_self"}, [](Value self, Block block) {
    if (block) return block(self);
    return enumerator_for(self, "then"_sym, {}, [](Value, Args) { return fixnum(1); });
  });

  def(singleton_class_of(main_object), {"to_s", "inspect"},
      [](Value) { return string_new("main"); });
}

}  // namespace rb
