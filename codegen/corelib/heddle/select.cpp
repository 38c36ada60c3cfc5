// Heddle.select: one operation on any of several queues and mailboxes.
#include "corelib/array/array.h"
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/thread/queue.h"
#include "heddle/primitives.h"

namespace rb {
namespace {

hd_channel* channel_from(Value source) {
  if (source.is_nil()) return nullptr;
  hd_channel* channel = channel_of_queue(source);
  if (channel == nullptr) channel = channel_of_mailbox(source);
  if (channel == nullptr) raise_wrong_type(source, "Queue, Heddle::Mailbox or [queue, value]");
  return channel;
}

hd_select_case case_from(Value given) {
  const Array* pair = try_as<Array>(given);
  if (pair == nullptr) return {channel_from(given), HD_SELECT_RECEIVE, nullptr};
  if (pair->size() != 2) raise(eArgumentError, "a case that sends must be [queue, value]");
  return {channel_from(array_at(pair, 0)), HD_SELECT_SEND, array_at(pair, 1).as_heap()};
}

Array* heddle_select(Value, Args given, Keywords keywords) {
  const hd_time deadline = deadline_from_keywords(keywords);
  // No barrier: nothing between here and the last store is a safepoint, unless it raises.
  auto* cases =
      static_cast<hd_select_case*>(allocate_traced(given.size() * sizeof(hd_select_case)));
  for (size_t i = 0; i < given.size(); ++i) cases[i] = case_from(given[i]);

  size_t chosen = 0;
  void* received = nullptr;
  const hd_status status =
      blocking_wait([&] { return hd_select(cases, given.size(), deadline, &chosen, &received); },
                    deadline == HD_FOREVER);
  if (status != HD_OK && status != HD_CLOSED) return nullptr;
  give_way();
  const bool sends = cases[chosen].operation == HD_SELECT_SEND;
  if (sends && status == HD_CLOSED) raise(eClosedQueueError, "queue closed");
  const Value value = static_cast<HeapObject*>(sends ? cases[chosen].value : received);
  return array_of(static_cast<HeapObject*>(hd_gc_object_start(cases[chosen].channel)),
                  status == HD_OK ? value : kNil, fixnum(static_cast<int64_t>(chosen)));
}

}  // namespace

void define_select(Class* heddle) { def_singleton(heddle, "select", heddle_select); }

}  // namespace rb
