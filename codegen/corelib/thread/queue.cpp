// Queue and SizedQueue: channels of the runtime.
#include "corelib/thread/queue.h"

#include "corelib/array/array.h"
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/condition_variable.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

struct Queue : Object {
  hd_channel channel;
  bool is_initialized;
};

hd_channel* channel_of(Queue* queue) {
  if (!queue->is_initialized) [[unlikely]]
    raise(eTypeError, "%s not initialized", inspect_cstr(queue));
  return &queue->channel;
}

hd_channel_state state_of(Queue* queue) { return hd_channel_get_state(channel_of(queue)); }

// How long `push` or `pop` may wait, from its arguments.
struct Patience {
  hd_time deadline = HD_FOREVER;
  bool refuses_to_wait;

  Patience(Optional non_block, Keywords keywords)
      : refuses_to_wait(non_block.value_or(kFalse).truthy()) {
    if (!keywords.hash.is_nil()) [[unlikely]]
      deadline = deadline_from(keywords);
    if (refuses_to_wait) deadline = HD_NO_WAIT;
  }

 private:
  [[gnu::noinline]] hd_time deadline_from(Keywords keywords) const {
    keywords.permit({"timeout"_sym});
    const Value timeout = keywords.get("timeout"_sym);
    if (refuses_to_wait && timeout.truthy()) {
      raise(eArgumentError, "can't set a timeout if non_block is enabled");
    }
    return deadline_from_timeout(timeout);
  }
};

// False if the deadline passed first.
bool push(Queue* queue, Value value, hd_time deadline) {
  hd_channel* channel = channel_of(queue);
  const hd_status status = blocking_wait(
      [&] { return hd_channel_send(channel, value.as_heap(), deadline); }, deadline == HD_FOREVER);
  if (status == HD_CLOSED) raise(eClosedQueueError, "queue closed");
  give_way();
  return status == HD_OK;
}

void queue_initialize(Queue* self, Optional items) {
  self->is_initialized = true;
  if (!items.given()) return;
  const Value array = try_convert(*items, cArray, "to_a"_sym);
  if (array.is_nil()) raise(eTypeError, "can't convert %s into Array", class_name_of(*items));
  array_each(as<Array>(array), [&](Value item) { push(self, item, HD_FOREVER); });
}

Queue* queue_push(Queue* self, Value value) {
  push(self, value, HD_FOREVER);
  return self;
}

Value queue_pop(Queue* self, Optional non_block, Keywords keywords) {
  const Patience patience(non_block, keywords);
  hd_channel* channel = channel_of(self);
  void* value = nullptr;
  const hd_status status =
      blocking_wait([&] { return hd_channel_receive(channel, &value, patience.deadline); },
                    patience.deadline == HD_FOREVER);
  give_way();
  if (status == HD_OK) return static_cast<HeapObject*>(value);
  if (patience.refuses_to_wait) raise(eThreadError, "queue empty");
  return kNil;
}

// What waiting senders add meanwhile stays.
Queue* queue_clear(Queue* self) {
  void* dropped = nullptr;
  for (size_t left = state_of(self).length; left > 0; --left) {
    if (hd_channel_receive(&self->channel, &dropped, HD_NO_WAIT) != HD_OK) break;
    poll();
  }
  return self;
}

Value sized_queue_set_max(Queue* self, Value given) {
  const int64_t max = to_int64(given);
  if (max <= 0) raise(eArgumentError, "queue size must be positive");
  hd_channel_set_capacity(&self->channel, max);
  self->is_initialized = true;
  return given;
}

Queue* sized_queue_push(Queue* self, Value value, Optional non_block, Keywords keywords) {
  const Patience patience(non_block, keywords);
  if (!patience.refuses_to_wait) return push(self, value, patience.deadline) ? self : nullptr;
  // A queue that is both full and closed is refused as full.
  const hd_channel_state state = state_of(self);
  if (state.length >= state.capacity || !push(self, value, HD_NO_WAIT)) {
    raise(eThreadError, "queue full");
  }
  return self;
}

}  // namespace

hd_channel* channel_of_queue(Value value) {
  return is<Queue>(value) ? channel_of(as<Queue>(value)) : nullptr;
}

void define_queues() {
  Class* queue = define_class<Queue>("Queue", cObject, cThread);
  define_const(cObject, "Queue", queue);
  forbid_copies(queue);
  def(queue, "initialize", queue_initialize);
  def(queue, {"push", "<<", "enq"}, queue_push);
  def(queue, {"pop", "shift", "deq"}, queue_pop);
  def(queue, "clear", queue_clear);
  def(queue, "close", [](Queue* self) {
    hd_channel_close(channel_of(self));
    give_way();
    return self;
  });
  def(queue, "closed?", [](Queue* self) { return state_of(self).closed; });
  def(queue, "empty?", [](Queue* self) { return state_of(self).length == 0; });
  def(queue, {"length", "size"}, [](Queue* self) { return state_of(self).length; });
  def(queue, "num_waiting", [](Queue* self) { return state_of(self).waiters; });
  def(queue, "freeze",
      [](Value self) { raise(eTypeError, "cannot freeze %s", inspect_cstr(self)); });

  Class* sized_queue = define_class("SizedQueue", queue, cThread);
  define_const(cObject, "SizedQueue", sized_queue);
  def(sized_queue, "initialize", sized_queue_set_max);
  def(sized_queue, "max=", sized_queue_set_max);
  def(sized_queue, "max", [](Queue* self) { return state_of(self).capacity; });
  def(sized_queue, {"push", "<<", "enq"}, sized_queue_push);
}

}  // namespace rb
