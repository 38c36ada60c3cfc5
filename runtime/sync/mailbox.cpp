// The mailbox: a channel that gets the capacity 1 at its first use.
#include "heddle/primitives.h"
#include "sync/channel.h"

using heddle::sync::Channel;

hd_channel* hd_mailbox_channel(hd_mailbox* mailbox) {
  Channel::from(&mailbox->opaque).bound_if_zeroed(1);
  return &mailbox->opaque;
}

hd_status hd_mailbox_put(hd_mailbox* mailbox, void* value, hd_time deadline) {
  return hd_channel_send(hd_mailbox_channel(mailbox), value, deadline);
}

hd_status hd_mailbox_take(hd_mailbox* mailbox, void** value, hd_time deadline) {
  return hd_channel_receive(hd_mailbox_channel(mailbox), value, deadline);
}

bool hd_mailbox_peek(hd_mailbox* mailbox, void** value) {
  const heddle::sched::PauseExclusion exclusion;
  return Channel::from(hd_mailbox_channel(mailbox)).peek(*value);
}
