// Start-up of Thread and its kin.
#include "corelib/thread/classes.h"

#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"

namespace rb {

void init_thread() {
  define_thread_life_cycle();
  define_thread_state();
  define_thread_locals();
  define_thread_group();
  define_interrupts();
  define_sleep();
  define_fiber();
  define_mutex();
  define_condition_variable();
  define_monitor();
  define_queues();

  define_feature("thread");
  define_feature("fiber");
  define_feature("monitor");
  define_feature("timeout", define_timeout);
}

}  // namespace rb
