// The parts of Text that walk multibyte characters or search.
#include "corelib/string/text.h"

#include <cstring>

namespace rb {

const char* encoding_name(Encoding encoding) {
  return encoding == Encoding::kBinary ? "ASCII-8BIT" : encoding_description(encoding);
}

const char* encoding_description(Encoding encoding) {
  if (encoding == Encoding::kUtf8) return "UTF-8";
  return encoding == Encoding::kBinary ? "BINARY (ASCII-8BIT)" : "US-ASCII";
}

Content classify(std::string_view bytes, Encoding encoding) {
  bytes.remove_prefix(ascii::prefix_length(bytes));
  if (bytes.empty()) return Content::kAscii;
  const bool valid =
      encoding == Encoding::kBinary || (encoding == Encoding::kUtf8 && utf8::is_valid(bytes));
  return valid ? Content::kValid : Content::kBroken;
}

size_t Text::count_multibyte(size_t end) const {
  if (is_valid()) return utf8::count_valid(bytes.substr(0, end));
  size_t count = 0;
  for (size_t offset = 0; offset < end; offset = next(offset)) ++count;
  return count;
}

size_t Text::advance_multibyte(size_t offset, size_t count) const {
  if (is_valid()) return offset + utf8::offset_in_valid(bytes.substr(offset), count);
  for (; count > 0 && offset < size(); --count) offset = next(offset);
  return offset;
}

size_t Text::find(std::string_view needle, size_t from) const {
  if (needle.empty()) return from <= size() ? from : kNotFound;
  while (from < size()) {
    const char* start = bytes.data() + from;
    const void* found = needle.size() == 1
                            ? std::memchr(start, needle[0], size() - from)
                            : memmem(start, size() - from, needle.data(), needle.size());
    if (found == nullptr) break;
    from = static_cast<const char*>(found) - bytes.data();
    if (is_boundary(from)) return from;
    ++from;
  }
  return kNotFound;
}

size_t Text::rfind(std::string_view needle, size_t from) const {
  size_t found = bytes.rfind(needle, from);
  while (found != kNotFound && !is_boundary(found)) found = bytes.rfind(needle, found - 1);
  return found;
}

}  // namespace rb
