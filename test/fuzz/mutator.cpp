// Mutations that tend to keep a program well formed, so that more inputs get past the parser.
// libFuzzer's own mutations, which work on bytes, take every other turn.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed);
extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size,
                                            uint8_t* result, size_t capacity, unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace {

using Random = std::minstd_rand;

// Each # stands for a piece of the program, or for another of these.
// clang-format off
constexpr std::string_view kForms[] = {
    "0", "1.5", "nil", "self", "it", "_1", "@a", "@@a", "$a", "$1", "A", "a", "[]", "2**64",
    "(break #)", "(next #)", "(return #)", "(retry)", "(raise #)", "yield(#)", "super", "super(#)",
    "defined?(#)", "block_given?", "__method__", "(a = #)", "(a += #)", "(@a ||= #)", "(A = #)",
    "(a, *b = #)", "(#[#] += #)", "(#&.a &&= #)", "(# + #)", "(# < #)", "(# && #)", "(#..#)",
    "(# ? # : #)", "[#, *#]", "{a: #, **#}", "#[#]", "f(#, k: #, &#)", "#.new(#)", "#&.size",
    "(# rescue #)", "(# in [a, {b:}] | ^a)", "(# => Integer => a)", "(/(?<a>.)/ =~ #)",
    "->(a = #, k: #) { # }", "proc { |a, (b, *c)| # }", "loop { # }", "999.times { |a| # }",
    "#.each { # }", "#.map { |a, b| # }", "#.inject(#) { |a, b| # }", "1.step(#, #) { # }",
    "#.synchronize { # }", "Array.new(#) { # }", "#.instance_eval { # }", "Class.new(#) { # }",
    "define_method(:f) { # }", "(# while #)", "for a, @b in # do # end",
    "begin; #; rescue # => a; #; else; #; ensure; #; end", "case # when #, *# then # else # end",
    "case # in [*, a, *] if # then # end", "(def f(a = #, *, k: #, &) = #)", "(def self.f(...) = #)",
    "class A < #; #; end", "class << #; #; end", "module M; #; end"};
// clang-format on

bool is_in_word(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || byte == '@';
}
bool is_in_line(char byte) { return byte != '\n'; }

// The word or line at a random place, which may be empty.
std::string_view pick(std::string_view text, bool (*is_inside)(char), Random& random) {
  size_t first = random() % (text.size() + 1);
  size_t last = first;
  while (first > 0 && is_inside(text[first - 1])) --first;
  while (last < text.size() && is_inside(text[last])) ++last;
  return text.substr(first, last - first);
}

std::string make_expression(std::string_view piece, int depth, Random& random) {
  std::string expression;
  for (const char byte : kForms[random() % std::size(kForms)]) {
    if (byte != '#') {
      expression += byte;
    } else if (depth > 0 && random() % 2 == 0) {
      expression += make_expression(piece, depth - 1, random);
    } else {
      expression += "(" + std::string(piece) + ")";
    }
  }
  return expression;
}

// The compiler cuts a file in two after a statement as long as this.
std::string long_statement() {
  std::string statement = "[";
  for (int i = 0; i < 500; ++i) statement += "0,";
  return statement + "]\n";
}

// Writes `text` to `result`, with `replacement` in place of its `part`.
size_t substitute(std::string_view text, std::string_view part, std::string_view replacement,
                  uint8_t* result, size_t capacity) {
  std::string changed(text);
  changed.replace(part.data() - text.data(), part.size(), replacement);
  return changed.copy(reinterpret_cast<char*>(result), capacity);
}

std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  Random random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::string_view text = as_text(data, size);
  if (random() % 32 == 0) {
    return substitute(text, pick(text, is_in_line, random).substr(0, 0), long_statement(), data,
                      capacity);
  }
  const std::string_view part = pick(text, random() % 3 == 0 ? is_in_line : is_in_word, random);
  const std::string replacement = random() % 5 == 0 ? std::string(pick(text, is_in_word, random))
                                                    : make_expression(part, 2, random);
  return substitute(text, part, replacement, data, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* result, size_t capacity,
                                 unsigned seed) {
  Random random(seed);
  const std::string_view text = as_text(first, first_size);
  const std::string line(pick(as_text(second, second_size), is_in_line, random));
  return substitute(text, pick(text, is_in_line, random).substr(0, 0), line + "\n", result,
                    capacity);
}
