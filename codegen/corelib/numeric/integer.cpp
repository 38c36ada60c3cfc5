// Integer arithmetic. Big operands are handed to GMP as read-only views of their limbs. Sums and
// products are computed straight into a new Bignum; other results are copied out of GMP's memory.
#include "corelib/numeric/integer.h"

#include <gmp.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <new>
#include <numeric>

#include "corelib/numeric/floor_division.h"
#include "corelib/numeric/internal.h"
#include "corelib/numeric/number_text.h"
#include "corelib/object/error.h"
#include "corelib/object/library_call.h"
#include "corelib/string/builder.h"

namespace rb {
namespace {

static_assert(GMP_NUMB_BITS == 64);

// Beyond this a result is refused.
constexpr uint64_t kMaxBits = uint64_t{1} << 33;

mp_limb_t* limbs_of(Bignum* bignum) { return reinterpret_cast<mp_limb_t*>(bignum + 1); }

Bignum* allocate_bignum(size_t limbs) {
  return allocate_leaf<Bignum>(cInteger, limbs * sizeof(mp_limb_t));
}

// Raises NoMemoryError before GMP spends time and memory on a result that the heap would refuse.
void check_room_for(uint64_t bits) {
  constexpr uint64_t kWorthChecking = uint64_t{1} << 26;
  if (bits >= kWorthChecking) allocate_untraced(bits / 8);
}

// GMP itself would abort the process. Unwinding through it leaks that operation's temporaries.
void* reallocate_for_gmp(void* memory, size_t /*old_size*/, size_t size) {
  void* moved = std::realloc(memory, size);
  if (moved == nullptr) throw std::bad_alloc();
  return moved;
}

// GMP keeps temporaries on the stack, 104 KB at most as measured. Below kManyLimbs they fit in the
// stack's reserve. From kLongLimbs on, an operation can take long enough to delay a collection.
constexpr size_t kGmpStack = size_t{128} << 10;
constexpr size_t kManyLimbs = 128;
constexpr size_t kLongLimbs = 16384;

template <class Work>
[[gnu::always_inline]] inline bool has_memory_for(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

[[gnu::noinline]] bool run_large(size_t limbs, FunctionRef<void()> work) {
  bool succeeded = false;
  const auto attempt = [&] { succeeded = has_memory_for(work); };
  call_with_stack(kGmpStack, [&] { limbs < kLongLimbs ? attempt() : call_as_foreign(attempt); });
  return succeeded;
}

// For every call of GMP that may allocate. `limbs` says about how large the operation is.
template <class Work>
[[gnu::always_inline]] inline void run_gmp(size_t limbs, const Work& work) {
  // With a copy for the rare path, what `work` captures stays in registers on the common one.
  if (!(limbs < kManyLimbs ? has_memory_for(work) : run_large(limbs, Work(work))))
    raise_no_memory();
}

size_t limb_count(Value integer) {
  return integer.is_fixnum() ? 1 : std::abs(as<Bignum>(integer)->signed_size);
}

// Gives a new Bignum its size, or returns the fixnum that it equals.
Value normalize(Bignum* bignum, mp_size_t size, bool negative) {
  const mp_limb_t* limbs = limbs_of(bignum);
  while (size > 0 && limbs[size - 1] == 0) --size;
  if (size == 0) return fixnum(0);
  if (size == 1 && limbs[0] <= static_cast<mp_limb_t>(kFixnumMax) + (negative ? 1 : 0)) {
    const auto magnitude = static_cast<int64_t>(limbs[0]);
    return fixnum(negative ? -magnitude : magnitude);
  }
  bignum->signed_size = negative ? -size : size;
  bignum->header |= HeapObject::kFrozenBit;
  return bignum;
}

// Any Integer as GMP sees it. It points into the Bignum, and so keeps it alive.
class Operand {
 public:
  explicit Operand(Value integer) {
    if (integer.is_fixnum()) {
      const int64_t number = integer.as_fixnum();
      small_ = std::abs(number);
      *view_ = {0, int{number > 0} - int{number < 0}, &small_};
    } else {
      Bignum* bignum = as<Bignum>(integer);
      *view_ = {0, static_cast<int>(bignum->signed_size), limbs_of(bignum)};
    }
  }
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  operator mpz_srcptr() const { return view_; }
  const mp_limb_t* limbs() const { return view_->_mp_d; }
  mp_size_t size() const { return std::abs(view_->_mp_size); }
  bool negative() const { return view_->_mp_size < 0; }

 private:
  mp_limb_t small_ = 0;
  mpz_t view_;
};

// Runs `operation(result)`, and moves the result into the collected heap.
template <class Operation>
Value compute(size_t limbs, const Operation& operation) {
  struct Temporary {
    Temporary() { mpz_init(number); }
    ~Temporary() { mpz_clear(number); }
    mpz_t number;
  } result;
  run_gmp(limbs, [&] { operation(result.number); });
  if (mpz_fits_slong_p(result.number)) return integer_new(mpz_get_si(result.number));
  const size_t size = mpz_size(result.number);
  Bignum* bignum = allocate_bignum(size);
  std::copy_n(mpz_limbs_read(result.number), size, limbs_of(bignum));
  return normalize(bignum, static_cast<mp_size_t>(size), mpz_sgn(result.number) < 0);
}

Value compute(void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), Value left, Value right) {
  const Operand first(left);
  const Operand second(right);
  return compute(first.size() + second.size(),
                 [&](mpz_ptr result) { operation(result, first, second); });
}

// `right` is taken with the sign given.
Value add_signed(const Operand& left, const Operand& right, bool right_negative) {
  const bool left_is_larger = left.size() != right.size()
                                  ? left.size() > right.size()
                                  : mpn_cmp(left.limbs(), right.limbs(), left.size()) >= 0;
  const Operand& larger = left_is_larger ? left : right;
  const Operand& smaller = left_is_larger ? right : left;
  const mp_size_t size = larger.size();
  Bignum* result = allocate_bignum(size + 1);
  mp_limb_t* limbs = limbs_of(result);
  if (left.negative() == right_negative) {
    limbs[size] = mpn_add(limbs, larger.limbs(), size, smaller.limbs(), smaller.size());
  } else {
    mpn_sub(limbs, larger.limbs(), size, smaller.limbs(), smaller.size());
  }
  return normalize(result, size + 1, left_is_larger ? left.negative() : right_negative);
}

bool both_fixnums(Value left, Value right) { return left.is_fixnum() && right.is_fixnum(); }

// Whether it is in 0...2**64.
bool is_word(Value integer) {
  return integer.is_fixnum() ? integer.as_fixnum() >= 0 : as<Bignum>(integer)->signed_size == 1;
}

// Whether it is a Bignum that divides 2**64, so that a remainder is some of the low bits.
bool is_word_modulus(Value integer) {
  if (integer.is_fixnum()) return false;
  Bignum* bignum = as<Bignum>(integer);
  const mp_limb_t* limbs = limbs_of(bignum);
  return bignum->signed_size == 1 ? std::has_single_bit(limbs[0])
                                  : bignum->signed_size == 2 && limbs[0] == 0 && limbs[1] == 1;
}

// `base` is less than `modulus`. `Wide` holds the product of two such numbers.
template <class Wide>
int64_t power_modulo(uint64_t base, uint64_t exponent, uint64_t modulus) {
  uint64_t power = modulus == 1 ? 0 : 1;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) power = Wide{power} * base % modulus;
    base = Wide{base} * base % modulus;
  }
  return static_cast<int64_t>(power);
}

