#include "sched/thread_table.h"

#include <algorithm>

#include "platform/allocator.h"

namespace heddle::sched {
namespace {

constexpr uint32_t kSlabRecords = 128;
constexpr uint32_t kMaxSlabs = kMaxThreads / kSlabRecords;

struct Table {
  platform::Lock lock;
  platform::Vector<Thread*> free;  // Has room for every record, so freeing never allocates.
  uint32_t last_generation = 0;    // The highest that an earlier run of the runtime used.
  // Append-only under the lock; the release store of the count publishes a slab.
  std::atomic<uint32_t> record_count{0};
  Thread* slabs[kMaxSlabs];
};
constinit platform::Immortal<Table> table;

bool add_slab() {
  const uint32_t first = table->record_count.load(std::memory_order_relaxed);
  if (first == kMaxThreads) return false;
  auto* slab =
      static_cast<Thread*>(platform::allocate(kSlabRecords * sizeof(Thread), alignof(Thread)));
  if (slab == nullptr) return false;
  table->free.reserve(std::bit_ceil(first + kSlabRecords));
  for (uint32_t i = kSlabRecords; i-- > 0;) {
    Thread* record = new (&slab[i]) Thread;
    record->index = record->timer.thread_index = first + i;
    record->waiter.thread = record;
    record->generation.store(table->last_generation + 1, std::memory_order_relaxed);
    table->free.push_back(record);
  }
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

void free_thread_table() {
  const uint32_t count = table->record_count.exchange(0);
  for (uint32_t index = 0; index < count; ++index) {
    const Thread& thread = record_at(index);
    table->last_generation = std::max(table->last_generation, thread.generation.load());
    free_extras(thread.extras);
  }
  // Across restarts, wrapping round is the lesser evil than running out.
  table->last_generation %= UINT32_MAX / 2;
  for (uint32_t slab = 0; slab < count / kSlabRecords; ++slab) {
    platform::deallocate(table->slabs[slab]);
  }
  table->free = platform::Vector<Thread*>();
}

}  // namespace heddle::sched
