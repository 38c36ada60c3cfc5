// Heddle::TVar, Heddle.atomically, Heddle.retry and Heddle.or_else.
//
// A transaction is made of parts: its block, nested blocks and alternatives. To restart or retry,
// it notes that verdict and jumps to the end of the innermost part, which passes it outwards. A
// jump runs `ensure` clauses and no `rescue` sees it; if an `ensure` stops it, the verdict stands.
#include "heddle/transaction.h"

#include <utility>

#include "corelib/array/array.h"
#include "corelib/heddle/module.h"
#include "corelib/kernel/program.h"
#include "corelib/object/define.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/wait.h"

namespace rb {

struct Transaction {
  static constexpr hd_status kRestart = HD_STALE;
  static constexpr hd_status kRetry = HD_TIMED_OUT;

  Value token() const { return Value::from_bits(reinterpret_cast<uintptr_t>(this)); }

  hd_transaction* run;
  hd_status verdict = HD_OK;
  // The thread as it was when the run began.
  Thread* thread = current_thread();
  const InterruptMask* masks = thread->masks;
  Value last_interrupt = thread->last_interrupt;
  bool was_dying = thread->is_dying;
  bool in_trap = thread->in_trap;
};

namespace {

struct TVar : Object {
  hd_tvar* variable;
};

// The status of a part that an exception, a `throw` or a kill has left.
constexpr hd_status kFailed = HD_INVALID;

Value value_of(void* word) { return Value::from_bits(reinterpret_cast<uintptr_t>(word)); }

// A signal's handler is no part of the transaction that it happens to break into.
Transaction* current_transaction() {
  Transaction* transaction = fiber_state()->transaction;
  const bool applies =
      transaction != nullptr && transaction->in_trap == transaction->thread->in_trap;
  return applies ? transaction : nullptr;
}

// From an `ensure` clause, the jump would take the place of a kill or a timeout that is unwinding
// the block. Those go on instead.
[[noreturn]] void leave_part(Transaction* transaction, hd_status verdict) {
  Thread* thread = transaction->thread;
  if (thread->is_dying && !transaction->was_dying) unwind(thread);
  const Value interrupt = thread->last_interrupt;
  if (verdict == Transaction::kRestart && interrupt != transaction->last_interrupt &&
      interrupt == fiber_state()->error && is_exception(interrupt)) {
    unwind(interrupt);
  }
  if (transaction->verdict != Transaction::kRestart) transaction->verdict = verdict;
  jump(JumpKind::kNative, transaction->token(), kNil);
}

void restart_unless_ok(Transaction* transaction, hd_status status) {
  if (status == HD_OK) [[likely]]
    return;
  if (status == HD_NO_MEMORY) raise_no_memory();
  leave_part(transaction, Transaction::kRestart);
}

hd_status run_part(Transaction* transaction, FunctionRef<Value()> body, Outcome& outcome) {
  outcome =
      protect([&] { return catch_jump(JumpKind::kNative, transaction->token(), body).value; });
  const bool is_verdict = transaction->verdict != HD_OK;
  if (outcome.unwound && !is_early_exit(outcome.value)) return kFailed;
  if (is_verdict) outcome = {};
  return transaction->verdict;
}

Value finish(const Outcome& outcome) {
  if (outcome.unwound) unwind(outcome.value);
  return outcome.value;
}

// Passes a FunctionRef where the runtime takes a body and its argument.
using Body = FunctionRef<hd_status(hd_transaction*)>;
hd_status call_body(hd_transaction* run, void* body) { return (*static_cast<Body*>(body))(run); }

Value run_outermost(FunctionRef<Value()> block) {
  Outcome outcome{};
  const auto run_once = [&](hd_transaction* run) {
    Transaction transaction{run};
    FiberState* state = fiber_state();
    Transaction* broken_into = std::exchange(state->transaction, &transaction);
    const hd_status status = run_part(&transaction, block, outcome);
    state->transaction = broken_into;
    if (status != Transaction::kRetry) return status;
    return blocking_wait([run] { return hd_transaction_retry(run); }, true);
  };
  Body body = run_once;
  for (;;) {
    const hd_status status = hd_atomically(call_body, &body, HD_FOREVER);
    if (status == HD_OK || !should_wait_again(status)) break;
  }
  give_way();
  return finish(outcome);
}

// Unless it returns HD_OK, the part's writes are undone.
hd_status run_nested(Transaction* transaction, FunctionRef<Value()> block, Outcome& outcome) {
  const auto run_once = [&](hd_transaction*) { return run_part(transaction, block, outcome); };
  Body body = run_once;
  return hd_transaction_nest(transaction->run, call_body, &body);
}

Value finish_nested(Transaction* transaction, hd_status status, const Outcome& outcome) {
  if (status != HD_OK && status != kFailed) leave_part(transaction, status);
  return finish(outcome);
}

Value atomically(FunctionRef<Value()> block) {
  Transaction* transaction = current_transaction();
  if (transaction == nullptr) return run_outermost(block);
  Outcome outcome{};
  const hd_status status = run_nested(transaction, block, outcome);
  return finish_nested(transaction, status, outcome);
}

Value heddle_atomically(Value, Block block) {
  if (!block) raise(eArgumentError, "Heddle.atomically must be called with a block");
  return atomically([&] { return block(); });
}

void heddle_retry(Value) {
  Transaction* transaction = current_transaction();
  if (transaction == nullptr) {
    raise(eThreadError, "Heddle.retry called outside a transaction (Heddle.atomically)");
  }
  leave_part(transaction, Transaction::kRetry);
}

Value first_not_to_retry(Transaction* transaction, Args alternatives) {
  // An `ensure` clause may get here with a verdict that is not this call's to overturn.
  if (transaction->verdict != HD_OK) leave_part(transaction, transaction->verdict);
  for (const Value alternative : alternatives) {
    transaction->verdict = HD_OK;
    Outcome outcome{};
    const auto call = [&] { return send(alternative, "call"_sym); };
    const hd_status status = run_nested(transaction, call, outcome);
    if (status != Transaction::kRetry) return finish_nested(transaction, status, outcome);
  }
  leave_part(transaction, Transaction::kRetry);
}

Value heddle_or_else(Value, Args args, Block block) {
  const bool is_list = args.size() == 1 && is<Array>(args[0]);
  Array* alternatives =
      is_list ? array_dup(as<Array>(args[0])) : array_from(args.values, args.size());
  if (block) array_push(alternatives, block.proc);
  if (alternatives->empty()) raise(eArgumentError, "Heddle.or_else needs an alternative");
  for (const Value alternative : alternatives->elements()) {
    if (!responds_to(alternative, "call"_sym)) raise_wrong_type(alternative, "a callable");
  }
  const auto choose = [&] {
    return first_not_to_retry(current_transaction(), alternatives->elements());
  };
  return current_transaction() != nullptr ? choose() : run_outermost(choose);
}

// Thread.handle_interrupt inside the block shields a region from this too.
void restart_if_overtaken() {
  Transaction* transaction = fiber_state() != nullptr ? current_transaction() : nullptr;
  if (transaction == nullptr || transaction->verdict != HD_OK) return;
  if (transaction->masks != transaction->thread->masks) return;
  if (hd_transaction_check(transaction->run) == HD_OK) return;
  // Code that polls counts on its destructors, so this jump has to unwind. Its target resets this.
  ++fiber_state()->unwind_barriers;
  leave_part(transaction, Transaction::kRestart);
}

Value allocate_tvar(Class* klass) {
  TVar* tvar = allocate<TVar>(klass);
  store(tvar, tvar->variable, hd_tvar_create(kNil.as_heap()));
  return tvar;
}

Value tvar_value(TVar* self) {
  Transaction* transaction = current_transaction();
  if (transaction == nullptr) return value_of(hd_tvar_load(self->variable));
  void* word = nullptr;
  restart_unless_ok(transaction, hd_transaction_read(transaction->run, self->variable, &word));
  return value_of(word);
}

// Also for a first value, which no rollback takes away.
void store_at_once(TVar* self, Value value) {
  check_frozen(self);
  while (should_wait_again(hd_tvar_store(self->variable, value.as_heap(), HD_FOREVER))) {
  }
}

Value tvar_set_value(TVar* self, Value value) {
  if (Transaction* transaction = current_transaction()) {
    check_frozen(self);
    restart_unless_ok(transaction,
                      hd_transaction_write(transaction->run, self->variable, value.as_heap()));
  } else {
    store_at_once(self, value);
    give_way();
  }
  return value;
}

}  // namespace

void define_transactions(Class* heddle) {
  program_hooks.check_transaction = restart_if_overtaken;
  def_singleton(heddle, "atomically", heddle_atomically);
  def_singleton(heddle, "retry", heddle_retry);
  def_singleton(heddle, "or_else", heddle_or_else);

  Class* tvar = define_class<TVar>("TVar", cObject, heddle, allocate_tvar);
  def(tvar, "initialize",
      [](TVar* self, Optional first) { store_at_once(self, first.value_or(kNil)); });
  def(tvar, "initialize_copy",
      [](TVar* self, TVar* original) { store_at_once(self, tvar_value(original)); });
  def(tvar, "value", tvar_value);
  def(tvar, "value=", tvar_set_value);
}

}  // namespace rb
