// Objects too big for a block. Their memory is the platform allocator's.
#pragma once

#include "gc/layout.h"

namespace heddle::gc {

// A list through LargeObject::next that can take over another in constant time.
class LargeList {
 public:
  bool empty() const { return first_ == nullptr; }
  LargeObject* first() const { return first_; }
  void push(LargeObject& object);
  LargeObject* pop();
  void take_all(LargeList& other);

 private:
  LargeObject* first_ = nullptr;
  LargeObject* last_ = nullptr;
};

namespace large_objects {

// More could never be in memory at once, though the OS may promise it.
size_t max_size();

// A young, zeroed object. Null if memory ran out.
LargeObject* create(const hd_type& type, size_t size);
// Gives its pages back to the OS if the allocator already has `bytes_to_keep` of freed ones.
void destroy(LargeObject& object, size_t bytes_to_keep);
// At shutdown.
void destroy_all(LargeList& objects);

size_t bytes_in_use();
// How much has ever been given back to the OS.
size_t bytes_discarded();

}  // namespace large_objects
}  // namespace heddle::gc
