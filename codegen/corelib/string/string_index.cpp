// Reading and replacing parts of a String by position: `[]`, `[]=`, `insert` and the byte forms.
#include <optional>

#include "corelib/numeric/integer.h"
#include "corelib/range/range.h"
#include "corelib/regexp/match.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

Span span_of(const Text& text, Slice characters) {
  const size_t begin = text.advance(0, characters.start);
  return {begin, text.advance(begin, characters.count)};
}

// It counts the characters only for a negative start.
std::optional<Span> counted_span(const Text& text, int64_t start, int64_t count) {
  if (start < 0) start += static_cast<int64_t>(text.length());
  if (start < 0 || count < 0) return std::nullopt;
  const Span span = span_of(text, {start, count});
  if (span.begin == text.size() && static_cast<size_t>(start) > text.length()) return std::nullopt;
  return span;
}

std::optional<Span> range_span(const Text& text, Range* range) {
  Slice characters;
  if (!range_slice(range, static_cast<int64_t>(text.length()), &characters)) return std::nullopt;
  return span_of(text, characters);
}

std::optional<Span> character_span(const Text& text, int64_t index) {
  const std::optional<Span> span = counted_span(text, index, 1);
  return span && span->size() > 0 ? span : std::nullopt;
}

std::optional<Span> substring_span(const Text& text, Value substring) {
  const Text needle = compatible_text(text, substring);
  const size_t found = text.find(needle.bytes);
  if (found == Text::kNotFound) return std::nullopt;
  return Span{found, found + needle.size()};
}

std::optional<Span> group_span(String* self, Value regexp, Optional group) {
  MatchData* match = search_and_remember(regexp, self);
  if (match == nullptr) return std::nullopt;
  const int64_t index = group.given() ? match->group_index(*group) : 0;
  // Counting from the end does not reach the whole match.
  const bool wraps_to_whole = index == 0 && group.value.is_fixnum() && *group != fixnum(0);
  if (wraps_to_whole || !match->matched(index)) return std::nullopt;
  return match->groups()[index];
}

// What `self[selector]` or `self[selector, second]` refers to.
std::optional<Span> selected_span(String* self, Value selector, Optional second) {
  if (is<Regexp>(selector)) return group_span(self, selector, second);
  if (second.given()) {
    const int64_t start = to_int64(selector);
    const int64_t count = to_int64(*second);
    return counted_span(self->text(), start, count);
  }
  if (is<String>(selector)) return substring_span(self->text(), selector);
  if (is<Range>(selector)) return range_span(self->text(), as<Range>(selector));
  const int64_t index = to_int64(selector);
  return character_span(self->text(), index);
}

[[gnu::noinline]] String* selected_string(String* self, Value selector, Optional second) {
  const std::optional<Span> span = selected_span(self, selector, second);
  return span ? string_substring(self, span->begin, span->size()) : nullptr;
}

String* element(String* self, Value selector, Optional second) {
  if (selector.is_fixnum() && !second.given()) {
    const Text text = self->text();
    const auto index = static_cast<size_t>(selector.as_fixnum());
    if (text.is_single_byte() && index < text.size()) {
      return string_new({&text.bytes[index], 1}, text.encoding);
    }
  }
  return selected_string(self, selector, second);
}

String* cut_out(String* self, Value selector, Optional second) {
  check_frozen(self);
  const std::optional<Span> span = selected_span(self, selector, second);
  if (!span) return nullptr;
  String* removed = string_from_span(self->text(), *span);
  string_splice(self, span->begin, span->size(), {});
  return removed;
}

Span writable_counted_span(const Text& text, int64_t start, int64_t count) {
  if (count < 0) raise(eIndexError, "negative length %ld", count);
  const std::optional<Span> span = counted_span(text, start, count);
  if (!span) raise(eIndexError, "index %ld out of string", start);
  return *span;
}

Span writable_range_span(const Text& text, Value range) {
  const std::optional<Span> span = range_span(text, cast<Range>(range));
  if (!span) raise(eRangeError, "%s out of range", inspect_cstr(range));
  return *span;
}

Span writable_group_span(String* self, Value regexp, Optional group) {
  MatchData* match = search_and_remember(regexp, self);
  if (match == nullptr) raise(eIndexError, "regexp not matched");
  const int64_t index = group.given() ? match->group_index(*group) : 0;
  if (index < 0 || static_cast<size_t>(index) >= match->group_count) {
    raise(eIndexError, "index %s out of regexp", to_s_cstr(*group));
  }
  if (!match->matched(index)) raise(eIndexError, "regexp group %ld not matched", index);
  return match->groups()[index];
}

