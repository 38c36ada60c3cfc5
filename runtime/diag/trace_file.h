// The file that a trace goes to.
//
// Every write to a regular file ends with the brackets that close the document, and the next write
// starts on top of them. So the file is valid JSON between any two writes, however the process
// ends.
//
// A process keeps its file locked. Another that finds it so, such as a child that has inherited
// HEDDLE_TRACE, writes PATH.PID instead.
#pragma once

#include <sys/types.h>

#include <climits>
#include <string_view>

namespace heddle::diag {

// Not thread-safe.
class TraceFile {
 public:
  // Returns 0 or an errno. With 0 it may still be closed: a pipe is not shared between processes.
  int open(const char* path);
  // In a forked child: lets go of the parent's file, and opens its own.
  void reopen_after_fork();

  // Each event starts with a comma. On failure it prints why, and closes the file.
  void append(std::string_view events);
  void close();

 private:
  int open_for_this_process();
  int begin();
  int write_at_end(std::string_view text);
  void complain(int error) const;

  bool open_ = false;
  bool regular_ = false;
  int descriptor_ = 0;
  pid_t owner_ = 0;
  off_t end_ = 0;             // Where the closing brackets start.
  char path_[PATH_MAX] = {};  // Absolute, because the program may change its directory.
};

}  // namespace heddle::diag
