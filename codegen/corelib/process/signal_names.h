// The names of signals, without "SIG". Signal 0 is "EXIT".
#pragma once

#include "corelib/object/value.h"

namespace rb {

struct Hash;

// Null if it has none.
const char* signal_name(int64_t number);
// From a name, with or without "SIG". Raises ArgumentError if there is no such signal.
int signal_named(std::string_view name);
// Signal.list
Hash* signal_list();

}  // namespace rb