void check_divisor(Value divisor) {
  if (divisor == fixnum(0)) raise_zero_division();
}

}  // namespace

void init_bignums() {
  mp_set_memory_functions([](size_t size) { return reallocate_for_gmp(nullptr, 0, size); },
                          reallocate_for_gmp, nullptr);
}

Value integer_from_wide(__int128_t number) {
  if (number >= kFixnumMin && number <= kFixnumMax) return fixnum(static_cast<int64_t>(number));
  const __uint128_t magnitude = number < 0 ? -static_cast<__uint128_t>(number) : number;
  Bignum* bignum = allocate_bignum(2);
  limbs_of(bignum)[0] = static_cast<mp_limb_t>(magnitude);
  limbs_of(bignum)[1] = static_cast<mp_limb_t>(magnitude >> 64);
  return normalize(bignum, 2, number < 0);
}

Value integer_from_double(double number) {
  if (std::fabs(number) < 0x1p62) return fixnum(static_cast<int64_t>(number));
  if (std::isnan(number)) raise(eFloatDomainError, "NaN");
  if (std::isinf(number)) raise(eFloatDomainError, number < 0 ? "-Infinity" : "Infinity");
  return compute(1, [&](mpz_ptr result) { mpz_set_d(result, number); });
}

Value integer_from_digits(std::string_view digits, int base, bool negative) {
  constexpr size_t kDigitsThatFitAnyBase = 24;
  if (digits.size() <= kDigitsThatFitAnyBase) {
    __int128_t number = 0;
    for (const char digit : digits) {
      if (digit != '_') number = number * base + ascii::digit_value(digit);
    }
    return integer_from_wide(negative ? -number : number);
  }
  StringBuilder text;
  if (negative) text.append('-');
  for (const char digit : digits) {
    if (digit != '_') text.append(digit);
  }
  const char* terminated = string_cstr(text.finish());
  constexpr size_t kFewestDigitsPerLimb = 12;
  return compute(digits.size() / kFewestDigitsPerLimb,
                 [&](mpz_ptr result) { mpz_set_str(result, terminated, base); });
}