Span writable_span(String* self, Value selector, Optional second) {
  if (is<Regexp>(selector)) return writable_group_span(self, selector, second);
  if (!second.given() && is<Range>(selector)) return writable_range_span(self->text(), selector);
  if (!second.given() && is<String>(selector)) {
    const std::optional<Span> span = substring_span(self->text(), selector);
    if (!span) raise(eIndexError, "string not matched");
    return *span;
  }
  const int64_t start = to_int64(selector);
  const int64_t count = second.given() ? to_int64(*second) : 1;
  return writable_counted_span(self->text(), start, count);
}

Value assign(String* self, Value selector, Value second, Optional third) {
  const Value replacement = third.value_or(second);
  const Span span = writable_span(self, selector, {third.given() ? second : kUndef});
  replace_span(self, span, string_argument(replacement));
  return replacement;
}

String* insert(String* self, int64_t index, Value other) {
  const String* inserted = string_argument(other);
  const Text text = self->text();
  const Span place = index == -1 ? Span{text.size(), text.size()}
                                 : writable_counted_span(text, index < 0 ? index + 1 : index, 0);
  replace_span(self, place, inserted);
  return self;
}

// The same bytes, each a character of its own.
Text as_bytes(const String* string) { return {string->view(), Encoding::kBinary, Content::kValid}; }

String* byte_slice(String* self, Value selector, Optional count) {
  std::optional<Span> span;
  if (count.given()) {
    const int64_t start = to_int64(selector);
    span = counted_span(as_bytes(self), start, to_int64(*count));
  } else if (is<Range>(selector)) {
    span = range_span(as_bytes(self), as<Range>(selector));
  } else {
    span = character_span(as_bytes(self), to_int64(selector));
  }
  return span ? string_substring(self, span->begin, span->size()) : nullptr;
}

// From a Range, or a start and a count.
Span byte_span_on_boundaries(const String* string, Args selector) {
  const Span span =
      selector.size() == 1
          ? writable_range_span(as_bytes(string), selector[0])
          : writable_counted_span(as_bytes(string), to_int64(selector[0]), to_int64(selector[1]));
  require_boundary(string->text(), span.begin);
  require_boundary(string->text(), span.end);
  return span;
}

String* byte_splice(String* self, Args args) {
  check_arity(args.size(), 2, 5);
  if (args.size() == 4) {
    raise(eArgumentError, "wrong number of arguments (given %zu, expected 2, 3, or 5)",
          args.size());
  }
  const size_t selector_size = args.size() == 2 || (args.size() == 3 && is<Range>(args[0])) ? 1 : 2;
  const Span span = byte_span_on_boundaries(self, {args.values, selector_size});
  String* source = string_argument(args[selector_size]);
  if (args.size() > selector_size + 1) {
    const Span part = byte_span_on_boundaries(source, args.drop(selector_size + 1));
    source = string_from_span(source->text(), part);
  }
  replace_span(self, span, source);
  return self;
}

Value get_byte(String* self, int64_t index) {
  const std::string_view bytes = self->view();
  const size_t offset = index < 0 ? index + bytes.size() : index;
  return offset < bytes.size() ? fixnum(static_cast<uint8_t>(bytes[offset])) : kNil;
}

Value set_byte(String* self, int64_t index, Value number) {
  const auto byte =
      static_cast<char>(integer_low_bits(number.is_fixnum() ? number : to_int(number)));
  const size_t size = self->size();
  const size_t offset = index < 0 ? index + size : index;
  if (offset >= size) raise(eIndexError, "index %ld out of string", index);
  string_splice(self, offset, 1, {&byte, 1});
  return number;
}

}  // namespace

void require_boundary(const Text& text, size_t offset) {
  if (!text.is_boundary(offset)) {
    raise(eIndexError, "offset %zu does not land on character boundary", offset);
  }
}

void replace_span(String* string, Span span, const String* replacement) {
  const Text inserted = replacement->text();
  if (inserted.encoding != string->encoding()) {
    string_set_encoding(string, common_encoding(string->text(), inserted));
  }
  string_splice(string, span.begin, span.size(), inserted.bytes);
}

void define_string_indexing() {
  def(cString, {"[]", "slice"}, element);
  def(cString, "[]=", assign);
  def(cString, "slice!", cut_out);
  def(cString, "insert", insert);
  def(cString, "chr", [](String* self) {
    const Text text = self->text();
    return string_from_slice(text, 0, text.advance(0, 1));
  });
  def(cString, "byteslice", byte_slice);
  def(cString, "bytesplice", byte_splice);
  def(cString, "getbyte", get_byte);
  def(cString, "setbyte", set_byte);
}

}  // namespace rb
