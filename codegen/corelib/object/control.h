// Per-fiber state, unwinding, non-local jumps, and blocks written in C++.
//
// There are two ways out of a frame. An exception is a C++ throw of Unwind. A jump (`break`,
// `return`, `throw`) walks the fiber's chain of control frames, runs the clean-ups on it and lands
// with longjmp: no destructor runs. If an unwind barrier lies in between, the jump travels as a
// thrown Unwind instead. No Ruby code runs inside a C++ catch clause.
#pragma once

#include <new>

#include "corelib/object/call.h"
#include "heddle/thread.h"

namespace rb {

// A borrowed callable.
template <class Type>
class FunctionRef;
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  FunctionRef(Result (*function)(void*, Parameters...), void* data)
      : function_(function), data_(data) {}
  template <class Callable>
  FunctionRef(const Callable& callable)
      : function_([](void* data, Parameters... parameters) -> Result {
          return (*static_cast<const Callable*>(data))(parameters...);
        }),
        data_(const_cast<Callable*>(&callable)) {}

  Result operator()(Parameters... parameters) const { return function_(data_, parameters...); }

 private:
  Result (*function_)(void*, Parameters...);
  void* data_;
};

struct ControlFrame;
struct RecursionSet;
struct Transaction;

// A traced record in the hd_local slot of every thread and fiber that runs Ruby code. Whoever
// starts one passes it an allocate_record<FiberState>(). Use `store` on the Values.
struct FiberState {
  Value error;               // $!
  uint64_t unwind_barriers;  // How many open regions need jumps to unwind: compiled `ensure`s.
  ControlFrame* frames;      // The innermost control frame, on this fiber's stack.
  Value last_match;          // $~
  Value last_line;           // $_
  RecursionSet* recursion;
  Value thread;  // The Thread and the Fiber; corelib/thread sets them.
  Value fiber;
  Transaction* transaction;      // Of the Heddle.atomically that it is in; on this fiber's stack.
  MissingReason missing_reason;  // Of the last call that went to a `method_missing`.
};

inline FiberState* fiber_state() { return static_cast<FiberState*>(hd_local()); }
inline void set_current_error(Value error) {
  FiberState* state = fiber_state();
  store(state, state->error, error);
}

// The only C++ exception. Its payload is an Exception, which `rescue` can catch, or any other
// object (a jump, a thread's kill), which only `ensure` and `protect` see. The collector does not
// see it: a handler copies the payload out before any safepoint.
struct Unwind {
  Value payload;
};

bool is_exception(Value payload);
// Whether it is a `break` or a `return`: a way out of a block that is no failure.
bool is_early_exit(Value payload);
// Starts unwinding, or goes on with a payload that was caught. For an exception it sets `$!`.
[[noreturn]] void unwind(Value payload);

struct Outcome {
  Value value;  // The body's result, or else the payload.
  bool unwound;
};
// Stops everything that leaves `body`, jumps too, and restores `$!`.
Outcome protect(FunctionRef<Value()> body);
// `begin body rescue klass => error; handler(error) end`
Value rescue(Class* klass, FunctionRef<Value()> body, FunctionRef<Value(Value)> handler);
// `begin body ensure cleanup end`
Value ensure(FunctionRef<Value()> body, FunctionRef<void()> cleanup);

// A jump goes to the innermost target of this fiber that has the same kind and token.
enum class JumpKind : uint32_t { kBreak, kReturn, kThrow, kNative };
// Runs `body` as a target. `unwound` says whether a jump ended it.
Outcome catch_jump(JumpKind kind, Value token, FunctionRef<Value()> body);
// Returns only if there is no such target. A token is any word, compared by identity.
void try_jump(JumpKind kind, Value token, Value value);
// try_jump, or else LocalJumpError (UncaughtThrowError for kThrow).
[[noreturn]] void jump(JumpKind kind, Value token, Value value);

// `receiver.name(*args) { |*values| body(values) }`. The body may capture locals by reference: if
// the block is called after this returns, or on another fiber, it raises LocalJumpError. A body
// that returns kStop breaks out, and the result is then kStop. `arity` is what the block reports.
inline constexpr Value kStop = kUndef;
Value send_with_block(Value receiver, Value name, Args args, FunctionRef<Value(Args)> body,
                      int arity = -1);
// The same with any use of the block.
Value with_block(FunctionRef<Value(Args)> body, FunctionRef<Value(Block)> use, int arity = -1);

// A proc that may outlive its maker. `body(Args, Block)` must capture by value; it is copied to the
// heap, and cannot change its captures.
template <class Body>
Proc* make_proc(const Body& body, int arity = -1, bool is_lambda = false) {
  static_assert(std::is_trivially_destructible_v<Body>);
  void* environment = new (allocate_conservative(sizeof(Body))) Body(body);
  Proc* proc = allocate<Proc>(cProc);
  proc->entry = [](Value, Args args, Proc* block, Proc* self) -> Value {
    poll();  // Such procs can call each other, with no compiled code to check the stack.
    return (*static_cast<const Body*>(self->environment))(args, Block(block));
  };
  proc->environment = environment;
  proc->arity = arity;
  proc->is_lambda = is_lambda;
  return proc;
}

// Runs `body`, unless this fiber is already inside a guard with the same `operation` (a symbol),
// `object` and `other`: then it returns kUndef. It polls, so deep nesting raises SystemStackError.
Value guard_recursion(Value operation, Value object, Value other, FunctionRef<Value()> body);

}  // namespace rb
