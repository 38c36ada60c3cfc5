// What one run of a transaction has read and written: an entry for each variable, and the earlier
// entries that nested parts would have to put back.
//
// A short log lies on the transaction's stack and is searched in order. A longer one moves to the
// heap and gets a hash index. Either way the collector sees it, and nobody has to free it.
#pragma once

#include <span>

#include "sync/tvar.h"

namespace heddle::sync {

struct LogEntry {
  static constexpr uint64_t kUnread = hd_tvar::kLocked;  // No version that a read can see.
  static constexpr uint64_t kUnwritten = 0;

  bool was_read() const { return version != kUnread; }
  bool is_written() const { return writer != kUnwritten; }

  hd_tvar* tvar;
  void* value;       // As the transaction sees it.
  uint64_t version;  // At the first read.
  uint64_t writer;   // The part of the transaction that wrote it last.
};

class LogEntries {
 public:
  static constexpr size_t kOnStack = 8;

  LogEntries() {}  // NOLINT(modernize-use-equals-default): leaves `first_few_` alone.
  LogEntries(const LogEntries&) = delete;

  std::span<LogEntry> all() const { return {entries_, size_}; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool full() const { return size_ == capacity_; }
  void truncate(size_t size) { size_ = size; }

  // Doubles the capacity. False if memory ran out. A safepoint.
  bool grow();

  LogEntry& push(const LogEntry& entry) {
    LogEntry& last = entries_[size_++] = entry;
    if (entries_ != first_few_) {
      hd_store_inline(entries_, reinterpret_cast<void**>(&last.tvar), entry.tvar);
      hd_store_inline(entries_, &last.value, entry.value);
    }
    return last;
  }

  void set_value(LogEntry& entry, void* value) {
    entry.value = value;
    if (entries_ != first_few_) hd_store_inline(entries_, &entry.value, value);
  }

 private:
  LogEntry* entries_ = first_few_;
  size_t size_ = 0;
  size_t capacity_ = kOnStack;
  LogEntry first_few_[kOnStack];
};

class TransactionLog {
 public:
  // Where a nested part began.
  struct Savepoint {
    size_t saved;
    uint64_t outer_part;
  };

  std::span<const LogEntry> entries() const { return entries_.all(); }
  void clear();

  // Adds an entry that is neither read nor written, if there is none. It stays in place until the
  // next call. Null if memory ran out. A safepoint.
  LogEntry* entry_for(hd_tvar& tvar) {
    if (index_ != nullptr) return indexed_entry_for(tvar);
    for (LogEntry& entry : entries_.all()) {
      if (entry.tvar == &tvar) return &entry;
    }
    return entries_.full() ? indexed_entry_for(tvar) : &entries_.push(blank_entry(tvar));
  }

  void record_read(LogEntry& entry, const hd_tvar::Contents& contents) {
    entry.version = contents.version;
    entries_.set_value(entry, contents.value);
  }

  // False if memory ran out. A safepoint.
  bool record_write(LogEntry& entry, void* value) {
    if (part_ != kOutermost && entry.writer != part_) {
      if (saved_.full() && !saved_.grow()) return false;
      saved_.push(entry);
    }
    entry.writer = part_;
    entries_.set_value(entry, value);
    return true;
  }

  Savepoint begin_part();
  void keep_part(Savepoint savepoint);
  void undo_part(Savepoint savepoint);

 private:
  static constexpr uint64_t kOutermost = 1;

  static LogEntry blank_entry(hd_tvar& tvar) {
    return {&tvar, nullptr, LogEntry::kUnread, LogEntry::kUnwritten};
  }
  LogEntry* indexed_entry_for(hd_tvar& tvar);
  LogEntry** place_in_index(const hd_tvar& tvar) const;
  bool grow();

  LogEntries entries_;
  LogEntries saved_;
  LogEntry** index_ = nullptr;  // Open addressing. It is never more than half full.
  size_t index_size_ = 0;
  uint64_t part_ = kOutermost;
  uint64_t last_part_ = kOutermost;
};

}  // namespace heddle::sync
