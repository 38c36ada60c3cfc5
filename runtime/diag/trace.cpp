#include "diag/trace.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cstdio>
#include <cstring>
#include <memory>

#include "diag/json_buffer.h"
#include "diag/trace_file.h"
#include "heddle/gc.h"
#include "platform/clock.h"
#include "platform/saved_errno.h"
#include "sched/current.h"
#include "sched/deadlock.h"
#include "sched/worker.h"

namespace heddle::diag::trace {
namespace {

using sched::kMaxWorkers;
using sched::observer::clock;
using sched::observer::Phase;
using Quoted = JsonBuffer::Quoted;
using Microseconds = JsonBuffer::Microseconds;

// Enough for all that one call adds: three strings and four events.
constexpr size_t kRoomForOneCall = size_t{3} * 6 * (JsonBuffer::kLongestString + 4) + 2048;
// What a killing signal can cost a busy worker's track.
constexpr hd_time kOldestUnwritten = 50 * platform::kMillisecond;
constexpr size_t kMaxSweepers = 64;

// A row of the viewer.
struct Track {
  enum Kind : uint8_t { kWorker, kCollector, kMarker, kSweeper, kSweepingWorker, kKinds };
  static constexpr const char* kTitles[] = {"worker", "collector", "marker", "sweeper",
                                            "sweeper on worker"};

  uint32_t id() const { return kind * kMaxWorkers + index + 1; }

  Kind kind;
  uint32_t index = 0;
};

struct Slice {
  hd_thread thread = 0;  // 0 while none is running.
  hd_time start = 0;
  Readiness readiness;
  char name[JsonBuffer::kLongestString + 4] = "";  // With room for the last character's tail.
};

struct Buffer {
  platform::RankedLock<platform::LockRank::kTraceBuffer> lock;  // Guards the rest.
  Slice slice;
  hd_time written_at = 0;
  uint64_t arrows = 0;
  std::bitset<size_t{Track::kKinds} * kMaxWorkers + 1> titled;
  pthread_t sweepers[kMaxSweepers] = {};
  JsonBuffer events;
};

constexpr uint32_t kSharedBuffer = kMaxWorkers;

struct Trace {
  std::atomic<bool> started{false};
  hd_time epoch = 0;
  uint64_t pid = 0;
  std::atomic<Buffer*> buffers[kSharedBuffer + 1] = {};  // Made at first use.
  platform::RankedLock<platform::LockRank::kLeaf> file_lock;
  TraceFile file;
};
constinit Trace trace;

template <typename Lock>
std::unique_lock<Lock> take(Lock& lock, Caller caller) {
  if (caller == Caller::kOrderly) return std::unique_lock(lock);
  const hd_time patience_ends = clock() + 100 * platform::kMillisecond;
  std::unique_lock held(lock, std::try_to_lock);
  while (!held && clock() < patience_ends && !held.try_lock()) platform::yield_cpu();
  return held;
}

void write_out(Buffer& buffer, Caller caller = Caller::kOrderly) {
  if (buffer.events.text().empty()) return;
  if (const auto held = take(trace.file_lock, caller)) trace.file.append(buffer.events.text());
  buffer.events.clear();
  buffer.written_at = clock();
}

// Runs `add` with the buffer locked, and with room in it. Without memory, the events are dropped.
void with_buffer(uint32_t index, hd_time now, FunctionRef<void(Buffer&)> add) {
  if (!started()) return;
  Buffer* buffer = trace.buffers[index].load(std::memory_order_acquire);
  if (buffer == nullptr) {
    auto* created = platform::create<Buffer>();
    if (created == nullptr) return;
    if (trace.buffers[index].compare_exchange_strong(buffer, created)) {
      buffer = created;
    } else {
      platform::destroy(created);
    }
  }
  const std::lock_guard held(buffer->lock);
  add(*buffer);
  if (buffer->events.room() < kRoomForOneCall || now - buffer->written_at > kOldestUnwritten) {
    write_out(*buffer);
  }
}

void for_each_buffer(Caller caller, FunctionRef<void(uint32_t index, Buffer&)> visit) {
  for (uint32_t index = 0; index <= kSharedBuffer && started(); ++index) {
    Buffer* buffer = trace.buffers[index].load(std::memory_order_acquire);
    if (buffer == nullptr) continue;
    if (const auto held = take(buffer->lock, caller)) visit(index, *buffer);
  }
}

// The caller adds the remaining members, and the closing brace.
JsonBuffer& open_event(Buffer& buffer, std::string_view type, Track track, hd_time time,
                       std::string_view name) {
  return buffer.events << ",\n{\"ph\":\"" << type << R"(","pid":)" << trace.pid << R"(,"tid":)"
                       << track.id() << R"(,"ts":)" << Microseconds{time - trace.epoch}
                       << R"(,"name":)" << Quoted{name};
}

// Only one buffer has slices for any one track.
void give_title(Buffer& buffer, Track track) {
  if (buffer.titled[track.id()]) return;
  buffer.titled[track.id()] = true;
  open_event(buffer, "M", track, trace.epoch, "thread_name")
      << R"(,"args":{"name":")" << Track::kTitles[track.kind];
  if (track.kind != Track::kCollector) buffer.events << " " << track.index;
  buffer.events << "\"}}";
  open_event(buffer, "M", track, trace.epoch, "thread_sort_index")
      << R"(,"args":{"sort_index":)" << track.id() << "}}";
}

