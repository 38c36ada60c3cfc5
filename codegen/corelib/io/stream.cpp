// A stream's descriptors: opening, replacing and closing them, and waiting on them.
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

bool owns_descriptors(const IO* io) {
  const Ownership* ownership = load(io->ownership);
  return ownership == nullptr || !load(ownership->leaves_open);
}

void close_descriptors(const IO* io, hd_fd read_fd, hd_fd write_fd) {
  if (!owns_descriptors(io)) return;
  if (read_fd != 0) hd_fd_close(read_fd);
  if (write_fd != 0 && write_fd != read_fd) hd_fd_close(write_fd);
}

void run_close_hook(IO* io) {
  if (auto* hook = __atomic_exchange_n(&io->on_close, nullptr, __ATOMIC_ACQ_REL)) hook(io);
}

// Clears `field` unless it has changed.
void clear_descriptor(hd_fd& field, hd_fd old) {
  __atomic_compare_exchange_n(&field, &old, 0, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

}  // namespace

void check_open(const IO* io) {
  if (!io->is_initialized) raise(eIOError, "uninitialized stream");
  if (io->is_closed()) raise(eIOError, "closed stream");
}

IoResult with_lock(hd_mutex* lock, hd_time deadline, FunctionRef<IoResult()> attempt) {
  if (const hd_status status = hd_mutex_lock(lock, deadline); status != HD_OK) return status;
  const Unlocker unlocker(lock);
  return attempt();
}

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
  if (owns_descriptors(io)) {
    close_on_failure(read_fd, write_fd, arrange_closing);
  } else {
    arrange_closing();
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

int descriptor_number(IO* io) {
  for (;;) {
    const hd_fd fd = descriptor_of(io);
    if (int number = -1; hd_fd_pin(fd, &number) == HD_OK) {
      hd_fd_unpin(fd);
      return number;
    }
    await_replacement(io);
    if (descriptor_of(io) == fd) raise(eIOError, "closed stream");
  }
}

int share_with_child(IO* io) {
  io_flush(io);
  discard_read_ahead(io);
  const IoResult result = hd_fd_share(descriptor_of(io));
  if (result.status != HD_OK) raise_stream_error(io, result);
  return descriptor_number(io);
}

void io_close(IO* io) {
  if (io->is_closed()) return;
  hd_fd read_fd = 0;
  hd_fd write_fd = 0;
  bool is_detached = false;
  const auto detach = [&] {
    read_fd = __atomic_exchange_n(&io->read_fd, 0, __ATOMIC_ACQ_REL);
    write_fd = __atomic_exchange_n(&io->write_fd, 0, __ATOMIC_ACQ_REL);
    is_detached = true;
  };
  ensure(
      [&] {
        flush_and_then(io, detach);
        return kNil;
      },
      [&] {
        const bool has_flushed = is_detached;
        if (!has_flushed) detach();
        close_descriptors(io, read_fd, write_fd);
        // A descriptor that stays open has not woken the holder of the output lock.
        if (!has_flushed) discard_output(io, owns_descriptors(io));
        run_close_hook(io);
      });
}

void close_one_direction(IO* io, hd_fd& closing, const hd_fd& other,
                         FunctionRef<void(hd_fd)> shut_down) {
  hd_fd closed = 0;
  hd_fd kept = 0;
  flush_and_then(io, [&] {
    closed = __atomic_exchange_n(&closing, 0, __ATOMIC_ACQ_REL);
    kept = load(other);
    shut_down(closed);
  });
  if (kept == 0) {
    close_descriptors(io, closed, 0);
    run_close_hook(io);
  } else if (closed != 0 && closed != kept) {
    hd_fd_close(closed);
  }
}

void await_replacement(IO* io) {
  lock_uninterruptibly(&io->reopen_lock);
  hd_mutex_unlock(&io->reopen_lock);
}

void replace_descriptors(IO* io, FunctionRef<void()> attach) {
  lock_uninterruptibly(&io->reopen_lock);
  const hd_interrupts outer_mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  const hd_fd read_fd = load(io->read_fd);
  const hd_fd write_fd = load(io->write_fd);
  ensure(
      [&] {
        close_descriptors(io, read_fd, write_fd);
        attach();
        return kNil;
      },
      [&] {
        // Left over only if `attach` failed.
        clear_descriptor(io->read_fd, read_fd);
        clear_descriptor(io->write_fd, write_fd);
        hd_mutex_unlock(&io->reopen_lock);
        hd_interrupt_mask(outer_mask);
        run_close_hook(io);
      });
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
