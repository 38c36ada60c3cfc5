#include "corelib/object/backtrace.h"

#include <unwind.h>

#include <algorithm>
#include <span>
#include <vector>

#include "corelib/array/array.h"
#include "corelib/object/define.h"
#include "corelib/object/model.h"
#include "corelib/range/range.h"

namespace rb {

Class* cLocation;

namespace {

constexpr size_t kMaxTraceDepth = 16384;
constexpr size_t kMaxInlineDepth = 64;

struct NativeMethod {
  const void* function;
  MethodEntry entry;
  const Class* owner;
  Value name;
};

// Guarded by the model lock, and never destroyed.
std::vector<NativeMethod>* native_methods;

// Calls `visit(return_address)` for each frame of the running stack, until it returns false.
template <class Visitor>
void walk_stack(Visitor visit) {
  struct Frame {
    const Frame* caller;
    void* return_address;
  };
  void* low = nullptr;
  void* high = nullptr;
  hd_stack_bounds(&low, &high);
  const auto* frame = static_cast<const Frame*>(__builtin_frame_address(0));
  // A library built without frame pointers leaves any word in the chain.
  const auto is_outer_frame = [&](const Frame* next) {
    return next > frame && next <= static_cast<const Frame*>(high) - 1 &&
           reinterpret_cast<uintptr_t>(next) % alignof(Frame) == 0;
  };
  while (visit(frame->return_address) && is_outer_frame(frame->caller)) frame = frame->caller;
}

// The built-in methods to which ruby gives no frame.
bool is_transparent(const NativeMethod& method) {
  const Value name = method.name;
  if (method.owner == cProc) return name == "call"_sym;
  if (method.owner == cClass) return name == "new"_sym;
  if (method.owner == cModule) return name == "const_missing"_sym;
  if (method.owner != cBasicObject && method.owner != mKernel) return false;
  return name == "raise"_sym || name == "caller"_sym || name == "caller_locations"_sym ||
         name == "send"_sym || name == "__send__"_sym || name == "method_missing"_sym;
}

const void* enclosing_function(void* return_address) {
  return _Unwind_FindEnclosingFunction(return_address);
}

// The label of the built-in method that `addresses[0]` returns into, or null. Its function must
// have been called by its entry, not as a helper of some other method.
const char* native_label(std::span<void* const> addresses) {
  constexpr size_t kEntryDistance = 2;
  const void* function = enclosing_function(addresses[0]);
  const ModelLock lock;
  const auto method = std::ranges::find(*native_methods, function, &NativeMethod::function);
  if (method == native_methods->end() || is_transparent(*method)) return nullptr;
  const auto callers = addresses.subspan(1, std::min(kEntryDistance, addresses.size() - 1));
  if (std::ranges::none_of(callers, [&](void* caller) {
        return enclosing_function(caller) == reinterpret_cast<const void*>(method->entry);
      })) {
    return nullptr;
  }
  const Class* owner = method->owner;
  const Class* attached = owner->is_singleton ? try_as<Class>(owner->attached) : nullptr;
  TextBuffer label;
  if (attached != nullptr) label << module_name(attached) << '.';
  if (!owner->is_singleton) label << module_name(owner) << '#';
  label << symbol_name(method->name);
  return symbol_cstr(intern(label.view()));
}

// Appends Locations to `out` until it has `wanted`.
void symbolize(std::span<void* const> addresses, size_t wanted, ValueBuffer& out) {
  const auto add = [&](const SourceFrame& frame) {
    auto* location = allocate<Location>(cLocation);
    location->frame = frame;
    out.push(location);
  };
  // A built-in method is shown at the line that called it, which comes later.
  size_t unplaced = 0;
  for (size_t i = 0; i < addresses.size() && unplaced < wanted; ++i) {
    SourceFrame frames[kMaxInlineDepth];
    const size_t count = source_frames_at(addresses[i], frames, kMaxInlineDepth);
    if (count == 0) {
      if (const char* label = native_label(addresses.subspan(i))) add({.label = label});
      continue;
    }
    for (; unplaced < out.size(); ++unplaced) {
      SourceFrame& native = as<Location>(out[unplaced])->frame;
      native = {frames[0].file, native.label, frames[0].line};
    }
    for (const SourceFrame& frame : std::span(frames, count)) add(frame);
    unplaced = out.size();
  }
  while (out.size() > unplaced) out.pop();
}

}  // namespace

void register_native_frame(const Method* method) {
  constexpr size_t kExpectedCount = 4096;
  if (native_methods == nullptr) {
    native_methods = new std::vector<NativeMethod>;
    native_methods->reserve(kExpectedCount);
  }
  // Struct.new and Data.define add methods to classes that may be collected.
  if (method->owner->is_singleton && is<Class>(method->owner->attached) &&
      as<Class>(method->owner->attached)->record_layout != nullptr) {
    return;
  }
  native_methods->push_back({method->function, method->entry, method->owner, method->name});
}

Trace* capture_trace() {
  size_t depth = 0;
  walk_stack([&](void*) { return ++depth < kMaxTraceDepth; });
  auto* trace = static_cast<Trace*>(allocate_untraced(sizeof(Trace) + depth * sizeof(void*)));
  walk_stack([&](void* address) {
    trace->begin()[trace->size++] = address;
    return trace->size < depth;
  });
  return trace;
}

Value backtrace_from_frames(void* const* return_addresses, size_t count, Args slice,
                            bool as_locations) {
  check_arity(slice.size(), 0, 2);
  Range* range = slice.size() == 1 ? try_as<Range>(slice[0]) : nullptr;
  Slice part = {0, INT32_MAX};
  if (range == nullptr) {
    if (!slice.empty() && !slice[0].is_nil()) part.start = to_int64(slice[0]);
    if (slice.size() == 2 && !slice[1].is_nil()) part.count = to_int64(slice[1]);
    if (part.start < 0) raise(eArgumentError, "negative level (%ld)", part.start);
    if (part.count < 0) raise(eArgumentError, "negative size (%ld)", part.count);
  }

  ValueBuffer locations;
  symbolize({return_addresses, count}, static_cast<size_t>(part.start) + part.count, locations);
  const auto size = static_cast<int64_t>(locations.size());
  if (range != nullptr ? !range_slice(range, size, &part)
                       : !counted_slice(part.start, part.count, size, &part)) {
    return kNil;
  }
  Array* result = new_array(part.count);
  for (const Value location : Args(locations.data() + part.start, part.count)) {
    array_push(result, as_locations ? location : describe_frame(as<Location>(location)->frame));
  }
  return result;
}

SourceFrame calling_frame(size_t level) {
  SourceFrame found = {};
  walk_stack([&](void* address) {
    SourceFrame frames[kMaxInlineDepth];
    const size_t count = source_frames_at(address, frames, kMaxInlineDepth);
    if (level < count) {
      found = frames[level];
      return false;
    }
    level -= count;
    return true;
  });
  return found;
}

Value describe_frame(const SourceFrame& frame) {
  TextBuffer text;
  text.printf("%s:%u:in '%s'", frame.file, frame.line, frame.label);
  return text.to_string();
}

}  // namespace rb
