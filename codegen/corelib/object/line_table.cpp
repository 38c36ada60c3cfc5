// The list of registered line tables, and look-up in them.
#include "corelib/object/line_table.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace rb {
namespace {

struct Registration {
  uintptr_t code;
  const LineTable* table;
  const Registration* next;
};

// Only ever pushed to. The release of a push pairs with the acquire of a look-up.
constinit std::atomic<const Registration*> registrations{nullptr};

size_t frames_in_table(const LineTable& table, uint32_t code_offset, SourceFrame* frames,
                       size_t capacity) {
  const auto* rows = reinterpret_cast<const LineTable::Row*>(&table + 1);
  const auto* sites = reinterpret_cast<const LineTable::Site*>(rows + table.row_count);
  const auto* strings = reinterpret_cast<const char*>(sites + table.site_count);

  const LineTable::Row* following = std::upper_bound(
      rows, rows + table.row_count, code_offset,
      [](uint32_t offset, const LineTable::Row& row) { return offset < row.code_offset; });
  if (following == rows) return 0;

  size_t count = 0;
  for (uint32_t index = following[-1].site; index != LineTable::kNoSite && count < capacity;
       index = sites[index].caller) {
    const LineTable::Site& site = sites[index];
    frames[count++] = {strings + site.file, strings + site.label, site.line};
  }
  return count;
}

}  // namespace

size_t source_frames_at(const void* return_address, SourceFrame* frames, size_t capacity) {
  // The byte before a return address is the last of its call.
  const uintptr_t call = reinterpret_cast<uintptr_t>(return_address) - 1;
  for (const Registration* entry = registrations.load(std::memory_order_acquire); entry != nullptr;
       entry = entry->next) {
    const uintptr_t offset = call - entry->code;
    if (offset < entry->table->code_size) {
      return frames_in_table(*entry->table, static_cast<uint32_t>(offset), frames, capacity);
    }
  }
  return 0;
}

void rb_add_line_table(const void* code, const LineTable* table) {
  if (table->version != LineTable::kVersion) {
    std::fputs("heddle: this program was compiled for another version of the core library\n",
               stderr);
    std::abort();
  }
  auto* entry = new Registration{reinterpret_cast<uintptr_t>(code), table,
                                 registrations.load(std::memory_order_relaxed)};
  while (!registrations.compare_exchange_weak(entry->next, entry, std::memory_order_release,
                                              std::memory_order_relaxed)) {
  }
}

}  // namespace rb
