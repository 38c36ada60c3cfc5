// fork() inside a pause, when no worker holds a lock or is half way through a list. The child then
// ends every other thread on paper, and starts its own OS threads as it needs them.
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>

#include "diag/observation.h"
#include "gc/collector.h"
#include "heddle/runtime.h"
#include "heddle/safepoint.h"
#include "io/descriptor.h"
#include "io/signal.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/foreign.h"
#include "sched/lifecycle.h"
#include "sched/monitor.h"
#include "sched/pause.h"
#include "sched/seeded.h"
#include "sched/spark_pool.h"

namespace heddle {
namespace {

using namespace sched;

void become_only_thread(Thread& self) {
  Worker& worker = self.running_worker();
  const ThreadExtras* extras = self.extras;
  const bool has_alarm = extras != nullptr && extras->alarm.place != Timer::Place::kNone;

  reset_workers_after_fork(worker);
  reset_idle_counts(static_cast<int32_t>(workers.created.load()) - 1);
  reset_carriers_after_fork(*worker.carrier);
  reset_deadlock_state_after_fork(self);
  reset_pause_after_fork();
  reset_event_source();
  reset_foreign_calls(false);
  forget_monitor();
  forget_sparks();
  forget_host_thread();
  note_fork_under_seed();
  if (policy != nullptr) policy->reset_after_fork(self);
  self.add_flags(Thread::kEndsProcess);
  diag::observe_child_of_fork(self);

  // All are withdrawn before any ends, so that ending one wakes none of the others. Their stacks
  // are left alone: to free one would write to it, and make this process copy its pages.
  for_each_thread([](Thread& thread) {
    std::construct_at(&thread.lock);  // A host thread may have held it.
    withdraw(thread);
  });
  for_each_thread([&](Thread& thread) {
    if (&thread != &self && thread.life.load() == Thread::Life::kLive) {
      end_thread_from_outside(thread, Thread::Life::kEnded);
    }
  });
  io::reset_descriptors_after_fork();
  io::reset_signals_after_fork(self.handle());
  if (has_alarm) hd_interrupt_at(extras->alarm.deadline, extras->alarm_reasons);
}

}  // namespace
}  // namespace heddle

using namespace heddle;

hd_status hd_fork(int* pid) {
  sched::Thread& self = sched::green_thread(__func__);
  int error = ENOSYS;
  *pid = -1;
  if (!context::backend::kSwitchChangesOsThread) {
    sched::pause([&] {
      // Until the child has its own state, a signal for it would be taken for the parent's.
      sigset_t all_signals;
      sigset_t signal_mask;
      sigfillset(&all_signals);
      pthread_sigmask(SIG_SETMASK, &all_signals, &signal_mask);
      gc::before_fork();
      *pid = fork();
      error = errno;
      if (*pid == 0) {
        become_only_thread(self);
        gc::after_fork_in_child();
      }
      pthread_sigmask(SIG_SETMASK, &signal_mask, nullptr);
    });
  }
  if (*pid >= 0) return HD_OK;
  HD_ERRNO = error;
  return HD_SYSTEM_ERROR;
}
