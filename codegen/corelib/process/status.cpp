#include "corelib/process/status.h"

#include <sys/wait.h>

#include "corelib/object/define.h"
#include "corelib/object/global.h"
#include "corelib/process/classes.h"
#include "corelib/process/signal_names.h"
#include "corelib/thread/thread.h"

namespace rb {

Class* cProcessStatus;

namespace {

void describe_signal(TextBuffer& out, int number) {
  if (const char* name = signal_name(number)) {
    out.printf("SIG%s (signal %d)", name, number);
  } else {
    out.printf("signal %d", number);
  }
}

Value describe(const ProcessStatus* status, std::string_view opening, std::string_view closing) {
  TextBuffer out;
  out << opening;
  out.printf("pid %d ", status->pid);
  describe_ending(out, status);
  out << closing;
  return out.to_string();
}

Value number_if(bool applies, int number) { return applies ? fixnum(number) : kNil; }

}  // namespace

ProcessStatus* new_process_status(int pid, int bits) {
  auto* status = allocate<ProcessStatus>(cProcessStatus);
  status->pid = pid;
  status->bits = bits;
  status->freeze();
  return status;
}

void set_last_status(ProcessStatus* status) {
  Thread* thread = current_thread();
  store(thread, thread->last_status, status);
}

void describe_ending(TextBuffer& out, const ProcessStatus* status) {
  const int bits = status->bits;
  if (WIFSTOPPED(bits)) {
    out << "stopped ";
    describe_signal(out, WSTOPSIG(bits));
  } else if (WIFSIGNALED(bits)) {
    describe_signal(out, WTERMSIG(bits));
    if (WCOREDUMP(bits)) out << " (core dumped)";
  } else {
    out.printf("exit %d", WEXITSTATUS(bits));
  }
}

void define_process_status() {
  define_global(
      "$?", kNil, [](Global*) { return current_thread()->last_status; }, read_only_global);
  def_singleton(mProcess, "last_status", [](Value) { return current_thread()->last_status; });

  using Status = ProcessStatus;
  Class* klass = cProcessStatus = define_class<Status>("Status", cObject, mProcess);
  def(klass, "pid", [](Status* self) { return self->pid; });
  def(klass, "to_i", [](Status* self) { return self->bits; });
  def(klass, "==", [](Status* self, Value other) {
    return is<Status>(other) ? as<Status>(other)->bits == self->bits
                             : equal(fixnum(self->bits), other);
  });
  def(klass, "to_s", [](Status* self) { return describe(self, "", ""); });
  def(klass, "inspect", [](Status* self) { return describe(self, "#<Process::Status: ", ">"); });
  def(klass, "exited?", [](Status* self) -> bool { return WIFEXITED(self->bits); });
  def(klass, "signaled?", [](Status* self) -> bool { return WIFSIGNALED(self->bits); });
  def(klass, "stopped?", [](Status* self) -> bool { return WIFSTOPPED(self->bits); });
  def(klass, "coredump?",
      [](Status* self) { return WIFSIGNALED(self->bits) && WCOREDUMP(self->bits) != 0; });
  def(klass, "exitstatus",
      [](Status* self) { return number_if(WIFEXITED(self->bits), WEXITSTATUS(self->bits)); });
  def(klass, "termsig",
      [](Status* self) { return number_if(WIFSIGNALED(self->bits), WTERMSIG(self->bits)); });
  def(klass, "stopsig",
      [](Status* self) { return number_if(WIFSTOPPED(self->bits), WSTOPSIG(self->bits)); });
  def(klass, "success?", [](Status* self) {
    return WIFEXITED(self->bits) ? boolean(WEXITSTATUS(self->bits) == 0) : kNil;
  });
}

}  // namespace rb
