// A stream's output: its buffer, and the list of the streams that may have some.
#include <sys/stat.h>
#include <unistd.h>

#include "corelib/io/stream.h"
#include "corelib/object/buffer.h"
#include "corelib/object/model.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

IO* first_unflushed;  // A root.

// With the output lock held. The list keeps a stream alive until its output has gone out.
void set_listed(IO* io, bool is_listed) {
  if (io->is_listed == is_listed) return;
  const ModelLock lock;
  static bool is_rooted;
  if (!std::exchange(is_rooted, true)) add_root(first_unflushed);
  __atomic_store_n(&io->is_listed, is_listed, __ATOMIC_RELEASE);
  IO* previous = io->previous_unflushed;
  IO* next = is_listed ? first_unflushed : io->next_unflushed;
  if (next != nullptr) store(next, next->previous_unflushed, is_listed ? io : previous);
  if (previous != nullptr) {
    store(previous, previous->next_unflushed, next);
  } else {
    first_unflushed = is_listed ? io : next;
  }
  store(io, io->next_unflushed, is_listed ? next : nullptr);
  store(io, io->previous_unflushed, nullptr);
}

// Removes from `bytes` what it has written.
IoResult write_out(IO* io, std::string_view& bytes, hd_time deadline) {
  for (;;) {
    const hd_fd fd = load(io->write_fd);
    size_t count = 0;
    const IoResult result = hd_fd_write(fd, bytes.data(), bytes.size(), deadline, &count);
    bytes.remove_prefix(count);
    if (result.status != HD_CLOSED) return result;
    await_replacement(io);
    if (load(io->write_fd) == fd) return result;
  }
}

// With the output lock held.
IoResult drain_output(IO* io, hd_time deadline) {
  if (io->output.empty()) return HD_OK;
  std::string_view rest = io->output.view();
  const IoResult result = write_out(io, rest, deadline);
  // What cannot be written now never will be.
  const bool has_failed = result.status == HD_SYSTEM_ERROR || result.status == HD_CLOSED;
  io->output.drop(io->output.size() - (has_failed ? 0 : rest.size()));
  return result;
}

// With the output lock held.
IoResult drain_and_unlist(IO* io, hd_time deadline) {
  const IoResult result = drain_output(io, deadline);
  if (result.status == HD_OK) set_listed(io, false);
  return result;
}

// With the output lock held, or no other thread alive.
void drop_and_unlist(IO* io) {
  io->output.drop(io->output.size());
  set_listed(io, false);
}

// With the output lock held, and the write lock too unless the stream is listed.
IoResult append_output(IO* io, std::string_view bytes) {
  if (io->output.size() + bytes.size() > ByteQueue::kUsualSize) {
    if (const IoResult result = drain_output(io, HD_FOREVER); result.status != HD_OK) return result;
  }
  if (load(io->write_fd) == 0) return HD_CLOSED;
  set_listed(io, true);
  io->output.push(io, bytes);
  return HD_OK;
}

void write_to_buffer(IO* io, std::string_view bytes) {
  bool is_listed = load(io->is_listed);
  if (is_listed) {
    wait_for_stream(io, &io->output_lock, HD_FOREVER, [&] {
      is_listed = io->is_listed;
      return is_listed ? append_output(io, bytes) : HD_OK;
    });
  }
  if (is_listed) return;
  wait_for_stream(io, &io->write_lock, HD_FOREVER, [&] {
    return with_lock(&io->output_lock, HD_FOREVER, [&] { return append_output(io, bytes); });
  });
}

// Writes after the buffered output, and returns the bytes that `deadline` left unwritten.
std::string_view write_past_buffer(IO* io, std::string_view bytes, hd_time deadline) {
  wait_for_stream(io, &io->write_lock, deadline, [&] {
    if (load(io->is_listed)) {
      const IoResult drained =
          with_lock(&io->output_lock, deadline, [&] { return drain_and_unlist(io, deadline); });
      if (drained.status != HD_OK) return drained;
    }
    return write_out(io, bytes, deadline);
  });
  return bytes;
}

bool is_standard_or_file(const IO* io) {
  const hd_fd fd = load(io->write_fd);
  int number = -1;
  if (hd_fd_pin(fd, &number) != HD_OK) return fd != 0;  // It is being replaced.
  struct stat file{};
  const bool result =
      number <= STDERR_FILENO || (fstat(number, &file) == 0 && S_ISREG(file.st_mode));
  hd_fd_unpin(fd);
  return result;
}

void flush_listed_streams(FunctionRef<hd_time(const IO*)> deadline_for) {
  ValueBuffer streams;
  {
    const ModelLock lock;
    for (IO* io = first_unflushed; io != nullptr; io = io->next_unflushed) streams.push(io);
  }
  for (const Value stream : streams) {
    IO* io = as<IO>(stream);
    const hd_time deadline = deadline_for(io);
    const Outcome outcome = protect([&] {
      wait_for_stream(io, &io->output_lock, deadline,
                      [&] { return drain_and_unlist(io, deadline); });
      return kNil;
    });
    if (outcome.unwound && !is_a(outcome.value, eSystemCallError) &&
        !is_a(outcome.value, eIOError)) {
      unwind(outcome.value);
    }
  }
}

}  // namespace

void io_write(IO* io, std::string_view bytes) {
  if (bytes.empty()) return;
  writable_descriptor(io);
  discard_read_ahead(io);
  if (!io->is_sync && !io->is_terminal && bytes.size() < ByteQueue::kUsualSize) {
    write_to_buffer(io, bytes);
  } else {
    write_past_buffer(io, bytes, HD_FOREVER);
  }
}

int64_t io_write_some(IO* io, std::string_view bytes) {
  writable_descriptor(io);
  io_flush(io);
  const size_t count = bytes.size() - write_past_buffer(io, bytes, HD_NO_WAIT).size();
  return count > 0 || bytes.empty() ? static_cast<int64_t>(count) : -1;
}

void io_flush(IO* io) {
  check_open(io);
  if (!load(io->is_listed)) return;
  wait_for_stream(io, &io->output_lock, HD_FOREVER, [&] { return drain_output(io, HD_FOREVER); });
}

void flush_and_then(IO* io, FunctionRef<void()> step) {
  // With nothing to wait for, the thread neither shows as asleep nor takes an interrupt.
  if (hd_mutex_lock(&io->output_lock, HD_NO_WAIT) == HD_OK) {
    const Unlocker unlocker(&io->output_lock);
    if (!io->is_listed) return step();
  }
  wait_for_stream(io, &io->output_lock, HD_FOREVER, [&] {
    const IoResult result = drain_and_unlist(io, HD_FOREVER);
    if (result.status == HD_OK) step();
    return result;
  });
}

void discard_output(IO* io, bool may_wait) {
  if (may_wait) {
    lock_uninterruptibly(&io->output_lock);
  } else if (hd_mutex_lock(&io->output_lock, HD_NO_WAIT) != HD_OK) {
    return;
  }
  const Unlocker unlocker(&io->output_lock);
  drop_and_unlist(io);
}

void flush_all_streams() {
  flush_listed_streams([](const IO*) { return HD_FOREVER; });
}

void flush_streams_in_passing() {
  flush_listed_streams(
      [](const IO* io) { return is_standard_or_file(io) ? HD_FOREVER : HD_NO_WAIT; });
}

void discard_output_of_parent() {
  while (first_unflushed != nullptr) drop_and_unlist(first_unflushed);
}

}  // namespace rb
