// Heddle::EventFlags: event flags of the runtime, as the bits of an Integer.
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/numeric/integer.h"
#include "corelib/thread/condition_variable.h"
#include "heddle/primitives.h"

namespace rb {
namespace {

struct EventFlags : Object {
  hd_event_flags flags;
};

hd_event_flags_state state_of(EventFlags* self) { return hd_event_flags_get_state(&self->flags); }

// A negative number stands for its two's complement, so that `~bits` works.
uint64_t bits_from(Value given) {
  const Value bits = to_int(given);
  if (integer_bit_length(bits) > 64) raise(eRangeError, "there are only 64 event flags");
  return integer_low_bits(bits);
}

uint32_t clearing_from(Value clear) {
  if (clear == "all"_sym) return HD_FLAGS_CLEAR_ALL;
  if (clear == kTrue) return HD_FLAGS_CLEAR;
  if (clear.truthy()) raise(eArgumentError, "clear: must be true, false or :all");
  return 0;
}

template <uint32_t kCondition>
Value flags_wait(EventFlags* self, Value given, Keywords keywords) {
  keywords.permit({"clear"_sym, "timeout"_sym});
  const uint64_t wanted = bits_from(given);
  if (wanted == 0) raise(eArgumentError, "no flags to wait for");
  const uint32_t mode = kCondition | clearing_from(keywords.get("clear"_sym));
  const hd_time deadline = deadline_from_timeout(keywords.get("timeout"_sym));
  uint64_t seen = 0;
  const bool served = wait_unless_closed("event flags", deadline, [&] {
    return hd_event_flags_wait(&self->flags, wanted, mode, deadline, &seen);
  });
  return served ? integer_from_unsigned(seen) : kNil;
}

}  // namespace

void define_event_flags(Class* heddle) {
  Class* flags = define_class<EventFlags>("EventFlags", cObject, heddle);
  forbid_copies(flags);
  def(flags, "initialize", [](EventFlags* self, Optional bits) {
    hd_event_flags_set(&self->flags, bits_from(bits.value_or(fixnum(0))));
  });
  def(flags, "set", [](EventFlags* self, Value bits) {
    const uint64_t result = hd_event_flags_set(&self->flags, bits_from(bits));
    give_way();
    return integer_from_unsigned(result);
  });
  def(flags, "clear", [](EventFlags* self, Optional bits) {
    const uint64_t cleared = bits_from(bits.value_or(fixnum(-1)));
    return integer_from_unsigned(hd_event_flags_clear(&self->flags, cleared));
  });
  def(flags, "wait_any", flags_wait<HD_FLAGS_ANY>);
  def(flags, "wait_all", flags_wait<HD_FLAGS_ALL>);
  def(flags, "value", [](EventFlags* self) { return integer_from_unsigned(state_of(self).bits); });
  def(flags, "num_waiting", [](EventFlags* self) { return state_of(self).waiters; });
  def(flags, "closed?", [](EventFlags* self) { return state_of(self).closed; });
  def(flags, "close", [](EventFlags* self) {
    hd_event_flags_close(&self->flags);
    give_way();
    return self;
  });
}

}  // namespace rb
