// Heddle.spark and Heddle::Spark.
#include "heddle/spark.h"

#include <utility>

#include "corelib/array/write_lock.h"
#include "corelib/heddle/deadlock.h"
#include "corelib/heddle/module.h"
#include "corelib/object/define.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

struct Spark : Object {
  hd_spark* lazy;
  Proc* body;       // Null once it has run.
  bool has_raised;  // The value of `lazy` is then the exception.
};

Class* cSpark;

// The block cannot tell whose stack it is on: it is in no transaction, and no jump leads out of it.
Outcome run_apart(FiberState* state, Proc* body) {
  Transaction* transaction = std::exchange(state->transaction, nullptr);
  ControlFrame* frames = std::exchange(state->frames, nullptr);
  const Outcome outcome = protect([body] { return call_proc(body, {}); });
  state->frames = frames;
  state->transaction = transaction;
  return outcome;
}

// Whether `payload` was meant for the thread, and says nothing about the spark.
bool is_interruption(Value payload, const Thread* thread) {
  return !is_exception(payload) || payload == thread->last_interrupt ||
         is_a(payload, eSignalException);
}

hd_status compute(void* argument, void** value) {
  auto* spark = static_cast<Spark*>(argument);
  const bool has_own_thread = fiber_state() == nullptr;
  if (has_own_thread) attach_service_thread();
  FiberState* state = fiber_state();
  Thread* thread = as<Thread>(state->thread);
  Waiting running = Waiting::kNo;  // It may have taken over from the thread that it waited for.
  __atomic_store(&thread->waiting, &running, __ATOMIC_RELAXED);

  const Outcome outcome = run_apart(state, spark->body);
  if (outcome.unwound && is_interruption(outcome.value, thread)) [[unlikely]] {
    if (has_own_thread) return HD_INTERRUPTED;
    unwind(outcome.value);
  }
  spark->body = nullptr;
  spark->has_raised = outcome.unwound;
  *value = outcome.value.as_heap();
  return HD_OK;
}

Spark* new_spark(Value, Block block) {
  if (!block) raise(eArgumentError, "Heddle.spark must be called with a block");
  become_multithreaded();
  Spark* spark = allocate<Spark>(cSpark);
  spark->body = block.proc;
  store(spark, spark->lazy, hd_spark_create(compute, spark));
  return spark;
}

[[gnu::noinline]] void* wait_for_value(hd_spark* lazy) {
  void* value = nullptr;
  if (blocking_wait([&] { return hd_spark_value(lazy, HD_FOREVER, &value); }, true) != HD_OK) {
    raise(eDeadlockError, "deadlock; the value of a spark is needed to compute that value");
  }
  return value;
}

Value spark_value(Spark* self) {
  void* word = nullptr;
  if (hd_spark_value(self->lazy, HD_NO_WAIT, &word) != HD_OK) word = wait_for_value(self->lazy);
  const Value value = Value::from_bits(reinterpret_cast<uintptr_t>(word));
  if (self->has_raised) raise(value);
  return value;
}

}  // namespace

void define_sparks(Class* heddle) {
  cSpark = define_class<Spark>("Spark", cObject, heddle, nullptr);
  def_singleton(heddle, "spark", new_spark);
  def(cSpark, "value", spark_value);
  def(cSpark, "done?", [](Spark* self) { return hd_spark_is_done(self->lazy); });
}

}  // namespace rb
