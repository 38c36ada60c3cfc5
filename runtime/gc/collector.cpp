#include "gc/collector.h"

#include "gc/address_map.h"
#include "gc/collection.h"
#include "gc/ephemerons.h"
#include "gc/finalizers.h"
#include "gc/mark_team.h"
#include "gc/pacer.h"
#include "gc/verifier.h"
#include "gc/worker_heap.h"

// AddressSanitizer's, if the program has it.
extern "C"
    [[gnu::weak, gnu::visibility("default")]] int __asan_option_detect_stack_use_after_return;

namespace heddle::gc {

bool start() {
  // That check moves local variables off the stack, to where the collector would not see them.
  if (int* detect = &__asan_option_detect_stack_use_after_return) *detect = 0;
  if (!address_map::start()) return false;
  if (!block_pool::start()) {
    address_map::stop();
    return false;
  }
  pacer::start();
  return true;
}

void stop() {
  mark_team::stop();
  sweeper::stop();
  WorkerHeap::destroy_all();
  collection::stop();
  roots::stop();
  ephemerons::stop();
  finalizers::stop();
  verifier::stop();
  pacer::stop();
  block_pool::stop();
  address_map::stop();
}

// With its threads ended, no lock of the collector is held and no block is in anyone's hands. Each
// process starts new threads when it next needs them.
void before_fork() {
  mark_team::join_threads();
  sweeper::join_threads();
}

void after_fork_in_child() { finalizers::after_fork_in_child(); }

}  // namespace heddle::gc
