// Weft's front end.
//
//   program    = { "record" NAME "{" members "}" | "func" NAME "(" members ")" [":" type] block }
//   members    = [NAME ":" type {"," NAME ":" type}]
//   type       = "int" | "chan" type | NAME
//   block      = "{" {statement} "}"
//   statement  = ("if" | "while") expression block | simple ";"
//   simple     = "var" NAME "=" expression | "send" expression "," expression | "spawn" call
//              | ("print" | "return") expression | expression ["=" expression]
//   expression = sum [("<" | "==" | "!=") sum]
//   sum        = operand {("+" | "-") operand}
//   operand    = (NUMBER | NAME | call | "nil" | "new" call | "new" "chan" type
//              | "receive" operand | "(" expression ")") {"." NAME}
//
// A name is defined before it is used. A function that reaches its end returns 0 or nil.
#pragma once

#include <llvm/IR/Module.h>

#include "lexer.h"

namespace weft {

/// Fills `module` with the program and a C `main`. Throws std::runtime_error for a faulty program.
void compile(Lexer& lexer, llvm::Module& module);

}  // namespace weft
