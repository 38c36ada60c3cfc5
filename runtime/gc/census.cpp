// Walking and counting the objects that a major collection has left.
#include <algorithm>

#include "gc/block_pool.h"
#include "gc/collection.h"
#include "gc/sweeper.h"
#include "heddle/stats.h"
#include "sched/current.h"
#include "sched/world.h"

namespace heddle::gc {
namespace {

// Once the sweep is finished, the survivors are exactly the old objects. Other threads may run
// between the two pauses, but what they allocate is young.
void for_each_survivor(const char* caller, FunctionRef<void(char*, const Span&)> visit) {
  sched::green_thread(caller);
  collection::collect(collection::Cause::kMajorRequest);
  sweeper::finish();  // While the other workers still run.
  sched::pause([&] {
    sweeper::finish();
    block_pool::for_each_block([&](Block& block) {
      for (char* slot = block.start; slot != block.end(); slot += block.object_size) {
        if ((state_at(slot) & kOld) != 0) visit(slot, block);
      }
    });
    for (LargeObject* object = sweeper::old_large_objects().first(); object != nullptr;
         object = object->next) {
      visit(object->start, *object);
    }
  });
}

}  // namespace
}  // namespace heddle::gc

using namespace heddle::gc;

void hd_heap_walk(hd_heap_visitor visit, void* data) {
  for_each_survivor(__func__, [&](char* object, const Span& span) {
    visit(object, span.type, span.object_size, data);
  });
}

size_t hd_heap_census(hd_census_entry* entries, size_t capacity) {
  Vector<hd_census_entry> by_type(HD_MAX_TYPES);
  for_each_survivor(__func__, [&](char* /*object*/, const Span& span) {
    hd_census_entry& entry = by_type[index_of(*span.type)];
    entry = {span.type, entry.count + 1, entry.bytes + span.object_size};
  });
  std::erase_if(by_type, [](const hd_census_entry& entry) { return entry.count == 0; });
  std::ranges::sort(by_type, [](const hd_census_entry& a, const hd_census_entry& b) {
    return std::pair(b.bytes, index_of(*a.type)) < std::pair(a.bytes, index_of(*b.type));
  });
  std::copy_n(by_type.begin(), std::min(capacity, by_type.size()), entries);
  return by_type.size();
}
