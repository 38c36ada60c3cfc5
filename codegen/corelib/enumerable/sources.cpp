// Where an enumerator's elements can come from besides an iterator method: a generator with its
// Yielder, Enumerator.produce, a chain, or a product.
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/numeric/arithmetic.h"

namespace rb {
namespace {

struct Yielder : HeapObject {
  Proc* block;
};

struct Generator : HeapObject {
  Proc* body;
  bool is_native;  // The body takes the block itself, and no Yielder.
};

struct Producer : HeapObject {
  Value initial;  // kUndef if there is none.
  Proc* successor;
};

Class *cYielder, *cGenerator, *cProducer, *cChain, *cProduct;

Value generate(Generator* self, Args args, Block block) {
  if (self->body == nullptr) raise(eArgumentError, "uninitialized generator");
  if (self->is_native) return call_proc(self->body, args, block.proc);
  auto* yielder = allocate<Yielder>(cYielder);
  yielder->block = block.proc;
  if (args.empty()) return Block(self->body)(yielder);
  Array* arguments = array_from(args);
  array_unshift(arguments, yielder);
  return call_proc(self->body,
                   {arguments->elements().values, arguments->size(), args.has_keywords != 0});
}

Value produce_each(Producer* self, Block block) {
  const Block successor = self->successor;
  const auto produce = [&]() -> Value {
    for (Value value = self->initial.is_undef() ? successor() : self->initial;;
         value = successor(value)) {
      block(value);
      poll();
    }
  };
  return rescue(eStopIteration, produce, [](Value stop) { return ivar_get(stop, "result"_sym); });
}

Value produce(Value, Optional initial, Keywords keywords, Block block) {
  if (!block) raise(eArgumentError, "no block given");
  keywords.permit({"size"_sym});
  auto* producer = allocate<Producer>(cProducer);
  producer->initial = *initial;
  producer->successor = block.proc;
  Enumerator* enumerator = new_enumerator(producer, "each"_sym);
  store(enumerator, enumerator->size,
        checked_size(keywords.get("size"_sym, infinite_size({}, {}))));
  return enumerator;
}

Enumerator* initialize_parts(Enumerator* self, Args parts) {
  check_frozen(self);
  store(self, self->parts, array_from(parts));
  assign_call(self, self->call, DeferredCall::of(self, "each"_sym, {}));
  return self;
}

Array* parts_of(Enumerator* self) {
  Array* parts = load(self->parts);
  if (parts == nullptr) raise(eArgumentError, "uninitialized enumerator");
  return parts;
}

Value chain(Value first, Args rest) {
  Array* parts = array_from(rest);
  array_unshift(parts, first);
  const Value chained = initialize_parts(allocate<Enumerator>(cChain), parts->elements());
  for (const Value part : parts->elements()) {
    if (is_a(part, cLazy)) return send(chained, "lazy"_sym);
  }
  return chained;
}

Value chain_each(Enumerator* self, Args args, Block block) {
  if (!block) return args.empty() ? self : enumerator_for(self, "each"_sym, args);
  array_each(parts_of(self), [&](Value part) { send_args(part, "each"_sym, args, block); });
  return self;
}

Value chain_size(Enumerator* self) {
  Value total = fixnum(0);
  for (const Value part : parts_of(self)->elements()) {
    const Value size = receiver_size(part, {});
    if (!is_integer(size)) return size;
    total = integer_add(total, size);
  }
  return total;
}

// Yields every way to complete `row`, whose elements before `position` are chosen.
void complete_row(Array* parts, Array* row, size_t position, Block block) {
  if (position == parts->size()) {
    block(array_dup(row));
    return;
  }
  send_with_block(array_at(parts, position), "each_entry"_sym, {}, [&](Args yielded) {
    array_store(row, position, Element::from(yielded));
    complete_row(parts, row, position + 1, block);
    return kNil;
  });
}

Enumerator* product_each(Enumerator* self, Block block) {
  if (block) complete_row(parts_of(self), new_array(), 0, block);
  return self;
}

Value product_size(Enumerator* self) {
  Value total = fixnum(1);
  for (const Value part : parts_of(self)->elements()) {
    const Value size = receiver_size(part, {});
    if (size == fixnum(0)) return size;
    total = is_number(size) && !total.is_nil() ? number_multiply(total, size) : kNil;
  }
  return total;
}

Value product(Value, Args parts, Keywords keywords, Block block) {
  keywords.permit({});
  Enumerator* rows = initialize_parts(allocate<Enumerator>(cProduct), parts);
  product_each(rows, block);
  return block ? nullptr : rows;
}

Generator* allocate_generator(Proc* body, bool is_native) {
  auto* generator = allocate<Generator>(cGenerator);
  generator->body = body;
  generator->is_native = is_native;
  return generator;
}

void define_generators() {
  cYielder = define_class<Yielder>("Yielder", cObject, cEnumerator);
  def(cYielder, "initialize",
      [](Yielder* self, Block block) { store(self, self->block, require_block(block)); });
  def(cYielder, "yield",
      [](Yielder* self, Args values) { return Block(self->block).call(values); });
  def(cYielder, "<<", [](Yielder* self, Value value) {
    Block(self->block)(value);
    return self;
  });
  def(cYielder, "to_proc", [](Yielder* self) {
    return make_proc([self](Args values, Block) { return Block(self->block).call(values); });
  });

  cGenerator = define_class<Generator>("Generator", cObject, cEnumerator);
  include_module(cGenerator, mEnumerable);
  def(cGenerator, "initialize",
      [](Generator* self, Block block) { store(self, self->body, require_block(block)); });
  def(cGenerator, "each", generate);

  cProducer = define_class<Producer>("Producer", cObject, cEnumerator, nullptr);
  def(cProducer, "each", produce_each);
  def_singleton(cEnumerator, "produce", produce);
}

}  // namespace

Value new_native_generator(Proc* body) { return allocate_generator(body, true); }

Value new_generator(Proc* body) { return allocate_generator(body, false); }

void define_enumerator_sources() {
  define_generators();

  cChain = define_class("Chain", cEnumerator, cEnumerator);
  def(cChain, "initialize", initialize_parts);
  def(cChain, "each", chain_each);
  def(cChain, "size", chain_size);
  def(mEnumerable, "chain", chain);
  def(cEnumerator, "+", [](Value self, Value other) { return chain(self, Args(&other, 1)); });

  cProduct = define_class("Product", cEnumerator, cEnumerator);
  def(cProduct, "initialize", initialize_parts);
  def(cProduct, "each", product_each);
  def(cProduct, "size", product_size);
  def_singleton(cEnumerator, "product", product);
}

}  // namespace rb
