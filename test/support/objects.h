// Heap objects for the collector's tests, and ways to watch them die.
//
// A stale word on a stack keeps an object alive. So a test handles the objects that it expects to
// die only in threads that have ended by then, and keeps their addresses in malloc memory.
#pragma once

#include <memory>

#include "support/green.h"

namespace heddle::test {

constexpr size_t kMiB = size_t{1} << 20;

struct Node {
  Node* left;
  Node* right;
  uintptr_t value;
};

inline constinit hd_type node_type = {
    .layout = HD_LAYOUT_POINTER_MAP, .name = "node", .pointer_map = 0b11};
inline constinit hd_type bytes_type = {.layout = HD_LAYOUT_NO_POINTERS, .name = "bytes"};
inline constinit hd_type array_type = {
    .layout = HD_LAYOUT_ARRAY, .name = "array", .element_map = 1, .element_words = 1};

inline Node* make_node(uintptr_t value, Node* left = nullptr, Node* right = nullptr) {
  auto* node = static_cast<Node*>(hd_alloc_inline(&node_type, sizeof(Node)));
  *node = {left, right, value};
  return node;
}

inline Node** make_array(size_t length) {
  return static_cast<Node**>(hd_alloc(&array_type, length * sizeof(Node*)));
}

inline void store(void* object, Node*& slot, Node* value) {
  hd_store_inline(object, reinterpret_cast<void**>(&slot), value);
}

// The values run from `length` down to 1.
inline Node* make_list(size_t length) {
  Node* list = nullptr;
  for (size_t i = 1; i <= length; ++i) list = make_node(i, list);
  return list;
}

inline bool is_list(const Node* list, size_t length) {
  for (; list != nullptr && list->value == length; list = list->left) --length;
  return list == nullptr && length == 0;
}

inline void make_garbage(size_t bytes) {
  for (size_t i = 0; i < bytes / HD_INLINE_ALLOC_MAX; ++i) {
    hd_alloc_inline(&bytes_type, HD_INLINE_ALLOC_MAX);
  }
}

inline void run_verified(Body body) { run({.workers = 2, .gc_verify = 1}, std::move(body)); }

inline hd_collection either_kind() { return GENERATE(HD_COLLECT_MINOR, HD_COLLECT_MAJOR); }

// Runs `body` on a stack that is gone afterwards. Its size is one that other threads do not use, so
// that none of them, such as the one for finalizers, inherits the stale words.
inline void elsewhere(Body body) { join(spawn(std::move(body), {.stack_size = kMiB / 2})); }

inline hd_gc_stats gc_stats() {
  hd_gc_stats stats = {.size = sizeof stats};
  hd_gc_get_stats(&stats);
  return stats;
}

inline uint64_t collections() {
  const hd_gc_stats stats = gc_stats();
  return stats.minor_collections + stats.major_collections;
}

// Tells whether an object is alive, without keeping it so.
class Watch {
 public:
  Watch() = default;
  Watch(const Watch&) = delete;
  ~Watch() { hd_handle_free(weak_); }

  template <typename T>
  T* operator()(T* object) {
    weak_ = hd_handle_create(hd_weak_create(object, nullptr));
    return object;
  }

  bool alive() const {
    bool alive = false;
    elsewhere([&] { alive = hd_weak_key(static_cast<hd_weak*>(hd_handle_get(weak_))) != nullptr; });
    return alive;
  }

 private:
  hd_handle* weak_ = nullptr;
};

}  // namespace heddle::test
