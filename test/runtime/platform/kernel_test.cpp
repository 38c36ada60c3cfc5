// The runtime on kernels that lack a call, and behind filters that refuse one.
//
// Each test runs in a child process, because a seccomp filter cannot be taken off.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <algorithm>
#include <cstring>

#include "support/death.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

void refuse(unsigned call, unsigned error) {
  sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(steps), steps};
  expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
         "cannot install the filter");
}

std::string run_without(unsigned call, unsigned error, const hd_options& options,
                        const Body& body) {
  return last_words([&] {
    refuse(call, error);
    run(options, body);
  });
}

// A pipe's end that never has input.
hd_fd silent_descriptor() {
  int ends[2];
  hd_fd reader = 0;
  expect(pipe(ends) == 0 && hd_fd_adopt(ends[0], 0, &reader) == HD_OK, "no pipe");
  return reader;
}

void expect_whole_waits() {
  const hd_fd silent = silent_descriptor();
  hd_time deadline = hd_now() + 5 * kMillisecond;
  expect(hd_fd_wait(silent, HD_READABLE, deadline) == HD_TIMED_OUT, "the wait did not time out");
  expect(hd_now() >= deadline, "the wait ended early");
  deadline = hd_now() + 5 * kMillisecond;
  expect(hd_sleep_until(deadline) == HD_OK && hd_now() >= deadline, "the sleep ended early");
}

TEST_CASE("objects are zeroed although the OS will not take pages back", "[platform][fork]") {
  // As in a process that has locked its memory. Stacks go without MADV_GUARD_INSTALL too.
  const auto allocate_twice = [] {
    hd_gc_set_automatic(false);
    for (int round = 0; round < 2; ++round) {
      elsewhere([] {
        constexpr size_t kSize = 8192;
        for (size_t i = 0; i < 32 * kMiB / kSize; ++i) {
          auto* bytes = static_cast<char*>(hd_alloc(&bytes_type, kSize));
          expect(bytes[0] == 0 && bytes[kSize - 1] == 0, "an object is not zeroed");
          std::memset(bytes, 1, kSize);
        }
      });
      hd_gc_collect(HD_COLLECT_MAJOR);
      hd_gc_collect(HD_COLLECT_MINOR);
    }
  };
  CHECK(run_without(SYS_madvise, EINVAL, {.workers = 1, .gc_sweepers = HD_NO_SWEEPERS},
                    allocate_twice) == "survived");
}

#ifdef SYS_epoll_pwait2
TEST_CASE("waits keep their deadlines without epoll_pwait2", "[platform][fork]") {
  CHECK(run_without(SYS_epoll_pwait2, GENERATE(ENOSYS, EPERM), {}, expect_whole_waits) ==
        "survived");
}
#endif

TEST_CASE("a child is awaited, with or without a deadline, without pidfd_open",
          "[platform][fork]") {
  const hd_time patience = GENERATE(HD_FOREVER, HD_FOREVER - 1);
  CHECK(run_without(SYS_pidfd_open, GENERATE(ENOSYS, EPERM, EMFILE), {}, [=] {
          const char* const arguments[] = {"sleep", "1000", nullptr};
          const hd_child_options options{.size = sizeof options,
                                         .program = "sleep",
                                         .arguments = const_cast<char* const*>(arguments)};
          int pid = 0;
          int ended = 0;
          int status = 0;
          expect(hd_child_spawn(&options, &pid) == HD_OK, "no child");
          const hd_status early = hd_child_wait(pid, 0, hd_now() + kMillisecond, &ended, &status);
          kill(pid, SIGKILL);
          expect(early == HD_TIMED_OUT, "the wait did not time out");
          expect(hd_child_wait(pid, 0, patience, &ended, &status) == HD_OK && ended == pid,
                 "the child was not reaped");
        }) == "survived");
}

TEST_CASE("a storm of the host's signals ends no wait early", "[platform][fork]") {
  const hd_options options{.workers = any_worker_count(),
                           .poller = GENERATE(uint64_t{HD_POLLER_EPOLL}, uint64_t{HD_POLLER_POLL})};
  CHECK(last_words([&] {
          struct sigaction without_restart{};
          without_restart.sa_handler = [](int) {};
          sigaction(SIGALRM, &without_restart, nullptr);
          const itimerval often{{0, 300}, {0, 300}};
          setitimer(ITIMER_REAL, &often, nullptr);
          run(options, [] {
            for (const hd_thread thread : spawn_many(4, expect_whole_waits)) join(thread);
          });
        }) == "survived");
}

}  // namespace
}  // namespace heddle::test
