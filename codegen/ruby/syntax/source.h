// Source files, positions in them, and the error that points at a position.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle::ruby {

struct Position {
  uint32_t offset = 0;  // in bytes from the start of Source::text()
  uint32_t line = 1;
};

// The text of one file: without a byte order mark, and with CRLF read as LF up to `__END__`.
class Source {
 public:
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  Source(std::string path, std::string_view contents);
  // Throws CompileError if the file cannot be read, or is larger than kMaxBytes.
  static Source read(const std::string& path);

  const std::string& path() const { return path_; }
  std::string_view text() const { return text_; }

 private:
  std::string path_;
  std::string text_;
};

// Why a program is refused. what() is the whole report, without a final newline.
class CompileError : public std::runtime_error {
 public:
  // Reports `file:line:column: cause`, the source line, and a caret under the column.
  CompileError(const Source& source, Position position, std::string_view cause);
  // Reports `file: cause`, for a fault of the file as a whole.
  CompileError(std::string_view path, std::string_view cause);
};

}  // namespace heddle::ruby
