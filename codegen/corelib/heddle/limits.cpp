// The allocation limit and the stack headroom of the calling thread.
#include "corelib/heddle/limits.h"

#include <algorithm>

#include "corelib/heddle/module.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/thread/interrupts.h"
#include "heddle/limits.h"

namespace rb {
namespace {

constexpr uint64_t kDefaultGrace = 100 << 10;

Class* eAllocationLimitExceeded;

uint64_t bytes_from(Value given) {
  const int64_t bytes = to_int64(given);
  if (bytes < 0) raise(eArgumentError, "negative number of bytes");
  return bytes;
}

uint64_t grace_from(Keywords keywords) {
  keywords.permit({"grace"_sym});
  const Value grace = keywords.get("grace"_sym);
  return grace.is_nil() ? kDefaultGrace : bytes_from(grace);
}

Value latest_error() { return ivar_get(current_thread(), "allocation_error"_sym); }

// An overrun of the limit that it replaces raises nothing more, unless a mask is holding it back.
void set_limit(uint64_t budget, uint64_t grace) {
  hd_interrupt_take(kInterruptAllocation);
  withdraw_own_exception(latest_error());
  if (hd_set_allocation_limit(budget, grace, kInterruptAllocation) != HD_OK) raise_no_memory();
}

Value set_allocation_limit(Value, Value budget, Keywords keywords) {
  const uint64_t grace = grace_from(keywords);
  set_limit(budget.is_nil() ? HD_NO_ALLOCATION_LIMIT : bytes_from(budget), grace);
  return budget;
}

Value remaining_allocation(Value) {
  const uint64_t remaining = hd_get_allocation_limit().remaining;
  return remaining != HD_NO_ALLOCATION_LIMIT ? integer_from_unsigned(remaining) : kNil;
}

// What a block allocates also counts towards the limit around it.
void resume_limit(const hd_allocation_limit& outer) {
  const uint64_t used = hd_get_allocation_limit().charged - outer.charged;
  if (outer.remaining == HD_NO_ALLOCATION_LIMIT) return set_limit(outer.remaining, 0);
  set_limit(used <= outer.remaining ? outer.remaining - used : outer.grace, outer.grace);
}

Value with_allocation_limit(Value, Value given, Keywords keywords, Block block) {
  if (!block) raise(eArgumentError, "called without a block");
  const uint64_t budget = bytes_from(given);
  const uint64_t grace = grace_from(keywords);
  poll();  // An overrun so far belongs to the limit around the block.
  const hd_allocation_limit outer = hd_get_allocation_limit();
  const Value earlier_interrupt = current_thread()->last_interrupt;
  set_limit(std::min(budget, outer.remaining), grace);
  return ensure(
      [&] {
        const Value result = block();
        // The block's last allocation may be the one that overran.
        if (hd_interrupt_pending() != 0) handle_interrupts(Occasion::kRunning);
        return result;
      },
      [&] {
        if (budget < outer.remaining) demote_own_exception(latest_error(), earlier_interrupt);
        resume_limit(outer);
      });
}

}  // namespace

void queue_allocation_error() {
  Thread* thread = current_thread();
  // One is enough while a mask holds it back.
  if (send(thread, "pending_interrupt?"_sym, eAllocationLimitExceeded).truthy()) return;
  const Value error = format_error(eAllocationLimitExceeded, "allocation limit exceeded");
  ivar_set_even_if_frozen(thread, "allocation_error"_sym, error);
  queue_own_exception(error);
}

void define_limits(Class* heddle) {
  eAllocationLimitExceeded = define_class("AllocationLimitExceeded", eStandardError, heddle);
  def_singleton(heddle, "with_allocation_limit", with_allocation_limit);
  def_singleton(heddle, {"set_allocation_limit", "allocation_limit="}, set_allocation_limit);
  def_singleton(heddle, "allocation_limit", remaining_allocation);
  def_singleton(heddle, "stack_headroom", [](Value) { return hd_stack_headroom(); });
  def_singleton(heddle, "min_stack_headroom=", [](Value, Value minimum) {
    hd_set_stack_headroom(minimum.is_nil() ? 0 : bytes_from(minimum));
    return minimum;
  });
}

}  // namespace rb
