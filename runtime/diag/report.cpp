#include "diag/report.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "diag/backtrace.h"
#include "diag/labels.h"
#include "heddle/diag.h"
#include "platform/saved_errno.h"
#include "sched/current.h"
#include "sched/deadlock.h"
#include "sched/foreign.h"
#include "sched/thread_table.h"
#include "sched/wait.h"
#include "sched/world.h"

namespace heddle::diag {
namespace {

using sched::Thread;
using sched::WaitReason;

constexpr size_t kMostAddresses = 256;

void write_to_stderr(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd room = {STDERR_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

// Symbols, hooks and stderr may all block.
void outside_runtime(FunctionRef<void()> body) {
  const auto keeping_errno = [&] {
    const platform::SavedErrno saved;
    body();
  };
  sched::call_foreign(keeping_errno, 0);
}

hd_report* capture_every_thread(hd_report_kind kind) {
  hd_report* report = nullptr;
  sched::pause([&] {
    sched::Threads threads;
    sched::for_each_thread([&](Thread& thread) {
      if (thread.life.load() != Thread::Life::kLive || thread.has(HD_THREAD_SERVICE)) return;
      if (!thread.has(Thread::kHost) || thread.dependence.declared()) threads.push_back(&thread);
    });
    report = sched::capture_report(kind, threads);
  });
  return report;
}

}  // namespace

Report::Report(hd_report_kind kind, std::span<Thread* const> threads)
    : hd_report{.kind = kind}, hooks_(report_hooks()), places_(hooks_) {
  const auto blocker_of = [&](Thread& thread) -> Thread* {
    const Entry& entry = entry_of(thread);
    return entry.holder != nullptr && !entry.has_deadline ? holder_of(thread.reason) : nullptr;
  };
  for (Thread* thread : threads) {
    Entry& entry = entry_of(*thread);
    if (counts_as_waiting(*thread)) capture_wait(*thread, entry);
    capture_places(*thread, entry);
  }
  uint32_t cycle_count = 0;
  for (const sched::Threads& cycle : sched::find_cycles(threads, blocker_of)) {
    ++cycle_count;
    for (Thread* thread : cycle) listed_.emplace_back(&entry_of(*thread))->cycle = cycle_count;
  }
  for (Thread* thread : threads) {
    if (Entry& entry = entry_of(*thread); entry.cycle == 0) listed_.push_back(&entry);
  }
}

// The thread that closes a cycle is about to wait, and the one that is told of a total deadlock has
// just been woken.
bool Report::counts_as_waiting(const Thread& thread) const {
  return is_waiting(thread) || kind == HD_REPORT_CYCLE ||
         (kind == HD_REPORT_TOTAL && &thread == sched::running_thread());
}

Entry& Report::entry_of(Thread& thread) {
  const auto [position, is_new] = entries_.try_emplace(&thread);
  Entry& entry = position->second;
  if (!is_new) return entry;
  entry.thread = thread.handle();
  entry.state = is_waiting(thread)              ? HD_THREAD_WAITING
                : thread.in_foreign_call.load() ? HD_THREAD_FOREIGN
                                                : HD_THREAD_RUNNABLE;
  entry.is_main = sched::is_main_thread(thread);
  entry.is_host = thread.has(Thread::kHost);
  entry.has_started = entry.is_host || thread.stack;
  const std::lock_guard held(thread.lock);
  if (thread.extras != nullptr) entry.name = places_.keep(thread.extras->name);
  return entry;
}

void Report::capture_wait(const Thread& thread, Entry& entry) {
  const WaitReason& reason = thread.reason;
  entry.state = HD_THREAD_WAITING;
  entry.what = places_.keep(reason.what);
  entry.has_deadline = wait_ends_by_itself(thread);
  entry.joins = reason.kind == WaitReason::Kind::kJoin;
  if (Thread* holder = holder_of(reason)) entry.holder = &entry_of(*holder);
  // The list of several objects is gone once the wait has returned.
  if (entry.joins || (reason.kind == WaitReason::Kind::kSeveral && !is_waiting(thread))) return;
  const sched::SeveralObjects objects = objects_of(reason);
  entry.object_count = objects.count;
  if (objects.count == 0) return;
  entry.object = objects[0];
  entry.label = places_.keep(label_of(entry.object));
}

// A crowd is unwound once: a chain of frame pointers that has proved whole is taken at its word.
const Places::Addresses& Report::return_addresses_of(const Thread& thread) {
  void* buffer[kMostAddresses];
  const Places::Addresses& chain = places_.keep({buffer, follow_frame_pointers(thread, buffer)});
  if (whole_chains_.contains(&chain)) return chain;
  const Places::Addresses& unwound = places_.keep({buffer, walk_thread(thread, buffer)});
  if (&unwound == &chain) whole_chains_.insert(&chain);
  return unwound;
}

void Report::capture_places(const Thread& thread, Entry& entry) {
  if (entry.is_host) return;
  entry.return_addresses = &return_addresses_of(thread);
  if (hd_frame site{}; hooks_.spawn_site != nullptr &&
                       hooks_.spawn_site(hooks_.data, thread.roots.head.local, &site)) {
    entry.spawn_site = places_.keep(site).data();
  } else if (void* address = const_cast<void*>(thread.spawn_site)) {
    entry.spawn_address = &places_.keep({&address, 1});
  }
}

void Report::complete() {
  for (Entry* entry : listed_) {
    if (entry->return_addresses != nullptr) {
      const Places::Frames& frames = places_.symbolize(*entry->return_addresses);
      entry->frames = frames.data();
      entry->frame_count = frames.size();
    }
    if (entry->spawn_address != nullptr) {
      const Places::Frames& site = places_.symbolize(*entry->spawn_address);
      entry->spawn_site = site.empty() ? nullptr : site.data();
    }
  }
  put_in_order();
  published_.assign(listed_.begin(), listed_.end());
  text_ = describe(kind, listed_);
  threads = published_.data();
  thread_count = published_.size();
  text = text_.c_str();
}

// A crowd takes the place of its lowest index, so the order depends on no address.
void Report::put_in_order() {
  const auto rest = std::ranges::find(listed_, 0U, &Entry::cycle);
  std::ranges::sort(rest, listed_.end(), {}, &Entry::index);
  platform::Map<Entry::Likeness, uint32_t> crowds;
  for (Entry* entry : std::span(rest, listed_.end())) {
    entry->crowd = crowds.try_emplace(entry->likeness(), entry->index()).first->second;
  }
  std::ranges::sort(rest, listed_.end(), {}, [](const Entry* entry) {
    return std::tuple(!entry->is_main, entry->crowd, entry->index());
  });
}

void Report::deliver() const {
  if (hooks_.on_report != nullptr) {
    hooks_.on_report(hooks_.data, this);
  } else {
    write_to_stderr(text_);
  }
}

}  // namespace heddle::diag

namespace heddle::sched {

hd_report* capture_report(hd_report_kind kind, std::span<Thread* const> threads) {
  return platform::create<diag::Report>(kind, threads);
}

void deliver_report(hd_report* captured) {
  auto* report = static_cast<diag::Report*>(captured);
  diag::outside_runtime([&] {
    report->complete();
    report->deliver();
    platform::destroy(report);
  });
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::diag;

hd_report* hd_report_create() {
  const sched::WaitState last_wait{sched::green_thread(__func__).wait_state.load()};
  const bool is_total = last_wait.status() == HD_DEADLOCK && hd_deadlock_cause() == HD_REPORT_TOTAL;
  hd_report* report = capture_every_thread(is_total ? HD_REPORT_TOTAL : HD_REPORT_DUMP);
  if (report != nullptr) outside_runtime([&] { static_cast<Report*>(report)->complete(); });
  return report;
}

void hd_report_free(hd_report* report) { platform::destroy(static_cast<Report*>(report)); }

void hd_dump_threads() {
  sched::green_thread(__func__);
  if (hd_report* report = capture_every_thread(HD_REPORT_DUMP)) sched::deliver_report(report);
}

char* hd_thread_report() {
  sched::green_thread(__func__);
  hd_report* report = hd_report_create();
  if (report == nullptr) return nullptr;
  // The threads come first here. The heading of a deadlock follows them, and a dump has none.
  char* text = strdup(report->text);
  if (text != nullptr) {
    char* end = std::strchr(text, '\0');
    char* heading = std::rotate(text, std::strchr(text, '\n') + 1, end);
    if (report->kind == HD_REPORT_DUMP) *heading = '\0';
  }
  hd_report_free(report);
  return text;
}
