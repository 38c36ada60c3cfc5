// The class Regexp, and the global variables that show the last match.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"
#include "corelib/object/global.h"
#include "corelib/regexp/match.h"
#include "corelib/string/escape.h"

namespace rb {
namespace {

struct OptionLetter {
  char letter;
  RegexpOption option;
};
constexpr OptionLetter kOptionLetters[] = {
    {'m', kRegexpMultiline}, {'i', kRegexpIgnoreCase}, {'x', kRegexpExtended}};
constexpr int kLetterOptions = kRegexpMultiline | kRegexpIgnoreCase | kRegexpExtended;
constexpr int kAllOptions = kLetterOptions | kRegexpFixedEncoding | kRegexpNoEncoding;

// Takes option letters off the front of `letters`.
int take_options(std::string_view& letters) {
  int options = 0;
  for (; !letters.empty(); letters.remove_prefix(1)) {
    int option = 0;
    for (const OptionLetter& known : kOptionLetters) {
      if (known.letter == letters[0]) option = known.option;
    }
    if (option == 0) break;
    options |= option;
  }
  return options;
}

void append_options(StringBuilder& out, int options) {
  for (const OptionLetter& known : kOptionLetters) {
    if ((options & known.option) != 0) out.append(known.letter);
  }
}

int to_options(Value value) {
  if (value.is_fixnum()) return static_cast<int>(value.as_fixnum() & kAllOptions);
  if (!is<String>(value)) return value.truthy() ? kRegexpIgnoreCase : 0;
  std::string_view letters = as<String>(value)->view();
  const int options = take_options(letters);
  if (!letters.empty()) raise(eArgumentError, "unknown regexp option: %s", to_s_cstr(value));
  return options;
}

void initialize(Regexp* self, Value source, Optional options) {
  check_frozen(self);
  if (self->pattern_or_null != nullptr) raise(eTypeError, "already initialized regexp");
  Pattern* pattern = is<Regexp>(source) ? as<Regexp>(source)->pattern()
                                        : compile_pattern(string_argument(source)->text(),
                                                          to_options(options.value_or(kNil)));
  store(self, self->pattern_or_null, pattern);
}

// As between the slashes of a literal.
void append_source(StringBuilder& out, std::string_view source) {
  for (size_t i = 0; i < source.size(); ++i) {
    const auto byte = static_cast<uint8_t>(source[i]);
    if (byte == '\\' && i + 1 < source.size()) {
      out.append(source.substr(i++, 2));
    } else if (byte == '/') {
      out.append("\\/");
    } else if (byte <= INT8_MAX && !ascii::is_print(byte) && !ascii::is_space(byte)) {
      append_hex(out, "\\x", byte, 2);
    } else {
      out.append(source[i]);
    }
  }
}

String* inspect_regexp(Regexp* self) {
  if (self->pattern_or_null == nullptr) return default_to_s(self);
  const Pattern* pattern = self->pattern();
  StringBuilder out(pattern->encoding());
  out.append('/');
  append_source(out, pattern->source->view());
  out.append('/');
  append_options(out, pattern->options);
  if ((pattern->options & kRegexpNoEncoding) != 0) out.append('n');
  return out.finish();
}

bool compiles(std::string_view source, int options) {
  const auto compile = [&] { return regexp_literal(source, options); };
  return !rescue(eRegexpError, compile, [](Value) { return kNil; }).is_nil();
}

// If the whole source is `(?on-off:...)`, the group's options take the place of the outer ones.
void unwrap_option_group(std::string_view& source, int& options) {
  if (!source.starts_with("(?") || !source.ends_with(')')) return;
  std::string_view inner = source.substr(2, source.size() - 3);
  int inner_options = options | take_options(inner);
  if (inner.starts_with('-')) {
    inner.remove_prefix(1);
    inner_options &= ~take_options(inner);
  }
  if (!inner.starts_with(':') || !compiles(inner.substr(1), inner_options)) return;
  source = inner.substr(1);
  options = inner_options;
}

String* to_embeddable_source(Regexp* self) {
  const Pattern* pattern = self->pattern();
  std::string_view source = pattern->source->view();
  int options = pattern->options;
  unwrap_option_group(source, options);
  StringBuilder out(pattern->source->encoding());
  out.append("(?");
  append_options(out, options);
  if ((options & kLetterOptions) != kLetterOptions) out.append('-');
  append_options(out, ~options);
  out.append(':');
  append_source(out, source);
  out.append(')');
  return out.finish();
}

String* subject_of(Value value) {
  return value.is_symbol() ? symbol_to_string(value) : string_argument(value);
}

// Past the end of the text if the position is outside it.
size_t start_offset(const String* subject, Optional position) {
  if (!position.given()) return 0;
  int64_t index = to_int64(*position);
  const Text text = subject->text();
  if (index < 0) index += static_cast<int64_t>(text.length());
  return index < 0 ? SIZE_MAX : text.advance(0, index);
}

MatchData* search_value(Regexp* self, Value value, Optional position = {}) {
  if (value.is_nil()) {
    set_last_match(kNil);
    return nullptr;
  }
  String* subject = subject_of(value);
  return search_and_remember(self, subject, start_offset(subject, position));
}

Value match_position(Regexp* self, Value value) {
  MatchData* match = search_value(self, value);
  return match == nullptr ? kNil
                          : fixnum(static_cast<int64_t>(match->index_at(match->whole().begin)));
}

Value match(Regexp* self, Value value, Optional position, Block block) {
  MatchData* found = search_value(self, value, position);
  return found != nullptr && block ? block(found) : found;
}

bool matches_case(Regexp* self, Value value) {
  if (!value.is_symbol() && !is<String>(value)) value = try_convert(value, cString, "to_str"_sym);
  return search_value(self, value) != nullptr;
}

bool equals(Regexp* self, Value other) {
  if (!is<Regexp>(other)) return false;
  const Pattern* left = self->pattern();
  const Pattern* right = as<Regexp>(other)->pattern();
  return ((left->options ^ right->options) & ~kRegexpNoEncoding) == 0 &&
         left->source->view() == right->source->view();
}

Hash* named_captures(Regexp* self) {
  Hash* captures = new_hash();
  for (const NamedGroup& group : *self->pattern()->named_groups) {
    String* name = symbol_to_string(group.name);
    hash_add(captures, name, new_array());
    array_push(as<Array>(hash_lookup(captures, name)), fixnum(group.index));
  }
  return captures;
}

Value union_of(Value, Args patterns) {
  if (Array* list = patterns.size() == 1 ? try_to_ary(patterns[0]) : nullptr) {
    patterns = array_dup(list)->elements();
  }
  if (patterns.size() == 1 && is<Regexp>(patterns[0])) return patterns[0];
  StringBuilder source;
  if (patterns.empty()) source.append("(?!)");
  for (size_t i = 0; i < patterns.size(); ++i) {
    if (i > 0) source.append('|');
    source.append(is<Regexp>(patterns[i]) ? to_embeddable_source(as<Regexp>(patterns[i]))
                                          : regexp_quote(subject_of(patterns[i])->text()));
  }
  return regexp_new(source.finish()->text());
}

Value current_match() { return is<MatchData>(last_match()) ? last_match() : kNil; }

Value last_match_or_group(Value, Optional group) {
  const Value match = current_match();
  if (match.is_nil() || !group.given()) return match;
  return match_group(match, as<MatchData>(match)->group_index(*group));
}

template <Value (*kPart)(Value match)>
void define_match_global(const char* name) {
  define_global(name, kNil, [](Global*) { return kPart(current_match()); }, read_only_global);
}

Value whole_match(Value match) { return match_group(match, 0); }

void define_match_globals() {
  define_global(
      "$~", kNil, [](Global*) { return current_match(); },
      [](Global*, Value match) {
        set_last_match(match.is_nil() ? match : cast<MatchData>(match));
      });
  define_match_global<whole_match>("$&");
  define_match_global<match_before>("$`");
  define_match_global<match_after>("$'");
  define_match_global<match_last_group>("$+");
}

void define_class_methods() {
  define_const(cRegexp, "IGNORECASE", fixnum(kRegexpIgnoreCase));
  define_const(cRegexp, "EXTENDED", fixnum(kRegexpExtended));
  define_const(cRegexp, "MULTILINE", fixnum(kRegexpMultiline));
  define_const(cRegexp, "FIXEDENCODING", fixnum(kRegexpFixedEncoding));
  define_const(cRegexp, "NOENCODING", fixnum(kRegexpNoEncoding));
  def_singleton(cRegexp, "compile",
                [](Value self, Args args) { return new_instance(as<Class>(self), args); });
  def_singleton(cRegexp, {"escape", "quote"},
                [](Value, Value text) { return regexp_quote(subject_of(text)->text()); });
  def_singleton(cRegexp, "union", union_of);
  def_singleton(cRegexp, "last_match", last_match_or_group);
  def_singleton(cRegexp, "try_convert",
                [](Value, Value value) { return try_convert(value, cRegexp, "to_regexp"_sym); });
}

}  // namespace

Pattern* Regexp::pattern() const {
  Pattern* current = load(pattern_or_null);
  if (current == nullptr) raise(eTypeError, "uninitialized Regexp");
  return current;
}

Regexp* regexp_new(const Text& source, int options) {
  Pattern* pattern = compile_pattern(source, options);
  auto* regexp = allocate<Regexp>(cRegexp);
  regexp->pattern_or_null = pattern;
  return regexp;
}

Value regexp_literal(std::string_view source, int options) {
  return freeze(regexp_new({source, Encoding::kUtf8, classify(source, Encoding::kUtf8)}, options));
}

bool is_regexp(Value value) { return is<Regexp>(value); }

Regexp* to_regexp(Value value) {
  const Value matcher = to_matcher(value);
  return is<Regexp>(matcher) ? as<Regexp>(matcher) : regexp_new(as<String>(matcher)->text());
}

String* regexp_quote(const Text& text) {
  constexpr std::string_view kSpecial = "[]{}()|-*.\\?+^$# \t\n\v\f\r";
  constexpr std::string_view kEscaped = "[]{}()|-*.\\?+^$# tnvfr";
  StringBuilder out(text.is_ascii() ? Encoding::kUsAscii : text.encoding);
  for (const char c : text.bytes) {
    const size_t index = kSpecial.find(c);
    if (index != std::string_view::npos) out.append('\\');
    out.append(index != std::string_view::npos ? kEscaped[index] : c);
  }
  return out.finish();
}

bool regexp_matches(Regexp* regexp, Value value, Optional position) {
  if (value.is_nil()) return false;
  const String* subject = subject_of(value);
  const size_t offset = start_offset(subject, position);
  const Text text = subject->text();
  if (position.given() && offset == text.size() &&
      to_int64(*position) > static_cast<int64_t>(text.length())) {
    return false;
  }
  return offset <= text.size() && Search(regexp, text).run(offset);
}

Array* group_names(const Pattern* pattern) {
  Array* names = new_array();
  for (const NamedGroup& group : *pattern->named_groups) {
    String* name = symbol_to_string(group.name);
    if (!array_includes(names, name)) array_push(names, name);
  }
  return names;
}

void init_regexp() {
  init_patterns();
  set_instance_type<Regexp>(cRegexp);
  define_class_methods();
  def(cRegexp, {"initialize", "initialize_copy"}, initialize);
  def(cRegexp, "=~", match_position);
  def(cRegexp, "===", matches_case);
  def(cRegexp, "match", match);
  def(cRegexp, "match?", regexp_matches);
  def(cRegexp, {"==", "eql?"}, equals);
  def(cRegexp, "hash",
      [](Regexp* self) { return hash_result(string_hash(self->pattern()->source)); });
  def(cRegexp, "source", [](Regexp* self) { return self->pattern()->source; });
  def(cRegexp, "options", [](Regexp* self) { return self->pattern()->options; });
  def(cRegexp, "casefold?",
      [](Regexp* self) { return (self->pattern()->options & kRegexpIgnoreCase) != 0; });
  def(cRegexp, "fixed_encoding?",
      [](Regexp* self) { return self->pattern()->encoding() != Encoding::kUsAscii; });
  def(cRegexp, "encoding",
      [](Regexp* self) { return encoding_object(self->pattern()->encoding()); });
  def(cRegexp, "names", [](Regexp* self) { return group_names(self->pattern()); });
  def(cRegexp, "named_captures", named_captures);
  def(cRegexp, "inspect", inspect_regexp);
  def(cRegexp, "to_s", to_embeddable_source);
  define_match_data();
  define_match_globals();
  define_substitution();
  define_feature("strscan", define_string_scanner);
}

}  // namespace rb
