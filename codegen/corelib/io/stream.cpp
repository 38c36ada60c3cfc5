// A stream's descriptors, waiting on them, and its output.
#include "corelib/io/stream.h"

#include <unistd.h>

#include <csignal>

#include "corelib/array/array.h"
#include "corelib/object/model.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"

namespace rb {

Class *cIO, *cFile;

namespace {

IO* first_unflushed;  // A root.

// Nothing jumps over it, by I2, but an allocation may throw.
class Unlocker {
 public:
  explicit Unlocker(hd_mutex* lock) : lock_(lock) {}
  ~Unlocker() {
    if (lock_ != nullptr) hd_mutex_unlock(lock_);
  }
  Unlocker(const Unlocker&) = delete;
  Unlocker& operator=(const Unlocker&) = delete;

 private:
  hd_mutex* lock_;
};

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

// With the output lock held.
hd_status drain_output(IO* io, hd_fd fd, hd_time deadline) {
  if (io->output.empty()) return HD_OK;
  const std::string_view bytes = io->output.view();
  size_t count = 0;
  const hd_status status = hd_fd_write(fd, bytes.data(), bytes.size(), deadline, &count);
  // What cannot be written now never will be.
  const bool has_failed = status == HD_SYSTEM_ERROR || status == HD_CLOSED;
  io->output.drop(has_failed ? bytes.size() : count);
  return status;
}

// With the output lock held.
hd_status drain_and_unlist(IO* io, hd_fd fd, hd_time deadline) {
  const hd_status status = drain_output(io, fd, deadline);
  if (status == HD_OK) set_listed(io, false);
  return status;
}

// With the output lock held, and the write lock too unless the stream is listed.
hd_status append_output(IO* io, hd_fd fd, std::string_view bytes) {
  if (io->output.size() + bytes.size() > ByteQueue::kUsualSize) {
    if (const hd_status status = drain_output(io, fd, HD_FOREVER); status != HD_OK) return status;
  }
  if (load(io->write_fd) != fd) return HD_CLOSED;
  set_listed(io, true);
  io->output.push(io, bytes);
  return HD_OK;
}

IoResult with_lock(hd_mutex* lock, hd_time deadline, FunctionRef<IoResult()> attempt) {
  if (const hd_status status = hd_mutex_lock(lock, deadline); status != HD_OK) return status;
  const Unlocker unlocker(lock);
  return attempt();
}

void write_to_buffer(IO* io, hd_fd fd, std::string_view bytes) {
  bool is_listed = load(io->is_listed);
  if (is_listed) {
    wait_for_stream(io, &io->output_lock, HD_FOREVER, [&] {
      is_listed = io->is_listed;
      return is_listed ? append_output(io, fd, bytes) : HD_OK;
    });
  }
  if (is_listed) return;
  wait_for_stream(io, &io->write_lock, HD_FOREVER, [&] {
    return with_lock(&io->output_lock, HD_FOREVER, [&] { return append_output(io, fd, bytes); });
  });
}

// Writes after the buffered output, and returns the bytes that `deadline` left unwritten.
std::string_view write_past_buffer(IO* io, hd_fd fd, std::string_view bytes, hd_time deadline) {
  wait_for_stream(io, &io->write_lock, deadline, [&]() -> IoResult {
    if (load(io->is_listed)) {
      const IoResult drained =
          with_lock(&io->output_lock, deadline, [&] { return drain_and_unlist(io, fd, deadline); });
      if (drained.status != HD_OK) return drained;
    }
    size_t count = 0;
    const hd_status status = hd_fd_write(fd, bytes.data(), bytes.size(), deadline, &count);
    bytes.remove_prefix(count);
    return status;
  });
  return bytes;
}

void flush_and_unlist(IO* io) {
  if (!load(io->is_listed)) return;
  const hd_fd fd = load(io->write_fd);
  wait_for_stream(io, &io->output_lock, HD_FOREVER,
                  [&] { return drain_and_unlist(io, fd, HD_FOREVER); });
}

void close_when_collected(IO* io, hd_fd fd) {
  struct Closing {
    const Ownership* ownership;
    hd_fd fd;
  };
  const Ownership* ownership = ownership_of(io);
  auto* closing = new (allocate_conservative(sizeof(Closing))) Closing{ownership, fd};
  const hd_finalizer close = [](void* data) {
    const auto* closing = static_cast<const Closing*>(data);
    if (!load(closing->ownership->leaves_open)) hd_fd_close(closing->fd);
  };
  if (hd_finalizer_add(io, close, closing) != HD_OK) raise_no_memory();
}

Value new_stream_error(const IO* io, int number, const char* function) {
  const Value path = io != nullptr ? load(io->path) : kNil;
  if (path.is_nil()) return new_errno_error(number);
  TextBuffer detail;
  if (function != nullptr) detail << "@ " << function << " - ";
  detail << to_s(path)->view();
  return new_errno_error(number, detail.c_str());
}

void close_on_failure(hd_fd first, hd_fd second, FunctionRef<void()> step) {
  bool succeeded = false;
  ensure(
      [&] {
        step();
        succeeded = true;
        return kNil;
      },
      [&] {
        if (succeeded) return;
        if (first != 0) hd_fd_close(first);
        if (second != 0 && second != first) hd_fd_close(second);
      });
}

void check_open(const IO* io) {
  if (!io->is_initialized) raise(eIOError, "uninitialized stream");
  if (io->is_closed()) raise(eIOError, "closed stream");
}

}  // namespace

bool wait_for_stream(const IO* io, hd_mutex* lock, hd_time deadline,
                     FunctionRef<IoResult()> attempt) {
  IoResult result = HD_OK;
  blocking_wait([&] {
    result = lock != nullptr ? with_lock(lock, deadline, attempt) : attempt();
    return result.status;
  });
  if (result.status != HD_OK && result.status != HD_TIMED_OUT) {
    const bool is_write = io != nullptr && (lock == &io->write_lock || lock == &io->output_lock);
    raise_stream_error(io, result, is_write ? "io_write" : "io_fread");
  }
  return result.status == HD_OK;
}

void raise_stream_error(const IO* io, IoResult result, const char* function) {
  if (result.status == HD_CLOSED) raise(eIOError, "stream closed in another thread");
  if (result.status != HD_SYSTEM_ERROR) raise(eIOError, "%s", hd_status_text(result.status));
  const Value error = new_stream_error(io, result.error, function);
  // Like other commands, a program ends quietly once nobody reads its output.
  if (result.error == EPIPE && io != nullptr && io->is_shared) {
    ivar_set(error, "signo"_sym, fixnum(SIGPIPE));
  }
  raise(error);
}

int64_t call_on_descriptor(const IO* io, FunctionRef<int64_t(int)> call, const char* function) {
  const hd_fd fd = descriptor_of(io);
  int number = -1;
  if (hd_fd_pin(fd, &number) != HD_OK) raise(eIOError, "closed stream");
  int64_t result = 0;
  ensure(
      [&] {
        result = blocking_call([&] { return call(number); });
        return kNil;
      },
      [&] { hd_fd_unpin(fd); });
  if (result < 0) raise(new_stream_error(io, static_cast<int>(-result), function));
  return result;
}

hd_fd adopt_descriptor(int number, uint32_t flags) {
  hd_fd fd = 0;
  const IoResult result = hd_fd_adopt(number, flags, &fd);
  if (result.status == HD_OK) return fd;
  close(number);
  raise_stream_error(nullptr, result);
}

Ownership* ownership_of(IO* io) {
  if (load(io->ownership) == nullptr) {
    store(io, io->ownership, new (allocate_untraced(sizeof(Ownership))) Ownership{});
  }
  return load(io->ownership);
}

void attach_descriptors(IO* io, hd_fd read_fd, hd_fd write_fd) {
  const bool has_two = read_fd != 0 && write_fd != 0 && write_fd != read_fd;
  const auto arrange_closing = [&] {
    if (read_fd != 0) close_when_collected(io, read_fd);
    if (write_fd != 0 && write_fd != read_fd) close_when_collected(io, write_fd);
  };
  if (io->ownership != nullptr && io->ownership->leaves_open) {
    arrange_closing();
  } else {
    close_on_failure(read_fd, write_fd, arrange_closing);
  }
  __atomic_store_n(&io->read_fd, read_fd, __ATOMIC_RELEASE);
  __atomic_store_n(&io->write_fd, write_fd, __ATOMIC_RELEASE);
  io->is_initialized = true;
  if (has_two) io->is_duplex = true;
}

IO* new_io(Class* klass, hd_fd read_fd, hd_fd write_fd) {
  IO* io = nullptr;
  close_on_failure(read_fd, write_fd, [&] { io = cast<IO>(allocate_instance(klass)); });
  attach_descriptors(io, read_fd, write_fd);
  return io;
}

Array* open_pair(FunctionRef<int(int*)> call, const char* detail,
                 FunctionRef<IO*(hd_fd, bool)> wrap) {
  int ends[2];
  const int64_t result = opening_call([&] { return call(ends); });
  if (result < 0) raise_errno(static_cast<int>(-result), detail);
  IO* first = nullptr;
  ensure([&] { return first = wrap(adopt_descriptor(ends[0]), true); },
         [&] {
           if (first == nullptr) close(ends[1]);
         });
  return array_of(first, wrap(adopt_descriptor(ends[1]), false));
}

IO* to_io(Value value) { return as<IO>(convert(value, cIO, "to_io"_sym)); }

IO* try_to_io(Value value) { return as<IO>(try_convert(value, cIO, "to_io"_sym)); }

hd_fd descriptor_of(const IO* io) {
  const hd_fd fd = load(io->read_fd);
  return fd != 0 ? fd : writable_descriptor(io);
}

hd_fd readable_descriptor(const IO* io) {
  if (const hd_fd fd = load(io->read_fd)) return fd;
  check_open(io);
  raise(eIOError, "not opened for reading");
}

hd_fd writable_descriptor(const IO* io) {
  if (const hd_fd fd = load(io->write_fd)) return fd;
  check_open(io);
  raise(eIOError, "not opened for writing");
}

int descriptor_number(const IO* io) {
  const hd_fd fd = descriptor_of(io);
  int number = -1;
  if (hd_fd_pin(fd, &number) != HD_OK) raise(eIOError, "closed stream");
  hd_fd_unpin(fd);
  return number;
}

int share_with_child(IO* io) {
  io_flush(io);
  discard_read_ahead(io);
  const IoResult result = hd_fd_share(descriptor_of(io));
  if (result.status != HD_OK) raise_stream_error(io, result);
  return descriptor_number(io);
}

void io_write(IO* io, std::string_view bytes) {
  if (bytes.empty()) return;
  const hd_fd fd = writable_descriptor(io);
  discard_read_ahead(io);
  if (!io->is_sync && !io->is_terminal && bytes.size() < ByteQueue::kUsualSize) {
    write_to_buffer(io, fd, bytes);
  } else {
    write_past_buffer(io, fd, bytes, HD_FOREVER);
  }
}

int64_t io_write_some(IO* io, std::string_view bytes) {
  const hd_fd fd = writable_descriptor(io);
  io_flush(io);
  const size_t count = bytes.size() - write_past_buffer(io, fd, bytes, HD_NO_WAIT).size();
  return count > 0 || bytes.empty() ? static_cast<int64_t>(count) : -1;
}

void io_flush(IO* io) {
  check_open(io);
  if (!load(io->is_listed)) return;
  const hd_fd fd = load(io->write_fd);
  wait_for_stream(io, &io->output_lock, HD_FOREVER,
                  [&] { return drain_output(io, fd, HD_FOREVER); });
}

void flush_all_streams() {
  ValueBuffer streams;
  {
    const ModelLock lock;
    for (IO* io = first_unflushed; io != nullptr; io = io->next_unflushed) streams.push(io);
  }
  for (const Value io : streams) {
    const Outcome outcome = protect([&] {
      flush_and_unlist(as<IO>(io));
      return kNil;
    });
    if (outcome.unwound && !is_a(outcome.value, eSystemCallError) &&
        !is_a(outcome.value, eIOError)) {
      unwind(outcome.value);
    }
  }
}

void io_close(IO* io) {
  if (io->is_closed()) return;
  const auto close_descriptors = [&] {
    const hd_fd read_fd = __atomic_exchange_n(&io->read_fd, 0, __ATOMIC_ACQ_REL);
    const hd_fd write_fd = __atomic_exchange_n(&io->write_fd, 0, __ATOMIC_ACQ_REL);
    if (const Ownership* ownership = load(io->ownership); !ownership || !ownership->leaves_open) {
      if (read_fd != 0) hd_fd_close(read_fd);
      if (write_fd != 0 && write_fd != read_fd) hd_fd_close(write_fd);
    }
    if (load(io->is_listed)) {
      // The flush failed, or was overtaken by a write. Any waiter has been woken.
      lock_uninterruptibly(&io->output_lock);
      const Unlocker unlocker(&io->output_lock);
      io->output.drop(io->output.size());
      set_listed(io, false);
    }
    if (auto* on_close = __atomic_exchange_n(&io->on_close, nullptr, __ATOMIC_ACQ_REL))
      on_close(io);
  };
  ensure(
      [&] {
        flush_and_unlist(io);
        return kNil;
      },
      close_descriptors);
}

Value yield_pair_and_close(Array* pair, Block block) {
  if (!block) return pair;
  IO* first = as<IO>(array_at(pair, 0));
  IO* second = as<IO>(array_at(pair, 1));
  return ensure([&] { return block(pair); },
                [&] {
                  io_close(first);
                  io_close(second);
                });
}

Value yield_and_close(Value io, Block block) {
  if (!block) return io;
  return ensure([&] { return block(io); }, [&] { send(io, "close"_sym); });
}

}  // namespace rb
