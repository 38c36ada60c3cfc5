// What the files of corelib/io share.
#pragma once

#include <cerrno>

#include "corelib/io/io.h"
#include "corelib/object/control.h"
#include "corelib/object/define.h"

namespace rb {

void define_io_methods();
void define_reading();
void define_waiting();
void define_opening();
void define_file_system();
void define_paths();
void define_directories();
void define_argf();
void load_sockets();

// The outcome of a call of the runtime, with errno read before anything could change it.
struct IoResult {
  hd_status status;
  int error;

  IoResult(hd_status status) : status(status), error(status == HD_SYSTEM_ERROR ? HD_ERRNO : 0) {}
};

// Repeats `attempt` while it is interrupted, running trap handlers in between and raising what other
// threads have sent. It holds `lock`, if there is one, during each attempt. Returns false if the
// deadline passed, and raises for any other failure.
bool wait_for_stream(const IO* io, hd_mutex* lock, hd_time deadline,
                     FunctionRef<hd_status()> attempt);
// `function` is what ruby's message names before the path.
[[noreturn]] void raise_stream_error(const IO* io, IoResult result, const char* function = nullptr);

// Runs a system call that may block, off the worker. Returns its result, or minus errno.
int64_t blocking_call(FunctionRef<int64_t()> call);
// The same for one that makes descriptors. If they have run out, it collects the streams that
// nothing refers to and tries once more.
int64_t opening_call(FunctionRef<int64_t()> call);
// Runs a system call on the stream's descriptor, and raises if it fails.
int64_t call_on_descriptor(const IO* io, FunctionRef<int64_t(int)> call, const char* function = nullptr);
// Raises as in "No such file or directory @ function - path" if `result` is negative.
int64_t check_path_call(int64_t result, const char* function, const char* path);

// Gives the bytes that were read ahead back to a file.
void discard_read_ahead(IO* io);
// IO#write_nonblock: the number of bytes written, or -1 if it would have to wait.
int64_t io_write_some(IO* io, std::string_view bytes);

// The arguments of `gets` and its kin.
struct LineFormat {
  LineFormat(Args args, Keywords options);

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
// From a String, or by `to_path`.
const char* to_path(Value path);
// File.expand_path
String* expand_path(std::string_view path, const char* base = nullptr);
const char* working_directory();
// File.open(path, "r")
IO* open_for_reading(Value path);

}  // namespace rb