std::span<uint32_t> integer_to_groups(Value integer, int bits) {
  const Operand operand(integer);
  const size_t count = (mpz_sizeinbase(operand, 2) + bits - 1) / bits;
  auto* groups = static_cast<uint32_t*>(allocate_untraced(count * sizeof(uint32_t)));
  mpz_export(groups, nullptr, -1, sizeof(uint32_t), 0, 32 - bits, operand);
  return {groups, count};
}

Value integer_from_groups(std::span<const uint32_t> groups, int bits) {
  return compute(groups.size() / 2, [&](mpz_ptr result) {
    mpz_import(result, groups.size(), -1, sizeof(uint32_t), 0, 32 - bits, groups.data());
  });
}

bool integer_to_int64(Value integer, int64_t* result) {
  const Operand operand(integer);
  if (!mpz_fits_slong_p(operand)) return false;
  *result = mpz_get_si(operand);
  return true;
}

uint64_t integer_low_bits(Value integer) {
  if (integer.is_fixnum()) return integer.as_fixnum();
  const Operand operand(integer);
  return operand.negative() ? -operand.limbs()[0] : operand.limbs()[0];
}

// GMP truncates. Here the top 64 bits, with a last bit that stands for all below, round as the
// whole number would.
double integer_to_double(Value integer) {
  if (integer.is_fixnum()) return static_cast<double>(integer.as_fixnum());
  const Operand operand(integer);
  const mp_limb_t* top = operand.limbs() + operand.size() - 1;
  const int shift = std::countl_zero(*top);
  const __uint128_t window =
      (static_cast<__uint128_t>(*top) << 64 | (operand.size() > 1 ? top[-1] : 0)) << shift;
  const int64_t exponent = (operand.size() - 1) * 64 - shift;
  const bool inexact = static_cast<int64_t>(mpz_scan1(operand, 0)) < exponent;
  const uint64_t leading = static_cast<uint64_t>(window >> 64) | (inexact ? 1 : 0);
  const double magnitude = std::scalbln(static_cast<double>(leading), exponent);
  return operand.negative() ? -magnitude : magnitude;
}

void append_integer(StringBuilder& out, Value integer, int base) {
  constexpr size_t kLongestFixnum = 64;
  const size_t start = out.size();
  if (integer.is_fixnum()) {
    char* text = out.extend(kLongestFixnum);
    return out.truncate(
        start + (std::to_chars(text, text + kLongestFixnum, integer.as_fixnum(), base).ptr - text));
  }
  const Operand operand(integer);
  char* text = out.extend(mpz_sizeinbase(operand, base) + 2);
  run_gmp(operand.size(), [&] { mpz_get_str(text, base, operand); });
  out.truncate(start + std::strlen(text));
}

int integer_sign(Value integer) {
  const int64_t indicator =
      integer.is_fixnum() ? integer.as_fixnum() : as<Bignum>(integer)->signed_size;
  return int{indicator > 0} - int{indicator < 0};
}

int integer_compare(Value left, Value right) {
  const int64_t order = both_fixnums(left, right) ? left.as_fixnum() - right.as_fixnum()
                                                  : mpz_cmp(Operand(left), Operand(right));
  return int{order > 0} - int{order < 0};
}

