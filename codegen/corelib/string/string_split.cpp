// Taking a String apart: `split`, and its lines, characters, codepoints and bytes.
#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/regexp/match.h"
#include "corelib/string/internal.h"

namespace rb {

Pieces::Pieces(Block block, size_t expected) : block_(block) {
  if (!block) array_ = new_array(expected);
}

void Pieces::add(Value piece) {
  if (block_) {
    block_(piece);
  } else {
    array_push(array_, piece);
  }
  poll();
}

Value Pieces::result(Value receiver) const { return block_ ? receiver : array_; }

namespace {

Text text_for(String* self, Block block) { return block ? stable_text(self) : self->text(); }

class Splitter {
 public:
  Splitter(const Text& text, int64_t limit, Pieces& pieces)
      : text_(text), limit_(limit), pieces_(pieces) {}

  void at_whitespace() {
    const auto is_separator = [&](size_t offset) { return ascii::is_space(text_.bytes[offset]); };
    while (true) {
      while (start_ < text_.size() && is_separator(start_)) ++start_;
      if (!may_split()) return;
      size_t end = start_;
      while (end < text_.size() && !is_separator(end)) ++end;
      if (end == text_.size()) return;
      split({end, end + 1});
    }
  }

  void at_string(std::string_view separator) {
    while (may_split() && start_ < text_.size()) {
      const size_t found = separator.empty() ? text_.next(start_) : text_.find(separator, start_);
      if (found == Text::kNotFound) return;
      split({found, found + separator.size()});
    }
  }

  void at_regexp(Value regexp) {
    Search search(regexp, text_);
    size_t from = 0;
    while (may_split() && from <= text_.size() && search.run(from)) {
      const Span separator = search.whole();
      if (separator.end == start_) {
        // An empty match here would give an empty field; look again a character further on.
        from = text_.next(from);
        continue;
      }
      split(separator);
      for (size_t group = 1; group < search.group_count(); ++group) {
        if (search.matched(group)) add(search.group(group));
      }
      from = start_;
    }
  }

  void finish() {
    if (text_.size() > 0) add({start_, text_.size()});
  }

 private:
  bool may_split() const { return limit_ <= 0 || fields_ + 1 < limit_; }

  void split(Span separator) {
    add({start_, std::max(start_, separator.begin)});
    start_ = separator.end;
    ++fields_;
  }

  // Without a limit, empty fields are held back until one that is not empty follows.
  void add(Span field) {
    if (field.size() == 0 && limit_ == 0) {
      ++held_back_;
      return;
    }
    for (; held_back_ > 0; --held_back_) pieces_.add(string_new({}, text_.encoding));
    pieces_.add(string_from_span(text_, field));
  }

