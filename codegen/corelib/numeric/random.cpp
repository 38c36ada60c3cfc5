// The class Random, Kernel#rand and Kernel#srand. How many words each call draws, and in what
// order, is part of the result: a seed must give the sequence that it gives in ruby.
#include "corelib/numeric/random.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>

#include "corelib/numeric/internal.h"
#include "corelib/numeric/mersenne_twister.h"
#include "corelib/range/range.h"
#include "heddle/seed.h"

namespace rb {
namespace {

constexpr int kWordBits = 32;

// A traced record; only the seed is a pointer.
struct Generator {
  Value seed;
  MersenneTwister twister;
};
hd_type generator_type = {.layout = HD_LAYOUT_POINTER_MAP, .name = "Generator", .pointer_map = 1};

struct Random : HeapObject {
  Generator* generator;  // Null until it is seeded.
};

Class* cRandom;
Random* default_random;  // A root.

// Under a seed there is one worker, and entropy is a function of the seed and of these.
uint32_t entropy_requests;
uint32_t forks;

void fill_from_run_seed(uint64_t seed, char* bytes, size_t size) {
  const uint32_t key[] = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> kWordBits),
                          entropy_requests++, forks};
  MersenneTwister twister{};
  twister.seed(key);
  std::generate_n(bytes, size, [&] { return static_cast<char>(twister.next()); });
}

void fill_with_entropy(char* bytes, size_t size) {
  if (uint64_t seed = 0; hd_seeded(&seed)) return fill_from_run_seed(seed, bytes, size);
  constexpr size_t kMostPerCall = 256;
  for (size_t done = 0; done < size; done += kMostPerCall) {
    if (getentropy(bytes + done, std::min(kMostPerCall, size - done)) != 0)
      raise_errno(HD_ERRNO, "getentropy");
  }
}

Value new_seed() {
  __int128_t bits;
  fill_with_entropy(reinterpret_cast<char*>(&bits), sizeof(bits));
  return integer_from_wide(bits < 0 ? ~bits : bits);
}

Generator* allocate_generator() {
  return static_cast<Generator*>(hd_alloc(&generator_type, sizeof(Generator)));
}

void reseed(Random* random, Value seed) {
  const std::span<uint32_t> key = integer_to_groups(seed, kWordBits);
  Generator* generator = allocate_generator();
  generator->seed = seed;
  if (key.size() == 1) {
    generator->twister.seed(key[0]);
  } else {
    // Ruby leaves out a top word of 1.
    generator->twister.seed(key.first(key.size() - (key.back() == 1 ? 1 : 0)));
  }
  store(random, random->generator, generator);
}

Generator* generator_of(Value receiver) {
  Random* random = is<Random>(receiver) ? as<Random>(receiver) : default_random;
  if (load(random->generator) == nullptr) [[unlikely]]
    reseed(random, new_seed());
  return load(random->generator);
}

MersenneTwister& twister_of(Value receiver) { return generator_of(receiver)->twister; }

// Uniform in [0, limit]. It draws from the top word down, and starts again once it is over.
Value integer_up_to(MersenneTwister& twister, Value limit) {
  if (limit.is_fixnum()) return fixnum(static_cast<int64_t>(twister.next_up_to(limit.as_fixnum())));
  const std::span<uint32_t> limits = integer_to_groups(limit, kWordBits);
  const std::span words(static_cast<uint32_t*>(allocate_untraced(limits.size_bytes())),
                        limits.size());
  bool at_limit = true;
  for (size_t index = limits.size(); index-- > 0;) {
    const bool is_top = index + 1 == limits.size();
    const uint32_t word =
        twister.next() & (is_top ? UINT32_MAX >> std::countl_zero(limits[index]) : UINT32_MAX);
    if (at_limit && word > limits[index]) {
      index = limits.size();
      continue;
    }
    at_limit = at_limit && word == limits[index];
    words[index] = word;
  }
  return integer_from_groups(words, kWordBits);
}

// Uniform in [0, 1].
double real_up_to_one(MersenneTwister& twister) {
  const uint64_t high = twister.next();
  const __uint128_t bits = high << kWordBits | twister.next();
  return static_cast<double>(static_cast<uint64_t>(bits * ((uint64_t{1} << 53) + 1) >> 64)) *
         0x1p-53;
}

double require_finite(double number) {
  if (!std::isfinite(number)) raise_errno(EDOM);
  return number;
}

// Nil if the range is empty.
Value draw_from_range(MersenneTwister& twister, const Range* range) {
  if (range->begin.is_nil() || range->end.is_nil()) raise_errno(EDOM);
  if (!responds_to(range->end, "-"_sym)) return kNil;
  const Value width = send(range->end, "-"_sym, range->begin);
  Value offset;
  if (is_integer(width)) {
    const Value limit = integer_subtract(width, fixnum(range->exclude_end ? 1 : 0));
    if (integer_sign(limit) < 0) return kNil;
    offset = integer_up_to(twister, limit);
  } else {
    const double scale = require_finite(to_double(width));
    if (scale < 0 || (scale == 0 && range->exclude_end)) return kNil;
    offset = float_new(
        scale == 0 ? 0
                   : scale * (range->exclude_end ? twister.next_real() : real_up_to_one(twister)));
  }
  return send(range->begin, "+"_sym, offset);
}

