// Enumerator's layout, and what its parts and subclasses share.
#pragma once

#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"

namespace rb {

class StringBuilder;
struct Cursor;

extern Class* cLazy;

// A call that is put off: `receiver.name(*arguments)`.
struct DeferredCall {
  Value receiver;
  Value name;        // A symbol; nil if there is no call.
  Array* arguments;  // Null if there are none.
  bool has_keywords;

  static DeferredCall of(Value receiver, Value name, Args args);
  Args args() const;
};

// The one layout of Enumerator and all its subclasses. Only `cursor` changes once it is
// initialised.
struct Enumerator : Object {
  DeferredCall call;           // What `each` runs.
  DeferredCall shown;          // What `inspect` shows, if `receiver` is not nil.
  SizeFunction size_function;  // It is given the shown call. If it is null, `size` decides.
  Value size;                  // A number, nil, or something to call.
  Array* parts;                // Of a Chain, a Product or an ArithmeticSequence.
  Cursor* cursor;              // The state of `next` and `peek`, or null.

  const DeferredCall& described() const { return shown.receiver.is_nil() ? call : shown; }
};

// As enumerator_for, but never lazy unless `klass` says so.
Enumerator* new_enumerator(Value receiver, Value method, Args args = {},
                           SizeFunction size = nullptr, Class* klass = cEnumerator);
void assign_call(Enumerator* enumerator, DeferredCall& field, const DeferredCall& call);
// Raises ArgumentError if it is not initialised.
const DeferredCall& checked_call(const Enumerator* enumerator);
Value enumerator_size(Enumerator* enumerator);
// Appends "(a, b, key: c)", or nothing if there are no arguments.
void append_arguments(StringBuilder& out, const DeferredCall& call);
// Raises TypeError unless `size` will do for Enumerator#size.
Value checked_size(Value size);

// An Enumerator::Generator whose `each` calls `body` with the block itself.
Value new_native_generator(Proc* body);
// One whose `each` calls `body` with a Yielder.
Value new_generator(Proc* body);
inline Enumerator* new_generator_enumerator(Proc* native_body) {
  return new_enumerator(new_native_generator(native_body), "each"_sym);
}

// Enumerator#next, with kUndef in place of StopIteration.
Value enumerator_next_or_undef(Enumerator* enumerator);

// Whether the class of `source` has its built-in `each`.
bool has_builtin_each(Value source);
// Raises ArgumentError if there is none.
Proc* require_block(Block block);

// The arguments of `zip`, each an Array or something with `each`. Raises TypeError for others.
Array* zip_sources(Args sources);

// Makes the rows of `zip`.
class Zipper {
 public:
  explicit Zipper(Array* sources);
  Array* next_row(Value first);

 private:
  Array* columns_;  // Arrays and Enumerators.
  int64_t index_ = 0;
};

void define_enumerator();
void define_external_iteration();
void define_enumerator_sources();
void define_lazy();
void define_arithmetic_sequence();

}  // namespace rb
