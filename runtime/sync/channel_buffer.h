// The ring of values in a channel.
//
// A channel inside a heap object keeps its values in another heap object, which dies with it. Any
// other channel keeps them in the runtime's own memory, which is a root until it is destroyed.
#pragma once

#include <cstddef>

#include "heddle/gc.h"

namespace heddle::sync {

struct ChannelStorage {
  void** slots = nullptr;
  size_t size = 0;
  bool in_heap = false;

  // For the channel at `owner`. `slots` is null if memory ran out. A safepoint.
  static ChannelStorage allocate(const void* owner, size_t size);
  void release() const;
};

// Empty when zeroed. The channel's lock guards it.
class ChannelBuffer {
 public:
  size_t length() const { return length_; }
  bool full() const { return length_ == storage_.size; }
  size_t grown_size() const { return storage_.size == 0 ? 8 : 2 * storage_.size; }
  void* front() const { return storage_.slots[head_]; }

  void push_back(void* value) { put((head_ + length_++) & (storage_.size - 1), value); }

  void push_front(void* value) {
    head_ = (head_ - 1) & (storage_.size - 1);
    ++length_;
    put(head_, value);
  }

  void* pop_front() {
    void* value = storage_.slots[head_];
    storage_.slots[head_] = nullptr;
    head_ = (head_ + 1) & (storage_.size - 1);
    --length_;
    return value;
  }

  // Moves the values to `storage` if that is larger. Returns the storage that is left over.
  ChannelStorage grow_into(ChannelStorage storage);
  void release() { storage_.release(); }

 private:
  void put(size_t index, void* value) const {
    if (storage_.in_heap) {
      hd_store_inline(storage_.slots, &storage_.slots[index], value);
    } else {
      storage_.slots[index] = value;
    }
  }

  ChannelStorage storage_;
  size_t head_;
  size_t length_;
};

// At shutdown.
void free_channel_storage();

}  // namespace heddle::sync
