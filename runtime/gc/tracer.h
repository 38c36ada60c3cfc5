// Reads the pointers out of objects and ranges, for the marker and for the verifier.
#pragma once

#include <algorithm>
#include <bit>

#include "gc/layout.h"
#include "platform/sanitizers.h"

#ifdef HEDDLE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

// What trace callbacks report to.
struct hd_tracer {
  virtual void trace(const void* pointer) = 0;
  virtual void trace_range(const void* start, size_t size) = 0;

 protected:
  ~hd_tracer() = default;
};

namespace heddle::gc {

// The program wrote the word under whatever type it liked.
using Word [[gnu::may_alias]] = uintptr_t;

// For stacks and other ranges that are scanned blindly. They hold sanitizers' red zones, and a
// thread in a foreign call may be writing to them, though never a pointer that is the only one.
__attribute__((no_sanitize("address", "thread"))) inline uintptr_t load_blindly(uintptr_t address) {
#ifdef HEDDLE_ADDRESS_SANITIZER
  // Nothing writes to a red zone, so it would keep alive whatever an earlier frame left there.
  if (__asan_address_is_poisoned(reinterpret_cast<const void*>(address)) != 0) return 0;
#endif
  return *reinterpret_cast<const volatile Word*>(address);
}

template <typename Visit>
void for_each_word(const void* start, size_t size, Visit visit) {
  const uintptr_t end = address_of(start) + size;
  uintptr_t address = (address_of(start) + kWordSize - 1) & ~(kWordSize - 1);
  for (; address + kWordSize <= end; address += kWordSize) visit(load_blindly(address));
}

constexpr size_t kMapBits = 64;

// Which words of an object may be pointers, or 0 if a map cannot tell.
inline uint64_t pointer_map_of(const hd_type& type, size_t words) {
  if (words > kMapBits) return 0;
  const uint64_t all = ~uint64_t{0} >> (kMapBits - words);
  if (type.layout == HD_LAYOUT_TAGGED) return all;
  if (type.layout == HD_LAYOUT_POINTER_MAP) return type.pointer_map & all;
  if (type.layout != HD_LAYOUT_ARRAY) return 0;
  const size_t header = type.header_words;
  if (header >= words) return type.pointer_map & all;
  const auto first_bits = [](uint64_t map, size_t count) {
    return count < kMapBits ? map & ((uint64_t{1} << count) - 1) : map;
  };
  uint64_t map = first_bits(type.pointer_map, header);
  const uint64_t element = first_bits(type.element_map, type.element_words);
  for (size_t i = header; i < words; i += type.element_words) map |= element << i;
  return map & all;
}

// Visits words[i], for each i in [from, to) whose bit is set in `map`.
template <typename Visit>
void for_each_mapped_word(const Word* words, uint64_t map, size_t from, size_t to, Visit& visit) {
  if (from >= kMapBits) return;
  map &= ~uint64_t{0} << from;
  if (to < kMapBits) map &= (uint64_t{1} << to) - 1;
  for (; map != 0; map &= map - 1) visit(words[std::countr_zero(map)]);
}

template <typename Visit>
void for_each_array_pointer(const hd_type& type, const Word* words, size_t from, size_t to,
                            Visit& visit) {
  const size_t header = type.header_words;
  const size_t stride = type.element_words;
  for_each_mapped_word(words, type.pointer_map, from, std::min(to, header), visit);
  from = std::max(from, header);
  if (stride == 1) {
    if ((type.element_map & 1) == 0) return;
    for (size_t i = from; i < to; ++i) visit(words[i]);
    return;
  }
  for (size_t element = from - (from - header) % stride; element < to; element += stride) {
    for_each_mapped_word(words + element, type.element_map, std::max(from, element) - element,
                         std::min(to - element, stride), visit);
  }
}

// Visits the words that may be pointers between two byte offsets of an object with no callback.
template <typename Visit>
void for_each_pointer(const hd_type& type, const char* object, size_t from, size_t to,
                      Visit visit) {
  const auto* words = reinterpret_cast<const Word*>(object);
  from /= kWordSize;
  to /= kWordSize;
  if (type.layout == HD_LAYOUT_POINTER_MAP) {
    for_each_mapped_word(words, type.pointer_map, from, to, visit);
  } else if (type.layout == HD_LAYOUT_TAGGED) {
    const uintptr_t mask = type.tag_mask;
    const uintptr_t tag = type.pointer_tag;
    for (size_t i = from; i < to; ++i) {
      if ((words[i] & mask) == tag) visit(words[i]);
    }
  } else if (type.layout == HD_LAYOUT_ARRAY) {
    for_each_array_pointer(type, words, from, to, visit);
  }
}

}  // namespace heddle::gc
