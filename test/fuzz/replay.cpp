// Feeds files to the fuzz target, in a build that has neither libFuzzer nor sanitizers.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>
#include <vector>

#include "fuzz/target.h"

int main(int argc, char** argv) {
  for (const char* path : std::span(argv + 1, argv + argc)) {
    std::fprintf(stderr, "%s\n", path);
    std::ifstream file(path, std::ios::binary);
    if (!file) return 1;
    const std::vector<uint8_t> bytes{std::istreambuf_iterator<char>(file), {}};
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return argc > 1 ? 0 : 1;
}
