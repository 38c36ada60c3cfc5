// Reads pack templates, and knows the size and byte order of each numeric directive.
#include "corelib/string/pack_template.h"

#include <bit>
#include <charconv>

#include "corelib/string/internal.h"

namespace rb {
namespace {

using Kind = PackDirective::Kind;

constexpr bool kNativeIsBigEndian = std::endian::native == std::endian::big;

PackDirective directive_for(char letter) {
  const Kind by_case = ascii::is_lower(letter) ? Kind::kSigned : Kind::kUnsigned;
  switch (letter) {
    case 'c':
    case 'C': return {letter, by_case, 1};
    case 's':
    case 'S': return {letter, by_case, 2, kNativeIsBigEndian};
    case 'i':
    case 'I':
    case 'l':
    case 'L': return {letter, by_case, 4, kNativeIsBigEndian};
    case 'q':
    case 'Q':
    case 'j':
    case 'J': return {letter, by_case, 8, kNativeIsBigEndian};
    case 'n':
    case 'v': return {letter, Kind::kUnsigned, 2, letter == 'n'};
    case 'N':
    case 'V': return {letter, Kind::kUnsigned, 4, letter == 'N'};
    case 'f':
    case 'F': return {letter, Kind::kReal, 4, kNativeIsBigEndian};
    case 'd':
    case 'D': return {letter, Kind::kReal, 8, kNativeIsBigEndian};
    case 'e':
    case 'g': return {letter, Kind::kReal, 4, letter == 'g'};
    case 'E':
    case 'G': return {letter, Kind::kReal, 8, letter == 'G'};
    default: return {letter, Kind::kOther};
  }
}

}  // namespace

bool PackTemplate::next(PackDirective* directive) {
  while (!rest_.empty() && (ascii::is_space(rest_[0]) || rest_[0] == '#')) {
    rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
  }
  if (rest_.empty()) return false;
  *directive = directive_for(rest_[0]);
  rest_.remove_prefix(1);
  take_modifiers(directive);
  take_count(directive);
  return true;
}

void PackTemplate::take_modifiers(PackDirective* directive) {
  constexpr std::string_view kModifiable = "sSiIlLqQjJ";
  bool has_order = false;
  for (; rest_.find_first_of("_!<>") == 0; rest_.remove_prefix(1)) {
    const char modifier = rest_[0];
    if (kModifiable.find(directive->letter) == std::string_view::npos) {
      raise(eArgumentError, "'%c' allowed only after types %s", modifier, "sSiIlLqQjJ");
    }
    if (modifier == '<' || modifier == '>') {
      if (std::exchange(has_order, true)) raise(eRangeError, "Can't use both '<' and '>'");
      directive->big_endian = modifier == '>';
    } else if (ascii::to_lower(directive->letter) == 'l') {
      directive->size = sizeof(long);
    }
  }
}

void PackTemplate::take_count(PackDirective* directive) {
  directive->star = rest_.starts_with('*');
  if (directive->star) rest_.remove_prefix(1);
  directive->has_count = !directive->star && !rest_.empty() && ascii::is_digit(rest_[0]);
  directive->count = 1;
  if (!directive->has_count) return;
  int64_t count = 0;
  const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), count);
  if (error != std::errc()) raise(eRangeError, "pack length too big");
  directive->count = count;
  rest_.remove_prefix(end - rest_.begin());
}

void PackTemplate::raise_unknown(char letter) const {
  if (letter == 'p' || letter == 'P')
    raise(eNotImplementedError, "pointers cannot be packed or unpacked");
  raise(eArgumentError, "unknown %s directive '%c' in '%.*s'", operation_, letter,
        static_cast<int>(text_.size()), text_.data());
}

}  // namespace rb
