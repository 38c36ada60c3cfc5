// Reading: bytes, characters and lines.
#include <unistd.h>

#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/io/stream.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

Global* last_line_number;  // $.

Encoding text_encoding(const IO* io) { return io->is_binary ? Encoding::kBinary : Encoding::kUtf8; }

// Reads until `measure(buffered bytes, whether the lock was just taken)` gives a length other than
// kIncomplete, or the input ends, and calls `take` with that much, or with what there is. Returns
// false if the deadline passed.
template <class Measure, class Take>
bool fill_and_take(IO* io, hd_time deadline, const Measure& measure, const Take& take) {
  const hd_fd fd = readable_descriptor(io);
  if (load(io->is_listed)) io_flush(io);
  ByteQueue& input = io->input;
  return wait_for_stream(io, &io->read_lock, deadline, [&] {
    size_t length = 0;
    for (bool is_first = true; (length = measure(input.view(), is_first)) == kIncomplete;
         is_first = false) {
      input.reserve(io, ByteQueue::kUsualSize / 2);
      size_t count = 0;
      const hd_status status = hd_fd_read(fd, input.free_space(), input.room(), deadline, &count);
      if (status != HD_OK) return status;
      if (count == 0) break;
      input.commit(count);
      // An input that is always ready never waits, and so would never notice an interrupt.
      if (input.size() > ByteQueue::kUsualSize && hd_interrupt_pending() != 0) {
        return HD_INTERRUPTED;
      }
    }
    take(input.view().substr(0, length));
    return HD_OK;
  });
}

// Removes what `measure` asks for. Null if the deadline passed.
template <class Measure>
String* read_measured(IO* io, Encoding encoding, hd_time deadline, const Measure& measure) {
  String* result = nullptr;
  const auto measure_all = [&](std::string_view bytes, bool) { return measure(bytes); };
  fill_and_take(io, deadline, measure_all, [&](std::string_view bytes) {
    result = string_new(bytes, encoding);
    io->input.drop(bytes.size());
  });
  return result;
}

// `limit`, or a little more so as not to cut a character.
size_t whole_characters(std::string_view bytes, size_t limit) {
  if (limit == 0) return 0;
  size_t start = limit - 1;
  while (start > 0 && limit - start < 4 && (bytes[start] & 0xc0) == 0x80) --start;
  const size_t length = character_length(bytes.substr(start));
  return length == kIncomplete ? kIncomplete : std::max(limit, start + length);
}

void skip_newlines(IO* io) {
  read_measured(io, Encoding::kBinary, HD_FOREVER,
                [](std::string_view bytes) { return bytes.find_first_not_of('\n'); });
}

String* null_if_empty(String* string) { return string->size() == 0 ? nullptr : string; }

String* read_character(IO* io) {
  if (io->is_binary) return null_if_empty(io_read(io, 1));
  return null_if_empty(read_measured(io, Encoding::kUtf8, HD_FOREVER, character_length));
}

Value read_byte(IO* io) {
  const std::string_view byte = io_read(io, 1)->view();
  return byte.empty() ? kNil : fixnum(static_cast<uint8_t>(byte[0]));
}

Value read_method(IO* self, Optional length, Optional buffer) {
  if (!length.present()) return deliver(io_read_all(self), buffer);
  const size_t count = to_length(*length);
  String* bytes = deliver(io_read(self, count), buffer);
  return count > 0 ? null_if_empty(bytes) : bytes;
}

Value readpartial(IO* self, Value length, Optional buffer) {
  const size_t count = to_length(length);
  String* bytes = deliver(io_read_some(self, count, HD_FOREVER), buffer);
  return count > 0 ? or_end_of_file(null_if_empty(bytes)) : bytes;
}

Value read_nonblock(IO* self, Value length, Optional buffer, Keywords options) {
  const size_t count = to_length(length);
  String* bytes = io_read_some(self, count, HD_NO_WAIT);
  if (bytes == nullptr) return would_block(HD_READABLE, options, "read");
  bytes = deliver(bytes, buffer);
  if (count == 0 || bytes->size() > 0) return bytes;
  return options.get("exception"_sym, kTrue).truthy() ? or_end_of_file(kNil) : kNil;
}

Value gets(IO* self, Args args, Keywords options) {
  const Value line = io_read_line(self, LineFormat(args, options));
  FiberState* state = fiber_state();
  store(state, state->last_line, line);
  return line;
}

