#include "corelib/thread/fiber_switch.h"

#include <utility>

#include "corelib/array/array.h"
#include "corelib/memory/dead_stack.h"
#include "corelib/object/define.h"
#include "corelib/object/error.h"

namespace rb {

Class* cFiber;

namespace {

constexpr size_t kFiberStackSize = size_t{1} << 20;

// Several arguments travel as an Array.
Value pack(Args args) {
  if (args.size() > 1) return array_from(args);
  return args.empty() ? kNil : args[0];
}

[[noreturn]] void throw_here(Value payload) {
  if (is_exception(payload)) raise(payload);
  unwind(payload);
}

// Called by the fiber that leaves, with no safepoint before the switch.
void mark_running(Thread* thread, Fiber* fiber) {
  fiber->status = FiberStatus::kResumed;
  fiber->is_yielding = false;
  fiber->resumed = nullptr;
  store(thread, thread->running_fiber, fiber);
}

Fiber* innermost_resumed(Fiber* fiber) {
  while (fiber->resumed != nullptr) fiber = fiber->resumed;
  return fiber;
}

// Apart from its entry, so that its frame lies in the cleared area.
[[gnu::noinline]] void* run_fiber() {
  Fiber* fiber = as<Fiber>(fiber_state()->fiber);
  const Outcome outcome = protect([fiber] {
    Proc* body = std::exchange(fiber->body, nullptr);
    return call_proc(body, SavedArgs::restore(std::exchange(fiber->arguments, nullptr)));
  });
  fiber->status = FiberStatus::kTerminated;
  Fiber* next = std::exchange(fiber->resumer, nullptr);
  if (next == nullptr) next = innermost_resumed(load(fiber->thread->root_fiber));
  hd_fiber_set_successor(next->stack);
  mark_running(fiber->thread, next);
  if (!outcome.unwound) return outcome.value.as_heap();
  if (outcome.value != fiber) store(next, next->thrown, outcome.value);
  return nullptr;
}

// A reused stack holds its last fiber's words, which would keep other abandoned fibers alive, and
// those yet others. This clears where most fibers' frames will be.
void* enter_fiber(void*) {
  constexpr size_t kWithinFirstPage = 2560;
  clear_stack_below<kWithinFirstPage>();
  return run_fiber();
}

// Does all that may fail before the first switch to `target`.
[[gnu::noinline]] void prepare_to_start(Fiber* target, Fiber* current, Args args) {
  store(target, target->arguments, SavedArgs::save(args));
  if (current->stack == nullptr) store(current, current->stack, hd_fiber_current());
  auto* state = allocate_record<FiberState>();
  state->thread = target->thread;
  state->fiber = target;
  hd_fiber_options options{};
  options.size = sizeof(options);
  options.stack_size = kFiberStackSize;
  options.local = state;
  store(target, target->stack, hd_fiber_create(&options, enter_fiber));
  if (current->stack == nullptr || target->stack == nullptr) {
    raise(eFiberError, "can't allocate machine stack to fiber: Cannot allocate memory");
  }
}

// The value to pass to `target`, which can be switched to after this.
[[gnu::always_inline]] inline Value prepare(Fiber* target, Fiber* current, Args args) {
  if (target->thread != current->thread) [[unlikely]] {
    raise(eFiberError, target->thread ? "fiber called across threads" : "uninitialized fiber");
  }
  if (target->status != FiberStatus::kCreated) [[likely]]
    return pack(args);
  prepare_to_start(target, current, args);
  return kNil;
}

// For a fiber that is not suspended in Fiber.yield.
[[gnu::noinline]] void check_resumable(const Fiber* fiber, const Fiber* current) {
  const char* kind = nullptr;
  if (fiber->status == FiberStatus::kTerminated) {
    kind = "a terminated fiber";
  } else if (fiber == current) {
    kind = "the current fiber";
  } else if (fiber->resumer != nullptr) {
    kind = "a resumed fiber (double resume)";
  } else if (fiber->resumed != nullptr) {
    kind = "a resuming fiber";
  } else if (fiber->status != FiberStatus::kCreated) {
    kind = "a transferring fiber";
  }
  if (kind != nullptr) raise(eFiberError, "attempt to resume %s", kind);
}

void link_to_resumer(Fiber* fiber, Fiber* current) {
  store(fiber, fiber->resumer, current);
  store(current, current->resumed, fiber);
}

// A switch for which the checks and the bookkeeping are done. It must be performed at once.
struct Switch {
  Fiber* target;
  Value value;
};

[[gnu::always_inline]] inline Switch plan_resume(Fiber* current, Fiber* fiber, Args args) {
  if (!fiber->is_yielding) [[unlikely]]
    check_resumable(fiber, current);
  const Value value = prepare(fiber, current, args);
  link_to_resumer(fiber, current);
  return {fiber, value};
}

Switch plan_yield(Fiber* current, Args args) {
  if (current->resumer == nullptr) raise(eFiberError, "attempt to yield on a not resumed fiber");
  const Value value = pack(args);
  current->is_yielding = true;
  return {std::exchange(current->resumer, nullptr), value};
}

Switch plan_transfer(Fiber* current, Fiber* fiber, Args args) {
  if (fiber->resumed != nullptr) raise(eFiberError, "attempt to transfer to a resuming fiber");
  if (fiber->is_yielding) raise(eFiberError, "attempt to transfer to a yielding fiber");
  const Value value = prepare(fiber, current, args);
  if (fiber->status == FiberStatus::kTerminated) raise(eFiberError, "dead fiber called");
  return {fiber, value};
}

// Returns what `current` is next given, or unwinds with what it is next thrown.
[[gnu::always_inline]] inline Value perform(Fiber* current, Switch planned) {
  if (planned.target == current) return planned.value;
  current->status = FiberStatus::kSuspended;
  mark_running(current->thread, planned.target);
  void* received = nullptr;
  // It cannot fail: the target is this thread's, has a stack, and has not ended.
  hd_fiber_transfer(planned.target->stack, planned.value.as_heap(), &received);
  if (!current->thrown.is_nil()) [[unlikely]]
    throw_here(std::exchange(current->thrown, kNil));
  return static_cast<HeapObject*>(received);
}

enum class Move : uint8_t { kResume, kYield, kTransfer };

[[gnu::always_inline]] inline Value switch_fibers(Move move, Value receiver, Args args) {
  Fiber* current = current_fiber();
  return perform(current, move == Move::kYield ? plan_yield(current, args)
                          : move == Move::kResume
                              ? plan_resume(current, cast<Fiber>(receiver), args)
                              : plan_transfer(current, cast<Fiber>(receiver), args));
}

// A fiber that is inside `resume` gets the payload by way of the fibers that it resumed.
Value throw_into(Fiber* fiber, Value payload) {
  Fiber* current = current_fiber();
  if (fiber->status == FiberStatus::kCreated) {
    raise(eFiberError, "cannot raise exception on unborn fiber");
  }
  if (fiber->status == FiberStatus::kTerminated) check_resumable(fiber, current);
  prepare(fiber, current, {});
  Fiber* target = innermost_resumed(fiber);
  if (target == current) throw_here(payload);
  store(target, target->thrown, payload);
  if (target->is_yielding) link_to_resumer(target, current);
  return perform(current, {target, kNil});
}

}  // namespace

// The methods that switch share one entry, rb_switch_entry. The CPU expects the fiber that it
// arrives in to return along the path by which the other one left, and each frame that differs is a
// stall. The last return, into the program, always differs. So on x86-64 it is a jump, which the
// CPU predicts from the branches before it.
Value rb_switch(Value, Args, Proc*, const Method*) asm("rb_switch");
[[gnu::used]] Value rb_switch(Value self, Args args, Proc*, const Method* method) {
  return switch_fibers(*static_cast<const Move*>(method->function), self, args);
}

#if defined(__x86_64__)
Value rb_switch_entry(Value, Args, Proc*, const Method*) asm("rb_switch_entry");
asm(R"(
        .pushsection .text
        .globl rb_switch_entry
        .type rb_switch_entry, @function
        .p2align 4
rb_switch_entry:
        .cfi_startproc
        pushq %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        movq %rsp, %rbp
        call rb_switch@PLT
        popq %rbp
        .cfi_def_cfa_offset 8
        .cfi_restore %rbp
        popq %rcx
        .cfi_def_cfa_offset 0
        .cfi_register %rip, %rcx
        jmp *%rcx
        .cfi_endproc
        .size rb_switch_entry, . - rb_switch_entry
        .popsection
)");
#else
constexpr MethodEntry rb_switch_entry = rb_switch;
#endif

Fiber* make_root_fiber(Thread* thread) {
  Fiber* root = allocate<Fiber>(cFiber);
  root->thread = thread;
  root->status = FiberStatus::kResumed;
  root->is_blocking = true;
  compare_and_store(thread, thread->root_fiber, nullptr, root);
  return load(thread->root_fiber);
}

void initialize_fiber(Fiber* fiber, Proc* body, Value storage) {
  fiber->origin = body->signature;
  store(fiber, fiber->body, body);
  store(fiber, fiber->storage, storage);
  store(fiber, fiber->thread, current_thread());
}

Fiber* new_fiber(Proc* body) {
  Fiber* fiber = allocate<Fiber>(cFiber);
  fiber->is_blocking = true;
  initialize_fiber(fiber, body, current_fiber_storage());
  return fiber;
}

Value fiber_resume(Fiber* fiber, Args args) { return switch_fibers(Move::kResume, fiber, args); }

Value fiber_yield(Args args) { return switch_fibers(Move::kYield, kNil, args); }

void define_fiber_switches() {
  using binding::Placement;
  static constexpr struct {
    const char* name;
    Placement placement;
    Move move;
  } kMethods[] = {{"resume", Placement::kPublic, Move::kResume},
                  {"transfer", Placement::kPublic, Move::kTransfer},
                  {"yield", Placement::kSingleton, Move::kYield}};
  for (const auto& method : kMethods) {
    binding::add_native(cFiber, method.name, method.placement, rb_switch_entry, &method.move, -1);
  }
}

Value fiber_raise(Fiber* fiber, Value exception) { return throw_into(fiber, exception); }

void fiber_kill(Fiber* fiber) {
  if (fiber->is_killed || fiber->status == FiberStatus::kTerminated) return;
  if (fiber->status == FiberStatus::kCreated) {
    fiber->status = FiberStatus::kTerminated;
    return;
  }
  prepare(fiber, current_fiber(), {});
  fiber->is_killed = true;
  throw_into(fiber, fiber);
}

}  // namespace rb
