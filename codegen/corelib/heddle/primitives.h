// What the faces of the runtime's primitives share.
#pragma once

#include "corelib/object/define.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/wait.h"

namespace rb {

// From the keyword `timeout:`, which must be the only one.
inline hd_time deadline_from_keywords(Keywords keywords) {
  if (keywords.hash.is_nil()) return HD_FOREVER;
  keywords.permit({"timeout"_sym});
  return deadline_from_timeout(keywords.get("timeout"_sym));
}

// blocking_wait on the object called `noun`, which must not be closed. False if it got nothing.
template <class Attempt>
bool wait_unless_closed(const char* noun, hd_time deadline, const Attempt& attempt) {
  const hd_status status = blocking_wait(attempt, deadline == HD_FOREVER);
  if (status == HD_CLOSED) raise(eClosedQueueError, "%s closed", noun);
  give_way();
  return status == HD_OK;
}

// For an exception that leaves a block which a service thread calls. It raises nothing.
void report_failure_in(const char* noun, Value error);

// Null if `value` is no Heddle::Mailbox.
hd_channel* channel_of_mailbox(Value value);

}  // namespace rb
