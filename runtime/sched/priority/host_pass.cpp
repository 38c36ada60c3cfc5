#include "sched/priority/host_pass.h"

#include <algorithm>

#include "platform/clock.h"
#include "platform/sized_struct.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/foreign.h"
#include "sched/monitor.h"
#include "sched/priority/callbacks.h"

namespace heddle::sched::priority {
namespace {

Worker& worker_of(const Band& band) { return workers_of(band).front(); }

// Null unless the host drives that band, or did until a shutdown began.
Band* driven_band(uint32_t index) {
  Band* band = index < hd_band_count() ? &all_bands()[index] : nullptr;
  return band != nullptr && (band->options.flags & HD_BAND_HOST_DRIVEN) != 0 ? band : nullptr;
}

bool has_work_at_hand(const Band& band) {
  const PauseExclusion exclusion;
  const Worker& worker = worker_of(band);
  if (const Decision decision; band.host.worker_waits) return true;
  // A worker that someone else holds says so when it is free.
  return worker.rest.load() == Worker::Rest::kVacant && policy->has_work_for(worker);
}

// Fills in the bound and the deadline.
hd_park_report find_bound(const Band& band, hd_time callers_deadline) {
  hd_park_report report{.deadline = HD_FOREVER};
  const auto consider = [&](hd_park_bound bound, hd_time deadline, HostDrive::Source source = {}) {
    deadline = std::max(deadline, HD_NO_WAIT);
    if (deadline >= report.deadline) return;
    report = {.bound = bound,
              .deadline = deadline,
              .source = source.function,
              .source_context = source.context};
  };
  if (has_work_at_hand(band)) consider(HD_BOUND_WORK, HD_NO_WAIT);
  consider(HD_BOUND_CALLER, callers_deadline);
  consider(HD_BOUND_TIMER, worker_of(band).timers.earliest());
  for (const HostDrive::Source& source : band.host.sources) {
    consider(HD_BOUND_SOURCE, source.function(source.context), source);
  }
  return report;
}

void choose_timeout(const hd_band& options, hd_time now, hd_park_report& report) {
  report.timeout = report.wanted =
      report.deadline == HD_FOREVER ? HD_FOREVER : std::max<int64_t>(report.deadline - now, 0);
  if (report.wanted == HD_FOREVER) return;
  const int64_t resolution = std::max<int64_t>(options.park_resolution, 1);
  const int64_t lacking = (resolution - report.wanted % resolution) % resolution;
  report.timeout += std::min(lacking, HD_FOREVER - 1 - report.wanted);
  if (options.longest_park != 0) report.timeout = std::min(report.timeout, options.longest_park);
  if (report.timeout != report.wanted) {
    report.rounding = report.timeout > report.wanted ? HD_ROUNDED_UP : HD_ROUNDED_DOWN;
  }
}

void park_driver(Band& band, hd_time callers_deadline) {
  Berth& berth = band.host.berth;
  // It counts as parked before the sources are asked, so a post of null that follows a change to
  // one of them is never too early and too late at once.
  berth.park_by([&] {
    hd_park_report& report = band.host.last_park = find_bound(band, callers_deadline);
    choose_timeout(band.options, platform::now(), report);
    if (band.options.park == nullptr) return berth.sleep(hd_after(report.timeout));
    band.options.park(band.options.context, report.timeout);
  });
}

// False if someone else has the worker, or is on the way to leaving it here and will then unpark.
bool take_worker(Band& band, const Carrier& carrier) {
  const PauseExclusion exclusion;
  const bool was_vacant = occupy_if_vacant(worker_of(band));
  const Decision decision;
  if (!was_vacant && !std::exchange(band.host.worker_waits, false)) return false;
  band.host.driver = &carrier;
  band.host.turns_left.reset();
  band.host.turns_given = 0;
  return true;
}

void stop_waiting_for_pass(Band& band) {
  std::unique_lock held(kernel.lock);
  const bool waits = std::exchange(band.host.worker_waits, false);
  held.unlock();
  if (waits) give_to_spare_carrier(worker_of(band));
}

// Returns the number of turns.
uint64_t drive(Band& band, Carrier& carrier) {
  if (!take_worker(band, carrier)) return 0;
  uint64_t turns = 0;
  serve_pass(carrier, worker_of(band), [&] {
    const Decision decision;
    band.host.driver = nullptr;
    turns = band.host.turns_given;
  });
  return turns;
}

hd_status run_pass(Band& band, Carrier& carrier, hd_time deadline, uint64_t& turns) {
  // Nobody else polls the descriptors of a worker that parks on the host's primitive.
  if (!start_monitor()) return workers.closing.load() ? HD_CLOSED : HD_NO_MEMORY;
  if (band.host.taken.exchange(true)) return HD_INVALID;
  band.host.os_thread.store(&this_tls());
  if (Carrier* outer = current_carrier()) give_up_foreign_worker(*outer);
  park_driver(band, deadline);
  const bool open = band.is_host_driven();
  if (open) turns = drive(band, carrier);
  if (carrier.left_behind) return HD_CLOSED;  // The band may be a later runtime's by now.
  band.host.taken.store(false);
  return open ? HD_OK : HD_CLOSED;
}

}  // namespace

bool grant_turn(Band& band, const Worker& worker) {
  HostDrive& host = band.host;
  if (!host.is_open()) return false;
  if (worker.carrier != host.driver) return true;
  if (!host.turns_left) host.turns_left = seat_of(worker).own.size() + count_due_callbacks(band);
  if (host.turns_left == 0) return false;
  --*host.turns_left;
  ++host.turns_given;
  return true;
}

bool leave_for_next_pass(Band& band) {
  {
    const std::lock_guard held(kernel.lock);
    if (!band.is_host_driven() || band.host.is_open()) return false;
    band.host.worker_waits = true;
  }
  unpark_driver(band);
  return true;
}

void open_band_for_entry(Thread& thread) {
  std::unique_lock held(kernel.lock);
  Standing& standing = standing_of(thread);
  Band& band = band_of(standing.level);
  if (band.host.os_thread.load() != &this_tls()) return;
  standing.keeps_from_passes = &band;
  ++band.host.entered;
  held.unlock();
  stop_waiting_for_pass(band);
}

hd_time mind_timers_of_open_bands(hd_time now) {
  hd_time next_look = HD_FOREVER;
  for (const Band& band : all_bands()) {
    if (!band.host.is_open()) continue;
    const hd_time due = worker_of(band).timers.earliest();
    if (due <= now) wake_worker(worker_of(band));
    next_look = std::min(next_look, std::max(due, now + kTimerTolerance));
  }
  return next_look;
}

void take_back_from_hosts() {
  for (Band& band : all_bands()) {
    if (driven_band(band.index) == nullptr) continue;
    stop_waiting_for_pass(band);
    wake_worker(worker_of(band));  // One that is vacant may have timers.
    unpark_driver(band);
  }
}

}  // namespace heddle::sched::priority

