// What a shutdown owes to a foreign call that it leaves behind, and to a guest that comes too late.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>
#include <vector>

#include "sched/worker.h"
#include "support/green.h"

using namespace heddle::test;

namespace {

void start_for_test(hd_options options) {
  options = for_test(options);
  REQUIRE(hd_start(&options) == HD_OK);
}

void yield_until(const std::atomic<bool>& flag) {
  while (!flag) std::this_thread::yield();
}

// An OS thread whose green thread makes a foreign call that outlasts the runtime.
class Straggler {
 public:
  // `body` runs on the green thread, and calls `linger` in a foreign call.
  explicit Straggler(std::function<void(Straggler&)> body)
      : body_([this, body = std::move(body)] { body(*this); }),
        os_thread_([this] { hd_enter(nullptr, call_body, &body_, nullptr); }) {}

  static void* linger(void* erased) {
    auto& self = *static_cast<Straggler*>(erased);
    self.is_lingering_ = true;
    yield_until(self.may_return_);
    return nullptr;
  }

  void wait_until_lingering() const { yield_until(is_lingering_); }
  void let_go() {
    may_return_ = true;
    os_thread_.join();
  }

 private:
  std::atomic<bool> is_lingering_ = false;
  std::atomic<bool> may_return_ = false;
  Body body_;
  std::thread os_thread_;
};

bool is_mapped(const void* address) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t start = reinterpret_cast<uintptr_t>(address) / page * page;
  return msync(reinterpret_cast<void*>(start), page, MS_ASYNC) == 0;
}

std::atomic<int> stray_signals = 0;

struct Caller {
  Straggler* straggler;
  hd_thread thread;
};

// Stands for an OS thread that gets no CPU from before it is signalled until after the shutdown.
void* linger_with_signal_pending(void* erased) {
  const Caller caller = *static_cast<Caller*>(erased);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  hd_interrupt(caller.thread, kPoke);
  for (sigset_t pending; sigpending(&pending) == 0 && sigismember(&pending, SIGUSR2) == 0;) {
    std::this_thread::yield();
  }
  Straggler::linger(caller.straggler);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  return nullptr;
}

}  // namespace

TEST_CASE("a call that is left behind is a root for as long as anyone can collect", "[host][os]") {
  static hd_type leaf{.layout = HD_LAYOUT_ARRAY, .element_map = 0, .element_words = 1};
  start_for_test({.workers = 2});
  std::atomic<hd_weak*> weak = nullptr;
  Straggler straggler([&](Straggler& self) {
    void* volatile object = hd_alloc(&leaf, 16);
    hd_weak* volatile kept = hd_weak_create(object, nullptr);
    hd_handle_create(kept);
    weak = kept;
    hd_foreign_call(Straggler::linger, &self, HD_FOREIGN_BLOCKS);
    object = nullptr;
  });
  straggler.wait_until_lingering();

  std::atomic<bool> is_unstoppable = false;
  std::atomic<bool> has_survived = false;
  Body collect = [&] {
    hd_preemption_disable();
    is_unstoppable = true;
    yield_until(heddle::sched::workers.halting);
    for (int round = 0; round < 30; ++round) {
      hd_gc_collect(HD_COLLECT_MAJOR);
      std::this_thread::yield();
    }
    has_survived = hd_weak_key(weak) != nullptr;
    hd_preemption_enable();
  };
  CHECK(hd_spawn(nullptr, call_body, &collect, nullptr) == HD_OK);
  yield_until(is_unstoppable);
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_TIMED_OUT);
  CHECK(has_survived);
  straggler.let_go();
}

TEST_CASE("a call that is left behind on a fiber keeps its resumer's stack", "[host][os]") {
  start_for_test({.workers = 1});
  const void* resumers_frame = nullptr;
  Straggler straggler([&](Straggler& self) {
    resumers_frame = __builtin_frame_address(0);
    // Stacks of another size are in another mapping.
    const hd_fiber_options options{.size = sizeof options, .stack_size = size_t{8} << 20};
    const hd_entry body = [](void* self) { return hd_foreign_call(Straggler::linger, self, 0); };
    hd_fiber_resume(hd_fiber_create(&options, body), &self, nullptr);
  });
  straggler.wait_until_lingering();
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_TIMED_OUT);
  CHECK(is_mapped(resumers_frame));
  straggler.let_go();
}

TEST_CASE("the host's handler gets no signal meant for a call that is left behind", "[host][os]") {
  const auto earlier = std::signal(SIGUSR2, [](int) { ++stray_signals; });
  start_for_test({.workers = 1, .interrupt_signal = SIGUSR2});
  Straggler straggler([](Straggler& self) {
    Caller caller{&self, hd_self()};
    hd_foreign_call(linger_with_signal_pending, &caller, HD_FOREIGN_INTERRUPTIBLE);
  });
  straggler.wait_until_lingering();
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_TIMED_OUT);
  straggler.let_go();
  CHECK(stray_signals == 0);
  std::signal(SIGUSR2, earlier);
}

TEST_CASE("a guest that races a shutdown is never told of a shortage", "[host][many]") {
  constexpr size_t kGuests = 3;
  std::atomic<int> shortages = 0;
  for (int round = 0; round < 20; ++round) {
    start_for_test({.workers = 2});
    std::atomic<size_t> arrived = 0;
    Body nothing = [] {};
    std::vector<std::thread> guests(kGuests);
    for (std::thread& guest : guests) {
      guest = std::thread([&] {
        ++arrived;
        for (hd_status status = HD_OK; status != HD_CLOSED;) {
          status = hd_enter(nullptr, call_body, &nothing, nullptr);
          if (status == HD_NO_MEMORY) ++shortages;
        }
      });
    }
    while (arrived < kGuests) std::this_thread::yield();
    hd_shutdown(HD_NO_WAIT, 0);
    for (std::thread& guest : guests) guest.join();
  }
  CHECK(shortages == 0);
}
