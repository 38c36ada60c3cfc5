#include "sched/thread_table.h"

#include <algorithm>
#include <memory>
#include <span>

#include "platform/allocator.h"
#include "platform/virtual_memory.h"

namespace heddle::sched {
namespace {

constexpr uint32_t kSlabRecords = 128;
constexpr uint32_t kMaxSlabs = kMaxThreads / kSlabRecords;

// The counts in a record that must never go back, since stale readers compare them.
struct Serials {
  uint32_t generation = 0;
  uint32_t dependence = 0;
  uint64_t wait_state = 0;
};

struct DiscardedSlab {
  uint32_t first;
  Serials highest;
};

struct Table {
  platform::Lock lock;
  platform::Vector<Thread*> free;  // Has room for every record, so freeing never allocates.
  platform::Vector<DiscardedSlab> discarded;
  uint32_t last_generation = 0;  // The highest that an earlier run of the runtime used.
  // Append-only under the lock; the release store of the count publishes a slab.
  std::atomic<uint32_t> record_count{0};
  Thread* slabs[kMaxSlabs];
};
constinit platform::Immortal<Table> table;

size_t slab_bytes() {
  return platform::round_up(kSlabRecords * sizeof(Thread), platform::page_size());
}

// Frees the records of a slab that is new or was discarded.
void stock(Thread* slab, uint32_t first, const Serials& serials) {
  for (uint32_t i = kSlabRecords; i-- > 0;) {
    Thread& record = slab[i];
    const std::lock_guard held(record.lock);  // A stale handle may lead here.
    record.index = record.timer.thread_index = first + i;
    record.waiter.thread = &record;
    record.generation.store(serials.generation, std::memory_order_relaxed);
    record.dependence.serial.store(serials.dependence, std::memory_order_relaxed);
    record.wait_state.store(serials.wait_state, std::memory_order_relaxed);
    table->free.push_back(&record);
  }
}

// The records are all free, and in no list.
bool discard_slab(uint32_t first) {
  const std::span records(&record_at(first), kSlabRecords);
  Serials highest;
  // Discarding is what unlocks them, so that it frees no lock that a stale handle's user holds.
  for (Thread& record : records) {
    record.lock.lock();
    platform::lock_order::release(&record.lock);
    highest = {std::max(highest.generation, record.generation.load()),
               std::max(highest.dependence, record.dependence.serial.load()),
               std::max(highest.wait_state, record.wait_state.load())};
  }
  if (!platform::discard_memory(records.data(), slab_bytes())) {
    for (Thread& record : records) {
      platform::lock_order::take_unchecked(&record.lock, platform::LockRank::kThread);
      record.lock.unlock();
    }
    return false;
  }
  table->discarded.push_back({first, highest});
  return true;
}

bool add_slab() {
  if (!table->discarded.empty()) {
    const auto [first, highest] = table->discarded.back();
    table->discarded.pop_back();
    stock(&record_at(first), first, highest);
    return true;
  }
  const uint32_t first = table->record_count.load(std::memory_order_relaxed);
  if (first == kMaxThreads) return false;
  auto* slab = static_cast<Thread*>(platform::allocate(slab_bytes(), platform::page_size()));
  if (slab == nullptr) return false;
  table->free.reserve(std::bit_ceil(first + kSlabRecords));
  std::uninitialized_default_construct_n(slab, kSlabRecords);
  stock(slab, first, {.generation = table->last_generation + 1});
  table->slabs[first / kSlabRecords] = slab;
  table->record_count.store(first + kSlabRecords, std::memory_order_release);
  return true;
}

unsigned take_records(Thread** records, size_t wanted) {
  const std::lock_guard held(table->lock);
  if (table->free.empty() && !add_slab()) return 0;
  const size_t count = std::min(wanted, table->free.size());
  std::copy(table->free.end() - count, table->free.end(), records);
  table->free.resize(table->free.size() - count);
  return count;
}

void give_back_records(Thread* const* records, size_t count) {
  const std::lock_guard held(table->lock);
  table->free.insert(table->free.end(), records, records + count);
}

void free_extras(ThreadExtras* extras) {
  if (extras == nullptr) return;
  platform::deallocate(extras->name);
  platform::destroy(extras);
}

}  // namespace

bool RecordCache::refill() {
  count_ = take_records(records_, kCapacity / 2);
  return count_ != 0;
}

void RecordCache::spill() {
  count_ = kCapacity / 2;
  give_back_records(records_ + count_, kCapacity - count_);
}

Thread* take_shared_record() {
  Thread* record = nullptr;
  take_records(&record, 1);
  return record;
}

void give_back_shared_record(Thread& record) {
  Thread* pointer = &record;
  give_back_records(&pointer, 1);
}

Thread& record_at(uint32_t index) {
  return table->slabs[index / kSlabRecords][index % kSlabRecords];
}

LockedThread::LockedThread(hd_thread handle) {
  const auto index = static_cast<uint32_t>(handle);
  if (index >= table->record_count.load(std::memory_order_acquire)) return;
  Thread& thread = record_at(index);
  thread.lock.lock();
  if (thread.handle() == handle && thread.life.load() != Thread::Life::kFree) {
    thread_ = &thread;
  } else {
    thread.lock.unlock();
  }
}

ThreadExtras* extras_of(Thread& thread) {
  if (thread.extras == nullptr) thread.extras = platform::create<ThreadExtras>();
  return thread.extras;
}

void retire_and_unlock(Thread& thread, RecordCache* cache) {
  const uint32_t generation = thread.generation.load(std::memory_order_relaxed) + 1;
  ThreadExtras* extras = std::exchange(thread.extras, nullptr);
  thread.generation.store(generation, std::memory_order_relaxed);
  thread.life.store(Thread::Life::kFree, std::memory_order_relaxed);
  thread.lock.unlock();
  free_extras(extras);
  // A record that has run out of generations is never reused, so no handle can come round again.
  if (generation == UINT32_MAX) return;
  if (cache != nullptr) {
    cache->give_back(thread);
  } else {
    give_back_shared_record(thread);
  }
}

void for_each_thread(FunctionRef<void(Thread&)> visit) {
  const uint32_t count = table->record_count.load(std::memory_order_acquire);
  for (uint32_t index = 0; index < count; ++index) {
    Thread& thread = record_at(index);
    if (thread.life.load(std::memory_order_acquire) != Thread::Life::kFree) visit(thread);
  }
}

TableAddresses thread_table_addresses() {
  return {&table->record_count, table->slabs, kSlabRecords};
}

void discard_free_records() {
  const std::lock_guard held(table->lock);
  platform::Vector<uint8_t> free_counts(table->record_count.load() / kSlabRecords);
  // A record stays linked in a list of changed threads until the next collection.
  for (const Thread* record : table->free) {
    if (!record->changed.load(std::memory_order_relaxed))
      ++free_counts[record->index / kSlabRecords];
  }
  std::erase_if(table->free, [&](const Thread* record) {
    return free_counts[record->index / kSlabRecords] == kSlabRecords;
  });
  for (uint32_t slab = 0; slab < free_counts.size(); ++slab) {
    if (free_counts[slab] != kSlabRecords || discard_slab(slab * kSlabRecords)) continue;
    for (uint32_t i = 0; i < kSlabRecords; ++i) table->free.push_back(&table->slabs[slab][i]);
  }
}

void free_thread_table() {
  const uint32_t count = table->record_count.exchange(0);
  for (uint32_t index = 0; index < count; ++index) {
    const Thread& thread = record_at(index);
    table->last_generation = std::max(table->last_generation, thread.generation.load());
    free_extras(thread.extras);
  }
  for (const DiscardedSlab& slab : std::exchange(table->discarded, {})) {
    table->last_generation = std::max(table->last_generation, slab.highest.generation);
  }
  // Across restarts, wrapping round is the lesser evil than running out.
  table->last_generation %= UINT32_MAX / 2;
  for (uint32_t slab = 0; slab < count / kSlabRecords; ++slab) {
    platform::deallocate(table->slabs[slab]);
  }
  table->free = platform::Vector<Thread*>();
}

}  // namespace heddle::sched
