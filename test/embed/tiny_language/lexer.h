// Splits Weft source into words, numbers and operators, one token ahead.
#pragma once

#include <cctype>
#include <stdexcept>
#include <string>
#include <utility>

namespace weft {

class Lexer {
 public:
  Lexer(std::string file, std::string text) : file_(std::move(file)), text_(std::move(text)) {
    take();
  }

  /// The next token; empty at the end of the file.
  const std::string& peek() const { return token_; }

  std::string take() {
    taken_line_ = line_;
    skip_blanks();
    const size_t start = position_;
    while (std::isalnum(current()) || current() == '_') ++position_;
    if (position_ == start && position_ < text_.size()) {
      position_ += text_.compare(start, 2, "==") == 0 || text_.compare(start, 2, "!=") == 0 ? 2 : 1;
    }
    return std::exchange(token_, text_.substr(start, position_ - start));
  }

  bool accept(const std::string& token) {
    if (token_ != token) return false;
    take();
    return true;
  }

  void expect(const std::string& token) {
    if (!accept(token)) fail("expected '" + token + "', not '" + token_ + "'");
  }

  std::string name() {
    if (!std::isalpha(static_cast<unsigned char>(token_[0]))) {
      fail("expected a name, not '" + token_ + "'");
    }
    return take();
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw std::runtime_error(file_ + ":" + std::to_string(taken_line_) + ": " + message);
  }

 private:
  unsigned char current() const { return text_[position_]; }

  void skip_blanks() {
    for (bool in_comment = false; position_ < text_.size(); ++position_) {
      in_comment = current() == '#' || (in_comment && current() != '\n');
      if (!in_comment && !std::isspace(current())) return;
      if (current() == '\n') ++line_;
    }
  }

  std::string file_;
  std::string text_;
  std::string token_;
  size_t position_ = 0;
  int line_ = 1;
  int taken_line_ = 1;
};

}  // namespace weft
