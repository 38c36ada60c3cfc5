// A spark is computed by the thread that holds its mutex. So a waiter is woken, lends its priority
// and shows in deadlock reports as for any mutex, and takes over if the holder gives up or ends.
//
// A thread that is about to wait for ever follows the chain "held by a thread that waits for", and
// refuses if that leads back to itself. All such threads take `chain_lock` to enter or leave the
// chain, so the last to close a cycle sees all of it.
//
// Locks: chain_lock, then Thread::lock.
#include "heddle/spark.h"

#include "heddle/gc.h"
#include "sched/current.h"
#include "sched/seeded.h"
#include "sched/spark_pool.h"
#include "sync/mutex.h"

using namespace heddle;
using namespace heddle::sched;

struct hd_spark {
  bool is_done() const { return done.load(std::memory_order_acquire); }
  sync::Mutex& mutex() { return sync::Mutex::from(&mutex_storage); }

  SparkHead head;
  std::atomic<bool> done{false};
  void* word;  // The argument until it is done, and then the value.
  hd_spark_body body;
  hd_mutex mutex_storage;
};

namespace {

constinit hd_type spark_type = {.layout = HD_LAYOUT_POINTER_MAP,
                                .name = "spark",
                                .pointer_map = 1 << offsetof(hd_spark, word) / sizeof(void*),
                                .flags = HD_TYPE_NO_END_POINTERS};

constinit platform::Lock chain_lock;

// Takes the spark with its mutex held, and releases that.
[[gnu::always_inline]] inline hd_status compute(hd_spark& spark, Thread& self) {
  struct Release {
    ~Release() { spark.mutex().unlock(self); }
    hd_spark& spark;
    Thread& self;
  } const release{spark, self};
  if (spark.is_done()) return HD_OK;
  spark.head.started.store(true, std::memory_order_relaxed);
  void* value = nullptr;
  const hd_status status = spark.body(spark.word, &value);
  if (status != HD_OK) return status;
  hd_store_inline(&spark, &spark.word, value);
  spark.done.store(true, std::memory_order_release);
  return HD_OK;
}

// With `chain_lock` held.
hd_spark* awaited_by(Thread& thread) {
  const std::lock_guard held(thread.lock);
  return thread.extras != nullptr ? thread.extras->awaited_spark : nullptr;
}

hd_status enter_chain(Thread& self, hd_spark& wanted) {
  const std::lock_guard chain(chain_lock);
  for (hd_spark* spark = &wanted; spark != nullptr;) {
    Thread* holder = spark->mutex().owner();
    if (holder == &self) return HD_INVALID;
    hd_spark* next = holder != nullptr ? awaited_by(*holder) : nullptr;
    spark = next != spark ? next : nullptr;  // Its wait has just succeeded.
  }
  const std::lock_guard held(self.lock);
  ThreadExtras* extras = extras_of(self);
  if (extras == nullptr) return HD_NO_MEMORY;
  extras->awaited_spark = &wanted;
  return HD_OK;
}

void leave_chain(Thread& self) {
  const std::lock_guard chain(chain_lock);
  const std::lock_guard held(self.lock);
  self.extras->awaited_spark = nullptr;
}

[[gnu::noinline]] hd_status wait_for_turn(hd_spark& spark, Thread& self, hd_time deadline) {
  if (spark.mutex().owner() == &self) return HD_INVALID;
  const auto lock = [&] {
    return spark.mutex().lock(self, deadline, true, "the value of a spark");
  };
  if (deadline != HD_FOREVER) return lock();
  if (const hd_status refusal = enter_chain(self, spark); refusal != HD_OK) return refusal;
  const hd_status status = lock();
  leave_chain(self);
  return status;
}

bool try_lock(hd_spark& spark, Thread& self) {
  return spark.mutex().owner() == nullptr && spark.mutex().lock(self, HD_NO_WAIT, true) == HD_OK;
}

}  // namespace

void* sched::run_spark_thread(void* head) {
  Thread& self = *running_thread();
  auto& spark = *static_cast<hd_spark*>(head);
  if (!spark.head.started.load(std::memory_order_relaxed) && try_lock(spark, self)) {
    hd_thread_set_name(self.handle(), "spark");
    compute(spark, self);
  }
  return nullptr;
}

hd_spark* hd_spark_create(hd_spark_body body, void* argument) {
  auto* spark = static_cast<hd_spark*>(hd_alloc_inline(&spark_type, sizeof(hd_spark)));
  if (spark == nullptr) return nullptr;
  spark->word = argument;
  spark->body = body;
  offer_spark(running_thread()->running_worker(), spark->head);
  return spark;
}

hd_status hd_spark_value(hd_spark* spark, hd_time deadline, void** value) {
  Thread& self = green_thread(__func__);
  switch_point();
  hd_status status = HD_OK;
  if (!spark->is_done()) {
    if (!try_lock(*spark, self)) [[unlikely]]
      status = wait_for_turn(*spark, self, deadline);
    if (status == HD_OK) status = compute(*spark, self);
  }
  // Waiters pass the mutex on one by one, so a wait can fail although the value is there.
  if (!spark->is_done()) return status;
  *value = spark->word;
  return HD_OK;
}

bool hd_spark_is_done(const hd_spark* spark) { return spark->is_done(); }
