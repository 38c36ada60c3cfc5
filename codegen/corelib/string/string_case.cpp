// Upper and lower case: `upcase`, `downcase`, `capitalize`, `swapcase` and `casecmp`.
#include <algorithm>

#include "corelib/string/internal.h"
#include "corelib/string/unicode.h"

namespace rb {
namespace {

enum class Case { kUpper, kLower, kCapitalized, kSwapped, kFolded };
enum class Rules { kUnicode, kAscii, kTurkic };

constexpr uint32_t kCapitalIWithDot = 0x130;
constexpr uint32_t kSmallDotlessI = 0x131;

template <Case kCase>
char map_ascii(char c, bool is_first) {
  const bool raise_it = kCase == Case::kUpper || (kCase == Case::kCapitalized && is_first) ||
                        (kCase == Case::kSwapped && ascii::is_lower(c));
  return raise_it ? ascii::to_upper(c) : ascii::to_lower(c);
}

unicode::Mapping map_unicode(uint32_t code, Case wanted, Rules rules) {
  if (wanted == Case::kSwapped) {
    wanted = unicode::to_lower(code).codepoints[0] != code ? Case::kLower : Case::kUpper;
  }
  if (rules == Rules::kTurkic) {
    if (wanted != Case::kLower && code == 'i') return {{kCapitalIWithDot}, 1};
    if (wanted == Case::kLower && code == 'I') return {{kSmallDotlessI}, 1};
    if (wanted == Case::kLower && code == kCapitalIWithDot) return {{'i'}, 1};
  }
  switch (wanted) {
    case Case::kUpper: return unicode::to_upper(code);
    case Case::kCapitalized: return unicode::to_title(code);
    case Case::kFolded: return unicode::fold_case(code);
    default: return unicode::to_lower(code);
  }
}

template <Case kCase>
String* map_case(const Text& text, Rules rules) {
  if (rules == Rules::kAscii || text.encoding != Encoding::kUtf8 ||
      (text.is_ascii() && rules != Rules::kTurkic)) {
    String* result = string_allocate(text.size(), text.encoding, text.content);
    char* bytes = result->buffer->bytes();
    for (size_t i = 0; i < text.size(); ++i) bytes[i] = map_ascii<kCase>(text.bytes[i], i == 0);
    return result;
  }
  if (!text.is_valid()) raise(eArgumentError, "input string invalid");
  StringBuilder out;
  for (size_t offset = 0; offset < text.size(); offset = text.next(offset)) {
    const uint32_t code = text.char_at(offset).codepoint;
    if (code <= INT8_MAX && rules != Rules::kTurkic) {
      out.append(map_ascii<kCase>(static_cast<char>(code), offset == 0));
      continue;
    }
    const Case wanted = kCase == Case::kCapitalized && offset > 0 ? Case::kLower : kCase;
    for (const uint32_t mapped : map_unicode(code, wanted, rules)) out.append_codepoint(mapped);
  }
  return out.finish();
}

template <Case kCase>
String* change_case(String* self, Args options) {
  if (options.size() > 2) raise(eArgumentError, "too many options");
  Rules rules = Rules::kUnicode;
  for (const Value option : options) {
    if (!option.is_symbol()) raise_wrong_type(option, "Symbol");
    if (option == "fold"_sym) {
      if (kCase != Case::kLower) raise(eArgumentError, "option :fold only allowed for downcasing");
      return map_case<Case::kFolded>(self->text(), rules);
    }
    if (option == "ascii"_sym) {
      rules = Rules::kAscii;
    } else if (option == "turkic"_sym) {
      rules = Rules::kTurkic;
    } else if (option != "lithuanian"_sym) {
      raise(eArgumentError, "invalid option");
    }
  }
  return map_case<kCase>(self->text(), rules);
}

// Null if `other` is no String, or cannot be compared with `self`.
const String* comparable_string(const String* self, Value other) {
  const String* string = as<String>(try_convert(other, cString, "to_str"_sym));
  if (string == nullptr || string->encoding() == self->encoding()) return string;
  return string->text().is_ascii() || self->text().is_ascii() ? string : nullptr;
}

Value compare_ascii_case(String* self, Value other) {
  const String* string = comparable_string(self, other);
  if (string == nullptr) return kNil;
  const std::string_view left = self->view();
  const std::string_view right = string->view();
  const auto order = std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(), [](char a, char b) {
        return static_cast<uint8_t>(ascii::to_lower(a)) <=>
               static_cast<uint8_t>(ascii::to_lower(b));
      });
  return fixnum(order < 0 ? -1 : order > 0 ? 1 : 0);
}

Value equal_when_folded(String* self, Value other) {
  const String* string = comparable_string(self, other);
  if (string == nullptr) return kNil;
  return boolean(string_equal(map_case<Case::kFolded>(self->text(), Rules::kUnicode),
                              map_case<Case::kFolded>(string->text(), Rules::kUnicode)));
}

}  // namespace

void define_string_case() {
  def_transform<change_case<Case::kUpper>>("upcase", "upcase!");
  def_transform<change_case<Case::kLower>>("downcase", "downcase!");
  def_transform<change_case<Case::kCapitalized>>("capitalize", "capitalize!");
  def_transform<change_case<Case::kSwapped>>("swapcase", "swapcase!");
  def(cString, "casecmp", compare_ascii_case);
  def(cString, "casecmp?", equal_when_folded);
}

}  // namespace rb
