// The back end for tools that cannot follow a switch: each context is an OS thread on the context's
// stack, and a switch passes a baton. The runtime's thread-local block moves with the baton.
#ifdef HEDDLE_CONTEXT_OS_THREAD

#include <pthread.h>
#include <semaphore.h>

#include <csetjmp>
#include <new>

#include "context/context.h"
#include "heddle/abi.h"
#include "platform/signals.h"

namespace heddle::context::backend {
namespace {

// Lives on the suspended stack, below the registers that were spilled.
struct Suspension {
  Suspension() { sem_init(&baton, 0, 0); }
  ~Suspension() { sem_destroy(&baton); }

  sem_t baton;
  void* message = nullptr;
  hd_tls tls{};
  bool discarded = false;
};

// Lives at the top of the stack.
struct Origin {
  Suspension first;
  Entry entry = nullptr;
  pthread_t thread{};
  std::jmp_buf way_out;
};

constexpr size_t kOriginRoom = 1024;
static_assert(sizeof(Origin) <= kOriginRoom);

Origin* origin_of(Stack stack) { return reinterpret_cast<Origin*>(stack.high - kOriginRoom); }

__thread Origin* this_origin;

void* await_baton(Suspension& here) {
  while (sem_wait(&here.baton) != 0) {
  }
  // Ends the OS thread without unwinding the frames that it was suspended in.
  if (here.discarded) std::longjmp(this_origin->way_out, 1);
  HD_TLS = here.tls;
  return here.message;
}

void* run(void* origin) {
  const platform::SignalStack signal_stack(true);
  this_origin = static_cast<Origin*>(origin);
  if (setjmp(this_origin->way_out) == 0) this_origin->entry(await_baton(this_origin->first));
  return nullptr;
}

[[gnu::noinline]] void* pass_baton(void** from, Suspension& there, void* message) {
  Suspension here;
  *from = &here;
  there.message = message;
  there.tls = {__atomic_load_n(&HD_TLS.stack_limit, __ATOMIC_RELAXED), HD_TLS.mutator,
               HD_TLS.thread, HD_TLS.carrier, HD_TLS.pause_exclusions};
  sem_post(&there.baton);
  return await_baton(here);
}

}  // namespace

void* prepare(Stack stack, Entry entry) {
  auto* origin = new (origin_of(stack)) Origin;
  origin->entry = entry;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  const bool started =
      pthread_attr_setstack(&attributes, stack.low, stack.high - stack.low - kOriginRoom) == 0 &&
      pthread_create(&origin->thread, &attributes, run, origin) == 0;
  pthread_attr_destroy(&attributes);
  return started ? &origin->first : nullptr;
}

[[gnu::noinline]] void* swap(void** from, void* to, void* message) {
  __builtin_unwind_init();  // Spills every callee-saved register into this frame.
  message = pass_baton(from, *static_cast<Suspension*>(to), message);
  asm volatile("" ::: "memory");  // A tail call would restore the registers first.
  return message;
}

void discard(Stack stack, void* saved) {
  auto* suspension = static_cast<Suspension*>(saved);
  suspension->discarded = true;
  sem_post(&suspension->baton);
  pthread_join(origin_of(stack)->thread, nullptr);
}

}  // namespace heddle::context::backend

#endif
