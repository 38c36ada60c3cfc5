// Walking any Enumerable, with direct paths over arrays, integer ranges, hashes and sets.
#include "corelib/enumerable/traverse.h"

#include "corelib/enumerable/internals.h"
#include "corelib/hash/set.h"
#include "corelib/kernel/boot.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/range/methods.h"

namespace rb {
namespace {

// False if the source has to be asked.
bool traverse_directly(Value source, FunctionRef<bool(Element)> visit) {
  const bool is_collection =
      is<Array>(source) || is<Range>(source) || is<Hash>(source) || is<Set>(source);
  if (!is_collection || !has_builtin_each(source)) return false;
  if (is<Array>(source)) {
    each_while(as<Array>(source), visit);
  } else if (is<Range>(source)) {
    range_each(as<Range>(source), [&](Value member) { return visit({member}); });
  } else if (is<Hash>(source)) {
    hash_each(as<Hash>(source),
              [&](Value key, Value value) { return visit({array_of(key, value)}); });
  } else {
    hash_each(as<Set>(source)->members, [&](Value member, Value) { return visit({member}); });
  }
  return true;
}

}  // namespace

bool has_builtin_each(Value source) {
  const Method* each = find_method(class_of(source), "each"_sym);
  return each != nullptr && each->kind == MethodKind::kNative && each->name == "each"_sym;
}

bool spreads_pairs(Value source, Block block) {
  return is<Hash>(source) && proc_arity(block.proc) > 1 && has_builtin_each(source);
}

void traverse(Value source, FunctionRef<bool(Element)> visit, Args args) {
  if (args.empty() && traverse_directly(source, visit)) return;
  send_with_block(source, "each"_sym, args,
                  [&](Args yielded) { return visit(Element::from(yielded)) ? kNil : kStop; });
}

Array* collect_elements(Value source, Args args) {
  Array* elements = new_array(expected_size(source));
  const auto append = [&](Element element) {
    array_append(elements, element);
    return true;
  };
  if (args.empty() && traverse_directly(source, append)) return elements;
  // This block borrows nothing, so a generator may call it from threads of its own.
  send_args(source, "each"_sym, args, make_proc([elements](Args yielded, Block) {
              array_push(elements, Element::from(yielded));
              return kNil;
            }));
  // It may also have been kept, and the caller must have the array to itself.
  return array_dup(elements);
}

size_t expected_size(Value source) {
  if (is<Array>(source)) return as<Array>(source)->size();
  if (is<Hash>(source)) return hash_size(as<Hash>(source));
  if (is<Set>(source)) return hash_size(as<Set>(source)->members);
  Slice members{};
  if (!is<Range>(source) || !range_of_fixnums(as<Range>(source), &members)) return 0;
  // A walk over a vast range is likely to be broken off.
  constexpr int64_t kMostToReserve = 1 << 24;
  return members.count <= kMostToReserve ? members.count : 0;
}

Value receiver_size(Value receiver, Args) {
  const Value size = try_send(receiver, "size"_sym);
  return size.is_undef() ? kNil : size;
}

Value infinite_size(Value, Args) { return float_new(__builtin_inf()); }

Value cycle_size(Value receiver, Args args) {
  const Value size = receiver_size(receiver, {});
  if (size.is_nil() || size == fixnum(0)) return size;
  if (args.empty() || args[0].is_nil()) return infinite_size(receiver, args);
  const int64_t rounds = to_int64(args[0]);
  return rounds <= 0 ? fixnum(0) : send(size, "*"_sym, integer_new(rounds));
}

void init_enumerable() {
  define_enumerable_searches();
  define_enumerable_filters();
  define_enumerable_folds();
  define_enumerable_extremes();
  define_enumerable_groups();
  define_enumerable_iterators();
  define_enumerator();
  define_external_iteration();
  define_enumerator_sources();
  define_lazy();
  define_arithmetic_sequence();
}

}  // namespace rb
