// Waiting for readiness: IO.select and IO#wait_readable and its kin.
#include "corelib/thread/wait.h"

#include "corelib/array/array.h"
#include "corelib/io/stream.h"
#include "corelib/kernel/program.h"
#include "corelib/object/buffer.h"

namespace rb {
namespace {

Class* eWaitReadable;  // IO::EAGAINWaitReadable
Class* eWaitWritable;

// The events of IO#wait.
constexpr int64_t kReadable = 1;
constexpr int64_t kPriority = 2;
constexpr int64_t kWritable = 4;
constexpr std::pair<int64_t, uint32_t> kEventBits[] = {
    {kReadable, HD_READABLE}, {kPriority, HD_PRIORITY}, {kWritable, HD_WRITABLE}};

hd_fd descriptor_for(const IO* io, uint32_t wanted) {
  const hd_fd writable = load(io->write_fd);
  return wanted == HD_WRITABLE && writable != 0 ? writable : descriptor_of(io);
}

// The part of `wanted` that holds; 0 if the time ran out.
uint32_t wait_until_ready(IO* io, uint32_t wanted, Value timeout) {
  hd_fd_interest interest = {.fd = descriptor_for(io, wanted), .wanted = wanted};
  const hd_time deadline = deadline_from_interval(timeout);
  if ((wanted & HD_READABLE) != 0 && io_has_input(io)) return HD_READABLE;
  const bool is_ready =
      wait_for_stream(io, nullptr, deadline, [&] { return hd_fd_select(&interest, 1, deadline); });
  return is_ready ? interest.ready : 0;
}

template <uint32_t kWanted>
Value wait_for(IO* self, Optional timeout) {
  if (kWanted == HD_WRITABLE) {
    writable_descriptor(self);
  } else {
    readable_descriptor(self);
  }
  if (kWanted == HD_READABLE && io_has_input(self)) return kTrue;
  return wait_until_ready(self, kWanted, timeout.value_or(kNil)) != 0 ? self : kNil;
}

uint32_t events_named(Value mode) {
  if (mode == "r"_sym || mode == "read"_sym || mode == "readable"_sym) return HD_READABLE;
  if (mode == "w"_sym || mode == "write"_sym || mode == "writable"_sym) return HD_WRITABLE;
  if (mode == "rw"_sym || mode == "read_write"_sym || mode == "readable_writable"_sym) {
    return HD_READABLE | HD_WRITABLE;
  }
  raise(eArgumentError, "unsupported mode: %s", symbol_cstr(mode));
}

// `wait(events, timeout)` gives the events that hold; `wait(timeout, *modes)` gives the stream.
Value wait_method(IO* self, Args args) {
  if (args.size() == 2 && !args[0].is_symbol() && !args[1].is_symbol()) {
    const int64_t events = to_int64(args[0]);
    if (events <= 0) raise(eArgumentError, "Events must be positive integer!");
    uint32_t wanted = 0;
    for (const auto& [event, bit] : kEventBits) wanted |= (events & event) != 0 ? bit : 0;
    const uint32_t ready = wait_until_ready(self, wanted, args[1]);
    int64_t holding = 0;
    for (const auto& [event, bit] : kEventBits) holding |= (ready & bit) != 0 ? event : 0;
    return holding != 0 ? fixnum(holding) : kNil;
  }
  uint32_t wanted = 0;
  Value timeout = kNil;
  for (const Value argument : args) {
    if (argument.is_symbol()) {
      wanted |= events_named(argument);
    } else {
      timeout = argument;
    }
  }
  return wait_until_ready(self, wanted != 0 ? wanted : uint32_t{HD_READABLE}, timeout) != 0 ? self
                                                                                            : kNil;
}

Value select_streams(Value, Value readers, Optional writers, Optional urgent, Optional timeout) {
  hd_time deadline = deadline_from_interval(timeout.value_or(kNil));
  const Value lists[] = {readers, writers.value_or(kNil), urgent.value_or(kNil)};
  constexpr uint32_t kEvents[] = {HD_READABLE, HD_WRITABLE, HD_PRIORITY};
  ValueBuffer objects;
  size_t list_ends[std::size(lists)] = {};
  for (size_t list = 0; list < std::size(lists); ++list) {
    if (!lists[list].is_nil()) {
      array_each(cast<Array>(lists[list]), [&](Value object) { objects.push(object); });
    }
    list_ends[list] = objects.size();
  }
  const auto list_of = [&](size_t index) {
    return std::upper_bound(std::begin(list_ends), std::end(list_ends), index) - list_ends;
  };

  auto* set = static_cast<hd_fd_interest*>(
      allocate_untraced((objects.size() + 1) * sizeof(hd_fd_interest)));
  ValueBuffer has_input;
  for (size_t i = 0; i < objects.size(); ++i) {
    IO* io = to_io(objects[i]);
    const uint32_t wanted = kEvents[list_of(i)];
    set[i] = {.fd = descriptor_for(io, wanted), .wanted = wanted};
    has_input.push(boolean(wanted == HD_READABLE && io_has_input(io)));
  }
  const bool is_buffered = has_input.contains(kTrue);
  if (is_buffered) deadline = HD_NO_WAIT;
  const bool is_ready = wait_for_stream(nullptr, nullptr, deadline, [&] {
    if (!objects.empty()) return hd_fd_select(set, objects.size(), deadline);
    const hd_status status = hd_sleep_until(std::min(deadline, kFarFuture));
    return status == HD_OK ? HD_TIMED_OUT : status;
  });
  if (!is_ready && !is_buffered) return kNil;

  Array* ready[] = {new_array(), new_array(), new_array()};
  for (size_t i = 0; i < objects.size(); ++i) {
    if (set[i].ready != 0 || has_input[i].truthy()) array_push(ready[list_of(i)], objects[i]);
  }
  return array_of(ready[0], ready[1], ready[2]);
}

Class* define_wait_error(const char* marker, const char* name, const char* other_name) {
  Class* klass = define_class(name, errno_class(EAGAIN), cIO);
  include_module(klass, define_module(marker, cIO));
  define_const(cIO, other_name, klass);
  return klass;
}

}  // namespace

Value would_block(uint32_t wanted, Keywords options, const char* operation) {
  const bool is_read = wanted == HD_READABLE;
  if (!options.get("exception"_sym, kTrue).truthy()) {
    return is_read ? "wait_readable"_sym : "wait_writable"_sym;
  }
  const Value error = format_error(is_read ? eWaitReadable : eWaitWritable,
                                   "Resource temporarily unavailable - %s would block", operation);
  ivar_set(error, "errno"_sym, fixnum(EAGAIN));
  raise(error);
}

void define_waiting() {
  eWaitReadable =
      define_wait_error("WaitReadable", "EAGAINWaitReadable", "EWOULDBLOCKWaitReadable");
  eWaitWritable =
      define_wait_error("WaitWritable", "EAGAINWaitWritable", "EWOULDBLOCKWaitWritable");
  define_const(cIO, "READABLE", fixnum(kReadable));
  define_const(cIO, "PRIORITY", fixnum(kPriority));
  define_const(cIO, "WRITABLE", fixnum(kWritable));
  def_singleton(cIO, "select", select_streams);
  def_module_function(mKernel, "select", select_streams);
  def(cIO, "wait_readable", wait_for<HD_READABLE>);
  def(cIO, "wait_writable", wait_for<HD_WRITABLE>);
  def(cIO, "wait_priority", wait_for<HD_PRIORITY>);
  def(cIO, "wait", wait_method);
  define_feature("io/wait");
}

}  // namespace rb
