// Heddle::Mailbox: a mailbox of the runtime.
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/thread/condition_variable.h"
#include "heddle/primitives.h"

namespace rb {
namespace {

struct Mailbox : Object {
  hd_mailbox mailbox;
};

hd_channel_state state_of(Mailbox* self) {
  return hd_channel_get_state(hd_mailbox_channel(&self->mailbox));
}

bool put(Mailbox* self, Value value, hd_time deadline) {
  return wait_unless_closed("mailbox", deadline, [&] {
    return hd_mailbox_put(&self->mailbox, value.as_heap(), deadline);
  });
}

// As with Queue#pop, nil stands for a timeout and for the end of a closed mailbox.
Value mailbox_take(Mailbox* self, Keywords keywords) {
  const hd_time deadline = deadline_from_keywords(keywords);
  void* value = nullptr;
  const hd_status status = blocking_wait(
      [&] { return hd_mailbox_take(&self->mailbox, &value, deadline); }, deadline == HD_FOREVER);
  give_way();
  return status == HD_OK ? Value(static_cast<HeapObject*>(value)) : kNil;
}

Value mailbox_peek(Mailbox* self) {
  void* value = nullptr;
  return hd_mailbox_peek(&self->mailbox, &value) ? Value(static_cast<HeapObject*>(value)) : kNil;
}

}  // namespace

hd_channel* channel_of_mailbox(Value value) {
  return is<Mailbox>(value) ? hd_mailbox_channel(&as<Mailbox>(value)->mailbox) : nullptr;
}

void define_mailbox(Class* heddle) {
  Class* mailbox = define_class<Mailbox>("Mailbox", cObject, heddle);
  forbid_copies(mailbox);
  def(mailbox, "initialize", [](Mailbox* self, Optional value) {
    if (value.given()) put(self, *value, HD_NO_WAIT);
  });
  def(mailbox, "put", [](Mailbox* self, Value value, Keywords keywords) {
    return put(self, value, deadline_from_keywords(keywords)) ? self : nullptr;
  });
  def(mailbox, "<<",
      [](Mailbox* self, Value value) { return put(self, value, HD_FOREVER) ? self : nullptr; });
  def(mailbox, "take", mailbox_take);
  def(mailbox, "peek", mailbox_peek);
  def(mailbox, "empty?", [](Mailbox* self) { return state_of(self).length == 0; });
  def(mailbox, "full?", [](Mailbox* self) { return state_of(self).length != 0; });
  def(mailbox, "num_waiting", [](Mailbox* self) { return state_of(self).waiters; });
  def(mailbox, "closed?", [](Mailbox* self) { return state_of(self).closed; });
  def(mailbox, "close", [](Mailbox* self) {
    hd_channel_close(hd_mailbox_channel(&self->mailbox));
    give_way();
    return self;
  });
}

}  // namespace rb
