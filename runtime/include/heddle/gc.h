/// The collector: non-moving, generational, with parallel mark and concurrent sweep.
///
/// Stacks and registers of green threads are scanned conservatively; interior and one-past-the-end
/// pointers count there. The heap is traced from type descriptors; a traced word may point anywhere
/// inside an object, or outside the heap, which is ignored. Objects have no header.
#ifndef HEDDLE_GC_H
#define HEDDLE_GC_H

#include "heddle/abi.h"
#include "heddle/base.h"

typedef struct hd_tracer hd_tracer;

/// Which words of an object may be pointers.
typedef enum hd_layout {
  HD_LAYOUT_NO_POINTERS = 0,
  /// Word i < 64 is a pointer if bit i of `pointer_map` is set.
  HD_LAYOUT_POINTER_MAP = 1,
  /// After `header_words` words that follow `pointer_map` come elements of `element_words` words
  /// each, that follow `element_map`, to the end of the object.
  HD_LAYOUT_ARRAY = 2,
  /// Every word is a pointer if `(word & tag_mask) == pointer_tag`.
  HD_LAYOUT_TAGGED = 3,
  /// `trace` reports the pointers.
  HD_LAYOUT_CALLBACK = 4,
} hd_layout;

/// Bits of hd_type.flags.
enum {
  /// No code relies on a pointer one past the end of these objects to keep them alive. A stack that
  /// points to one then does not also keep the one before it. Set it for records.
  HD_TYPE_NO_END_POINTERS = 1 << 0,
};

/// Describes objects of any size. Unused fields are zero. It must be writable and stay in place,
/// unchanged, from its first use on. At most HD_MAX_TYPES - 1 types can be in use.
typedef struct hd_type {
  uint32_t first_cursor;  ///< The runtime's; start it at 0.
  uint32_t layout;        ///< An hd_layout.
  const char* name;       ///< For reports; may be null.
  uint64_t pointer_map;
  uint64_t element_map;
  uint32_t header_words;
  uint32_t element_words;
  uint32_t tag_mask;
  uint32_t pointer_tag;
  /// Runs during a pause, on any marker or on two at once, perhaps on an object that is still all
  /// zero. It may call only hd_trace and hd_trace_range. `size` is the slot's, at least what was
  /// asked for. An old object is traced again only after a barrier on one of its own words.
  void (*trace)(hd_tracer* tracer, void* object, size_t size);
  uint64_t flags;
  uint64_t reserved;
} hd_type;

HD_STATIC_ASSERT(offsetof(hd_type, first_cursor) == 0, "inlined layout");

/// Allocates a zeroed object, aligned to HD_GRANULE. The pass inlines the fast path.
///
/// Thread: green. Safepoint: yes. Ownership: the collector's.
/// Failure: null if memory is still short after a full collection; see on_out_of_memory.
HD_API void* hd_alloc(hd_type* type, size_t size);

/// hd_alloc with its fast path inlined, for code built without the pass. With the pass, call
/// hd_alloc: it must not be inlined before the polls are placed.
HD_INLINE void* hd_alloc_inline(hd_type* type, size_t size) {
  if (size - 1 < HD_INLINE_ALLOC_MAX) {
    const size_t size_class = (size - 1) / HD_GRANULE;
    hd_mutator* mutator;
    HD_TLS_LOAD(mutator, mutator);
    hd_cursor* cursor =
        &mutator->cursors[__atomic_load_n(&type->first_cursor, __ATOMIC_RELAXED) + size_class];
    char* object = cursor->next;
    if (__builtin_expect(object != cursor->limit, 1)) {
      cursor->next = object + (size_class + 1) * HD_GRANULE;
      return object;
    }
  }
  return hd_alloc(type, size);
}

/// The write barrier: stores `value` in `slot`, atomically and with release order. Every store of a
/// heap pointer needs it, but one into the caller's own stack, into a root, or into an object that
/// the caller allocated with no safepoint since. `slot` may be any address; `object` is the heap
/// object that contains it, or null. The pass inlines the fast path.
///
/// Thread: green. Safepoint: no.
HD_API void hd_store(void* object, void** slot, void* value);

/// The slow path of the barrier, for inlined code only: records that `slot` was written.
///
/// Thread: green. Safepoint: no.
HD_API void hd_store_slow(void* object, void** slot);

/// hd_store with its fast path inlined, for code built without the pass.
HD_INLINE void hd_store_inline(void* object, void** slot, void* value) {
  const uintptr_t card = (uintptr_t)slot >> HD_CARD_SHIFT;
  hd_mutator* mutator;
  __atomic_store_n(slot, value, __ATOMIC_RELEASE);
  HD_TLS_LOAD(mutator, mutator);
  if (__builtin_expect(mutator->logged_cards[card % HD_CARD_FILTER_SIZE] != card, 0)) {
    hd_store_slow(object, slot);
  }
}

/// hd_store if `*slot` equals `*expected`, sequentially consistent. Otherwise it returns false and
/// puts what it found in `*expected`.
///
/// Thread: green. Safepoint: no.
HD_API bool hd_store_compare_exchange(void* object, void** slot, void** expected, void* value);

