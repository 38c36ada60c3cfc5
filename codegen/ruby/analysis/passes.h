// The analyses, in the order in which they run. Each reads what the earlier ones found.
#pragma once

#include <string>

#include "ruby/analysis/facts.h"
#include "ruby/compile.h"

namespace heddle::ruby {

// Runs them all. Throws CompileError.
void analyze(const std::string& path, Goal goal, Facts& facts);

// Parses the program's files, and lists their scopes, classes, methods and constants.
void find_declarations(const std::string& path, Facts& facts);
// Throws CompileError at a call of something that Heddle does not support, such as `eval`.
void refuse_unsupported_calls(const Facts& facts);
// Decides which blocks are only borrowed by the methods that receive them.
void classify_blocks(Facts& facts);
// Fixes the instance variables' places in the classes where that is safe.
void lay_out_classes(Facts& facts);
// Decides what each block captures, and which variables live in cells.
void find_captures(Facts& facts);
void count_receivers(Facts& facts);
void predict_types(Facts& facts);
// Decides what is optimised, and which blocks are inlined.
void estimate_heat(Facts& facts, Goal goal);

}  // namespace heddle::ruby
