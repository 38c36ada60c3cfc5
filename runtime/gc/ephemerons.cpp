#include "gc/ephemerons.h"

#include <unordered_map>

#include "gc/address_map.h"
#include "gc/mark_team.h"

struct hd_weak {
  void* key;
  void* value;
};

namespace heddle::gc::ephemerons {
namespace {

constinit hd_type weak_type = {
    .layout = HD_LAYOUT_NO_POINTERS, .name = "ephemeron", .flags = HD_TYPE_NO_END_POINTERS};

struct Lists {
  platform::Lock lock;  // Guards `recent` between pauses.
  Vector<hd_weak*> recent;
  Vector<hd_weak*> old;
};

constinit Global<Lists> lists;

// Finds the fixed point in linear time, however ephemerons are chained. One that cannot be decided
// yet flags the unmarked object that it waits for, itself or its key, and the marker that reaches
// that object reports it.
class Resolver {
 public:
  explicit Resolver(State unmarked) : unmarked_(unmarked) {}

  void consider(const hd_weak* weak) {
    if (weak->value == nullptr || must_wait(weak, weak) || must_wait(weak, weak->key)) return;
    mark_team::leader().trace(weak->value);
  }

  void run_to_fixed_point(FunctionRef<void(char*)> on_marked) {
    for (bool progress = true; progress;) {
      mark_team::mark();
      progress = false;
      while (char* object = mark_team::take_awaited_object()) {
        while (auto waiter = waiting_.extract(object)) consider(waiter.mapped());
        on_marked(object);
        progress = true;
      }
    }
  }

 private:
  bool must_wait(const hd_weak* weak, const void* object) {
    const Slot slot = address_map::find(object);
    if (!slot.is(unmarked_)) return false;
    *slot.state |= kAwaited;
    waiting_.emplace(slot.start, weak);
    return true;
  }

  const State unmarked_;
  std::unordered_multimap<char*, const hd_weak*, std::hash<char*>, std::equal_to<>,
                          platform::Allocator<std::pair<char* const, const hd_weak*>>>
      waiting_;
};

}  // namespace

void resolve(Scope scope, State unmarked) {
  if (scope == Scope::kAll) move_all(lists->recent, lists->old);
  Vector<hd_weak*>& candidates = scope == Scope::kAll ? lists->old : lists->recent;
  if (candidates.empty()) return;

  Resolver resolver(unmarked);
  for (const hd_weak* weak : candidates) resolver.consider(weak);
  resolver.run_to_fixed_point([](char* /*object*/) {});

  std::erase_if(candidates, [unmarked](hd_weak* weak) {
    if (address_map::find(weak).is(unmarked)) return true;
    if (!address_map::find(weak->key).is(unmarked)) return false;
    *weak = {};
    return true;
  });
  move_all(lists->recent, lists->old);
}

void mark_values(State unmarked, FunctionRef<void(char* object)> on_marked) {
  move_all(lists->recent, lists->old);
  Resolver resolver(unmarked);
  for (const hd_weak* weak : lists->old) resolver.consider(weak);
  resolver.run_to_fixed_point(on_marked);
}

void stop() { lists.reset(); }

}  // namespace heddle::gc::ephemerons

hd_weak* hd_weak_create(void* key, void* value) {
  using namespace heddle::gc::ephemerons;
  auto* weak = static_cast<hd_weak*>(hd_alloc(&weak_type, sizeof(hd_weak)));
  if (weak == nullptr) return nullptr;
  *weak = {key, value};
  const std::lock_guard guard(lists->lock);
  lists->recent.push_back(weak);
  return weak;
}

void* hd_weak_key(const hd_weak* weak) { return weak->key; }

void* hd_weak_value(const hd_weak* weak) { return weak->value; }
