// A shortcut for everyday patterns that are written in ASCII. One call of Oniguruma costs more in
// set-up than most such matches take.
//
// It knows character classes, groups, alternation, quantifiers and anchors. It declines any other
// pattern, and gives up on a search that backtracks much or nests deeply; Oniguruma then does the
// work. It never allocates from the collector, polls or raises.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

#include "corelib/regexp/pattern.h"

namespace rb {

using ByteSet = std::bitset<256>;

struct SimplePattern {
  static constexpr size_t kMaxGroups = 16;

  enum class Operation : uint8_t {
    kGreedyRun,  // From `least` to `most` characters of `set`.
    kLazyRun,
    kPossessiveRun,
    kOpenGroup,  // `operand` is the group.
    kCloseGroup,
    kPreferNext,  // Tries the next step, and the one `operand` steps away.
    kPreferJump,
    kJump,
    kAnchor,  // `operand` is the character that names it: one of ^ $ A z Z b B.
    kMatch,
  };

  struct Step {
    Operation operation;
    int operand = 0;
    size_t least = 0;
    size_t most = 0;
    ByteSet set;
  };

  // `source` is one that Oniguruma has accepted; `options` are RegexpOption flags.
  static std::optional<SimplePattern> compile(std::string_view source, int options,
                                              bool has_named_groups);

  // Whether there is a match, or nothing if it gave up. It changes `groups` only if there is one.

  std::optional<bool> search(const Text& subject, size_t offset, Direction direction,
                             Span* groups) const;

  std::vector<Step> steps;
  ByteSet first_bytes;  // A match that does not start at the end starts at one of these.
  size_t group_count = 1;
  bool ignores_case = false;  // In any part.
};

}  // namespace rb
