// Opening files and descriptors, and the methods that open, use and close a file in one call.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "corelib/enumerable/enumerator.h"
#include "corelib/io/stream.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

constexpr int kUsualPermissions = 0666;
constexpr int kWriteAfresh = O_WRONLY | O_CREAT | O_TRUNC;

bool names_binary(Value encoding) {
  if (!is<String>(encoding)) return to_encoding(encoding) == Encoding::kBinary;
  const std::string_view names = as<String>(encoding)->view();
  return to_encoding(string_new(names.substr(0, names.find(':')))) == Encoding::kBinary;
}

// "r", "w+b", "r:UTF-8"
OpenMode parse_mode(const String* string) {
  const std::string_view text = string->view();
  const std::string_view letters = text.substr(0, text.find(':'));
  const char first = letters.empty() ? ' ' : letters[0];
  if ((first != 'r' && first != 'w' && first != 'a') ||
      letters.find_first_not_of(first == 'w' ? "+btx" : "+bt", 1) != std::string_view::npos) {
    raise(eArgumentError, "invalid access mode %s", to_s_cstr(string));
  }
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  OpenMode mode;
  if (first == 'w') mode.flags = kWriteAfresh;
  if (first == 'a') mode.flags = O_WRONLY | O_CREAT | O_APPEND;
  if (has('+')) mode.flags = (mode.flags & ~O_ACCMODE) | O_RDWR;
  if (has('x')) mode.flags |= O_EXCL;
  mode.is_binary = letters.size() < text.size()
                       ? names_binary(string_new(text.substr(letters.size() + 1)))
                       : has('b');
  return mode;
}

void attach_in_mode(IO* io, hd_fd fd, OpenMode mode) {
  const int access = mode.flags & O_ACCMODE;
  attach_descriptors(io, access != O_WRONLY ? fd : 0, access != O_RDONLY ? fd : 0);
  io->is_binary = mode.is_binary;
}

int open_descriptor(const char* path, int flags, Value permissions) {
  const auto bits =
      static_cast<mode_t>(permissions.is_nil() ? kUsualPermissions : to_int32(permissions));
  const int64_t result = opening_call([&] { return open(path, flags | O_CLOEXEC, bits); });
  return static_cast<int>(check_path_call(result, "rb_sysopen", path));
}

IO* open_file(IO* io, Value path, OpenMode mode, Value permissions) {
  const char* name = to_path(path);
  const int number = open_descriptor(name, mode.flags, permissions);
  // "/dev/stdout" and the like may lead to a terminal or pipe that other processes use too.
  const bool is_device = std::string_view(name).starts_with("/dev/");
  io->is_terminal = is_device && isatty(number) != 0;
  attach_in_mode(io, adopt_descriptor(number, is_device ? HD_FD_SHARED : 0), mode);
  store(io, io->path, freeze(string_new(name)));
  return io;
}

void initialize_from_descriptor(IO* self, int number, Optional given_mode, Keywords options) {
  const int flags = fcntl(number, F_GETFL);
  if (flags < 0) raise_errno(HD_ERRNO);
  const OpenMode mode = open_mode(given_mode.value_or(kNil), options, {.flags = flags});
  const bool is_borrowed = number <= STDERR_FILENO;
  ownership_of(self)->leaves_open = options.get("autoclose"_sym) == kFalse;
  hd_fd fd = 0;
  const IoResult result =
      hd_fd_adopt(number, HD_FD_SHARED | (is_borrowed ? HD_FD_BORROWED : 0), &fd);
  if (result.status == HD_INVALID) {
    // Another stream has the descriptor, and must not lose it when this one is collected.
    const int access = mode.flags & O_ACCMODE;
    self->read_fd = access != O_WRONLY ? fd : 0;
    self->write_fd = access != O_RDONLY ? fd : 0;
    self->is_binary = mode.is_binary;
    self->is_initialized = true;
  } else if (result.status == HD_OK) {
    attach_in_mode(self, fd, mode);
  } else {
    raise_stream_error(self, result);
  }
  self->is_shared = true;
  self->is_sync = number == STDERR_FILENO;
}

void initialize_file(IO* self, Value path, Optional mode, Optional permissions, Keywords options) {
  if (self->is_initialized) raise(eRuntimeError, "reinitializing File");
  if (path.is_fixnum()) return initialize_from_descriptor(self, to_int32(path), mode, options);
  open_file(self, path, open_mode(mode.value_or(kNil), options),
            permissions.value_or(options.get("perm"_sym)));
}

Value with_file(Value path, OpenMode mode, Keywords options, FunctionRef<Value(IO*)> use) {
  IO* file =
      open_file(allocate<IO>(cFile), path, open_mode(kNil, options, mode), options.get("perm"_sym));
  return ensure([&] { return use(file); }, [&] { io_close(file); });
}

template <bool kIsBinary>
Value read_file(Value, Value path, Optional length, Optional offset, Keywords options) {
  return with_file(path, {.is_binary = kIsBinary}, options, [&](IO* file) {
    if (offset.present()) send(file, "seek"_sym, *offset);
    return send(file, "read"_sym, length.value_or(kNil));
  });
}

Value write_file(Value, Value path, Value text, Optional offset, Keywords options) {
  const int flags = offset.present() ? kWriteAfresh & ~O_TRUNC : kWriteAfresh;
  return with_file(path, {.flags = flags}, options, [&](IO* file) {
    if (offset.present()) send(file, "seek"_sym, *offset);
    return send(file, "write"_sym, text);
  });
}

