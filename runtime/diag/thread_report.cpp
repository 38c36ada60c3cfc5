// The report on every thread and what it waits for.
#include <algorithm>
#include <cstdio>
#include <tuple>

#include "heddle/diag.h"
#include "sched/current.h"
#include "sched/deadlock.h"
#include "sched/thread_table.h"
#include "sched/wait.h"
#include "sched/world.h"
#include "sync/mutex.h"

namespace heddle::diag {
namespace {

using sched::Thread;
using sched::WaitReason;
using sched::WaitState;

// With more than this many threads in one and the same wait, the rest are only counted.
constexpr size_t kMostListedAlike = 8;

struct Label {
  char text[96];
};

struct Line {
  Label thread;
  Label other;        // The owner of the mutex, or the thread that is being joined.
  const char* state;  // For a thread that is not waiting.
  WaitReason reason;
  bool is_main;
  uint32_t index;

  auto wait() const { return std::tuple(!is_main, state, reason.what, reason.object); }
};

Label label_of(Thread& thread) {
  const char* kind = thread.has(Thread::kHost) ? "host thread" : "thread";
  const char* main = sched::is_main_thread(thread) ? " (main)" : "";
  Label label;
  const std::lock_guard held(thread.lock);
  if (thread.extras != nullptr && thread.extras->name != nullptr) {
    std::snprintf(label.text, sizeof label.text, "%s %u \"%.48s\"%s", kind, thread.index,
                  thread.extras->name, main);
  } else {
    std::snprintf(label.text, sizeof label.text, "%s %u%s", kind, thread.index, main);
  }
  return label;
}

Thread* other_party(const WaitReason& reason) {
  void* object = const_cast<void*>(reason.object);
  if (reason.kind == WaitReason::Kind::kJoin) return static_cast<Thread*>(object);
  if (reason.kind == WaitReason::Kind::kMutex) return static_cast<sync::Mutex*>(object)->owner();
  return nullptr;
}

Line describe(Thread& thread, bool waiting) {
  Line line{
      .thread = label_of(thread), .is_main = sched::is_main_thread(thread), .index = thread.index};
  if (waiting) {
    line.reason = thread.reason;
    if (Thread* other = other_party(line.reason)) line.other = label_of(*other);
  } else if (thread.in_foreign_call.load()) {
    line.state = "is in a foreign call";
  } else {
    line.state = thread.stack ? "can run" : "has not started";
  }
  return line;
}

// During a pause.
void gather(const Thread& self, platform::Vector<Line>& lines) {
  sched::for_each_thread([&](Thread& thread) {
    if (thread.life.load() != Thread::Life::kLive || thread.has(HD_THREAD_SERVICE)) return;
    const WaitState wait{thread.wait_state.load()};
    if (thread.has(Thread::kHost)) return;
    const bool waiting = wait.waiting() || (&thread == &self && wait.status() == HD_DEADLOCK);
    lines.push_back(describe(thread, waiting));
  });
}

void print(std::FILE* out, const Line& line) {
  std::fprintf(out, "  %s ", line.thread.text);
  if (line.state != nullptr) {
    std::fputs(line.state, out);
  } else if (line.reason.kind == WaitReason::Kind::kJoin) {
    std::fprintf(out, "waits for the end of %s", line.other.text);
  } else {
    std::fprintf(out, "waits for %s", line.reason.what);
    if (line.reason.object != nullptr) std::fprintf(out, " (%p)", line.reason.object);
    if (line.other.text[0] != '\0') std::fprintf(out, ", held by %s", line.other.text);
  }
  std::fputc('\n', out);
}

}  // namespace
}  // namespace heddle::diag

using namespace heddle;
using namespace heddle::diag;

char* hd_thread_report() {
  const Thread& self = sched::green_thread(__func__);
  platform::Vector<Line> lines;
  sched::pause([&] { gather(self, lines); });
  std::sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) {
    return std::pair(a.wait(), a.index) < std::pair(b.wait(), b.index);
  });

  char* text = nullptr;
  size_t length = 0;
  std::FILE* out = open_memstream(&text, &length);
  if (out == nullptr) return nullptr;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto last = std::find_if(first, lines.end(),
                                   [&](const Line& line) { return line.wait() != first->wait(); });
    const size_t listed = std::min<size_t>(last - first, kMostListedAlike);
    std::for_each(first, first + listed, [&](const Line& line) { print(out, line); });
    if (const size_t more = last - first - listed; more != 0) {
      std::fprintf(out, "  and %zu more like it\n", more);
    }
    first = last;
  }
  std::fclose(out);
  return text;
}
