#include "heddle/spark.h"

#include <atomic>

#include "support/objects.h"

namespace heddle::test {
namespace {

using Computation = std::function<hd_status(void** value)>;

// The caller keeps `computation` in place.
hd_spark* make_spark(Computation& computation) {
  const hd_spark_body body = [](void* erased, void** value) {
    return (*static_cast<Computation*>(erased))(value);
  };
  return hd_spark_create(body, &computation);
}

uintptr_t value_of(hd_spark* spark) {
  void* value = nullptr;
  if (hd_spark_value(spark, HD_FOREVER, &value) != HD_OK) std::abort();
  return number(value);
}

hd_status force(hd_spark* spark, hd_time deadline = HD_FOREVER) {
  void* unused = nullptr;
  return hd_spark_value(spark, deadline, &unused);
}

std::atomic<uintptr_t> fib_calls;

hd_status fib(void* argument, void** value) {
  ++fib_calls;
  hd_poll(nullptr);
  const uintptr_t n = number(argument);
  *value = argument;
  if (n < 2) return HD_OK;
  hd_spark* first = hd_spark_create(fib, word(n - 1));
  hd_spark* second = hd_spark_create(fib, word(n - 2));
  *value = word(value_of(first) + value_of(second));
  return HD_OK;
}

TEST_CASE("every spark of a parallel fib runs once", "[spark]") {
  const uint64_t workers = any_worker_count();
  const uint64_t stress = GENERATE(0, 300);
  run({.workers = workers, .slice_us = 100, .gc_stress = stress, .gc_verify = 1}, [] {
    fib_calls = 0;
    CHECK(value_of(hd_spark_create(fib, word(21))) == 10946);
    CHECK(fib_calls == 2 * 17711 - 1);
  });
}

TEST_CASE("sparks run under a seed and under strict priorities", "[spark]") {
  const hd_options options =
      GENERATE(hd_options{.seed = 1}, hd_options{.workers = 1, .policy = HD_POLICY_PRIORITY},
               hd_options{.workers = 3, .policy = HD_POLICY_PRIORITY});
  run(options, [] {
    hd_spark* unasked = hd_spark_create(fib, word(15));
    until_all_idle();
    CHECK(hd_spark_is_done(unasked));
    CHECK(value_of(unasked) == 610);
  });
}

TEST_CASE("whoever wants a spark that has not started computes it", "[spark]") {
  run({.workers = 1}, [] {
    Computation name_thread = [](void** value) {
      *value = word(hd_self());
      return HD_OK;
    };
    hd_spark* spark = make_spark(name_thread);
    CHECK_FALSE(hd_spark_is_done(spark));
    CHECK(force(spark, HD_NO_WAIT) == HD_OK);
    CHECK(hd_spark_is_done(spark));
    CHECK(value_of(spark) == hd_self());
  });
}

TEST_CASE("an idle worker computes a spark while its maker keeps running", "[spark]") {
  run({.workers = 2, .slice_us = kNoPreemption}, [] {
    Computation seven = [](void** value) {
      *value = make_node(7);
      return HD_OK;
    };
    for (int i = 0; i < 50; ++i) {
      hd_spark* spark = make_spark(seven);
      while (!hd_spark_is_done(spark)) hd_poll(nullptr);
      CHECK(static_cast<Node*>(word(value_of(spark)))->value == 7);
    }
  });
}

TEST_CASE("sparks that are reachable run when all is idle, and the others never", "[spark]") {
  const hd_collection kind = GENERATE(HD_COLLECT_MINOR, HD_COLLECT_MAJOR);
  run({.workers = 1, .slice_us = kNoPreemption, .gc_verify = 1}, [&] {
    constexpr size_t kCount = 1000;
    size_t runs[2] = {};
    const hd_spark_body count = [](void* counter, void** /*value*/) {
      ++*static_cast<size_t*>(counter);
      return HD_OK;
    };
    auto** kept = static_cast<void**>(hd_alloc(&array_type, kCount * sizeof(void*)));
    elsewhere([&] {
      for (size_t i = 0; i < kCount; ++i) {
        hd_store(kept, kept + i, hd_spark_create(count, &runs[0]));
        hd_spark_create(count, &runs[1]);
      }
    });
    hd_gc_collect(kind);
    until_all_idle();
    CHECK(runs[0] == kCount);
    CHECK(runs[1] == 0);
    hd_keep_alive(kept);
  });
}

TEST_CASE("threads wait for a spark, and one takes over if its evaluator gives up", "[spark]") {
  run({.workers = any_worker_count()}, [] {
    Gate gate;
    std::atomic<int> starts = 0;
    std::atomic<hd_thread> evaluator = 0;
    Computation computation = [&](void** value) {
      evaluator = hd_self();
      *value = word(++starts);
      return gate.wait();
    };
    hd_spark* spark = make_spark(computation);
    until_all_idle();
    CHECK(force(spark, HD_NO_WAIT) == HD_TIMED_OUT);
    CHECK(force(spark, hd_after(1'000'000)) == HD_TIMED_OUT);

    std::atomic<uintptr_t> total = 0;
    const std::vector<hd_thread> waiters = spawn_many(4, [&] { total += value_of(spark); });
    hd_status impatient_status = HD_OK;
    const hd_thread impatient = spawn([&] { impatient_status = force(spark); });
    until_all_idle();
    hd_interrupt(impatient, 1);
    join(impatient);
    CHECK(impatient_status == HD_INTERRUPTED);

    hd_interrupt(evaluator, 1);
    until([&] { return starts == 2; });
    gate.open();
    for (const hd_thread waiter : waiters) join(waiter);
    CHECK(total == 4 * 2);
    CHECK(starts == 2);
  });
}

TEST_CASE("a value that needs itself is refused while other threads run", "[spark]") {
  const uint64_t workers = any_worker_count();
  const size_t length = GENERATE(1, 2, 5);
  run({.workers = workers}, [&] {
    Gate all_started;
    hd_spark* ring[5] = {};
    std::vector<Computation> computations(length);
    for (size_t i = 0; i < length; ++i) {
      computations[i] = [&, i](void** /*value*/) {
        all_started.wait();
        return force(ring[(i + 1) % length]);
      };
      ring[i] = make_spark(computations[i]);
    }
    until_all_idle();
    hd_wake_token_acquire();  // So that it is no total deadlock.
    all_started.open();
    CHECK(force(ring[0]) == HD_INVALID);
    hd_wake_token_release();
    until_all_idle();
  });
}

}  // namespace
}  // namespace heddle::test
