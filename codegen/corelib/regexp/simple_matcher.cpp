// Runs a SimplePattern by backtracking, within a bounded depth and a bounded number of retries.
#include <algorithm>

#include "corelib/regexp/simple_pattern.h"

namespace rb {
namespace {

using Operation = SimplePattern::Operation;
using Step = SimplePattern::Step;

constexpr int kMaxDepth = 100;
// Work that led to no match: this much at first, and a little more for each byte passed over.
constexpr int64_t kFirstAllowance = 20'000;
constexpr int64_t kAllowancePerByte = 32;

// In UTF-8 a class holds all the characters beyond ASCII or none, so the first byte decides.
template <bool kMultibyte>
class Matcher {
 public:
  Matcher(std::string_view subject, size_t group_count, size_t offset)
      : subject_(subject), offset_(offset), group_count_(group_count) {
    std::fill_n(groups_, group_count, Span{kUnmatched, kUnmatched});
  }

  // Tries each start from the offset to `last_start`.
  std::optional<bool> search(const SimplePattern& pattern, size_t last_start, Span* groups) {
    for (size_t start = offset_; start <= last_start; ++start) {
      if (start < subject_.size() &&
          (!has(pattern.first_bytes, start) || is_inside_character(start)))
        continue;
      groups_[0].begin = start;
      if (retry(pattern.steps.data(), start, 0)) {
        std::copy_n(groups_, group_count_, groups);
        return true;
      }
      if (gave_up_) return std::nullopt;
    }
    return false;
  }

 private:
  bool is_word(size_t position) {
    if (position >= subject_.size()) return false;
    const auto byte = static_cast<uint8_t>(subject_[position]);
    gave_up_ |= kMultibyte && byte > INT8_MAX;  // That takes Unicode's tables.
    return ascii::is_alnum(byte) || byte == '_';
  }

  bool holds(int anchor, size_t position) {
    const bool at_end = position == subject_.size();
    switch (anchor) {
      case 'A': return position == 0;
      case 'z': return at_end;
      case 'Z': return at_end || subject_.substr(position) == "\n";
      case '^': return position == 0 || (!at_end && subject_[position - 1] == '\n');
      case '$': return at_end || subject_[position] == '\n';
      default: return (is_word(position - 1) != is_word(position)) == (anchor == 'b');
    }
  }

  bool has(const ByteSet& set, size_t position) const {
    return set[static_cast<uint8_t>(subject_[position])];
  }

  bool is_inside_character(size_t position) const {
    return kMultibyte && position < subject_.size() && utf8::is_continuation(subject_[position]);
  }

  // Moves over at most `most` characters of the run's set, and returns their number.
  size_t advance(const Step& run, size_t& position, size_t most) const {
    size_t count = 0;
    for (; count < most && position < subject_.size() && has(run.set, position); ++count) {
      ++position;
      while (is_inside_character(position)) ++position;
    }
    return count;
  }

  // Once it has given up, every retry fails at once.
  bool retry(const Step* step, size_t position, int depth) {
    const auto passed = static_cast<int64_t>(groups_[0].begin - offset_);
    gave_up_ |= depth == kMaxDepth || ++work_ > kFirstAllowance + kAllowancePerByte * passed;
    return !gave_up_ && match(step, position, depth + 1);
  }

  bool match_greedy(const Step* run, size_t position, int depth) {
    if (advance(*run, position, run->least) < run->least) return false;
    size_t end = position;
    advance(*run, end, run->most - run->least);
    for (++end; end-- > position && !gave_up_;) {
      if (!is_inside_character(end) && retry(run + 1, end, depth)) return true;
    }
    return false;
  }

  bool match_lazy(const Step* run, size_t position, int depth) {
    if (advance(*run, position, run->least) < run->least) return false;
    for (size_t count = run->least; !retry(run + 1, position, depth); ++count) {
      if (gave_up_ || count == run->most || advance(*run, position, 1) == 0) return false;
    }
    return true;
  }

  bool match_with_edge(size_t& edge, const Step* next, size_t position, int depth) {
    const size_t before = std::exchange(edge, position);
    if (retry(next, position, depth)) return true;
    edge = before;
    return false;
  }

  bool match(const Step* step, size_t position, int depth) {
    for (;; ++step) {
      switch (step->operation) {
        case Operation::kPossessiveRun: {
          const size_t length = advance(*step, position, step->most);
          if (length < step->least) return false;
          work_ += static_cast<int64_t>(length);

          break;
        }
        case Operation::kGreedyRun: return match_greedy(step, position, depth);
        case Operation::kLazyRun: return match_lazy(step, position, depth);
        case Operation::kOpenGroup:
          return match_with_edge(groups_[step->operand].begin, step + 1, position, depth);
        case Operation::kCloseGroup:
          return match_with_edge(groups_[step->operand].end, step + 1, position, depth);
        case Operation::kPreferNext:
          if (retry(step + 1, position, depth)) return true;
          [[fallthrough]];
        case Operation::kJump: step += step->operand - 1; break;
        case Operation::kPreferJump:
          if (retry(step + step->operand, position, depth)) return true;
          break;
        case Operation::kAnchor:
          if (!holds(step->operand, position)) return false;
          break;
        case Operation::kMatch: groups_[0].end = position; return !gave_up_;
      }
    }
  }

  std::string_view subject_;
  size_t offset_;
  size_t group_count_;
  int64_t work_ = 0;
  bool gave_up_ = false;
  Span groups_[SimplePattern::kMaxGroups];
};

}  // namespace

std::optional<bool> SimplePattern::search(const Text& subject, size_t offset, Direction direction,
                                          Span* groups) const {
  if (direction == Direction::kBackward) return std::nullopt;
  const bool is_anchored = direction == Direction::kHere ||
                           (steps[0].operation == Operation::kAnchor && steps[0].operand == 'A');
  const size_t last_start = is_anchored ? offset : subject.size();
  if (subject.is_single_byte())
    return Matcher<false>(subject.bytes, group_count, offset).search(*this, last_start, groups);
  // Unicode folds some characters to ASCII letters, such as the Kelvin sign.
  if (ignores_case) return std::nullopt;
  return Matcher<true>(subject.bytes, group_count, offset).search(*this, last_start, groups);
}

}  // namespace rb
