// Quoted literals: strings, symbols, word lists, regexps, commands and heredocs.
//
// The scan_ functions work on characters, starting at the lexer's cursor, and leave the current
// token stale. The parse_ functions end by advancing to the token after the literal.
#include <algorithm>
#include <limits>

#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {

// How the text of one literal is to be read.
struct Parser::Quote {
  enum class Escapes : uint8_t { None, Delimiters, All, Regexp };

  Position position;
  char open = '\0';  // both are 0 in a heredoc, which is read a line at a time
  char close = '\0';
  Escapes escapes = Escapes::All;
  bool splits_words = false;
  int depth = 0;                // of nested brackets
  bool line_continues = false;  // the last line of a heredoc ended in a backslash

  bool interpolates() const { return escapes == Escapes::All || escapes == Escapes::Regexp; }
};

// Either text or interpolated code.
struct Parser::Piece {
  std::string text;
  const Node* code = nullptr;
  bool is_indentation = false;
  bool is_blank_line = false;
};

namespace {

constexpr int kFixedEncodingFlag = 16;  // Regexp::FIXEDENCODING

char closer_of(char open) {
  switch (open) {
    case '(': return ')';
    case '[': return ']';
    case '{': return '}';
    case '<': return '>';
    default: return open;
  }
}

bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }
bool is_indent(char c) { return c == ' ' || c == '\t'; }
bool is_continuation_byte(char c) { return (c & 0xC0) == 0x80; }

size_t column_after(size_t column, char indent) {
  constexpr size_t kTabWidth = 8;
  return indent == '\t' ? (column / kTabWidth + 1) * kTabWidth : column + 1;
}

}  // namespace

// Adjacent literals are one string.
const Node* Parser::parse_string() {
  const Position position = token_.position;
  std::vector<Piece> pieces;
  do {
    const char mark = token_.text.front();
    Quote quote{token_.position, mark, mark};
    if (mark == '\'') quote.escapes = Quote::Escapes::Delimiters;
    scan_text(quote, pieces);
    advance();
  } while (at_any("\"", "'"));
  return make_string(join(position, pieces));
}

const Node* Parser::parse_symbol() {
  const Position position = token_.position;
  if (lexer_.take_if('\'')) return parse_quoted(position, 's', '\'');
  if (lexer_.take_if('"')) return parse_quoted(position, 'S', '"');
  const bool is_variable = lexer_.peek() == '@' || lexer_.peek() == '$';
  const Name name = is_variable ? lexer_.next().text : lexer_.take_method_name();
  if (name.empty()) fail_expecting("an expression");
  advance();
  return make<Symbol>(position, name);
}

// Tells `?a` from the ternary operator.
bool Parser::at_character() const {
  const char first = lexer_.peek();
  if (!at("?") || lexer_.at_end() || is_space(first)) return false;
  size_t length = 1;
  while (is_continuation_byte(lexer_.peek(length))) ++length;
  return !continues_name(first) || !continues_name(lexer_.peek(length));
}

const Node* Parser::parse_character() {
  const Position position = token_.position;
  std::string bytes;
  if (lexer_.take_if('\\')) {
    lexer_.take_escape(bytes);
  } else {
    bytes += lexer_.take();
  }
  while (is_continuation_byte(lexer_.peek())) bytes += lexer_.take();
  advance();
  return make_string(make<String>(position, arena_.copy(bytes)));
}

const Node* Parser::parse_percent_literal() {
  const Position position = token_.position;
  lexer_.seek(position.offset + 1);
  const char kind = continues_name(lexer_.peek()) ? lexer_.take() : 'Q';
  const char open = lexer_.take();
  if (Name("QqWwIisrx").find(kind) == Name::npos || continues_name(open) || open == '\0') {
    fail(position, "unknown kind of % literal");
  }
  return parse_quoted(position, kind, open);
}

// The rest of a literal after its opening delimiter. `kind` is the letter that it would have
// after a percent sign, or 'S' for a symbol that interpolates.
const Node* Parser::parse_quoted(Position position, char kind, char open) {
  Quote quote{position, open, closer_of(open)};
  if (!is_upper(kind) && kind != 'x') quote.escapes = Quote::Escapes::Delimiters;
  if (kind == 'r') return parse_regexp(quote);
  if (kind == 'w' || kind == 'W') return parse_words(quote, false);
  if (kind == 'i' || kind == 'I') return parse_words(quote, true);

  std::vector<Piece> pieces;
  scan_text(quote, pieces);
  advance();
  const Node* text = join(position, pieces);
  if (kind == 'x') return make_call(position, nullptr, "`", {text});
  return kind == 's' || kind == 'S' ? make_symbol(text) : make_string(text);
}

