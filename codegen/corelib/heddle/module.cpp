// Start-up of the module Heddle: what the runtime has and Ruby lacks.
#include "corelib/heddle/module.h"

#include "corelib/kernel/boot.h"
#include "corelib/object/module.h"

namespace rb {

void init_heddle() {
  Class* heddle = define_module("Heddle");
  define_deadlocks(heddle);
  define_scheduling(heddle);
  define_bands(heddle);
  define_semaphore(heddle);
  define_event_flags(heddle);
  define_mailbox(heddle);
  define_select(heddle);
  define_alarm(heddle);
  define_limits(heddle);
  define_transactions(heddle);
  define_sparks(heddle);
  define_statistics(heddle);
  define_census(heddle);
}

}  // namespace rb
