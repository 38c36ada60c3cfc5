// Kernel#fork.
#include "corelib/io/io.h"
#include "corelib/kernel/program.h"
#include "corelib/numeric/random.h"
#include "corelib/object/define.h"
#include "corelib/object/model.h"
#include "corelib/process/classes.h"
#include "corelib/thread/thread.h"
#include "heddle/runtime.h"

namespace rb {
namespace {

// With the model lock held, the child cannot inherit a class that another thread has half changed.
int fork_process(Value) {
  flush_all_streams();
  int pid = 0;
  int error = 0;
  {
    const ModelLock lock;
    if (hd_fork(&pid) != HD_OK) error = HD_ERRNO;
  }
  if (error != 0) raise_errno(error, "fork(2)");
  if (pid == 0) {
    adopt_threads_after_fork();
    reseed_default_random();
  } else {
    part_random_from_child();
  }
  return pid;
}

Value kernel_fork(Value, Block block) {
  const Value pid = send(mProcess, "_fork"_sym);
  if (to_int64(pid) != 0) return pid;
  if (!block) return kNil;
  const Outcome outcome = protect([&] { return block(); });
  finish_program(outcome.unwound ? outcome.value : kNil);
}

}  // namespace

void define_fork() {
  def_singleton(mProcess, "_fork", fork_process);
  def_singleton(mProcess, "fork", kernel_fork);
  def_module_function(mKernel, "fork", kernel_fork);
}

}  // namespace rb
