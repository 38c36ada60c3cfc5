// IO: a buffered stream on a descriptor of the runtime.
//
// Invariants:
//   I1. `input` is touched only under `read_lock`, and `output` only under `output_lock`. That one
//       may be taken with `write_lock` held, and `reopen_lock` with either; no others are nested.
//   I2. A lock is held while its thread waits for the descriptor, so a `write` is never interleaved
//       with another. No Ruby code runs under one: it is released before an interrupt is handled.
//   I3. Bytes leave `input` only when a read succeeds, so an interrupted read loses nothing.
//   I4. Closing the descriptor takes no lock. It wakes the holders, and the others fail in turn.
//   I5. Only a listed stream has output. Listing one takes `write_lock`, and a write that bypasses
//       the buffer holds that lock and unlists first. So a flush needs only `output_lock`, and
//       never waits behind such a write.
//   I6. A writer reads `write_fd` under its lock, and a close that has flushed clears it under
//       `output_lock`, so a write that succeeded is not lost.
//   I7. `reopen_lock` is held from closing the old descriptors until the new ones are attached. A
//       writer that finds its descriptor closed waits for it, and looks again.
#pragma once

#include "corelib/io/byte_queue.h"
#include "corelib/object/call.h"
#include "heddle/io.h"
#include "heddle/sync.h"

namespace rb {

struct String;

// Whether a stream closes its descriptors. Its finalizers hold this, since they may not hold it.
struct Ownership {
  bool leaves_open;  // After `autoclose = false`.
};

// A mode that one thread may set while others use the stream. It publishes nothing, so no order is
// needed.
class StreamFlag {
 public:
  StreamFlag() = default;
  StreamFlag(const StreamFlag&) = delete;

  operator bool() const { return __atomic_load_n(&is_on_, __ATOMIC_RELAXED); }
  StreamFlag& operator=(bool is_on) {
    __atomic_store_n(&is_on_, is_on, __ATOMIC_RELAXED);
    return *this;
  }
  StreamFlag& operator=(const StreamFlag& other) { return *this = static_cast<bool>(other); }

 private:
  bool is_on_;
};

struct IO : Object {
  // 0 for a direction that is not open. They are the same, but for the two pipes of IO.popen.
  hd_fd read_fd;
  hd_fd write_fd;
  Ownership* ownership;  // See ownership_of.
  hd_mutex read_lock;
  hd_mutex write_lock;
  hd_mutex output_lock;
  hd_mutex reopen_lock;
  ByteQueue input;
  ByteQueue output;
  IO* next_unflushed;  // The list of streams that may hold output; guarded by the model lock.
  IO* previous_unflushed;
  Value path;  // A String, or nil.
  int64_t line_number;
  int pid;                   // Of the child of IO.popen, or 0.
  void (*on_close)(IO* io);  // Runs after the first `close`.
  bool is_listed;            // Guarded by `output_lock`.
  StreamFlag is_initialized;
  StreamFlag is_sync;
  StreamFlag is_binary;
  StreamFlag is_terminal;
  StreamFlag is_duplex;  // Reading and writing share no position, as in a socket.
  StreamFlag is_shared;  // Other processes use it too, so it stays blocking.

  bool is_closed() const { return load(read_fd) == 0 && load(write_fd) == 0; }
};

extern Class *cIO, *cFile;

// Puts a descriptor under the runtime's care, or else closes it and raises.
hd_fd adopt_descriptor(int number, uint32_t flags = 0);
// Opens `io` on descriptors, either of which may be 0. They are closed with it, or once it has been
// collected, or at once if this fails.
void attach_descriptors(IO* io, hd_fd read_fd, hd_fd write_fd);
// Made on first use.
Ownership* ownership_of(IO* io);
IO* new_io(Class* klass, hd_fd read_fd, hd_fd write_fd);

// By `to_io`. The first raises TypeError where the second gives null.
IO* to_io(Value value);
IO* try_to_io(Value value);

// These raise IOError if the stream is closed, or not open in that direction.
hd_fd descriptor_of(const IO* io);
hd_fd readable_descriptor(const IO* io);
hd_fd writable_descriptor(const IO* io);
// IO#fileno
int descriptor_number(IO* io);
// Flushes the stream and makes it blocking, for a child process. Returns its number.
int share_with_child(IO* io);

void io_write(IO* io, std::string_view bytes);
void io_flush(IO* io);
// Ignores the streams' errors.
void flush_all_streams();
// The same, but what a pipe or socket has no room for stays buffered, unless it is a standard
// stream: its reader may be waiting for the caller.
void flush_streams_in_passing();
// In a forked child, which leaves it to the parent to write.
void discard_output_of_parent();
// Everything up to the end of the input.
String* io_read_all(IO* io);
void io_close(IO* io);

}  // namespace rb
