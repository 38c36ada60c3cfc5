// Translates a pattern into a SimplePattern's steps, or declines it. Syntax errors are Oniguruma's
// to report, so whatever is unusual is simply declined.
#include <charconv>

#include "corelib/regexp/regexp.h"
#include "corelib/regexp/simple_pattern.h"

namespace rb {
namespace {

using Operation = SimplePattern::Operation;
using Step = SimplePattern::Step;
using Steps = std::vector<Step>;

constexpr size_t kMaxSourceSize = 400;
constexpr int kMaxNesting = 8;

ByteSet bytes_between(unsigned first, unsigned last) {
  ByteSet set;
  for (unsigned byte = first; byte <= last; ++byte) set[byte] = true;
  return set;
}

ByteSet only(char byte) { return ByteSet().set(static_cast<uint8_t>(byte)); }

ByteSet in_either_case(ByteSet set) {
  for (char lower = 'a'; lower <= 'z'; ++lower) {
    const char upper = ascii::to_upper(lower);
    set[lower] = set[upper] = set[lower] || set[upper];
  }
  return set;
}

// `\d`, `\W` and their kin.
std::optional<ByteSet> class_for_escape(char letter) {
  ByteSet set = bytes_between('0', '9');
  switch (ascii::to_lower(letter)) {
    case 'd': break;
    case 'h': set |= in_either_case(bytes_between('a', 'f')); break;
    case 'w': set |= in_either_case(bytes_between('a', 'z')) | only('_'); break;
    case 's': set = bytes_between('\t', '\r') | only(' '); break;
    default: return std::nullopt;
  }
  return ascii::is_upper(letter) ? ~set : set;
}

std::optional<char> byte_for_escape(char letter) {
  if (!ascii::is_alnum(letter)) return letter;
  const size_t index = std::string_view("tnvfr").find(letter);
  return index == std::string_view::npos ? std::nullopt : std::optional("\t\n\v\f\r"[index]);
}

bool is_run(const Step& step) { return step.operation <= Operation::kPossessiveRun; }
int length_of(const Steps& steps) { return static_cast<int>(steps.size()); }
void extend(Steps& steps, const Steps& more) {
  steps.insert(steps.end(), more.begin(), more.end());
}

// What the steps from one on can consume first.
struct Lookout {
  ByteSet bytes;
  bool may_consume_nothing = false;

  Lookout(const Steps& steps, size_t start) {
    std::vector<bool> seen(steps.size());
    for (std::vector<size_t> pending = {start}; !pending.empty();) {
      const size_t index = pending.back();
      pending.pop_back();
      may_consume_nothing |= index == steps.size();
      if (index == steps.size() || seen[index]) continue;
      seen[index] = true;
      const Step& step = steps[index];
      bytes |= step.set;
      if (step.operation >= Operation::kPreferNext && step.operation <= Operation::kJump) {
        pending.push_back(index + step.operand);
      }
      if (step.operation != Operation::kJump && step.least == 0) pending.push_back(index + 1);
    }
  }
};

class Compiler {
 public:
  Compiler(std::string_view source, int options, bool has_named_groups)
      : rest_(source), options_(options), has_named_groups_(has_named_groups) {}

  std::optional<SimplePattern> run() {
    Steps steps = alternatives(0);
    if (declined_ || !rest_.empty() || group_count_ > SimplePattern::kMaxGroups)
      return std::nullopt;
    steps.push_back({Operation::kMatch});
    // Giving bytes back cannot help a run if what follows it cannot start with them.
    for (size_t index = 0; index < steps.size(); ++index) {
      Step& step = steps[index];
      if (!is_run(step)) continue;
      const Lookout next(steps, index + 1);
      const bool never_gives_back = !next.may_consume_nothing && (next.bytes & step.set).none();
      if (step.least == step.most ||
          (step.operation == Operation::kGreedyRun && never_gives_back)) {
        step.operation = Operation::kPossessiveRun;
      }
    }
    const Lookout first(steps, 0);
    return SimplePattern{std::move(steps),
                         first.may_consume_nothing ? ByteSet().set() : first.bytes, group_count_,
                         ignores_case_};
  }

 private:
  // Ends the parse, since every loop stops at the end of the source.
  Steps decline() {
    declined_ = true;
    rest_ = {};
    return {};
  }

  char take() {
    if (rest_.empty()) {
      decline();
      return '\0';
    }
    const char next = rest_[0];
    rest_.remove_prefix(1);
    return next;
  }

