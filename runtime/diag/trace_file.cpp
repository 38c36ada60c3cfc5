#include "diag/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "platform/fatal.h"
#include "platform/saved_errno.h"

namespace heddle::diag {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::string_view kClosing = "\n]}\n";

// Not truncated yet: it may be another process's.
int open_for_writing(const char* path) {
  return ::open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
}

iovec span_of(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

}  // namespace

int TraceFile::open(const char* path) {
  size_t directory = 0;
  if (*path != '/' && getcwd(path_, sizeof path_ - 1) != nullptr) {
    directory = std::strlen(path_);
    path_[directory++] = '/';
  }
  if (std::strlen(path) >= sizeof path_ - directory) return ENAMETOOLONG;
  std::memcpy(path_ + directory, path, std::strlen(path) + 1);

  descriptor_ = open_for_writing(path_);
  if (descriptor_ < 0) return errno;
  struct stat status{};
  regular_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return begin();
  ::close(descriptor_);
  return open_for_this_process();
}

void TraceFile::reopen_after_fork() {
  if (!std::exchange(open_, false)) return;
  ::close(descriptor_);  // The lock stays, with the parent's descriptor.
  if (const int error = open_for_this_process()) complain(error);
}

int TraceFile::open_for_this_process() {
  if (!regular_) return 0;
  char path[sizeof path_ + 16];
  std::snprintf(path, sizeof path, "%s.%d", path_, getpid());
  descriptor_ = open_for_writing(path);
  return descriptor_ >= 0 ? begin() : errno;
}

int TraceFile::begin() {
  owner_ = getpid();
  end_ = 0;
  char opening[256];
  std::snprintf(opening, sizeof opening,
                R"({"otherData":{"format":"heddle-trace","version":%d},"displayTimeUnit":"ns",)"
                "\n\"traceEvents\":[\n"
                R"({"ph":"M","pid":%d,"tid":0,"ts":0,"name":"process_name",)"
                R"("args":{"name":"heddle"}})",
                kFormatVersion, owner_);
  const int error = regular_ && ftruncate(descriptor_, 0) != 0 ? errno : write_at_end(opening);
  open_ = error == 0;
  if (!open_) ::close(descriptor_);
  return error;
}

int TraceFile::write_at_end(std::string_view text) {
  const off_t new_end = end_ + static_cast<off_t>(text.size());
  std::string_view closing = regular_ ? kClosing : "";
  for (off_t at = end_; !text.empty() || !closing.empty();) {
    const iovec parts[] = {span_of(text), span_of(closing)};
    const ssize_t count =
        regular_ ? pwritev(descriptor_, parts, 2, at) : writev(descriptor_, parts, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? errno : ENOSPC;
    const size_t of_text = std::min<size_t>(count, text.size());
    text.remove_prefix(of_text);
    closing.remove_prefix(count - of_text);
    at += count;
  }
  end_ = new_end;
  return 0;
}

void TraceFile::append(std::string_view events) {
  // The child of a plain fork() has the parent's descriptor and buffers.
  if (!open_ || events.empty() || getpid() != owner_) return;
  const platform::SavedErrno saved;
  const int error = write_at_end(events);
  if (error == 0) return;
  complain(error);
  // Back to the last valid document, for which there was room.
  if (regular_ && ftruncate(descriptor_, end_ + static_cast<off_t>(kClosing.size())) == 0) {
    write_at_end("");
  }
  open_ = false;
  ::close(descriptor_);
}

void TraceFile::close() {
  if (!std::exchange(open_, false)) return;
  if (!regular_ && getpid() == owner_) write_at_end(kClosing);
  ::close(descriptor_);
}

void TraceFile::complain(int error) const {
  platform::warn("the trace ends here: cannot write %s: %s", path_, std::strerror(error));
}

}  // namespace heddle::diag
