// The parser's entry point: from a source file to its syntax tree.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "ruby/syntax/arena.h"
#include "ruby/syntax/ast.h"
#include "ruby/syntax/source.h"

namespace heddle::ruby {

// Brackets, blocks and other constructs may be nested this deep.
inline constexpr int kMaxNesting = 1000;
// No tree is higher, so a pass may recurse over it. Each link of `a + b + c` adds a level.
inline constexpr uint32_t kMaxTreeHeight = 4000;

// One parsed file. The tree points into `source` and `arena`.
struct Program {
  Source source;
  Arena arena;
  const ast::Scope* scope = nullptr;
  bool frozen_string_literal = false;
  std::optional<std::string_view> data;  // what follows __END__
};

// Throws CompileError at the first syntax error or refused construct. Calls that are refused
// (`eval`, `binding`) are left to the compiler, because a program may define such methods itself.
std::unique_ptr<Program> parse(Source source);

}  // namespace heddle::ruby
