# How the checked runtime differs from the real one. The edits are made to copies, at build time.

# shrink(FILE CONSTANT VALUE): rare paths become common, and loops that only wait become short.
shrink(sched/worker.cpp kInitialQueueCapacity 2)
shrink(sched/search.cpp kStealRounds 1)
shrink(sched/pause.cpp kSpins 1)
shrink(platform/futex.cpp kSpins 1)
shrink(gc/mark_team.cpp kStepBytes 1)
shrink(gc/mark_team.cpp kSoloBytes 1)
shrink(gc/marker.cpp kMaxTransfer 1)
shrink(gc/sweeper.cpp kBatchSize 1)
shrink(gc/sweeper.cpp kBackgroundThreshold 0)
shrink(gc/worker_heap.cpp kSpareBlocks 1)
shrink(gc/worker_heap.cpp kFirstRunBytes 64)

# plant(NAME SCENARIO FILE PATTERN REPLACEMENT): a fault that the scenario must catch.
plant(steal_without_exchange run_queue.steal sched/run_queue.cpp
      [[victim\.head_\.compare_exchange_strong\(head, head \+ count, [a-z_:]+\)]]
      "victim.head_.store(head + count), true")
plant(unpublished_ring run_queue.steal sched/run_queue.cpp
      [[ring = larger, std::memory_order_release]] "ring = larger, std::memory_order_relaxed")

plant(park_without_fence wait.interrupt sched/wait.cpp
      [[fence_after_atomic_update\(\) : platform::full_fence\(\)]]
      "fence_after_atomic_update() : void()")
plant(timer_left_set wait.timeout sched/wait.cpp
      [[worker\.timers\.cancel\(self\.timer\)]] "void()")

plant(sleep_without_last_look idle.spawn sched/idle.cpp
      [[if \(!has_work_for_anyone\) return false]] "return false")
plant(worker_claimed_twice idle.inject sched/idle.cpp
      [[!worker\.rest\.compare_exchange_strong\(how, Rest::kAwake\)]]
      "worker.rest.store(Rest::kAwake), false")

plant(return_into_pause pause.quick_call sched/foreign.cpp
      [[stop_if_pausing\(\*worker\)]] "void()")
plant(weak_return_from_call pause.quick_call sched/foreign.cpp
      [[\(expected, Worker::kRunning\)]] "(expected, Worker::kRunning, std::memory_order_acq_rel)")

plant(leader_leaves_helpers mark.helper_threads gc/mark_team.cpp
      [[team->visitors\.load\(\) != 0]] "false")
plant(shelf_without_lock mark.stopped_worker gc/marker.cpp
      [[const std::lock_guard guard\(victim\.shelf_lock_\)]] "void()")

plant(mark_during_sweep sweep.next_collection gc/sweeper.cpp
      [[batches_in_progress\.load\([a-z_:]+\) != 0]] "batches_in_progress.load() == SIZE_MAX")
plant(unpublished_sweep sweep.next_collection gc/sweeper.cpp
      [[fetch_sub\(1, std::memory_order_release\)]] "fetch_sub(1, std::memory_order_relaxed)")

plant(request_erased_by_return priority.foreign_call sched/foreign.cpp
      [[keep_room_requested\(\*worker\)]] "void()")
plant(request_erased_by_region priority.region sched/safepoint.cpp
      [[refresh_poll_word\(\*self\)]] "publish_stack_limit(self->running_worker(), *self)")
plant(request_erased_by_fiber priority.fiber fiber/fiber.cpp
      [[sched::keep_room_requested\(sched::running_thread\(\)->running_worker\(\)\)]] "void()")
plant(timer_missed_by_monitor priority.open_band sched/monitor.cpp
      [[next = std::min\(next, policy->mind\(now\)\)]] "void()")
plant(new_worker_not_asked priority.grow sched/worker.cpp
      [[policy->note_resize\(\)]] "void()")
plant(post_missed_by_recall priority.recall sched/priority/strict_policy.cpp
      [[rouse_for_uncollected_posts\(\)]] "void()")
