// Kernel#fork.
#include <unistd.h>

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
// The child takes no interrupt until its threads are in order.
int fork_process(Value) {
  flush_streams_in_passing();
  int pid = 0;
  int error = 0;
  const hd_interrupts outer_mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  {
    const ModelLock lock;
    if (hd_fork(&pid) != HD_OK) error = HD_ERRNO;
  }
  if (pid == 0) {
    discard_output_of_parent();
    reseed_default_random();
    adopt_threads_after_fork();
    return 0;
  }
  hd_interrupt_mask(outer_mask);
  if (error != 0) raise_errno(error, "fork(2)");
  part_random_from_child();
  return pid;
}

Value kernel_fork(Value, Block block) {
  const int parent = getpid();
  const Outcome outcome = protect([&] {
    const Value pid = send(mProcess, "_fork"_sym);
    if (to_int64(pid) != 0) return pid;
    return block ? block() : kNil;
  });
  // A child with a block never goes on with its parent's code, even if a signal comes first.
  if (block && getpid() != parent) finish_program(outcome.unwound ? outcome.value : kNil);
  if (outcome.unwound) unwind(outcome.value);
  return outcome.value;
}

}  // namespace

void define_fork() {
  def_singleton(mProcess, "_fork", fork_process);
  def_singleton(mProcess, "fork", kernel_fork);
  def_module_function(mKernel, "fork", kernel_fork);
}

}  // namespace rb
