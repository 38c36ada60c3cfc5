// Reads source files and renders errors.
#include "ruby/syntax/source.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

namespace heddle::ruby {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// A file's name, as it can stand at the start of one line.
std::string on_one_line(std::string_view path) {
  std::string text(path.empty() ? "''" : path);
  std::replace(text.begin(), text.end(), '\n', '?');
  return text;
}

std::string render(const Source& source, Position position, std::string_view cause) {
  const std::string_view text = source.text();
  size_t offset = std::min<size_t>(position.offset, text.size());
  if (offset == text.size() && text.ends_with('\n')) --offset;  // stay on the last line

  std::string_view before = text.substr(0, offset);
  const auto line = std::count(before.begin(), before.end(), '\n') + 1;
  before.remove_prefix(before.rfind('\n') + 1);
  const auto column = std::count_if(before.begin(), before.end(), starts_character) + 1;
  std::string_view after = text.substr(offset, text.find('\n', offset) - offset);

  // Of a very long line, show only the whole characters near the caret.
  constexpr size_t kContext = 120;
  std::string left(before);
  if (before.size() > kContext) {
    before.remove_prefix(before.size() - kContext);
    while (!before.empty() && !starts_character(before.front())) before.remove_prefix(1);
    left = "..." + std::string(before);
  }
  size_t shown = std::min(after.size(), kContext);
  while (shown < after.size() && !starts_character(after[shown])) ++shown;
  const std::string right =
      std::string(after.substr(0, shown)) + (shown < after.size() ? "..." : "");

  std::string padding;
  for (const char byte : left) {
    if (starts_character(byte)) padding += byte == '\t' ? '\t' : ' ';
  }
  return on_one_line(source.path()) + ":" + std::to_string(line) + ":" + std::to_string(column) +
         ": " + std::string(cause) + "\n" + left + right + "\n" + padding + "^";
}

}  // namespace

Source::Source(std::string path, std::string_view contents) : path_(std::move(path)) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (contents.starts_with(kByteOrderMark)) contents.remove_prefix(kByteOrderMark.size());
  text_.reserve(contents.size());
  for (size_t newline = 0; (newline = contents.find('\n')) != std::string_view::npos;) {
    std::string_view line = contents.substr(0, newline);
    contents.remove_prefix(newline + 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    text_.append(line).push_back('\n');
    if (line == "__END__") break;
  }
  text_.append(contents);
}

Source Source::read(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) throw CompileError(path, std::strerror(errno));

  std::string contents;
  std::array<char, 16384> buffer;
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    contents.append(buffer.data(), count);
    if (contents.size() > kMaxBytes) {
      throw CompileError(path, "larger than the limit of " + std::to_string(kMaxBytes >> 20) +
                                   " MiB for a source file");
    }
  }
  if (std::ferror(file.get())) throw CompileError(path, std::strerror(errno));
  return {path, contents};
}

CompileError::CompileError(const Source& source, Position position, std::string_view cause)
    : std::runtime_error(render(source, position, cause)) {}

CompileError::CompileError(std::string_view path, std::string_view cause)
    : std::runtime_error(on_one_line(path) + ": " + std::string(cause)) {}

}  // namespace heddle::ruby
