// Selectors, and the methods that use them on every character: `tr`, `count`, `delete`, `squeeze`.
#include "corelib/string/character_set.h"

#include <array>

namespace rb {

SelectorReader::SelectorReader(const Text& selector, bool may_negate) : selector_(selector) {
  negated_ = may_negate && selector.size() > 1 && selector.bytes[0] == '^';
  if (negated_) offset_ = 1;
}

uint32_t SelectorReader::take_character() {
  const utf8::Char next = selector_.char_at(offset_);
  if (!next.valid) require_valid(selector_);
  offset_ += next.length;
  return next.codepoint;
}

bool SelectorReader::next_range(uint32_t* first, uint32_t* last) {
  const std::string_view rest = selector_.bytes.substr(offset_);
  if (rest.empty()) return false;
  if (rest.starts_with("\\\\") || rest.starts_with("\\-") || rest.starts_with("\\^")) ++offset_;
  *first = *last = take_character();
  if (offset_ + 1 >= selector_.size() || selector_.bytes[offset_] != '-') return true;
  ++offset_;
  *last = take_character();
  if (*first <= *last) return true;
  if (*first > INT8_MAX) raise(eArgumentError, "invalid range in string transliteration");
  raise(eArgumentError, R"(invalid range "%c-%c" in string transliteration)", *first, *last);
}

CharacterSet::CharacterSet(const Text& text, Args selectors) {
  table_.set();
  for (const Value selector : selectors) {
    String* string = string_argument(selector);
    selectors_.push(string);
    SelectorReader reader(compatible_text(text, string), true);
    std::bitset<kTableSize> listed;
    for (uint32_t first = 0, last = 0; reader.next_range(&first, &last);) {
      for (uint32_t code = first; code <= last && code < kTableSize; ++code) listed[code] = true;
    }
    table_ &= reader.negated() ? ~listed : listed;
  }
}

bool CharacterSet::contains_slowly(uint32_t codepoint) const {
  poll();
  for (const Value selector : selectors_) {
    SelectorReader reader(as<String>(selector)->text(), true);
    bool listed = false;
    for (uint32_t first = 0, last = 0; !listed && reader.next_range(&first, &last);) {
      listed = codepoint >= first && codepoint <= last;
    }
    if (listed == reader.negated()) return false;
  }
  return true;
}

namespace {

constexpr uint32_t kNoCodepoint = UINT32_MAX;

// Calls `visit(codepoint, bytes)` for each character.
template <class Visit>
void for_each_character(const Text& text, const Visit& visit) {
  if (text.is_single_byte()) {
    for (const char& byte : text.bytes)
      visit(static_cast<uint8_t>(byte), std::string_view(&byte, 1));
    return;
  }
  require_valid(text);
  for (size_t offset = 0; offset < text.size();) {
    const utf8::Char next = text.char_at(offset);
    visit(next.codepoint, text.bytes.substr(offset, next.length));
    offset += next.length;
  }
}

size_t count_selected(String* self, Args selectors) {
  check_arity(selectors.size(), 1, kUnlimited);
  const Text text = self->text();
  const CharacterSet set(text, selectors);
  size_t count = 0;
  for_each_character(text, [&](uint32_t code, std::string_view) { count += set.contains(code); });
  return count;
}

String* delete_selected(String* self, Args selectors) {
  check_arity(selectors.size(), 1, kUnlimited);
  const Text text = self->text();
  const CharacterSet set(text, selectors);
  StringBuilder out(text.encoding);
  for_each_character(text, [&](uint32_t code, std::string_view bytes) {
    if (!set.contains(code)) out.append(bytes);
  });
  return out.finish();
}

String* squeeze(String* self, Args selectors) {
  const Text text = self->text();
  const CharacterSet set(text, selectors);
  StringBuilder out(text.encoding);
  uint32_t previous = kNoCodepoint;
  for_each_character(text, [&](uint32_t code, std::string_view bytes) {
    if (code != previous || !set.contains(code)) out.append(bytes);
    previous = code;
  });
  return out.finish();
}

// What `tr` turns each character into. The second selector is not empty.
class Translation {
 public:
  Translation(const Text& from, const Text& to) : from_(from), to_(to) {
    SelectorReader reader(from, true);
    table_.fill(reader.negated() ? target_at(SIZE_MAX) : kNoCodepoint);
    SelectorReader targets(to, false);
    uint32_t target = 0;
    uint32_t last_target = 0;
    for (uint32_t first = 0, last = 0; reader.next_range(&first, &last);) {
      for (uint32_t code = first; code <= last; ++code) {
        if (target < last_target) {
          ++target;
        } else {
          targets.next_range(&target, &last_target);
        }
        if (code < table_.size()) table_[code] = reader.negated() ? kNoCodepoint : target;
      }
    }
  }

  // kNoCodepoint for a character that is not selected.
  uint32_t operator()(uint32_t code) const {
    return code < table_.size() ? table_[code] : translate_slowly(code);
  }

 private:
  [[gnu::noinline]] uint32_t translate_slowly(uint32_t code) const {
    poll();
    SelectorReader reader(from_, true);
    size_t found = SIZE_MAX;
    size_t position = 0;
    for (uint32_t first = 0, last = 0; reader.next_range(&first, &last);
         position += last - first + 1) {
      if (code >= first && code <= last) found = position + code - first;
    }
    return (found != SIZE_MAX) != reader.negated() ? target_at(found) : kNoCodepoint;
  }

  // Past its end, the second selector repeats its last character.
  uint32_t target_at(size_t position) const {
    SelectorReader reader(to_, false);
    uint32_t last = 0;
    for (uint32_t first = 0; reader.next_range(&first, &last); position -= last - first + 1) {
      if (position <= last - first) return first + position;
    }
    return last;
  }

  Text from_;
  Text to_;
  std::array<uint32_t, 128> table_;
};

template <bool kSqueeze>
String* translate(String* self, Value from, Value to) {
  const Text text = self->text();
  const Text sources = compatible_text(text, from);
  const Text targets = compatible_text(text, to);
  if (targets.size() == 0) return delete_selected(self, {&from, 1});
  const Translation translation(sources, targets);
  StringBuilder out(common_encoding(text, targets));
  uint32_t previous = kNoCodepoint;
  for_each_character(text, [&](uint32_t code, std::string_view bytes) {
    const uint32_t target = translation(code);
    const bool repeats = kSqueeze && target == previous;
    previous = target;
    if (target == kNoCodepoint) return out.append(bytes);
    if (repeats) return;
    if (target <= INT8_MAX || out.encoding() != Encoding::kUtf8) {
      out.append(static_cast<char>(target));
    } else {
      out.append_codepoint(target);
    }
  });
  return out.finish();
}

}  // namespace

void define_string_translation() {
  def(cString, "count", count_selected);
  def_transform<delete_selected>("delete", "delete!");
  def_transform<squeeze>("squeeze", "squeeze!");
  def_transform<translate<false>>("tr", "tr!");
  def_transform<translate<true>>("tr_s", "tr_s!");
}

}  // namespace rb
