// Checks that every break, next, retry, return and yield has somewhere to go.
#pragma once

#include "ruby/syntax/ast.h"

namespace heddle::ruby {

// Throws CompileError at the first that has not. It is a pass of its own because in
// `break while x` the loop comes after the jump.
void check_jumps(const Source& source, const ast::Scope& file);

}  // namespace heddle::ruby
