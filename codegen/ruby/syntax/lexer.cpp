// Tokens, and the blanks and comments between them.
#include "ruby/syntax/lexer.h"

#include <algorithm>
#include <utility>

namespace heddle::ruby {
namespace {

using Type = Token::Type;

// clang-format off
constexpr std::string_view kKeywords[] = {  // sorted
    "BEGIN", "END", "__ENCODING__", "__FILE__", "__LINE__", "alias", "and", "begin", "break",
    "case", "class", "def", "defined?", "do", "else", "elsif", "end", "ensure", "false", "for",
    "if", "in", "module", "next", "nil", "not", "or", "redo", "rescue", "retry", "return", "self",
    "super", "then", "true", "undef", "unless", "until", "when", "while", "yield"};

// In both tables a spelling comes before any that it starts with.
constexpr std::string_view kLongPunctuation[] = {
    "**=", "<=>", "===", "...", "<<=", ">>=", "&&=", "||=", "**", "==", "!=", ">=", "<=", "&&",
    "||", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "=~", "!~", "..", "::", "->",
    "=>", "&."};
constexpr std::string_view kOperatorMethods[] = {
    "[]=", "<=>", "===", "[]", "**", "==", "=~", "!=", "!~", "<<", ">>", "<=", ">=", "+@", "-@",
    "+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "~", "!", "`"};
// clang-format on

constexpr std::string_view kShortPunctuation = "+-*/%&|^<>=!~?:,.()[]{}\"'`";
constexpr std::string_view kSpecialGlobals = "~*$?!@/\\;,.=:<>\"&`'+";

bool contains(std::string_view set, char c) { return set.find(c) != std::string_view::npos; }

// Whether `text` starts with `word`, followed by a space or by nothing.
bool starts_with_word(std::string_view text, std::string_view word) {
  return text.starts_with(word) && (text.size() == word.size() || is_space(text[word.size()]));
}

}  // namespace

int digit_value(char c) {
  if (is_digit(c)) return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return 16;
}

bool is_keyword(std::string_view word) {
  return std::binary_search(std::begin(kKeywords), std::end(kKeywords), word);
}

bool is_numbered_parameter(std::string_view word) {
  return word.size() == 2 && word[0] == '_' && word[1] >= '1' && word[1] <= '9';
}

bool is_local_name(std::string_view word) {
  return !word.empty() && !is_numbered_parameter(word) && starts_name(word.front()) &&
         !is_upper(word.front()) && std::all_of(word.begin(), word.end(), continues_name);
}

Lexer::Lexer(const Source& source) : source_(source), text_(source.text()), line_starts_{0} {
  for (uint32_t offset = 0; offset < text_.size(); ++offset) {
    if (text_[offset] == '\n') line_starts_.push_back(offset + 1);
  }
}

Position Lexer::position() const {
  const auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset_);
  return {offset_, static_cast<uint32_t>(next_line - line_starts_.begin())};
}

void Lexer::fail(std::string_view cause) const {
  throw CompileError(source_, position(), "syntax error: " + std::string(cause));
}

char Lexer::take() {
  if (at_end()) return '\0';
  const char c = text_[offset_++];
  if (c == '\n' && after_heredocs_ != 0) offset_ = std::exchange(after_heredocs_, 0);
  return c;
}

bool Lexer::take_if(char c) {
  if (peek() != c) return false;
  take();
  return true;
}

uint32_t Lexer::enter_heredoc() {
  const uint32_t opener = offset_;
  if (after_heredocs_ != 0) {
    offset_ = std::exchange(after_heredocs_, 0);
  } else {
    while (!at_end() && take() != '\n') continue;
  }
  return opener;
}

void Lexer::leave_heredoc(uint32_t opener) { after_heredocs_ = std::exchange(offset_, opener); }

Token Lexer::next() {
  const uint32_t previous_end = offset_;
  if (offset_ == 0) skip_empty_lines();
  skip_blanks();
  if (peek() == '\n') {
    const Token newline{Type::Newline, "\n", position(), true};
    skip_empty_lines();
    if (!line_continues_expression()) return newline;
  }

  Token token{.position = position(), .space_before = offset_ != previous_end};
  if (at_line_start() && (rest() == "__END__" || rest().starts_with("__END__\n"))) {
    data_ = rest().substr(std::min(rest().size(), std::string_view("__END__\n").size()));
    return token;
  }
  token.type = scan_token();
  token.text = text_.substr(token.position.offset, offset_ - token.position.offset);
  return token;
}

// Skips spaces, escaped newlines and a comment, but not the newline that ends the line.
void Lexer::skip_blanks() {
  while (true) {
    if (is_space(peek()) && peek() != '\n') {
      take();
    } else if (peek() == '\\' && peek(1) == '\n') {
      take();
      take();
    } else {
      break;
    }
  }
  if (peek() != '#') return;
  while (!at_end() && peek() != '\n') take();
}

void Lexer::skip_empty_lines() {
  do {
    if (at_line_start() && starts_with_word(rest(), "=begin")) skip_embedded_document();
    skip_blanks();
  } while (take_if('\n'));
}

void Lexer::skip_embedded_document() {
  const uint32_t start = offset_;
  while (!(at_line_start() && starts_with_word(rest(), "=end"))) {
    if (at_end()) {
      seek(start);
      fail("=begin has no =end");
    }
    take();
  }
  while (!at_end() && peek() != '\n') take();
}

// A line that starts with a dot or a logical operator belongs to the one before it.
bool Lexer::line_continues_expression() const {
  const std::string_view line = rest();
  if (line.starts_with('.')) return !line.starts_with("..");
  if (line.starts_with("&.") || line.starts_with("&&") || line.starts_with("||")) return true;
  const auto starts_with_keyword = [&](std::string_view word) {
    const char after = peek(word.size());
    return line.starts_with(word) && !continues_name(after) && !contains(":?!", after);
  };
  return starts_with_keyword("and") || starts_with_keyword("or");
}

Type Lexer::scan_token() {
  if (at_end()) return Type::End;
  const char first = peek();
  if (starts_name(first)) return scan_word();
  if (is_digit(first)) return scan_number();
  if (first == '@') return scan_attribute();
  if (first == '$') return scan_global();
  if (take_if(';')) return Type::Newline;
  if (!contains(kShortPunctuation, first))
    fail(first > ' ' ? "unexpected character" : "unexpected control character");

  const auto* match = std::find_if(std::begin(kLongPunctuation), std::end(kLongPunctuation),
                                   [&](std::string_view text) { return rest().starts_with(text); });
  offset_ += match == std::end(kLongPunctuation) ? 1 : match->size();
  return Type::Punctuation;
}

void Lexer::scan_name() {
  while (continues_name(peek())) take();
}

Type Lexer::scan_word() {
  const uint32_t start = offset_;
  scan_name();
  // `a!=b` compares a, while `a?==b`, `a?=~b` and `a?=>b` call a?.
  const bool before_equals = peek(1) == '=' && !contains("=~>", peek(2));
  const bool has_suffix = !before_equals && (take_if('?') || take_if('!'));
  if (is_keyword(text_.substr(start, offset_ - start))) return Type::Keyword;
  return is_upper(text_[start]) && !has_suffix ? Type::Constant : Type::Identifier;
}

void Lexer::scan_digits(int radix) {
  do {
    if (digit_value(peek()) >= radix) fail("expected a digit in this number");
    while (digit_value(peek()) < radix) take();
  } while (take_if('_'));
  if (is_digit(peek())) fail("this digit is too large for the number's base");
}

Type Lexer::scan_number() {
  Type type = Type::Integer;
  if (peek() == '0' && contains("xXbBoOdD_", peek(1))) {
    take();
    const char base = take();
    scan_digits(contains("xX", base)   ? 16
                : contains("bB", base) ? 2
                : contains("dD", base) ? 10
                                       : 8);
  } else if (peek() == '0' && is_digit(peek(1))) {
    scan_digits(8);
  } else {
    scan_digits(10);
    if (peek() == '.' && is_digit(peek(1))) {
      take();
      scan_digits(10);
      type = Type::Float;
    }
    const size_t exponent = contains("+-", peek(1)) ? 2 : 1;
    if (contains("eE", peek()) && is_digit(peek(exponent))) {
      offset_ += exponent;
      scan_digits(10);
      type = Type::Float;
    }
  }
  const size_t suffix = rest().starts_with("ri") ? 2 : contains("ri", peek()) ? 1 : 0;
  if (suffix != 0 && !continues_name(peek(suffix))) {
    const std::string name = peek(suffix - 1) == 'r' ? "Rational" : "Complex";
    throw CompileError(source_, position(), "a " + name + " literal is not supported");
  }
  return type;
}

Type Lexer::scan_attribute() {
  take();
  const Type type = take_if('@') ? Type::ClassVariable : Type::InstanceVariable;
  if (!starts_name(peek())) fail("expected a variable's name after '@'");
  scan_name();
  return type;
}

Type Lexer::scan_global() {
  take();
  if (is_digit(peek())) {
    while (is_digit(peek())) take();
  } else if (starts_name(peek())) {
    scan_name();
  } else if (peek() == '-' && continues_name(peek(1))) {
    take();
    scan_name();
  } else if (contains(kSpecialGlobals, peek())) {
    take();
  } else {
    fail("expected a variable's name after '$'");
  }
  return Type::GlobalVariable;
}

std::string_view Lexer::take_method_name() {
  const uint32_t start = offset_;
  if (starts_name(peek())) {
    scan_word();
    // The '=' is not the name's in `:a=>1`, `:a==b` and `:a=~b`, but is in `:a==>1`.
    const bool starts_operator = contains("~>", peek(1)) || (peek(1) == '=' && peek(2) != '>');
    if (continues_name(text_[offset_ - 1]) && !starts_operator) take_if('=');
    return text_.substr(start, offset_ - start);
  }
  for (const std::string_view name : kOperatorMethods) {
    if (!rest().starts_with(name) || (name == "[]=" && peek(name.size()) == '>')) continue;
    offset_ += name.size();
    if (name == "!" || name == "~") take_if('@');
    return name;
  }
  return {};
}

}  // namespace heddle::ruby
