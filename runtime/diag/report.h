// A report on threads. It is captured in a pause, which only copies facts and return addresses, and
// completed afterwards, while the program runs on.
#pragma once

#include <array>

#include "diag/places.h"
#include "sched/stuck.h"

namespace heddle::diag {

// A thread in a report.
struct Entry : hd_report_thread {
  // Threads are alike if they are in the same kind of wait at the same place, from the same site.
  using Likeness = std::array<uintptr_t, 9>;
  Likeness likeness() const {
    const auto word = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
    return {is_main,    is_host,     has_started,      has_deadline, static_cast<uintptr_t>(state),
            word(what), word(label), word(spawn_site), word(frames)};
  }
  uint32_t index() const { return static_cast<uint32_t>(thread); }

  uint32_t crowd = 0;  // The lowest index among those that are alike.
  bool joins = false;
  const Places::Addresses* return_addresses = nullptr;
  const Places::Addresses* spawn_address = nullptr;  // Unless the language has given the site.
};

class Report : public hd_report {
 public:
  // During a pause.
  Report(hd_report_kind kind, std::span<sched::Thread* const> threads);

  // As a host thread.
  void complete();
  void deliver() const;

 private:
  bool counts_as_waiting(const sched::Thread& thread) const;
  Entry& entry_of(sched::Thread& thread);
  void capture_wait(const sched::Thread& thread, Entry& entry);
  void capture_places(const sched::Thread& thread, Entry& entry);
  const Places::Addresses& return_addresses_of(const sched::Thread& thread);
  void put_in_order();

  const hd_report_hooks hooks_;
  Places places_;
  platform::Set<const Places::Addresses*> whole_chains_;  // Of frame pointers.
  platform::Map<const sched::Thread*, Entry> entries_;    // Of holders too.
  platform::Vector<Entry*> listed_;
  platform::Vector<const hd_report_thread*> published_;
  platform::String text_;
};

// hd_report::text, for entries that are complete and in order.
platform::String describe(hd_report_kind kind, std::span<Entry* const> entries);

}  // namespace heddle::diag
