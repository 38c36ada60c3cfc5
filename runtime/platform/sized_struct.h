// The C ABI's structs that start with their own size, so that they can grow at the end.
#pragma once

#include <algorithm>
#include <cstring>

namespace heddle::platform {

// Has zeros for the fields that the caller's version lacks, and for all if `given` is null.
template <typename Struct>
Struct read_sized(const Struct* given) {
  if (given == nullptr) return {};
  if (given->size >= sizeof(Struct)) return *given;
  Struct whole{};
  std::memcpy(&whole, given, given->size);
  return whole;
}

// Fills in the fields that the caller's version has, but for its size.
template <typename Struct>
void write_sized(Struct& target, Struct whole) {
  whole.size = target.size;
  std::memcpy(&target, &whole, std::min(target.size, sizeof whole));
}

}  // namespace heddle::platform
