// The library "stringio". A lock makes each read or write of the string one step, as on a real
// stream; arguments are converted before it is taken.
#include <fcntl.h>

#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/io/stream.h"
#include "corelib/kernel/program.h"
#include "corelib/object/buffer.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

// What a StringIO shares with its copies.
struct Cursor {
  String* string;
  hd_mutex lock;
  size_t position;  // It may lie past the end.
  int64_t line_number;
};

struct StringIO : Object {
  Cursor* cursor;  // Never null.
  bool is_readable;
  bool is_writable;
  bool appends;
  bool is_binary;

  String* contents() const {
    String* current = load(cursor->string);
    if (current == nullptr) raise(eIOError, "not opened");
    return current;
  }
  Encoding encoding() const { return is_binary ? Encoding::kBinary : contents()->encoding(); }
  std::string_view rest() const {
    const std::string_view all = contents()->view();
    return all.substr(std::min(cursor->position, all.size()));
  }
};

Value allocate_string_io(Class* klass) {
  auto* cursor = allocate_record<Cursor>();
  auto* io = allocate<StringIO>(klass);
  io->cursor = cursor;
  return io;
}

StringIO* initialize_copy(StringIO* self, StringIO* original) {
  store(self, self->cursor, load(original->cursor));
  self->is_readable = original->is_readable;
  self->is_writable = original->is_writable;
  self->appends = original->appends;
  self->is_binary = original->is_binary;
  return self;
}

Value locked(StringIO* io, FunctionRef<Value()> body) {
  Cursor* cursor = load(io->cursor);
  lock_uninterruptibly(&cursor->lock);
  return ensure(body, [&] { hd_mutex_unlock(&cursor->lock); });
}

void check_readable(const StringIO* io) {
  if (!io->is_readable) raise(eIOError, "not opened for reading");
}

String* modifiable_contents(const StringIO* io) {
  if (io->contents()->frozen()) raise(eIOError, "not modifiable string");
  return io->contents();
}

String* writable_contents(const StringIO* io) {
  if (!io->is_writable) raise(eIOError, "not opened for writing");
  return modifiable_contents(io);
}

void pad_to(String* string, size_t size) {
  if (size <= string->size()) return;
  string_append_bytes(string, string_allocate(size - string->size(), Encoding::kBinary)->view());
}

StringIO* initialize(StringIO* self, Optional given, Optional mode, Keywords options) {
  String* string = given.given() ? to_str(*given) : string_new();
  const OpenMode opened =
      open_mode(mode.value_or(kNil), options, {.flags = string->frozen() ? O_RDONLY : O_RDWR});
  const int access = opened.flags & O_ACCMODE;
  if (access != O_RDONLY && string->frozen()) raise_errno(EACCES);
  if ((opened.flags & O_TRUNC) != 0) string_assign(string, "", string->encoding());
  store(self->cursor, self->cursor->string, string);
  self->cursor->position = 0;
  self->cursor->line_number = 0;
  self->is_readable = access != O_WRONLY;
  self->is_writable = access != O_RDONLY;
  self->appends = (opened.flags & O_APPEND) != 0;
  self->is_binary = opened.is_binary;
  return self;
}

size_t write_parts(StringIO* self, Args parts) {
  TextBuffer joined;
  for (const Value part : parts) joined << to_s(part)->view();
  String* string = writable_contents(self);
  if (joined.empty()) return 0;
  locked(self, [&] {
    if (self->appends) self->cursor->position = string->size();
    pad_to(string, self->cursor->position);
    if (self->cursor->position == string->size()) {
      string_append_bytes(string, joined.view());
    } else {
      string_splice(string, self->cursor->position, joined.size(), joined.view());
    }
    self->cursor->position += joined.size();
    return kNil;
  });
  return joined.size();
}

// Takes as much as `measure` says, or all that is left. Nil if nothing is.
Value take(StringIO* io, Encoding encoding, FunctionRef<size_t(std::string_view)> measure) {
  check_readable(io);
  return locked(io, [&]() -> Value {
    const std::string_view rest = io->rest();
    if (rest.empty()) return kNil;
    const std::string_view bytes = rest.substr(0, measure(rest));
    io->cursor->position += bytes.size();
    return string_new(bytes, encoding);
  });
}

Value read_bytes(StringIO* self, Optional length, Optional buffer) {
  const size_t count = length.present() ? to_length(*length) : kIncomplete;
  const Encoding encoding = length.present() ? Encoding::kBinary : self->encoding();
  const Value bytes = take(self, encoding, [&](std::string_view) { return count; });
  String* result = deliver(bytes.is_nil() ? string_new("", encoding) : as<String>(bytes), buffer);
  return bytes.is_nil() && length.present() && count > 0 ? kNil : result;
}

