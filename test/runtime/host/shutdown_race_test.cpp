// A shutdown that does not wait, against threads that ignore it in the middle of things. What goes
// wrong here is mostly a use of freed memory, so the sanitizers see the most.
#include <atomic>
#include <thread>
#include <vector>

#include "support/green.h"

using namespace heddle::test;

namespace {

hd_type cell{.layout = HD_LAYOUT_ARRAY, .element_map = 1, .element_words = 1};

void* nothing(void* /*unused*/) { return nullptr; }

// A step may be dropped at any safepoint, so it owns no memory outside the runtime's.
struct Pastime {
  const char* name;
  void (*step)();
};

constexpr Pastime kPastimes[] = {
    {"yielding, which passes a worker from guest to guest", hd_yield},
    {"sleeping", [] { hd_sleep_until(hd_after(20'000)); }},
    {"short foreign calls", [] { hd_foreign_call(nothing, nullptr, 0); }},
    {"blocking foreign calls",
     [] { hd_foreign_call(nothing, nullptr, HD_FOREIGN_BLOCKS | HD_FOREIGN_INTERRUPTIBLE); }},
    {"calling back",
     [] {
       hd_foreign_call([](void*) { return word(hd_enter(nullptr, nothing, nullptr, nullptr)); },
                       nullptr, 0);
     }},
    {"allocating", [] { hd_alloc(&cell, 4000); }},
    {"collecting", [] { hd_gc_collect(HD_COLLECT_MAJOR); }},
    {"finalizing",
     [] {
       hd_finalizer_add(hd_alloc(&cell, 16), [](void*) { hd_yield(); }, nullptr);
       hd_gc_collect(HD_COLLECT_MINOR);
     }},
    {"mutexes and conditions",
     [] {
       static hd_mutex mutex;
       static hd_condition condition;
       if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
       hd_condition_signal(&condition);
       hd_condition_wait(&condition, &mutex, hd_after(50'000));
       hd_mutex_unlock(&mutex);
     }},
    {"starting bound threads",
     [] {
       const hd_thread_options bound{.size = sizeof bound, .flags = HD_THREAD_BOUND};
       hd_thread thread = 0;
       if (hd_spawn(&bound, nothing, nullptr, &thread) == HD_OK)
         hd_join(thread, HD_FOREVER, nullptr);
     }},
    {"resizing", [] { hd_set_worker_count(hd_worker_count() % 4 + 1); }},
    {"switching fibers",
     [] {
       const hd_entry body = [](void*) -> void* {
         hd_yield();
         return word(hd_fiber_yield(nullptr, nullptr));
       };
       if (hd_fiber* fiber = hd_fiber_create(nullptr, body))
         hd_fiber_resume(fiber, nullptr, nullptr);
     }},
    {"transacting",
     [] {
       const hd_transaction_body body = [](hd_transaction* transaction, void* tvar) {
         hd_yield();
         return hd_transaction_write(transaction, static_cast<hd_tvar*>(tvar), nullptr);
       };
       if (hd_tvar* tvar = hd_tvar_create(nullptr)) hd_atomically(body, tvar, HD_FOREVER);
     }},
    {"sparking",
     [] {
       void* value = nullptr;
       hd_spark* spark = hd_spark_create([](void*, void**) { return HD_OK; }, nullptr);
       hd_yield();
       if (spark != nullptr) hd_spark_value(spark, HD_FOREVER, &value);
     }},
};

struct Party {
  void (*step)();
  std::atomic<size_t> arrived = 0;
};

[[noreturn]] void* carry_on(void* erased) {
  auto& party = *static_cast<Party*>(erased);
  const auto step = party.step;
  hd_interrupt_mask(HD_INTERRUPT_ALL);
  step();
  ++party.arrived;
  for (;; hd_yield()) step();
}

}  // namespace

TEST_CASE("a shutdown drops guests and green threads, whatever they are doing", "[host][many]") {
  constexpr size_t kGuests = 3;
  const Pastime pastime = GENERATE(from_range(std::begin(kPastimes), std::end(kPastimes)));
  const hd_options options{.size = sizeof options,
                           .flags = HD_IGNORE_ENVIRONMENT,
                           .workers = 2,
                           .policy = GENERATE(HD_POLICY_FAIR, HD_POLICY_PRIORITY)};
  CAPTURE(pastime.name, options.policy);
  for (int round = 0; round < 12; ++round) {
    const bool waits_for_calls = round % 2 != 0;
    // Nobody can join the OS thread of a green thread's call that is left behind.
    const size_t green = waits_for_calls ? 2 : 0;
    REQUIRE(hd_start(&options) == HD_OK);
    Party party{pastime.step};
    std::vector<hd_status> outcomes(kGuests, HD_OK);
    std::vector<std::thread> guests;
    guests.reserve(kGuests);
    for (hd_status& outcome : outcomes) {
      guests.emplace_back([&] { outcome = hd_enter(nullptr, carry_on, &party, nullptr); });
    }
    for (size_t i = 0; i < green; ++i) CHECK(hd_spawn(nullptr, carry_on, &party, nullptr) == HD_OK);
    while (party.arrived < kGuests + green) std::this_thread::yield();
    CHECK(hd_shutdown(HD_NO_WAIT, waits_for_calls ? HD_SHUTDOWN_WAIT_FOREIGN : 0) == HD_TIMED_OUT);
    for (std::thread& guest : guests) guest.join();
    CHECK(outcomes == std::vector(kGuests, HD_CLOSED));
  }
}