/// hd_store of `count` words, each moved whole. The ranges may overlap.
///
/// Thread: green. Safepoint: no.
HD_API void hd_store_range(void* object, void** slots, void* const* values, size_t count);

/// Reports one pointer, or every word of a range that looks like one.
///
/// Thread: inside a trace or root callback. Safepoint: no.
HD_API void hd_trace(hd_tracer* tracer, const void* pointer);
HD_API void hd_trace_range(hd_tracer* tracer, const void* start, size_t size);

/// Makes a range of globals a root, scanned conservatively at every collection, until it is removed
/// by its `start`. Stores into it need no barrier.
///
/// Thread: any. Safepoint: no. Failure: HD_NO_MEMORY; HD_INVALID if there is no such range.
HD_API hd_status hd_root_add_range(void* start, size_t size);
HD_API hd_status hd_root_remove_range(void* start);

/// Reports roots during every pause. It may call only hd_trace and hd_trace_range.
typedef void (*hd_root_callback)(hd_tracer* tracer, void* data);

/// Thread: any. Safepoint: no. Failure: HD_NO_MEMORY; HD_INVALID if there is no such callback.
HD_API hd_status hd_root_add_callback(hd_root_callback callback, void* data);
HD_API hd_status hd_root_remove_callback(hd_root_callback callback, void* data);

/// Keeps one object alive on behalf of memory that the collector does not see.
typedef struct hd_handle hd_handle;

/// Thread: any, if the object is alive meanwhile. Safepoint: no.
/// Ownership: the caller frees the handle, or shutdown does. Failure: null if memory ran out.
HD_API hd_handle* hd_handle_create(void* object);
HD_API void* hd_handle_get(const hd_handle* handle);
HD_API void hd_handle_free(hd_handle* handle);

/// An ephemeron: a heap object that refers weakly to a key, and keeps a value alive only while the
/// key is. Both read as null from the collection that finds the key unreachable, before any
/// finalizer of the key runs. With a null value it is a weak reference.
typedef struct hd_weak hd_weak;

/// A key outside the heap is never cleared.
///
/// Thread: green. Safepoint: yes. Ownership: the collector's. Failure: null if memory ran out.
HD_API hd_weak* hd_weak_create(void* key, void* value);

/// Thread: green. Safepoint: no.
HD_API void* hd_weak_key(const hd_weak* weak);
HD_API void* hd_weak_value(const hd_weak* weak);

/// Runs as ordinary code on a green thread of the runtime: it may allocate and block.
typedef void (*hd_finalizer)(void* data);

/// Calls `finalizer(data)` once, some time after `object` has become unreachable. The object is not
/// revived. `data` is kept alive until then, so it must not reach `object`. An object may have
/// several finalizers. Shutdown runs none.
///
/// Thread: green. Safepoint: yes. Failure: HD_NO_MEMORY; HD_INVALID if `object` is not in the heap.
HD_API hd_status hd_finalizer_add(void* object, hd_finalizer finalizer, void* data);

/// Waits until the finalizers that are due have run. In a finalizer it returns at once. A caller
/// that holds a mutex, which a finalizer might want, gets HD_DEADLOCK in place of a wait.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK; those of hd_spawn.
HD_API hd_status hd_finalizers_wait(hd_time deadline);

/// Tells the collector that objects have gained, or if negative given up, memory outside the heap.
/// It counts towards the next collection and the heap limit.
///
/// Thread: any. Safepoint: no.
HD_API void hd_gc_add_external(int64_t bytes);

typedef enum hd_collection { HD_COLLECT_MAJOR = 0, HD_COLLECT_MINOR = 1 } hd_collection;

/// Collects now. The sweep may still be going on when it returns.
///
/// Thread: green. Safepoint: yes.
HD_API void hd_gc_collect(hd_collection kind);

/// Collects every `allocations` allocations from now on; 0 turns that off. Returns the old setting.
///
/// Thread: green. Safepoint: yes.
HD_API uint64_t hd_gc_set_stress(uint64_t allocations);

/// Turns automatic collection off or on, and returns the old setting. While it is off, only
/// hd_gc_collect and a shortage of memory collect.
///
/// Thread: any. Safepoint: no.
HD_API bool hd_gc_set_automatic(bool automatic);

/// The start of the heap object that `pointer` points into, or null if it points outside the heap.
///
/// Thread: any, if such an object is alive meanwhile. Safepoint: no.
HD_API void* hd_gc_object_start(const void* pointer);

/// Counters since the runtime started.
typedef struct hd_gc_stats {
  size_t size;  ///< sizeof(hd_gc_stats), set by the caller.
  uint64_t minor_collections;
  uint64_t major_collections;
  uint64_t allocated_bytes;
  uint64_t live_bytes;       ///< Marked by the last major collection, or promoted since.
  uint64_t committed_bytes;  ///< Heap memory not returned to the OS.
  uint64_t external_bytes;
  uint64_t total_pause_ns;
  uint64_t longest_pause_ns;
} hd_gc_stats;

/// Thread: any. Safepoint: no.
HD_API void hd_gc_get_stats(hd_gc_stats* stats);

#endif
