// Heddle::Alarm: an alarm of the runtime that calls a block.
#include "heddle/alarm.h"

#include <algorithm>
#include <cmath>

#include "corelib/array/write_lock.h"
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/string/string.h"
#include "corelib/thread/condition_variable.h"

namespace rb {
namespace {

struct Alarm : Object {
  hd_alarm alarm;
  Proc* body;
};

// Between calls interrupts are masked: one that arrives then is for the next call to handle.
void fire(void* data, uint64_t expirations) {
  auto* self = static_cast<Alarm*>(data);
  const Outcome outcome = protect([&] {
    attach_service_thread();
    hd_interrupt_mask(0);
    const Value count = integer_from_unsigned(expirations);
    Proc* body = load(self->body);
    return call_proc(body, {&count, body->is_lambda && body->arity == 0 ? 0U : 1U});
  });
  hd_interrupt_mask(HD_INTERRUPT_ALL);
  if (!outcome.unwound) return;
  if (!is_exception(outcome.value)) {  // Its thread was killed.
    hd_alarm_cancel(&self->alarm);
    return;
  }
  report_failure_in("alarm", outcome.value);
}

int64_t period_from(Value every) {
  if (every.is_nil()) return 0;
  constexpr double kLongest = 0x1p62;
  const double nanoseconds = to_double(every) * 1e9;
  if (!(nanoseconds > 0)) raise(eArgumentError, "the period of an alarm must be positive");
  return static_cast<int64_t>(std::clamp(std::round(nanoseconds), 1.0, kLongest));
}

Alarm* set(Alarm* self, Value delay, Value every, Block block) {
  if (!block && load(self->body) == nullptr) raise(eArgumentError, "called without a block");
  if (delay.is_nil()) raise(eTypeError, "can't convert NilClass into time interval");
  const int64_t period = period_from(every);
  const hd_time deadline = deadline_from_interval(delay);
  if (block) store(self, self->body, block.proc);
  become_multithreaded();
  const hd_thread_options options = {.size = sizeof options,
                                     .local = allocate_record<FiberState>()};
  const hd_status status = hd_alarm_set(&self->alarm, &options, deadline, period, fire, self);
  if (status != HD_OK) raise(eThreadError, "can't set an alarm: %s", hd_status_text(status));
  return self;
}

Alarm* alarm_set(Alarm* self, Value delay, Keywords keywords, Block block) {
  keywords.permit({"every"_sym});
  return set(self, delay, keywords.get("every"_sym), block);
}

Value alarm_cancel(Alarm* self) {
  const hd_alarm_state found = hd_alarm_cancel(&self->alarm);
  if ((found & HD_ALARM_FIRING) != 0) return "firing"_sym;
  return found != 0 ? "cancelled"_sym : "idle"_sym;
}

Alarm* alarm_wait(Alarm* self, Keywords keywords) {
  const hd_time deadline = deadline_from_keywords(keywords);
  const auto attempt = [&] { return hd_alarm_wait(&self->alarm, deadline); };
  return blocking_wait(attempt, deadline == HD_FOREVER) == HD_OK ? self : nullptr;
}

template <hd_alarm_state kState>
bool alarm_is(Alarm* self) {
  return (hd_alarm_get_state(&self->alarm) & kState) != 0;
}

}  // namespace

void report_failure_in(const char* noun, Value error) {
  protect([&] {
    if (is_a(error, eSystemExit)) {
      raise_in_thread(main_thread(), error);
    } else {
      warn("Exception in %s", noun);
      write_error(to_s(error_report(error))->view());
    }
    return kNil;
  });
}

void define_alarm(Class* heddle) {
  Class* alarm = define_class<Alarm>("Alarm", cObject, heddle);
  forbid_copies(alarm);
  def_singleton(alarm, "after", [](Class* klass, Value delay, Block block) {
    return set(allocate<Alarm>(klass), delay, kNil, block);
  });
  def_singleton(alarm, "every", [](Class* klass, Value period, Block block) {
    return set(allocate<Alarm>(klass), period, period, block);
  });
  def(alarm, "initialize", alarm_set);
  def(alarm, "set", alarm_set);
  def(alarm, "cancel", alarm_cancel);
  def(alarm, "wait", alarm_wait);
  def(alarm, "set?", alarm_is<HD_ALARM_SET>);
  def(alarm, "firing?", alarm_is<HD_ALARM_FIRING>);
}

}  // namespace rb
