// IO: writing, positions, modes and closing; the standard streams.
#include <fcntl.h>
#include <unistd.h>

#include "corelib/array/array.h"
#include "corelib/io/stream.h"
#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"
#include "corelib/object/buffer.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"
#include "heddle/seed.h"

namespace rb {
namespace {

size_t write_method(IO* self, Args parts) {
  std::string_view bytes;
  TextBuffer joined;
  if (parts.size() == 1) {
    bytes = to_s(parts[0])->view();
  } else {
    for (const Value part : parts) joined << to_s(part)->view();
    bytes = joined.view();
  }
  io_write(self, bytes);
  return bytes.size();
}

size_t syswrite(IO* self, Value text) {
  const size_t count = write_method(self, Args(&text, 1));
  io_flush(self);
  return count;
}

Value write_nonblock(IO* self, Value text, Keywords options) {
  const int64_t count = io_write_some(self, to_s(text)->view());
  return count >= 0 ? fixnum(count) : would_block(HD_WRITABLE, options, "write");
}

void print_formatted(Value self, Args args) {
  if (args.empty()) return;
  send(self, "write"_sym, string_format(to_str(args[0]), args.values + 1, args.size() - 1));
}

int64_t seek_to(IO* io, int64_t offset, int whence) {
  io_flush(io);
  discard_read_ahead(io);
  return call_on_descriptor(
      io, [&](int number) { return lseek(number, offset, whence); }, "rb_io_seek");
}

int64_t position(IO* self) { return seek_to(self, 0, SEEK_CUR); }

int to_whence(Value whence) {
  if (whence == "SET"_sym) return SEEK_SET;
  if (whence == "CUR"_sym) return SEEK_CUR;
  return whence == "END"_sym ? SEEK_END : to_int32(whence);
}

Value read_at(IO* self, int64_t count, int64_t offset) {
  if (count < 0) raise(eArgumentError, "negative string size (or size too big)");
  readable_descriptor(self);
  io_flush(self);
  char* bytes = static_cast<char*>(allocate_untraced(count + 1));
  const auto read = static_cast<size_t>(
      call_on_descriptor(self, [&](int number) { return pread(number, bytes, count, offset); }));
  if (read == 0 && count > 0) raise(eEOFError, "end of file reached");
  return string_new_binary({bytes, read});
}

int64_t write_at(IO* self, Value text, int64_t offset) {
  const std::string_view bytes = to_s(text)->view();
  writable_descriptor(self);
  io_flush(self);
  return call_on_descriptor(
      self, [&](int number) { return pwrite(number, bytes.data(), bytes.size(), offset); });
}

// Closes one direction of a stream that has a descriptor for each, or no other direction.
void close_direction(IO* io, hd_fd& closing, const hd_fd& other, const char* direction) {
  if (load(closing) == 0 && (io->is_duplex || io->is_closed())) return;
  if (load(other) == 0) return io_close(io);
  if (!io->is_duplex) raise(eIOError, "closing non-duplex IO for %s", direction);
  close_one_direction(io, closing, other, [](hd_fd) {});
}

Value io_inspect(IO* self) {
  if (!self->is_initialized) return default_to_s(self);
  TextBuffer text;
  text << "#<" << class_name_of(self) << ':';
  if (!self->path.is_nil()) {
    text << to_s(self->path)->view() << (self->is_closed() ? " (closed)" : "");
  } else if (self->is_closed()) {
    text << "(closed)";
  } else {
    text.printf("fd %d", descriptor_number(self));
  }
  text << '>';
  return text.to_string();
}

Value set_encoding(IO* self, Value encoding, Optional, Keywords) {
  if (is<String>(encoding)) {
    const std::string_view names = as<String>(encoding)->view();
    encoding = string_new(names.substr(0, names.find(':')));
  }
  self->is_binary = !encoding.is_nil() && to_encoding(encoding) == Encoding::kBinary;
  return self;
}

void set_close_on_exec(IO* self, Value is_on) {
  call_on_descriptor(
      self, [&](int number) { return fcntl(number, F_SETFD, is_on.truthy() ? FD_CLOEXEC : 0); });
}

// Opens `io` on `fd`, in the directions and modes of `model`.
void attach_like(IO* io, hd_fd fd, const IO* model) {
  attach_descriptors(io, load(model->read_fd) != 0 ? fd : 0, load(model->write_fd) != 0 ? fd : 0);
  store(io, io->path, load(model->path));
  io->is_sync = model->is_sync;
  io->is_binary = model->is_binary;
  io->is_terminal = model->is_terminal;
  io->is_duplex = model->is_duplex;
  io->line_number = model->line_number;
}

IO* initialize_copy(IO* self, Value other) {
  IO* original = to_io(other);
  if (original == self) return self;
  io_flush(original);
  discard_read_ahead(original);
  if (self->is_closed()) {
    discard_output(self, false);
  } else {
    io_flush(self);
  }
  const int64_t copy = call_on_descriptor(
      original, [](int number) { return fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); });
  replace_descriptors(self, [&] {
    self->is_shared = original->is_shared;
    const uint32_t flags = self->is_shared ? HD_FD_SHARED : HD_FD_DUPLICATE;
    attach_like(self, adopt_descriptor(static_cast<int>(copy), flags), original);
  });
  return self;
}

void drop_input(IO* io) {
  wait_for_stream(io, &io->read_lock, HD_FOREVER, [&] {
    io->input.drop(io->input.size());
    return HD_OK;
  });
}

// A standard stream keeps its number, so that child processes follow it.
void redirect(IO* self, IO* target) {
  if (target == self) return;
  const int number = self->is_closed() ? INT32_MAX : descriptor_number(self);
  if (number > STDERR_FILENO) {
    initialize_copy(self, target);
  } else {
    share_with_child(target);
    target->is_shared = true;
    io_flush(self);
    replace_descriptors(self, [&] {
      call_on_descriptor(target, [&](int source) { return dup2(source, number); });
      attach_like(self, adopt_descriptor(number, HD_FD_SHARED | HD_FD_BORROWED), target);
    });
  }
  drop_input(self);
}

IO* reopen(IO* self, Value target, Optional mode) {
  if (IO* stream = mode.given() ? nullptr : try_to_io(target)) {
    redirect(self, stream);
    return self;
  }
  const Value usual_mode = string_new(load(self->write_fd) != 0 ? "w" : "r");
  IO* file = cast<IO>(send(cFile, "new"_sym, target, mode.value_or(usual_mode)));
  file->is_sync = self->is_sync;
  ensure(
      [&] {
        redirect(self, file);
        return kNil;
      },
      [&] { io_close(file); });
  return self;
}

Value pipe_method(Class* self, Optional encoding, Keywords options, Block block) {
  const auto wrap = [&](hd_fd fd, bool reads) {
    return new_io(self, reads ? fd : 0, reads ? 0 : fd);
  };
  Array* pair = open_pair([](int* ends) { return pipe2(ends, O_CLOEXEC); }, nullptr, wrap);
  IO* reader = as<IO>(array_at(pair, 0));
  IO* writer = as<IO>(array_at(pair, 1));
  writer->is_sync = true;
  if (encoding.present()) set_encoding(reader, *encoding, {}, {});
  if (options.get("binmode"_sym).truthy()) reader->is_binary = writer->is_binary = true;
  return yield_pair_and_close(pair, block);
}

IO* define_standard_stream(const char* constant, const char* path, int number) {
  IO* io = allocate<IO>(cIO);
  define_const(cObject, constant, io);
  store(io, io->path, string_new(path));
  io->is_initialized = io->is_shared = true;
  // Under a seed, where the output leads must not change the steps that writing it takes.
  io->is_terminal = isatty(number) != 0 || hd_seeded(nullptr);
  io->is_sync = number == STDERR_FILENO;
  // If the process was started without it, the stream is closed.
  hd_fd fd = 0;
  if (hd_fd_adopt(number, HD_FD_SHARED | HD_FD_BORROWED, &fd) == HD_OK) {
    (number == STDIN_FILENO ? io->read_fd : io->write_fd) = fd;
  }
  return io;
}

void define_writing() {
  def(cIO, "write", write_method);
  def(cIO, "syswrite", syswrite);
  def(cIO, "write_nonblock", write_nonblock);
  define_printing(cIO);
  def(cIO, "flush", [](IO* self) {
    io_flush(self);
    return self;
  });
  def(cIO, {"fsync", "fdatasync"}, [](IO* self) {
    io_flush(self);
    return call_on_descriptor(self, [](int number) { return fsync(number); });
  });
  def(cIO, "sync", [](IO* self) { return descriptor_of(self) != 0 && self->is_sync; });
  def(cIO, "sync=", [](IO* self, Value is_on) {
    descriptor_of(self);
    self->is_sync = is_on.truthy();
  });
}

void define_positions() {
  define_const(cIO, "SEEK_SET", fixnum(SEEK_SET));
  define_const(cIO, "SEEK_CUR", fixnum(SEEK_CUR));
  define_const(cIO, "SEEK_END", fixnum(SEEK_END));
  def(cIO, {"pos", "tell"}, position);
  def(cIO, "pos=", [](IO* self, int64_t offset) { return seek_to(self, offset, SEEK_SET); });
  def(cIO, "seek", [](IO* self, int64_t offset, Optional whence) {
    seek_to(self, offset, to_whence(whence.value_or("SET"_sym)));
    return 0;
  });
  def(cIO, "sysseek", [](IO* self, int64_t offset, Optional whence) {
    return seek_to(self, offset, to_whence(whence.value_or("SET"_sym)));
  });
  def(cIO, "rewind", [](IO* self) { return self->line_number = seek_to(self, 0, SEEK_SET); });
  def(cIO, "pread", read_at);
  def(cIO, "pwrite", write_at);
}

}  // namespace

