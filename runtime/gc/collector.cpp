#include "gc/collector.h"

#include "gc/address_map.h"
#include "gc/collection.h"
#include "gc/ephemerons.h"
#include "gc/finalizers.h"
#include "gc/mark_team.h"
#include "gc/pacer.h"
#include "gc/verifier.h"
#include "gc/worker_heap.h"

namespace heddle::gc {

bool start() {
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

void after_fork_in_parent() {}

void after_fork_in_child() { finalizers::after_fork_in_child(); }

}  // namespace heddle::gc
