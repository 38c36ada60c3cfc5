#include "gc/address_map.h"

#include "gc/global.h"
#include "platform/futex.h"
#include "platform/virtual_memory.h"

namespace heddle::gc::address_map {

constinit uint8_t* regions = nullptr;

namespace {

constexpr size_t kGranulesPerLeaf = kChunkSize / kLargeGranule;
constexpr size_t kLeavesPerBranch = 4096;

struct Leaf {
  std::atomic<LargeObject*> owners[kGranulesPerLeaf];
};

struct Branch {
  std::atomic<Leaf*> leaves[kLeavesPerBranch];
};

struct Tree {
  platform::Lock growth_lock;
  std::atomic<Branch*> branches[kRegionCount / kLeavesPerBranch];
};

constinit Global<Tree> tree;

template <typename Node>
Node* ensure_node(std::atomic<Node*>& link) {
  if (Node* node = link.load(std::memory_order_acquire)) return node;
  const std::lock_guard guard(tree->growth_lock);
  if (link.load() == nullptr) link.store(static_cast<Node*>(platform::map_memory(sizeof(Node))));
  return link.load();
}

bool ensure_leaf(size_t region) {
  if (region >= kRegionCount) return false;
  Branch* branch = ensure_node(tree->branches[region / kLeavesPerBranch]);
  if (branch == nullptr || ensure_node(branch->leaves[region % kLeavesPerBranch]) == nullptr) {
    return false;
  }
  if (load_relaxed(regions[region]) == kForeign) store_relaxed(regions[region], kHasLargeObjects);
  return true;
}

// Null if the tree does not reach that far.
std::atomic<LargeObject*>* owner_link(uintptr_t address) {
  const size_t region = address / kChunkSize;
  Branch* branch = tree->branches[region / kLeavesPerBranch].load(std::memory_order_acquire);
  if (branch == nullptr) return nullptr;
  Leaf* leaf = branch->leaves[region % kLeavesPerBranch].load(std::memory_order_acquire);
  return leaf != nullptr ? &leaf->owners[address % kChunkSize / kLargeGranule] : nullptr;
}

void set_owner(const Span& span, LargeObject* owner) {
  for (size_t offset = 0; offset < span.object_size; offset += kLargeGranule) {
    owner_link(address_of(span.start) + offset)->store(owner, std::memory_order_release);
  }
}

}  // namespace

bool start() {
  regions = static_cast<uint8_t*>(platform::map_memory(kRegionCount));
  if (regions != nullptr) platform::forbid_huge_pages(regions, kRegionCount);
  return regions != nullptr;
}

void stop() {
  for (const auto& link : tree->branches) {
    Branch* branch = link.load();
    if (branch == nullptr) continue;
    for (const auto& leaf : branch->leaves) {
      if (leaf.load() != nullptr) platform::unmap_memory(leaf.load(), sizeof(Leaf));
    }
    platform::unmap_memory(branch, sizeof(Branch));
  }
  tree.reset();
  if (regions != nullptr) platform::unmap_memory(regions, kRegionCount);
  regions = nullptr;
}

bool add(const Chunk& chunk) {
  const size_t region = address_of(&chunk) / kChunkSize;
  if (region >= kRegionCount) return false;
  store_relaxed(regions[region], kChunk);
  return true;
}

bool add(LargeObject& object) {
  const uintptr_t start = address_of(object.start);
  const size_t last_region = (start + object.object_size - 1) / kChunkSize;
  for (size_t region = start / kChunkSize; region <= last_region; ++region) {
    if (!ensure_leaf(region)) return false;
  }
  set_owner(object, &object);
  return true;
}

void remove(const LargeObject& object) { set_owner(object, nullptr); }

LargeObject* large_object_at(uintptr_t address) {
  const std::atomic<LargeObject*>* link = owner_link(address);
  return link != nullptr ? link->load(std::memory_order_acquire) : nullptr;
}

}  // namespace heddle::gc::address_map

void* hd_gc_object_start(const void* pointer) {
  using namespace heddle::gc::address_map;
  return regions != nullptr ? find(pointer).start : nullptr;
}
