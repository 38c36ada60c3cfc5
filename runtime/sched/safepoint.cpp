// Where a running thread lets others in: the slow path of a poll, and hd_yield.
#include "heddle/safepoint.h"

#include <algorithm>
#include <cerrno>

#include "platform/fatal.h"
#include "sched/dispatch.h"
#include "sched/headroom.h"
#include "sched/pause.h"
#include "sched/search.h"
#include "sched/seeded.h"

namespace heddle::sched {
namespace {

// Lends the overflow handler half of the reserve, until it unwinds. If it leaves by a jump, the
// next slow poll takes the loan back.
class ReserveLoan {
 public:
  explicit ReserveLoan(Thread& self) : self_(self) {
    set_stack_limit(self, self.stack.limit() - context::kStackReserve / 2);
  }
  ReserveLoan(const ReserveLoan&) = delete;
  ~ReserveLoan() { set_stack_limit(self_, self_.stack.limit()); }

 private:
  Thread& self_;
};

[[noreturn]] void overflow(Thread& self, hd_poll_handler handler) {
  if (handler != nullptr && self.stack_limit >= self.stack.limit()) {
    const ReserveLoan loan(self);
    handler(HD_POLL_STACK_OVERFLOW);
  }
  platform::fatal("stack overflow in a green thread with %zu KB of stack",
                  (self.stack.high - self.stack.low - context::kStackReserve) >> 10);
}

// The running thread is about to use its stack down to `depth`.
void check_depth(Thread& self, uintptr_t depth, hd_poll_handler handler) {
  if (depth >= self.stack_limit) return;
  if (depth < self.stack.limit()) overflow(self, handler);
  report_low_headroom(self, depth);
}

void stop_for_pause(Thread& self, Worker& worker) {
  worker.requests.fetch_and(~Worker::kPause);
  self.context.call_as_suspended([&] { stop_if_pausing(worker); });
}

bool gives_way(Thread& self, Worker& worker, uint32_t requests) {
  if (policy == nullptr) {
    return (requests & Worker::kPreempt) != 0 ? has_other_work(worker) : !workers.injected.empty();
  }
  // Cleared first, so that a request made after the policy's answer stands.
  worker.requests.fetch_and(~requests);
  return worker.retired() || workers.halting.load() || policy->gives_way(self, requests);
}

void serve_requests(Thread& self) {
  constexpr uint32_t kGiveWay = Worker::kPreempt | Worker::kMakeRoom;
  Worker& worker = self.running_worker();
  if ((worker.requests.load() & Worker::kPause) != 0) stop_for_pause(self, worker);
  const uint32_t requests = worker.requests.load() & kGiveWay;
  if (requests == 0 || self.preemption_disabled != 0) return;

  if (gives_way(self, worker, requests)) {
    worker.thread_was_preempted = true;
    depart(self, Departure::kPreempted, nullptr);
  } else {
    if (policy == nullptr) worker.requests.fetch_and(~requests);
    if ((requests & Worker::kPreempt) != 0) worker.slices.advance();
  }
}

bool counts_polls(const Worker& worker) {
  return (worker.requests.load(std::memory_order_relaxed) & Worker::kCountPolls) != 0;
}

void count_poll(Thread& self) {
  if (seeded) pass_step(self.running_worker());
  policy->count_poll(self);
}

}  // namespace

void poll_in_runtime() { serve_requests(*running_thread()); }

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

void hd_poll_slow(hd_poll_handler handler) {
  Thread* self = running_thread();
  if (self == nullptr) {
    // A poisoning that was meant for the green thread which ran here last.
    __atomic_store_n(&this_tls().stack_limit, 0, __ATOMIC_RELAXED);
    return;
  }
  const auto stack_pointer = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (stack_pointer >= self->stack.limit()) {
    self->stack_limit = std::max(self->stack_limit, self->stack.limit());
  }
  if (counts_polls(self->running_worker())) count_poll(*self);
  serve_requests(*self);

  // An interrupt that this poll cannot deliver must not keep every later one on the slow path. It
  // is offered again at the end of the slice. seq_cst, before the interrupts are read: one that is
  // posted after that read poisons the word after this store.
  if (const Worker& worker = self->running_worker(); !counts_polls(worker)) {
    __atomic_store_n(&worker.tls->stack_limit, self->stack_limit, __ATOMIC_SEQ_CST);
  }
  if (self->preemption_disabled == 0) keep_room_requested(self->running_worker());
  check_depth(*self, stack_pointer, handler);
  if (handler == nullptr || self->preemption_disabled != 0) return;
  const int saved_errno = HD_ERRNO;
  if (self->unmasked_interrupts() != 0) handler(HD_POLL_INTERRUPT);
  if (self->has(Thread::kTransacts) && self->mask.load() != HD_INTERRUPT_ALL) {
    handler(HD_POLL_TRANSACTION);
  }
  HD_ERRNO = saved_errno;
}

void hd_stack_check(hd_poll_handler handler, size_t bytes) {
  hd_poll(handler);
  Thread* self = running_thread();
  if (self == nullptr) return;
  const auto stack_pointer = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  check_depth(*self, stack_pointer - std::min(bytes, stack_pointer), handler);
}

[[gnu::noinline]] int* hd_errno_location() {
  int* location = &errno;
  asm volatile("" : "+r"(location));  // Keeps the compiler from finding this function constant.
  return location;
}

void hd_preemption_disable() {
  if (Thread* self = running_thread()) ++self->preemption_disabled;
}

void hd_preemption_enable() {
  Thread* self = running_thread();
  if (self == nullptr) return;
  if (self->preemption_disabled == 0) platform::fatal("%s outside a region", __func__);
  if (--self->preemption_disabled == 0) refresh_poll_word(*self);
}

void hd_yield() {
  Thread& self = green_thread(__func__);
  if (self.preemption_disabled != 0) return;
  Worker& worker = self.running_worker();
  Thread* successor = pick_quickly(worker);
  if (successor == nullptr && !self.has(Thread::kUnderPolicy)) {
    if (worker.requests.load(std::memory_order_relaxed) == 0 && !has_other_work(worker)) return;
    // Back in its own queue, the caller would come before the preempted threads again.
    if (!worker.has_local_work()) worker.spent_turn_due = 0;
  }
  depart(self, Departure::kYields, successor);
}

void hd_stack_bounds(void** low, void** high) {
  const Thread& self = green_thread(__func__);
  *low = self.stack.low;
  *high = self.stack.high;
}
