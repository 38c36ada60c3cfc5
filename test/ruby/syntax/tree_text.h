// Prints a syntax tree as an S-expression, for tests to compare.
#pragma once

#include <string>

#include "ruby/syntax/ast.h"

namespace heddle::ruby {

// A call is `(name receiver arguments...)`, with `_` for no receiver. A scope is
// `{|parameters| body}`. A local variable is its bare name, and a hidden one is `%N`.
std::string tree_text(const ast::Node& node);

}  // namespace heddle::ruby
