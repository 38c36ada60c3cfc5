// The feature "timeout".
#include "corelib/numeric/float.h"
#include "corelib/object/define.h"
#include "corelib/string/string.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/timer.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

Class* eTimeoutError;
Class* eExitException;

Value run_with_timer(Value seconds, Value kind, Value message, Block block) {
  Timer* timer = start_timer(deadline_after(to_double(seconds)), kind, message);
  return ensure([&] { return block(seconds); }, [&] { cancel_timer(timer); });
}

Value timeout(Value, Value seconds, Optional kind, Optional given_message, Block block) {
  if (seconds.is_nil() || send(seconds, "zero?"_sym).truthy()) return block(seconds);
  if (to_double(seconds) < 0) raise(eArgumentError, "Timeout sec must be a non-negative number");
  const Value message =
      given_message.value_or(kNil).truthy() ? *given_message : string_new("execution expired");
  if (kind.value_or(kNil).truthy()) return run_with_timer(seconds, *kind, message, block);

  // Inside the block the timeout is no StandardError, and only this call recognises it as its own.
  const Value own = new_error(eExitException, message);
  return rescue(
      eExitException, [&] { return run_with_timer(seconds, own, message, block); },
      [&](Value caught) -> Value {
        raise(caught == own ? send(eTimeoutError, "new"_sym, message) : caught);
      });
}

}  // namespace

void define_timeout() {
  Class* module = define_module("Timeout");
  eTimeoutError = define_class("Error", eRuntimeError, module);
  eExitException = define_class("ExitException", eException, module);
  def(eExitException, "exception", [](Value self, Args) { return self; });
  def_module_function(module, "timeout", timeout);
}

}  // namespace rb
