// How many OS threads the machine lets run at once.
#pragma once

#include <string_view>

namespace heddle::platform {

// The smaller of the CPU affinity and the cgroup quota, at least 1.
unsigned usable_cpus();

// The tightest CPU quota, in whole CPUs rounded up, on the cgroups listed in `membership` (the text
// of /proc/self/cgroup) and their ancestors under the mount point `root`. 0 if there is none.
unsigned cgroup_cpu_limit(std::string_view root, std::string_view membership);

}  // namespace heddle::platform