// Opens the file that the first argument names, and calls `method` on it with the others.
Value send_to_file(Value method, Args args, Block block) {
  Args positional = args;
  const Keywords options = take_keywords(positional);
  check_arity(positional.size(), 1, 3);
  return with_file(args[0], {}, options,
                   [&](IO* file) { return send_args(file, method, args.drop(1), block); });
}

int64_t copy_stream(Value, Value source, Value target, Optional length) {
  const auto opened = [](Value stream, const char* mode, Value needed) {
    return responds_to(stream, needed) ? stream : send(cFile, "new"_sym, stream, string_new(mode));
  };
  int64_t copied = 0;
  const int64_t limit = length.present() ? to_int64(*length) : INT64_MAX;
  const Value input = opened(source, "r", "read"_sym);
  Value output = target;
  const auto copy = [&] {
    output = opened(target, "w", "write"_sym);
    while (copied < limit) {
      const int64_t wanted = std::min<int64_t>(limit - copied, 8 * ByteQueue::kUsualSize);
      const Value chunk = is<IO>(input) ? io_read_some(as<IO>(input), wanted, HD_FOREVER)
                                        : send(input, "read"_sym, fixnum(wanted));
      if (chunk.is_nil() || to_str(chunk)->size() == 0) break;
      send(output, "write"_sym, chunk);
      copied += static_cast<int64_t>(to_str(chunk)->size());
    }
    if (is<IO>(output)) io_flush(as<IO>(output));
    return kNil;
  };
  ensure(copy, [&] {
    if (input != source) send(input, "close"_sym);
    if (output != target) send(output, "close"_sym);
  });
  return copied;
}

Value lock_file(IO* self, int operation) {
  io_flush(self);
  const int64_t is_taken = call_on_descriptor(self, [&](int number) {
    if (flock(number, operation) == 0) return 1;
    return errno == EWOULDBLOCK ? 0 : -1;
  });
  return is_taken != 0 ? fixnum(0) : kFalse;
}

void define_constants() {
  static constexpr std::pair<const char*, int> kFlags[] = {
      {"RDONLY", O_RDONLY}, {"WRONLY", O_WRONLY},     {"RDWR", O_RDWR},
      {"APPEND", O_APPEND}, {"CREAT", O_CREAT},       {"EXCL", O_EXCL},
      {"TRUNC", O_TRUNC},   {"NONBLOCK", O_NONBLOCK}, {"BINARY", 0},
      {"SYNC", O_SYNC},     {"LOCK_SH", LOCK_SH},     {"LOCK_EX", LOCK_EX},
      {"LOCK_UN", LOCK_UN}, {"NOFOLLOW", O_NOFOLLOW}, {"LOCK_NB", LOCK_NB}};
  Class* constants = define_module("Constants", cFile);
  for (const auto& [name, flag] : kFlags) define_const(constants, name, fixnum(flag));
  define_const(constants, "NULL", freeze(string_new("/dev/null")));
  include_module(cIO, constants);
}

}  // namespace

OpenMode open_mode(Value given, Keywords options, OpenMode mode) {
  if (!given.is_nil() && !options.get("mode"_sym).is_nil()) {
    raise(eArgumentError, "mode specified twice");
  }
  if (given.is_nil()) given = options.get("mode"_sym);
  if (given.is_fixnum()) {
    mode.flags = to_int32(given);
  } else if (!given.is_nil()) {
    const bool was_binary = mode.is_binary;
    mode = parse_mode(to_str(given));
    mode.is_binary |= was_binary;
  }
  mode.flags |= to_int32(options.get("flags"_sym, fixnum(0)));
  if (options.get("binmode"_sym).truthy()) mode.is_binary = true;
  const Value encoding = options.get("encoding"_sym, options.get("external_encoding"_sym));
  if (!encoding.is_nil()) mode.is_binary = names_binary(encoding);
  return mode;
}

IO* open_for_reading(Value path) { return open_file(allocate<IO>(cFile), path, {}, kNil); }

void define_opening() {
  define_constants();
  def(cIO, "initialize", initialize_from_descriptor);
  def(cFile, "initialize", initialize_file);
  def(cFile, "flock", lock_file);
  def_singleton(cIO, "for_fd", [](Class* self, int number, Optional mode, Keywords options) {
    IO* io = cast<IO>(allocate_instance(self));
    initialize_from_descriptor(io, number, mode, options);
    return io;
  });
  def_singleton(cIO, "open", [](Class* self, Args args, Block block) {
    return yield_and_close(send_args(self, "new"_sym, args), block);
  });
  def_module_function(mKernel, "open", [](Value, Args args, Block block) {
    return send_args(cFile, "open"_sym, args, block);
  });
  def_singleton(cIO, "sysopen", [](Value, Value path, Optional mode, Optional permissions) {
    return open_descriptor(to_path(path), open_mode(mode.value_or(kNil), {}).flags,
                           permissions.value_or(kNil));
  });

  def_singleton(cIO, "read", read_file<false>);
  def_singleton(cIO, "binread", read_file<true>);
  def_singleton(cIO, {"write", "binwrite"}, write_file);
  def_singleton(cIO, "readlines",
                [](Value, Args args) { return send_to_file("readlines"_sym, args, {}); });
  def_singleton(cIO, "foreach", [](Value self, Args args, Block block) {
    if (!block) return enumerator_for(self, "foreach"_sym, args);
    send_to_file("each_line"_sym, args, block);
    return kNil;
  });
  def_singleton(cIO, "copy_stream", copy_stream);
}

}  // namespace rb
