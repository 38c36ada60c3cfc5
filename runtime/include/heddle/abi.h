/// Every layout that an inlined fast path relies on, whether the pass or a header inlined it.
///
/// Programs do not use these names. The layouts may change between releases; the name of the
/// thread-local block then changes too, so that an object compiled for the old ones fails to link.
#ifndef HEDDLE_ABI_H
#define HEDDLE_ABI_H

#include "heddle/base.h"

#define HD_TLS hd_tls_v1
#define HD_TLS_NAME "hd_tls_v1"

/// Objects up to HD_INLINE_ALLOC_MAX bytes have one size class per granule and allocate inline.
#define HD_GRANULE 16
#define HD_INLINE_ALLOC_MAX 512

/// The barrier remembers written memory in cards of 2^HD_CARD_SHIFT bytes.
#define HD_CARD_SHIFT 9
#define HD_CARD_FILTER_SIZE 2048

/// A run of zeroed free slots of one type and size class. Empty when `next == limit`.
typedef struct hd_cursor {
  char* next;
  char* limit;
} hd_cursor;

/// Each type has a row of cursors, one per inline size class. Row 0 is always empty, which sends a
/// type that has no row yet to the slow path.
#define HD_CURSORS_PER_TYPE (HD_INLINE_ALLOC_MAX / HD_GRANULE)
#define HD_MAX_TYPES 4096

/// One worker's allocation and barrier state. It is mapped, not touched, so unused rows are free.
typedef struct hd_mutator {
  /// A direct-mapped cache of the cards (address >> HD_CARD_SHIFT) that this worker has logged
  /// since the last collection. A store whose card is here needs nothing more.
  uintptr_t logged_cards[HD_CARD_FILTER_SIZE];
  /// Indexed by `type->first_cursor + (size - 1) / HD_GRANULE`.
  hd_cursor cursors[HD_MAX_TYPES * HD_CURSORS_PER_TYPE];
} hd_mutator;

/// The start of a green thread's record.
typedef struct hd_thread_head {
  void* local;  ///< See hd_local.
} hd_thread_head;

/// The only thread-local data of the runtime, in the initial-exec model. Read it afresh after every
/// safepoint, in a way that the compiler cannot hoist.
typedef struct hd_tls {
  /// The poll word. A poll takes its slow path when the stack pointer is below it. It is 0 on a
  /// host thread, and UINTPTR_MAX while the runtime wants the running thread's attention.
  uintptr_t stack_limit;
  /// Never null: a host thread has one on which every fast path misses.
  hd_mutator* mutator;
  /// The running green thread, or null on a host thread.
  hd_thread_head* thread;
  void* carrier;
  uintptr_t pause_exclusions;
} hd_tls;

HD_API __thread hd_tls HD_TLS __attribute__((tls_model("initial-exec")));

HD_STATIC_ASSERT(sizeof(void*) == 8, "Heddle needs a 64-bit target");
HD_STATIC_ASSERT(offsetof(hd_tls, stack_limit) == 0, "inlined layout");
HD_STATIC_ASSERT(offsetof(hd_tls, mutator) == 8, "inlined layout");
HD_STATIC_ASSERT(offsetof(hd_tls, thread) == 16, "inlined layout");
HD_STATIC_ASSERT(offsetof(hd_mutator, cursors) == 8 * HD_CARD_FILTER_SIZE, "inlined layout");
HD_STATIC_ASSERT(sizeof(hd_cursor) == 16, "inlined layout");

/// Loads the word `field` of this OS thread's hd_tls into `out`. It is assembly because compilers
/// assume that a function stays on one OS thread, and reuse the block's address across calls.
#if defined(__x86_64__)
#define HD_TLS_LOAD(out, field)               \
  __asm__ volatile("movq " HD_TLS_NAME        \
                   "@gottpoff(%%rip), %0\n\t" \
                   "movq %%fs:%c1(%0), %0"    \
                   : "=r"(out)                \
                   : "i"(offsetof(hd_tls, field)))
#define HD_STACK_POINTER(out) __asm__ volatile("movq %%rsp, %0" : "=r"(out))
#elif defined(__aarch64__)
#define HD_TLS_LOAD(out, field)                                  \
  __asm__ volatile("adrp x16, :gottprel:" HD_TLS_NAME            \
                   "\n\t"                                        \
                   "ldr x16, [x16, #:gottprel_lo12:" HD_TLS_NAME \
                   "]\n\t"                                       \
                   "mrs %0, tpidr_el0\n\t"                       \
                   "add %0, %0, x16\n\t"                         \
                   "ldr %0, [%0, %1]"                            \
                   : "=r"(out)                                   \
                   : "i"(offsetof(hd_tls, field))                \
                   : "x16")
#define HD_STACK_POINTER(out) __asm__ volatile("mov %0, sp" : "=r"(out))
#else
#error "Heddle has no port to this processor; see docs/porting.md"
#endif

#endif