JsonBuffer& open_slice(Buffer& buffer, Track track, hd_time start, hd_time end,
                       std::string_view name) {
  give_title(buffer, track);
  return open_event(buffer, "X", track, start, name) << R"(,"dur":)" << Microseconds{end - start};
}

// A viewer binds each end of an arrow to the slice that encloses it. The head lies just inside its
// slice, because the one before ends at the very time at which this one starts.
void add_arrow(Buffer& buffer, uint32_t worker) {
  const Readiness& readiness = buffer.slice.readiness;
  const char* name = readiness.spawned ? "spawn" : "wake";
  const uint64_t id = ++buffer.arrows * kMaxWorkers + worker;
  open_event(buffer, "s", {Track::kWorker, readiness.waker}, readiness.at, name)
      << R"(,"cat":"wake","id":)" << id << "}";
  open_event(buffer, "f", {Track::kWorker, worker}, buffer.slice.start + 1, name)
      << R"(,"cat":"wake","bp":"e","id":)" << id << "}";
}

void add_run_slice(Buffer& buffer, uint32_t worker, hd_time end, const char* reason,
                   const char* waits_for) {
  const Slice& slice = buffer.slice;
  JsonBuffer& events = open_slice(buffer, {Track::kWorker, worker}, slice.start, end, slice.name);
  events << R"(,"cat":"run","args":{"thread":)" << static_cast<uint32_t>(slice.thread)
         << R"(,"reason":")" << reason << "\"";
  if (waits_for != nullptr) events << R"(,"waits_for":)" << Quoted{waits_for};
  if (slice.readiness.at != 0) {
    events << R"(,"queued_us":)" << Microseconds{slice.start - slice.readiness.at};
  }
  events << "}}";
  if (slice.readiness.waker != Readiness::kNobody && end > slice.start + 1)
    add_arrow(buffer, worker);
}

void look_up_name(Slice& slice) {
  sched::Thread& thread = sched::record_at(static_cast<uint32_t>(slice.thread));
  const bool is_main = sched::is_main_thread(thread);
  const std::lock_guard held(thread.lock);
  if (thread.handle() != slice.thread) return;  // It has ended since.
  if (thread.extras != nullptr && thread.extras->name != nullptr) {
    std::snprintf(slice.name, sizeof slice.name, "%s", thread.extras->name);
  } else if (is_main) {
    std::snprintf(slice.name, sizeof slice.name, "main");
  } else {
    std::snprintf(slice.name, sizeof slice.name, "thread %u", thread.index);
  }
}

// Background sweepers are numbered in the order in which they first report.
Track sweeping_track(Buffer& shared) {
  if (const sched::Thread* self = sched::running_thread()) {
    return {Track::kSweepingWorker, self->running_worker().index};
  }
  uint32_t index = 0;
  while (index + 1 < kMaxSweepers && shared.sweepers[index] != pthread_t{} &&
         shared.sweepers[index] != pthread_self()) {
    ++index;
  }
  shared.sweepers[index] = pthread_self();
  return {Track::kSweeper, index};
}

const char* name_of(Phase phase) {
  switch (phase) {
    case Phase::kPause: return "pause";
    case Phase::kStopping: return "time to safepoint";
    case Phase::kMinorCollection: return "minor collection";
    case Phase::kMajorStep: return "major collection step";
    case Phase::kMajorCollection: return "major collection";
    case Phase::kMark:
    case Phase::kMarkerWork: return "mark";
    case Phase::kWeakReferences: return "weak references";
    case Phase::kVerify: return "verify";
    case Phase::kSweep: return "sweep";
  }
  return "";
}

