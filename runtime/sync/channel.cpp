#include "sync/channel.h"

#include <cstring>

#include "sched/host_call.h"
#include "sched/seeded.h"

namespace heddle::sync {

[[gnu::noinline]] hd_status operate_from_host(bool in_heap,
                                              FunctionRef<hd_status(Thread&)> operation) {
  Thread& self = sched::host_thread();
  if (in_heap) return sched::call_on_green_thread(operation);
  const sched::PauseExclusion exclusion;
  return operation(self);
}

namespace {

// Out of line, so that a green thread waits with one small frame of these on its stack.
template <auto kOperation, typename... Arguments>
[[gnu::noinline]] hd_status operate_for_host(hd_channel* channel, Arguments... arguments) {
  return operate_from_host(hd_gc_object_start(channel) != nullptr, [&](Thread& self) {
    return kOperation(Channel::from(channel), self, arguments...);
  });
}

template <auto kOperation, typename... Arguments>
[[gnu::always_inline]] inline hd_status operate(hd_channel* channel, Arguments... arguments) {
  if (Thread* self = sched::running_thread()) [[likely]]
    return kOperation(Channel::from(channel), *self, arguments...);
  return operate_for_host<kOperation>(channel, arguments...);
}

[[gnu::always_inline]] inline hd_status send_to(Channel& channel, Thread& self, void* value,
                                                hd_time deadline) {
  return channel.send(self, value, deadline);
}

[[gnu::always_inline]] inline hd_status receive_from(Channel& channel, Thread& self, void** value,
                                                     hd_time deadline) {
  return channel.receive(self, *value, deadline);
}

hd_status set_capacity_of(Channel& channel, Thread& /*self*/, size_t capacity) {
  channel.set_capacity(capacity);
  return HD_OK;
}

}  // namespace
}  // namespace heddle::sync

using namespace heddle;
using namespace heddle::sync;

hd_status hd_channel_send(hd_channel* channel, void* value, hd_time deadline) {
  sched::switch_point();
  return operate<send_to>(channel, value, deadline);
}

hd_status hd_channel_receive(hd_channel* channel, void** value, hd_time deadline) {
  sched::switch_point();
  return operate<receive_from>(channel, value, deadline);
}

void hd_channel_set_capacity(hd_channel* channel, size_t capacity) {
  operate<set_capacity_of>(channel, capacity);
}

void hd_channel_close(hd_channel* channel) {
  const sched::PauseExclusion exclusion;
  Channel::from(channel).close();
}

hd_channel_state hd_channel_get_state(hd_channel* channel) {
  const sched::PauseExclusion exclusion;
  return Channel::from(channel).state();
}

void hd_channel_destroy(hd_channel* channel) {
  const sched::PauseExclusion exclusion;
  Channel::from(channel).destroy();
  std::memset(channel, 0, sizeof *channel);
}
