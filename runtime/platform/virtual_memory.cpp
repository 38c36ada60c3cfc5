#include "platform/virtual_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "platform/saved_errno.h"

namespace heddle::platform {
namespace {

constexpr int kMadviseGuardInstall = 102;  // Older headers lack MADV_GUARD_INSTALL.

// Far from where the kernel and allocators put things.
constexpr uintptr_t kFirstRepeatableAddress = 0x4800'0000'0000;
constinit std::atomic<uintptr_t> next_repeatable_address{0};  // 0 leaves the choice to the kernel.

void* preferred_address(size_t size) {
  if (next_repeatable_address.load(std::memory_order_relaxed) == 0) return nullptr;
  return reinterpret_cast<void*>(next_repeatable_address.fetch_add(round_up(size, page_size())));
}

bool advise(void* start, size_t size, int advice) {
  const SavedErrno saved;
  return madvise(start, size, advice) == 0;
}

// Emulators accept advice that they do not know and ignore it, so try one guard: the kernel must
// refuse to read from it.
bool guards_work() {
  const SavedErrno saved;
  void* page = map_memory(page_size());
  if (page == nullptr) return false;
  const bool refused = advise(page, page_size(), kMadviseGuardInstall) &&
                       access(static_cast<const char*>(page), F_OK) != 0 && errno == EFAULT;
  unmap_memory(page, page_size());
  return refused;
}

}  // namespace

size_t page_size() { return static_cast<size_t>(getpagesize()); }

void* map_memory(size_t size, size_t alignment) {
  const SavedErrno saved;
  const size_t slack = alignment > page_size() ? alignment : 0;
  void* mapping = mmap(preferred_address(size + slack), size + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t before = round_up(address, alignment) - address;
  char* start = static_cast<char*>(mapping) + before;
  if (before != 0) munmap(mapping, before);
  munmap(start + size, slack - before);
  return start;
}

void use_repeatable_addresses(bool on) {
  next_repeatable_address.store(on ? kFirstRepeatableAddress : 0);
}

void unmap_memory(void* start, size_t size) {
  const SavedErrno saved;
  munmap(start, size);
}

bool discard_memory(void* start, size_t size) { return advise(start, size, MADV_DONTNEED); }

void discard_whole_pages(void* start, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  const uintptr_t first = round_up(address, page_size());
  const uintptr_t end = (address + size) / page_size() * page_size();
  if (first < end) discard_memory(reinterpret_cast<void*>(first), end - first);
}

void prefer_huge_pages(void* start, size_t size) { advise(start, size, MADV_HUGEPAGE); }
void forbid_huge_pages(void* start, size_t size) { advise(start, size, MADV_NOHUGEPAGE); }

bool install_guard(void* start, size_t size) {
  enum Support : uint8_t { kUnknown, kPresent, kAbsent };
  static constinit std::atomic<Support> support{kUnknown};
  if (support.load() == kUnknown) support.store(guards_work() ? kPresent : kAbsent);
  return support.load() == kPresent && advise(start, size, kMadviseGuardInstall);
}

bool protect_as_guard(void* start, size_t size) {
  const SavedErrno saved;
  return mprotect(start, size, PROT_NONE) == 0;
}

}  // namespace heddle::platform
