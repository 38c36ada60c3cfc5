#include "io/signal.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "heddle/deadlock.h"
#include "heddle/io.h"
#include "platform/signals.h"
#include "sched/deadlock.h"
#include "sched/foreign.h"
#include "sched/inspector.h"
#include "sched/monitor.h"
#include "sched/priority/priority.h"
#include "sched/settings.h"

namespace heddle::io {
namespace {

struct Watch {
  std::atomic<uint32_t> queued{0};
  std::atomic<uint32_t> unannounced{0};    // Each holds a wake token.
  std::atomic<bool> dumps_threads{false};  // In place of being queued and interrupting a thread.
  // Under `watches_lock`.
  bool installed = false;
  hd_thread thread = 0;
  hd_interrupts reasons = 0;
  struct sigaction earlier{};
};

constinit platform::RankedLock<platform::LockRank::kSubsystem> watches_lock;
constinit Watch watches[NSIG];

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (platform::is_interrupting_signal(*info)) return;
  sched::acquire_wake_token();
  if (!watches[signal].dumps_threads.load()) watches[signal].queued.fetch_add(1);
  watches[signal].unannounced.fetch_add(1);
  sched::wake_monitor();
}

void announce_signals() {
  for (Watch& watch : watches) {
    if (watch.unannounced.load() == 0) continue;
    const std::lock_guard held(watches_lock);
    uint32_t tokens = watch.unannounced.exchange(0);
    if (watch.dumps_threads.load()) {
      sched::summon_inspector(hd_dump_threads);
    } else if (watch.queued.load() != 0) {
      hd_interrupt(watch.thread, watch.reasons);
      sched::priority::expedite(watch.thread, watch.reasons);
    }
    while (tokens-- > 0) sched::release_wake_token();
  }
}

bool any_is_queued() {
  return std::ranges::any_of(watches, [](const Watch& watch) { return watch.queued.load() != 0; });
}

hd_status start_watching(int signal, hd_thread thread, hd_interrupts reasons, bool dumps_threads) {
  if (signal <= 0 || signal >= NSIG) {
    errno = EINVAL;
    return HD_SYSTEM_ERROR;
  }
  sched::set_monitor_errand(announce_signals);
  if (!sched::start_monitor()) return HD_NO_MEMORY;
  Watch& watch = watches[signal];
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  // The signal that breaks foreign calls must go on doing so.
  const bool interrupts = signal == static_cast<int>(sched::settings.interrupt_signal);
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART);
  // That handler always lies under this one, so that a shutdown can remove them in one order.
  if (interrupts) sched::prepare_to_interrupt_calls();
  const std::lock_guard held(watches_lock);
  if (sigaction(signal, &action, watch.installed ? nullptr : &watch.earlier) != 0) {
    return HD_SYSTEM_ERROR;
  }
  watch.installed = true;
  watch.thread = thread;
  watch.reasons = reasons;
  watch.dumps_threads.store(dumps_threads);
  return HD_OK;
}

}  // namespace

void stop_signals() {
  for (int signal = 1; signal < NSIG; ++signal) {
    hd_signal_unwatch(signal);
    watches[signal].queued.store(0);
    watches[signal].unannounced.store(0);
  }
  sched::set_monitor_errand(nullptr);
}

void reset_signals_after_fork(hd_thread thread) {
  std::construct_at(&watches_lock);
  for (Watch& watch : watches) {
    watch.queued.store(0);
    watch.unannounced.store(0);
    watch.thread = thread;
    if (watch.installed) sched::start_monitor();
  }
}

}  // namespace heddle::io

using namespace heddle;
using namespace heddle::io;

hd_status hd_signal_watch(int signal, hd_thread thread, hd_interrupts reasons) {
  return start_watching(signal, thread, reasons, false);
}

hd_status hd_dump_threads_on_signal(int signal) { return start_watching(signal, 0, 0, true); }

void hd_signal_unwatch(int signal) {
  if (signal <= 0 || signal >= NSIG) return;
  const std::lock_guard held(watches_lock);
  if (std::exchange(watches[signal].installed, false)) {
    sigaction(signal, &watches[signal].earlier, nullptr);
  }
}

int hd_signal_take() {
  do {
    for (int signal = 1; signal < NSIG; ++signal) {
      std::atomic<uint32_t>& queued = watches[signal].queued;
      for (uint32_t count = queued.load(); count != 0;) {
        if (queued.compare_exchange_weak(count, count - 1)) return signal;
      }
    }
  } while (!sched::priority::end_expedition(any_is_queued));
  return 0;
}
