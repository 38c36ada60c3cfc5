// MT19937 (Matsumoto and Nishimura, 1998), the generator that defines Ruby's random sequences.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rb {

// Valid when zeroed, and holds no pointers. Threads that race on one generator may draw the same
// number twice, but never read outside its state.
class MersenneTwister {
 public:
  void seed(uint32_t value);
  void seed(std::span<const uint32_t> key);

  uint32_t next();

  // Uniform in [0, 1), from 53 bits.
  double next_real();

  // Uniform in [0, limit].
  uint64_t next_up_to(uint64_t limit);

  bool operator==(const MersenneTwister&) const = default;

 private:
  static constexpr size_t kWords = 624;

  void regenerate();

  uint32_t state_[kWords];
  uint32_t position_;
};

}  // namespace rb
