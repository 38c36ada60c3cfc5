#include "sync/transaction_log.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace heddle::sync {
namespace {

constinit hd_type entries_type = {.layout = HD_LAYOUT_ARRAY,
                                  .name = "transaction log",
                                  .element_map = 0b11,
                                  .element_words = sizeof(LogEntry) / sizeof(void*)};
// It points only into the entries, which the log itself keeps alive.
constinit hd_type index_type = {.layout = HD_LAYOUT_NO_POINTERS, .name = "transaction log index"};

}  // namespace

bool LogEntries::grow() {
  auto* larger = static_cast<LogEntry*>(hd_alloc(&entries_type, 2 * capacity_ * sizeof(LogEntry)));
  if (larger == nullptr) return false;
  std::copy_n(entries_, size_, larger);
  entries_ = larger;
  capacity_ *= 2;
  return true;
}

void TransactionLog::clear() {
  entries_.truncate(0);
  saved_.truncate(0);
  std::fill_n(index_, index_size_, nullptr);
  part_ = kOutermost;
}

LogEntry** TransactionLog::place_in_index(const hd_tvar& tvar) const {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t hash = reinterpret_cast<uintptr_t>(&tvar) / sizeof tvar * kGoldenRatio;
  size_t place = hash >> std::countl_zero(index_size_ - 1);
  while (index_[place] != nullptr && index_[place]->tvar != &tvar) {
    place = (place + 1) & (index_size_ - 1);
  }
  return &index_[place];
}

bool TransactionLog::grow() {
  const size_t size = 4 * entries_.capacity();
  auto* index = static_cast<LogEntry**>(hd_alloc(&index_type, size * sizeof(LogEntry*)));
  if (index == nullptr || !entries_.grow()) return false;
  index_ = index;
  index_size_ = size;
  for (LogEntry& entry : entries_.all()) *place_in_index(*entry.tvar) = &entry;
  return true;
}

LogEntry* TransactionLog::indexed_entry_for(hd_tvar& tvar) {
  LogEntry** place = index_ != nullptr ? place_in_index(tvar) : nullptr;
  if (place != nullptr && *place != nullptr) return *place;
  if (place == nullptr || entries_.full()) {
    if (!grow()) return nullptr;
    place = place_in_index(tvar);
  }
  return *place = &entries_.push(blank_entry(tvar));
}

TransactionLog::Savepoint TransactionLog::begin_part() {
  return {saved_.size(), std::exchange(part_, ++last_part_)};
}

void TransactionLog::keep_part(Savepoint savepoint) {
  part_ = savepoint.outer_part;
  if (part_ == kOutermost) saved_.truncate(0);
}

// A variable is not read while it counts as written, so no saved entry has missed a read.
void TransactionLog::undo_part(Savepoint savepoint) {
  for (size_t i = saved_.size(); i > savepoint.saved; --i) {
    const LogEntry& earlier = saved_.all()[i - 1];
    LogEntry& entry = *entry_for(*earlier.tvar);
    entry.writer = earlier.writer;
    entries_.set_value(entry, earlier.value);
  }
  saved_.truncate(savepoint.saved);
  part_ = savepoint.outer_part;
}

}  // namespace heddle::sync
