// Blocks whose body is a closure on the stack of a built-in method, the lender.
//
// The lender's own fiber calls the body directly. `each` may also call the block from other fibers
// and threads. Their first visit makes the block shared, and from then on:
//   - every call holds `gate`, so one thread at a time works on the lender's variables;
//   - the lender's frames are a root range, since the collector skips a stack that has not run;
//   - the lender does not return while a visitor is inside the body.
#include <cstdio>
#include <cstdlib>

#include "corelib/array/write_lock.h"
#include "corelib/object/control_frame.h"
#include "corelib/object/error.h"
#include "corelib/thread/wait.h"
#include "heddle/gc.h"

namespace rb {
namespace {

// A call of a shared block that has not returned.
struct Visit {
  FiberState* visitor;
  Visit* next;
};

struct BorrowedBody {
  FunctionRef<Value(Args)> body;
  FiberState* lender;  // Null once the frame is gone.
  char* frames_begin;  // The part of the lender's stack that the body can reach.
  void* frames_end = nullptr;
  // The lender writes `direct_calls` or `lender` and then reads `is_shared`. A visitor does the
  // opposite. With sequential consistency, at least one of them sees the other.
  uint32_t direct_calls = 0;
  bool is_shared = false;
  bool is_rooted = false;   // Guarded by `gate`.
  Visit* visits = nullptr;  // Guarded by `gate`. Several, if fibers of its holder take turns.
  hd_mutex gate = {};
};

// The block and its environment are one object.
struct BorrowedProc : Proc {
  BorrowedBody borrowed;
};

bool holds_gate(const BorrowedProc* proc) {
  return hd_mutex_owner(&proc->borrowed.gate) == hd_self();
}

void begin_visit(BorrowedProc* proc, Visit* visit) {
  BorrowedBody& borrowed = proc->borrowed;
  __atomic_store_n(&borrowed.is_shared, true, __ATOMIC_SEQ_CST);
  if (holds_gate(proc)) {
    store(visit, visit->next, borrowed.visits);
  } else {
    blocking_wait([&] { return hd_mutex_lock(&borrowed.gate, HD_FOREVER); });
  }
  store(proc, borrowed.visits, visit);
}

void end_visit(BorrowedProc* proc, const Visit* visit) {
  BorrowedBody& borrowed = proc->borrowed;
  if (borrowed.visits == visit) {
    store(proc, borrowed.visits, visit->next);
  } else {
    Visit* later = borrowed.visits;
    while (later->next != visit) later = later->next;
    store(later, later->next, visit->next);
  }
  if (borrowed.visits == nullptr) hd_mutex_unlock(&borrowed.gate);
}

// With the gate held.
void prepare_frames(BorrowedBody& borrowed) {
  const FiberState* lender = __atomic_load_n(&borrowed.lender, __ATOMIC_SEQ_CST);
  if (lender == nullptr) {
    raise(eLocalJumpError, "the block of a built-in method was called after the method returned");
  }
  // Only a call that began before the block was shared is waited for, so polling will do.
  constexpr double kSecondsBetweenLooks = 0.0002;
  while (lender->thread != fiber_state()->thread &&
         __atomic_load_n(&borrowed.direct_calls, __ATOMIC_SEQ_CST) != 0) {
    const hd_time deadline = deadline_after(kSecondsBetweenLooks);
    blocking_wait([&] { return hd_sleep_until(deadline); });
  }
  if (borrowed.is_rooted) return;
  const size_t size = static_cast<char*>(borrowed.frames_end) - borrowed.frames_begin;
  if (hd_root_add_range(borrowed.frames_begin, size) != HD_OK) raise_no_memory();
  borrowed.is_rooted = true;
}

[[gnu::cold, gnu::noinline]] Value call_shared(BorrowedProc* proc, Args args) {
  auto* visit = allocate_record<Visit>();
  visit->visitor = fiber_state();
  begin_visit(proc, visit);
  return ensure(
      [&] {
        prepare_frames(proc->borrowed);
        return proc->borrowed.body(args);
      },
      [&] { end_visit(proc, visit); });
}

// Gives false if the block is shared.
bool begin_direct_call(BorrowedBody& borrowed) {
  if (is_multithreaded()) {
    __atomic_add_fetch(&borrowed.direct_calls, 1, __ATOMIC_SEQ_CST);
  } else {
    ++borrowed.direct_calls;
  }
  if (!__atomic_load_n(&borrowed.is_shared, __ATOMIC_SEQ_CST)) return true;
  __atomic_sub_fetch(&borrowed.direct_calls, 1, __ATOMIC_RELEASE);
  return false;
}

[[gnu::always_inline]] inline Value call_direct(BorrowedBody& borrowed, Args args) {
  const auto leave = [&] {
    __atomic_store_n(&borrowed.direct_calls, load(borrowed.direct_calls) - 1, __ATOMIC_RELEASE);
  };
  const ReleaseFrame frame(leave);
  return borrowed.body(args);
}

Value token_of(const BorrowedProc* proc) {
  return Value::from_bits(reinterpret_cast<uintptr_t>(&proc->borrowed));
}

// `called` may be a copy of the proc.
HEDDLE_OWN_FRAME Value call_borrowed(Value, Args args, Proc*, Proc* called) {
  poll();  // The stages of a lazy enumerator call each other's blocks.
  auto* proc = static_cast<BorrowedProc*>(called->environment);
  const bool is_lender = load(proc->borrowed.lender) == fiber_state();
  const Value result = is_lender && begin_direct_call(proc->borrowed)
                           ? call_direct(proc->borrowed, args)
                           : call_shared(proc, args);
  if (result != kStop) [[likely]]
    return result;
  try_jump(JumpKind::kNative, token_of(proc), kStop);
  raise(eLocalJumpError, "unexpected break");
}

// A fiber of the lender's thread that is suspended inside the body could never safely go on.
void kill_suspended_visitors(const BorrowedBody& borrowed) {
  while (const Visit* visit = borrowed.visits) {
    protect([&] { return send(visit->visitor->fiber, "kill"_sym); });
    if (borrowed.visits != visit) continue;
    std::fputs("heddle: a fiber cannot leave the block of a method that has returned\n", stderr);
    std::abort();
  }
}

void revoke(BorrowedProc* proc) {
  BorrowedBody& borrowed = proc->borrowed;
  if (is_multithreaded()) {
    __atomic_store_n(&borrowed.lender, nullptr, __ATOMIC_SEQ_CST);
  } else {
    borrowed.lender = nullptr;
  }
  if (!__atomic_load_n(&borrowed.is_shared, __ATOMIC_SEQ_CST)) return;
  if (holds_gate(proc)) kill_suspended_visitors(borrowed);
  lock_uninterruptibly(&borrowed.gate);
  if (borrowed.is_rooted) hd_root_remove_range(borrowed.frames_begin);
  hd_mutex_unlock(&borrowed.gate);
}

}  // namespace

Value with_block(FunctionRef<Value(Args)> body, FunctionRef<Value(Block)> use, int arity) {
  auto* proc = static_cast<BorrowedProc*>(allocate<Proc>(cProc, sizeof(BorrowedBody)));
  auto* frame = static_cast<char*>(__builtin_frame_address(0));
  new (&proc->borrowed) BorrowedBody{.body = body, .lender = fiber_state(), .frames_begin = frame};
  void* stack_limit = nullptr;
  hd_stack_bounds(&stack_limit, &proc->borrowed.frames_end);
  proc->entry = call_borrowed;
  proc->environment = proc;
  proc->arity = arity;
  const auto lend = [&] {
    return catch_jump(JumpKind::kNative, token_of(proc), [&] { return use(proc); }).value;
  };
  return ensure(lend, [&] { revoke(proc); });
}

Value send_with_block(Value receiver, Value name, Args args, FunctionRef<Value(Args)> body,
                      int arity) {
  return with_block(
      body, [&](Block block) { return send_args(receiver, name, args, block); }, arity);
}

}  // namespace rb