  bool take_if(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool at_any_of(std::string_view characters) const {
    return !rest_.empty() && characters.find(rest_[0]) != std::string_view::npos;
  }

  void skip_layout() {
    while ((options_ & kRegexpExtended) != 0 && at_any_of(" \t\n\r\f#")) {
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    }
  }

  Steps alternatives(int nesting) {
    Steps steps;
    std::vector<int> exits;
    while (true) {
      Steps branch;
      for (skip_layout(); !rest_.empty() && !at_any_of("|)"); skip_layout())
        extend(branch, quantified(atom(nesting)));
      const bool more = take_if("|");
      if (more) steps.push_back({Operation::kPreferNext, length_of(branch) + 2});
      extend(steps, branch);
      if (!more) break;
      exits.push_back(length_of(steps));
      steps.push_back({Operation::kJump});
    }
    for (const int exit : exits) steps[exit].operand = length_of(steps) - exit;
    return steps;
  }

  ByteSet folded(const ByteSet& set) {
    if ((options_ & kRegexpIgnoreCase) == 0) return set;
    ignores_case_ = true;
    return in_either_case(set);
  }

  static Steps one_of(const ByteSet& set) { return {{Operation::kGreedyRun, 0, 1, 1, set}}; }

  Steps atom(int nesting) {
    if (at_any_of("*+?{")) return decline();
    switch (const char next = take()) {
      case '(': return nesting < kMaxNesting ? group(nesting + 1) : decline();
      case '[': return bracket();
      case '.': return one_of((options_ & kRegexpMultiline) != 0 ? ByteSet().set() : ~only('\n'));
      case '^':
      case '$': return {{Operation::kAnchor, next}};
      case '\\': break;
      default: return one_of(folded(only(next)));
    }
    if (at_any_of("AzZbB")) return {{Operation::kAnchor, take()}};
    const char letter = take();
    if (const std::optional<ByteSet> set = class_for_escape(letter)) return one_of(*set);
    const std::optional<char> byte = byte_for_escape(letter);
    return byte ? one_of(only(*byte)) : decline();
  }

  uint8_t bracket_byte() {
    if (at_any_of("[]") || rest_.starts_with("&&")) decline();
    const std::optional<char> byte = take_if("\\") ? byte_for_escape(take()) : take();
    if (!byte) decline();
    return byte.value_or('\0');
  }

  Steps bracket() {
    const bool negated = take_if("^");
    const auto at_range = [&] { return rest_.starts_with('-') && !rest_.starts_with("-]"); };
    ByteSet set;
    do {
      const std::optional<ByteSet> named =
          rest_.size() > 1 && rest_[0] == '\\' ? class_for_escape(rest_[1]) : std::nullopt;
      if (named) {
        rest_.remove_prefix(2);
        set |= *named;
      } else {
        const uint8_t first = bracket_byte();
        set |= bytes_between(first, at_range() && take_if("-") ? bracket_byte() : first);
      }
      if (at_range()) return decline();
    } while (!declined_ && !take_if("]"));
    return one_of(negated ? ~folded(set) : folded(set));
  }

  // The `i-mx:` of `(?i-mx:...)`.
  void take_options() {
    for (bool enable = true; !declined_ && !take_if(":");) {
      const char letter = take();
      const int option = letter == 'i'   ? kRegexpIgnoreCase
                         : letter == 'x' ? kRegexpExtended
                         : letter == 'm' ? kRegexpMultiline
                                         : 0;
      if (option == 0 && letter != '-') decline();
      enable = enable && letter != '-';
      options_ = enable ? options_ | option : options_ & ~option;
    }
  }

  Steps group(int nesting) {
    const int outer_options = options_;
    bool captures = !has_named_groups_;
    if (take_if("?<")) {
      if (at_any_of("=!")) return decline();
      while (!declined_ && !take_if(">")) take();
      captures = true;
    } else if (take_if("?")) {
      take_options();
      captures = false;
    }
    const auto index = static_cast<int>(captures ? group_count_++ : 0);
    Steps steps = alternatives(nesting);
    options_ = outer_options;
    if (!take_if(")")) return decline();
    if (captures) {
      steps.insert(steps.begin(), {Operation::kOpenGroup, index});
      steps.push_back({Operation::kCloseGroup, index});
    }
    return steps;
  }

  std::optional<size_t> take_count() {
    size_t count = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), count);
    rest_.remove_prefix(end - rest_.begin());
    return error == std::errc() ? std::optional(count) : std::nullopt;
  }

  Steps quantified(Steps body) {
    skip_layout();
    if (!at_any_of("*+?{")) return body;
    const char mark = take();
    size_t least = mark == '+' ? 1 : 0;
    size_t most = mark == '?' ? 1 : SIZE_MAX;
    Operation manner = Operation::kGreedyRun;
    if (mark == '{') {
      least = take_count().value_or(SIZE_MAX);
      most = take_if(",") ? take_count().value_or(SIZE_MAX) : least;
      if (least == SIZE_MAX || least > most || !take_if("}")) return decline();
    } else if (at_any_of("?+")) {
      manner = take() == '?' ? Operation::kLazyRun : Operation::kPossessiveRun;
    }
    if (body.size() == 1 && is_run(body[0]) && body[0].least == 1 && body[0].most == 1) {
      return {{manner, 0, least, most, body[0].set}};
    }
    // An empty iteration has rules of its own.
    if (mark == '{' || manner == Operation::kPossessiveRun || Lookout(body, 0).may_consume_nothing)
      return decline();
    const bool greedy = manner == Operation::kGreedyRun;
    if (most > 1)
      body.push_back({greedy ? Operation::kPreferJump : Operation::kPreferNext, -length_of(body)});
    if (least == 0)
      body.insert(body.begin(),
                  {greedy ? Operation::kPreferNext : Operation::kPreferJump, length_of(body) + 1});
    return body;
  }

  std::string_view rest_;
  int options_;
  bool has_named_groups_;
  size_t group_count_ = 1;
  bool ignores_case_ = false;
  bool declined_ = false;
};

}  // namespace

std::optional<SimplePattern> SimplePattern::compile(std::string_view source, int options,
                                                    bool has_named_groups) {
  if (source.size() > kMaxSourceSize || !ascii::is_ascii(source)) return std::nullopt;
  return Compiler(source, options, has_named_groups).run();
}

}  // namespace rb
