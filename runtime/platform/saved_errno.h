// Keeps the runtime's own system calls from changing the program's errno.
#pragma once

#include <cerrno>

namespace heddle::platform {

// Not across a safepoint: it may remember errno's address.
class SavedErrno {
 public:
  SavedErrno() = default;
  SavedErrno(const SavedErrno&) = delete;
  ~SavedErrno() { errno = value_; }

 private:
  int value_ = errno;
};

}  // namespace heddle::platform
