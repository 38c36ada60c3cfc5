/// Descriptors, child processes and signals: waits that park the green thread, not its worker.
///
/// Every wait here holds a wake token. thread.h says when one returns HD_INTERRUPTED. Other calls
/// that may block, such as open() and getaddrinfo(), go through hd_foreign_call.
#ifndef HEDDLE_IO_H
#define HEDDLE_IO_H

#include <sys/socket.h>

#include "heddle/base.h"
#include "heddle/thread.h"

/// Names an open descriptor; 0 names none. Once it is closed every call gives HD_CLOSED: the handle
/// never reaches a later descriptor with the same number.
typedef uint64_t hd_fd;

/// Bits of hd_fd_adopt's flags.
enum {
  /// Other processes use the open file too, as with an inherited terminal: leave it blocking.
  HD_FD_SHARED = 1 << 0,
  /// hd_fd_close leaves the number open.
  HD_FD_BORROWED = 1 << 1,
  /// It is a duplicate of an adopted descriptor: it is shared if their file is blocking.
  HD_FD_DUPLICATE = 1 << 2,
};

/// Puts an open descriptor under the runtime's care. A pipe, socket or terminal is made
/// non-blocking, unless it is shared. A file is always ready, and is read in foreign calls.
///
/// Thread: green. Safepoint: no. Ownership: close it with hd_fd_close only; shutdown closes none.
/// Failure: HD_SYSTEM_ERROR, HD_NO_MEMORY; HD_INVALID if it is adopted already, with that handle in
///          `*fd`.
HD_API hd_status hd_fd_adopt(int number, uint32_t flags, hd_fd* fd);

/// Makes a descriptor blocking and shared from now on, before it is passed to another process. Its
/// adopted duplicates become shared with it; so does one that is being adopted with
/// HD_FD_DUPLICATE.
///
/// Thread: green. Safepoint: no. Failure: HD_CLOSED, HD_SYSTEM_ERROR.
HD_API hd_status hd_fd_share(hd_fd fd);

/// Wakes the descriptor's waiters with HD_CLOSED, and closes it before returning. Only a call that
/// may block puts that off until it is over: one under hd_fd_pin, or on a file or a shared
/// descriptor.
///
/// Thread: green. Safepoint: no. Failure: HD_CLOSED; HD_SYSTEM_ERROR, though it is closed.
HD_API hd_status hd_fd_close(hd_fd fd);

/// Brackets a system call of the caller's own: in between, `*number` is not closed or reused.
///
/// Thread: green. Safepoint: no. Failure: HD_CLOSED, and then there is nothing to unpin.
HD_API hd_status hd_fd_pin(hd_fd fd, int* number);
HD_API void hd_fd_unpin(hd_fd fd);

/// Reads up to `size` bytes, waiting until there is at least one. At the end of the input, `*count`
/// is 0. `buffer` may be in a heap object without pointers.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_CLOSED, HD_SYSTEM_ERROR; nothing was read.
HD_API hd_status hd_fd_read(hd_fd fd, void* buffer, size_t size, hd_time deadline, size_t* count);

/// Writes all `size` bytes. `*count`, if not null, says how many went out, also after a failure.
/// A broken socket gives EPIPE; a broken pipe also raises SIGPIPE.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_CLOSED, HD_SYSTEM_ERROR.
HD_API hd_status hd_fd_write(hd_fd fd, const void* buffer, size_t size, hd_time deadline,
                             size_t* count);

/// Accepts a connection, and adopts it. It is closed on exec.
///
/// Thread: green. Safepoint: yes. Ownership: the caller closes `*connection`.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_CLOSED, HD_SYSTEM_ERROR, HD_NO_MEMORY.
HD_API hd_status hd_fd_accept(hd_fd listener, hd_time deadline, hd_fd* connection);

/// Connects a socket. After HD_TIMED_OUT or HD_INTERRUPTED, the same call resumes the wait.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_CLOSED, HD_SYSTEM_ERROR.
HD_API hd_status hd_fd_connect(hd_fd socket, const struct sockaddr* address, socklen_t length,
                               hd_time deadline);

/// Bits of the readiness of a descriptor. An error or a hang-up makes it readable and writable.
enum { HD_READABLE = 1 << 0, HD_WRITABLE = 1 << 1, HD_PRIORITY = 1 << 2 };

typedef struct hd_fd_interest {
  hd_fd fd;
  uint32_t wanted;
  uint32_t ready;  ///< Set by the call: the part of `wanted` that holds.
} hd_fd_interest;

/// Waits until at least one descriptor of a set is ready. Any number of threads may wait on one.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_SYSTEM_ERROR, HD_NO_MEMORY; HD_CLOSED if any
///          descriptor is.
HD_API hd_status hd_fd_select(hd_fd_interest* set, size_t count, hd_time deadline);

/// hd_fd_select on one descriptor.
HD_API hd_status hd_fd_wait(hd_fd fd, uint32_t wanted, hd_time deadline);

/// Gives the child's descriptor `target` the caller's open file `source`, or with a `source` of -1
/// closes it.
typedef struct hd_redirection {
  int target;
  int source;
} hd_redirection;

/// Zero means the default.
typedef struct hd_child_options {
  size_t size;               ///< sizeof(hd_child_options)
  const char* program;       ///< Looked up in the caller's PATH unless it has a slash.
  char* const* arguments;    ///< argv, ending in null.
  char* const* environment;  ///< Ending in null. By default the caller's.
  const char* directory;
  /// They take effect all at once, so two descriptors can be swapped. See hd_fd_share.
  const hd_redirection* redirections;
  size_t redirection_count;
  bool set_process_group;
  int process_group;  ///< 0 makes a new one.
} hd_child_options;

/// Starts a child process, with no signal blocked and SIGPIPE not ignored.
///
/// Thread: any. Safepoint: yes. Ownership: the caller waits for the child.
/// Failure: HD_SYSTEM_ERROR, also if the program cannot be run.
HD_API hd_status hd_child_spawn(const hd_child_options* options, int* pid);

/// Waits for a child to end, and reaps it. `pid`, `*ended` and `*status` are as for waitpid(), and
/// so are `flags`, but for WNOHANG: use HD_NO_WAIT. It polls only if there is a deadline and no
/// process descriptor can be had, as before Linux 5.3.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_SYSTEM_ERROR; HD_INVALID for a deadline other than
///          HD_NO_WAIT and HD_FOREVER if there are flags or `pid` is not one process.
HD_API hd_status hd_child_wait(int pid, int flags, hd_time deadline, int* ended, int* status);

/// Handles a signal from now on by queueing it for hd_signal_take and interrupting `thread` with
/// `reasons`, if it is still queued by then. In a forked child it interrupts the forking thread.
/// Watching holds no wake token, but a signal that has arrived does.
///
/// Thread: green. Safepoint: no. Failure: HD_SYSTEM_ERROR, HD_NO_MEMORY.
HD_API hd_status hd_signal_watch(int signal, hd_thread thread, hd_interrupts reasons);

/// Restores the disposition that hd_signal_watch found. Shutdown does so too.
///
/// Thread: green. Safepoint: no.
HD_API void hd_signal_unwatch(int signal);

/// Removes a queued signal, lowest number first, and returns its number; or 0 if there is none.
///
/// Thread: any. Safepoint: no.
HD_API int hd_signal_take(void);

#endif
