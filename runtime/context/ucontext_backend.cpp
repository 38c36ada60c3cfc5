// The portable back end. It costs a system call per switch, because ucontext saves the signal mask.
#ifdef HEDDLE_CONTEXT_UCONTEXT

#include <ucontext.h>

#include <csignal>
#include <new>

#include "context/context.h"

namespace heddle::context::backend {
namespace {

// Lives on the suspended stack, so that a scan of the stack sees the registers.
struct Suspension {
  ucontext_t registers;
  void* message;
  Entry entry;
};

// makecontext passes only ints.
void start(unsigned high, unsigned low) {
  const auto* first = reinterpret_cast<Suspension*>(uintptr_t{high} << 32 | low);
  first->entry(first->message);
}

// Compilers take getcontext to return twice, which it never does here. This confines that.
[[gnu::noinline]] bool initialise(ucontext_t& registers) { return getcontext(&registers) == 0; }

}  // namespace

void* prepare(Stack stack, Entry entry) {
  const auto address =
      reinterpret_cast<uintptr_t>(stack.high - sizeof(Suspension)) & ~uintptr_t{63};
  auto* first = new (reinterpret_cast<void*>(address)) Suspension{.entry = entry};
  if (!initialise(first->registers)) return nullptr;
  first->registers.uc_stack.ss_sp = stack.low;
  first->registers.uc_stack.ss_size = reinterpret_cast<char*>(first) - stack.low;
  makecontext(&first->registers, reinterpret_cast<void (*)()>(start), 2,
              static_cast<unsigned>(address >> 32), static_cast<unsigned>(address));
  return first;
}

void* swap(void** from, void* to, void* message) {
  Suspension here{};
  auto* there = static_cast<Suspension*>(to);
  there->message = message;
  // The signal mask belongs to the OS thread: it must not follow a migrating context.
  pthread_sigmask(SIG_SETMASK, nullptr, &there->registers.uc_sigmask);
  *from = &here;
  swapcontext(&here.registers, &there->registers);
  return here.message;
}

void discard(Stack /*stack*/, void* /*saved*/) {}

}  // namespace heddle::context::backend

#endif
