// The feature "weakref": a stand-in that passes calls on to an object without keeping it alive.
#include "corelib/memory/classes.h"
#include "corelib/memory/weak_value.h"
#include "corelib/object/define.h"

namespace rb {
namespace {

struct WeakRef : Object {
  WeakValue target;
};

Class* cWeakRef;
Class* eRefError;

Value target_of(WeakRef* self) {
  const Value target = self->target.get();
  if (target.is_undef()) raise(eRefError, "Invalid Reference - probably recycled");
  return target;
}

void weak_ref_initialize(WeakRef* self, Value target) {
  store(self, self->target.word, WeakValue::to(target).word);
}

Value weak_ref_method_missing(WeakRef* self, Args args, Block block) {
  check_arity(args.size(), 1, kUnlimited);
  const Value target = target_of(self);
  const Value name = to_symbol(args[0]);
  if (responds_to(target, name)) return send_args(target, name, args.drop(1), block);
  return send_super(self, cWeakRef, "method_missing"_sym, args, block);
}

// For methods that a WeakRef would otherwise inherit from Object.
template <SymbolLiteral Name>
Value forward(WeakRef* self, Args args) {
  return send_args(target_of(self), operator""_sym < Name>(), args);
}

}  // namespace

void define_weak_ref() {
  Class* klass = cWeakRef = define_class<WeakRef>("WeakRef", cObject);
  eRefError = define_class("RefError", eStandardError, klass);
  def(klass, "initialize", weak_ref_initialize);
  def(klass, "initialize_copy",
      [](WeakRef* self, WeakRef* other) { weak_ref_initialize(self, target_of(other)); });
  def(klass, "__getobj__", target_of);
  def(klass, "__setobj__", [](Value, Value) {});
  def(klass, "weakref_alive?",
      [](WeakRef* self) { return self->target.is_alive() ? kTrue : kNil; });
  def(klass, "method_missing", weak_ref_method_missing);
  def(klass, "respond_to_missing?", [](WeakRef* self, Value name, Value) {
    return responds_to(target_of(self), to_symbol(name));
  });
  def(klass, "==", [](WeakRef* self, Value other) {
    return other == self ? kTrue : send(target_of(self), "=="_sym, other);
  });
  def(klass, "eql?", [](WeakRef* self, Value other) {
    return other == self ? kTrue : send(other, "eql?"_sym, target_of(self));
  });
  def(klass, "!", forward<"!">);
  def(klass, "!~", forward<"!~">);
  def(klass, "<=>", forward<"<=>">);
  def(klass, "===", forward<"===">);
  def(klass, "hash", forward<"hash">);
  def(klass, "inspect", forward<"inspect">);
  def(klass, "to_s", forward<"to_s">);
}

}  // namespace rb
