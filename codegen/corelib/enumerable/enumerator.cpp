// Enumerator: a deferred call to an iterator, and the methods that run it with a block.
#include "corelib/enumerable/enumerator.h"

#include "corelib/enumerable/arithmetic_sequence.h"
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/hash/hash.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/string/builder.h"

namespace rb {

Class* cEnumerator;

namespace {

Value run(Enumerator* self, Block block) {
  const DeferredCall& call = checked_call(self);
  return send_args(call.receiver, call.name, call.args(), block);
}

// Runs the call with `body` as its block, whose results the iterator sees.
Value run_with(Enumerator* self, FunctionRef<Value(Args)> body) {
  const DeferredCall& call = checked_call(self);
  return send_with_block(call.receiver, call.name, call.args(), body);
}

Value each(Enumerator* self, Args extra, Block block) {
  if (!extra.empty()) {
    const DeferredCall& call = checked_call(self);
    Array* arguments = array_from(call.args());
    array_splice(arguments, kArrayEnd, 0, extra);
    const Args all(arguments->elements().values, arguments->size(), extra.has_keywords != 0);
    self = as<Enumerator>(allocate_instance(real_class_of(self)));
    assign_call(self, self->call, DeferredCall::of(call.receiver, call.name, all));
  }
  return block ? run(self, block) : self;
}

Value with_index(Enumerator* self, Optional offset, Block block) {
  Value index = offset.present() ? to_int(*offset) : fixnum(0);
  const Value result = run_with(self, [&](Args yielded) {
    const Value current = std::exchange(index, integer_add(index, fixnum(1)));
    return block(Element::from(yielded).value, current);
  });
  // A sequence runs its own `each`, but the result is that of the `step` that made it.
  Progression steps{};
  return get_progression(self, &steps) ? self->shown.receiver : result;
}

Value with_object(Enumerator* self, Value memo, Block block) {
  run_with(self, [&](Args yielded) { return block(Element::from(yielded).value, memo); });
  return memo;
}

Value to_enum(Value self, Args args, Block size) {
  const Value name = args.empty() ? "each"_sym : to_symbol(args[0]);
  auto* enumerator = as<Enumerator>(enumerator_for(self, name, args.empty() ? args : args.drop(1)));
  store(enumerator, enumerator->size, size.proc);
  return enumerator;
}

Enumerator* initialize(Enumerator* self, Optional size, Block block) {
  check_frozen(self);
  const Value generator = new_generator(require_block(block));
  store(self, self->size, checked_size(size.value_or(kNil)));
  self->size_function = nullptr;
  assign_call(self, self->call, DeferredCall::of(generator, "each"_sym, {}));
  return self;
}

Enumerator* initialize_copy(Enumerator* self, Enumerator* original) {
  check_frozen(self);
  if (real_class_of(self) != real_class_of(original)) {
    raise(eTypeError, "initialize_copy should take same class object");
  }
  if (load(original->cursor) != nullptr) raise(eTypeError, "can't copy execution context");
  DeferredCall call = checked_call(original);
  // One with parts iterates by a method of its own.
  if (call.receiver == original) call.receiver = self;
  store(self, self->parts, original->parts);
  store(self, self->size, original->size);
  self->size_function = original->size_function;
  assign_call(self, self->shown, original->shown);
  assign_call(self, self->call, call);
  return self;
}

Value inspect_enumerator(Enumerator* self) {
  StringBuilder out;
  out.append("#<");
  out.append(class_name_of(self));
  out.append(": ");
  const Value outcome = guard_recursion("inspect"_sym, self, kNil, [&] {
    const DeferredCall& call = self->described();
    if (self->call.name.is_nil()) {
      out.append("uninitialized");
    } else if (self->parts != nullptr) {
      out.append_inspect(self->parts);
    } else {
      out.append_inspect(call.receiver);
      if (call.name.is_nil()) return kNil;
      out.append(':');
      out.append(symbol_name(call.name));
      append_arguments(out, call);
    }
    return kNil;
  });
  out.append(outcome.is_undef() ? "...>" : ">");
  return out.finish();
}

bool has_only_symbol_keys(Value value) {
  if (!is<Hash>(value) || hash_size(as<Hash>(value)) == 0) return false;
  for (const HashPair pair : HashEntries(as<Hash>(value))) {
    if (!pair.key.is_symbol()) return false;
  }
  return true;
}

}  // namespace

DeferredCall DeferredCall::of(Value receiver, Value name, Args args) {
  return {receiver, name, args.empty() ? nullptr : array_from(args), args.has_keywords != 0};
}

Args DeferredCall::args() const {
  const Array* list = load(arguments);
  if (list == nullptr) return {};
  const Args values = list->elements();
  return {values.values, values.size(), has_keywords && is<Hash>(values[values.size() - 1])};
}

void assign_call(Enumerator* enumerator, DeferredCall& field, const DeferredCall& call) {
  field.has_keywords = call.has_keywords;
  store(enumerator, field.arguments, call.arguments);
  store(enumerator, field.receiver, call.receiver);
  store(enumerator, field.name, call.name);
}

const DeferredCall& checked_call(const Enumerator* enumerator) {
  if (load(enumerator->call.name).is_nil()) raise(eArgumentError, "uninitialized enumerator");
  return enumerator->call;
}

Enumerator* new_enumerator(Value receiver, Value method, Args args, SizeFunction size,
                           Class* klass) {
  const DeferredCall call = DeferredCall::of(receiver, method, args);
  auto* enumerator = allocate<Enumerator>(klass);
  enumerator->call = call;
  enumerator->size_function = size;
  return enumerator;
}

Value enumerator_for(Value receiver, Value method, Args args, SizeFunction size) {
  return new_enumerator(receiver, method, args, size,
                        is<Enumerator>(receiver) && is_a(receiver, cLazy) ? cLazy : cEnumerator);
}

Value enumerator_size(Enumerator* enumerator) {
  const Args args = checked_call(enumerator).args();
  const DeferredCall& described = enumerator->described();
  if (enumerator->size_function != nullptr) {
    return enumerator->size_function(described.receiver, described.args());
  }
  const Value computed = try_send(enumerator->size, "call"_sym, args);
  return computed.is_undef() ? enumerator->size : computed;
}

Value checked_size(Value size) {
  const bool is_infinite = is_float(size) && float_value(size) == __builtin_inf();
  return size.is_nil() || is_infinite || responds_to(size, "call"_sym) ? size : to_int(size);
}

void append_arguments(StringBuilder& out, const DeferredCall& call) {
  const Args args = call.args();
  if (args.empty()) return;
  std::string_view separator = "(";
  for (const Value& argument : args) {
    out.append(std::exchange(separator, ", "));
    if (&argument == args.end() - 1 && has_only_symbol_keys(argument)) {
      const std::string_view braced = inspect(argument)->view();
      if (braced.size() >= 2) out.append(braced.substr(1, braced.size() - 2));
    } else {
      out.append_inspect(argument);
    }
  }
  out.append(')');
}

Proc* require_block(Block block) {
  if (!block) raise(eArgumentError, "tried to create Proc object without a block");
  return block.proc;
}

void define_enumerator() {
  cEnumerator = define_class<Enumerator>("Enumerator", cObject);
  include_module(cEnumerator, mEnumerable);
  def(mKernel, {"to_enum", "enum_for"}, to_enum);
  def(cEnumerator, "initialize", initialize);
  def(cEnumerator, "initialize_copy", initialize_copy);
  def(cEnumerator, "each", each);
  def(cEnumerator, "size", enumerator_size);
  def(cEnumerator, "inspect", inspect_enumerator);
  def_iterator<receiver_size>(cEnumerator, "with_index", with_index);
  def_iterator<receiver_size>(cEnumerator, "each_with_index", [](Enumerator* self, Block block) {
    return with_index(self, {}, block);
  });
  def_iterator<receiver_size>(cEnumerator, {"with_object", "each_with_object"}, with_object);
}

}  // namespace rb
