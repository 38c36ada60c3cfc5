// The size of the process, as the OS counts it.
#pragma once

#include <unistd.h>

#include <fstream>

namespace heddle::test {

inline size_t statm_bytes(int field) {
  std::ifstream statm("/proc/self/statm");
  size_t pages = 0;
  for (int i = 0; i <= field; ++i) statm >> pages;
  return pages * getpagesize();
}

inline size_t mapped_bytes() { return statm_bytes(0); }
inline size_t resident_bytes() { return statm_bytes(1); }

}  // namespace heddle::test
