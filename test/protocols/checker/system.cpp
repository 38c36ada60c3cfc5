// The simulated machine's C library. The linker sends the runtime's calls here: CMakeLists.txt
// wraps each function that this file defines with the prefix for that.
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "checker/machine.h"
#include "checker/memory_model.h"
#include "checker/races.h"
#include "checker/scenario.h"
#include "checker/snapshot.h"

namespace heddle::checker {
namespace {

constexpr hd_time kSecond = 1'000'000'000;
constexpr unsigned kCpus = 4;

// How -femulated-tls describes a thread-local variable.
struct ThreadLocal {
  size_t size;
  size_t alignment;
  char* copies;
  const void* initial_value;
};

int error_numbers[kMaxThreads];
void* exception_states[kMaxThreads][2];
void* specific_values[kMaxThreads][4];
pthread_key_t keys_in_use = 0;

int refuse(int error_number) {
  error_numbers[machine::running] = error_number;
  return -1;
}

char* allocate(size_t size, size_t alignment) {
  char* memory = snapshot::allocate(size, alignment);
  machine::observe(reinterpret_cast<uintptr_t>(memory));
  return memory;
}

// Its size is in the word before it.
void* allocate_block(size_t size, size_t alignment) {
  alignment = std::max(alignment, alignof(std::max_align_t));
  char* block = allocate(alignment + size, alignment) + alignment;
  std::memcpy(block - sizeof size, &size, sizeof size);
  return block;
}

}  // namespace

extern "C" {

void heddle_checker_spin() { machine::spin(); }

void* __emutls_get_address(ThreadLocal* variable) {
  if (variable->copies == nullptr) {
    variable->copies = snapshot::allocate(kMaxThreads * variable->size, variable->alignment);
    for (unsigned i = 0; i < kMaxThreads && variable->initial_value != nullptr; ++i) {
      std::memcpy(variable->copies + i * variable->size, variable->initial_value, variable->size);
    }
  }
  return variable->copies + machine::running * variable->size;
}

int* __wrap___errno_location() { return &error_numbers[machine::running]; }
void* __wrap___cxa_get_globals() { return exception_states[machine::running]; }

long __wrap_syscall(long number, const uint32_t* word, int operation, uint32_t value,
                    const timespec* deadline) {
  if (number != SYS_futex) return refuse(ENOSYS);
  machine::step();
  if (machine::exploring) memory_model::fence(std::memory_order_seq_cst);  // As the kernel does.
  if ((operation & FUTEX_CMD_MASK) == FUTEX_WAKE) return machine::wake(word, value);
  require((operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET, "an unknown futex operation");
  machine::observe(*word);
  if (*word != value) return refuse(EAGAIN);
  const hd_time end =
      deadline != nullptr ? deadline->tv_sec * kSecond + deadline->tv_nsec : HD_FOREVER;
  return machine::sleep_on(word, end) ? 0 : refuse(ETIMEDOUT);
}

int __wrap_clock_gettime(clockid_t /*clock*/, timespec* time) {
  const hd_time now = machine::now();
  *time = {now / kSecond, now % kSecond};
  return 0;
}

int __wrap_sched_yield() {
  machine::spin();
  return 0;
}

int __wrap_sched_getaffinity(pid_t /*process*/, size_t /*size*/, cpu_set_t* cpus) {
  CPU_ZERO(cpus);
  for (unsigned cpu = 0; cpu < kCpus; ++cpu) CPU_SET(cpu, cpus);
  return 0;
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* /*attributes*/,
                          void* (*body)(void*), void* argument) {
  *thread = machine::start_thread(body, argument);
  return 0;
}

int __wrap_pthread_join(pthread_t thread, void** /*result*/) {
  machine::join_thread(thread);
  return 0;
}

int __wrap_pthread_key_create(pthread_key_t* key, void (* /*destructor*/)(void*)) {
  *key = keys_in_use++;
  return *key < std::size(specific_values[0]) ? 0 : EAGAIN;
}

void* __wrap_pthread_getspecific(pthread_key_t key) {
  return specific_values[machine::running][key];
}

int __wrap_pthread_setspecific(pthread_key_t key, void* value) {
  specific_values[machine::running][key] = value;
  return 0;
}

void* __wrap_mmap(void* /*hint*/, size_t size) { return allocate(size, snapshot::kPageSize); }

int __wrap_madvise(char* start, size_t size, int advice) {
  if (advice != MADV_DONTNEED) return refuse(EINVAL);
  // A page that is zero already is not written, which keeps it out of the snapshot.
  static constexpr char kZeros[snapshot::kPageSize] = {};
  for (char* page = start; page < start + size; page += sizeof kZeros) {
    if (std::memcmp(page, kZeros, sizeof kZeros) != 0) std::memset(page, 0, sizeof kZeros);
  }
  return 0;
}

int __wrap_posix_memalign(void** block, size_t alignment, size_t size) {
  *block = allocate_block(size, alignment);
  return 0;
}

void* __wrap_calloc(size_t count, size_t size) { return allocate_block(count * size, 1); }

void __wrap_free(char* block) {
  if (block == nullptr || !machine::exploring) return;
  size_t size = 0;
  std::memcpy(&size, block - sizeof size, sizeof size);
  memory_model::plain_access(block, size, races::kFree | races::kWrite,
                             __builtin_return_address(0));
}

int __wrap_open() { return refuse(ENOENT); }
int __wrap_munmap() { return 0; }
int __wrap_mprotect() { return 0; }
int __wrap_prctl() { return 0; }
int __wrap_pthread_sigmask() { return 0; }
int __wrap_pthread_detach() { return 0; }

}  // extern "C"
}  // namespace heddle::checker
