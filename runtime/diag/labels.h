// What the embedder has said about its objects and frames.
#pragma once

#include "heddle/deadlock.h"

namespace heddle::diag {

// Both during a pause. The label is null if the object has none.
const hd_report_hooks& report_hooks();
const char* label_of(const void* object);

}  // namespace heddle::diag
