// Threads that are ready, by level: first in first out within each, and every operation O(1).
#pragma once

#include <bit>
#include <cstdint>

#include "heddle/priority.h"
#include "sched/wait_list.h"

namespace heddle::sched::priority {

using Level = uint16_t;
constexpr Level kNoLevel = 0;
// Above all of the program's, for the thread that shuts the runtime down.
constexpr Level kClosingLevel = HD_LEVEL_HIGHEST + 1;

constexpr bool is_level(uint64_t level) {
  return level >= HD_LEVEL_LOWEST && level <= HD_LEVEL_HIGHEST;
}

class LevelSet {
 public:
  static constexpr unsigned kWordBits = 64;
  static constexpr unsigned kWords = kClosingLevel / kWordBits + 1;
  static constexpr uint64_t bit_of(Level level) { return uint64_t{1} << level % kWordBits; }

  void add(Level level) { words_[level / kWordBits] |= bit_of(level); }
  void add_word(unsigned index, uint64_t bits) { words_[index] |= bits; }
  void remove(Level level) { words_[level / kWordBits] &= ~bit_of(level); }

  // The highest member below `limit`, or kNoLevel.
  Level highest(Level limit = kClosingLevel + 1) const {
    uint64_t mask = bit_of(limit) - 1;
    for (unsigned index = limit / kWordBits + 1; index-- > 0; mask = UINT64_MAX) {
      if (const uint64_t bits = words_[index] & mask) {
        return index * kWordBits + std::bit_width(bits) - 1;
      }
    }
    return kNoLevel;
  }

 private:
  uint64_t words_[kWords] = {};
};

class ReadyQueue {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  Level top(Level limit = kClosingLevel + 1) const { return occupied_.highest(limit); }
  const WaitList& at(Level level) const { return lists_[level]; }

  void add(Waiter& entry, Level level, bool in_front) {
    in_front ? lists_[level].push_front(entry) : lists_[level].push_back(entry);
    occupied_.add(level);
    ++size_;
  }

  void remove(Waiter& entry, Level level) {
    lists_[level].remove(entry);
    if (lists_[level].empty()) occupied_.remove(level);
    --size_;
  }

 private:
  size_t size_ = 0;
  LevelSet occupied_;
  WaitList lists_[kClosingLevel + 1];
};

}  // namespace heddle::sched::priority
