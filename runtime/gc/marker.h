// One thread's part in marking: its work lists, and the loop that follows pointers.
//
// Marking is a plain store, so two markers may both take an object for unmarked and both scan it.
// That is rare, and harmless but for counting its bytes twice.
#pragma once

#include "gc/global.h"
#include "gc/mark_stack.h"
#include "gc/tracer.h"
#include "platform/futex.h"
#include "sched/world.h"

namespace heddle::gc {

// What a marker does with the objects that it finds, by their state. It ignores all others.
struct MarkRules {
  State black = 0;   // The state that marking gives.
  State follow = 0;  // Mark it and scan it.
  State defer = 0;   // Mark it, and leave it for an increment of the major cycle to scan.
  bool stacks_are_awaited = false;  // List pointers into green stacks among the awaited objects.
};

struct MarkTally {
  void operator+=(const MarkTally& other) {
    followed_bytes += other.followed_bytes;
    deferred_bytes += other.deferred_bytes;
    root_bytes += other.root_bytes;
  }

  size_t followed_bytes = 0;
  size_t deferred_bytes = 0;
  size_t root_bytes = 0;  // Of the ranges that were scanned conservatively.
};

class alignas(64) Marker final : public hd_tracer {
 public:
  void set_rules(MarkRules rules) { rules_ = rules; }
  MarkTally take_tally() { return std::exchange(tally_, {}); }

  // Marks the object that `pointer` points into, if any.
  void trace(const void* pointer) override;
  // A range outside the heap may be the stack of a fiber, and is treated as one.
  void trace_range(const void* start, size_t size) override;
  // Every word counts as a pointer. On a stack, so does one just past the end of an object.
  void trace_words(const void* start, size_t size);
  void trace_stack(const void* start, size_t size);
  void trace_thread(const sched::Thread& thread);

  // Marks from the pointers between two byte offsets of an object.
  void scan(const Span& span, char* object, size_t from, size_t to);

  // Scans gray objects until there are none, or for about `bytes`. Returns how many it scanned.
  size_t drain(size_t bytes);
  size_t gray_count() const { return stack_.size(); }

  // Work stealing. The stack is private; a marker offers part of it on a shelf, from which any
  // marker takes, the owner too.
  void offer_work();
  bool offers_work() const { return offers_work_.load(std::memory_order_relaxed); }
  bool take_work_from(Marker& victim);

  // With no marker running. The first puts the deferred objects on the shelf, and the second defers
  // what is still unscanned, and says whether anything is.
  void resume_deferred();
  bool defer_remaining();

  // The objects in state kAwaited that this marker has marked. The caller removes them.
  Vector<char*>& awaited_objects() { return awaited_objects_; }

  void shrink();

 private:
  class Loop;

  template <bool kScattered>
  size_t drain_through_queue(size_t bytes);
  void mark_any(uintptr_t address);
  size_t scan_without_map(Gray gray);

  MarkRules rules_;
  bool heap_is_scattered_ = false;  // By a sample at the end of the last drain.
  MarkStack stack_;
  MarkTally tally_;
  MarkStack deferred_;
  Vector<char*> awaited_objects_;

  alignas(64) platform::SpinLock shelf_lock_;
  std::atomic<bool> offers_work_{false};
  MarkStack shelf_;
};

}  // namespace heddle::gc
