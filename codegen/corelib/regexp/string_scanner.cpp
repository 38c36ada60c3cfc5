// StringScanner, for `require "strscan"`. Every offset is cut to fit the string when it is used,
// because the string may change under the scanner.
#include "corelib/hash/hash.h"
#include "corelib/regexp/match.h"

namespace rb {
namespace {

struct Scanner : Object {
  String* string_or_null;
  MatchData* match;  // Null unless the last attempt succeeded.
  size_t position;
  size_t previous_position;
  bool fixed_anchor;  // `\A` is the start of the string, rather than the position.

  String* string() const {
    String* current = load(string_or_null);
    if (current == nullptr) raise(eArgumentError, "uninitialized StringScanner object");
    return current;
  }
  std::string_view rest() const {
    const std::string_view bytes = string()->view();
    return bytes.substr(std::min(load(position), bytes.size()));
  }
  void forget_match() { __atomic_store_n(&match, nullptr, __ATOMIC_RELAXED); }
};

Class* eScanError;

enum class Advance : bool { kNo, kYes };
enum class Result : bool { kLength, kText };

// Returns what lies between the position and the end of the match.
Value attempt(Scanner* self, Value pattern, Direction direction, Advance advance, Result result) {
  const Value matcher = is<Regexp>(pattern) ? pattern : string_argument(pattern);
  String* string = self->string();
  const Text whole = string->text();
  const size_t position = load(self->position);
  self->forget_match();
  if (position > whole.size()) return kNil;
  const size_t base = self->fixed_anchor ? 0 : position;
  Search search(matcher, {whole.bytes.substr(base), whole.encoding, whole.content});
  if (!search.run(position - base, direction)) return kNil;

  MatchData* match = search.describe(string);
  for (size_t index = 0; index < match->group_count; ++index) {
    Span& group = match->groups()[index];
    if (match->matched(index)) group = {group.begin + base, group.end + base};
  }
  store(self, self->match, match);
  self->previous_position = position;
  const Span passed = {position, match->whole().end};
  if (advance == Advance::kYes) self->position = passed.end;
  return result == Result::kText ? string_from_span(whole, passed)
                                 : fixnum(static_cast<int64_t>(passed.size()));
}

template <Direction kDirection, Advance kAdvance, Result kResult>
Value scan(Scanner* self, Value pattern) {
  return attempt(self, pattern, kDirection, kAdvance, kResult);
}

template <Direction kDirection>
Value scan_full(Scanner* self, Value pattern, Value advance, Value as_text) {
  return attempt(self, pattern, kDirection, Advance{advance.truthy()}, Result{as_text.truthy()});
}

// Moves over some bytes as if a pattern had matched them. Null at the end.
String* take(Scanner* self, size_t size) {
  self->forget_match();
  if (self->rest().empty()) return nullptr;
  String* string = self->string();
  const Span span = {self->position, self->position + size};
  auto* match = allocate<MatchData>(cMatchData, sizeof(Span));
  match->subject = string;
  match->group_count = 1;
  match->groups()[0] = span;
  store(self, self->match, match);
  self->previous_position = span.begin;
  self->position = span.end;
  return match->group(0);
}

String* take_character(Scanner* self) {
  Text rest = self->string()->text();
  rest.bytes = self->rest();
  return take(self, rest.next(0));
}

Value peek_byte(Scanner* self) {
  const std::string_view rest = self->rest();
  return rest.empty() ? kNil : fixnum(static_cast<uint8_t>(rest[0]));
}

Value scan_integer(Scanner* self, Keywords options) {
  options.permit({"base"_sym});
  const Value base = options.get("base"_sym, fixnum(10));
  if (base != fixnum(10) && base != fixnum(16)) {
    raise(eArgumentError, "Unsupported integer base: %s, expected 10 or 16", inspect_cstr(base));
  }
  const Value pattern =
      regexp_literal(base == fixnum(10) ? R"([+-]?\d+)" : R"([+-]?(?:0x)?\h+)", 0);
  const Value digits = attempt(self, pattern, Direction::kHere, Advance::kYes, Result::kText);
  return digits.is_nil() ? kNil : send(digits, "to_i"_sym, base);
}

Scanner* move_to(Scanner* self, size_t position) {
  self->position = position;
  self->forget_match();
  return self;
}

Value set_string(Scanner* self, Value string) {
  store(self, self->string_or_null, string_argument(string));
  move_to(self, 0);
  return string;
}

int64_t set_position(Scanner* self, int64_t position) {
  const size_t size = self->string()->size();
  const size_t offset = position < 0 ? position + size : position;
  if (offset > size) raise(eRangeError, "index out of range");
  self->position = offset;
  return static_cast<int64_t>(offset);
}

Scanner* unscan(Scanner* self) {
  if (self->match == nullptr) raise(eScanError, "unscan failed: previous match record not exist");
  return move_to(self, self->previous_position);
}

String* peek(Scanner* self, int64_t size) {
  if (size < 0) raise(eArgumentError, "negative string size (or size too big)");
  return string_from_slice(self->string()->text(), self->position, size);
}

Value at_line_start(Scanner* self) {
  const std::string_view bytes = self->string()->view();
  const size_t position = load(self->position);
  return position > bytes.size() ? kNil : boolean(position == 0 || bytes[position - 1] == '\n');
}

// Nil without a match, and otherwise what MatchData's method of the same name returns.
Value call_on_match(Value self, Args args, Proc*, const Method* method) {
  MatchData* match = load(cast<Scanner>(self)->match);
  return match == nullptr ? kNil : send_args(match, method->name, args);
}

String* inspect_scanner(Scanner* self) {
  constexpr size_t kContext = 5;
  const std::string_view bytes = self->string()->view();
  const size_t position = load(self->position);
  StringBuilder out;
  out.append("#<");
  out.append(class_name_of(self));
  if (position >= bytes.size()) {
    out.append(" fin>");
    return out.finish();
  }
  const auto append_context = [&](std::string_view before, std::string_view text,
                                  std::string_view after) {
    StringBuilder context(Encoding::kBinary);
    for (const std::string_view part : {before, text, after}) context.append(part);
    out.append(' ');
    out.append_inspect(context.finish());
  };
  out.append(' ');
  out.append_integer(static_cast<int64_t>(position));
  out.append('/');
  out.append_integer(static_cast<int64_t>(bytes.size()));
  const size_t shown = std::min(position, kContext);
  if (position > 0)
    append_context(position > kContext ? "..." : "", bytes.substr(position - shown, shown), "");
  out.append(" @");
  append_context("", bytes.substr(position, kContext),
                 bytes.size() - position > kContext ? "..." : "");
  out.append('>');
  return out.finish();
}

void define_scanning(Class* klass) {
  using enum Direction;
  def(klass, "scan", scan<kHere, Advance::kYes, Result::kText>);
  def(klass, "skip", scan<kHere, Advance::kYes, Result::kLength>);
  def(klass, "check", scan<kHere, Advance::kNo, Result::kText>);
  def(klass, "match?", scan<kHere, Advance::kNo, Result::kLength>);
  def(klass, "scan_full", scan_full<kHere>);
  def(klass, "scan_until", scan<kForward, Advance::kYes, Result::kText>);
  def(klass, "skip_until", scan<kForward, Advance::kYes, Result::kLength>);
  def(klass, "check_until", scan<kForward, Advance::kNo, Result::kText>);
  def(klass, "exist?", scan<kForward, Advance::kNo, Result::kLength>);
  def(klass, "search_full", scan_full<kForward>);
  def(klass, "scan_integer", scan_integer);
  def(klass, "getch", take_character);
  def(klass, "get_byte", [](Scanner* self) { return take(self, 1); });
  def(klass, "scan_byte", [](Scanner* self) {
    const Value byte = peek_byte(self);
    take(self, 1);
    return byte;
  });
  def(klass, "peek", peek);
  def(klass, "peek_byte", peek_byte);
  def(klass, "unscan", unscan);
}

void define_match_readers(Class* klass) {
  for (const char* name : {"[]", "captures", "values_at", "size", "pre_match", "post_match"}) {
    binding::add_native(klass, name, binding::Placement::kPublic, call_on_match, nullptr, -1);
  }
  def(klass, "named_captures", [](Scanner* self) {
    MatchData* match = load(self->match);
    return match == nullptr ? new_hash() : send(match, "named_captures"_sym);
  });
  def(klass, "matched", [](Scanner* self) { return match_group(load(self->match), 0); });
  def(klass, "matched?", [](Scanner* self) { return self->match != nullptr; });
  def(klass, "matched_size", [](Scanner* self) {
    MatchData* match = load(self->match);
    return match == nullptr ? kNil : fixnum(static_cast<int64_t>(match->whole().size()));
  });
}

void define_positions(Class* klass) {
  def(klass, {"pos", "pointer"}, [](Scanner* self) { return self->position; });
  def(klass, {"pos=", "pointer="}, set_position);
  def(klass, "charpos", [](Scanner* self) {
    const Text text = self->string()->text();
    return text.index_at(std::min(load(self->position), text.size()));
  });
  def(klass, "reset", [](Scanner* self) { return move_to(self, 0); });
  def(klass, "terminate", [](Scanner* self) { return move_to(self, self->string()->size()); });
  def(klass, {"beginning_of_line?", "bol?"}, at_line_start);
  def(klass, "eos?", [](Scanner* self) { return self->rest().empty(); });
  def(klass, "rest?", [](Scanner* self) { return !self->rest().empty(); });
  def(klass, "rest_size", [](Scanner* self) { return self->rest().size(); });
  def(klass, "rest",
      [](Scanner* self) { return string_from_slice(self->string()->text(), self->position); });
}

}  // namespace

void define_string_scanner() {
  Class* klass = define_class<Scanner>("StringScanner", cObject);
  eScanError = define_class("Error", eStandardError, klass);
  def(klass, "initialize", [](Scanner* self, Value string, Optional, Keywords options) {
    set_string(self, string);
    self->fixed_anchor = options.get("fixed_anchor"_sym).truthy();
  });
  def(klass, "initialize_copy", [](Scanner* self, Scanner* original) {
    store(self, self->string_or_null, original->string());
    store(self, self->match, load(original->match));
    self->position = original->position;
    self->previous_position = original->previous_position;
    self->fixed_anchor = original->fixed_anchor;
  });
  def(klass, "string", [](Scanner* self) { return self->string(); });
  def(klass, "string=", set_string);
  def(klass, {"<<", "concat"}, [](Scanner* self, Value more) {
    string_append(self->string(), string_argument(more));
    return self;
  });
  def(klass, "fixed_anchor?", [](Scanner* self) { return self->fixed_anchor; });
  def(klass, "inspect", inspect_scanner);
  define_scanning(klass);
  define_match_readers(klass);
  define_positions(klass);
}

}  // namespace rb
