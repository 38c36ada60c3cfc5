// Replaces this process with another program.
#pragma once

#include "heddle/io.h"

namespace rb {

// Sets the process up as hd_child_spawn sets up a child. It returns only on failure, with an error
// number, having restored the descriptors, the directory and the signals. It is no safepoint.
int execute(const hd_child_options& options);

}  // namespace rb
