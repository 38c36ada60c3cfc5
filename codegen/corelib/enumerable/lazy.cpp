// Enumerator::Lazy. Each operation is a stage: a generator that walks the enumerator before it and
// yields onward. What a stage remembers lives on the stack of one run, so runs are independent.
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/hash/hash.h"
#include "corelib/numeric/arithmetic.h"

namespace rb {

Class* cLazy;

namespace {

// `run(out)` yields the stage's elements. `name` and `args` are for `inspect` and `size`.
template <class Run>
Enumerator* new_stage(Value source, Value name, Args args, SizeFunction size, const Run& run) {
  const Value generator = new_native_generator(make_proc([run](Args, Block out) {
    run(out);
    return kNil;
  }));
  Enumerator* stage = new_enumerator(generator, "each"_sym, {}, size, cLazy);
  assign_call(stage, stage->shown, DeferredCall::of(source, name, args));
  return stage;
}

// A stage that remembers nothing, and handles each element by `step(element, out)`.
template <class Step>
Enumerator* new_step(Value source, Value name, Args args, SizeFunction size, const Step& step) {
  return new_stage(source, name, args, size, [source, step](Block out) {
    each_element(source, [&](Element element) { step(element, out); });
  });
}

void check_block(Block block, const char* operation) {
  if (!block) raise(eArgumentError, "tried to call lazy %s without a block", operation);
}

Value lazy(Value self) {
  Enumerator* wrapper = new_enumerator(self, "each"_sym, {}, receiver_size, cLazy);
  assign_call(wrapper, wrapper->shown, DeferredCall::of(self, kNil, {}));
  return wrapper;
}

Enumerator* initialize(Enumerator* self, Value source, Optional size, Block block) {
  check_block(block, "new");
  const Value generator = new_generator(make_proc([source, block](Args args, Block) {
    const Value yielder = args[0];
    return send_with_block(source, "each"_sym, args.drop(1), [&](Args yielded) {
      Array* arguments = array_from(yielded);
      array_unshift(arguments, yielder);
      return block.call(arguments->elements());
    });
  }));
  store(self, self->size, checked_size(size.value_or(kNil)));
  self->size_function = nullptr;
  assign_call(self, self->shown, DeferredCall::of(source, "each"_sym, {}));
  assign_call(self, self->call, DeferredCall::of(generator, "each"_sym, {}));
  return self;
}

Value map(Value self, Block block) {
  check_block(block, "map");
  return new_step(self, "map"_sym, {}, receiver_size,
                  [block](Element element, Block out) { out(yield_spread(block, element)); });
}

Value filter_map(Value self, Block block) {
  check_block(block, "filter_map");
  return new_step(self, "filter_map"_sym, {}, nullptr, [block](Element element, Block out) {
    const Value mapped = yield_spread(block, element);
    if (mapped.truthy()) out(mapped);
  });
}

Value flat_map(Value self, Block block) {
  check_block(block, "flat_map");
  return new_step(self, "flat_map"_sym, {}, nullptr, [block](Element element, Block out) {
    const Value mapped = yield_spread(block, element);
    if (!is<Array>(mapped) && responds_to(mapped, "force"_sym) && responds_to(mapped, "each"_sym)) {
      each_element(mapped, [&](Element inner) { yield_spread(out, inner); });
    } else {
      array_each(array_destructure(mapped), out);
    }
  });
}

template <bool Wanted>
Value select(Value self, Block block) {
  const char* name = Wanted ? "select" : "reject";
  check_block(block, name);
  return new_step(self, intern(name), {}, nullptr, [block](Element element, Block out) {
    if (block(element.value).truthy() == Wanted) yield_spread(out, element);
  });
}

template <bool Wanted>
Value grep(Value self, Value pattern, Block block) {
  return new_step(self, Wanted ? "grep"_sym : "grep_v"_sym, Args(&pattern, 1), nullptr,
                  [pattern, block](Element element, Block out) {
                    if (case_equal(pattern, element) != Wanted) return;
                    yield_spread(out, block ? Element{block(element.value)} : element);
                  });
}

Value compact(Value self) {
  return new_step(self, "compact"_sym, {}, nullptr, [](Element element, Block out) {
    if (!element.value.is_nil()) yield_spread(out, element);
  });
}

Value size_after_take(Value source, Args args) {
  const Value size = receiver_size(source, {});
  return size.is_nil() || order_of(size, args[0]) < 0 ? size : args[0];
}

Value take(Value self, int64_t count) {
  if (count < 0) raise(eArgumentError, "attempt to take negative size");
  const Value argument = integer_new(count);
  return new_stage(self, "take"_sym, Args(&argument, 1), size_after_take, [self, count](Block out) {
    int64_t left = count;
    if (left == 0) return;
    each_while(self, [&](Element element) {
      yield_spread(out, element);
      return --left > 0;
    });
  });
}

Value take_while(Value self, Block block) {
  check_block(block, "take_while");
  return new_stage(self, "take_while"_sym, {}, nullptr, [self, block](Block out) {
    each_while(self, [&](Element element) {
      if (!yield_spread(block, element).truthy()) return false;
      yield_spread(out, element);
      return true;
    });
  });
}

Value size_after_drop(Value source, Args args) {
  const Value size = receiver_size(source, {});
  if (size.is_nil()) return size;
  return order_of(size, args[0]) < 0 ? fixnum(0) : send(size, "-"_sym, args[0]);
}

Value drop(Value self, int64_t count) {
  if (count < 0) raise(eArgumentError, "attempt to drop negative size");
  const Value argument = integer_new(count);
  return new_stage(self, "drop"_sym, Args(&argument, 1), size_after_drop, [self, count](Block out) {
    int64_t seen = 0;
    each_element(self, [&](Element element) {
      if (seen++ >= count) yield_spread(out, element);
    });
  });
}

Value drop_while(Value self, Block block) {
  check_block(block, "drop_while");
  return new_stage(self, "drop_while"_sym, {}, nullptr, [self, block](Block out) {
    bool keeping = false;
    each_element(self, [&](Element element) {
      keeping = keeping || !yield_spread(block, element).truthy();
      if (keeping) yield_spread(out, element);
    });
  });
}

Value uniq(Value self, Block block) {
  return new_stage(self, "uniq"_sym, {}, nullptr, [self, block](Block out) {
    Hash* seen = new_hash();
    each_element(self, [&](Element element) {
      const Value key = block ? block(element.value) : element.value;
      if (hash_add(seen, key, kTrue)) yield_spread(out, element);
    });
  });
}

Value zip(Value self, Args others, Block block) {
  if (block) return send_super(self, cLazy, "zip"_sym, others, block);
  Array* sources = zip_sources(others);
  return new_stage(self, "zip"_sym, others, receiver_size, [self, sources](Block out) {
    Zipper zipper(sources);
    each_element(self, [&](Value element) { out(zipper.next_row(element)); });
  });
}

Value with_index(Value self, Optional offset, Block block) {
  const Value start = offset.present() ? to_int(*offset) : fixnum(0);
  const auto run = [self, start, block](Block out) {
    Value index = start;
    each_element(self, [&](Value element) {
      if (block) block(element, index);
      out(block ? element : array_of(element, index));
      index = integer_add(index, fixnum(1));
    });
  };
  return new_stage(self, "with_index"_sym, Args(&start, 1), receiver_size, run);
}

// `lazy.to_enum(:map)` means the eager `map`, which Lazy's own hides.
Value to_enum(Value self, Args args, Block size) {
  const Value name = args.empty() ? "each"_sym : to_symbol(args[0]);
  const Args rest = args.empty() ? args : args.drop(1);
  const Method* method = find_method(cLazy, name);
  const bool hidden = method != nullptr && method->owner == cLazy;
  const Value receiver = hidden ? new_enumerator(self, "each"_sym) : self;
  Enumerator* enumerator = new_enumerator(receiver, name, rest, nullptr, cLazy);
  assign_call(enumerator, enumerator->shown, DeferredCall::of(self, name, rest));
  store(enumerator, enumerator->size, size.proc);
  return enumerator;
}

}  // namespace

void define_lazy() {
  cLazy = define_class("Lazy", cEnumerator, cEnumerator);
  def(mEnumerable, "lazy", lazy);
  def(cLazy, "initialize", initialize);
  def(cLazy, "lazy", [](Value self) { return self; });
  def(cLazy, "eager",
      [](Value self) { return new_enumerator(self, "each"_sym, {}, receiver_size); });
  def(cLazy, "force", collect_elements);
  def(cLazy, {"to_enum", "enum_for"}, to_enum);

  def(cLazy, {"map", "collect"}, map);
  def(cLazy, {"flat_map", "collect_concat"}, flat_map);
  def(cLazy, "filter_map", filter_map);
  def(cLazy, {"select", "filter", "find_all"}, select<true>);
  def(cLazy, "reject", select<false>);
  def(cLazy, "grep", grep<true>);
  def(cLazy, "grep_v", grep<false>);
  def(cLazy, "compact", compact);
  def(cLazy, "take", take);
  def(cLazy, "take_while", take_while);
  def(cLazy, "drop", drop);
  def(cLazy, "drop_while", drop_while);
  def(cLazy, "uniq", uniq);
  def(cLazy, "zip", zip);
  def(cLazy, "with_index", with_index);
}

}  // namespace rb
