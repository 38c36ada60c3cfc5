// The layouts of Regexp and MatchData, and searching; for corelib/string and corelib/regexp.
#pragma once

#include "corelib/regexp/pattern.h"
#include "corelib/regexp/regexp.h"

namespace rb {

extern Class* cMatchData;

struct Regexp : HeapObject {
  Pattern* pattern_or_null;

  // Raises TypeError before `initialize`.
  Pattern* pattern() const;
};

// Immutable. A Span for each group follows.
struct MatchData : HeapObject {
  String* subject;  // Frozen.
  Value matcher;    // A Regexp, or the String that was searched for.
  size_t group_count;

  Span* groups() { return reinterpret_cast<Span*>(this + 1); }
  Span whole() { return groups()[0]; }
  bool matched(size_t index) { return index < group_count && groups()[index].begin != kUnmatched; }
  // Null if there is no such group or it did not take part.
  String* group(size_t index) {
    return matched(index) ? string_from_span(subject->text(), groups()[index]) : nullptr;
  }
  // The number of characters before a byte offset.
  size_t index_at(size_t offset) const {
    const Text text = subject->text();
    return text.index_at(std::min(offset, text.size()));
  }
  // Of the last group with that name that took part, or else of the last with it; else -1.
  int64_t find_named_group(Value name);
  // From a Symbol, a String or an Integer, which may count from the end. The result may be out of
  // range. Raises IndexError for an unknown name.
  int64_t group_index(Value reference);
};

// Raises RegexpError.
Regexp* regexp_new(const Text& source, int options = 0);
// A Regexp as it is, and a String as the source of one.
Regexp* to_regexp(Value value);
String* regexp_quote(const Text& text);
// Regexp#match?
bool regexp_matches(Regexp* regexp, Value subject, Optional position);

// One search, with its results on the stack: no MatchData is made unless it is asked for.
class Search {
 public:
  // `matcher` is a Regexp, or a String to be found as it is.
  Search(Value matcher, const Text& subject);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  // `offset` is at most the subject's size. A failure leaves the last results alone.
  bool run(size_t offset, Direction direction = Direction::kForward);

  size_t group_count() const { return group_count_; }
  bool has_named_groups() const { return pattern_ != nullptr && pattern_->named_groups->size > 0; }
  bool matched(size_t index) const {
    return index < group_count_ && groups_[index].begin != kUnmatched;
  }
  Span group(size_t index) const { return groups_[index]; }
  Span whole() const { return groups_[0]; }
  // Where to go on from, so that an empty match is not found again. It may be past the end.
  size_t resume_offset() const {
    return whole().size() == 0 ? subject_.next(whole().end) : whole().end;
  }

  // `subject` holds the text that was searched.
  MatchData* to_match_data(String* subject) const { return describe(string_frozen(subject)); }
  // The same without the frozen copy, for a MatchData that Ruby code will not see.
  MatchData* describe(String* subject) const;

 private:
  static constexpr size_t kInlineGroups = 10;

  bool run_literal(size_t offset, Direction direction);

  Value matcher_;
  Text subject_;
  Pattern* pattern_ = nullptr;
  size_t group_count_ = 1;
  Span* groups_ = inline_groups_;
  Span inline_groups_[kInlineGroups];
};

// Searches and sets `$~`, which it returns; null if there is no match.
MatchData* search_and_remember(Value matcher, String* subject, size_t offset = 0,
                               Direction direction = Direction::kForward);

// A Regexp, or else the result of `to_str`. Raises TypeError for anything else.
Value to_matcher(Value value);

// An Array of the names of the groups, each once.
Array* group_names(const Pattern* pattern);

// Each defines the methods of one file.
void define_match_data();
void define_substitution();
void define_string_scanner();

}  // namespace rb
