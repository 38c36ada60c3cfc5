// Predicted types. A prediction chooses which guarded fast paths are emitted, so a wrong one costs
// time and never changes a result.
#pragma once

#include <cstdint>

namespace heddle::ruby {

// The kinds of value that an expression is expected to have, and those of its elements to a depth
// of seven. The empty type means that nothing is known; nil, true and false are not tracked.
class Type {
 public:
  enum Kind : uint8_t {
    kInteger = 1 << 0,
    kFloat = 1 << 1,
    kString = 1 << 2,
    kSymbol = 1 << 3,
    kArray = 1 << 4,
    kHash = 1 << 5,    // its elements are its values
    kRange = 1 << 6,   // or any other built-in that can only be enumerated
    kObject = 1 << 7,  // of a class that the program defines
  };

  constexpr Type() = default;
  constexpr Type(Kind kind) : bits_(kind) {}
  static constexpr Type container(Kind kind, Type element) {
    return from_bits(kind | element.bits_ << kBitsPerLevel);
  }
  // Says what the elements are, but not what holds them.
  static constexpr Type holding(Type element) { return from_bits(element.bits_ << kBitsPerLevel); }

  constexpr Type element() const { return from_bits(bits_ >> kBitsPerLevel); }
  constexpr Type without(Kind kind) const { return from_bits(bits_ & ~uint64_t{kind}); }
  constexpr bool is_unknown() const { return kinds() == 0; }
  constexpr bool has(Kind kind) const { return (bits_ & kind) != 0; }
  constexpr bool may_be(Kind kind) const { return is_unknown() || has(kind); }
  constexpr bool is_only(Kind kind) const { return kinds() == kind; }

  constexpr Type operator|(Type other) const { return from_bits(bits_ | other.bits_); }
  constexpr Type& operator|=(Type other) { return *this = *this | other; }
  constexpr bool operator==(const Type&) const = default;

 private:
  static constexpr int kBitsPerLevel = 8;

  static constexpr Type from_bits(uint64_t bits) {
    Type type;
    type.bits_ = bits;
    return type;
  }
  constexpr uint8_t kinds() const { return static_cast<uint8_t>(bits_); }

  uint64_t bits_ = 0;
};

}  // namespace heddle::ruby
