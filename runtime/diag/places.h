// The strings and backtraces of one report, each kept once.
#pragma once

#include <span>

#include "heddle/deadlock.h"
#include "platform/containers.h"

namespace heddle::diag {

class Places {
 public:
  using Addresses = platform::Vector<void*>;
  using Frames = platform::Vector<hd_frame>;

  explicit Places(const hd_report_hooks& hooks) : hooks_(hooks) {}

  // What these return lasts as long as this object, and is the same for equal arguments.
  const char* keep(const char* text);  // Null stays null.
  const Addresses& keep(std::span<void* const> addresses);
  const Frames& keep(const hd_frame& frame);

  // For kept addresses. Different ones give the same frames if they name the same lines, as two
  // compilations of one function do. It may read files.
  const Frames& symbolize(const Addresses& addresses);

 private:
  struct FramesOrder {
    bool operator()(const Frames& left, const Frames& right) const;
  };

  hd_frame with_kept_strings(hd_frame frame);
  const Frames& frames_at(const void* address);
  hd_frame native_frame(const void* address);

  const hd_report_hooks hooks_;
  platform::Set<platform::String> strings_;
  platform::Set<Addresses> addresses_;
  platform::Set<Frames, FramesOrder> backtraces_;
  platform::Map<const void*, Frames> by_address_;
  platform::Map<const Addresses*, const Frames*> symbolized_;
};

}  // namespace heddle::diag
