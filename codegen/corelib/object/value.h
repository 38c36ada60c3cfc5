// Value: any Ruby object in one 64-bit word.
//
//   ...xxx1  Integer of 63 bits (a fixnum)
//   ...xx10  Float whose exponent is not extreme (a flonum); others are boxed
//   ...x100  false (0x04), true (0x0c), undef (0x14), Symbol (id << 8 | 0x1c)
//   ...x000  nil (0), or a pointer to a HeapObject
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rb {

struct HeapObject;

struct Value {
  static constexpr uint64_t kFalseBits = 0x04;
  static constexpr uint64_t kTrueBits = 0x0c;
  static constexpr uint64_t kUndefBits = 0x14;
  static constexpr uint64_t kSymbolTag = 0x1c;
  static constexpr int kSymbolShift = 8;
  static constexpr uint64_t kFlonumBias = 0x2800000000000000;

  uint64_t bits = 0;

  constexpr Value() = default;
  // A null pointer becomes nil.
  Value(const HeapObject* object) : bits(reinterpret_cast<uintptr_t>(object)) {}

  static constexpr Value from_bits(uint64_t bits) {
    Value value;
    value.bits = bits;
    return value;
  }

  constexpr bool is_nil() const { return bits == 0; }
  constexpr bool is_undef() const { return bits == kUndefBits; }
  constexpr bool is_fixnum() const { return (bits & 1) != 0; }
  constexpr bool is_flonum() const { return (bits & 3) == 2; }
  constexpr bool is_symbol() const { return (bits & 0xff) == kSymbolTag; }
  constexpr bool is_heap() const { return (bits & 7) == 0 && bits != 0; }
  constexpr bool truthy() const { return (bits & ~kFalseBits) != 0; }

  constexpr int64_t as_fixnum() const { return static_cast<int64_t>(bits) >> 1; }
  constexpr double as_flonum() const {
    return __builtin_bit_cast(double, (bits >> 4 | bits << 60) - kFlonumBias);
  }
  constexpr uint32_t symbol_id() const { return static_cast<uint32_t>(bits >> kSymbolShift); }
  HeapObject* as_heap() const { return reinterpret_cast<HeapObject*>(bits); }

  // Identity, as in `equal?`.
  friend constexpr bool operator==(Value left, Value right) { return left.bits == right.bits; }
};

inline constexpr Value kNil;
inline constexpr Value kFalse = Value::from_bits(Value::kFalseBits);
inline constexpr Value kTrue = Value::from_bits(Value::kTrueBits);
// Marks what is absent: an unset variable, a missing argument. Ruby code never sees it.
inline constexpr Value kUndef = Value::from_bits(Value::kUndefBits);

inline constexpr int64_t kFixnumMax = INT64_MAX >> 1;
inline constexpr int64_t kFixnumMin = INT64_MIN >> 1;

constexpr Value boolean(bool condition) { return condition ? kTrue : kFalse; }
constexpr bool fits_fixnum(int64_t number) { return number >= kFixnumMin && number <= kFixnumMax; }

// `number` must fit.
constexpr Value fixnum(int64_t number) {
  return Value::from_bits(static_cast<uint64_t>(number) << 1 | 1);
}

// The flonum for `number`, or kUndef if it needs a box.
constexpr Value try_flonum(double number) {
  const uint64_t biased = __builtin_bit_cast(uint64_t, number) + Value::kFlonumBias;
  const Value value = Value::from_bits(biased << 4 | biased >> 60);
  return value.is_flonum() ? value : kUndef;
}

// Symbols live for ever. None of these functions is a safepoint.
Value intern(std::string_view name);
// The symbol if it exists already, or else kUndef.
Value find_symbol(std::string_view name);
// A NUL follows the text.
std::string_view symbol_name(Value symbol);
inline const char* symbol_cstr(Value symbol) { return symbol_name(symbol).data(); }
// Ids run from 0 to symbol_count() - 1.
uint32_t symbol_count();
constexpr Value symbol_from_id(uint32_t id) {
  return Value::from_bits(uint64_t{id} << Value::kSymbolShift | Value::kSymbolTag);
}

template <size_t Size>
struct SymbolLiteral {
  char text[Size] = {};
  constexpr SymbolLiteral(const char (&literal)[Size]) {
    for (size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
};

Value intern_into(uint64_t* cache, std::string_view name);

// "each"_sym is :each, interned on first use.
template <SymbolLiteral Literal>
Value operator""_sym() {
  static uint64_t cache;
  const uint64_t bits = __atomic_load_n(&cache, __ATOMIC_ACQUIRE);
  if (bits != 0) [[likely]]
    return Value::from_bits(bits);
  return intern_into(&cache, {Literal.text, sizeof(Literal.text) - 1});
}

}  // namespace rb