int integer_compare_double(Value integer, double number) {
  if (integer.is_fixnum() && std::abs(integer.as_fixnum()) < int64_t{1} << 53) {
    const auto exact = static_cast<double>(integer.as_fixnum());
    return int{exact > number} - int{exact < number};
  }
  const int order = mpz_cmp_d(Operand(integer), number);
  return int{order > 0} - int{order < 0};
}

uint64_t bignum_hash(const Bignum* integer) {
  const Operand operand(integer);
  const std::string_view bytes(reinterpret_cast<const char*>(operand.limbs()),
                               operand.size() * sizeof(mp_limb_t));
  return hash_bytes(bytes) + (operand.negative() ? 2 : 0);
}

Value integer_add(Value left, Value right) {
  if (both_fixnums(left, right)) return integer_new(left.as_fixnum() + right.as_fixnum());
  return add_signed(Operand(left), Operand(right), integer_sign(right) < 0);
}

Value integer_subtract(Value left, Value right) {
  if (both_fixnums(left, right)) return integer_new(left.as_fixnum() - right.as_fixnum());
  return add_signed(Operand(left), Operand(right), integer_sign(right) > 0);
}

Value integer_multiply(Value left, Value right) {
  if (both_fixnums(left, right))
    return integer_from_wide(__int128_t{left.as_fixnum()} * right.as_fixnum());
  if (left == fixnum(0) || right == fixnum(0)) return fixnum(0);
  const Operand first(left);
  const Operand second(right);
  const Operand& longer = first.size() >= second.size() ? first : second;
  const Operand& shorter = first.size() >= second.size() ? second : first;
  const mp_size_t size = longer.size() + shorter.size();
  if (static_cast<uint64_t>(size) > kMaxBits / GMP_NUMB_BITS) raise_no_memory();
  Bignum* product = allocate_bignum(size);
  const mp_limb_t* long_limbs = longer.limbs();
  const mp_limb_t* short_limbs = shorter.limbs();
  const mp_size_t short_size = shorter.size();
  // A product with one limb needs no temporaries, and takes no longer than a sum.
  run_gmp(short_size == 1 ? 1 : size, [=] {
    if (long_limbs == short_limbs) return mpn_sqr(limbs_of(product), long_limbs, short_size);
    mpn_mul(limbs_of(product), long_limbs, size - short_size, short_limbs, short_size);
  });
  return normalize(product, size, first.negative() != second.negative());
}

Value integer_divide(Value left, Value right) {
  check_divisor(right);
  if (both_fixnums(left, right))
    return integer_new(floor_divide(left.as_fixnum(), right.as_fixnum()));
  if (right.is_fixnum() && integer_sign(left) == integer_sign(right)) {
    const Operand dividend(left);
    Bignum* quotient = allocate_bignum(dividend.size());
    mpn_divrem_1(limbs_of(quotient), 0, dividend.limbs(), dividend.size(),
                 std::abs(right.as_fixnum()));
    return normalize(quotient, dividend.size(), false);
  }
  return compute(mpz_fdiv_q, left, right);
}

Value integer_modulo(Value left, Value right) {
  check_divisor(right);
  if (both_fixnums(left, right)) return fixnum(floor_modulo(left.as_fixnum(), right.as_fixnum()));
  if (right.is_fixnum() && right.as_fixnum() > 0) {
    return fixnum(static_cast<int64_t>(mpz_fdiv_ui(Operand(left), right.as_fixnum())));
  }
  if (is_word_modulus(right)) {
    return integer_from_unsigned(integer_low_bits(left) & (integer_low_bits(right) - 1));
  }
  return compute(mpz_fdiv_r, left, right);
}

Value integer_negate(Value integer) { return integer_subtract(fixnum(0), integer); }

Value integer_and(Value left, Value right) {
  if (both_fixnums(left, right)) return fixnum(left.as_fixnum() & right.as_fixnum());
  // A mask of up to 64 bits, as hash functions and generators apply after every product.
  if (is_word(left) || is_word(right)) {
    return integer_from_unsigned(integer_low_bits(left) & integer_low_bits(right));
  }
  return compute(mpz_and, left, right);
}

