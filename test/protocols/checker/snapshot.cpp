// Taking the snapshot write-protects everything. The first write to a page saves it and leaves it
// writable, so that restoring is a copy of the pages that any execution has ever written.
#include "checker/snapshot.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "checker/scenario.h"
#include "checker/trace.h"

extern "C" {
extern char __data_start[], _end[];
decltype(mmap) __real_mmap;
decltype(mprotect) __real_mprotect;
}

namespace heddle::checker::snapshot {
namespace {

// A fixed address makes a schedule mean the same in every process.
constexpr uintptr_t kArena = uintptr_t{1} << 44;
constexpr size_t kArenaSize = size_t{1} << 30;
constexpr size_t kMaxSavedPages = 8192;

struct SavedPage {
  char bytes[kPageSize];
  char* home;
};

auto* const saved = new std::vector<SavedPage>;
uintptr_t unallocated = kArena;

char* page_of(const void* address) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) & ~(kPageSize - 1));
}

std::span<char> arena() { return {reinterpret_cast<char*>(kArena), kArenaSize}; }
std::span<char> globals() { return {page_of(__data_start), page_of(_end + kPageSize - 1)}; }

bool contains(std::span<char> range, const char* page) {
  return page >= range.data() && page < range.data() + range.size();
}

void on_fault(int signal, siginfo_t* info, void* context) {
  char* page = page_of(info->si_addr);
  if (signal == SIGSEGV && (contains(arena(), page) || contains(globals(), page)) &&
      saved->size() < kMaxSavedPages) {
    SavedPage& copy = saved->emplace_back();
    copy.home = page;
    std::memcpy(copy.bytes, page, kPageSize);
    __real_mprotect(page, kPageSize, PROT_READ | PROT_WRITE);
    return;
  }
  const greg_t code = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  trace::add("CRASH: signal", signal, info->si_addr, reinterpret_cast<void*>(code + 1));
  fail("crash");
}

}  // namespace

void start() {
  if (__real_mmap(arena().data(), kArenaSize, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != arena().data()) {
    std::perror("cannot map the simulated machine's memory");
    std::exit(2);
  }
  saved->reserve(kMaxSavedPages);
  constexpr size_t kSignalStackSize = size_t{256} << 10;
  const stack_t stack{.ss_sp = new char[kSignalStackSize], .ss_size = kSignalStackSize};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigaction(signal, &action, nullptr);
}

char* allocate(size_t size, size_t alignment) {
  const uintptr_t start = (unallocated + alignment - 1) & ~(alignment - 1);
  unallocated = start + size;
  require(unallocated <= kArena + kArenaSize, "the simulated machine is out of memory");
  return reinterpret_cast<char*>(start);
}

void take() {
  for (const std::span<char> range : {arena(), globals()}) {
    __real_mprotect(range.data(), range.size(), PROT_READ);
  }
}

void restore() {
  for (const SavedPage& page : *saved) std::memcpy(page.home, page.bytes, kPageSize);
}

}  // namespace heddle::checker::snapshot
