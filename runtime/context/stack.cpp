#include "context/stack.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "platform/allocator.h"
#include "platform/footprint.h"
#include "platform/futex.h"
#include "platform/virtual_memory.h"

namespace heddle::context {
namespace {

// An mprotect guard costs two of a process's 65,530 mappings. Stacks past this budget go without a
// guard, and rely on polls and the reserve alone.
constexpr size_t kMprotectGuardBudget = 12'000;

constexpr size_t kFirstArenaSize = size_t{4} << 20;
constexpr size_t kLargestArenaSize = size_t{4} << 30;
constexpr size_t kArenasPerLimit = 64;  // So that none takes much that another class may need.
constexpr size_t kMaxArenas = 8192;

struct Arena {
  char* start;
  size_t size;
  bool kept;

  bool contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < size;
  }
};

struct ClassPool {
  platform::Vector<char*> warm;  // May have resident pages; most recently freed last.
  platform::Vector<char*> cold;
  size_t unneeded = 0;  // The fewest that `warm` has held since it was last aged.
  size_t doomed = 0;    // This many at the start of `warm` are to be trimmed; at most `unneeded`.
  size_t carved = 0;    // Both vectors have room for this many, so freeing never allocates.
  char* uncarved = nullptr;
  char* arena_end = nullptr;
};

struct Pool {
  platform::RankedLock<platform::LockRank::kLeaf> lock;
  ClassPool classes[kStackClasses];
  size_t mprotect_guards = 0;
  bool force_mprotect = false;
  // Append-only under the lock; the release store of the count publishes an entry.
  std::atomic<size_t> arena_count{0};
  Arena arenas[kMaxArenas];
};
constinit platform::Immortal<Pool> pool;

size_t guard_size() { return std::max(platform::page_size(), size_t{16} << 10); }

size_t stack_bytes(StackClass size_class) {
  return platform::round_up(kStackReserve + (kSmallestStack << size_class), platform::page_size());
}

// The odd page keeps the hot tops of neighbouring stacks out of each other's cache sets.
size_t stride_of(StackClass size_class) {
  return guard_size() + stack_bytes(size_class) + platform::page_size();
}

// Each stretch of neighbours takes one call, which leaves the guards between them in place.
void discard(std::span<char*> lows, StackClass size_class) {
  std::ranges::sort(lows);
  for (size_t first = 0, end = 1; first < lows.size(); first = end++) {
    while (end < lows.size() && lows[end] == lows[end - 1] + stride_of(size_class)) ++end;
    platform::discard_memory(lows[first], lows[end - 1] - lows[first] + stack_bytes(size_class));
  }
}

// Each arena doubles the class's address space, or gets what a limit on it still allows.
bool add_arena(ClassPool& stacks, size_t stride) {
  const size_t index = pool->arena_count.load(std::memory_order_relaxed);
  if (index == kMaxArenas) return false;
  const size_t wanted =
      std::min(std::clamp(stacks.carved * stride, kFirstArenaSize, kLargestArenaSize),
               platform::address_space_limit() / kArenasPerLimit);
  for (size_t count = std::max<size_t>(wanted / stride, 1); count > 0; count /= 2) {
    if (!platform::may_grow_by(count * stride)) continue;
    auto* start = static_cast<char*>(platform::map_memory(count * stride));
    if (start == nullptr) continue;
    platform::forbid_huge_pages(start, count * stride);
    pool->arenas[index] = {start, count * stride, false};
    pool->arena_count.store(index + 1, std::memory_order_release);
    stacks.uncarved = start;
    stacks.arena_end = start + count * stride;
    stacks.warm.reserve(std::bit_ceil(stacks.carved + count));
    stacks.cold.reserve(std::bit_ceil(stacks.carved + count));
    return true;
  }
  return false;
}

// Returns the `low` of a new stack, which has no guard yet.
char* carve(ClassPool& stacks, StackClass size_class) {
  const size_t stride = stride_of(size_class);
  if (stacks.uncarved == stacks.arena_end && !add_arena(stacks, stride)) return nullptr;
  ++stacks.carved;
  stacks.uncarved += stride;
  return stacks.uncarved - stack_bytes(size_class);
}

void guard(char* low) {
  char* start = low - guard_size();
  if (!pool->force_mprotect && platform::install_guard(start, guard_size())) return;
  const std::lock_guard held(pool->lock);
  if (pool->mprotect_guards < kMprotectGuardBudget &&
      platform::protect_as_guard(start, guard_size())) {
    ++pool->mprotect_guards;
  }
}

}  // namespace

