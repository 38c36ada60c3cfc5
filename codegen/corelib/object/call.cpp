// Calls by name, and what happens when there is no such method.
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/model.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// "nil", "main", "class Foo", "an instance of Foo"
const char* describe_receiver(Value receiver) {
  if (receiver.is_nil()) return "nil";
  if (receiver == kTrue) return "true";
  if (receiver == kFalse) return "false";
  if (receiver == main_object) return "main";
  TextBuffer text;
  if (const Class* module = try_as<Class>(receiver)) {
    text << (module->is_module ? "module " : "class ") << module_name(module);
  } else if (class_of(receiver)->is_singleton) {
    text << default_to_s(receiver)->view();
  } else {
    text << "an instance of " << class_name_of(receiver);
  }
  return text.c_str();
}

[[noreturn]] void raise_missing(Value receiver, Value name, Args args, MissingReason reason) {
  const char* before = "undefined method";
  const char* after = "for";
  switch (reason) {
    case MissingReason::kUndefined: break;
    case MissingReason::kPrivate:
    case MissingReason::kProtected:
      before = reason == MissingReason::kPrivate ? "private method" : "protected method";
      after = "called for";
      break;
    case MissingReason::kVariableOrMethod: before = "undefined local variable or method"; break;
    case MissingReason::kSuper: before = "super: no superclass method"; break;
  }
  const Value error =
      format_error(reason == MissingReason::kVariableOrMethod ? eNameError : eNoMethodError,
                   "%s '%s' %s %s", before, symbol_cstr(name), after, describe_receiver(receiver));
  ValueBuffer arguments;
  arguments.append(args.values, args.size());
  ivar_set(error, "name"_sym, name);
  ivar_set(error, "receiver"_sym, receiver);
  ivar_set(error, "args"_sym, arguments.to_array());
  raise(error);
}

// Whether the class replaces one of the hooks that BasicObject and Kernel define.
bool overrides(Class* klass, Value hook) {
  const Method* method = find_method(klass, hook);
  return method != nullptr && (method->kind != MethodKind::kNative ||
                               (method->owner != cBasicObject && method->owner != mKernel));
}

// try_send for a class that has only its `method_missing` to offer.
Value try_method_missing(Value receiver, Value name, Args args) {
  Class* klass = class_of(receiver);
  if (!overrides(klass, "method_missing"_sym)) return kUndef;
  if (overrides(klass, "respond_to_missing?"_sym) &&
      !send(receiver, "respond_to_missing?"_sym, name, kTrue).truthy()) {
    return kUndef;
  }
  return rescue(
      eNoMethodError,
      [&] { return call_method_missing(receiver, name, args, nullptr, MissingReason::kUndefined); },
      [&](Value error) {
        if (ivar_get(error, "name"_sym) != name) raise(error);
        return kUndef;
      });
}

}  // namespace

Args prepend_argument(Value first, Args args, ValueBuffer& storage) {
  storage.push(first);
  storage.append(args.values, args.size());
  return {storage.data(), storage.size(), args.has_keywords != 0};
}

Value call_method_missing(Value receiver, Value name, Args args, Proc* block,
                          MissingReason reason) {
  Class* klass = class_of(receiver);
  const Method* handler = find_method(klass, "method_missing"_sym);
  if (handler == nullptr || !overrides(klass, "method_missing"_sym)) {
    raise_missing(receiver, name, args, reason);
  }
  fiber_state()->missing_reason = reason;
  poll();
  ValueBuffer storage;
  return call_method(handler, receiver, prepend_argument(name, args, storage), block);
}

void raise_method_missing(Value receiver, Value name, Args args) {
  raise_missing(receiver, name, args, fiber_state()->missing_reason);
}

Value send_args(Value receiver, Value name, Args args, Block block) {
  // Built-in methods can recurse through each other, with no compiled code to check the stack.
  poll();
  const Resolution* resolution = resolve(class_of(receiver), name);
  if (resolution->method == nullptr) [[unlikely]] {
    return call_method_missing(receiver, name, args, block.proc, MissingReason::kUndefined);
  }
  return resolution->entry(receiver, args, block.proc, resolution->method);
}

Value public_send_args(Value receiver, Value name, Args args, Block block) {
  poll();
  const Resolution* resolution = resolve(class_of(receiver), name);
  if (resolution->method != nullptr && resolution->visibility == Visibility::kPublic) [[likely]] {
    return resolution->entry(receiver, args, block.proc, resolution->method);
  }
  MissingReason reason = MissingReason::kUndefined;
  if (resolution->method != nullptr) {
    reason = resolution->visibility == Visibility::kPrivate ? MissingReason::kPrivate
                                                            : MissingReason::kProtected;
  }
  return call_method_missing(receiver, name, args, block.proc, reason);
}

Value send_super(Value self, Class* owner, Value name, Args args, Block block) {
  const Method* method = resolve_super(class_of(self), owner, name)->method;
  if (method == nullptr) {
    return call_method_missing(self, name, args, block.proc, MissingReason::kSuper);
  }
  return call_method(method, self, args, block.proc);
}

Value try_send(Value receiver, Value name, Args args) {
  Class* klass = class_of(receiver);
  if (overrides(klass, "respond_to?"_sym) && !responds_to(receiver, name, true)) return kUndef;
  const Method* method = find_method(klass, name);
  if (method == nullptr) return try_method_missing(receiver, name, args);
  poll();
  return call_method(method, receiver, args);
}

bool responds_to(Value receiver, Value name, bool include_private) {
  Class* klass = class_of(receiver);
  if (overrides(klass, "respond_to?"_sym)) {
    const Method* custom = find_method(klass, "respond_to?"_sym);
    const bool takes_flag = include_private && custom != nullptr && method_arity(custom) != 1;
    const Value arguments[] = {name, kTrue};
    return send_args(receiver, "respond_to?"_sym, Args(arguments, takes_flag ? 2 : 1)).truthy();
  }
  return responds_by_default(receiver, name, include_private);
}

bool responds_by_default(Value receiver, Value name, bool include_private) {
  Class* klass = class_of(receiver);
  const Resolution* resolution = resolve(klass, name);
  if (resolution->method != nullptr &&
      (include_private || resolution->visibility == Visibility::kPublic)) {
    return true;
  }
  return overrides(klass, "respond_to_missing?"_sym) &&
         send(receiver, "respond_to_missing?"_sym, name, boolean(include_private)).truthy();
}

Value new_instance(Class* klass, Args args, Block block) {
  const Value object = allocate_instance(klass);
  send_args(object, "initialize"_sym, args, block);
  return object;
}

}  // namespace rb
