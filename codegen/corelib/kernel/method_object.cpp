// Method and UnboundMethod.
#include "corelib/kernel/kernel.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Class* cMethod;
Class* cUnboundMethod;

struct MethodObject : HeapObject {
  const Method* method;
  Value receiver;  // kUndef if it is unbound.
  Class* origin;   // Where the lookup started.
  Class* owner;    // Where it ended: for an alias, not the method's own owner.
  Value name;      // What was looked up; not the method's own name if that is an alias.
};

MethodObject* new_method_object(const Method* method, Value receiver, Class* klass, Value name) {
  auto* object = allocate<MethodObject>(receiver.is_undef() ? cUnboundMethod : cMethod);
  object->method = method;
  object->receiver = receiver;
  object->origin = klass;
  object->owner = defining_module(method);
  object->name = name;
  return object;
}

MethodObject* with_receiver(const MethodObject* source, Value receiver, Class* klass) {
  MethodObject* copy = new_method_object(source->method, receiver, klass, source->name);
  copy->owner = source->owner;
  return copy;
}

Class* first_with_entry(Class* klass, Value name) {
  for (Class* ancestor : *load(klass->ancestors)) {
    if (table_get<Method>(ancestor->methods, name) != nullptr) return ancestor;
  }
  return klass;
}

// Stands for a name that only `respond_to_missing?` knows.
const Method* missing_method(Class* klass, Value name) {
  auto* method = allocate_record<Method>();
  *method = {.entry =
                 [](Value self, Args args, Proc* block, const Method* called) {
                   return call_method_missing(self, called->name, args, block,
                                              MissingReason::kUndefined);
                 },
             .owner = klass,
             .name = name,
             .arity = -1};
  return method;
}

// `receiver` is kUndef for an UnboundMethod.
MethodObject* look_up(Value receiver, Class* klass, Value argument, bool only_public) {
  const Value name = to_symbol(argument);
  const Resolution* found = resolve(klass, name);
  const char* kind = klass->is_module ? "module" : "class";
  if (found->method == nullptr) {
    if (receiver.is_undef()) {
      raise_name_error(klass, name, "undefined method '%s' for %s '%s'", symbol_cstr(name), kind,
                       module_name(klass));
    }
    if (!responds_by_default(receiver, name, !only_public)) {
      raise_name_error(receiver, name, "undefined method '%s' for class '%s'", symbol_cstr(name),
                       module_name(klass));
    }
    return new_method_object(missing_method(klass, name), receiver, klass, name);
  }
  if (only_public && found->visibility != Visibility::kPublic) {
    raise_name_error(klass, name, "method '%s' for %s '%s' is %s", symbol_cstr(name), kind,
                     module_name(klass),
                     found->visibility == Visibility::kPrivate ? "private" : "protected");
  }
  MethodObject* object = new_method_object(found->method, receiver, klass, name);
  object->owner = first_with_entry(klass, name);
  return object;
}

MethodObject* singleton_method(Value self, Value argument) {
  const Value name = to_symbol(argument);
  Class* klass = class_of(self);
  const Method* method = klass->is_singleton ? find_method(klass, name) : nullptr;
  if (method == nullptr || method == find_method(klass->superclass, name)) {
    raise_name_error(self, name, "undefined singleton method '%s' for '%s'", symbol_cstr(name),
                     inspect_cstr(self));
  }
  return new_method_object(method, self, klass, name);
}

void check_bindable(const Method* method, Value receiver) {
  const Class* owner = method->owner;
  if (owner->is_module || is_a(receiver, owner)) return;
  if (owner->is_singleton) raise(eTypeError, "singleton method called for a different object");
  raise(eTypeError, "bind argument must be an instance of %s", module_name(owner));
}

Value method_call(MethodObject* self, Args args, Block block) {
  poll();
  return call_method(self->method, self->receiver, args, block.proc);
}

Proc* method_to_proc(MethodObject* self) {
  Proc* proc = make_proc([self](Args args, Block block) { return method_call(self, args, block); },
                         method_arity(self->method), true);
  proc->signature = self->method->signature;
  return proc;
}

// An alias is a copy, so methods are compared by what they run.
bool methods_equal(MethodObject* self, Value value) {
  const MethodObject* other = try_as<MethodObject>(value);
  if (other == nullptr || self->receiver != other->receiver) return false;
  const Method& left = *self->method;
  const Method& right = *other->method;
  return left.owner == right.owner && left.entry == right.entry &&
         left.function == right.function &&
         (left.kind == MethodKind::kProc || left.data == right.data) &&
         (left.function != nullptr || left.name == right.name);
}

void append_parameter(TextBuffer& text, const Parameter& parameter) {
  const std::string_view name = parameter.name != nullptr ? parameter.name : "";
  // An anonymous splat or block is named by its sigil.
  const std::string_view bare = is_identifier(name) ? name : "";
  switch (parameter.kind) {
    case ParameterKind::kRequired: text << (name.empty() ? "_" : name); break;
    case ParameterKind::kOptional: text << name << "=..."; break;
    case ParameterKind::kRest: text << '*' << bare; break;
    case ParameterKind::kRequiredKeyword: text << name << ':'; break;
    case ParameterKind::kOptionalKeyword: text << name << ": ..."; break;
    case ParameterKind::kKeywordRest: text << "**" << bare; break;
    case ParameterKind::kNoKeywords: text << "**nil"; break;
    case ParameterKind::kBlock: text << '&' << bare; break;
  }
}

