// Transactions: reads are invisible and validated as they are made; writes wait in the log until
// the commit locks their variables, validates the reads once more, and stores them.
//
// A read is consistent with the earlier ones if any of these holds:
//   1. The run has an intact reservation (R1).
//   2. The earlier ones are still current. A run with few entries checks just that, so it shares no
//      memory with a transaction on other variables.
//   3. Its variable was last written before the run's snapshot. A larger run takes a snapshot by
//      advancing the global epoch and then validating; a commit reads the epoch after locking. So a
//      variable with an earlier epoch holds what it held at the snapshot, and n reads cost O(n).
// Commits only read the epoch, so its cache line stays shared.
#include "heddle/transaction.h"

#include <algorithm>

#include "platform/clock.h"
#include "sched/dispatch.h"
#include "sched/seeded.h"
#include "sync/reservation.h"
#include "sync/transaction_log.h"
#include "sync/transaction_retry.h"

using namespace heddle;
using namespace heddle::sync;

namespace {

constexpr size_t kMostEntriesWithoutSnapshot = 24;
// A run that needs more is chasing a writer, at O(n) a time. It counts as overtaken.
constexpr uint32_t kMostSnapshots = 16;
constexpr hd_time kTimeBetweenChecks = platform::kMillisecond;
constexpr hd_time kTimeBetweenChecksPerEntry = 100;

struct alignas(64) Epoch : std::atomic<uint64_t> {};
constinit Epoch global_epoch{};

constinit hd_type tvar_type = {.layout = HD_LAYOUT_POINTER_MAP,
                               .name = "transactional variable",
                               .pointer_map = 0b111,
                               .flags = HD_TYPE_NO_END_POINTERS};

void unlock_unchanged(std::span<const LogEntry> entries) {
  for (const LogEntry& entry : entries) {
    if (entry.is_written()) entry.tvar->unlock_unchanged();
  }
}

// Locks the written variables, and returns whether there are any. It waits only for a variable
// above all that it holds, so waits form no cycle; for any other it lets go first.
bool lock_written(std::span<const LogEntry> entries) {
  const hd_tvar* highest = nullptr;
  for (size_t next = 0; next < entries.size();) {
    hd_tvar* tvar = entries[next].tvar;
    if (!entries[next].is_written()) {
      ++next;
    } else if (tvar->try_lock()) {
      highest = std::max<const hd_tvar*>(highest, tvar, std::less<>());
      ++next;
    } else {
      if (std::less<>()(tvar, highest)) {
        unlock_unchanged(entries.first(std::exchange(next, 0)));
        highest = nullptr;
      }
      tvar->settled_version();
    }
  }
  return highest != nullptr;
}

}  // namespace

struct hd_transaction {
 public:
  hd_transaction(sched::Thread& self, hd_time deadline) : self_(self), deadline_(deadline) {}

  hd_status run(hd_transaction_body body, void* argument) {
    for (;;) {
      hd_status status = body(this, argument);
      if (status == HD_OK) status = commit();
      if (status != HD_STALE || run_.state == State::kCurrent) return status;
      sched::poll_in_runtime();
      if (run_.state == State::kOvertaken) seniority_.note_conflict(self_);
      log_.clear();
      run_ = {};
    }
  }

  hd_status read(hd_tvar& tvar, void*& value) {
    sched::switch_point();
    if (run_.state != State::kCurrent) return HD_STALE;
    LogEntry* entry = log_.entry_for(tvar);
    if (entry == nullptr) return HD_NO_MEMORY;
    if (!entry->is_written()) {
      // The old value would be consistent, but the body may be looping until it changes.
      const bool usable = entry->was_read() ? is_current(*entry) : read_anew(*entry);
      if (!usable) return overtaken();
    }
    value = entry->value;
    return HD_OK;
  }

  hd_status write(hd_tvar& tvar, void* value) {
    if (run_.state != State::kCurrent) return HD_STALE;
    LogEntry* entry = log_.entry_for(tvar);
    return entry != nullptr && log_.record_write(*entry, value) ? HD_OK : HD_NO_MEMORY;
  }

  hd_status retry() {
    if (run_.state != State::kCurrent) return HD_STALE;
    if (run_.alternatives != 0) return HD_TIMED_OUT;
    seniority_.start_over();
    const hd_status status = wait_for_write(self_, log_.entries(), deadline_);
    if (status != HD_OK) return status;
    run_.state = State::kWoken;
    return HD_STALE;
  }

  hd_status nest(hd_transaction_body body, void* argument) {
    const TransactionLog::Savepoint savepoint = log_.begin_part();
    const hd_status status = body(this, argument);
    status == HD_OK ? log_.keep_part(savepoint) : log_.undo_part(savepoint);
    return status;
  }

  hd_status or_else(hd_transaction_body first, hd_transaction_body second, void* argument) {
    ++run_.alternatives;
    const hd_status status = nest(first, argument);
    --run_.alternatives;
    return status == HD_TIMED_OUT ? nest(second, argument) : status;
  }

  hd_status check() {
    if (run_.state != State::kCurrent) return HD_STALE;
    const hd_time now = platform::now();
    if (now < run_.next_check) return HD_OK;
    const auto size = static_cast<hd_time>(log_.entries().size());
    const hd_time next = now + kTimeBetweenChecks + size * kTimeBetweenChecksPerEntry;
    const bool is_first = std::exchange(run_.next_check, next) == 0;
    return is_first || is_protected() || reads_are_current() ? HD_OK : overtaken();
  }

 private:
  enum class State : uint8_t { kCurrent, kOvertaken, kWoken };

