// Calls from generated code that have no shortcut, and the guards that they fill in on the way.
#include "corelib/entry/entry.h"
#include "corelib/numeric/float.h"
#include "corelib/object/control.h"
#include "corelib/object/error.h"

namespace rb::entry {
namespace {

// ---- Guards

bool is_vacant(uintptr_t word) { return (word & kVacant) != 0; }

uint8_t* top_byte(Guard& guard) {
  const size_t index = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? sizeof(uintptr_t) - 1 : 0;
  return reinterpret_cast<uint8_t*>(&guard.klass) + index;
}

bool guards_new(const Guard& guard) { return guard.kind >= GuardKind::kNew; }

bool is_native_of(const Method* method, const Class* owner) {
  return method != nullptr && method->kind == MethodKind::kNative && method->owner == owner;
}

// The `initialize` that `new` will run, if that makes the object that the guard describes.
const Resolution* expected_initializer(const Guard& guard, Value receiver, const Method& method) {
  if (method.kind != MethodKind::kNative || !is_a(receiver, cClass)) return nullptr;
  Class* klass = as<Class>(receiver);
  if (klass->allocator != allocate_plain || klass->is_singleton ||
      klass->slot_count != guard.slot) {
    return nullptr;
  }
  const Resolution* found = resolve(klass, "initialize"_sym);
  if (guard.kind == GuardKind::kNewRecord) {
    return is_native_of(found->method, cStruct) || is_native_of(found->method, cData) ? found
                                                                                      : nullptr;
  }
  const bool matches = guard.kind == GuardKind::kNew ? found->entry == guard.entry
                                                     : is_native_of(found->method, cBasicObject);
  return matches && is_native_of(&method, cClass) ? found : nullptr;
}

bool is_expected(const Guard& guard, const Resolution& found, const Class* klass) {
  switch (guard.kind) {
    case GuardKind::kReader:
      return found.method->kind == MethodKind::kReader && found.slot == guard.slot;
    case GuardKind::kWriter:
      return found.method->kind == MethodKind::kWriter && found.slot == guard.slot;
    case GuardKind::kMethodOfOne: return klass->is_singleton && found.entry == guard.entry;
    default: return found.entry == guard.entry;
  }
}

// The watchers are in place before the resolutions are checked again, so no change is missed.
void fill(Guard& guard, const Selector& selector, const Resolution& found, Class* klass,
          Value receiver) {
  const bool is_new = guards_new(guard);
  const Resolution* target = is_new ? expected_initializer(guard, receiver, *found.method)
                                    : (is_expected(guard, found, klass) ? &found : nullptr);
  uintptr_t seen = load(guard.klass);
  if (target == nullptr || !is_vacant(seen) ||
      !__atomic_compare_exchange_n(&guard.klass, &seen, kClaimed, false, __ATOMIC_ACQ_REL,
                                   __ATOMIC_ACQUIRE)) {
    return;
  }
  guard.method = target->method;
  watch_method(klass, selector.name, top_byte(guard));
  if (is_new) watch_method(as<Class>(receiver), "initialize"_sym, top_byte(guard));
  const uintptr_t key = is_new || guard.kind == GuardKind::kMethodOfOne
                            ? receiver.bits
                            : reinterpret_cast<uintptr_t>(klass);
  const bool is_current = load(found.klass) != nullptr && load(target->klass) != nullptr;
  seen = kClaimed;
  __atomic_compare_exchange_n(&guard.klass, &seen, is_current ? key : kVacant, false,
                              __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void fill_guards(const Selector& selector, const Resolution& found, Class* klass, Value receiver) {
  for (Guard* guard = selector.guards; guard != nullptr; guard = guard->next) {
    if (is_vacant(load(guard->klass))) fill(*guard, selector, found, klass, receiver);
    // Some calls test only the guards of classes, so those are filled even after the receiver's.
    const uintptr_t key = load(guard->klass);
    if (key == reinterpret_cast<uintptr_t>(klass) || (key == receiver.bits && guards_new(*guard)))
      return;
  }
}

// ---- Lookup

Value send_to_super(Value caller, Value self, Args args, Proc* block) {
  const auto* method = reinterpret_cast<const Method*>(caller.bits);
  if (method == nullptr) raise(eRuntimeError, "super called outside of method");
  return send_super(self, method->owner, method->name, args, block);
}

bool is_visible(const Selector& selector, const Resolution& found, Value caller) {
  if (selector.kind != CallKind::kPublic || found.visibility == Visibility::kPublic) return true;
  return found.visibility == Visibility::kProtected && is_a(caller, found.method->owner);
}

MissingReason missing_reason(const Selector& selector, const Resolution& found) {
  if (found.method == nullptr) {
    return selector.kind == CallKind::kIdentifier ? MissingReason::kVariableOrMethod
                                                  : MissingReason::kUndefined;
  }
  return found.visibility == Visibility::kPrivate ? MissingReason::kPrivate
                                                  : MissingReason::kProtected;
}

// A selector keeps its first resolution for as long as that is valid, so that threads which call
// on several classes do not fight over it.
[[gnu::noinline]] Value send_uncached(Selector* selector, Value caller, Value receiver, Args args,
                                      Proc* block) {
  if (selector->kind == CallKind::kSuper) return send_to_super(caller, receiver, args, block);
  Class* klass = class_of(receiver);
  const Resolution* found = resolve(klass, selector->name);
  if (found->method == nullptr || !is_visible(*selector, *found, caller)) {
    return call_method_missing(receiver, selector->name, args, block,
                               missing_reason(*selector, *found));
  }
  if (selector->kind != CallKind::kPublic || found->visibility == Visibility::kPublic) {
    if (receiver.is_heap()) fill_guards(*selector, *found, klass, receiver);
    if (load(load(selector->cached)->klass) == nullptr) {
      __atomic_store_n(&selector->cached, found, __ATOMIC_RELEASE);
    }
  }
  return found->entry(receiver, args, block, found->method);
}

[[gnu::always_inline]] inline Value dispatch(Selector* selector, Value caller, Value receiver,
                                             Args args, Proc* block) {
  const Resolution* cached = load(selector->cached);
  if (load(cached->klass) != class_of(receiver)) {
    return send_uncached(selector, caller, receiver, args, block);
  }
  return cached->entry(receiver, args, block, cached->method);
}

Value box(Value word, double real) { return word.is_flonum() ? float_new(real) : word; }

}  // namespace

Value rb_send(Selector* selector, Value caller, Value receiver, const Value* values, uint64_t count,
              Proc* block) {
  return dispatch(selector, caller, receiver, unpack(values, count), block);
}

Value rb_send0(Selector* selector, Value caller, Value receiver) {
  return dispatch(selector, caller, receiver, {}, nullptr);
}

Value rb_send1(Selector* selector, Value caller, Value receiver, Value first) {
  return dispatch(selector, caller, receiver, {&first, 1}, nullptr);
}

Value rb_send2(Selector* selector, Value caller, Value receiver, Value first, Value second) {
  const Value values[] = {first, second};
  return dispatch(selector, caller, receiver, {values, 2}, nullptr);
}

Value rb_send3(Selector* selector, Value caller, Value receiver, Value first, Value second,
               Value third) {
  const Value values[] = {first, second, third};
  return dispatch(selector, caller, receiver, {values, 3}, nullptr);
}

Value rb_send_breakable(Selector* selector, Value caller, Value receiver, const Value* values,
                        uint64_t count, Proc* block) {
  const auto call = [&] { return rb_send(selector, caller, receiver, values, count, block); };
  return catch_jump(JumpKind::kBreak, block, call).value;
}

Value rb_send_unboxed(Selector* selector, Value caller, Value left, double left_real, Value right,
                      double right_real) {
  const Value argument = box(right, right_real);
  return dispatch(selector, caller, box(left, left_real), {&argument, 1}, nullptr);
}

void rb_raise_implicit_super() {
  raise(eRuntimeError,
        "implicit argument passing of super from method defined by define_method() is not "
        "supported. Specify all arguments explicitly.");
}

Flag rb_can_send(Selector* selector, Value caller, Value receiver) {
  Class* klass = class_of(receiver);
  if (selector->kind == CallKind::kSuper) {
    const auto* method = reinterpret_cast<const Method*>(caller.bits);
    return method != nullptr && resolve_super(klass, method->owner, method->name)->method;
  }
  const Resolution* found = resolve(klass, selector->name);
  if (found->method != nullptr) return is_visible(*selector, *found, caller);
  return responds_to(receiver, selector->name, selector->kind != CallKind::kPublic);
}

}  // namespace rb::entry
