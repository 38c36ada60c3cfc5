// What the files of corelib/io share, with each other and with the redirections of child processes.
#pragma once

#include <cerrno>

#include "corelib/io/io.h"
#include "corelib/io/system_call.h"
#include "corelib/object/control.h"
#include "corelib/object/define.h"

namespace rb {

struct Array;

void define_io_methods();
void define_reading();
void define_waiting();
void define_opening();
void define_file_system();
void define_paths();
void define_directories();
void define_argf();
void load_sockets();
void load_string_io();
// `<<`, `puts`, `print`, `printf` and `putc`, which call `write`.
void define_printing(Class* klass);

// The outcome of a call of the runtime, with errno read before anything could change it.
struct IoResult {
  hd_status status;
  int error;

  IoResult(hd_status status) : status(status), error(status == HD_SYSTEM_ERROR ? HD_ERRNO : 0) {}
};

// Releases a stream's lock. Nothing jumps over it, by I2, but an allocation may throw.
class Unlocker {
 public:
  explicit Unlocker(hd_mutex* lock) : lock_(lock) {}
  ~Unlocker() { hd_mutex_unlock(lock_); }
  Unlocker(const Unlocker&) = delete;
  Unlocker& operator=(const Unlocker&) = delete;

 private:
  hd_mutex* lock_;
};

// The result of `attempt`, or the failure to take `lock` for it.
IoResult with_lock(hd_mutex* lock, hd_time deadline, FunctionRef<IoResult()> attempt);
// Repeats `attempt` while it is interrupted, running trap handlers in between and raising what
// other threads have sent. It holds `lock`, if there is one, during each attempt. Returns false if
// the deadline passed, and raises for any other failure.
bool wait_for_stream(const IO* io, hd_mutex* lock, hd_time deadline,
                     FunctionRef<IoResult()> attempt);
// `function` is what ruby's message names before the path.
[[noreturn]] void raise_stream_error(const IO* io, IoResult result, const char* function = nullptr);

// Runs a system call on the stream's descriptor, and raises if it fails.
int64_t call_on_descriptor(const IO* io, FunctionRef<int64_t(int)> call,
                           const char* function = nullptr);

// Raises IOError unless a direction is open.
void check_open(const IO* io);
// Flushes, and runs `step` before any more output can be buffered. `step` must not raise or wait.
void flush_and_then(IO* io, FunctionRef<void()> step);
// Drops what a failed flush has left. Unless it `may_wait`, it leaves that to the lock's holder.
void discard_output(IO* io, bool may_wait);
// Flushes, and takes the descriptor out of `closing`. It goes to `shut_down`, which must not raise
// or wait, and is then closed unless the `other` direction uses it.
void close_one_direction(IO* io, hd_fd& closing, const hd_fd& other,
                         FunctionRef<void(hd_fd)> shut_down);
// Closes the stream's descriptors, and has `attach` give it others, with interrupts held back.
// Writers go on with those. If `attach` raises, the stream is closed.
void replace_descriptors(IO* io, FunctionRef<void()> attach);
// Waits for a replace_descriptors that is under way.
void await_replacement(IO* io);

// Gives the bytes that were read ahead back to a file.
void discard_read_ahead(IO* io);
// IO#write_nonblock: the number of bytes written, or -1 if it would have to wait.
int64_t io_write_some(IO* io, std::string_view bytes);

// A length that cannot be told without more input.
inline constexpr size_t kIncomplete = std::string_view::npos;
// The length of the UTF-8 character that `bytes` starts with, as far as it is well formed.
size_t character_length(std::string_view bytes);
// The length argument of `read`.
size_t to_length(Value value);
// Puts the bytes in the caller's own string, if one was given.
String* deliver(String* bytes, Optional buffer);
// Raises EOFError for nil.
Value or_end_of_file(Value result);

// The arguments of `gets` and its kin.
struct LineFormat {
  LineFormat(Args args, Keywords options);

  // The length of the first line, or kIncomplete. No line ends in the first `searched` bytes.
  size_t measure(std::string_view bytes, bool is_binary, size_t searched = 0) const;
  // Applies `chomp:`.
  std::string_view trim(std::string_view line) const;

  std::string_view separator = "\n";
  size_t limit = SIZE_MAX;
  bool has_separator = true;
  bool is_paragraph = false;
  bool chomps = false;
};
// Null at the end of the input.
String* io_read_line(IO* io, const LineFormat& format);
// Fewer than `count` bytes only at the end of the input.
String* io_read(IO* io, size_t count);
// At least one byte, or none at the end of the input; null if the deadline passed.
String* io_read_some(IO* io, size_t count, hd_time deadline);
bool io_at_end(IO* io);
bool io_has_input(IO* io);

// What a non-blocking method does when it would have to wait: it raises IO::EAGAINWaitReadable or
// IO::EAGAINWaitWritable, or with `exception: false` returns a symbol.
Value would_block(uint32_t wanted, Keywords options, const char* operation);

// `yield io`, and then closes it; without a block, `io`.
Value yield_and_close(Value io, Block block);
// Two streams, which `wrap(fd, is_first)` makes for the descriptors that a call such as pipe gives.
Array* open_pair(FunctionRef<int(int*)> call, const char* detail,
                 FunctionRef<IO*(hd_fd, bool)> wrap);
Value yield_pair_and_close(Array* pair, Block block);
// From a String, or by `to_path`.
const char* to_path(Value path);
// File.expand_path
String* expand_path(std::string_view path, const char* base = nullptr);
const char* working_directory();

struct OpenMode {
  int flags = 0;  // For open(); 0 is O_RDONLY.
  bool is_binary = false;
};
// From a mode argument (nil if there is none) and the options, which change `mode`.
OpenMode open_mode(Value given, Keywords options, OpenMode mode = {});
// File.open(path, "r")
IO* open_for_reading(Value path);

}  // namespace rb
