// Bands: which levels belong to which worker, and how that worker sleeps.
#pragma once

#include <span>

#include "heddle/bands.h"
#include "platform/allocator.h"
#include "sched/priority/kernel.h"
#include "sched/priority/priority.h"

namespace heddle::sched::priority {

// A band's callbacks. See callbacks.h.
struct Callbacks {
  // Posters add to these two without the lock, and the band's worker empties them.
  std::atomic<uint64_t> posted_levels[LevelSet::kWords] = {};
  std::atomic<uint64_t> wake_tokens{0};

  LevelSet due_levels;  // Those that may have a posted callback.
  Standing* runner = nullptr;
  const void* running = nullptr;  // The callback, which may be unbound and gone.
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
  WaitList unbinders;
};

// An idle worker's sleep, which a signal handler can end.
class Berth final : public Parker {
 public:
  void park(hd_time deadline) override;
  void unpark() override { event_.notify(); }
  // Counts the time that `wait` takes as a park.
  void park_by(FunctionRef<void()> wait);
  void sleep(hd_time deadline) { event_.wait(deadline); }

  bool is_occupied() const { return parks_.load() % 2 != 0; }
  uint64_t wakeups() const { return parks_.load() / 2; }

 private:
  platform::Event event_;
  std::atomic<uint64_t> parks_{0};  // Their beginnings and their ends.
};

// What a band has if the host drives it. See host_pass.cpp.
struct HostDrive {
  struct Source {
    hd_deadline_source function;
    void* context;
    bool operator==(const Source&) const = default;
  };

  std::atomic<bool> taken{false};  // Its holder alone uses the next two.
  platform::Vector<Source> sources;
  hd_park_report last_park{};

  // Not the worker's, in which a spare carrier sleeps during a shutdown and would take the unpark.
  Berth berth;
  std::atomic<const hd_tls*> os_thread{nullptr};  // Of the latest pass.

  // Changed under the kernel's lock.
  bool worker_waits = false;  // It is awake, holds its wake token, and has no carrier.
  // From when a pass takes the worker until the pass ends.
  std::atomic<const Carrier*> driver{nullptr};
  std::optional<uint64_t> turns_left;
  uint64_t turns_given = 0;
  // The band's threads for which the OS thread of the passes waits in hd_enter.
  std::atomic<uint32_t> entered{0};

  // Whether the worker runs threads now, on whichever carrier.
  bool is_open() const { return driver != nullptr || entered != 0; }
};

struct Band {
  hd_band options{};  // Its `os_priority` is 0 if the OS refuses it.
  uint32_t index = 0;
  int os_priority_error = 0;
  Callbacks callbacks;
  HostDrive host;

  // A shutdown needs threads to run when the host may have stopped making passes.
  bool is_host_driven() const {
    return (options.flags & HD_BAND_HOST_DRIVEN) != 0 && !kernel.closing.load();
  }
};

// Checks and adopts the settings' bands. Returns a line that says what is wrong, or null.
const char* set_up_bands();
// At shutdown, before the workers are destroyed.
void free_bands();
// In a forked child.
void reset_bands_after_fork(const Carrier& survivor);

// These are constant while the runtime is started, and so safe in a signal handler.

// Without bands it is one, of all the levels.
std::span<Band> all_bands();
Band& band_of(Level level);
Band& band_of(const Worker& worker);
std::span<Worker> workers_of(const Band& band);
Berth& berth_of(const Worker& worker);
// Of finalizers and the like: high enough never to starve, and out of the real-time bands' way.
Level service_level();

// Ends the park of a host-driven band's driver, or the next one. Safe in a signal handler.
void unpark_driver(Band& band);

}  // namespace heddle::sched::priority
