// Pattern: a regexp's source and Oniguruma's programs for it. This is the only part of corelib that
// runs Oniguruma's compiler and matcher.
#pragma once

#include "corelib/string/internal.h"

struct re_pattern_buffer;

namespace rb {

// Where a match may start, relative to a byte offset.
enum class Direction { kForward, kBackward, kHere };

// Both ends of the Span of a group that took no part in a match.
inline constexpr size_t kUnmatched = SIZE_MAX;

struct NamedGroup {
  Value name;  // A Symbol.
  int64_t index;
};

struct Programs;

// A traced record. It is immutable, and Regexps with the same source may share it.
struct Pattern {
  String* source;  // Frozen.
  int options;     // RegexpOption flags.
  bool needs_unicode;
  size_t group_count;                   // With the whole match.
  FixedList<NamedGroup>* named_groups;  // By index; a name may occur more than once.
  Programs* programs;                   // Outside the heap; a finalizer frees it.

  Encoding encoding() const;
  // Raises unless the subject is valid, and in an encoding that the pattern can match.
  void check_subject(const Text& subject) const;
  // Fills `group_count` Spans if it succeeds. A long search polls.
  bool search(const Text& subject, size_t offset, Direction direction, Span* groups) const;
};

// Raises RegexpError.
Pattern* compile_pattern(const Text& source, int options);

// Makes the cache of recent patterns a root.
void init_patterns();

}  // namespace rb