void visit_lines(IO* io, const LineFormat& format, const char* method,
                 FunctionRef<void(Value)> visit) {
  if (format.limit == 0) raise(eArgumentError, "invalid limit: 0 for %s", method);
  while (String* line = io_read_line(io, format)) {
    visit(line);
    poll();
  }
}

Value each_line(IO* self, Args args, Keywords options, Block block) {
  visit_lines(self, LineFormat(args, options), "each_line", [&](Value line) { block(line); });
  return self;
}

Array* readlines(IO* self, Args args, Keywords options) {
  Array* lines = new_array();
  visit_lines(self, LineFormat(args, options), "readlines",
              [&](Value line) { array_push(lines, line); });
  return lines;
}

template <auto kRead>
Value each_item(IO* self, Block block) {
  for (Value item; !(item = kRead(self)).is_nil(); poll()) block(item);
  return self;
}

void unget(IO* self, Value item) {
  readable_descriptor(self);
  if (item.is_nil()) return;
  const char byte = static_cast<char>(item.as_fixnum());
  const std::string_view bytes =
      item.is_fixnum() ? std::string_view(&byte, 1) : to_str(item)->view();
  wait_for_stream(self, &self->read_lock, HD_FOREVER, [&] {
    self->input.push_front(self, bytes);
    return HD_OK;
  });
}

void keep_separator(Global* global, Value value) {
  if (!equal(global->value, value)) {
    raise(eNotImplementedError, "changing %s is not supported", symbol_cstr(global->name));
  }
}

}  // namespace

size_t character_length(std::string_view bytes) {
  if (bytes.empty()) return kIncomplete;
  const auto lead = static_cast<uint8_t>(bytes[0]);
  const size_t length = lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 1; i < length; ++i) {
    if (i == bytes.size()) return kIncomplete;
    if ((bytes[i] & 0xc0) != 0x80) return 1;
  }
  return length;
}

Value or_end_of_file(Value result) {
  if (result.is_nil()) raise(eEOFError, "end of file reached");
  return result;
}

size_t to_length(Value value) {
  const int64_t length = to_int64(value);
  if (length < 0) raise(eArgumentError, "negative length %ld given", length);
  return length;
}

String* deliver(String* bytes, Optional buffer) {
  if (!buffer.present()) return bytes;
  String* target = to_str(*buffer);
  string_assign(target, bytes->view(), target->encoding());
  return target;
}

LineFormat::LineFormat(Args args, Keywords options) : chomps(options.get("chomp"_sym).truthy()) {
  check_arity(args.size(), 0, 2);
  if (args.empty()) return;
  const bool names_separator =
      args.size() == 2 || args[0].is_nil() || !try_convert(args[0], cString, "to_str"_sym).is_nil();
  if (names_separator) {
    has_separator = !args[0].is_nil();
    separator = has_separator ? string_dup(to_str(args[0]))->view() : "";
    is_paragraph = has_separator && separator.empty();
    if (is_paragraph) separator = "\n\n";
    args = args.drop(1);
  }
  if (!args.empty() && !args[0].is_nil()) {
    if (const int64_t given = to_int64(args[0]); given >= 0) limit = given;
  }
}

size_t LineFormat::measure(std::string_view bytes, bool is_binary, size_t searched) const {
  if (has_separator) {
    const size_t from = searched - std::min(searched, separator.size());
    const size_t found = bytes.substr(0, limit).find(separator, from);
    if (found != std::string_view::npos) return found + separator.size();
  }
  if (bytes.size() < limit) return kIncomplete;
  return is_binary ? limit : whole_characters(bytes, limit);
}

std::string_view LineFormat::trim(std::string_view line) const {
  if (chomps && has_separator && line.ends_with(separator)) {
    line.remove_suffix(separator == "\n" && line.ends_with("\r\n") ? 2 : separator.size());
  }
  return line;
}

