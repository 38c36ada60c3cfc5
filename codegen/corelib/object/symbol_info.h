// What the object model records about each name. Private to corelib/object.
#pragma once

#include "corelib/object/value.h"

namespace rb {

struct ConstantCache;

// The fields after `hash` are guarded by the model lock.
struct SymbolInfo {
  std::string_view name;
  uint32_t hash;
  bool was_resolved;  // Until it is, defining a method of this name invalidates nothing.
  ConstantCache* constant_caches;  // The sites that hold a constant of this name.
};

SymbolInfo& symbol_info(Value symbol);

}  // namespace rb
