#include "sched/worker.h"

#include <memory>

#include "platform/virtual_memory.h"
#include "sched/current.h"
#include "sched/idle.h"
#include "sched/policy.h"
#include "sched/priority/priority.h"
#include "sched/seeded.h"

namespace heddle::sched {

constinit Workers workers;

namespace {

constexpr uint64_t kInitialQueueCapacity = 256;

alignas(Worker) constinit unsigned char storage[kMaxWorkers * sizeof(Worker)] = {};
constinit platform::Lock resize_lock;

size_t mutator_bytes() { return platform::round_up(sizeof(Mutator), platform::page_size()); }

bool create_worker(uint32_t index) {
  Worker* worker = new (&workers.all[index]) Worker;
  worker->index = index;
  worker->random_state = index * 0x9E3779B9U + 1;
  if (!worker->queue.create(kInitialQueueCapacity)) return false;
  worker->mutator = static_cast<Mutator*>(platform::map_memory(mutator_bytes()));
  if (worker->mutator == nullptr) {
    worker->queue.destroy();
    return false;
  }
  platform::forbid_huge_pages(worker->mutator, mutator_bytes());
  return true;
}

template <typename T>
void reconstruct(T& object) {
  std::construct_at(&object);
}

}  // namespace

void Worker::poison() {
  const std::lock_guard held(poll_word_lock);
  if (tls != nullptr) __atomic_store_n(&tls->stack_limit, UINTPTR_MAX, __ATOMIC_SEQ_CST);
}

bool resize_workers(uint32_t count) {
  const std::lock_guard held(resize_lock);
  if (workers.all == nullptr) workers.all = reinterpret_cast<Worker*>(storage);
  for (uint32_t index = workers.created.load(); index < count; ++index) {
    if (!create_worker(index)) return false;
    count_new_idle_worker();
    workers.created.store(index + 1);
  }
  workers.active.store(count);
  return true;
}

void destroy_workers() {
  for (Worker& worker : all_workers()) {
    worker.queue.destroy();
    platform::unmap_memory(worker.mutator, mutator_bytes());
  }
  reconstruct(workers);
}

void reset_workers_after_fork(Worker& own) {
  reconstruct(resize_lock);
  reconstruct(workers.injected);
  reconstruct(workers.spent);
  for (Worker& worker : all_workers()) {
    while (worker.queue.pop() != nullptr) {
    }
    worker.next.store(nullptr);
    worker.chosen = nullptr;
    worker.searching = false;
    worker.requests.fetch_and(Worker::kCountPolls);
    reconstruct(worker.pinned);
    reconstruct(worker.timers);
    reconstruct(worker.wakeup);
    reconstruct(worker.poll_word_lock);
    if (&worker == &own) continue;
    worker.carrier = nullptr;
    worker.tls = nullptr;
    worker.current = nullptr;
    worker.activity.store(Worker::kAway);
    worker.rest.store(Worker::Rest::kVacant);
  }
}

}  // namespace heddle::sched

using namespace heddle::sched;

uint32_t hd_worker_count() { return workers.active.load(); }
uint32_t hd_current_worker() { return green_thread(__func__).running_worker().index; }

hd_status hd_set_worker_count(uint32_t count) {
  if (count == 0 || count > kMaxWorkers || workers.active.load() == 0 || priority::has_bands())
    return HD_INVALID;
  if (seeded && count != 1) return HD_INVALID;
  const PauseExclusion exclusion;  // A pause counts on the set of workers staying as it is.
  if (!resize_workers(count)) return HD_NO_MEMORY;
  for (Worker& worker : all_workers().subspan(count)) worker.request(Worker::kPreempt);
  if (policy != nullptr) policy->note_resize();
  wake_any_worker();
  return HD_OK;
}
