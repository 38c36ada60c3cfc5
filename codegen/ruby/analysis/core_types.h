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
// Whether a call is likely to reach a method of that name that the program defines. If no built-in
// value is known to answer to the name, it is the prediction for the receiver that is at fault.
inline bool may_reach_program(ast::Name name, Type receiver) {
  return receiver.may_be(Type::kObject) || !is_core_method(name);
}
// With `guess`, an operand of which nothing is known is taken to be like the other one.
Type core_result(const CoreCall& call, bool guess);
// The values that the block gets.
std::vector<Type> core_yields(const CoreCall& call);
// What the call puts in its receiver.
Type core_stores(const CoreCall& call);

}  // namespace heddle::ruby
