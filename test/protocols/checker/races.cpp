#include "checker/races.h"

#include "checker/address_table.h"
#include "checker/trace.h"

namespace heddle::checker::races {
namespace {

struct Access {
  uint32_t code;  // The program is linked at a low address.
  Time time;
  uint8_t bytes;  // A mask; 0 in an unused record.
  uint8_t thread : 4;
  uint8_t kind : 4;
};

// Forgetting an access can hide a race, but not invent one.
struct Word {
  Access accesses[6];
  uint8_t plainly_written;
  uint8_t evictions;
};

auto* const words = new AddressTable<Word, 1 << 16>;

[[noreturn]] void report(uintptr_t address, const Access& earlier, const Access& later) {
  for (const Access& access : {earlier, later}) {
    const char* what = (access.kind & kFree) != 0    ? "CONFLICT: free by thread"
                       : (access.kind & kWrite) != 0 ? "CONFLICT: write by thread"
                                                     : "CONFLICT: read by thread";
    trace::add(what, access.thread, reinterpret_cast<void*>(address),
               reinterpret_cast<void*>(uintptr_t{access.code}));
  }
  fail((earlier.kind & kFree) != 0 ? "use after free" : "data race");
}

bool conflict(unsigned one, unsigned other) {
  return ((one | other) & kWrite) != 0 && (one & other & kAtomic) == 0;
}

// Whether everything that conflicts with `earlier` also conflicts with `later`.
bool supersedes(const Access& later, const Access& earlier) {
  return (earlier.bytes & ~later.bytes) == 0 && (earlier.kind & ~later.kind & kWrite) == 0 &&
         (later.kind & ~earlier.kind & kAtomic) == 0;
}

bool access_word(uintptr_t address, Access access, const Clock& happened_before) {
  Word& word = (*words)[address / 8];
  const bool overwritten = (word.plainly_written & access.bytes) != 0;
  if ((access.kind & kAtomic) != 0) {
    word.plainly_written &= ~access.bytes;
  } else if ((access.kind & kWrite) != 0) {
    word.plainly_written |= access.bytes;
  }

  Access* place = nullptr;
  uint8_t merged = 0;
  for (Access& earlier : word.accesses) {
    if (earlier.bytes != 0) {
      const bool ordered = earlier.time <= happened_before[earlier.thread];
      if ((earlier.bytes & access.bytes) != 0 &&
          (ordered ? (earlier.kind & kFree) != 0 : conflict(earlier.kind, access.kind))) {
        report(address, earlier, access);
      }
      const bool alike = earlier.thread == access.thread && earlier.time == access.time &&
                         earlier.kind == access.kind;
      if (!alike && !(ordered && supersedes(access, earlier))) continue;
      if (alike) merged |= earlier.bytes;
      earlier.bytes = 0;
    }
    place = &earlier;
  }
  if (place == nullptr) place = &word.accesses[word.evictions++ % std::size(word.accesses)];
  access.bytes |= merged;
  *place = access;
  return overwritten;
}

}  // namespace

void reset() { words->clear(); }

bool access(const void* address, size_t size, unsigned kind, const Clock& happened_before,
            const void* code) {
  bool overwritten = false;
  auto start = reinterpret_cast<uintptr_t>(address);
  for (const uintptr_t end = start + size; start != end;) {
    const size_t count = std::min(end - start, 8 - start % 8);
    const Access access{static_cast<uint32_t>(reinterpret_cast<uintptr_t>(code)),
                        happened_before[machine::running],
                        static_cast<uint8_t>(((1U << count) - 1) << start % 8),
                        static_cast<uint8_t>(machine::running), static_cast<uint8_t>(kind)};
    overwritten |= access_word(start, access, happened_before);
    start += count;
  }
  return overwritten;
}

}  // namespace heddle::checker::races
