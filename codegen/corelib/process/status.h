// Process::Status, and `$?`, of which each thread has its own.
#pragma once

#include "corelib/object/buffer.h"
#include "corelib/object/object.h"

namespace rb {

struct ProcessStatus : Object {
  int pid;
  int bits;  // As waitpid() gives them.
};

extern Class* cProcessStatus;

ProcessStatus* new_process_status(int pid, int bits);
void set_last_status(ProcessStatus* status);
// "exit 1" or "SIGKILL (signal 9)"
void describe_ending(TextBuffer& out, const ProcessStatus* status);

}  // namespace rb