String* io_read_line(IO* io, const LineFormat& format) {
  if (format.is_paragraph) skip_newlines(io);
  // A long line is not searched again after each read. After an interrupt it is, since the handler
  // or another thread may have read meanwhile.
  size_t searched = 0;
  const auto measure = [&](std::string_view bytes, bool is_first) {
    const size_t length = format.measure(bytes, io->is_binary, is_first ? 0 : searched);
    searched = bytes.size();
    return length;
  };
  String* line = nullptr;
  fill_and_take(io, HD_FOREVER, measure, [&](std::string_view bytes) {
    if (bytes.empty() && format.limit > 0) return;
    line = string_new(format.trim(bytes), text_encoding(io));
    io->input.drop(bytes.size());
    if (format.limit == 0) return;
    store(last_line_number, last_line_number->value, fixnum(++io->line_number));
  });
  if (format.is_paragraph && line != nullptr) skip_newlines(io);
  return line;
}

String* io_read(IO* io, size_t count) {
  return read_measured(io, Encoding::kBinary, HD_FOREVER, [&](std::string_view bytes) {
    return bytes.size() >= count ? count : kIncomplete;
  });
}

String* io_read_some(IO* io, size_t count, hd_time deadline) {
  return read_measured(io, Encoding::kBinary, deadline, [&](std::string_view bytes) {
    if (!bytes.empty() || count == 0) return count;
    // One read can then take all that was asked for.
    io->input.reserve(io, std::min(count, 8 * ByteQueue::kUsualSize));
    return kIncomplete;
  });
}

String* io_read_all(IO* io) {
  return read_measured(io, text_encoding(io), HD_FOREVER,
                       [](std::string_view) { return kIncomplete; });
}

bool io_at_end(IO* io) {
  bool is_at_end = false;
  fill_and_take(
      io, HD_FOREVER, [](std::string_view bytes, bool) { return bytes.empty() ? kIncomplete : 1; },
      [&](std::string_view bytes) { is_at_end = bytes.empty(); });
  return is_at_end;
}

bool io_has_input(IO* io) {
  // If the lock is held, its holder is about to take whatever there is.
  if (hd_mutex_lock(&io->read_lock, HD_NO_WAIT) != HD_OK) return false;
  const bool has_input = !io->input.empty();
  hd_mutex_unlock(&io->read_lock);
  return has_input;
}

void discard_read_ahead(IO* io) {
  const hd_fd fd = load(io->read_fd);
  if (fd == 0 || io->is_duplex || !io_has_input(io)) return;
  wait_for_stream(io, &io->read_lock, HD_FOREVER, [&] {
    int number = -1;
    if (hd_fd_pin(fd, &number) != HD_OK) return HD_CLOSED;
    const size_t count = io->input.size();
    // A pipe or terminal cannot take them back, and keeps them.
    if (lseek(number, -static_cast<off_t>(count), SEEK_CUR) >= 0) io->input.drop(count);
    hd_fd_unpin(fd);
    return HD_OK;
  });
}

void define_reading() {
  last_line_number = define_global("$.", fixnum(0));
  define_global("$/", freeze(string_new("\n")), nullptr, keep_separator);
  for (const char* name : {"$\\", "$,", "$;"}) define_global(name, kNil, nullptr, keep_separator);
  define_global(
      "$_", kNil, [](Global*) { return fiber_state()->last_line; },
      [](Global*, Value line) { store(fiber_state(), fiber_state()->last_line, line); });

  def(cIO, "read", read_method);
  def(cIO, {"readpartial", "sysread"}, readpartial);
  def(cIO, "read_nonblock", read_nonblock);
  def(cIO, "gets", gets);
  def(cIO, "readline", [](IO* self, Args args, Keywords options) {
    return or_end_of_file(gets(self, args, options));
  });
  def(cIO, {"readlines", "to_a"}, readlines);
  def_iterator(cIO, {"each_line", "each"}, each_line);
  def(cIO, "getc", read_character);
  def(cIO, "readchar", [](IO* self) { return or_end_of_file(read_character(self)); });
  def_iterator(cIO, "each_char", each_item<read_character>);
  def(cIO, "getbyte", read_byte);
  def(cIO, "readbyte", [](IO* self) { return or_end_of_file(read_byte(self)); });
  def_iterator(cIO, "each_byte", each_item<read_byte>);
  def(cIO, {"ungetc", "ungetbyte"}, unget);
  def(cIO, {"eof?", "eof"}, io_at_end);
  def(cIO, "lineno", [](IO* self) {
    readable_descriptor(self);
    return self->line_number;
  });
  def(cIO, "lineno=", [](IO* self, int64_t number) { return self->line_number = number; });
}

}  // namespace rb
