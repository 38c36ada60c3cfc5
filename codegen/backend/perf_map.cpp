#include "backend/perf_map.h"

#include <fcntl.h>
#include <llvm/Object/ELFObjectFile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "backend/errors.h"

namespace heddle::backend {

using namespace llvm;

std::vector<CodeRange> functions_in(const MemoryBuffer& object) {
  const auto file = check(object::ObjectFile::createObjectFile(object.getMemBufferRef()));
  std::vector<CodeRange> functions;
  for (const object::ELFSymbolRef symbol : file->symbols()) {
    if (symbol.getELFType() != ELF::STT_FUNC || symbol.getSize() == 0) continue;
    functions.push_back(
        {check(symbol.getName()).str(), check(symbol.getValue()), symbol.getSize()});
  }
  return functions;
}

void PerfMap::add(uint64_t address, uint64_t size, const Twine& name) {
  std::string line = (Twine::utohexstr(address) + " " + Twine::utohexstr(size) + " " + name).str();
  std::ranges::replace(line, '\n', ' ');
  lines_ += line + "\n";
}

void PerfMap::save() {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  if (std::exchange(pid_, getpid()) != getpid()) {
    if (descriptor_ >= 0) close(descriptor_);
    saved_ = 0;
    // Anyone may have left something under this name, so nothing that exists is written to.
    unlink(path.c_str());
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  } else if (descriptor_ < 0) {
    return;
  }
  for (ssize_t count = 0; descriptor_ >= 0 && saved_ < lines_.size(); saved_ += count) {
    count = write(descriptor_, lines_.data() + saved_, lines_.size() - saved_);
    if (count < 0) close(std::exchange(descriptor_, -1));
  }
  if (descriptor_ < 0) {
    std::fprintf(stderr, "heddle: cannot write %s: %s\n", path.c_str(), std::strerror(errno));
  }
}

}  // namespace heddle::backend
