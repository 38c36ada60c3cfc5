// Address space from the OS. Addresses and sizes are multiples of page_size(); errno is kept.
#pragma once

#include <cstddef>

namespace heddle::platform {

size_t page_size();

constexpr size_t round_up(size_t size, size_t power_of_two) {
  return (size + power_of_two - 1) & ~(power_of_two - 1);
}

// Maps zeroed memory that costs nothing until it is touched. Null if the OS refuses.
void* map_memory(size_t size, size_t alignment = 0);
void unmap_memory(void* start, size_t size);

// While it is on, the same series of calls of map_memory gets the same addresses in every process,
// unless they are taken. Each call starts the series afresh.
void use_repeatable_addresses(bool on);

// Gives the pages back to the OS. They stay mapped and read as zero. False if the OS refuses, as it
// does for locked memory: then they keep their contents.
bool discard_memory(void* start, size_t size);
// The same for the pages that lie wholly in any range.
void discard_whole_pages(void* start, size_t size);

void prefer_huge_pages(void* start, size_t size);
void forbid_huge_pages(void* start, size_t size);

// Makes pages fault on access without splitting their mapping. False before Linux 6.13.
bool install_guard(void* start, size_t size);
// Makes pages fault on access, at the price of two more of the process's limited mappings.
bool protect_as_guard(void* start, size_t size);

}  // namespace heddle::platform
