// What the core library's methods are predicted to yield, store and return, by name.
#pragma once

#include <span>
#include <vector>

#include "ruby/analysis/type.h"
#include "ruby/syntax/ast.h"

namespace heddle::ruby {

struct CoreCall {
  ast::Name name;
  Type receiver;
  std::span<const Type> arguments;
  Type block_result;

  Type argument(size_t index) const { return index < arguments.size() ? arguments[index] : Type{}; }
};

bool is_core_method(ast::Name name);
// With `guess`, an operand of which nothing is known is taken to be like the other one.
Type core_result(const CoreCall& call, bool guess);
// The values that the block gets.
std::vector<Type> core_yields(const CoreCall& call);
// What the call puts in its receiver.
Type core_stores(const CoreCall& call);

}  // namespace heddle::ruby
