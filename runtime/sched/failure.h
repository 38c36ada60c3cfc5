// The record of hd_note_failure, which outlives the run.
#pragma once

namespace heddle::sched {

// The first failure noted since the last call, or null.
const char* take_first_failure();

}  // namespace heddle::sched
