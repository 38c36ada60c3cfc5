// What must be known of a file before it is split into tokens: its magic comments and encoding.
#pragma once

#include "ruby/syntax/source.h"

namespace heddle::ruby {

struct MagicComments {
  bool frozen_string_literal = false;
  bool binary = false;    // string literals are ASCII-8BIT
  bool us_ascii = false;  // string literals are US-ASCII
};

// Throws CompileError for a binary file, invalid UTF-8, or an encoding that is not supported.
MagicComments check_encoding(const Source& source);

}  // namespace heddle::ruby
