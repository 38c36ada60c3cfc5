// The table of all thread records, and the handles that name them.
#pragma once

#include <mutex>

#include "platform/function_ref.h"
#include "sched/thread.h"

namespace heddle::sched {

constexpr uint32_t kMaxThreads = 1 << 25;

// One worker's free records. It takes the table's lock only to move a batch.
class RecordCache {
 public:
  // A record whose life is kFree, or null if memory ran out.
  Thread* take() {
    if (count_ == 0 && !refill()) return nullptr;
    return records_[--count_];
  }

  void give_back(Thread& record) {
    if (count_ == kCapacity) spill();
    records_[count_++] = &record;
  }

 private:
  static constexpr unsigned kCapacity = 256;
  bool refill();
  void spill();

  unsigned count_ = 0;
  Thread* records_[kCapacity] = {};
};

// For callers that have no worker.
Thread* take_shared_record();
void give_back_shared_record(Thread& record);

Thread& record_at(uint32_t index);

// The thread that a handle names, with its lock held; or nothing, if the handle is stale.
class LockedThread {
 public:
  explicit LockedThread(hd_thread handle);
  LockedThread(const LockedThread&) = delete;
  ~LockedThread() {
    if (thread_ != nullptr) thread_->lock.unlock();
  }

  explicit operator bool() const { return thread_ != nullptr; }
  Thread* operator->() const { return thread_; }
  Thread& operator*() const { return *thread_; }

  // Leaves the unlocking to the caller.
  Thread& release() { return *std::exchange(thread_, nullptr); }

 private:
  Thread* thread_ = nullptr;
};

// With the thread's lock held. Null if memory ran out.
ThreadExtras* extras_of(Thread& thread);

// With the thread's lock held: makes its handle stale, drops the lock and frees the record.
void retire_and_unlock(Thread& thread, RecordCache* cache);

// Visits the records that are not free. Outside a pause they may change meanwhile.
void for_each_thread(FunctionRef<void(Thread&)> visit);

// For a debugger, which follows them in a stopped process.
struct TableAddresses {
  const std::atomic<uint32_t>* record_count;
  Thread* const* slabs;
  uint32_t slab_records;
};
TableAddresses thread_table_addresses();

// Returns to the OS the pages of each slab whose records are all free. They then read as zero.
// For a green thread.
void discard_free_records();

// At shutdown. Handles stay stale after a restart.
void free_thread_table();

}  // namespace heddle::sched
