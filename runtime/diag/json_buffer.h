// JSON text in a buffer of fixed size. The caller sees to it that there is room.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "heddle/base.h"

namespace heddle::diag {

class JsonBuffer {
 public:
  static constexpr size_t kCapacity = size_t{64} << 10;
  // A Quoted is cut off here, and takes at most six times as much.
  static constexpr size_t kLongestString = 256;

  // Any bytes. Those that are not UTF-8 become U+FFFD.
  struct Quoted {
    std::string_view text;
  };
  // Nanoseconds, written as microseconds with three decimals.
  struct Microseconds {
    hd_time nanoseconds;
  };

  JsonBuffer& operator<<(std::string_view verbatim);
  JsonBuffer& operator<<(uint64_t number);
  JsonBuffer& operator<<(Quoted string);
  JsonBuffer& operator<<(Microseconds time);

  std::string_view text() const { return {bytes_, size_}; }
  size_t room() const { return kCapacity - size_; }
  void clear() { size_ = 0; }

 private:
  void put(char byte) { bytes_[size_++] = byte; }

  size_t size_ = 0;
  char bytes_[kCapacity];
};

}  // namespace heddle::diag
