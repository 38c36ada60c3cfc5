// What a thread shows of itself: status, name, priority and backtrace.
#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/inspection.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/thread.h"
#include "heddle/diag.h"

namespace rb {
namespace {

enum class Status : uint8_t { kRun, kSleep, kAborting, kDead };

Waiting waiting_of(const Thread* thread) {
  Waiting waiting;
  __atomic_load(&thread->waiting, &waiting, __ATOMIC_ACQUIRE);
  return waiting;
}

// The runtime's state says that it is parked; the thread's own, before and after, says why.
Status status_of(const Thread* thread) {
  const bool was_waiting = waiting_of(thread) != Waiting::kNo;
  const hd_thread_state state = hd_thread_get_state(load(thread->handle));
  if (state == HD_THREAD_ENDED || !is_alive(thread)) return Status::kDead;
  if (state != HD_THREAD_RUNNABLE && was_waiting && waiting_of(thread) != Waiting::kNo) {
    return Status::kSleep;
  }
  return load(thread->is_dying) ? Status::kAborting : Status::kRun;
}

const char* status_name(Status status) {
  switch (status) {
    case Status::kRun: return "run";
    case Status::kSleep: return "sleep";
    case Status::kAborting: return "aborting";
    case Status::kDead: break;
  }
  return "dead";
}

Value thread_status(Thread* self) {
  const Status status = status_of(self);
  if (status != Status::kDead) return string_new(status_name(status));
  return load(self->error).is_nil() ? kFalse : kNil;
}

bool thread_is_stopped(Thread* self) {
  const Status status = status_of(self);
  return status == Status::kSleep || status == Status::kDead;
}

String* thread_inspect(Thread* self) {
  StringBuilder out;
  append_identity(out, self);
  if (const Value name = load(self->name); !name.is_nil()) {
    out.append('@');
    out.append(as<String>(name));
  }
  append_origin(out, self->origin);
  const Status status = status_of(self);
  out.append(' ');
  out.append(status_name(status));
  if (status == Status::kSleep && waiting_of(self) == Waiting::kMayDeadlock) out.append("_forever");
  out.append('>');
  return out.finish();
}

Value thread_set_name(Thread* self, Value given) {
  String* name = given.is_nil() ? nullptr : string_frozen(to_str(given));
  hd_thread_set_name(self->handle, name != nullptr ? string_cstr(name) : nullptr);
  store(self, self->name, name);
  return name;
}

int64_t thread_set_priority(Thread* self, int64_t wanted) {
  const int64_t priority = std::clamp(wanted, -kHighestPriority, kHighestPriority);
  __atomic_store_n(&self->priority, static_cast<int16_t>(priority), __ATOMIC_RELAXED);
  hd_priority_set(load(self->handle), HD_LEVEL_DEFAULT + priority);  // Only one policy heeds it.
  give_way();
  return priority;
}

Value backtrace_of(Thread* thread, Args slice, FrameForm form) {
  if (!is_alive(thread)) return kNil;
  return stack_backtrace(
      [&](void** frames, size_t room) { return hd_backtrace(thread->handle, frames, room); }, slice,
      form);
}

void each_caller_location(Value self, Args slice, Block block) {
  if (!block) raise(eLocalJumpError, "no block given");
  // Both skip this method's frame and its caller's.
  Value args[] = {fixnum(2), kNil};
  if (!slice.empty()) args[0] = fixnum(to_int64(slice[0]) + 1);
  if (slice.size() > 1) args[1] = slice[1];
  const Value locations = send_args(self, "caller_locations"_sym, {args, 2});
  if (is<Array>(locations)) array_each(as<Array>(locations), block);
}

}  // namespace

void define_thread_state() {
  def(cThread, "status", thread_status);
  def(cThread, "alive?", [](Thread* self) { return is_alive(self); });
  def(cThread, "stop?", thread_is_stopped);
  def(cThread, {"inspect", "to_s"}, thread_inspect);
  def(cThread, "name", [](Thread* self) { return load(self->name); });
  def(cThread, "name=", thread_set_name);
  def(cThread, "priority", [](Thread* self) { return load(self->priority); });
  def(cThread, "priority=", thread_set_priority);
  // A green thread moves between OS threads; its handle is what names it in the runtime's reports.
  def(cThread, "native_thread_id",
      [](Thread* self) { return is_alive(self) ? integer_from_unsigned(self->handle) : kNil; });
  def(cThread, "backtrace",
      [](Thread* self, Args slice) { return backtrace_of(self, slice, FrameForm::kString); });
  def(cThread, "backtrace_locations",
      [](Thread* self, Args slice) { return backtrace_of(self, slice, FrameForm::kLocation); });
  def_singleton(cThread, "each_caller_location", each_caller_location);
}

}  // namespace rb
