// The trees that the parser builds, and what it refuses.
#include <initializer_list>
#include <string>
#include <utility>

#include "ruby/syntax/parse.h"
#include "support/catch.h"
#include "tree_text.h"

namespace heddle::ruby {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

std::unique_ptr<Program> parse_text(const std::string& text) { return parse(Source("t.rb", text)); }

// The tree's text, or the error's.
std::string result_of(const std::string& text) {
  try {
    return tree_text(*parse_text(text)->scope->body);
  } catch (const CompileError& error) {
    return error.what();
  }
}

void check_results(Cases cases) {
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK(result_of(text) == expected);
  }
}

void check_refusals(Cases cases) {
  for (const auto& [text, cause] : cases) {
    const std::string result = result_of(text);
    CAPTURE(text.substr(0, 80), result.substr(0, 400), cause);
    CHECK((result.starts_with("t.rb:") && result.find(cause) != std::string::npos));
  }
}

std::string repeat(const std::string& text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST_CASE("numbers keep their value in every base and size", "[syntax]") {
  check_results({
      {"[1_000, 0xfF, 0b11, 0o17, 017, 0d19]", "(array 1000 255 3 15 15 19)"},
      {"[1.5, 1e3, -2.5E-1]", "(array 1.500000 1000.000000 -0.250000)"},
      {"-9223372036854775808", "-9223372036854775808"},
      {"-0x1_0000_0000_0000_0000", "-10000000000000000/16"},
      {"1.e5", "(e5 1)"},
  });
}

TEST_CASE("quoted literals are decoded", "[syntax]") {
  check_results({
      {R"("\t\x41\101\u00e9\u{41 1F600}\C-a\q")", "'\tAAéA😀\x01q'"},
      {R"('a\n\'\\')", R"('a\n'\')"},
      {R"("a#{1}b#@c#$1#@" 'd')", "(join 'a' 1 'b' @c $1 '#@d')"},
      {R"("#{"#{1}"}")", "(join (join 1))"},
      {"[%q(a(b)), %Q|#{1}|, ?a, ?\\n]", "(array 'a(b)' (join 1) 'a' '\n')"},
      {"%w[a\\ b\n c] + %I[d#{1} e]", "(+ (array 'a b' 'c') (array (to_sym (join 'd' 1)) :e))"},
      {"[:a?, :b=, :[]=, :+@, :@c, :\"d\", {:e=>1}]",
       "(array :a? :b= :[]= :+@ :@c :d (hash :e 1))"},
      {R"([/a\/\d/ix, %r{a{2}\}}])", R"((array (regexp3 'a/\d') (regexp0 'a{2}\}')))"},
      {"`ls`", "(` _ 'ls')"},
  });
}

TEST_CASE("heredocs take the lines after their own", "[syntax]") {
  check_results({
      {"f(<<A, <<-'B').g\n a\nA\n #{b}\n  B\n1", "(do (g (f _ ' a\n' ' #{b}\n')) 1)"},
      {"<<~A\n    a\n\n      b#{1}\n\t c\n  A", "(join 'a\n\n  b' 1 '\n\t c\n')"},
      {"<<~A\n  a \\\n    b\nA\n", "'a   b\n'"},
      {"<<A\n#{<<B}\nb\nB\nA\n", "(join 'b\n' '\n')"},
      {"<<A\na\nA\n  .size", "(size 'a\n')"},
  });
}

TEST_CASE("operators bind as in Ruby", "[syntax]") {
  check_results({
      {"1 + 2 * 3 - 4", "(- (+ 1 (* 2 3)) 4)"},
      {"-2 ** 3 ** 4", "(-@ (** 2 (** 3 4)))"},
      {"-2.abs", "(abs -2)"},
      {"!A == B && C || D", "(or (and (== (! A) B) C) D)"},
      {"1 | 2 & 3 << 4 < 5", "(< (| 1 (& 2 (<< 3 4))) 5)"},
      {"A ? 1 : B ? 2 : 3", "(if A 1 (if B 2 3))"},
      {"not A and B or C", "(or (and (! A) B) C)"},
      {"A && x = 1 + 2", "(and A (= x (+ 1 2)))"},
      {"[1..2 + 3, (1..), ...2]", "(array (.. 1 (+ 2 3)) (.. 1 nil) (... nil 2))"},
      {"defined? A && B", "(defined? (and A B))"},
      {"defined?(A) && B", "(and (defined? A) B)"},
  });
}

TEST_CASE("spacing and known locals decide what is an argument", "[syntax]") {
  check_results({
      {"f -1", "(f _ -1)"},
      {"f - 1", "(- (f _) 1)"},
      {"f [1]", "(f _ (array 1))"},
      {"f[1]", "([] (f _) 1)"},
      {"f /1/", "(f _ (regexp0 '1'))"},
      {"f *A, &B", "(f _ (splat A) &B)"},
      {"f (1).g, 2", "(f _ (g 1) 2)"},
      {"f ?a", "(f _ 'a')"},
      {"f if: 1", "(f _ (keywords :if 1))"},
      {"x = 1; x -1; x [1]; x /2; x ?1:2", "(do (= x 1) (- x 1) ([] x 1) (/ x 2) (if x 1 2))"},
      {"p = 1; p p", "(do (= p 1) (p _ p))"},
      {"f(A ? \"b\": 1, \"c\": 2, d:)", "(f _ (if A 'b' 1) (keywords :c 2 :d (d _)))"},
  });
}

TEST_CASE("braces go to the nearest call, and do to the outermost", "[syntax]") {
  check_results({
      {"f g { 1 }", "(f _ (g _ {1}))"},
      {"f g do 1 end", "(f _ (g _) {1})"},
      {"f g 1 do 2 end.h", "(h (f _ (g _ 1) {2}))"},
      {"f(g do 1 end)", "(f _ (g _ {1}))"},
      {"f -> do 1 end", "(f _ (-> {1}))"},
      {"x = f 1 do 2 end", "(= x (f _ 1 {2}))"},
      {"while f do 1 end", "(while (f _) 1)"},
      {"-> a = f { a }", "(-> {|a=(f _)| a})"},
  });
}

TEST_CASE("a statement continues over lines", "[syntax]") {
  check_results({
      {"A\n  # note\n  .b\n  &.c", "(&.c (b A))"},
      {"A.\n b 1,\n 2", "(b A 1 2)"},
      {"A \\\n + 1", "(+ A 1)"},
      {"A\n  && B\n  or C", "(or (and A B) C)"},
      {"A\norder", "(do A (order _))"},
      {"=begin\n1\n=end\n2", "2"},
  });
}

TEST_CASE("assignment takes every kind of target", "[syntax]") {
  check_results({
      {"a, (b, *c), D.e, f[1] = 1, *G",
       "(= (targets a (targets b (splat c)) (e D) ([] (f _) 1)) (array 1 (splat G)))"},
      {"(a, b), * = C", "(= (targets (targets a b) splat) C)"},
      {"a, = B", "(= (targets a) B)"},
      {"a = b = 1, 2", "(= a (array (= b 1) 2))"},
      {"a = a", "(= a a)"},
      {"a = f rescue 1", "(= a (begin (f _) 1))"},
      {"A&.b ||= f 1", "(||= (&.b A) (f _ 1))"},
      {"::A::B **= 2", "(**= (B ::A) 2)"},
  });
}

TEST_CASE("control structures and definitions", "[syntax]") {
  check_results({
      {"if A then 1 elsif B then 2 end", "(if A 1 (if B 2 nil))"},
      {"1 unless A", "(if A nil 1)"},
      {"begin 1 end until A", "(do-until A (begin 1))"},
      {"break 1, 2 while A", "(while A (break (array 1 2)))"},
      {"case A when 1, *B then 2 else 3 end", "(case A 1 (splat B) 2 3)"},
      {"f do 1 rescue 2 end", "(f _ {(begin 1 2)})"},
      {"begin; 1; rescue A => e; retry; else 2; ensure 3; end", "(begin 1 A e retry 2 3)"},
      {"def f(a, b = 1, *c, d, e:, g: 2, **h, &i) end", "(def f {|a b=1 *c d e: g:2 **h &i| nil})"},
      {"def self.a=(b) end", "(def a= self {|b| nil})"},
      {"def ==(o) = f o", "(def == {|o| (f _ o)})"},
      {"class A::B < C; class << self; end end", "(class (B A) C {(class<< self {nil})})"},
      {"alias + :a; undef b=", "(do (alias + a) (undef b=))"},
  });
}

TEST_CASE("sugar is rewritten", "[syntax]") {
  check_results({
      {"f { it.g { it } }", "(f _ {|%0| (g %0 {|%0| %0})})"},
      {"f { _2 }", "(f _ {|_1 _2| _2})"},
      {"f { |x| it }", "(f _ {|x| (it _)})"},
      {"f { |(a, b), c| a }", "(f _ {|%0 c| (do (= (targets a b) %0) a)})"},
      {"for a, b in C do end; a", "(do (each C {|%0 %1| (do (= a %0) (= b %1) nil)}) a)"},
      {"def f(...) = g(...)", "(def f {|** **** &&| (g _ (splat *) (keywords **) &&)})"},
      {"def f(a, *b, c:) = super", "(def f {|a *b c:| (super a (splat b) (keywords :c c))})"},
      {"/(?<a>.)/ =~ B", "(do (= %0 (=~ (regexp0 '(?<a>.)') B)) (= a (&.[] $~ :a)) %0)"},
      {"\n[__FILE__, __LINE__]", "(array 't.rb' 2)"},
  });
}

TEST_CASE("every kind of pattern", "[syntax]") {
  check_results({
      {"A in 1.. | nil => b", "(case-in A (bind (either (.. 1 nil) nil) b) true false)"},
      {"A => B(c, *d)", "(case-in A (array-pattern B (bind c) (splat d)) nil)"},
      {"A => [*, ^(1), *]", "(case-in A (find-pattern splat 1 splat) nil)"},
      {"A => {b: 1, **nil}", "(case-in A (exact-pattern b: 1) nil)"},
      {"A => b,", "(case-in A (array-pattern (bind b) splat) nil)"},
      {"case A\nin b:\n 1\nin ^b if C then 2\nend",
       "(case-in A (hash-pattern b: (bind b)) 1 b C 2)"},
  });
}

TEST_CASE("files are read as editors save them", "[syntax]") {
  check_results({
      {"", "nil"},
      {"\xEF\xBB\xBF#!/bin/ruby\r\n\tf <<A,\r\nb\r\nA\r\n1", "(f _ 'b\n' 1)"},
      {"größe = 1; größe", "(do (= größe 1) größe)"},
      {"# encoding: binary\n'\xFF'", "(b '\xFF')"},
  });
  const auto program = parse_text("# frozen_string_literal: true\r\n1\r\n__END__\r\n\xFF\r\n");
  CHECK(program->frozen_string_literal);
  CHECK(program->data.value_or("none") == "\xFF\r\n");
}

TEST_CASE("an error shows its place, the line and a caret", "[syntax]") {
  check_results({
      {"1\n\té = [2)\n3",
       "t.rb:2:8: syntax error: unexpected ')', expected ']' to close the '[' on line 2\n"
       "\té = [2)\n"
       "\t      ^"},
      {"def f\n  1\n",
       "t.rb:2:4: syntax error: unexpected end of file, expected 'end' to close the 'def' on line "
       "1\n"
       "  1\n"
       "   ^"},
      {"1\n'é\xC3'", "t.rb:2:3: invalid UTF-8 in the source"},
      {std::string("\177ELF\0\0", 6), "t.rb: a binary file, not Ruby source"},
  });
}

TEST_CASE("what Ruby rejects is a syntax error", "[syntax]") {
  check_refusals({
      {"'a", "not closed"},
      {"<<A\nb", "no line 'A'"},
      {"\"\\u{110000}\"", "invalid Unicode"},
      {"09", "digit"},
      {"1 == 2 == 3", "cannot be chained"},
      {"1 + f 2", "need parentheses"},
      {"f() = 1", "cannot be assigned"},
      {"(a, b)", "expected '='"},
      {"f(a: 1, 2)", "cannot follow keywords"},
      {"f(&a) { }", "both a block argument and a block"},
      {"def f(a, a) end", "two parameters"},
      {"def f(*a, b = 1) end", "out of order"},
      {"def f = g(*)", "no anonymous '*'"},
      {"def f; A = 1; end", "inside a method"},
      {"f { _1; g { _1 } }", "outer block"},
      {"_1 = 2", "cannot name a local"},
      {"A in [b, b]", "twice"},
      {"A in b | 1", "alternative"},
      {"break", "outside a loop"},
      {"f { yield }", "outside a method"},
      {"begin; retry; rescue; end", "outside a rescue"},
  });
}

TEST_CASE("an unsupported construct is named", "[syntax]") {
  check_refusals({
      {"loop { redo }", "redo is not supported"},
      {"1 if A..B", "flip-flop is not supported"},
      {"1r", "Rational literal is not supported"},
      {"# note\rputs 1\r", "lines end in CR alone"},
      {"2i", "Complex literal is not supported"},
      {"END { }", "END is not supported"},
      {"# coding: euc-jp\n1", "encoding other than UTF-8"},
  });
}

TEST_CASE("nesting and chains are accepted up to their limits and refused past them", "[syntax]") {
  CHECK_NOTHROW(parse_text(repeat("f(", kMaxNesting) + "1" + repeat(")", kMaxNesting)));
  CHECK_NOTHROW(parse_text("1" + repeat(" + 1", kMaxTreeHeight - 1)));
  constexpr size_t kFarPast = 100'000;
  for (const char* opener :
       {"(",       "[",       "{a: ",  "f ",       "f { ",    "!",        "-",
        "not ",    "a = ",    "1 ** ", "A ? 1 : ", "\"#{",    "if ",      "def f\n",
        "-> a = ", "class (", "for (", "<<A\n#{",  "return ", "defined? "}) {
    check_refusals({{repeat(opener, kFarPast), "limit of 1000 levels"}});
  }
  check_refusals({
      {"f { |" + repeat("(", kFarPast), "limit of 1000 levels"},
      {"A in " + repeat("[", kFarPast), "limit of 1000 levels"},
      {"1" + repeat(" + 1", kFarPast), "limit of 4000"},
      {"a" + repeat(".b", kFarPast), "limit of 4000"},
      {"1" + repeat(" if A", kFarPast), "limit of 4000"},
  });
}

TEST_CASE("a program cut short anywhere parses or is refused", "[syntax]") {
  const std::string text =
      "def a.b(c, (d, *e), f: ?\\C-a, **) = g <<~H, %W[#{1} #@i], /j\\//x do |k; l|\n  m\nH\n"
      "case k\nin {n: [*, ^k, *]} then o, p = :\"q\", 0x1 end end";
  for (size_t length = 0; length <= text.size(); ++length) {
    CAPTURE(length);
    CHECK_NOTHROW(result_of(text.substr(0, length)));
  }
  CHECK(result_of(text).starts_with("(def b"));
}

}  // namespace
}  // namespace heddle::ruby
