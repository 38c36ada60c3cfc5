// The selectors of `tr`, `count`, `delete`, `squeeze` and `strip`, such as "a-z" and "^aeiou".
#pragma once

#include <bitset>

#include "corelib/object/buffer.h"
#include "corelib/string/internal.h"

namespace rb {

// Reads the codepoints that a selector lists, in order.
class SelectorReader {
 public:
  // `may_negate` is false where a leading caret is an ordinary character.
  SelectorReader(const Text& selector, bool may_negate);

  bool negated() const { return negated_; }
  // False at the end. Raises ArgumentError for a range that runs backwards.
  bool next_range(uint32_t* first, uint32_t* last);

 private:
  uint32_t take_character();

  Text selector_;
  size_t offset_ = 0;
  bool negated_ = false;
};

// The characters that all of some selectors accept.
class CharacterSet {
 public:
  // The selectors are to be applied to `text`.
  CharacterSet(const Text& text, Args selectors);

  bool contains(uint32_t codepoint) const {
    return codepoint < kTableSize ? table_[codepoint] : contains_slowly(codepoint);
  }

 private:
  static constexpr size_t kTableSize = 256;

  bool contains_slowly(uint32_t codepoint) const;

  ValueBuffer selectors_;  // Strings.
  std::bitset<kTableSize> table_;
};

}  // namespace rb
