#include "corelib/thread/inspection.h"

#include "corelib/object/backtrace.h"
#include "corelib/object/convert.h"

namespace rb {

void append_identity(StringBuilder& out, Value object) {
  out.append(default_to_s(object));
  out.truncate(out.size() - 1);
}

void append_origin(StringBuilder& out, const Signature* origin) {
  if (origin == nullptr) return;
  out.append(' ');
  out.append(origin->file);
  out.append(':');
  out.append_integer(origin->line);
}

Value stack_backtrace(FunctionRef<size_t(void**, size_t)> capture, Args slice, FrameForm form) {
  for (size_t capacity = 256;; capacity *= 8) {
    auto** frames = static_cast<void**>(allocate_untraced(capacity * sizeof(void*)));
    const size_t count = capture(frames, capacity);
    if (count < capacity) {
      return backtrace_from_frames(frames, count, slice, form == FrameForm::kLocation);
    }
  }
}

}  // namespace rb
