// The slot sizes of blocks: one class per granule up to HD_INLINE_ALLOC_MAX, then a few medium
// ones.
#pragma once

#include <algorithm>
#include <array>

#include "gc/layout.h"

namespace heddle::gc {

// Each fills a block with little left over. Most leave room for a header before a power of two.
constexpr std::array<uint16_t, 16> kMediumSizes = {576,  640,  768,  896,  1056, 1296, 1552, 1808,
                                                   2176, 2720, 3264, 4096, 4672, 5456, 6544, 8192};

constexpr size_t kInlineClasses = HD_CURSORS_PER_TYPE;
constexpr size_t kSizeClasses = kInlineClasses + kMediumSizes.size();
constexpr size_t kMaxSlotSize = kMediumSizes.back();

// For 1 <= size <= kMaxSlotSize.
constexpr size_t size_class_of(size_t size) {
  if (size <= HD_INLINE_ALLOC_MAX) return (size - 1) / HD_GRANULE;
  const auto* medium = std::lower_bound(kMediumSizes.begin(), kMediumSizes.end(), size);
  return kInlineClasses + (medium - kMediumSizes.begin());
}

constexpr size_t slot_size_of(size_t size_class) {
  return size_class < kInlineClasses ? (size_class + 1) * HD_GRANULE
                                     : kMediumSizes[size_class - kInlineClasses];
}

}  // namespace heddle::gc