  Text text_;
  int64_t limit_;
  Pieces& pieces_;
  size_t start_ = 0;
  int64_t fields_ = 0;
  size_t held_back_ = 0;
};

Value split(String* self, Optional pattern, Optional limit, Block block) {
  const int64_t most = limit.given() ? to_int64(*limit) : 0;
  const Value matcher = pattern.present() ? to_matcher(*pattern) : kNil;
  const Text text = text_for(self, block);
  Pieces pieces(block, 4);
  Splitter splitter(text, most, pieces);
  if (most != 1) {
    require_valid(text);
    if (is<Regexp>(matcher)) {
      splitter.at_regexp(matcher);
    } else if (matcher.is_nil() || as<String>(matcher)->view() == " ") {
      splitter.at_whitespace();
    } else {
      splitter.at_string(compatible_text(text, matcher).bytes);
    }
  }
  splitter.finish();
  return pieces.result(self);
}

size_t newline_length(std::string_view bytes, size_t offset) {
  const std::string_view rest = bytes.substr(offset);
  return rest.starts_with('\n') ? 1 : rest.starts_with("\r\n") ? 2 : 0;
}

// A paragraph ends with two line ends; any more are dropped.
void add_paragraphs(const Text& text, bool chomp, Pieces& pieces) {
  size_t start = 0;
  for (size_t offset = 0; offset < text.size();) {
    const size_t first = newline_length(text.bytes, offset);
    const size_t second = first == 0 ? 0 : newline_length(text.bytes, offset + first);
    if (second == 0) {
      ++offset;
      continue;
    }
    pieces.add(string_from_span(text, {start, chomp ? offset : offset + first + second}));
    while (const size_t extra = newline_length(text.bytes, offset)) offset += extra;
    start = offset;
  }
  if (start < text.size()) pieces.add(string_from_slice(text, start));
}

void add_lines(const Text& text, std::string_view separator, bool chomp, Pieces& pieces) {
  for (size_t start = 0; start < text.size();) {
    size_t found = text.find(separator, start);
    if (found == Text::kNotFound) return pieces.add(string_from_slice(text, start));
    const size_t end = found + separator.size();
    if (separator == "\n" && found > start && text.bytes[found - 1] == '\r') --found;
    pieces.add(string_from_span(text, {start, chomp ? found : end}));
    start = end;
  }
}

Value lines(String* self, Optional separator, Keywords options, Block block) {
  options.permit({"chomp"_sym});
  const bool chomp = options.get("chomp"_sym).truthy();
  const Text text = text_for(self, block);
  Pieces pieces(block);
  if (!separator.given()) {
    add_lines(text, "\n", chomp, pieces);
  } else if (!separator.present()) {
    pieces.add(string_dup(self));
  } else if (const Text given = compatible_text(text, *separator); given.size() > 0) {
    add_lines(text, given.bytes, chomp, pieces);
  } else {
    add_paragraphs(text, chomp, pieces);
  }
  return pieces.result(self);
}

Value characters(String* self, Block block) {
  const Text text = text_for(self, block);
  Pieces pieces(block, block ? 0 : text.length());
  for (size_t offset = 0; offset < text.size();) {
    const size_t length = text.char_at(offset).length;
    pieces.add(string_new(text.bytes.substr(offset, length), text.encoding));
    offset += length;
  }
  return pieces.result(self);
}

Value codepoints(String* self, Block block) {
  const Text text = text_for(self, block);
  Pieces pieces(block, block ? 0 : text.length());
  for (size_t offset = 0; offset < text.size();) {
    const utf8::Char next = text.char_at(offset);
    if (!next.valid && !text.is_single_byte()) require_valid(text);
    pieces.add(fixnum(next.codepoint));
    offset += next.length;
  }
  return pieces.result(self);
}

// It sees what a block changes.
Value bytes(String* self, Block block) {
  Pieces pieces(block, self->size());
  for (size_t offset = 0;; ++offset) {
    const std::string_view current = self->view();
    if (offset >= current.size()) return pieces.result(self);
    pieces.add(fixnum(static_cast<uint8_t>(current[offset])));
  }
}

Value grapheme_clusters(String* self, Block block) {
  const Text text = text_for(self, block);
  if (text.encoding != Encoding::kUtf8 || !text.is_valid()) return characters(self, block);
  Pieces pieces(block);
  Search search(regexp_literal("\\X", 0), text);
  for (size_t offset = 0; search.run(offset, Direction::kHere); offset = search.whole().end) {
    pieces.add(string_from_span(text, search.whole()));
  }
  return pieces.result(self);
}

Value character_count(Value string, Args) {
  return fixnum(static_cast<int64_t>(as<String>(string)->text().length()));
}
Value byte_count(Value string, Args) {
  return fixnum(static_cast<int64_t>(as<String>(string)->size()));
}
Value cluster_count(Value string, Args) {
  return fixnum(static_cast<int64_t>(as<Array>(grapheme_clusters(as<String>(string), {}))->size()));
}

}  // namespace

void define_string_splitting() {
  def(cString, "split", split);
  def(cString, "lines", lines);
  def(cString, "chars", characters);
  def(cString, "codepoints", codepoints);
  def(cString, "bytes", bytes);
  def(cString, "grapheme_clusters", grapheme_clusters);
  def_iterator(cString, "each_line", lines);
  def_iterator<character_count>(cString, "each_char", characters);
  def_iterator<character_count>(cString, "each_codepoint", codepoints);
  def_iterator<byte_count>(cString, "each_byte", bytes);
  def_iterator<cluster_count>(cString, "each_grapheme_cluster", grapheme_clusters);
}

}  // namespace rb
