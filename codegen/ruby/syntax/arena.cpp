// Bump allocation out of chunks.
#include "ruby/syntax/arena.h"

#include <algorithm>

namespace heddle::ruby {

void* Arena::allocate(size_t size) {
  constexpr size_t kChunkSize = size_t{64} << 10;
  constexpr size_t kAlignment = alignof(void*);
  size = (size + kAlignment - 1) & ~(kAlignment - 1);
  if (size > free_.size()) {
    const size_t chunk_size = std::max(size, kChunkSize);
    chunks_.push_back(std::make_unique_for_overwrite<std::byte[]>(chunk_size));
    free_ = {chunks_.back().get(), chunk_size};
  }
  void* memory = free_.data();
  free_ = free_.subspan(size);
  return memory;
}

std::string_view Arena::copy(std::string_view text) {
  if (text.empty()) return "";
  char* bytes = static_cast<char*>(allocate(text.size()));
  text.copy(bytes, text.size());
  return {bytes, text.size()};
}

}  // namespace heddle::ruby
