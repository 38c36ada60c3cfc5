// Compiling and running patterns with Oniguruma.
//
// A pattern has up to two programs, each compiled on first use: one that takes every byte for a
// character, which is the faster and serves ASCII and binary subjects, and one for UTF-8. An
// everyday pattern also has a SimplePattern, which is tried before either.
#include "corelib/regexp/pattern.h"

#include <oniguruma.h>

#include <algorithm>
#include <climits>

#include "corelib/object/library_call.h"
#include "corelib/regexp/regexp.h"
#include "corelib/regexp/simple_pattern.h"
#include "heddle/heddle.h"
#include "heddle/seed.h"

namespace rb {

struct Programs {
  regex_t* bytes;
  regex_t* utf8;
  std::optional<SimplePattern> simple;
};

namespace {

constexpr int kEngineOptions = kRegexpIgnoreCase | kRegexpExtended | kRegexpMultiline;
static_assert(kEngineOptions ==
              (ONIG_OPTION_IGNORECASE | ONIG_OPTION_EXTEND | ONIG_OPTION_MULTILINE));

// About what one pair of programs takes, for the collector's pacing.
constexpr int64_t kProgramsFootprint = 2048;

// The backtracks that a search may make, from all its starting positions, before the first poll.
constexpr unsigned long kFirstRetryLimit = 10'000'000;

// By hash, so that an interpolated regexp in a loop is compiled once. A root.
Pattern* recent_patterns[256];

const OnigUChar* as_engine_bytes(const char* bytes) {
  return reinterpret_cast<const OnigUChar*>(bytes);
}

void start_engine() {
  [[maybe_unused]] static const int status = [] {
    OnigEncoding encodings[] = {ONIG_ENCODING_ASCII, ONIG_ENCODING_UTF8};
    onig_set_retry_limit_in_search(kFirstRetryLimit);
    return onig_initialize(encodings, static_cast<int>(std::size(encodings)));
  }();
}

// What the escapes in a source ask for.
struct Escapes {
  bool unicode_tables = false;
  bool unicode_literal = false;
  bool high_byte = false;
};

// `digits` follow a `\u`: four of them, or a list in braces.
bool names_wide_codepoint(std::string_view digits) {
  uint32_t codepoint = 0;
  for (const char digit : digits.substr(0, digits.starts_with('{') ? digits.find('}') : 4)) {
    codepoint = ascii::is_alnum(digit) ? codepoint * 16 + ascii::digit_value(digit) : 0;
    if (codepoint > INT8_MAX) return true;
  }
  return false;
}

Escapes survey_escapes(std::string_view source) {
  Escapes escapes;
  for (size_t i = source.find('\\'); i != std::string_view::npos && i + 1 < source.size();
       i = source.find('\\', i + 2)) {
    const std::string_view rest = source.substr(i + 2);
    switch (source[i + 1]) {
      case 'p':
      case 'P': escapes.unicode_literal = true; [[fallthrough]];
      case 'X': escapes.unicode_tables = true; break;
      case 'u':
        escapes.unicode_tables = true;
        escapes.unicode_literal |= names_wide_codepoint(rest);
        break;
      case 'x':
        escapes.high_byte |=
            rest.size() > 1 && ascii::digit_value(rest[0]) >= 8 && ascii::digit_value(rest[1]) < 16;
        break;
    }
  }
  return escapes;
}

Encoding encoding_for(int options, bool needs_unicode) {
  if ((options & kRegexpFixedEncoding) == 0) return Encoding::kUsAscii;
  return needs_unicode ? Encoding::kUtf8 : Encoding::kBinary;
}

// In Ruby these classes are ASCII whatever the subject; in Oniguruma's UTF-8 they are Unicode.
std::string_view ascii_class_for(char letter) {
  switch (letter) {
    case 'd': return "[0-9]";
    case 'D': return "[^0-9]";
    case 's': return R"([\t-\r\x20])";
    case 'S': return R"([^\t-\r\x20])";
    case 'w': return "[0-9A-Z_a-z]";
    case 'W': return "[^0-9A-Z_a-z]";
    default: return {};
  }
}

// `\u{61 62}` becomes `\x{61}\x{62}`.
void append_codepoint_list(StringBuilder& out, std::string_view list) {
  for (size_t start = list.find_first_not_of(' '); start != std::string_view::npos;) {
    const size_t end = list.find(' ', start);
    out.append("\\x{");
    out.append(list.substr(start, end - start));
    out.append('}');
    start = list.find_first_not_of(' ', end);
  }
}

void append_in_engine_syntax(StringBuilder& out, std::string_view source) {
  while (!source.empty()) {
    size_t used = source[0] == '\\' && source.size() > 1 ? 2 : 1;
    const size_t close = source.starts_with("\\u{") ? source.find('}') : std::string_view::npos;
    if (close != std::string_view::npos) {
      append_codepoint_list(out, source.substr(3, close - 3));
      used = close + 1;
    } else {
      const std::string_view replacement = used == 2 ? ascii_class_for(source[1]) : "";
      out.append(replacement.empty() ? source.substr(0, used) : replacement);
    }
    source.remove_prefix(used);
  }
}

// Oniguruma refuses to repeat a plain group with an anchor for an alternative, as in `(?:,|$)+`.
// It does repeat a group that sets options, even if it sets none.
std::string_view with_option_groups(std::string_view source) {
  StringBuilder out;
  int open_brackets = 0;
  while (!source.empty()) {
    const bool opens_group = open_brackets == 0 && source.starts_with("(?:");
    const std::string_view token = source.substr(0, opens_group ? 3 : source[0] == '\\' ? 2 : 1);
    if (token == "[") ++open_brackets;
    if (token == "]" && open_brackets > 0) --open_brackets;
    out.append(opens_group ? "(?-:" : token);
    source.remove_prefix(token.size());
  }
  return out.finish()->view();
}

[[noreturn]] void raise_engine_error(int code, OnigErrorInfo* details, const String* source) {
  if (code == ONIGERR_MEMORY) raise_no_memory();
  OnigUChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
  onig_error_code_to_str(message, code, details);
  const std::string_view text = source->view();
  raise(eRegexpError, "%s: /%.*s/", reinterpret_cast<const char*>(message),
        static_cast<int>(text.size()), text.data());
}

// The engine's compiler recurses for each group, bracket and quantifier that another encloses. It
// limits that nesting, but not a chain of groups that call each other.
size_t stack_to_compile(std::string_view source) {
  constexpr size_t kBytesPerLevel = 4096;
  size_t levels = std::ranges::count_if(
      source, [](char c) { return std::string_view("([{*+?").find(c) != std::string_view::npos; });
  if (source.find("\\g") == std::string_view::npos) {
    levels = std::min<size_t>(levels, onig_get_parse_depth_limit());
  }
  return levels * kBytesPerLevel;
}

[[gnu::noinline]] regex_t* compile_program(const Pattern& pattern, bool for_utf8) {
  start_engine();
  StringBuilder translated;
  if (for_utf8) append_in_engine_syntax(translated, pattern.source->view());
  const std::string_view source = for_utf8 ? translated.view() : pattern.source->view();
  regex_t* program = nullptr;
  OnigErrorInfo details{};
  int status = ONIG_NORMAL;
  const auto compile = [&](std::string_view text) {
    call_with_stack(stack_to_compile(text), [&] {
      status =
          onig_new(&program, as_engine_bytes(text.begin()), as_engine_bytes(text.end()),
                   pattern.options & kEngineOptions,
                   for_utf8 ? ONIG_ENCODING_UTF8 : ONIG_ENCODING_ASCII, ONIG_SYNTAX_RUBY, &details);
    });
  };
  compile(source);
  if (status == ONIGERR_TARGET_OF_REPEAT_OPERATOR_INVALID) compile(with_option_groups(source));
  if (status != ONIG_NORMAL) raise_engine_error(status, &details, pattern.source);

  // Of two threads that compile it at once, the first to publish wins.
  regex_t** slot = for_utf8 ? &pattern.programs->utf8 : &pattern.programs->bytes;
  regex_t* published = nullptr;
  if (__atomic_compare_exchange_n(slot, &published, program, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE)) {
    return program;
  }
  onig_free(program);
  return published;
}

regex_t* program_for(const Pattern& pattern, bool multibyte_subject) {
  const bool for_utf8 = multibyte_subject || pattern.needs_unicode;
  regex_t* program = load(for_utf8 ? pattern.programs->utf8 : pattern.programs->bytes);
  return program != nullptr ? program : compile_program(pattern, for_utf8);
}

void free_programs(void* data) {
  auto* programs = static_cast<Programs*>(data);
  onig_free(programs->bytes);
  onig_free(programs->utf8);
  delete programs;
  hd_gc_add_external(-kProgramsFootprint);
}

FixedList<NamedGroup>* list_named_groups(regex_t* program) {
  const size_t room = onig_number_of_captures(program) * sizeof(NamedGroup);
  auto* list = allocate_record<FixedList<NamedGroup>>(room);
  const auto add = [](const OnigUChar* name, const OnigUChar* name_end, int count, int* indices,
                      regex_t*, void* data) {
    auto* groups = static_cast<FixedList<NamedGroup>*>(data);
    const Value symbol =
        intern({reinterpret_cast<const char*>(name), static_cast<size_t>(name_end - name)});
    for (int i = 0; i < count; ++i) groups->begin()[groups->size++] = {symbol, indices[i]};
    return 0;
  };
  onig_foreach_name(program, add, list);
  std::sort(list->begin(), list->end(),
            [](const NamedGroup& a, const NamedGroup& b) { return a.index < b.index; });
  return list;
}

// One call of the matcher, which gives up after `retry_limit` backtracks.
struct Attempt {
  regex_t* program;
  std::string_view subject;
  size_t offset;
  Direction direction;
  OnigRegion* region;
  unsigned long retry_limit = 0;  // 0 for kFirstRetryLimit.
  int status = 0;

