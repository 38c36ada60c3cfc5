#include "corelib/io/system_call.h"

#include <cerrno>

#include "corelib/io/io.h"
#include "corelib/object/buffer.h"
#include "corelib/object/error.h"
#include "corelib/object/library_call.h"
#include "corelib/thread/wait.h"
#include "heddle/runtime.h"

namespace rb {

int64_t blocking_call(FunctionRef<int64_t()> call) {
  int64_t result = 0;
  const auto run = [&] {
    result = call();
    if (result < 0) result = -errno;
  };
  blocking_wait([&] {
    call_as_foreign(run, HD_FOREIGN_INTERRUPTIBLE);
    return result == -EINTR ? HD_INTERRUPTED : HD_OK;
  });
  return result;
}

int64_t opening_call(FunctionRef<int64_t()> call) {
  const int64_t result = blocking_call(call);
  if (result != -EMFILE && result != -ENFILE) return result;
  flush_streams_in_passing();
  hd_gc_collect(HD_COLLECT_MAJOR);
  blocking_wait([] { return hd_finalizers_wait(HD_FOREVER); });
  return blocking_call(call);
}

int64_t check_path_call(int64_t result, const char* function, const char* path) {
  if (result >= 0) return result;
  TextBuffer detail;
  detail << "@ " << function << " - " << path;
  raise_errno(static_cast<int>(-result), detail.c_str());
}

}  // namespace rb
