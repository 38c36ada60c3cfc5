// The calls that -fsanitize=thread puts in place of atomic operations and before other accesses.
// The checker is linked instead of ThreadSanitizer's library.
#include <cstring>

#include "checker/machine.h"
#include "checker/memory_model.h"
#include "checker/races.h"
#include "checker/scenario.h"
#include "checker/trace.h"

namespace heddle::checker {
namespace {

using machine::exploring;
using std::memory_order;

uintptr_t constant_start = 0;
size_t constant_size = 0;

template <typename T>
T load(const T* address, memory_order order, const void* code) {
  if (reinterpret_cast<uintptr_t>(address) - constant_start < constant_size) return *address;
  machine::step();
  return exploring ? memory_model::load({address, sizeof(T), order, code}, *address) : *address;
}

template <typename T>
void store(T* address, T value, memory_order order, const void* code) {
  machine::step();
  if (exploring) memory_model::store({address, sizeof(T), order, code}, *address, value);
  *address = value;
}

template <typename T>
T replace(T* address, T value, memory_order order, const void* code) {
  if (exploring) memory_model::update({address, sizeof(T), order, code}, *address, value);
  return std::exchange(*address, value);
}

template <typename T>
T compare_exchange(T* address, T expected, T value, memory_order success, memory_order failure,
                   const void* code) {
  machine::step();
  if (*address == expected) return replace(address, value, success, code);
  if (exploring) memory_model::failed_exchange({address, sizeof(T), failure, code}, *address);
  return *address;
}

void plain(const void* address, size_t size, unsigned kind, const void* code) {
  if (exploring) memory_model::plain_access(address, size, kind, code);
}

void* copy(void* to, const void* from, size_t size, const void* code) {
  plain(from, size, races::kRead, code);
  plain(to, size, races::kWrite, code);
  return std::memmove(to, from, size);
}

}  // namespace

void treat_as_constant(const void* start, size_t size) {
  constant_start = reinterpret_cast<uintptr_t>(start);
  constant_size = size;
}

#define CALLER __builtin_return_address(0)

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define UPDATE(bits, T, name, result)                                         \
  T __tsan_atomic##bits##_##name(T* address, T operand, memory_order order) { \
    machine::step();                                                          \
    return replace<T>(address, result, order, CALLER);                        \
  }

#define ATOMICS(bits, T)                                                                     \
  T __tsan_atomic##bits##_load(const T* address, memory_order order) {                       \
    return load(address, order, CALLER);                                                     \
  }                                                                                          \
  void __tsan_atomic##bits##_store(T* address, T value, memory_order order) {                \
    store(address, value, order, CALLER);                                                    \
  }                                                                                          \
  T __tsan_atomic##bits##_compare_exchange_val(T* address, T expected, T value,              \
                                               memory_order success, memory_order failure) { \
    return compare_exchange(address, expected, value, success, failure, CALLER);             \
  }                                                                                          \
  UPDATE(bits, T, exchange, operand)                                                         \
  UPDATE(bits, T, fetch_add, *address + operand)                                             \
  UPDATE(bits, T, fetch_sub, *address - operand)                                             \
  UPDATE(bits, T, fetch_and, *address& operand)                                              \
  UPDATE(bits, T, fetch_or, *address | operand)                                              \
  UPDATE(bits, T, fetch_xor, *address ^ operand)
// NOLINTEND(bugprone-macro-parentheses)

#define ACCESSES(prefix, size)                                                           \
  void prefix##read##size(void* address) { plain(address, size, races::kRead, CALLER); } \
  void prefix##write##size(void* address) { plain(address, size, races::kWrite, CALLER); }

extern "C" {

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

ACCESSES(__tsan_, 1)
ACCESSES(__tsan_, 2)
ACCESSES(__tsan_, 4)
ACCESSES(__tsan_, 8)
ACCESSES(__tsan_, 16)
ACCESSES(__tsan_unaligned_, 2)
ACCESSES(__tsan_unaligned_, 4)
ACCESSES(__tsan_unaligned_, 8)
ACCESSES(__tsan_unaligned_, 16)

void __tsan_atomic_thread_fence(memory_order order) {
  machine::step();
  trace::add("fence", 0, nullptr, CALLER);
  if (exploring) memory_model::fence(order);
}
void __tsan_atomic_signal_fence(memory_order /*order*/) {}

void __tsan_vptr_read(void** slot) { plain(slot, sizeof *slot, races::kRead, CALLER); }
void __tsan_vptr_update(void** slot, void* table) {
  if (*slot != table) plain(slot, sizeof *slot, races::kWrite, CALLER);
}

void* __tsan_memcpy(void* to, const void* from, size_t size) {
  return copy(to, from, size, CALLER);
}
void* __tsan_memmove(void* to, const void* from, size_t size) {
  return copy(to, from, size, CALLER);
}
void* __tsan_memset(void* to, int byte, size_t size) {
  plain(to, size, races::kWrite, CALLER);
  return std::memset(to, byte, size);
}

void __tsan_init() {}

}  // extern "C"
}  // namespace heddle::checker
