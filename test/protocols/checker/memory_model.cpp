#include "checker/memory_model.h"

#include "checker/address_table.h"
#include "checker/clock.h"
#include "checker/races.h"
#include "checker/trace.h"

namespace heddle::checker::memory_model {
namespace {

using machine::running;
using std::memory_order;

// A seq_cst fence makes stores visible without making them happen before anything.
struct View {
  Clock happened;
  Clock visible;

  void join(const View& other) {
    happened.join(other.happened);
    visible.join(other.visible);
  }
};

struct Thread {
  View view;
  View at_release_fence;
  View for_acquire_fence;
};

struct Store {
  uint64_t value;
  uint64_t history;
  View released;
  Clock first_seen;  // When each thread wrote it or first read it.

  bool hides_older_ones_from(const Clock& visible) const {
    bool seen = false;
    for (size_t lane = 0; lane < visible.size(); ++lane) seen |= first_seen[lane] <= visible[lane];
    return seen;
  }
};

struct Location {
  std::array<Store, 3> stores;  // The latest is first.
  unsigned count;
};

struct Model {
  std::array<Thread, kMaxThreads> threads;
  Clock fenced;  // What seq_cst fences have made visible, and the position in the total order.
  uint64_t fence_history;
  AddressTable<Location, 1 << 12> locations;
};

auto* const model = new Model;

Thread& self() { return model->threads[running]; }

void tick(unsigned thread) {
  View& view = model->threads[thread].view;
  view.visible[thread] = ++view.happened[thread];
}

bool acquires(memory_order order) {
  return order != memory_order::relaxed && order != memory_order::release;
}
bool releases(memory_order order) { return order >= memory_order::release; }

bool check_races(const Operation& operation, unsigned kind) {
  return races::access(operation.address, operation.size, kind | races::kAtomic,
                       self().view.happened, operation.code);
}

// An acquire counts before the race check, as a constructor's plain write is published that way.
Location& locate(const Operation& operation, uint64_t latest, bool reads, unsigned kind) {
  Location& location = model->locations[reinterpret_cast<uintptr_t>(operation.address)];
  const View before = self().view;
  if (reads && acquires(operation.order)) self().view.join(location.stores[0].released);
  const bool overwritten = check_races(operation, kind);
  self().view = before;
  if (overwritten || location.count == 0 || location.stores[0].value != latest) {
    location.stores[0] = {.value = latest};
    location.count = 1;
  }
  return location;
}

void see(Store& store, memory_order order) {
  store.first_seen[running] = std::min(store.first_seen[running], self().view.happened[running]);
  if (order == memory_order::seq_cst && store.first_seen[kTotalOrderLane] == kNever) {
    store.first_seen[kTotalOrderLane] = ++model->fenced[kTotalOrderLane];
  }
}

void read(Store& store, memory_order order) {
  see(store, order);
  (acquires(order) ? self().view : self().for_acquire_fence).join(store.released);
  machine::observe(store.history + store.value);
}

void write(Location& location, uint64_t value, memory_order order, View released) {
  released.join(releases(order) ? self().view : self().at_release_fence);
  const uint64_t history = machine::observe(location.stores[0].history);
  std::shift_right(location.stores.begin(), location.stores.end(), 1);
  location.count = std::min<unsigned>(location.count + 1, location.stores.size());
  location.stores[0] = {value, history, released};
  location.stores[0].first_seen.fill(kNever);
  see(location.stores[0], order);
}

void finish(const char* what, const Operation& operation, uint64_t value) {
  trace::add(what, value, operation.address, operation.code);
  tick(running);
}

}  // namespace

void reset() {
  model->threads = {};
  for (unsigned thread = 0; thread < kMaxThreads; ++thread) tick(thread);
  model->fenced = {};
  model->fence_history = 0;
  model->locations.clear();
  races::reset();
}

uint64_t load(const Operation& operation, uint64_t latest) {
  Location& location = locate(operation, latest, true, races::kRead);
  Clock visible = self().view.visible;
  if (operation.order == memory_order::seq_cst) visible.join(model->fenced);
  unsigned readable = 1;
  while (readable < location.count &&
         !location.stores[readable - 1].hides_older_ones_from(visible)) {
    ++readable;
  }
  const unsigned age = machine::choose(readable);
  Store& store = location.stores[age];
  read(store, operation.order);
  finish(age == 0 ? "load" : "DEVIATION: load an old value", operation, store.value);
  return store.value;
}

void failed_exchange(const Operation& operation, uint64_t latest) {
  read(locate(operation, latest, true, races::kRead).stores[0], operation.order);
  finish("fail to exchange", operation, latest);
}

void store(const Operation& operation, uint64_t latest, uint64_t value) {
  write(locate(operation, latest, false, races::kWrite), value, operation.order, {});
  finish("store", operation, value);
}

void update(const Operation& operation, uint64_t latest, uint64_t value) {
  Location& location = locate(operation, latest, true, races::kWrite);
  read(location.stores[0], operation.order);
  write(location, value, operation.order, location.stores[0].released);
  finish("update to", operation, value);
}

void fence(memory_order order) {
  Thread& thread = self();
  if (acquires(order)) thread.view.join(thread.for_acquire_fence);
  if (order == memory_order::seq_cst) {
    model->fenced.join(thread.view.visible);
    thread.view.visible = model->fenced;
    model->fence_history = machine::observe(model->fence_history);
  }
  if (releases(order)) thread.at_release_fence = thread.view;
  tick(running);
}

void plain_access(const void* address, size_t size, unsigned kind, const void* code) {
  races::access(address, size, kind, self().view.happened, code);
}

void synchronize(unsigned from, unsigned to) {
  model->threads[to].view.join(model->threads[from].view);
  tick(from);
}

}  // namespace heddle::checker::memory_model
