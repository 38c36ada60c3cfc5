// The hot paths: making a thread ready, picking the next one, and switching to it.
//
// A thread that leaves its worker switches straight to its successor. It goes by way of the
// carrier's own stack only if there is none, the worker has a request to serve, or either thread is
// tied to an OS thread. What is left to do about the departed thread is done by whoever arrives.
#pragma once

#include "sched/current.h"
#include "sched/idle.h"
#include "sched/policy.h"
#include "sched/roots.h"
#include "sched/worker.h"

namespace heddle::sched {

// Threads with these flags never go in a run queue.
constexpr uint16_t kHasOwnQueue = Thread::kHost | Thread::kUnderPolicy | HD_THREAD_PINNED;

inline Worker& home_of(const Thread& pinned) {
  return workers.all[pinned.home % workers.active.load()];
}

inline bool may_run_on(const Thread& thread, const Worker& worker) {
  return !thread.has(HD_THREAD_PINNED) || &home_of(thread) == &worker;
}

// Makes ready, from any OS thread, through the shared queues or the policy.
void inject(Thread& thread, Arrival how = Arrival::kWoken);
void inject(ThreadList& threads);

// Makes ready at the back of the caller's worker's queue.
void enqueue(Worker& worker, ThreadList& threads);

// enqueue for one thread or more, of which the first runs next if nobody else is due to.
inline void hand_off(Worker& worker, ThreadList& threads) {
  // An occupied slot is left alone, so that threads run in the order in which they were woken.
  if (worker.next.load(std::memory_order_relaxed) == nullptr &&
      !threads.front().has(kHasOwnQueue)) {
    worker.handoffs.advance();
    worker.next.store(threads.pop(), std::memory_order_release);
    announce_handoff();
  }
  if (!threads.empty()) enqueue(worker, threads);
}

// Makes ready, from a green or a host thread.
inline void make_ready(ThreadList& threads) {
  if (threads.empty()) return;
  if (const Thread* self = running_thread()) {
    hand_off(self->running_worker(), threads);
  } else {
    inject(threads);
  }
}

// The run queue and the pinned threads take turns.
Thread* pick_queued_or_pinned(Worker& worker);

// The worker's own next thread, or null.
inline Thread* pick_local(Worker& worker) {
  if (worker.next.load(std::memory_order_relaxed) != nullptr) {
    if (Thread* thread = worker.next.exchange(nullptr, std::memory_order_acquire)) return thread;
  }
  worker.slices.advance();
  return worker.pinned.empty() ? worker.queue.pop() : pick_queued_or_pinned(worker);
}

// Whether the worker may go from thread to thread without a look at timers, requests and the shared
// queues.
inline bool may_skip_looking_around(const Worker& worker) {
  constexpr uint32_t kSwitchesPerLook = 64;
  return worker.requests.load(std::memory_order_relaxed) == 0 &&
         (worker.switches.read() % kSwitchesPerLook != 0 ||
          (worker.timers.empty() && workers.injected.empty()));
}

// Null sends the caller to the carrier's loop, which searches properly.
inline Thread* pick_quickly(Worker& worker) {
  return may_skip_looking_around(worker) ? pick_local(worker) : nullptr;
}

// Switches away from `self`, and returns when it runs again, perhaps on another worker.
void depart(Thread& self, Departure why, Thread* successor);

// A thread gets its stack when it first runs. False if there is none to be had.
bool give_stack(Worker& worker, Thread& thread);
inline bool ensure_stack(Worker& worker, Thread& thread) {
  return thread.stack || give_stack(worker, thread);
}

// On the carrier's stack: runs `thread` and its successors, until one of them switches back.
void run_threads(Carrier& carrier, Thread& thread);

// Makes the OS thread a host thread again.
void uninstall(hd_tls& tls);

// Whoever arrives from a switch calls this first.
void follow_os_thread(Worker& worker);

// Sets the poll word to the thread's limit, or poisons it if the thread is wanted already.
inline void publish_stack_limit(Worker& worker, const Thread& thread) {
  __atomic_store_n(&worker.tls->stack_limit, thread.stack_limit, __ATOMIC_RELAXED);
  if ((worker.requests.load(std::memory_order_relaxed) & ~Worker::kLookAround) != 0 ||
      thread.unmasked_interrupts() != 0) [[unlikely]] {
    __atomic_store_n(&worker.tls->stack_limit, UINTPTR_MAX, __ATOMIC_RELAXED);
  }
}

// After a store to the poll word, which may have erased a poisoning. A policy asks for room only
// once, and is owed the very next poll. The fence pairs with Worker::request.
inline void keep_room_requested(Worker& worker) {
  if (policy == nullptr) [[likely]]
    return;
  platform::full_fence();
  if ((worker.requests.load() & Worker::kMakeRoom) != 0) worker.poison();
}

// For the running thread, whose limit or readiness to be stopped has changed.
inline void refresh_poll_word(const Thread& self) {
  publish_stack_limit(self.running_worker(), self);
  keep_room_requested(self.running_worker());
}

inline void set_stack_limit(Thread& self, uintptr_t limit) {
  self.stack_limit = limit;
  refresh_poll_word(self);
}

// Undoes `uninstall`, for the worker's running thread.
inline void reinstall(Worker& worker, Thread& thread) {
  note_roots_changed(worker, thread);
  worker.tls->thread = &thread.roots.head;
  worker.tls->mutator = &worker.mutator->inlined;
  publish_stack_limit(worker, thread);
}

// Makes `thread` the worker's running thread in every respect but the switch itself.
inline void install(Worker& worker, Thread& thread) {
  thread.worker.store(&worker, std::memory_order_relaxed);
  worker.current = &thread;
  worker.switches.advance();
  reinstall(worker, thread);
}

}  // namespace heddle::sched
