#include "corelib/process/child.h"

#include <sys/wait.h>

#include <cerrno>

#include "corelib/array/array.h"
#include "corelib/object/define.h"
#include "corelib/process/classes.h"
#include "corelib/thread/wait.h"
#include "heddle/io.h"

namespace rb {
namespace {

constexpr int kAnyChild = -1;

Class* cWaiter;

// With neither a status nor an error, WNOHANG found no child that had ended.
struct WaitResult {
  ProcessStatus* status = nullptr;
  int error = 0;
};

WaitResult wait_for(int pid, int flags) {
  const hd_time deadline = (flags & WNOHANG) != 0 ? HD_NO_WAIT : HD_FOREVER;
  int ended = 0;
  int bits = 0;
  switch (blocking_wait(
      [&] { return hd_child_wait(pid, flags & ~WNOHANG, deadline, &ended, &bits); })) {
    case HD_OK: return {.status = new_process_status(ended, bits)};
    case HD_TIMED_OUT: return {};
    case HD_SYSTEM_ERROR: return {.error = HD_ERRNO};
    default: return {.error = EINVAL};
  }
}

WaitResult wait_for(Optional pid, Optional flags) {
  return wait_for(pid.given() ? to_int32(*pid) : kAnyChild, flags.present() ? to_int32(*flags) : 0);
}

ProcessStatus* wait_or_raise(Optional pid, Optional flags) {
  const WaitResult result = wait_for(pid, flags);
  if (result.error != 0) raise_errno(result.error);
  set_last_status(result.status);
  return result.status;
}

Value process_wait(Value, Optional pid, Optional flags) {
  const ProcessStatus* status = wait_or_raise(pid, flags);
  return status != nullptr ? fixnum(status->pid) : kNil;
}

Array* process_wait2(Value, Optional pid, Optional flags) {
  ProcessStatus* status = wait_or_raise(pid, flags);
  return status != nullptr ? array_of(fixnum(status->pid), status) : nullptr;
}

Array* process_waitall(Value) {
  Array* all = new_array();
  while (ProcessStatus* status = reap_child(kAnyChild)) {
    array_push(all, array_of(fixnum(status->pid), status));
  }
  return all;
}

ProcessStatus* status_wait(Value, Optional pid, Optional flags) {
  const WaitResult result = wait_for(pid, flags);
  return result.error != 0 ? new_process_status(kAnyChild, 0) : result.status;
}

Value process_detach(Value, int pid) {
  Proc* body = make_proc([pid](Args, Block) -> Value {
    ProcessStatus* status = reap_child(pid);
    return status != nullptr ? status : new_process_status(pid, 0);
  });
  const Value waiter = send_args(cWaiter, "start"_sym, {}, body);
  send(waiter, "[]="_sym, "pid"_sym, fixnum(pid));
  return waiter;
}

}  // namespace

ProcessStatus* reap_child(int pid) {
  ProcessStatus* status = wait_for(pid, 0).status;
  if (status != nullptr) set_last_status(status);
  return status;
}

void define_child_waits() {
  define_const(mProcess, "WNOHANG", fixnum(WNOHANG));
  define_const(mProcess, "WUNTRACED", fixnum(WUNTRACED));
  def_module_function(mProcess, {"wait", "waitpid"}, process_wait);
  def_module_function(mProcess, {"wait2", "waitpid2"}, process_wait2);
  def_module_function(mProcess, "waitall", process_waitall);
  def_module_function(mProcess, "detach", process_detach);
  def_singleton(cProcessStatus, "wait", status_wait);
  cWaiter = define_class("Waiter", cThread, mProcess);
  def(cWaiter, "pid", [](Value self) { return send(self, "[]"_sym, "pid"_sym); });
}

}  // namespace rb
