// Thread::Backtrace::Location, Kernel#caller and Kernel#caller_locations.
#include <climits>
#include <cstdlib>

#include "corelib/kernel/kernel.h"
#include "corelib/object/backtrace.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value callers(Args slice, bool as_locations) {
  const Value one = fixnum(1);
  Trace* trace = capture_trace();
  return backtrace_from_frames(trace->begin(), trace->size, slice.empty() ? Args(&one, 1) : slice,
                               as_locations);
}

// "block in Foo#bar" is "bar".
Value base_label(Location* self) {
  std::string_view label = self->frame.label;
  if (const size_t in = label.rfind(" in "); in != std::string_view::npos) {
    label.remove_prefix(in + 4);
  }
  const size_t separator = label.find_first_of("#.");
  if (!label.starts_with('<') && separator != std::string_view::npos) {
    label.remove_prefix(separator + 1);
  }
  return string_new(label);
}

Value absolute_path(Location* self) {
  char* resolved = static_cast<char*>(allocate_untraced(PATH_MAX));
  return string_new(realpath(self->frame.file, resolved) != nullptr ? resolved : self->frame.file);
}

}  // namespace

void init_locations() {
  Class* backtrace = define_class("Backtrace", cObject, define_class("Thread", cObject));
  cLocation = define_class<Location>("Location", cObject, backtrace, nullptr);
  def(cLocation, "path", [](Location* self) { return string_new(self->frame.file); });
  def(cLocation, "absolute_path", absolute_path);
  def(cLocation, "lineno", [](Location* self) { return self->frame.line; });
  def(cLocation, "label", [](Location* self) { return string_new(self->frame.label); });
  def(cLocation, "base_label", base_label);
  def(cLocation, "to_s", [](Location* self) { return describe_frame(self->frame); });
  def(cLocation, "inspect", [](Location* self) { return inspect(describe_frame(self->frame)); });

  def_module_function(mKernel, "caller", [](Value, Args slice) { return callers(slice, false); });
  def_module_function(mKernel, "caller_locations",
                      [](Value, Args slice) { return callers(slice, true); });
}

}  // namespace rb
