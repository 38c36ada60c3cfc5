// External iteration: `next`, `peek` and `rewind`. The iterator runs on a fiber, which passes each
// element back; for Array#each an index is enough.
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/thread/fiber.h"

namespace rb {

struct Cursor {
  Fiber* fiber;   // Null until the first element is wanted.
  size_t index;   // In the place of a fiber,
  Value thread;   // with the thread that it would belong to.
  Array* peeked;  // The values of an element that `next` has not yet taken, or null.
  Value fed;      // What the iterator's `yield` returns next, or kUndef.
  Value result;   // What the iterator returned, or kUndef while it has not.
};

namespace {

// What the fiber passes back, unless it is a lone value. Only arrays need wrapping to tell them
// from packed values, so most elements cost no allocation.
Value encode(Args yielded) {
  return yielded.size() == 1 && !is<Array>(yielded[0]) ? yielded[0] : array_from(yielded);
}

Array* values_of(Value encoded) {
  return is<Array>(encoded) ? as<Array>(encoded) : array_of(encoded);
}

Value element_of(Value encoded) {
  if (!is<Array>(encoded)) return encoded;
  return as<Array>(encoded)->size() <= 1 ? array_at(as<Array>(encoded), 0) : encoded;
}

Cursor* cursor_of(Enumerator* self) {
  check_frozen(self);
  if (Cursor* existing = load(self->cursor)) return existing;
  auto* cursor = allocate_record<Cursor>();
  cursor->thread = kUndef;
  cursor->fed = kUndef;
  cursor->result = kUndef;
  store(self, self->cursor, cursor);
  return cursor;
}

// A walk by index belongs to the thread that began it, as its fiber would.
void claim_walk(Cursor* cursor) {
  const Value thread = fiber_state()->thread;
  if (load(cursor->thread) == thread) return;
  if (!load(cursor->thread).is_undef()) raise(eFiberError, "fiber called across threads");
  store(cursor, cursor->thread, thread);
}

Fiber* start_fiber(Enumerator* self, Cursor* cursor) {
  return new_fiber(make_proc([self, cursor](Args, Block) {
    Proc* pass_back = make_proc([cursor](Args yielded, Block) {
      const Value encoded = encode(yielded);
      fiber_yield(Args(&encoded, 1));
      const Value fed = load(cursor->fed);
      store(cursor, cursor->fed, kUndef);
      return fed.is_undef() ? kNil : fed;
    });
    store(cursor, cursor->result, send_args(self, "each"_sym, {}, pass_back));
    return kNil;
  }));
}

bool walks_an_array(Enumerator* self) {
  const DeferredCall& call = checked_call(self);
  return self->klass() == cEnumerator && call.name == "each"_sym && call.arguments == nullptr &&
         is<Array>(call.receiver) && has_builtin_each(call.receiver);
}

// The next element, encoded; or kUndef, once the iterator has returned.
Value advance(Enumerator* self, Cursor* cursor) {
  if (Array* peeked = load(cursor->peeked)) {
    store(cursor, cursor->peeked, nullptr);
    return peeked;
  }
  if (!load(cursor->result).is_undef()) return kUndef;
  Fiber* fiber = load(cursor->fiber);
  if (fiber == nullptr && walks_an_array(self)) {
    claim_walk(cursor);
    const Value element = array_read(cast<Array>(self->call.receiver), cursor->index++);
    if (!element.is_undef()) return encode(Args(&element, 1));
    store(cursor, cursor->result, self->call.receiver);
    return kUndef;
  }
  // A fiber that an exception has ended is replaced, so the iteration starts again.
  if (fiber == nullptr || !fiber_alive(fiber)) {
    fiber = start_fiber(self, cursor);
    store(cursor, cursor->fiber, fiber);
  }
  const Value encoded = fiber_resume(fiber);
  return load(cursor->result).is_undef() ? encoded : kUndef;
}

Value next(Enumerator* self) {
  Cursor* cursor = cursor_of(self);
  const Value encoded = advance(self, cursor);
  if (!encoded.is_undef()) return encoded;
  const Value stop = format_error(eStopIteration, "iteration reached an end");
  ivar_set(stop, "result"_sym, load(cursor->result));
  raise(stop);
}

Array* peek(Enumerator* self) {
  Cursor* cursor = cursor_of(self);
  Array* values = values_of(next(self));
  store(cursor, cursor->peeked, values);
  return array_dup(values);
}

void feed(Enumerator* self, Value value) {
  Cursor* cursor = cursor_of(self);
  if (!load(cursor->fed).is_undef()) raise(eTypeError, "feed value already set");
  store(cursor, cursor->fed, value);
}

Enumerator* rewind(Enumerator* self) {
  check_frozen(self);
  if (self->parts != nullptr) {
    for (size_t index = self->parts->size(); index > 0; --index) {
      try_send(array_at(self->parts, index - 1), "rewind"_sym);
    }
  } else {
    try_send(checked_call(self).receiver, "rewind"_sym);
  }
  store(self, self->cursor, nullptr);
  return self;
}

}  // namespace

Value enumerator_next_or_undef(Enumerator* enumerator) {
  return element_of(advance(enumerator, cursor_of(enumerator)));
}

void define_external_iteration() {
  def(cEnumerator, "next", [](Enumerator* self) { return element_of(next(self)); });
  def(cEnumerator, "next_values", [](Enumerator* self) { return values_of(next(self)); });
  def(cEnumerator, "peek", [](Enumerator* self) { return element_of(peek(self)); });
  def(cEnumerator, "peek_values", peek);
  def(cEnumerator, "feed", feed);
  def(cEnumerator, "rewind", rewind);
}

}  // namespace rb
