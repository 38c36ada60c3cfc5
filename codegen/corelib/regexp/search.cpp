// Search, which finds a Regexp or a plain String in the same way.
#include <algorithm>

#include "corelib/regexp/match.h"

namespace rb {

Search::Search(Value matcher, const Text& subject) : matcher_(matcher), subject_(subject) {
  if (!is<Regexp>(matcher)) {
    compatible_text(subject, matcher);
    return;
  }
  pattern_ = as<Regexp>(matcher)->pattern();
  pattern_->check_subject(subject);
  group_count_ = pattern_->group_count;
  if (group_count_ > kInlineGroups) {
    groups_ = static_cast<Span*>(allocate_untraced(group_count_ * sizeof(Span)));
  }
}

bool Search::run(size_t offset, Direction direction) {
  if (pattern_ == nullptr) return run_literal(offset, direction);
  return pattern_->search(subject_, offset, direction, groups_);
}

bool Search::run_literal(size_t offset, Direction direction) {
  const std::string_view needle = as<String>(matcher_)->view();
  size_t found = offset;
  if (direction == Direction::kForward) {
    found = subject_.find(needle, offset);
  } else if (direction == Direction::kBackward) {
    found = subject_.rfind(needle, offset);
  } else if (!subject_.bytes.substr(offset).starts_with(needle)) {
    return false;
  }
  if (found == Text::kNotFound) return false;
  groups_[0] = {found, found + needle.size()};
  return true;
}

MatchData* Search::describe(String* subject) const {
  auto* match = allocate<MatchData>(cMatchData, group_count_ * sizeof(Span));
  match->subject = subject;
  match->matcher = matcher_;
  match->group_count = group_count_;
  std::copy_n(groups_, group_count_, match->groups());
  return match;
}

MatchData* search_and_remember(Value matcher, String* subject, size_t offset, Direction direction) {
  const Text text = subject->text();
  Search search(matcher, text);
  const bool found = offset <= text.size() && search.run(offset, direction);
  MatchData* match = found ? search.to_match_data(subject) : nullptr;
  set_last_match(match);
  return match;
}

Value to_matcher(Value value) {
  if (is<Regexp>(value) || is<String>(value)) return value;
  const Value string = try_convert(value, cString, "to_str"_sym);
  if (string.is_nil()) raise_wrong_type(value, "Regexp");
  return string;
}

}  // namespace rb