void append_parameters(TextBuffer& text, const Method* method) {
  text << '(';
  if (const Signature* signature = method->signature) {
    for (uint32_t i = 0; i < signature->parameter_count; ++i) {
      if (i > 0) text << ", ";
      append_parameter(text, signature->parameters[i]);
    }
    text.printf(") %s:%u", signature->file, signature->line);
    return;
  }
  for (int i = 0; i < method->arity; ++i) text << (i > 0 ? ", _" : "_");
  text << (method->arity < 0 ? "*)" : ")");
}

Value method_inspect(MethodObject* self) {
  const Class* owner = self->method->owner;
  TextBuffer text;
  text << "#<" << class_name_of(self) << ": ";
  if (self->receiver.is_undef()) {
    text << module_name(owner) << '#';
  } else if (owner->is_singleton) {
    text << inspect(self->receiver)->view();
    if (owner->attached != self->receiver) text << '(' << inspect(owner->attached)->view() << ')';
    text << '.';
  } else {
    const Class* klass = is<Class>(self->receiver) ? self->origin : real_class_of(self->receiver);
    text << module_name(klass);
    if (klass != owner) text << '(' << module_name(owner) << ')';
    text << '#';
  }
  text << symbol_name(self->name);
  if (self->name != self->method->name && self->method->kind != MethodKind::kNative) {
    text << '(' << symbol_name(self->method->name) << ')';
  }
  append_parameters(text, self->method);
  text << '>';
  return text.to_string();
}

MethodObject* super_method(MethodObject* self) {
  const Method* next = resolve_super(self->origin, self->method->owner, self->method->name)->method;
  return next != nullptr ? new_method_object(next, self->receiver, self->origin, next->name)
                         : nullptr;
}

Class* define_method_class(const char* name) {
  Class* klass = define_class<MethodObject>(name, cObject, nullptr, nullptr);
  undef_method(singleton_class_of(klass), "new"_sym);
  def(klass, "name", [](MethodObject* self) { return self->name; });
  def(klass, "original_name", [](MethodObject* self) { return self->method->name; });
  def(klass, "owner", [](MethodObject* self) { return self->owner; });
  def(klass, "arity", [](MethodObject* self) { return method_arity(self->method); });
  def(klass, "parameters", [](MethodObject* self) {
    return describe_parameters(self->method->signature, self->method->arity, true);
  });
  def(klass, "source_location",
      [](MethodObject* self) { return describe_source(self->method->signature); });
  def(klass, "super_method", super_method);
  def(klass, {"==", "eql?"}, methods_equal);
  def(klass, "hash", [](MethodObject* self) {
    return hash_result(hash_combine(self->receiver.bits, Value(self->method->owner).bits));
  });
  def(klass, {"inspect", "to_s"}, method_inspect);
  def(klass, {"dup", "clone"},
      [](MethodObject* self) { return with_receiver(self, self->receiver, self->origin); });
  return klass;
}

}  // namespace

bool method_from_object(Value value, Class* owner, Method* method) {
  const MethodObject* object = try_as<MethodObject>(value);
  if (object == nullptr) return false;
  const Class* origin = object->method->owner;
  if (!origin->is_module && !inherits(owner, origin)) {
    if (origin->is_singleton) raise(eTypeError, "can't bind singleton method to a different class");
    raise(eTypeError, "bind argument must be a subclass of %s", module_name(origin));
  }
  *method = *object->method;
  return true;
}

void init_method_objects() {
  cMethod = define_method_class("Method");
  def(cMethod, {"call", "[]", "==="}, method_call);
  def(cMethod, "to_proc", method_to_proc);
  def(cMethod, "receiver", [](MethodObject* self) { return self->receiver; });
  def(cMethod, "unbind",
      [](MethodObject* self) { return with_receiver(self, kUndef, self->origin); });
  def(cMethod, "curry",
      [](MethodObject* self, Optional arity) { return curry(method_to_proc(self), arity); });
  def(cMethod, ">>", [](Value self, Value next) { return compose(self, next, true); });
  def(cMethod, "<<", [](Value self, Value first) { return compose(first, self, true); });

  cUnboundMethod = define_method_class("UnboundMethod");
  def(cUnboundMethod, "bind", [](MethodObject* self, Value receiver) {
    check_bindable(self->method, receiver);
    return with_receiver(self, receiver, class_of(receiver));
  });
  def(cUnboundMethod, "bind_call", [](MethodObject* self, Value receiver, Args args, Block block) {
    check_bindable(self->method, receiver);
    return call_method(self->method, receiver, args, block.proc);
  });

  def(mKernel, "method",
      [](Value self, Value name) { return look_up(self, class_of(self), name, false); });
  def(mKernel, "public_method",
      [](Value self, Value name) { return look_up(self, class_of(self), name, true); });
  def(mKernel, "singleton_method", singleton_method);
  def(cModule, "instance_method",
      [](Class* self, Value name) { return look_up(kUndef, self, name, false); });
  def(cModule, "public_instance_method",
      [](Class* self, Value name) { return look_up(kUndef, self, name, true); });
}

}  // namespace rb
