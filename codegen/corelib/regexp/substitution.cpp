// String's methods that act on each match: `sub`, `gsub` and `scan`.
#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/hash/hash.h"
#include "corelib/regexp/match.h"

namespace rb {
namespace {

enum class Matches { kFirst, kAll };

// Builds the subject with its matches replaced, by a template, a Hash or a block.
class Substitution {
 public:
  Substitution(String* subject, Value matcher, Optional replacement, Block block)
      : subject_(string_frozen(subject)),
        text_(subject_->text()),
        search_(matcher, text_),
        block_(block),
        out_(text_.encoding) {
    if (!replacement.given()) return;
    table_ = is<String>(*replacement) ? nullptr : try_to_hash(*replacement);
    if (table_ == nullptr) template_ = string_argument(*replacement);
  }

  // Null if nothing matched.
  String* run(Matches matches) {
    if (!search_.run(0)) {
      set_last_match(kNil);
      return nullptr;
    }
    size_t copied = 0;
    do {
      const Span match = search_.whole();
      if (match.begin > copied) append_span({copied, match.begin});
      append_replacement();
      copied = match.end;
      poll();
    } while (matches == Matches::kAll && search_.resume_offset() <= text_.size() &&
             search_.run(search_.resume_offset()));
    append_span({copied, text_.size()});
    set_last_match(search_.to_match_data(subject_));
    return out_.finish();
  }

 private:
  void append_span(Span span) {
    const std::string_view bytes = text_.bytes.substr(span.begin, span.size());
    if (out_.encoding() == text_.encoding) return out_.append(bytes);
    // A replacement has changed the result's encoding.
    out_.append(Text{bytes, text_.encoding, classify(bytes, text_.encoding)});
  }

  void append_group(size_t index) {
    if (search_.matched(index)) append_span(search_.group(index));
  }

  void append_replacement() {
    if (template_ != nullptr) return append_template(template_->text());
    String* matched = string_from_span(text_, search_.whole());
    if (table_ != nullptr) return out_.append_to_s(hash_get(table_, matched));
    set_last_match(search_.to_match_data(subject_));
    out_.append_to_s(block_(matched));
  }

  void append_template(Text rest) {
    while (true) {
      const size_t backslash = rest.bytes.find('\\');
      if (backslash == std::string_view::npos || backslash + 1 == rest.size())
        return out_.append(rest);
      out_.append(Text{rest.bytes.substr(0, backslash), rest.encoding, rest.content});
      rest.bytes.remove_prefix(backslash + 1);
      rest.bytes.remove_prefix(append_reference(rest.bytes));
    }
  }

  // `escape` follows a backslash. Returns how many of its bytes were used.
  size_t append_reference(std::string_view escape) {
    switch (escape[0]) {
      case '&': append_group(0); return 1;
      case '`': append_span({0, search_.whole().begin}); return 1;
      case '\'': append_span({search_.whole().end, text_.size()}); return 1;
      case '\\': out_.append('\\'); return 1;
      case '+': out_.append_to_s(match_last_group(search_.to_match_data(subject_))); return 1;
    }
    if (ascii::is_digit(escape[0])) {
      if (escape[0] == '0' || !search_.has_named_groups()) append_group(escape[0] - '0');
      return 1;
    }
    if (!escape.starts_with("k<")) {
      out_.append('\\');
      return 0;
    }
    const size_t close = escape.find('>');
    if (close == std::string_view::npos)
      raise(eRuntimeError, "invalid group name reference format");
    append_group(
        search_.to_match_data(subject_)->group_index(string_new(escape.substr(2, close - 2))));
    return close + 1;
  }

  String* subject_;
  Text text_;
  Search search_;
  String* template_ = nullptr;
  Hash* table_ = nullptr;
  Block block_;
  StringBuilder out_;
};

template <Matches kMatches, bool kInPlace>
Value substitute(String* self, Value pattern, Optional replacement, Block block) {
  if (kInPlace) check_frozen(self);
  if (!replacement.given() && !block) {
    if (kMatches == Matches::kFirst) raise_arity(1, 2, 2);
    return enumerator_for(self, kInPlace ? "gsub!"_sym : "gsub"_sym, {&pattern, 1});
  }
  String* result = Substitution(self, to_matcher(pattern), replacement, block).run(kMatches);
  if (result == nullptr) return kInPlace ? nullptr : string_dup(self);
  if (!kInPlace) return result;
  string_replace(self, result);
  return self;
}

Value scanned_item(const Search& search, const Text& text) {
  if (search.group_count() == 1) return string_from_span(text, search.whole());
  Array* groups = new_array(search.group_count() - 1);
  for (size_t index = 1; index < search.group_count(); ++index) {
    array_push(groups,
               search.matched(index) ? string_from_span(text, search.group(index)) : nullptr);
  }
  return groups;
}

Value scan(String* self, Value pattern, Block block) {
  String* subject = string_frozen(self);
  const Text text = subject->text();
  Search search(to_matcher(pattern), text);
  Pieces pieces(block);
  bool found = false;
  for (size_t offset = 0; offset <= text.size() && search.run(offset);
       offset = search.resume_offset()) {
    found = true;
    if (block) set_last_match(search.to_match_data(subject));
    pieces.add(scanned_item(search, text));
  }
  set_last_match(found ? search.to_match_data(subject) : nullptr);
  return pieces.result(self);
}

}  // namespace

void define_substitution() {
  def(cString, "sub", substitute<Matches::kFirst, false>);
  def(cString, "sub!", substitute<Matches::kFirst, true>);
  def(cString, "gsub", substitute<Matches::kAll, false>);
  def(cString, "gsub!", substitute<Matches::kAll, true>);
  def(cString, "scan", scan);
}

}  // namespace rb
