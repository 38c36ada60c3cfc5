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

template <typename Operation>
[[gnu::always_inline]] inline hd_status operate(hd_channel* channel, Operation operation) {
  if (Thread* self = sched::running_thread()) [[likely]]
    return operation(*self);
  return operate_from_host(hd_gc_object_start(channel) != nullptr, Operation(operation));
}

}  // namespace
}  // namespace heddle::sync

using namespace heddle;
using namespace heddle::sync;

hd_status hd_channel_send(hd_channel* channel, void* value, hd_time deadline) {
  sched::switch_point();
  return operate(channel,
                 [=](Thread& self) { return Channel::from(channel).send(self, value, deadline); });
}

hd_status hd_channel_receive(hd_channel* channel, void** value, hd_time deadline) {
  sched::switch_point();
  return operate(channel, [=](Thread& self) {
    return Channel::from(channel).receive(self, *value, deadline);
  });
}

void hd_channel_set_capacity(hd_channel* channel, size_t capacity) {
  operate(channel, [=](Thread& /*self*/) {
    Channel::from(channel).set_capacity(capacity);
    return HD_OK;
  });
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
