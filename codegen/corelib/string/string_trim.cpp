// Cutting and padding the ends of a String: `strip`, `chomp`, `delete_prefix`, `center` and kin.
#include "corelib/string/character_set.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

// Both methods for a function that says which bytes to keep.
template <auto Keep>
struct Trim;
template <class... Parameters, Span (*Keep)(const Text&, Parameters...)>
struct Trim<Keep> {
  static String* copy(String* self, Parameters... parameters) {
    const Span kept = Keep(self->text(), parameters...);
    return string_substring(self, kept.begin, kept.size());
  }
  static String* in_place(String* self, Parameters... parameters) {
    check_frozen(self);
    const Text text = self->text();
    const Span kept = Keep(text, parameters...);
    if (kept.size() == text.size()) return nullptr;
    if (kept.end < text.size()) string_splice(self, kept.end, text.size(), {});
    if (kept.begin > 0) string_splice(self, 0, kept.begin, {});
    return self;
  }
};

template <auto Keep>
void def_trim(const char* name, const char* in_place_name) {
  def(cString, name, Trim<Keep>::copy);
  def(cString, in_place_name, Trim<Keep>::in_place);
}

template <bool kLeft, bool kRight, class Predicate>
Span strip_while(const Text& text, const Predicate& is_stripped) {
  Span kept = {0, text.size()};
  while (kLeft && kept.begin < kept.end && is_stripped(text.char_at(kept.begin).codepoint)) {
    kept.begin = text.next(kept.begin);
  }
  while (kRight && kept.begin < kept.end) {
    const size_t last = std::max(text.previous(kept.end), kept.begin);
    if (!is_stripped(text.char_at(last).codepoint)) break;
    kept.end = last;
  }
  return kept;
}

template <bool kLeft, bool kRight>
Span strip(const Text& text, Args selectors) {
  if (kLeft && text.size() > 0 && !text.char_at(0).valid) require_valid(text);
  if (kRight && !text.is_valid()) {
    raise(eCompatibilityError, "invalid byte sequence in %s", encoding_description(text.encoding));
  }
  if (selectors.empty()) {
    return strip_while<kLeft, kRight>(text,
                                      [](uint32_t c) { return c == 0 || ascii::is_space(c); });
  }
  const CharacterSet set(text, selectors);
  return strip_while<kLeft, kRight>(text, [&](uint32_t c) { return set.contains(c); });
}

Span without_prefix(const Text& text, Value prefix) {
  const std::string_view bytes = compatible_text(text, prefix).bytes;
  return {text.starts_with(bytes) ? bytes.size() : 0, text.size()};
}

Span without_suffix(const Text& text, Value suffix) {
  const std::string_view bytes = compatible_text(text, suffix).bytes;
  return {0, text.size() - (text.ends_with(bytes) ? bytes.size() : 0)};
}

Span chop(const Text& text) {
  if (text.bytes.ends_with("\r\n")) return {0, text.size() - 2};
  return {0, text.size() == 0 ? 0 : text.previous(text.size())};
}

Span chomp(const Text& text, Optional separator) {
  if (separator.given() && !separator.present()) return {0, text.size()};
  const std::string_view ending = separator.given() ? string_argument(*separator)->view() : "\n";
  std::string_view kept = text.bytes;
  if (ending == "\n")
    return kept.ends_with('\n') || kept.ends_with('\r') ? chop(text) : Span{0, kept.size()};
  if (!ending.empty()) return without_suffix(text, *separator);
  while (kept.ends_with('\n')) kept.remove_suffix(kept.ends_with("\r\n") ? 2 : 1);
  return {0, kept.size()};
}

enum class Alignment { kLeft, kRight, kCenter };

void append_padding(StringBuilder& out, const Text& padding, size_t count) {
  if (padding.size() == 1 && padding.is_ascii())
    return out.append_repeated(padding.bytes[0], count);
  const size_t length = std::max<size_t>(padding.length(), 1);
  if (const size_t copies = count / length; copies > 0) {
    if (copies >= INT64_MAX / padding.size()) raise(eArgumentError, "argument too big");
    out.append(padding);  // It settles the encoding.
    char* next = out.extend((copies - 1) * padding.size());
    for (size_t i = 1; i < copies; ++i) next += padding.bytes.copy(next, padding.size());
  }
  out.append(string_from_slice(padding, 0, padding.advance(0, count % length)));
}

template <Alignment kAlignment>
String* justify(String* self, int64_t width, Optional pad) {
  const Text text = self->text();
  const Text padding =
      pad.given() ? compatible_text(text, *pad) : Text{" ", text.encoding, Content::kAscii};
  if (padding.size() == 0) raise(eArgumentError, "zero width padding");
  const auto length = static_cast<int64_t>(text.length());
  const size_t missing = width > length ? width - length : 0;
  const size_t before = kAlignment == Alignment::kLeft    ? 0
                        : kAlignment == Alignment::kRight ? missing
                                                          : missing / 2;
  StringBuilder out(text.encoding);
  append_padding(out, padding, before);
  out.append(text);
  append_padding(out, padding, missing - before);
  return out.finish();
}

}  // namespace

void define_string_trimming() {
  def_trim<strip<true, true>>("strip", "strip!");
  def_trim<strip<true, false>>("lstrip", "lstrip!");
  def_trim<strip<false, true>>("rstrip", "rstrip!");
  def_trim<chomp>("chomp", "chomp!");
  def_trim<chop>("chop", "chop!");
  def_trim<without_prefix>("delete_prefix", "delete_prefix!");
  def_trim<without_suffix>("delete_suffix", "delete_suffix!");
  def(cString, "ljust", justify<Alignment::kLeft>);
  def(cString, "rjust", justify<Alignment::kRight>);
  def(cString, "center", justify<Alignment::kCenter>);
}

}  // namespace rb
