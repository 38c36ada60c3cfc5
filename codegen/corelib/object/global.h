// Global variables.
#pragma once

#include "corelib/object/heap.h"

namespace rb {

// A traced record that lives for ever. An alias is another name for the same record.
struct Global {
  using Getter = Value (*)(Global* global);
  // Checks the value and stores it, with `store`, if it wants it kept.
  using Setter = void (*)(Global* global, Value value);

  Value value;  // kUndef until it is assigned.
  Getter getter;
  Setter setter;
  Value name;

  Value get() {
    if (getter != nullptr) return getter(this);
    const Value current = load(value);
    return current.is_undef() ? kNil : current;
  }
  void set(Value new_value) {
    if (setter != nullptr) {
      setter(this, new_value);
    } else {
      store(this, value, new_value);
    }
  }
  bool defined() const { return getter != nullptr || !load(value).is_undef(); }
};

// Made on first use. The name includes the "$".
Global* find_global(Value name);
Global* define_global(const char* name, Value value, Global::Getter getter = nullptr,
                      Global::Setter setter = nullptr);
void alias_global(Value new_name, Value old_name);
// A setter that raises NameError.
void read_only_global(Global* global, Value value);
// An Array of symbols.
Value global_names();

// $stdout and $stderr accept any object with `write`. corelib/io assigns the real streams.
extern Global *stdout_global, *stderr_global;

}  // namespace rb