void add_heap_sizes(Buffer& buffer, hd_time now) {
  hd_gc_stats heap = {.size = sizeof heap};
  hd_gc_get_stats(&heap);
  open_event(buffer, "C", {Track::kCollector}, now, "heap")
      << R"(,"args":{"live_bytes":)" << heap.live_bytes << R"(,"committed_bytes":)"
      << heap.committed_bytes << "}}";
}

// A worker that never runs a thread has a track all the same.
void title_workers(uint32_t count) {
  for (uint32_t worker = 0; worker < count; ++worker) {
    with_buffer(worker, clock(),
                [&](Buffer& buffer) { give_title(buffer, {Track::kWorker, worker}); });
  }
}

}  // namespace

int start(const char* path) {
  if (const int error = trace.file.open(path)) return error;
  trace.epoch = clock();
  trace.pid = getpid();
  trace.started.store(true);
  title_workers(sched::workers.active.load());
  return 0;
}

bool started() { return trace.started.load(std::memory_order_acquire); }

void restart_after_fork(sched::Thread& self) {
  if (!started()) return;
  std::construct_at(&trace.file_lock);
  for (const std::atomic<Buffer*>& slot : trace.buffers) {
    if (Buffer* buffer = slot.load()) std::construct_at(buffer);
  }
  trace.file.reopen_after_fork();
  trace.pid = getpid();
  title_workers(sched::workers.active.load());
  begin_slice(self.running_worker().index, self, clock(), {});
}

void stop() {
  if (!trace.started.exchange(false)) return;
  trace.file.close();
  for (std::atomic<Buffer*>& slot : trace.buffers) platform::destroy(slot.exchange(nullptr));
}

void begin_slice(uint32_t worker, sched::Thread& thread, hd_time now, Readiness readiness) {
  with_buffer(worker, now, [&](Buffer& buffer) {
    buffer.slice.thread = thread.handle();
    buffer.slice.start = now;
    buffer.slice.readiness = readiness;
    look_up_name(buffer.slice);
  });
}

void end_slice(uint32_t worker, hd_time now, const char* reason, const char* waits_for) {
  with_buffer(worker, now, [&](Buffer& buffer) {
    // A flush may have written it up to a later time than `now`.
    if (buffer.slice.thread != 0 && now >= buffer.slice.start) {
      add_run_slice(buffer, worker, now, reason, waits_for);
    }
    buffer.slice.thread = 0;
  });
}

void rename(hd_thread thread) {
  for_each_buffer(Caller::kOrderly, [&](uint32_t /*index*/, Buffer& buffer) {
    if (buffer.slice.thread == thread) look_up_name(buffer.slice);
  });
}

void add_steal(uint32_t thief, uint32_t victim) {
  const hd_time now = clock();
  with_buffer(thief, now, [&](Buffer& buffer) {
    open_event(buffer, "i", {Track::kWorker, thief}, now, "steal")
        << R"(,"cat":"steal","s":"t","args":{"from_worker":)" << victim << "}}";
  });
}

void add_phase(Phase phase, uint32_t marker, hd_time start, hd_time end) {
  with_buffer(kSharedBuffer, end, [&](Buffer& buffer) {
    Track track{Track::kCollector};
    if (phase == Phase::kMarkerWork) track = {Track::kMarker, marker};
    if (phase == Phase::kSweep) track = sweeping_track(buffer);
    open_slice(buffer, track, start, end, name_of(phase)) << R"(,"cat":"gc"})";
    if (phase == Phase::kPause) add_heap_sizes(buffer, end);
  });
}

void flush_before_rest(uint32_t worker) {
  for (const uint32_t index : {worker, kSharedBuffer}) {
    with_buffer(index, 0, [](Buffer& buffer) { write_out(buffer); });
  }
}

void flush(Caller caller) {
  const platform::SavedErrno saved;
  for_each_buffer(caller, [&](uint32_t index, Buffer& buffer) {
    if (buffer.slice.thread != 0) {
      const hd_time now = clock();
      add_run_slice(buffer, index, now, "still running", nullptr);
      buffer.slice.start = now;
      buffer.slice.readiness = {};
    }
    write_out(buffer, caller);
  });
}

void finish(Caller caller) {
  if (!started()) return;
  flush(caller);
  if (const auto held = take(trace.file_lock, caller)) trace.file.close();
}

}  // namespace heddle::diag::trace
