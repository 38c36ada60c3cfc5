#include "corelib/object/library_call.h"

#include "heddle/fiber.h"
#include "heddle/limits.h"
#include "heddle/runtime.h"

namespace rb {
namespace {

void* enter_work(void* work) {
  (*static_cast<FunctionRef<void()>*>(work))();
  return nullptr;
}

}  // namespace

void call_with_stack(size_t bytes, FunctionRef<void()> work) {
  if (hd_stack_headroom() >= bytes) return work();
  const hd_fiber_options options = {
      .size = sizeof options, .stack_size = bytes, .local = fiber_state()};
  hd_fiber* fiber = hd_fiber_create(&options, enter_work);
  if (fiber == nullptr || hd_fiber_resume(fiber, &work, nullptr) != HD_OK) raise_no_memory();
}

void call_as_foreign(FunctionRef<void()> work, uint32_t flags) {
  hd_foreign_call(enter_work, &work, flags);
}

}  // namespace rb