  void run() {
    const OnigUChar* begin = as_engine_bytes(subject.begin());
    const OnigUChar* end = as_engine_bytes(subject.end());
    const OnigUChar* range = direction == Direction::kForward ? end : begin;
    if (retry_limit == 0) {
      status = direction == Direction::kHere
                   ? onig_match(program, begin, end, begin + offset, region, 0)
                   : onig_search(program, begin, end, begin + offset, range, region, 0);
      return;
    }
    OnigMatchParam* limits = onig_new_match_param();
    if (limits == nullptr) {
      status = ONIGERR_MEMORY;
      return;
    }
    onig_set_retry_limit_in_match_of_match_param(limits, retry_limit);
    onig_set_retry_limit_in_search_of_match_param(limits, retry_limit);
    status =
        direction == Direction::kHere
            ? onig_match_with_param(program, begin, end, begin + offset, region, 0, limits)
            : onig_search_with_param(program, begin, end, begin + offset, range, region, 0, limits);
    onig_free_match_param(limits);
  }

  bool gave_up() const {
    return status == ONIGERR_RETRY_LIMIT_IN_MATCH_OVER ||
           status == ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER;
  }

  // The matcher cannot poll. So a search that takes long starts again off the worker, where it
  // holds up no collection, with twice the allowance each time and a poll in between.
  void run_to_completion() {
    constexpr unsigned long kRetriesPerByte = 32;  // More than most linear searches make.
    run();
    for (retry_limit = std::max(2 * kFirstRetryLimit, kRetriesPerByte * subject.size()); gave_up();
         retry_limit *= 2) {
      poll();
      // Under a seed it keeps the worker, so that its speed reorders no threads.
      call_as_foreign([this] { run(); }, hd_seeded(nullptr) ? 0 : HD_FOREIGN_BLOCKS);
    }
  }
};

[[gnu::noinline]] bool run_engine(const Pattern& pattern, const Text& subject, size_t offset,
                                  Direction direction, Span* groups) {
  if (subject.size() > INT_MAX) raise(eRangeError, "string too long for a regexp to search");
  // With room for the engine's minimum, it neither allocates nor frees the region.
  constexpr size_t kInlineGroups = 32;
  int inline_offsets[2 * kInlineGroups];
  const size_t room = std::max(pattern.group_count, kInlineGroups);
  int* offsets = room == kInlineGroups
                     ? inline_offsets
                     : static_cast<int*>(allocate_untraced(2 * room * sizeof(int)));
  OnigRegion region = {static_cast<int>(room), 0, offsets, offsets + room, nullptr};
  Attempt attempt = {program_for(pattern, !subject.is_single_byte()), subject.bytes, offset,
                     direction, &region};
  attempt.run_to_completion();
  hd_keep_alive(&pattern);
  if (attempt.status == ONIG_MISMATCH) return false;
  if (attempt.status < 0) raise_engine_error(attempt.status, nullptr, pattern.source);
  for (size_t i = 0; i < pattern.group_count; ++i) {
    // ONIG_REGION_NOTPOS widens to kUnmatched.
    const auto end = static_cast<size_t>(region.end[i]);
    groups[i] = {std::min(static_cast<size_t>(region.beg[i]), end), end};
  }
  return true;
}

}  // namespace

Encoding Pattern::encoding() const { return source->encoding(); }

void Pattern::check_subject(const Text& subject) const {
  if (subject.is_ascii()) return;
  require_valid(subject);
  const Encoding own = needs_unicode ? Encoding::kUtf8 : encoding();
  if (own != Encoding::kUsAscii && own != subject.encoding) {
    raise(eCompatibilityError, "incompatible encoding regexp match (%s regexp with %s string)",
          encoding_description(own), encoding_description(subject.encoding));
  }
}

bool Pattern::search(const Text& subject, size_t offset, Direction direction, Span* groups) const {
  if (programs->simple) {
    const std::optional<bool> found = programs->simple->search(subject, offset, direction, groups);
    if (found) return *found;
  }
  return run_engine(*this, subject, offset, direction, groups);
}

Pattern* compile_pattern(const Text& source, int options) {
  const Escapes escapes = survey_escapes(source.bytes);
  const bool is_binary = (options & kRegexpNoEncoding) != 0 || source.encoding == Encoding::kBinary;
  const bool has_wide_text = !source.is_ascii() || escapes.high_byte;
  const bool needs_unicode =
      escapes.unicode_tables ||
      (!is_binary && (has_wide_text || (options & kRegexpFixedEncoding) != 0));
  if (has_wide_text || escapes.unicode_literal) options |= kRegexpFixedEncoding;

  Pattern*& recent =
      recent_patterns[(hash_bytes(source.bytes) + options) % std::size(recent_patterns)];
  if (Pattern* known = load(recent); known != nullptr && known->options == options &&
                                     known->needs_unicode == needs_unicode &&
                                     known->source->view() == source.bytes) {
    return known;
  }

  String* copy = string_new(source.bytes, encoding_for(options, needs_unicode));
  copy->freeze();
  if (!source.is_valid())
    raise(eRegexpError, "invalid multibyte character: /%s/", string_cstr(copy));
  auto* pattern = allocate_record<Pattern>();
  *pattern = {.source = copy,
              .options = options,
              .needs_unicode = needs_unicode,
              .programs = new Programs{}};
  hd_gc_add_external(kProgramsFootprint);
  if (hd_finalizer_add(pattern, free_programs, pattern->programs) != HD_OK) raise_no_memory();
  regex_t* program = program_for(*pattern, false);
  pattern->group_count = onig_number_of_captures(program) + 1;
  store(pattern, pattern->named_groups, list_named_groups(program));
  pattern->programs->simple =
      SimplePattern::compile(copy->view(), options, pattern->named_groups->size > 0);
  __atomic_store_n(&recent, pattern, __ATOMIC_RELEASE);
  return pattern;
}

void init_patterns() { add_root(recent_patterns); }

}  // namespace rb
