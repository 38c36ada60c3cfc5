// What the analyses conclude about small programs. The fixtures show that the code is right; these
// show that it is the fast kind, and that the slow kind is chosen where it must be.
#include <fstream>

#include "cli/fixtures/scratch_directory.h"
#include "ruby/analysis/core_names.h"
#include "ruby/analysis/passes.h"
#include "support/catch.h"

namespace heddle::ruby {
namespace {

class Analyzed {
 public:
  explicit Analyzed(std::string_view source) {
    const cli::ScratchDirectory scratch;
    const std::string path = scratch.path() + "/a.rb";
    std::ofstream(path) << source;
    try {
      analyze(path, Goal::StartSoon, facts);
    } catch (const CompileError& error) {
      refusal = error.what();
    }
  }

  LocalFacts local(Name name) const {
    for (const ScopeFacts& scope : facts.scopes) {
      for (const ast::Local* local : scope.scope->locals) {
        if (local->name == name) return facts.of(*local);
      }
    }
    throw std::invalid_argument("no such local");
  }
  const ScopeFacts& last_scope() const { return facts.scopes.back(); }
  const ScopeFacts& method(Name name) const { return *facts.methods.at(name).front(); }

  Facts facts;
  std::string refusal;
};

TEST_CASE("a variable gets a cell only if it can change under an escaping block", "[analysis]") {
  CHECK_FALSE(Analyzed("x = 0; [1].each { x += 1 }").local("x").is_shared);
  CHECK_FALSE(Analyzed("x = 0; x += 1; Thread.new { x }").local("x").is_shared);
  CHECK(Analyzed("x = 0; Thread.new { x }; x = 1").local("x").is_shared);
  CHECK(Analyzed("x = 0; Thread.new { [1].each { x = 1 } }").local("x").is_shared);
  CHECK(Analyzed("while true do x = 1; proc { x } end").local("x").is_shared);
}

TEST_CASE("a block is borrowed unless some method of that name keeps it", "[analysis]") {
  const auto use_after = [](const std::string& prelude) {
    return Analyzed(prelude + "\n$list.map { 1 }").last_scope().use;
  };
  CHECK(use_after("def map = yield") == BlockUse::Borrowed);
  CHECK(use_after("def each(&block) = @items.each(&block)") == BlockUse::Borrowed);
  CHECK(use_after("def map(&block) = @kept = block") == BlockUse::Escaping);
  CHECK(use_after("def each = Thread.new { yield }") == BlockUse::Escaping);
  CHECK(use_after("define_method($name) { |&block| @kept = block }") == BlockUse::Escaping);
  CHECK(use_after("$list = [].lazy") == BlockUse::Escaping);
}

TEST_CASE("a layout is fixed only if the whole chain of classes is known", "[analysis]") {
  const Analyzed program(
      "class A; def initialize = @a = 1; end\n"
      "class B < A; def initialize = (@b = 1; super); end\n"
      "class C < StandardError; def c = @c; end\n"
      "D = Struct.new(:d); class D; def e = @e; end");
  const auto& classes = program.facts.classes;
  CHECK(classes[1].field_index("@a") == 0U);
  CHECK(classes[1].field_index("@b") == 1U);
  CHECK(classes[1].fields_as_assigned == std::vector<std::string>{"@b", "@a"});
  CHECK_FALSE(classes[2].has_fixed_layout);
  CHECK_FALSE(classes[3].has_fixed_layout);
}

TEST_CASE("types flow through containers, calls, attributes and blocks", "[analysis]") {
  const Analyzed program(
      "class Cell; attr_reader :value; def initialize(value) = @value = value; end\n"
      "def fill(rows) = rows << [Cell.new(1.5)]\n"
      "grid = []; fill(grid)\n"
      "grid.each_with_index { |row, index| scaled = row[0].value * index }");
  CHECK(program.local("index").type.is_only(Type::kInteger));
  CHECK(program.local("row").type.is_only(Type::kArray));
  CHECK(program.local("scaled").type.is_only(Type::kFloat));
}

TEST_CASE("loops and recursion make code hot", "[analysis]") {
  const Analyzed program(
      "def once = 1\n def often = 1\n def deep(n) = deep(n - 1)\n"
      "once; deep(3); 3.times { once }; 1000.times { often }");
  CHECK_FALSE(program.method("once").is_hot);
  CHECK(program.method("often").is_hot);
  CHECK(program.method("deep").is_hot);
  CHECK(program.last_scope().inlined.has_value());
}

TEST_CASE("a change to a built-in class turns off what it may affect", "[analysis]") {
  const Analyzed named("class Integer; def +(other) = 0; end; class Mine; def -(other) = 0; end");
  CHECK_FALSE(named.facts.core_has_own("+"));
  CHECK(named.facts.core_has_own("-"));
  CHECK_FALSE(Analyzed("[Integer].each { _1.define_method($name) {} }").facts.core_has_own("-"));
}

TEST_CASE("unsupported calls are refused unless the program defines them", "[analysis]") {
  const auto refusal = [](std::string_view source) {
    const std::string report = Analyzed(source).refusal;
    return report.empty()
               ? report
               : report.substr(report.find(':') + 1, report.find('\n') - report.find(':') - 1);
  };
  CHECK(refusal("x = 1\n  eval('x')") == "2:3: eval of a string is not supported");
  CHECK(refusal("binding") == "1:1: binding is not supported");
  CHECK(refusal("Ractor") == "1:1: Ractor is not supported");
  CHECK(refusal("require_relative $name") ==
        "1:1: require_relative of anything but a string literal is not supported");
  CHECK(refusal("def eval(tree) = tree; eval(1)").empty());
  CHECK(refusal("class Complex; end; Complex.new").empty());
}

// Another test keeps that page's list equal to what the core library defines.
TEST_CASE("the compiler knows every built-in constant", "[analysis]") {
  std::ifstream page(LANGUAGE_PAGE);
  std::string word;
  while (page >> word && word != "Top-level") continue;
  REQUIRE((page >> word && word == "constants"));
  while (page >> word) {
    CAPTURE(word);
    CHECK(is_builtin_constant(word.substr(1, word.size() - 2)));
  }
}

}  // namespace
}  // namespace heddle::ruby