Value integer_or(Value left, Value right) {
  if (both_fixnums(left, right)) return fixnum(left.as_fixnum() | right.as_fixnum());
  if (is_word(left) && is_word(right))
    return integer_from_unsigned(integer_low_bits(left) | integer_low_bits(right));
  return compute(mpz_ior, left, right);
}

Value integer_xor(Value left, Value right) {
  if (both_fixnums(left, right)) return fixnum(left.as_fixnum() ^ right.as_fixnum());
  if (is_word(left) && is_word(right))
    return integer_from_unsigned(integer_low_bits(left) ^ integer_low_bits(right));
  return compute(mpz_xor, left, right);
}

Value integer_shift(Value integer, int64_t count) {
  if (integer == fixnum(0)) return integer;
  if (count > -64 && count < 64 && (integer.is_fixnum() || is_word(integer))) {
    const __int128_t number =
        integer.is_fixnum() ? __int128_t{integer.as_fixnum()} : integer_low_bits(integer);
    return integer_from_wide(count >= 0 ? number << count : number >> -count);
  }
  if (count > static_cast<int64_t>(kMaxBits)) raise(eRangeError, "shift width too big");
  if (count > 0) check_room_for(count);
  return compute(1, [&](mpz_ptr result) {
    if (count >= 0) return mpz_mul_2exp(result, Operand(integer), count);
    mpz_fdiv_q_2exp(result, Operand(integer), -static_cast<uint64_t>(count));
  });
}

Value integer_power(Value base, uint64_t exponent) {
  if (base == fixnum(2) && exponent < 127) return integer_from_wide(__int128_t{1} << exponent);
  const uint64_t base_bits = mpz_sizeinbase(Operand(base), 2);
  if (base_bits == 1) {
    return exponent == 0 || (base == fixnum(-1) && exponent % 2 == 0) ? fixnum(1) : base;
  }
  if (exponent > kMaxBits / base_bits) raise(eArgumentError, "exponent is too large");
  if (base.is_fixnum() && exponent * base_bits < 127) {
    __int128_t power = 1;
    for (uint64_t bit = std::bit_floor(exponent); bit != 0; bit >>= 1) {
      power *= power;
      if ((exponent & bit) != 0) power *= base.as_fixnum();
    }
    return integer_from_wide(power);
  }
  check_room_for(exponent * (base_bits - 1));
  return compute(exponent * base_bits / GMP_NUMB_BITS,
                 [&](mpz_ptr result) { mpz_pow_ui(result, Operand(base), exponent); });
}

Value integer_power_modulo(Value base, Value exponent, Value modulus) {
  if (both_fixnums(exponent, modulus)) {
    const uint64_t residue = integer_modulo(base, modulus).as_fixnum();
    const uint64_t divisor = modulus.as_fixnum();
    return fixnum(divisor <= UINT32_MAX
                      ? power_modulo<uint64_t>(residue, exponent.as_fixnum(), divisor)
                      : power_modulo<__uint128_t>(residue, exponent.as_fixnum(), divisor));
  }
  // It multiplies for each bit of the exponent.
  const size_t effort = limb_count(base) + limb_count(modulus) * integer_bit_length(exponent);
  return compute(effort, [&](mpz_ptr result) {
    mpz_powm(result, Operand(base), Operand(exponent), Operand(modulus));
  });
}

Value integer_gcd(Value left, Value right) {
  if (both_fixnums(left, right)) return integer_new(std::gcd(left.as_fixnum(), right.as_fixnum()));
  return compute(mpz_gcd, left, right);
}

Value integer_sqrt(Value integer) {
  if (integer.is_fixnum() && integer.as_fixnum() < int64_t{1} << 52) {
    return fixnum(static_cast<int64_t>(std::sqrt(static_cast<double>(integer.as_fixnum()))));
  }
  return compute(limb_count(integer), [&](mpz_ptr result) { mpz_sqrt(result, Operand(integer)); });
}

uint64_t integer_bit_length(Value integer) {
  if (integer_sign(integer) < 0) integer = integer_subtract(fixnum(-1), integer);
  if (integer.is_fixnum()) return std::bit_width(static_cast<uint64_t>(integer.as_fixnum()));
  return mpz_sizeinbase(Operand(integer), 2);
}

}  // namespace rb
