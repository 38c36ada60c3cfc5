#include "platform/cpu_count.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "platform/saved_errno.h"
#include "platform/small_file.h"

namespace heddle::platform {
namespace {

// The quota of one cgroup directory in version 2's format, or else version 1's. 0 if it has none.
unsigned directory_cpu_limit(std::string_view root, const char* controller,
                             std::string_view group) {
  char text[64];
  const auto read_setting = [&](const char* name) {
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%.*s%s%.*s/%s", static_cast<int>(root.size()), root.data(),
                  controller, static_cast<int>(group.size()), group.data(), name);
    read_small_file(path, text);
    return text;
  };
  char* rest = nullptr;
  long quota = std::strtol(read_setting("cpu.max"), &rest, 10);
  long period = std::strtol(rest, nullptr, 10);
  if (quota <= 0) {
    quota = std::strtol(read_setting("cpu.cfs_quota_us"), nullptr, 10);
    period = quota > 0 ? std::strtol(read_setting("cpu.cfs_period_us"), nullptr, 10) : 0;
  }
  return quota > 0 && period > 0 ? static_cast<unsigned>((quota + period - 1) / period) : 0;
}

std::string_view take_until(std::string_view& text, char separator) {
  const size_t length = std::min(text.find(separator), text.size());
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return taken;
}

bool lists_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_until(controllers, ',') == "cpu") return true;
  }
  return false;
}

}  // namespace

unsigned cgroup_cpu_limit(std::string_view root, std::string_view membership) {
  unsigned tightest = 0;
  while (!membership.empty()) {
    std::string_view group = take_until(membership, '\n');
    take_until(group, ':');
    const std::string_view controllers = take_until(group, ':');
    if (!controllers.empty() && !lists_cpu(controllers)) continue;
    for (;;) {
      const unsigned limit = directory_cpu_limit(root, controllers.empty() ? "" : "/cpu", group);
      if (limit != 0 && (tightest == 0 || limit < tightest)) tightest = limit;
      const size_t slash = group.rfind('/');
      if (slash == std::string_view::npos) break;
      group.remove_suffix(group.size() - slash);
    }
  }
  return tightest;
}

unsigned usable_cpus() {
  const SavedErrno saved;
  cpu_set_t affinity;
  const long allowed = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                           ? CPU_COUNT(&affinity)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  const auto cpus = static_cast<unsigned>(std::max(allowed, 1L));
  char membership[4096];
  const unsigned quota =
      cgroup_cpu_limit("/sys/fs/cgroup", read_small_file("/proc/self/cgroup", membership));
  return quota != 0 ? std::min(cpus, quota) : cpus;
}

}  // namespace heddle::platform
