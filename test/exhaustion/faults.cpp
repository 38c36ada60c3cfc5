#include "faults.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>

namespace heddle::test {
namespace {

std::atomic<Resource> failing_resource;
std::atomic<uint64_t> calls;
std::atomic<uint64_t> first_failure;
std::atomic<uint64_t> end_of_failures;
std::atomic<uint64_t> failures;

bool fails(Resource resource) {
  if (resource != failing_resource) return false;
  const uint64_t call = calls++;
  if (call < first_failure || call >= end_of_failures) return false;
  ++failures;
  return true;
}

template <typename Result>
Result with_errno(int error, Result result) {
  errno = error;
  return result;
}

}  // namespace

void inject_faults(Resource resource, uint64_t first, uint64_t end) {
  failing_resource = resource;
  calls = 0;
  first_failure = first;
  end_of_failures = end;
}

uint64_t faults_injected() { return failures; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.
#define WRAP(Result, name, symbol, parameters, arguments, resource, failure) \
  Result real_##name parameters asm("__real_" symbol);                       \
  Result wrap_##name parameters asm("__wrap_" symbol);                       \
  Result wrap_##name parameters {                                            \
    return fails(Resource::resource) ? (failure) : real_##name arguments;    \
  }
#define WRAP_C(Result, name, ...) WRAP(Result, name, #name, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

WRAP_C(void*, mmap, (void* at, size_t size, int access, int flags, int file, off_t offset),
       (at, size, access, flags, file, offset), kMapping, with_errno(ENOMEM, MAP_FAILED))
WRAP_C(int, mprotect, (void* at, size_t size, int access), (at, size, access), kMapping,
       with_errno(ENOMEM, -1))
WRAP_C(int, madvise, (void* at, size_t size, int advice), (at, size, advice), kMapping,
       with_errno(ENOMEM, -1))

WRAP(void*, allocate, "_ZN6heddle8platform8allocateEmm", (size_t size, size_t alignment),
     (size, alignment), kAllocation, nullptr)
WRAP(void*, allocate_zeroed, "_ZN6heddle8platform15allocate_zeroedEmm",
     (size_t size, size_t alignment), (size, alignment), kAllocation, nullptr)

WRAP_C(int, pthread_create,
       (pthread_t * thread, const pthread_attr_t* attributes, void* (*body)(void*), void* data),
       (thread, attributes, body, data), kThread, EAGAIN)
WRAP_C(int, pthread_key_create, (pthread_key_t * key, void (*destroy)(void*)), (key, destroy),
       kThread, EAGAIN)
WRAP_C(int, fork, (), (), kThread, with_errno(EAGAIN, -1))
WRAP_C(int, posix_spawnp,
       (pid_t * pid, const char* file, const posix_spawn_file_actions_t* actions,
        const posix_spawnattr_t* attributes, char* const* words, char* const* environment),
       (pid, file, actions, attributes, words, environment), kThread, EAGAIN)

WRAP_C(int, epoll_create1, (int flags), (flags), kDescriptor, with_errno(EMFILE, -1))
WRAP_C(int, epoll_ctl, (int poller, int operation, int file, epoll_event* event),
       (poller, operation, file, event), kDescriptor, with_errno(ENOMEM, -1))
WRAP_C(int, eventfd, (unsigned count, int flags), (count, flags), kDescriptor,
       with_errno(EMFILE, -1))
WRAP_C(int, pipe2, (int* ends, int flags), (ends, flags), kDescriptor, with_errno(EMFILE, -1))
WRAP_C(int, fcntl, (int file, int command, long argument), (file, command, argument), kDescriptor,
       with_errno(EMFILE, -1))
WRAP_C(int, accept4, (int file, sockaddr* address, socklen_t* length, int flags),
       (file, address, length, flags), kDescriptor, with_errno(EMFILE, -1))
WRAP(int, open_process_descriptor, "_ZN6heddle8platform23open_process_descriptorEi", (int pid),
     (pid), kDescriptor, with_errno(EMFILE, -1))

}  // namespace heddle::test
