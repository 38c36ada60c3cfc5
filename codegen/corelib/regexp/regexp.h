// Regexp and MatchData, as generated code and the rest of corelib see them.
//
// A method that sets `$~` puts it in the fiber's `last_match`. Compiled code that reads `$~` copies
// it from there to its own frame.
#pragma once

#include <string_view>

#include "corelib/object/control.h"

namespace rb {

struct Regexp;
struct MatchData;
struct String;

// Regexp::IGNORECASE and its kin, which are also the flags i, x, m, u and n.
enum RegexpOption : int {
  kRegexpIgnoreCase = 1,
  kRegexpExtended = 2,
  kRegexpMultiline = 4,
  kRegexpFixedEncoding = 16,
  kRegexpNoEncoding = 32,
};

// A frozen Regexp, as a literal gives. Raises RegexpError.
Value regexp_literal(std::string_view source, int options);
bool is_regexp(Value value);

inline Value last_match() { return fiber_state()->last_match; }
inline void set_last_match(Value match) {
  FiberState* state = fiber_state();
  store(state, state->last_match, match);
}

// `match` is a MatchData or nil, which gives nil.
Value match_group(Value match, int64_t index);     // $& is 0, then $1, $2, ...
Value match_named_group(Value match, Value name);  // For `/(?<name>.)/ =~ text`; a Symbol.
Value match_before(Value match);                   // $`
Value match_after(Value match);                    // $'
Value match_last_group(Value match);               // $+

}  // namespace rb