const Node* Parser::parse_words(Quote quote, bool symbols) {
  quote.splits_words = true;
  Nodes words;
  for (bool closed = false; !closed;) {
    std::vector<Piece> pieces;
    closed = scan_text(quote, pieces);
    if (pieces.empty()) continue;
    const Node* word = join(quote.position, pieces);
    words.push_back(symbols ? make_symbol(word) : make_string(word));
  }
  advance();
  return make<Array>(quote.position, arena_.copy(words));
}

const Node* Parser::parse_regexp(Quote quote) {
  quote.escapes = Quote::Escapes::Regexp;
  std::vector<Piece> pieces;
  scan_text(quote, pieces);
  int flags = 0;
  for (; starts_name(lexer_.peek()); lexer_.take()) {
    switch (lexer_.peek()) {
      case 'i': flags |= Regexp::kIgnoreCase; break;
      case 'x': flags |= Regexp::kExtended; break;
      case 'm': flags |= Regexp::kMultiline; break;
      case 'n': flags |= Regexp::kNoEncoding; break;
      case 'o': flags |= Regexp::kOnce; break;
      case 'u': flags |= kFixedEncodingFlag; break;
      case 'e':
      case 's': refuse(lexer_.position(), "an encoding other than UTF-8 and binary");
      default: lexer_.fail("unknown regexp option");
    }
  }
  advance();
  return make<Regexp>(quote.position, join(quote.position, pieces), flags);
}

bool Parser::at_heredoc() const {
  const char first = lexer_.peek(lexer_.peek() == '~' || lexer_.peek() == '-' ? 1 : 0);
  return at("<<") && (continues_name(first) || is_quote(first));
}

const Node* Parser::parse_heredoc() {
  const Position position = token_.position;
  const bool squiggly = lexer_.take_if('~');
  const bool indented = squiggly || lexer_.take_if('-');
  const char mark = is_quote(lexer_.peek()) ? lexer_.take() : '\0';
  std::string terminator;
  while (mark != '\0' ? !lexer_.take_if(mark) : continues_name(lexer_.peek())) {
    if (lexer_.at_end() || lexer_.peek() == '\n')
      fail(position, "the heredoc's name is not closed");
    terminator += lexer_.take();
  }

  const uint32_t opener = lexer_.enter_heredoc();
  const Quote quote{.position = position,
                    .escapes = mark == '\'' ? Quote::Escapes::None : Quote::Escapes::All};
  std::vector<Piece> pieces = scan_heredoc_body(quote, terminator, indented);
  lexer_.leave_heredoc(opener);
  advance();
  if (squiggly) remove_indentation(pieces);
  const Node* text = join(position, pieces);
  return mark == '`' ? make_call(position, nullptr, "`", {text}) : make_string(text);
}

std::vector<Parser::Piece> Parser::scan_heredoc_body(Quote quote, std::string_view terminator,
                                                     bool indented) {
  std::vector<Piece> pieces;
  while (!lexer_.at_end()) {
    Piece indentation{.is_indentation = true};
    while (is_indent(lexer_.peek())) indentation.text += lexer_.take();
    const std::string_view line = lexer_.rest().substr(0, lexer_.rest().find('\n'));
    const bool is_continuation = std::exchange(quote.line_continues, false);
    if (line == terminator && !is_continuation && (indented || indentation.text.empty())) {
      lexer_.seek(lexer_.offset() + line.size());
      lexer_.take();
      return pieces;
    }
    indentation.is_blank_line = line.empty();
    pieces.push_back(std::move(indentation));
    scan_text(quote, pieces);
  }
  fail(quote.position, "no line '" + std::string(terminator) + "' ends this heredoc");
}

void Parser::remove_indentation(std::vector<Piece>& pieces) {
  size_t common = std::numeric_limits<size_t>::max();
  for (const Piece& piece : pieces) {
    if (!piece.is_indentation || piece.is_blank_line) continue;
    size_t width = 0;
    for (const char indent : piece.text) width = column_after(width, indent);
    common = std::min(common, width);
  }
  if (common == std::numeric_limits<size_t>::max()) return;
  for (Piece& piece : pieces) {
    if (!piece.is_indentation) continue;
    size_t removed = 0;
    for (size_t column = 0; removed < piece.text.size(); ++removed) {
      column = column_after(column, piece.text[removed]);
      if (column > common) break;
    }
    piece.text.erase(0, removed);
  }
}

