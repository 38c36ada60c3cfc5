// How a built-in iterator that is called without a block returns an Enumerator.
//
//   def_iterator<receiver_size>(cString, "each_char", [](String* self, Block block) { ... });
//   if (!block) return enumerator_for(self, "each_line"_sym, args);
#pragma once

#include "corelib/object/define.h"

namespace rb {

extern Class* cEnumerator;

// Computes Enumerator#size, on demand, from the receiver and the method's arguments.
using SizeFunction = Value (*)(Value receiver, Args args);

// `receiver.size`, or nil if it has no such method.
Value receiver_size(Value receiver, Args args);
// Float::INFINITY
Value infinite_size(Value receiver, Args args);

// `receiver.to_enum(method, *args)`. Without a size function its size is nil.
Value enumerator_for(Value receiver, Value method, Args args = {}, SizeFunction size = nullptr);

// What Numeric#step returns without a block. `receiver`, `method` and `args` are for `inspect`;
// a nil `end` makes it endless.
Value new_arithmetic_sequence(Value receiver, Value method, Args args, Value begin, Value end,
                              Value step, bool exclude_end = false);
// Numeric#step with a block: yields `begin`, `begin + step`, ..., as Floats if any of the three is
// one. A nil `end` never stops.
void step_numbers(Value begin, Value end, Value step, bool exclude_end, Block block);

namespace binding {

template <SizeFunction Size, class Result, class Self, class... Parameters>
void define_iterator(Class* owner, const MethodNames& names,
                     Result (*function)(Self, Parameters...)) {
  using Bound = Adapter<std::index_sequence_for<Parameters...>, Result, Self, Parameters...>;
  const MethodEntry entry = [](Value self, Args args, Proc* block, const Method* method) {
    if (block != nullptr) return Bound::entry(self, args, block, method);
    if (args.has_keywords == 0) check_arity(args.size(), Bound::kRequired, Bound::kMost);
    return enumerator_for(self, method->name, args, Size);
  };
  add_native(owner, names, Placement::kPublic, entry, reinterpret_cast<const void*>(function),
             Bound::kArity);
}

}  // namespace binding

// As `def`, but a call without a block returns an Enumerator instead of running `function`.
template <SizeFunction Size = nullptr, class Function>
void def_iterator(Class* owner, const MethodNames& names, Function function) {
  binding::define_iterator<Size>(owner, names, +function);
}

}  // namespace rb
