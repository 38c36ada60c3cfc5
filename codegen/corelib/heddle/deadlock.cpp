// Ruby's part in the runtime's reports, and the exceptions that deadlocks become.
#include "corelib/heddle/deadlock.h"

#include <algorithm>
#include <span>

#include "corelib/heddle/module.h"
#include "corelib/object/error.h"
#include "corelib/object/line_table.h"
#include "corelib/object/module.h"
#include "corelib/string/builder.h"
#include "corelib/thread/thread.h"
#include "heddle/deadlock.h"

namespace rb {

Class* eDeadlockError;

namespace {

constexpr size_t kMaxInlineDepth = 64;

// Null unless the first word of `record` is the start of something in the heap.
const Class* header_of(const void* record) {
  const Class* header =
      record != nullptr ? static_cast<const HeapObject*>(record)->klass() : nullptr;
  return hd_gc_object_start(header) == header ? header : nullptr;
}

// Null for a record that is no Ruby object, which may contain a lock all the same.
const Class* class_of_record(const void* record) {
  const Class* klass = header_of(record);
  const Class* metaclass = header_of(klass);
  const bool is_class =
      metaclass == cClass || (header_of(metaclass) == cClass && inherits(metaclass, cClass));
  return is_class ? klass : nullptr;
}

const char* label(void*, const void* object) {
  const Class* klass = class_of_record(hd_gc_object_start(object));
  while (klass != nullptr && (klass->is_singleton || klass->name.is_nil())) {
    klass = klass->superclass;
  }
  return klass != nullptr ? symbol_cstr(klass->name) : nullptr;
}

bool spawn_site(void*, void* local, hd_frame* site) {
  const auto* state = static_cast<const FiberState*>(local);
  if (state == nullptr || state->thread.is_nil()) return false;
  const Signature* origin = as<Thread>(state->thread)->origin;
  if (origin == nullptr) return false;
  *site = {.file = origin->file, .line = origin->line};
  return true;
}

size_t symbolize(void*, const void* address, hd_frame* frames, size_t capacity) {
  SourceFrame found[kMaxInlineDepth];
  const size_t count = source_frames_at(address, found, std::min(capacity, kMaxInlineDepth));
  std::ranges::transform(std::span(found, count), frames, [](const SourceFrame& frame) {
    return hd_frame{.function = frame.label, .file = frame.file, .line = frame.line};
  });
  return count;
}

[[noreturn]] void raise_total_deadlock() {
  hd_report* report = hd_report_create();
  StringBuilder message;
  message.append("No live threads left. Deadlock?\n");
  if (report != nullptr) message.append(report->text);
  hd_report_free(report);
  raise(new_error(eFatal, message.finish()));
}

}  // namespace

void raise_deadlock() {
  switch (hd_deadlock_cause()) {
    case HD_REPORT_CYCLE:
      raise(eDeadlockError,
            "deadlock; this thread is on a cycle of threads that wait for each other");
    case HD_REPORT_UNREACHABLE:
      raise(eDeadlockError, "deadlock; nothing that can run can reach what this thread waits for");
    default: raise_total_deadlock();
  }
}

void define_deadlocks(Class* heddle) {
  eDeadlockError = define_class("DeadlockError", eThreadError, heddle);
  const hd_report_hooks hooks = {.size = sizeof hooks,
                                 .flags = HD_REPORT_OWN_FRAMES_ONLY,
                                 .label = label,
                                 .spawn_site = spawn_site,
                                 .symbolize = symbolize};
  hd_set_report_hooks(&hooks);
}

}  // namespace rb