// Reads up to the closing delimiter and returns true; or returns false at the end of a word in a
// word list, or of a line in a heredoc.
bool Parser::scan_text(Quote& quote, std::vector<Piece>& pieces) {
  const bool is_heredoc = quote.close == '\0';
  std::string text;
  const auto flush = [&] {
    if (!text.empty()) pieces.push_back({std::exchange(text, {})});
  };
  while (!lexer_.at_end()) {
    const char c = lexer_.take();
    const bool closes = !is_heredoc && c == quote.close && quote.depth-- == 0;
    if (closes || (quote.splits_words && is_space(c))) {
      flush();
      return closes;
    }
    if (c == quote.open) ++quote.depth;
    if (c == '\\' && quote.escapes != Quote::Escapes::None) {
      quote.line_continues = is_heredoc && lexer_.peek() == '\n';
      scan_backslash(quote, text);
      if (quote.line_continues) break;
    } else if (const Node* code =
                   c == '#' && quote.interpolates() ? scan_interpolation() : nullptr) {
      flush();
      pieces.push_back({.code = code});
    } else {
      text += c;
      if (is_heredoc && c == '\n') break;
    }
  }
  if (!is_heredoc) fail(quote.position, "this literal is not closed before the end of the file");
  flush();
  return false;
}

void Parser::scan_backslash(const Quote& quote, std::string& text) {
  const char next = lexer_.peek();
  const bool is_delimiter = next == quote.open || next == quote.close;
  if (quote.splits_words && is_space(next)) {
    text += lexer_.take();
  } else if (quote.escapes == Quote::Escapes::All) {
    if (magic_.binary && next == 'u') refuse(lexer_.position(), "\\u in binary source");
    const size_t before = text.size();
    lexer_.take_escape(text);
    if (magic_.us_ascii && next != 'u' && text.size() > before && (text.back() & 0x80) != 0) {
      refuse(lexer_.position(), "a byte above 127 in US-ASCII source");
    }
  } else if (quote.escapes == Quote::Escapes::Delimiters) {
    text += is_delimiter || next == '\\' ? lexer_.take() : '\\';
  } else if (!lexer_.take_if('\n')) {
    // A delimiter keeps its backslash only if it would otherwise mean something in a regexp.
    if (!is_delimiter || Name("$()*+.<>?[]^{|}").find(next) != Name::npos) text += '\\';
    text += lexer_.take();
  }
}

// What follows a '#': `{code}`, `@variable` or `$variable`. Returns null if it is none of them.
const Node* Parser::scan_interpolation() {
  const char first = lexer_.peek();
  const char second = lexer_.peek(1);
  const bool is_attribute = first == '@' && starts_name(second == '@' ? lexer_.peek(2) : second);
  const bool is_global = first == '$' && (continues_name(second) ||
                                          Name("~*$?!@/\\;,.=:<>&`'+").find(second) != Name::npos);
  if (is_attribute || is_global) return make_nonlocal_variable(lexer_.next());
  if (!lexer_.take_if('{')) return nullptr;

  advance();
  const Node* code = parse_statements();
  if (!at("}")) fail_expecting("'}' to close the interpolation");
  return code;
}

// A String if no piece is code, and otherwise an Interpolation.
const Node* Parser::join(Position position, const std::vector<Piece>& pieces) {
  Nodes parts;
  std::string text;
  const auto take_text = [&] {
    return make<String>(position, arena_.copy(std::exchange(text, {})));
  };
  for (const Piece& piece : pieces) {
    text += piece.text;
    if (piece.code == nullptr) continue;
    if (!text.empty()) parts.push_back(take_text());
    parts.push_back(piece.code);
  }
  if (parts.empty()) return take_text();
  if (!text.empty()) parts.push_back(take_text());
  return make<Interpolation>(position, arena_.copy(parts));
}

const Node* Parser::make_string(const Node* text) {
  if (!magic_.binary && !magic_.us_ascii) return text;
  const Position position = text->position;
  const Node* bytes = nullptr;
  if (magic_.binary) {
    bytes = make_call(position, text, "b");
  } else {
    // Appending keeps the encoding, unless `\u` or interpolation has brought in wider text.
    const Node* empty = make_call(position, make<String>(position, Name()), "encode",
                                  {make<String>(position, Name("US-ASCII"))});
    bytes = make_call(position, empty, "<<", {text});
  }
  const bool is_frozen = magic_.frozen_string_literal && text->is<String>();
  return is_frozen ? make_call(position, bytes, "freeze") : bytes;
}

const Node* Parser::make_symbol(const Node* text) {
  if (const auto* string = text->try_as<String>())
    return make<Symbol>(text->position, string->bytes);
  return make_call(text->position, text, "to_sym");
}

}  // namespace heddle::ruby::ast
