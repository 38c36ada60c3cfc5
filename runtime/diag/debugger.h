// Tells debuggers where the threads are. heddle-gdb.py reads it, from a process or a core file.
#pragma once

namespace heddle::diag {

// At the start.
void describe_layout_to_debuggers();

}  // namespace heddle::diag