Value read_character(StringIO* self) {
  const Encoding encoding = self->encoding();
  return take(self, encoding, [&](std::string_view rest) {
    return encoding == Encoding::kUtf8 ? character_length(rest) : 1;
  });
}

Value read_byte(StringIO* self) {
  const Value byte = take(self, Encoding::kBinary, [](std::string_view) { return 1; });
  return byte.is_nil() ? kNil : fixnum(static_cast<uint8_t>(as<String>(byte)->view()[0]));
}

Value read_line(StringIO* self, const LineFormat& format) {
  check_readable(self);
  const Encoding encoding = self->encoding();
  if (format.limit == 0) return string_new("", encoding);
  const auto skip_newlines = [&] {
    const std::string_view rest = self->rest();
    const size_t count =
        format.is_paragraph ? std::min(rest.find_first_not_of('\n'), rest.size()) : 0;
    self->cursor->position += count;
    return count;
  };
  return locked(self, [&]() -> Value {
    skip_newlines();
    const std::string_view rest = self->rest();
    if (rest.empty()) return kNil;
    const std::string_view line = rest.substr(0, format.measure(rest, encoding != Encoding::kUtf8));
    self->cursor->position += line.size();
    ++self->cursor->line_number;
    // Unlike a file's, a paragraph keeps all the newlines that end it.
    const size_t blank = skip_newlines();
    return string_new(format.chomps ? format.trim(line) : rest.substr(0, line.size() + blank),
                      encoding);
  });
}

Value gets(StringIO* self, Args args, Keywords options) {
  const Value line = read_line(self, LineFormat(args, options));
  store(fiber_state(), fiber_state()->last_line, line);
  return line;
}

void visit_lines(StringIO* self, const LineFormat& format, const char* method,
                 FunctionRef<void(Value)> visit) {
  if (format.limit == 0) raise(eArgumentError, "invalid limit: 0 for %s", method);
  for (Value line; !(line = read_line(self, format)).is_nil(); poll()) visit(line);
}

template <auto kRead>
Value each_item(StringIO* self, Block block) {
  for (Value item; !(item = kRead(self)).is_nil(); poll()) block(item);
  return self;
}

// The bytes replace those before the position.
void unget(StringIO* self, Value item) {
  check_readable(self);
  String* string = modifiable_contents(self);
  if (item.is_nil()) return;
  const char byte = static_cast<char>(item.as_fixnum());
  const std::string_view bytes =
      item.is_fixnum() ? std::string_view(&byte, 1) : string_dup(to_str(item))->view();
  locked(self, [&] {
    pad_to(string, self->cursor->position);
    const size_t replaced = std::min(self->cursor->position, bytes.size());
    self->cursor->position -= replaced;
    string_splice(string, self->cursor->position, replaced, bytes);
    return kNil;
  });
}

int64_t move_to(StringIO* self, int64_t position) {
  if (position < 0) raise_errno(EINVAL);
  self->cursor->position = position;
  return position;
}

int seek(StringIO* self, int64_t offset, Optional given_whence) {
  if (!self->is_readable && !self->is_writable) raise(eIOError, "closed stream");
  const int64_t whence = to_int64(given_whence.value_or(fixnum(SEEK_SET)));
  if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END) {
    raise_errno(EINVAL, "Invalid whence");
  }
  const size_t origin = whence == SEEK_END ? self->contents()->size() : self->cursor->position;
  move_to(self, static_cast<int64_t>((whence == SEEK_SET ? 0 : origin) + offset));
  return 0;
}

int truncate_to(StringIO* self, int64_t size) {
  String* string = writable_contents(self);
  if (size < 0) raise_errno(EINVAL, "negative length");
  locked(self, [&] {
    pad_to(string, size);
    string_splice(string, size, string->size() - size, "");
    return kNil;
  });
  return 0;
}

void close_direction(bool& is_open, const char* direction) {
  if (!is_open) raise(eIOError, "closing non-duplex IO for %s", direction);
  is_open = false;
}