  struct Run {
    State state = State::kCurrent;
    uint32_t alternatives = 0;  // How many or_else calls are in their first part.
    uint32_t snapshots = 0;
    uint64_t snapshot_epoch = 0;
    hd_time next_check = 0;
  };

  hd_status overtaken() {
    run_.state = State::kOvertaken;
    return HD_STALE;
  }

  bool is_protected() const {
    const Reservation* reservation = seniority_.reservation();
    return reservation != nullptr && reservation->is_intact();
  }

  static bool is_current(const LogEntry& entry) {
    return !entry.was_read() || entry.tvar->settled_version() == entry.version;
  }
  bool reads_are_current() const { return std::ranges::all_of(log_.entries(), is_current); }

  bool read_anew(LogEntry& entry) {
    if (Reservation* reservation = seniority_.reservation()) reservation->cover(*entry.tvar);
    const hd_tvar::Contents contents = entry.tvar->contents();
    log_.record_read(entry, contents);
    if (is_protected() || contents.epoch < run_.snapshot_epoch) return true;
    if (log_.entries().size() > kMostEntriesWithoutSnapshot) {
      if (++run_.snapshots > kMostSnapshots) return false;
      run_.snapshot_epoch = global_epoch.fetch_add(1) + 1;
    }
    return reads_are_current();
  }

  hd_status commit() {
    sched::switch_point();
    if (run_.state != State::kCurrent) return HD_STALE;
    const std::span<const LogEntry> entries = log_.entries();
    for (;;) {
      // One that only reads takes effect at the moment at which its reads were consistent.
      if (!lock_written(entries)) return HD_OK;
      Reservation* senior = find_senior_or_break_reservations();
      if (senior == nullptr) break;
      unlock_unchanged(entries);
      if (!reads_are_current()) return overtaken();
      if (const hd_status status = senior->wait(self_, deadline_); status != HD_OK) return status;
    }
    const uint64_t epoch = global_epoch.load();
    if (!is_protected() && !std::ranges::all_of(entries, is_current_under_locks)) {
      unlock_unchanged(entries);
      return overtaken();
    }
    publish(epoch);
    return HD_OK;
  }

  // It must not wait for another's lock, since that one may be validating too.
  static bool is_current_under_locks(const LogEntry& entry) {
    const uint64_t own_lock = entry.is_written() ? hd_tvar::kLocked : 0;
    return !entry.was_read() || entry.tvar->version.load() == (entry.version | own_lock);
  }

  Reservation* find_senior_or_break_reservations() {
    for (const LogEntry& entry : log_.entries()) {
      Reservation* other = entry.is_written() ? entry.tvar->reservation.load() : nullptr;
      if (other == nullptr || other == seniority_.reservation() || other->has_ended()) continue;
      const bool may_wait = self_.preemption_disabled == 0;
      if (may_wait && other->outranks(self_, seniority_.ticket())) return other;
      other->mark_broken();
    }
    return nullptr;
  }

  void publish(uint64_t epoch) {
    bool watched = false;
    for (const LogEntry& entry : log_.entries()) {
      if (!entry.is_written()) continue;
      watched = watched || entry.tvar->watches.load() != nullptr;
      entry.tvar->write_and_unlock(entry.value, epoch);
    }
    if (!watched) return;
    sched::ThreadList woken;
    for (const LogEntry& entry : log_.entries()) {
      if (entry.is_written()) wake_watchers(*entry.tvar, woken);
    }
    make_ready(woken);
  }

  sched::Thread& self_;
  const hd_time deadline_;
  Run run_;
  Seniority seniority_;
  TransactionLog log_;
};

hd_tvar* hd_tvar_create(void* value) {
  void* memory = hd_alloc_inline(&tvar_type, sizeof(hd_tvar));
  return memory != nullptr ? new (memory) hd_tvar{.value = value} : nullptr;
}

void* hd_tvar_load(const hd_tvar* tvar) {
  sched::switch_point();
  return tvar->contents().value;
}

hd_status hd_tvar_store(hd_tvar* tvar, void* value, hd_time deadline) {
  std::pair assignment{tvar, value};
  const auto write = [](hd_transaction* transaction, void* erased) {
    const auto [target, word] = *static_cast<decltype(assignment)*>(erased);
    return transaction->write(*target, word);
  };
  return hd_transaction(sched::green_thread(__func__), deadline).run(write, &assignment);
}

hd_status hd_atomically(hd_transaction_body body, void* argument, hd_time deadline) {
  sched::Thread& self = sched::green_thread(__func__);
  if (!self.has(sched::Thread::kTransacts)) [[unlikely]]
    self.add_flags(sched::Thread::kTransacts);
  return hd_transaction(self, deadline).run(body, argument);
}

hd_status hd_transaction_read(hd_transaction* transaction, hd_tvar* tvar, void** value) {
  return transaction->read(*tvar, *value);
}

hd_status hd_transaction_write(hd_transaction* transaction, hd_tvar* tvar, void* value) {
  return transaction->write(*tvar, value);
}

hd_status hd_transaction_retry(hd_transaction* transaction) { return transaction->retry(); }

hd_status hd_transaction_nest(hd_transaction* transaction, hd_transaction_body body,
                              void* argument) {
  return transaction->nest(body, argument);
}

hd_status hd_transaction_or_else(hd_transaction* transaction, hd_transaction_body first,
                                 hd_transaction_body second, void* argument) {
  return transaction->or_else(first, second, argument);
}

hd_status hd_transaction_check(hd_transaction* transaction) { return transaction->check(); }
