// Reading the kernel's small text files.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>

namespace heddle::platform {

// The text is followed by a null byte. It is empty if the file cannot be read.
inline std::string_view read_small_file(const char* path, std::span<char> buffer) {
  ssize_t length = 0;
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    length = std::max<ssize_t>(read(file, buffer.data(), buffer.size() - 1), 0);
    close(file);
  }
  buffer[length] = '\0';
  return {buffer.data(), static_cast<size_t>(length)};
}

}  // namespace heddle::platform