void define_string_reading(Class* klass) {
  def(klass, "read", read_bytes);
  def(klass, {"readpartial", "sysread"}, [](StringIO* self, Optional length, Optional buffer) {
    return or_end_of_file(read_bytes(self, length, buffer));
  });
  def(klass, "read_nonblock", [](StringIO* self, Value length, Optional buffer, Keywords options) {
    const Value bytes = read_bytes(self, {length}, buffer);
    return options.get("exception"_sym, kTrue).truthy() ? or_end_of_file(bytes) : bytes;
  });
  def(klass, "gets", gets);
  def(klass, "readline", [](StringIO* self, Args args, Keywords options) {
    return or_end_of_file(gets(self, args, options));
  });
  def(klass, "readlines", [](StringIO* self, Args args, Keywords options) {
    Array* lines = new_array();
    visit_lines(self, LineFormat(args, options), "readlines",
                [&](Value line) { array_push(lines, line); });
    return lines;
  });
  def_iterator(
      klass, {"each_line", "each"}, [](StringIO* self, Args args, Keywords options, Block block) {
        visit_lines(self, LineFormat(args, options), "each_line", [&](Value line) { block(line); });
        return self;
      });
  def(klass, "getc", read_character);
  def(klass, "readchar", [](StringIO* self) { return or_end_of_file(read_character(self)); });
  def_iterator(klass, "each_char", each_item<read_character>);
  def(klass, "getbyte", read_byte);
  def(klass, "readbyte", [](StringIO* self) { return or_end_of_file(read_byte(self)); });
  def_iterator(klass, "each_byte", each_item<read_byte>);
  def(klass, {"ungetc", "ungetbyte"}, unget);
  def(klass, {"eof?", "eof"}, [](StringIO* self) {
    check_readable(self);
    return self->rest().empty();
  });
  def(klass, "lineno", [](StringIO* self) { return self->cursor->line_number; });
  def(klass,
      "lineno=", [](StringIO* self, int64_t number) { return self->cursor->line_number = number; });
}

void define_string_state(Class* klass) {
  def(klass, "string", [](StringIO* self) { return self->contents(); });
  def(klass, "string=", [](StringIO* self, Value string) {
    return initialize(self, {string}, {}, {})->contents();
  });
  def(klass, {"size", "length"}, [](StringIO* self) { return self->contents()->size(); });
  def(klass, {"pos", "tell"}, [](StringIO* self) { return self->cursor->position; });
  def(klass, "pos=", move_to);
  def(klass, "seek", seek);
  def(klass, "rewind", [](StringIO* self) { return self->cursor->line_number = move_to(self, 0); });

  def(klass, "close", [](StringIO* self) { self->is_readable = self->is_writable = false; });
  def(klass, "close_read", [](StringIO* self) { close_direction(self->is_readable, "reading"); });
  def(klass, "close_write", [](StringIO* self) { close_direction(self->is_writable, "writing"); });
  def(klass, "closed?", [](StringIO* self) { return !self->is_readable && !self->is_writable; });
  def(klass, "closed_read?", [](StringIO* self) { return !self->is_readable; });
  def(klass, "closed_write?", [](StringIO* self) { return !self->is_writable; });

  def(klass, "binmode", [](StringIO* self) {
    self->is_binary = true;
    if (self->is_writable) string_set_encoding(self->contents(), Encoding::kBinary);
    return self;
  });
  def(klass, "set_encoding", [](StringIO* self, Value name, Optional, Keywords) {
    const Encoding encoding = name.is_nil() ? Encoding::kUtf8 : to_encoding(name);
    self->is_binary = encoding == Encoding::kBinary;
    if (self->is_writable) string_set_encoding(self->contents(), encoding);
    return self;
  });
  def(klass, "external_encoding", [](StringIO* self) { return encoding_object(self->encoding()); });
  def(klass, "inspect", default_to_s);

  // There is no descriptor, and nothing is ever buffered.
  def(klass, "flush", [](Value self) { return self; });
  def(klass, "fsync", [](Value) { return 0; });
  def(klass, "sync", [](Value) { return true; });
  def(klass, "sync=", [](Value, Value is_on) { return is_on; });
  def(klass, {"tty?", "isatty"}, [](Value) { return false; });
  def(klass, {"fileno", "pid", "internal_encoding"}, [](Value) {});
}

}  // namespace

void load_string_io() {
  Class* klass = define_class<StringIO>("StringIO", cObject, nullptr, allocate_string_io);
  include_module(klass, mEnumerable);
  def(klass, "initialize", initialize);
  def(klass, "reopen", initialize);
  def(klass, "initialize_copy", initialize_copy);
  def_singleton(klass, "open", [](Class* self, Args args, Block block) {
    return yield_and_close(new_instance(self, args), block);
  });
  def(klass, {"write", "syswrite"}, write_parts);
  def(klass, "write_nonblock",
      [](StringIO* self, Value text, Keywords) { return write_parts(self, Args(&text, 1)); });
  def(klass, "truncate", truncate_to);
  define_printing(klass);
  define_string_reading(klass);
  define_string_state(klass);
}

}  // namespace rb
