#include "gc/verifier.h"

#include "gc/address_map.h"
#include "gc/block_pool.h"
#include "gc/tracer.h"
#include "platform/fatal.h"

namespace heddle::gc::verifier {
namespace {

// What may still be spent on checking, and what the last check cost.
constinit size_t credit = 0;
constinit size_t last_cost = 0;

class Checker final : public hd_tracer {
 public:
  explicit Checker(State dead) : dead_(dead) {}

  size_t cost() const { return cost_; }

  void check(const Slot& object) {
    if (!object.is(kOld) || object.is(dead_)) return;
    object_ = object;
    const hd_type& type = *object.span->type;
    const size_t size = object.span->object_size;
    if (type.layout != HD_LAYOUT_NO_POINTERS) cost_ += size;
    if (type.layout == HD_LAYOUT_CALLBACK) return type.trace(this, object.start, size);
    for_each_pointer(type, object.start, 0, size, [this](uintptr_t word) { check_pointer(word); });
  }

  void trace(const void* pointer) override { check_pointer(address_of(pointer)); }

  // A range outside the heap, such as a stack, may hold stale words.
  void trace_range(const void* start, size_t size) override {
    if (!address_map::find(start)) return;
    for_each_word(start, size, [this](uintptr_t word) { check_pointer(word); });
  }

 private:
  void check_pointer(uintptr_t address) const {
    const Slot target = address_map::find(address);
    if (!target || (target.is(kOld) && !target.is(dead_))) return;
    platform::fatal("heap verification: the %s object at %p points to the %s object at %p, %s",
                    name_of(*object_.span->type), static_cast<void*>(object_.start),
                    name_of(*target.span->type), static_cast<void*>(target.start),
                    target.is(dead_) ? "which was not marked: a store has no write barrier"
                                     : "which was freed: a root or a write barrier is missing");
  }

  const State dead_;
  Slot object_;
  size_t cost_ = 0;
};

}  // namespace

void check_heap(const Nursery& nursery, State dead) {
  Checker checker(dead);
  block_pool::for_each_block([&](Block& block) {
    if (!block.has_pointers) return;
    for (char* slot = block.start; slot != block.end(); slot += block.object_size) {
      checker.check({slot, &block, &state_at(slot)});
    }
  });
  const auto check_large = [&](const LargeList& objects) {
    for (LargeObject* object = objects.first(); object != nullptr; object = object->next) {
      checker.check({object->start, object, &object->state});
    }
  };
  check_large(nursery.large_objects);
  check_large(sweeper::old_large_objects());
  credit = 0;
  last_cost = checker.cost();
}

void check_heap_within(size_t bytes, const Nursery& nursery, State dead) {
  credit += bytes;
  if (credit >= last_cost) check_heap(nursery, dead);
}

void stop() { credit = last_cost = 0; }

}  // namespace heddle::gc::verifier
