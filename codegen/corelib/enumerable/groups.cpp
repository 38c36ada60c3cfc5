// The methods that cut the elements into runs: each_slice, each_cons, chunk and the slice_ family.
#include <algorithm>

#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/numeric/arithmetic.h"

namespace rb {
namespace {

Value slice_count(Value self, Args args) {
  const Value size = receiver_size(self, {});
  if (!is_integer(size)) return size;
  const Value length = to_int(args[0]);
  return integer_divide(integer_add(size, integer_subtract(length, fixnum(1))), length);
}

Value window_count(Value self, Args args) {
  const Value size = receiver_size(self, {});
  if (!is_integer(size)) return size;
  const Value windows = integer_add(integer_subtract(size, to_int(args[0])), fixnum(1));
  return integer_sign(windows) < 0 ? fixnum(0) : windows;
}

Value each_slice(Value self, Value length, Block block) {
  const int64_t wanted = to_int64(length);
  if (wanted <= 0) raise(eArgumentError, "invalid slice size");
  if (!block) return enumerator_for(self, "each_slice"_sym, Args(&length, 1), slice_count);
  Array* slice = nullptr;
  each_element(self, [&](Value element) {
    if (slice == nullptr) slice = new_array(std::min<size_t>(wanted, Array::kMaxEmbedded));
    array_append(slice, element);
    if (slice->size() == static_cast<size_t>(wanted)) block(std::exchange(slice, nullptr));
  });
  if (slice != nullptr) block(slice);
  return self;
}

Value each_cons(Value self, Value length, Block block) {
  const int64_t wanted = to_int64(length);
  if (wanted <= 0) raise(eArgumentError, "invalid size");
  if (!block) return enumerator_for(self, "each_cons"_sym, Args(&length, 1), window_count);
  Array* window = new_array();
  each_element(self, [&](Value element) {
    array_append(window, element);
    if (window->size() < static_cast<size_t>(wanted)) return;
    block(array_from(window->elements()));
    array_shift(window);
  });
  return self;
}

// The run that is being gathered.
class Run {
 public:
  bool empty() const { return elements_ == nullptr; }
  void add(Value element) {
    if (empty()) elements_ = new_array();
    array_append(elements_, element);
  }
  Array* take() { return std::exchange(elements_, nullptr); }
  void flush(Block out) {
    if (!empty()) out(take());
  }

 private:
  Array* elements_ = nullptr;
};

// An enumerator of runs, which `cut(out)` yields. That of a lazy enumerator is lazy.
template <class Cut>
Value enumerator_of_runs(Value self, const Cut& cut) {
  Value runs = new_generator_enumerator(make_proc([cut](Args, Block out) {
    cut(out);
    return kNil;
  }));
  return is_a(self, cLazy) ? send(runs, "lazy"_sym) : runs;
}

Value chunk(Value self, Block block) {
  return enumerator_of_runs(self, [self, block](Block out) {
    Run run;
    Value run_key;
    const auto flush = [&] {
      if (!run.empty()) out(array_of(run_key, run.take()));
    };
    each_element(self, [&](Value element) {
      const Value key = block(element);
      if (key.is_nil() || key == "_separator"_sym) return flush();
      const bool alone = key == "_alone"_sym;
      if (!alone && key.is_symbol() && symbol_name(key).starts_with('_')) {
        raise(eRuntimeError, "symbols beginning with an underscore are reserved");
      }
      if (run.empty() || alone || !same_value(run_key, key)) {
        flush();
        run_key = key;
      }
      run.add(element);
    });
    flush();
  });
}

// slice_when, or with `CutsWhen` false, chunk_while.
template <bool CutsWhen>
Value slice_between(Value self, Block block) {
  require_block(block);
  return enumerator_of_runs(self, [self, block](Block out) {
    Run run;
    Value previous;
    each_element(self, [&](Value element) {
      if (!run.empty() && block(previous, element).truthy() == CutsWhen) run.flush(out);
      run.add(element);
      previous = element;
    });
    run.flush(out);
  });
}

// slice_before, or with `Before` false, slice_after.
template <bool Before>
Value slice_at(Value self, Args args, Block block) {
  if (!Before && block && !args.empty()) raise(eArgumentError, "both pattern and block are given");
  check_arity(args.size(), block ? 0 : 1, block ? 0 : 1);
  const Value pattern = block ? kNil : args[0];
  return enumerator_of_runs(self, [self, pattern, block](Block out) {
    Run run;
    each_element(self, [&](Value element) {
      const bool marked = block ? block(element).truthy() : case_equal(pattern, element);
      if (marked && Before) run.flush(out);
      run.add(element);
      if (marked && !Before) run.flush(out);
    });
    run.flush(out);
  });
}

}  // namespace

void define_enumerable_groups() {
  def(mEnumerable, "each_slice", each_slice);
  def(mEnumerable, "each_cons", each_cons);
  def_iterator<receiver_size>(mEnumerable, "chunk", chunk);
  def(mEnumerable, "slice_when", slice_between<true>);
  def(mEnumerable, "chunk_while", slice_between<false>);
  def(mEnumerable, "slice_before", slice_at<true>);
  def(mEnumerable, "slice_after", slice_at<false>);
}

}  // namespace rb
