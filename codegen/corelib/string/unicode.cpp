// The C library maps one character to one; mappings to several come from Oniguruma's case folding.
#include "corelib/string/unicode.h"

#include <oniguruma.h>

#include <clocale>
#include <cwctype>
#include <string_view>

#include "corelib/string/utf8.h"

namespace rb::unicode {
namespace {

constexpr uint32_t kCapitalIWithDot = 0x130;
constexpr uint32_t kCombiningDotAbove = 0x307;
constexpr uint32_t kCapitalSharpS = 0x1E9E;

// Independent of the process's locale, which belongs to the host.
locale_t unicode_locale() {
  static const locale_t locale = [] {
    for (const char* name : {"C.UTF-8", "en_US.UTF-8"}) {
      if (const locale_t found = newlocale(LC_CTYPE_MASK, name, nullptr)) return found;
    }
    return newlocale(LC_CTYPE_MASK, "C", nullptr);
  }();
  return locale;
}

bool has_property(uint32_t codepoint, OnigCtype property) {
  return ONIGENC_IS_CODE_CTYPE(ONIG_ENCODING_UTF8, codepoint, property) != 0;
}

bool expands_in_upper_case(uint32_t codepoint, const Mapping& folded) {
  return folded.count > 1 && codepoint != kCapitalIWithDot && codepoint != kCapitalSharpS;
}

}  // namespace

Mapping fold_case(uint32_t codepoint) {
  char source[utf8::kMaxLength];
  const size_t source_length = utf8::encode(codepoint, source);
  const auto* cursor = reinterpret_cast<const OnigUChar*>(source);
  OnigUChar folded[ONIGENC_MBC_CASE_FOLD_MAXLEN];
  const size_t length = ONIGENC_MBC_CASE_FOLD(ONIG_ENCODING_UTF8, ONIGENC_CASE_FOLD_DEFAULT,
                                              &cursor, cursor + source_length, folded);
  const std::string_view bytes(reinterpret_cast<const char*>(folded), length);
  Mapping mapping{};
  for (size_t offset = 0; offset < length && mapping.count < std::size(mapping.codepoints);) {
    const utf8::Char next = utf8::decode(bytes, offset);
    mapping.codepoints[mapping.count++] = next.codepoint;
    offset += next.length;
  }
  return mapping;
}

Mapping to_upper(uint32_t codepoint) {
  Mapping mapping = fold_case(codepoint);
  if (!expands_in_upper_case(codepoint, mapping)) mapping = {{codepoint}, 1};
  for (size_t i = 0; i < mapping.count; ++i) {
    mapping.codepoints[i] = towupper_l(mapping.codepoints[i], unicode_locale());
  }
  return mapping;
}

Mapping to_lower(uint32_t codepoint) {
  if (codepoint == kCapitalIWithDot) return {{'i', kCombiningDotAbove}, 2};
  return {{towlower_l(codepoint, unicode_locale())}, 1};
}

Mapping to_title(uint32_t codepoint) {
  Mapping mapping = fold_case(codepoint);
  if (!expands_in_upper_case(codepoint, mapping)) mapping = {{codepoint}, 1};
  const wctrans_t title = wctrans_l("totitle", unicode_locale());
  mapping.codepoints[0] = towctrans_l(mapping.codepoints[0], title, unicode_locale());
  return mapping;
}

bool is_printable(uint32_t codepoint) {
  if (codepoint < 0xA0) return ascii::is_print(codepoint) || codepoint == 0x85;
  return has_property(codepoint, ONIGENC_CTYPE_PRINT);
}

bool is_alphabetic(uint32_t codepoint) { return has_property(codepoint, ONIGENC_CTYPE_ALPHA); }

}  // namespace rb::unicode
