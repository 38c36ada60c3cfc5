// What ties this process to others.
#pragma once

#include <cstdint>

namespace heddle::platform {

enum class Children : uint8_t {
  kNone,
  kRunning,
  kSomeEnded,  // One at least has yet to be reaped; others may be running.
};
Children children();

// A descriptor that becomes readable when the process ends, or -1 with errno set.
int open_process_descriptor(int pid);

// Whether the descriptor is a pipe without a name, or a local socket whose peer this process made.
// Only a child can then hold its other end, or the parent that this process was forked from.
bool is_private_channel(int number);

// Remembers where stdout and stderr lead, and tells whether a descriptor leads there too.
void note_standard_output();
bool is_standard_output(int number);

}  // namespace heddle::platform
