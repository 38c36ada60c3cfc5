#include "sched/current.h"

#include <pthread.h>

#include "platform/fatal.h"
#include "sched/lifecycle.h"
#include "sched/worker.h"

namespace heddle::sched {
namespace {

constinit hd_mutator empty_mutator{};

// Holds a host thread's handle. A key, not a thread-local variable: it has a destructor, and a
// restart forgets its values.
constinit pthread_key_t host_record_key{};
// An OS thread may exit at any moment, also while the runtime is being taken down.
constinit platform::RankedLock<platform::LockRank::kSubsystem> host_exit_lock;
constinit bool host_records_exist = false;

Thread& record_named_by(void* handle) {
  return record_at(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(handle)));
}

void end_host_thread(void* handle) {
  const PauseExclusion exclusion;
  const std::lock_guard held(host_exit_lock);
  if (!host_records_exist || !LockedThread(reinterpret_cast<uintptr_t>(handle))) return;
  end_thread_from_outside(record_named_by(handle), Thread::Life::kEnded);
}

}  // namespace

[[gnu::noinline]] hd_tls& this_tls() {
  hd_tls* tls = &HD_TLS;
  asm volatile("" : "+r"(tls));
  return *tls;
}

hd_mutator* host_mutator() { return &empty_mutator; }

void not_on_green_thread(const char* caller) {
  platform::fatal("%s needs a green thread, but was called from a host thread or a foreign call",
                  caller);
}

Thread& host_thread() {
  if (workers.active.load() == 0) platform::fatal("the runtime is not started");
  if (void* handle = pthread_getspecific(host_record_key)) return record_named_by(handle);
  const PauseExclusion exclusion;
  Thread* thread = take_shared_record();
  if (thread != nullptr) thread->extras = platform::create<ThreadExtras>();
  if (thread == nullptr || thread->extras == nullptr ||
      pthread_setspecific(host_record_key, reinterpret_cast<void*>(thread->handle())) != 0) {
    platform::fatal("out of memory for the record of a host thread");
  }
  bring_to_life(*thread, Thread::kHost | HD_THREAD_DETACHED, 0);
  return *thread;
}

bool start_host_threads() {
  const std::lock_guard held(host_exit_lock);
  host_records_exist = pthread_key_create(&host_record_key, end_host_thread) == 0;
  return host_records_exist;
}

void stop_host_threads() {
  const std::lock_guard held(host_exit_lock);
  host_records_exist = false;
  pthread_key_delete(host_record_key);
}

void forget_host_thread() { pthread_setspecific(host_record_key, nullptr); }

}  // namespace heddle::sched

__thread hd_tls HD_TLS = {.mutator = &heddle::sched::empty_mutator};
