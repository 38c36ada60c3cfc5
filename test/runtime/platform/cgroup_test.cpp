#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "platform/cpu_count.h"
#include "support/catch.h"

TEST_CASE("the CPU limit is the tightest quota on the way to the cgroup root", "[platform]") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("heddle-cgroup-" + std::to_string(getpid()));
  const auto put = [&](const char* path, const char* text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  const auto limit = [&](const char* membership) {
    return heddle::platform::cgroup_cpu_limit(root.native(), membership);
  };
  put("free/cpu.max", "max 100000\n");
  put("pod/cpu.max", "250000 100000\n");
  put("pod/app/cpu.max", "800000 100000\n");
  put("cpu/old/cpu.cfs_quota_us", "50000\n");
  put("cpu/old/cpu.cfs_period_us", "100000\n");

  CHECK(limit("0::/free\n") == 0);
  CHECK(limit("0::/pod/app\n") == 3);
  CHECK(limit("4:cpuset:/pod\n3:cpu,cpuacct:/old\n") == 1);
  CHECK(limit("") == 0);
  fs::remove_all(root);
}
