// The methods that reduce the elements to one value: inject, sum, and those that build a Hash.
#include <cmath>

#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/hash/methods.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/range/methods.h"

namespace rb {
namespace {

template <class Combine>
Value fold(Value self, Value total, const Combine& combine) {
  each_element(
      self, [&](Value element) { total = total.is_undef() ? element : combine(total, element); });
  return total.is_undef() ? kNil : total;
}

// Adds the leading fixnums of the array to `total`, if that is one, and says how many they were.
size_t add_leading_fixnums(Array* array, Value& total) {
  if (!total.is_fixnum()) return 0;
  __int128_t wide = total.as_fixnum();
  const size_t scanned = scan_fixnums(array, [&](int64_t term) {
    wide += term;
    return true;
  });
  total = integer_from_wide(wide);
  return scanned;
}

Value fold_by_adding(Value self, Value total) {
  if (!is<Array>(self) || !has_builtin_each(self) || !operators_are_builtin()) {
    return fold(self, total, add_values);
  }
  Array* array = as<Array>(self);
  if (total.is_undef() && array_at(array, 0).is_fixnum()) total = fixnum(0);
  const size_t scanned = add_leading_fixnums(array, total);
  array_each(
      array, [&](Value term) { total = total.is_undef() ? term : add_values(total, term); },
      scanned);
  return total.is_undef() ? kNil : total;
}

Value inject(Value self, Args args, Block block) {
  check_arity(args.size(), block ? 0 : 1, 2);
  if (block && args.size() < 2) return fold(self, args.empty() ? kUndef : args[0], block);
  const Value initial = args.size() == 2 ? args[0] : kUndef;
  const Value operation = to_symbol(args[args.size() - 1]);
  if (operation == "+"_sym) return fold_by_adding(self, initial);
  return fold(self, initial, [&](Value total, Value element) {
    return public_send_args(total, operation, Args(&element, 1));
  });
}

// Adds exactly while it has only Integers, with Kahan-Babuska compensation from the first Float on,
// and with `+` from the first thing that is no number.
class Summation {
 public:
  explicit Summation(Value initial) : total_(initial) {}

  void add(Value term) {
    if (compensating_ && term.is_flonum()) return add_float(term.as_flonum());
    add_any(term);
  }

  Value result() const { return compensating_ ? float_new(sum_ + error_) : total_; }

 private:
  void add_any(Value term) {
    if (compensating_) {
      if (is_number(term)) return add_float(to_double(term));
      total_ = result();
      compensating_ = false;
    } else if (total_.is_fixnum() && term.is_fixnum()) {
      total_ = integer_new(total_.as_fixnum() + term.as_fixnum());
      return;
    } else if ((is_float(term) || is_float(total_)) && is_number(term) && is_number(total_)) {
      compensating_ = true;
      sum_ = to_double(total_);
      error_ = 0;
      return add_float(to_double(term));
    }
    total_ = add_values(total_, term);
  }

  void add_float(double term) {
    const double next = sum_ + term;
    if (std::isfinite(sum_) && std::isfinite(term)) {
      error_ += std::fabs(sum_) >= std::fabs(term) ? (sum_ - next) + term : (term - next) + sum_;
    }
    sum_ = next;
  }

  Value total_;
  bool compensating_ = false;
  double sum_ = 0;
  double error_ = 0;
};

Value sum(Value self, Optional initial, Block block) {
  const Value start = initial.value_or(fixnum(0));
  if (!block && is<Range>(self) && is_integer(start)) {
    const Value total = range_integer_sum(as<Range>(self));
    if (!total.is_undef()) return integer_add(start, total);
  }
  Summation summation(start);
  // Only Array#sum gives back a Float that it added nothing to, so only there can it be -0.0.
  if (is_float(start)) summation.add(fixnum(0));
  each_element(self, [&](Value element) { summation.add(block ? block(element) : element); });
  return summation.result();
}

// Unlike Enumerable#sum, it adds the leading Integers up exactly, and takes them as one term.
Value array_sum_from_float(Array* self, Value start, Block block) {
  Summation summation(start);
  Value leading = fixnum(0);
  array_each(self, [&](Value element) {
    const Value term = block ? block(element) : element;
    if (!leading.is_undef()) [[unlikely]] {
      if (is_integer(term)) {
        leading = integer_add(leading, term);
        return;
      }
      summation.add(std::exchange(leading, kUndef));
    }
    summation.add(term);
  });
  if (!leading.is_undef()) summation.add(leading);
  return summation.result();
}

Value array_sum(Array* self, Optional initial, Block block) {
  Value start = initial.value_or(fixnum(0));
  if (is_float(start) && !self->empty()) return array_sum_from_float(self, start, block);
  const size_t scanned = block ? 0 : add_leading_fixnums(self, start);
  Summation summation(start);
  array_each(
      self, [&](Value element) { summation.add(block ? block(element) : element); }, scanned);
  return summation.result();
}

Hash* tally(Value self, Optional existing) {
  Hash* counts = existing.given() ? to_hash(*existing) : new_hash();
  check_frozen(counts);
  each_element(self, [&](Value element) { hash_increment(counts, element); });
  return counts;
}

Hash* group_by(Value self, Block block) {
  Hash* groups = new_hash();
  each_element(self, [&](Element element) {
    const Value key = yield_packed(block, element);
    const Value group = hash_lookup(groups, key);
    if (group.is_undef()) {
      hash_set(groups, key, array_of(element.value));
    } else {
      array_append(as<Array>(group), element);
    }
  });
  return groups;
}

Hash* to_h(Value self, Args args, Block block) {
  Hash* hash = new_hash(expected_size(self));
  const auto add = [&](Element element) {
    hash_store_pair(hash, block ? yield_spread(block, element) : element.value);
    return true;
  };
  traverse(self, add, args);
  return hash;
}

Hash* array_to_h(Array* self, Block block) {
  Hash* hash = new_hash(self->size());
  int64_t index = 0;
  array_each(self, [&](Value element) {
    if (block) {
      const bool apart = block.proc->is_lambda && proc_arity(block.proc) > 1 && is<Array>(element);
      element = apart ? block.call(as<Array>(element)->elements()) : block(element);
    }
    hash_store_pair(hash, element, index++);
  });
  return hash;
}

}  // namespace

void define_enumerable_folds() {
  def(mEnumerable, {"inject", "reduce"}, inject);
  def(mEnumerable, "sum", sum);
  def(cArray, "sum", array_sum);
  def(mEnumerable, "tally", tally);
  def_iterator<receiver_size>(mEnumerable, "group_by", group_by);
  def(mEnumerable, "to_h", to_h);
  def(cArray, "to_h", array_to_h);
}

}  // namespace rb
