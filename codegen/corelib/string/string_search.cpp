// Finding things in a String: `index`, `include?`, `partition`, `match` and their kin.
#include "corelib/array/array.h"
#include "corelib/regexp/match.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

enum class Unit { kCharacters, kBytes };

// Only a Regexp sets `$~`.
bool locate(String* self, Value pattern, size_t offset, Direction direction, Span* found) {
  if (is<Regexp>(pattern)) {
    MatchData* match = search_and_remember(pattern, self, offset, direction);
    if (match != nullptr) *found = match->whole();
    return match != nullptr;
  }
  const Text text = self->text();
  const Text wanted = compatible_text(text, pattern);
  if (!wanted.is_valid()) return false;
  const std::string_view needle = wanted.bytes;
  const size_t begin =
      direction == Direction::kForward ? text.find(needle, offset) : text.rfind(needle, offset);
  *found = {begin, begin + needle.size()};
  return begin != Text::kNotFound;
}

template <Direction kDirection, Unit kUnit>
Value index_of(String* self, Value pattern, Optional start) {
  const int64_t given = start.given() ? to_int64(*start) : 0;
  const Text text = self->text();
  size_t offset = kDirection == Direction::kForward ? 0 : text.size();
  if (start.given()) {
    const auto length = static_cast<int64_t>(kUnit == Unit::kBytes ? text.size() : text.length());
    const int64_t position = given < 0 ? given + length : given;
    if (position < 0 || (position > length && kDirection == Direction::kForward)) {
      if (is<Regexp>(pattern)) set_last_match(kNil);
      return kNil;
    }
    offset = kUnit == Unit::kBytes ? std::min(position, length) : text.advance(0, position);
    require_boundary(text, offset);
  }
  Span found;
  if (!locate(self, pattern, offset, kDirection, &found)) return kNil;
  const size_t begin = std::min(found.begin, text.size());
  return fixnum(static_cast<int64_t>(kUnit == Unit::kBytes ? begin : text.index_at(begin)));
}

template <Direction kDirection>
Array* partition(String* self, Value pattern) {
  pattern = to_matcher(pattern);
  const Text text = self->text();
  const bool forward = kDirection == Direction::kForward;
  Span found;
  if (!locate(self, pattern, forward ? 0 : text.size(), kDirection, &found)) {
    found = forward ? Span{text.size(), text.size()} : Span{0, 0};
  }
  return array_of(string_substring(self, 0, found.begin), string_from_span(text, found),
                  string_substring(self, found.end));
}

bool includes(String* self, Value other) {
  // In every encoding, a byte of ASCII is a character of its own.
  const std::string_view wanted = is<String>(other) ? as<String>(other)->view() : "";
  if (wanted.size() == 1 && ascii::is_ascii(wanted)) {
    return self->view().find(wanted[0]) != std::string_view::npos;
  }
  Span found;
  return locate(self, string_argument(other), 0, Direction::kForward, &found);
}

bool starts_with(String* self, Args prefixes) {
  const Text text = self->text();
  for (const Value prefix : prefixes) {
    if (is<Regexp>(prefix) ? search_and_remember(prefix, self, 0, Direction::kHere) != nullptr
                           : text.starts_with(compatible_text(text, prefix).bytes)) {
      return true;
    }
  }
  return false;
}

bool ends_with(String* self, Args suffixes) {
  const Text text = self->text();
  for (const Value suffix : suffixes) {
    if (text.ends_with(compatible_text(text, suffix).bytes)) return true;
  }
  return false;
}

Value match_operator(String* self, Value other) {
  if (is<String>(other)) raise(eTypeError, "type mismatch: String given");
  return send(other, "=~"_sym, self);
}

Value match(String* self, Value pattern, Optional position, Block block) {
  const Value args[] = {self, position.value};
  return send_args(to_regexp(pattern), "match"_sym, {args, position.given() ? 2U : 1U}, block);
}

}  // namespace

void define_string_searching() {
  def(cString, "index", index_of<Direction::kForward, Unit::kCharacters>);
  def(cString, "rindex", index_of<Direction::kBackward, Unit::kCharacters>);
  def(cString, "byteindex", index_of<Direction::kForward, Unit::kBytes>);
  def(cString, "byterindex", index_of<Direction::kBackward, Unit::kBytes>);
  def(cString, "partition", partition<Direction::kForward>);
  def(cString, "rpartition", partition<Direction::kBackward>);
  def(cString, "include?", includes);
  def(cString, "start_with?", starts_with);
  def(cString, "end_with?", ends_with);
  def(cString, "=~", match_operator);
  def(cString, "match", match);
  def(cString, "match?", [](String* self, Value pattern, Optional position) {
    return regexp_matches(to_regexp(pattern), self, position);
  });
}

}  // namespace rb
