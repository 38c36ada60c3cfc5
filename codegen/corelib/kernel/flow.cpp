// Kernel's methods of control flow.
#include "corelib/enumerable/enumerator.h"
#include "corelib/kernel/kernel.h"

namespace rb {
namespace {

Value kernel_loop(Value self, Block block) {
  if (!block) return enumerator_for(self, "loop"_sym, {}, infinite_size);
  return rescue(
      eStopIteration,
      [&]() -> Value {
        for (;;) {
          block();
          poll();
        }
      },
      [](Value stop) { return send(stop, "result"_sym); });
}

Value kernel_catch(Value, Optional given_tag, Block block) {
  const Value tag = given_tag.given() ? *given_tag : allocate_plain(cObject);
  return catch_jump(JumpKind::kThrow, tag, [&] { return block(tag); }).value;
}

}  // namespace

void init_flow() {
  def_module_function(mKernel, {"raise", "fail"},
                      [](Value, Args args) { raise(exception_from_args(args)); });
  def_module_function(mKernel, "loop", kernel_loop);
  def_module_function(mKernel, "catch", kernel_catch);
  def_module_function(mKernel, "throw", [](Value, Value tag, Optional value) {
    jump(JumpKind::kThrow, tag, value.value_or(kNil));
  });
}

}  // namespace rb
