// The constants and the seeding recurrences are those of the generator's 2002 definition.
#include "corelib/numeric/mersenne_twister.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace rb {
namespace {

constexpr size_t kMiddleWord = 397;
constexpr uint32_t kTwistMatrix = 0x9908B0DF;
constexpr uint32_t kTopBit = 0x80000000;

uint32_t scramble(uint32_t word, uint32_t multiplier) { return (word ^ (word >> 30)) * multiplier; }

uint32_t twist(uint32_t word, uint32_t following, uint32_t middle) {
  const uint32_t joined = (word & kTopBit) | (following & ~kTopBit);
  return middle ^ (joined >> 1) ^ ((joined & 1) * kTwistMatrix);
}

}  // namespace

void MersenneTwister::seed(uint32_t value) {
  state_[0] = value;
  for (uint32_t i = 1; i < kWords; ++i) state_[i] = scramble(state_[i - 1], 1812433253) + i;
  position_ = kWords;
}

void MersenneTwister::seed(std::span<const uint32_t> key) {
  seed(19650218);
  uint32_t i = 1;
  const auto advance = [&] {
    if (++i < kWords) return;
    state_[0] = state_[kWords - 1];
    i = 1;
  };
  for (size_t step = 0; step < std::max(kWords, key.size()); ++step, advance()) {
    const auto j = static_cast<uint32_t>(step % key.size());
    state_[i] = (state_[i] ^ scramble(state_[i - 1], 1664525)) + key[j] + j;
  }
  for (size_t step = 1; step < kWords; ++step, advance()) {
    state_[i] = (state_[i] ^ scramble(state_[i - 1], 1566083941)) - i;
  }
  state_[0] = kTopBit;
}

void MersenneTwister::regenerate() {
  size_t i = 0;
  for (; i < kWords - kMiddleWord; ++i) {
    state_[i] = twist(state_[i], state_[i + 1], state_[i + kMiddleWord]);
  }
  for (; i < kWords - 1; ++i) {
    state_[i] = twist(state_[i], state_[i + 1], state_[i + kMiddleWord - kWords]);
  }
  state_[i] = twist(state_[i], state_[0], state_[kMiddleWord - 1]);
}

uint32_t MersenneTwister::next() {
  // Read once, so that the index that is checked is the index that is used.
  const std::atomic_ref shared_position(position_);
  uint32_t position = shared_position.load(std::memory_order_relaxed);
  if (position >= kWords) {
    regenerate();
    position = 0;
  }
  shared_position.store(position + 1, std::memory_order_relaxed);
  uint32_t word = state_[position];
  word ^= word >> 11;
  word ^= (word << 7) & 0x9D2C5680;
  word ^= (word << 15) & 0xEFC60000;
  return word ^ (word >> 18);
}

double MersenneTwister::next_real() {
  const uint64_t high = next() >> 5;
  const uint64_t low = next() >> 6;
  return static_cast<double>(high << 26 | low) * 0x1p-53;
}

// Draws the high half first and rejects as early as it can, which fixes how many words are used.
uint64_t MersenneTwister::next_up_to(uint64_t limit) {
  if (limit == 0) return 0;
  const uint64_t mask = UINT64_MAX >> std::countl_zero(limit);
  while (true) {
    const uint64_t high = limit > UINT32_MAX ? (uint64_t{next()} << 32) & mask : 0;
    if (high > limit) continue;
    const uint64_t candidate = (high | next()) & mask;
    if (candidate <= limit) return candidate;
  }
}

}  // namespace rb