// Nil if there is nothing below the bound.
Value draw_below(MersenneTwister& twister, Value bound) {
  if (bound.is_fixnum() && bound.as_fixnum() > 0)
    return integer_up_to(twister, fixnum(bound.as_fixnum() - 1));
  if (is<Range>(bound)) return draw_from_range(twister, as<Range>(bound));
  if (is_float(bound)) {
    const double scale = require_finite(float_value(bound));
    return scale < 0 ? kNil : float_new((scale == 0 ? 1 : scale) * twister.next_real());
  }
  const Value count = bound.is_nil() ? bound : to_int(bound);
  if (count.is_nil() || integer_sign(count) <= 0) return kNil;
  return integer_up_to(twister, integer_subtract(count, fixnum(1)));
}

Value draw(Value self, Optional bound) {
  if (!bound.given()) return float_new(twister_of(self).next_real());
  const Value number = draw_below(twister_of(self), *bound);
  if (number.is_nil()) raise(eArgumentError, "invalid argument - %s", to_s_cstr(*bound));
  return number;
}

Value draw_leniently(Value self, Optional bound) {
  const Value number = bound.present() ? draw_below(twister_of(self), *bound) : kNil;
  return number.is_nil() ? draw(self, {}) : number;
}

Value kernel_rand(Value, Optional bound) {
  MersenneTwister& twister = twister_of(kNil);
  if (is<Range>(*bound)) return draw_from_range(twister, as<Range>(*bound));
  const Value count = bound.value_or(kNil).truthy() ? to_int(*bound) : fixnum(0);
  if (count == fixnum(0)) return float_new(twister.next_real());
  return draw_below(twister, integer_sign(count) < 0 ? integer_negate(count) : count);
}

Value seed_default(Value, Optional seed) {
  const Value previous = generator_of(kNil)->seed;
  reseed(default_random, seed.given() ? to_int(*seed) : new_seed());
  return previous;
}

String* allocate_bytes(int64_t size) {
  if (size < 0) raise(eArgumentError, "negative string size (or size too big)");
  return string_allocate(size, Encoding::kBinary);
}

String* draw_bytes(Value self, int64_t size) {
  String* string = allocate_bytes(size);
  MersenneTwister& twister = twister_of(self);
  uint32_t word = 0;
  for (int64_t i = 0; i < size; ++i, word >>= 8) {
    if (i % sizeof(word) == 0) word = twister.next();
    string->buffer->bytes()[i] = static_cast<char>(word);
  }
  return string;
}

String* entropy_bytes(Value, int64_t size) {
  String* string = allocate_bytes(size);
  fill_with_entropy(string->buffer->bytes(), size);
  return string;
}

void copy_state(Random* self, Random* original) {
  const Generator* source = generator_of(original);
  Generator* copy = allocate_generator();
  *copy = *source;
  store(self, self->generator, copy);
}

bool equals(Value self, Value other) {
  return is<Random>(other) && twister_of(self) == twister_of(other) &&
         equal(generator_of(self)->seed, generator_of(other)->seed);
}

bool is_builtin_source(Value source) {
  return source.is_nil() || source == cRandom || is<Random>(source);
}

}  // namespace

uint64_t random_below(Value source, uint64_t bound) {
  if (is_builtin_source(source)) return twister_of(source).next_up_to(bound - 1);
  const int64_t number = to_int64(send(source, "rand"_sym, integer_from_unsigned(bound)));
  if (number < 0) raise(eRangeError, "random number too small %ld", number);
  if (static_cast<uint64_t>(number) >= bound)
    raise(eRangeError, "random number too big %ld", number);
  return number;
}

void part_random_from_child() {
  if (hd_seeded(nullptr)) ++forks;
}

void reseed_default_random() { reseed(default_random, new_seed()); }

void define_random() {
  cRandom = define_class<Random>("Random", cObject);
  add_root(default_random);
  default_random = allocate<Random>(cRandom);
  def(cRandom, "initialize",
      [](Random* self, Optional seed) { reseed(self, seed.given() ? to_int(*seed) : new_seed()); });
  def(cRandom, "initialize_copy", copy_state);
  def(cRandom, "==", equals);
  // On the class itself, these use the process's generator.
  for (Class* owner : {cRandom, singleton_class_of(cRandom)}) {
    def(owner, "rand", draw);
    def(owner, "random_number", draw_leniently);
    def(owner, "bytes", draw_bytes);
    def(owner, "seed", [](Value self) { return generator_of(self)->seed; });
  }
  def_singleton(cRandom, "new_seed", [](Value) { return new_seed(); });
  def_singleton(cRandom, "urandom", entropy_bytes);
  def_singleton(cRandom, "srand", seed_default);
  def_module_function(mKernel, "srand", seed_default);
  def_module_function(mKernel, "rand", kernel_rand);
}

}  // namespace rb
