// The statements `class`, `module`, `def`, `alias` and `undef`.
#include "corelib/entry/entry.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"

namespace rb::entry {
namespace {

Class* to_namespace(Value value) {
  if (!is_a(value, cModule)) raise(eTypeError, "%s is not a class/module", inspect_cstr(value));
  return as<Class>(value);
}

Class* or_object(Class* owner) { return owner != nullptr ? owner : cObject; }

// Compiled methods reach the slots of a fixed layout with no check, so a class that the program's
// text misdescribes must never get those methods.
void check_layout(Class* klass, Args slots) {
  bool is_as_compiled = klass->slot_count == slots.size();
  int next = static_cast<int>(klass->superclass->slot_count);
  for (const Value name : slots) {
    if (slot_index(klass->superclass, name) < 0)
      is_as_compiled &= slot_index(klass, name) == next++;
  }
  if (is_as_compiled) return;
  raise(eNotImplementedError, "reopening %s here is not supported: it was not made by `class`",
        module_name(klass));
}

Method compiled_method(MethodEntry entry, const Signature* signature, Visibility visibility) {
  return {.entry = entry,
          .signature = signature,
          .kind = MethodKind::kCompiled,
          .visibility = visibility};
}

}  // namespace

Class* rb_open_class(Value outer, Value name, Value superclass, const Value* slots, uint64_t count,
                     Flag is_fixed) {
  Class* klass = open_class(to_namespace(outer), name, superclass, {slots, count});
  if (is_fixed != 0 && count != 0) check_layout(klass, {slots, count});
  return klass;
}

Class* rb_open_module(Value outer, Value name) { return open_module(to_namespace(outer), name); }

Class* rb_singleton_class(Value object) { return singleton_class_of(object); }

Value rb_run_body(Class* module, MethodEntry body, const LexicalScope* outer,
                  const LexicalScope** cell) {
  __atomic_store_n(cell, new_lexical_scope(module, outer), __ATOMIC_RELEASE);
  reset_default_visibility(module);
  const Value result = body(module, {}, nullptr, nullptr);
  reset_default_visibility(module);
  return result;
}

Class* rb_definee(const LexicalScope* scope, const Proc* block) {
  if (Class* definee = block != nullptr ? definee_of(block) : nullptr) return definee;
  return scope != nullptr ? scope->module : nullptr;
}

void rb_define_method(Class* owner, Value name, MethodEntry entry, const Signature* signature) {
  if (owner == nullptr) {
    add_method(cObject, name, compiled_method(entry, signature, Visibility::kPrivate));
  } else {
    add_method_in_body(owner, name, compiled_method(entry, signature, Visibility::kPublic));
  }
}

void rb_define_public_method(Class* owner, Value name, MethodEntry entry,
                             const Signature* signature) {
  add_method(or_object(owner), name, compiled_method(entry, signature, Visibility::kPublic));
}

void rb_alias_method(Class* owner, Value new_name, Value old_name) {
  alias_method(or_object(owner), new_name, old_name);
}

void rb_undefine_method(Class* owner, Value name) { undef_method(or_object(owner), name); }

Value rb_method_name(const Method* method) noexcept {
  return method != nullptr ? method->name : kNil;
}

}  // namespace rb::entry
