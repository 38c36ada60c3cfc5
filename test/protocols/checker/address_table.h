// Notes on addresses, for the length of one execution.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/scenario.h"

namespace heddle::checker {

// Clearing takes constant time, and neighbouring keys get neighbouring entries.
template <typename Note, size_t kCapacity>
class AddressTable {
 public:
  void clear() {
    ++edition_;
    size_ = 0;
  }

  // A new note is zeroed.
  Note& operator[](uintptr_t key) {
    constexpr size_t kStride = 1021;
    for (size_t index = key + (key / 8 * 0x9E3779B97F4A7C15 >> 40);; index += kStride) {
      Entry& entry = entries_[index % kCapacity];
      if (entry.edition != edition_) {
        require(++size_ < kCapacity, "the scenario touches too much memory for the checker");
        entry = {key, edition_};
      }
      if (entry.key == key) return entry.note;
    }
  }

 private:
  struct Entry {
    uintptr_t key;
    uint32_t edition;
    Note note;
  };

  std::vector<Entry> entries_{kCapacity};
  uint32_t edition_ = 1;
  size_t size_ = 0;
};

}  // namespace heddle::checker