void define_printing(Class* klass) {
  def(klass, "<<", [](Value self, Value text) {
    send(self, "write"_sym, text);
    return self;
  });
  def(klass, "puts", puts_to);
  def(klass, "print", print_to);
  def(klass, "printf", print_formatted);
  def(klass, "putc", putc_to);
}

void define_io_methods() {
  define_writing();
  define_positions();
  def_singleton(cIO, "pipe", pipe_method);
  def_singleton(cIO, "try_convert", [](Value, Value value) { return try_to_io(value); });
  def(cIO, "initialize_copy", initialize_copy);
  def(cIO, "reopen", reopen);

  def(cIO, "close", io_close);
  def(cIO, "closed?", [](IO* self) { return self->is_closed(); });
  def(cIO, "close_read",
      [](IO* self) { close_direction(self, self->read_fd, self->write_fd, "reading"); });
  def(cIO, "close_write",
      [](IO* self) { close_direction(self, self->write_fd, self->read_fd, "writing"); });
  def(cIO, "autoclose?",
      [](IO* self) { return descriptor_of(self) != 0 && !ownership_of(self)->leaves_open; });
  def(cIO, "autoclose=", [](IO* self, Value is_on) {
    descriptor_of(self);
    ownership_of(self)->leaves_open = !is_on.truthy();
  });
  def(cIO, "close_on_exec=", set_close_on_exec);
  def(cIO, "close_on_exec?", [](IO* self) {
    return call_on_descriptor(self, [](int number) { return fcntl(number, F_GETFD); }) != 0;
  });

  def(cIO, {"fileno", "to_i"}, descriptor_number);
  def(cIO, "to_io", [](IO* self) { return self; });
  def(cIO, {"path", "to_path"},
      [](IO* self) { return self->path.is_nil() ? nullptr : string_dup(to_s(self->path)); });
  def(cIO, "pid", [](IO* self) { return self->pid != 0 ? fixnum(self->pid) : kNil; });
  def(cIO, {"tty?", "isatty"}, [](IO* self) { return isatty(descriptor_number(self)) != 0; });
  def(cIO, "inspect", io_inspect);
  def(cIO, "binmode", [](IO* self) {
    descriptor_of(self);
    self->is_binary = true;
    return self;
  });
  def(cIO, "binmode?", [](IO* self) -> bool { return self->is_binary; });
  def(cIO, "set_encoding", set_encoding);
  def(cIO, "external_encoding", [](IO* self) {
    if (self->is_binary) return encoding_object(Encoding::kBinary);
    return load(self->write_fd) == 0 || self->is_duplex ? encoding_object(Encoding::kUtf8) : kNil;
  });
  def(cIO, "internal_encoding", [](IO*) {});
}

void init_io() {
  cIO = define_class<IO>("IO", cObject);
  include_module(cIO, mEnumerable);
  cFile = define_class("File", cIO);
  define_io_methods();
  define_reading();
  define_waiting();
  define_opening();
  define_file_system();
  define_paths();
  define_directories();
  define_argf();
  define_feature("socket", load_sockets);
  define_feature("stringio", load_string_io);

  define_global("$stdin", define_standard_stream("STDIN", "<STDIN>", STDIN_FILENO));
  stdout_global->set(define_standard_stream("STDOUT", "<STDOUT>", STDOUT_FILENO));
  stderr_global->set(define_standard_stream("STDERR", "<STDERR>", STDERR_FILENO));
  program_hooks.flush_streams = flush_all_streams;
}

}  // namespace rb