using namespace heddle;
using namespace heddle::sched;
using namespace heddle::sched::priority;

hd_status hd_band_run_pass(uint32_t index, hd_time deadline, uint64_t* turns) {
  uint64_t ignored = 0;
  uint64_t& given = (turns != nullptr ? *turns : ignored) = 0;
  if (running_thread() != nullptr) return HD_INVALID;
  // First, since from here on a shutdown waits for this call.
  Carrier* carrier = nullptr;
  if (const hd_status refusal = enlist_host_carrier(false, carrier); refusal != HD_OK)
    return refusal;
  Band* band = driven_band(index);
  const hd_status status =
      band != nullptr ? run_pass(*band, *carrier, deadline, given) : HD_INVALID;
  discharge_host_carrier(*carrier);
  return status;
}

hd_status hd_band_next_deadline(uint32_t index, hd_time* deadline) {
  const Band* band = driven_band(index);
  if (band == nullptr || deadline == nullptr) return HD_INVALID;
  *deadline = find_bound(*band, HD_FOREVER).deadline;
  return HD_OK;
}

hd_status hd_band_add_deadline_source(uint32_t index, hd_deadline_source function, void* context) {
  Band* band = driven_band(index);
  const HostDrive::Source source{function, context};
  if (band == nullptr || function == nullptr ||
      std::ranges::count(band->host.sources, source) != 0) {
    return HD_INVALID;
  }
  band->host.sources.push_back(source);
  return HD_OK;
}

hd_status hd_band_remove_deadline_source(uint32_t index, hd_deadline_source function,
                                         void* context) {
  Band* band = driven_band(index);
  const HostDrive::Source source{function, context};
  return band != nullptr && std::erase(band->host.sources, source) != 0 ? HD_OK : HD_INVALID;
}

hd_status hd_band_last_park(uint32_t index, hd_park_report* report) {
  const Band* band = driven_band(index);
  if (band == nullptr || report == nullptr || report->size == 0) return HD_INVALID;
  platform::write_sized(*report, band->host.last_park);
  return HD_OK;
}
