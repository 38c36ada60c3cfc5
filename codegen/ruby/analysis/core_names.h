// What the analyses assume about the core library, by name.
#pragma once

#include "ruby/syntax/ast.h"

namespace heddle::ruby {

// A constant of Object that exists before the program runs, or that `require` adds.
bool is_builtin_constant(ast::Name name);
// A built-in class or module that has constants of its own.
bool has_builtin_constants(ast::Name constant);
// A built-in class or module some of whose methods the compiler expands inline.
bool has_inlined_methods(ast::Name constant);
// A method that changes the methods of its receiver, or runs a block that can.
bool is_reflective(ast::Name method);
// A method that runs its block with another self.
bool rebinds_self(ast::Name method);
// A method all of whose built-in versions are done with their block when they return.
bool borrows_block(ast::Name method);
// Like borrows_block, except in Enumerator::Lazy.
bool borrows_block_unless_lazy(ast::Name method);
// A method that may set $~.
bool sets_last_match(ast::Name method);
// $~, $1, $& and their kin.
bool is_match_variable(ast::Name global);

}  // namespace heddle::ruby
