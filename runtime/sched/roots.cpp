#include "sched/roots.h"

namespace heddle::sched {
namespace {

constinit std::atomic<Thread*> changed_by_hosts{nullptr};

}  // namespace

void note_roots_changed_by_host(Thread& thread) {
  if (thread.changed.exchange(true, std::memory_order_relaxed)) return;
  thread.next_changed = changed_by_hosts.exchange(&thread, std::memory_order_relaxed);
}

void forget_changed_threads() { changed_by_hosts.store(nullptr); }

void take_threads(ThreadSet which, platform::Vector<Thread*>& threads) {
  const auto drain = [&](Thread* thread) {
    while (thread != nullptr) {
      Thread& listed = *std::exchange(thread, thread->next_changed);
      listed.changed.store(false, std::memory_order_relaxed);
      if (listed.life.load() == Thread::Life::kFree) continue;
      if (which == ThreadSet::kChanged) threads.push_back(&listed);
      // These go on after the pause without being switched to. Every other thread is noted again
      // when it next runs.
      const Worker* worker = listed.worker.load(std::memory_order_relaxed);
      if (listed.in_foreign_call.load() || listed.has(Thread::kHost) ||
          (worker != nullptr && worker->current == &listed)) {
        note_roots_changed_by_host(listed);
      }
    }
  };
  drain(changed_by_hosts.exchange(nullptr));
  for (Worker& worker : all_workers()) drain(std::exchange(worker.changed_threads, nullptr));
  if (which == ThreadSet::kAll)
    for_each_thread([&](Thread& thread) { threads.push_back(&thread); });
}

void visit_roots(const Thread& thread, FunctionRef<void(const void* start, size_t size)> scan) {
  scan(&thread.roots, sizeof thread.roots);
  if (thread.has(Thread::kHost)) return;
  // A heap object that holds a locked mutex is in use until the thread lets go of it.
  for (const HeldLock* lock = thread.held_locks; lock != nullptr; lock = lock->next) {
    scan(&lock, sizeof(void*));
  }
  if (thread.stack) {
    const auto* start = static_cast<const char*>(thread.context.stack_pointer());
    scan(start, thread.stack.high - start);
  }
}

}  // namespace heddle::sched