bool StackCache::refill(Shelf& shelf, StackClass size_class) {
  ClassPool& stacks = pool->classes[size_class];
  std::unique_lock held(pool->lock);
  if (auto& source = stacks.warm.empty() ? stacks.cold : stacks.warm; !source.empty()) {
    shelf.count = std::min<size_t>(source.size(), kShelfSize / 2);
    std::copy(source.end() - shelf.count, source.end(), shelf.stacks);
    source.resize(source.size() - shelf.count);
    stacks.unneeded = std::min(stacks.unneeded, stacks.warm.size());
    stacks.doomed = std::min(stacks.doomed, stacks.unneeded);
    return true;
  }
  const size_t batch = std::clamp<size_t>(stacks.carved / 8, 1, kShelfSize / 2);
  while (shelf.count < batch) {
    char* low = carve(stacks, size_class);
    if (low == nullptr) break;
    shelf.stacks[shelf.count++] = low;
  }
  held.unlock();
  std::for_each(shelf.stacks, shelf.stacks + shelf.count, guard);
  return shelf.count != 0;
}

void StackCache::spill(Shelf& shelf, StackClass size_class, unsigned count) {
  {
    const std::lock_guard held(pool->lock);
    auto& warm = pool->classes[size_class].warm;
    warm.insert(warm.end(), shelf.stacks, shelf.stacks + count);
  }
  std::copy(shelf.stacks + count, shelf.stacks + shelf.count, shelf.stacks);
  shelf.count -= count;
}

void StackCache::empty_into_pool() {
  for (StackClass size_class = 0; size_class < kStackClasses; ++size_class) {
    Shelf& shelf = shelves_[size_class];
    if (shelf.count != 0) spill(shelf, size_class, shelf.count);
  }
}

bool age_stack_pool() {
  const std::lock_guard held(pool->lock);
  bool more = false;
  for (ClassPool& stacks : pool->classes) {
    stacks.doomed = std::exchange(stacks.unneeded, stacks.warm.size());
    more = more || stacks.warm.size() > stacks.doomed;
  }
  return more;
}

bool trim_stack_pool() {
  constexpr size_t kMostPerCall = 1024;  // Bounds the time that the lock is held.
  const std::lock_guard held(pool->lock);
  for (StackClass size_class = 0; size_class < kStackClasses; ++size_class) {
    ClassPool& stacks = pool->classes[size_class];
    const size_t count = std::min(stacks.doomed, kMostPerCall);
    if (count == 0) continue;
    stacks.doomed -= count;
    stacks.unneeded -= count;
    const auto batch = stacks.warm.begin() + stacks.doomed;
    discard({batch, count}, size_class);
    stacks.cold.insert(stacks.cold.end(), batch, batch + count);
    stacks.warm.erase(batch, batch + count);
    return true;
  }
  return false;
}

bool is_stack_memory(const void* address) {
  const size_t count = pool->arena_count.load(std::memory_order_acquire);
  return std::any_of(pool->arenas, pool->arenas + count,
                     [&](const Arena& arena) { return arena.contains(address); });
}

bool is_guard_of(Stack stack, const void* address) {
  return Arena{stack.low - guard_size(), guard_size(), false}.contains(address);
}

void keep_stack_mapped(Stack stack) {
  const std::lock_guard held(pool->lock);
  for (size_t i = 0; i < pool->arena_count.load(); ++i) {
    if (pool->arenas[i].contains(stack.low)) pool->arenas[i].kept = true;
  }
}

void keep_all_stacks_mapped() {
  const std::lock_guard held(pool->lock);
  for (size_t i = 0; i < pool->arena_count.load(); ++i) pool->arenas[i].kept = true;
}

void unmap_stacks() {
  const std::lock_guard held(pool->lock);
  for (size_t i = pool->arena_count.exchange(0); i-- > 0;) {
    const Arena& arena = pool->arenas[i];
    if (!arena.kept) platform::unmap_memory(arena.start, arena.size);
  }
  for (ClassPool& stacks : pool->classes) stacks = {};
  pool->mprotect_guards = 0;
}

void use_mprotect_guards(bool enabled) { pool->force_mprotect = enabled; }

}  // namespace heddle::context
