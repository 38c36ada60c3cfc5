#include "corelib/thread/thread_list.h"

#include <algorithm>

#include "heddle/runtime.h"

namespace rb {
namespace {

constexpr size_t kShardCount = 64;
constexpr size_t kCacheLine = 64;

struct alignas(kCacheLine) Shard {
  Thread* first;
  size_t size;
  SpinLock lock;
};

Shard shards[kShardCount];
alignas(kCacheLine) uint64_t last_serial;

// Copies a shard to `out`, if it has at most `room` threads. Returns how many it has.
size_t copy_shard(Shard& shard, FixedList<Thread*>* out, size_t room) {
  shard.lock.lock();
  const size_t size = shard.size;
  if (size <= room) {
    for (Thread* thread = shard.first; thread != nullptr; thread = thread->next) {
      out->begin()[out->size++] = thread;
    }
  }
  shard.lock.unlock();
  return size;
}

// Null if there are more threads than `capacity`. No safepoint follows the allocation, so the
// stores into the list need no barrier.
FixedList<Thread*>* try_snapshot(size_t capacity) {
  auto* threads = allocate_record<FixedList<Thread*>>(capacity * sizeof(Thread*));
  for (Shard& shard : shards) {
    const size_t room = capacity - threads->size;
    if (copy_shard(shard, threads, room) > room) return nullptr;
  }
  std::sort(threads->begin(), threads->end(),
            [](const Thread* left, const Thread* right) { return left->serial < right->serial; });
  return threads;
}

FixedList<Thread*>* snapshot() {
  for (size_t slack = 16;; slack *= 2) {
    if (FixedList<Thread*>* threads = try_snapshot(count_listed_threads() + slack)) return threads;
  }
}

}  // namespace

void init_thread_list() { add_root(shards); }

size_t count_listed_threads() {
  size_t count = 0;
  for (const Shard& shard : shards) count += load(shard.size);
  return count;
}

void list_thread(Thread* thread) {
  thread->serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
  thread->shard = hd_current_worker() % kShardCount;
  Shard& shard = shards[thread->shard];
  shard.lock.lock();
  if (Thread* next = shard.first) {
    store(thread, thread->next, next);
    store(next, next->previous, thread);
  }
  shard.first = thread;
  __atomic_store_n(&shard.size, shard.size + 1, __ATOMIC_RELAXED);
  shard.lock.unlock();
}

void unlist_thread(Thread* thread) {
  Shard& shard = shards[thread->shard];
  shard.lock.lock();
  Thread* previous = thread->previous;
  Thread* next = thread->next;
  if (next != nullptr) store(next, next->previous, previous);
  if (previous != nullptr) {
    store(previous, previous->next, next);
  } else {
    shard.first = next;
  }
  thread->previous = nullptr;
  thread->next = nullptr;
  __atomic_store_n(&shard.size, shard.size - 1, __ATOMIC_RELAXED);
  shard.lock.unlock();
}

Array* listed_threads() {
  FixedList<Thread*>* threads = snapshot();
  return array_from(reinterpret_cast<const Value*>(threads->begin()), threads->size);
}

Array* living_threads() {
  Array* living = new_array();
  for (Thread* thread : *snapshot()) {
    if (is_alive(thread) || thread == main_thread()) array_push(living, thread);
  }
  return living;
}

}  // namespace rb
