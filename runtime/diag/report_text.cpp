// A report as people read it.
#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "diag/report.h"
#include "sched/seeded.h"

namespace heddle::diag {
namespace {

using Entries = std::span<Entry* const>;

constexpr size_t kMostNamedInCrowd = 8;
constexpr size_t kLongestCycleInFull = 8;
constexpr size_t kMostFrames = 32;
constexpr size_t kLongestName = 80;

// Removes and returns the first entries that have the same `key`.
template <typename Key>
Entries take_run(Entries& entries, Key key) {
  const auto differs = [&](const Entry* entry) { return key(*entry) != key(*entries.front()); };
  const Entries run(entries.begin(), std::ranges::find_if(entries, differs));
  entries = entries.subspan(run.size());
  return run;
}

const char* plural(size_t count) { return count == 1 ? "" : "s"; }

class Writer {
 public:
  platform::String write(hd_report_kind kind, Entries entries) {
    heading(kind, entries.size());
    while (!entries.empty()) {
      const Entries part = take_run(entries, [](const Entry& entry) { return entry.cycle; });
      const bool is_cycle = part.front()->cycle != 0;
      threads(part, is_cycle && part.size() <= kLongestCycleInFull);
      if (is_cycle && kind != HD_REPORT_CYCLE) {
        print("  -- these %zu threads are a deadlock cycle%s\n", part.size(),
              sched::reports_cycles() ? ", which was reported when it closed" : "");
      }
    }
    return std::move(text_);
  }

 private:
  [[gnu::format(printf, 2, 3)]] void print(const char* format, ...) {
    char part[160];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(part, sizeof part, format, arguments);
    va_end(arguments);
    text_ += part;
  }

  // A name cannot break the line, or be cut inside a character. Those of `escaped` get a backslash.
  void name(std::string_view text, std::string_view escaped = "") {
    size_t length = std::min(text.size(), kLongestName);
    while (length < text.size() && length > 0 && (text[length] & 0xC0) == 0x80) --length;
    for (const char each : text.substr(0, length)) {
      const auto byte = static_cast<unsigned char>(each);
      if (escaped.find(each) != std::string_view::npos) text_ += '\\';
      print(byte < ' ' || byte == 0x7F ? "\\x%02X" : "%c", byte);
    }
    if (length < text.size()) text_ += "...";
  }

  void heading(hd_report_kind kind, size_t count) {
    switch (kind) {
      case HD_REPORT_DUMP: print("heddle: dump of %zu thread%s\n", count, plural(count)); break;
      case HD_REPORT_TOTAL: print("total deadlock: no thread can ever run again\n"); break;
      case HD_REPORT_CYCLE:
        print("heddle: deadlock: a cycle of %zu threads, each waiting for the next\n", count);
        break;
      case HD_REPORT_UNREACHABLE:
        print("heddle: deadlock: nothing that can run can reach what %zu thread%s wait%s for\n",
              count, plural(count), count == 1 ? "s" : "");
        break;
    }
  }

  void threads(Entries entries, bool one_by_one) {
    while (!entries.empty()) {
      const Entries alike = take_run(entries, [&](const Entry& entry) {
        return std::pair(entry.likeness(), one_by_one ? entry.thread : 0);
      });
      if (alike.size() == 1) {
        text_ += "  ";
        activity_of(*alike.front());
      } else {
        crowd(alike);
      }
      places(*alike.front());
    }
  }

  void who(const hd_report_thread& entry) {
    print("%s %u", entry.is_host ? "host thread" : "thread", static_cast<uint32_t>(entry.thread));
    if (entry.name != nullptr) {
      text_ += " \"";
      name(entry.name, "\"\\");
      text_ += '"';
    }
    if (entry.is_main) text_ += " (main)";
  }

  void activity_of(const Entry& entry) {
    who(entry);
    activity(entry, false, true);
  }

  // Ends the line. Objects and holders are named only if they are `specific`.
  void activity(const Entry& entry, bool several, bool specific) {
    if (entry.state == HD_THREAD_FOREIGN) {
      text_ += several ? " are in a foreign call" : " is in a foreign call";
    } else if (!entry.has_started) {
      text_ += several ? " have not started" : " has not started";
    } else if (entry.state != HD_THREAD_WAITING) {
      text_ += " can run";
    } else {
      text_ += several ? " wait for " : " waits for ";
      awaited(entry, specific);
    }
    text_ += '\n';
  }

  void awaited(const Entry& entry, bool specific) {
    if (entry.joins && specific) {
      text_ += "the end of ";
      who(*entry.holder);
    } else {
      text_ += entry.what;
      if (entry.object != nullptr && (specific || entry.label != nullptr)) object(entry, specific);
      if (entry.holder != nullptr && specific) {
        text_ += ", held by ";
        who(*entry.holder);
      }
    }
    if (entry.has_deadline) text_ += ", with a deadline";
  }

  // Objects are numbered as they appear. Unlike an address, that is the same in every replay.
  void object(const Entry& entry, bool specific) {
    text_ += " (";
    if (entry.label != nullptr) name(entry.label);
    if (specific) {
      const size_t number = numbers_.try_emplace(entry.object, numbers_.size() + 1).first->second;
      print("%s#%zu", entry.label != nullptr ? " " : "", number);
      if (entry.label == nullptr && !sched::seeded) print(" at %p", entry.object);
      if (entry.object_count > 1) print(" and %zu more", entry.object_count - 1);
    }
    text_ += ')';
  }

  void crowd(Entries alike) {
    const Entry& first = *alike.front();
    const bool same_wait = std::ranges::all_of(alike, [&](const Entry* entry) {
      return entry->object == first.object && entry->holder == first.holder;
    });
    print("  %zu threads", alike.size());
    activity(first, true, same_wait);
    const Entries named = alike.first(std::min(alike.size(), kMostNamedInCrowd));
    const bool line_each = !same_wait && first.holder != nullptr;
    for (const Entry* entry : named) {
      text_ += line_each || entry == &first ? "    " : ", ";
      line_each ? activity_of(*entry) : who(*entry);
    }
    if (const size_t more = alike.size() - named.size(); more != 0) {
      print("%sand %zu more like it\n", line_each ? "    " : " ", more);
    } else if (!line_each) {
      text_ += '\n';
    }
  }

  void places(const Entry& entry) {
    if (entry.spawn_site != nullptr) frame("spawned at", *entry.spawn_site);
    const size_t shown = std::min(entry.frame_count, kMostFrames);
    for (const hd_frame& each : std::span(entry.frames, shown)) frame("at", each);
    if (shown < entry.frame_count) print("    and further frames\n");
  }

  void frame(const char* lead, const hd_frame& frame) {
    print("    %s ", lead);
    if (frame.file != nullptr) {
      text_ += frame.file;
      print(":%u", frame.line);
    } else if (frame.module != nullptr) {
      text_ += frame.module;
      print("+0x%zx", frame.offset);
    } else if (!sched::seeded) {
      print("%p", frame.address);
    } else {
      text_ += '?';
    }
    if (frame.function != nullptr) text_.append(":in '").append(frame.function).append("'");
    text_ += '\n';
  }

  platform::String text_;
  platform::Map<const void*, size_t> numbers_;
};

}  // namespace

platform::String describe(hd_report_kind kind, Entries entries) {
  return Writer().write(kind, entries);
}

}  // namespace heddle::diag
