// Describes a function of corelib/entry/entry.h to the builder, from its C++ declaration.
#pragma once

#include <type_traits>

#include "corelib/entry/entry.h"
#include "ruby/ir/module.h"

namespace heddle::ruby {

template <class Result, class... Parameters, bool IsNoexcept>
constexpr ir::Routine describe_routine(const char* name,
                                       Result (*)(Parameters...) noexcept(IsNoexcept)) {
  const ir::Type result = std::is_void_v<Result>           ? ir::Type::Void
                          : std::is_same_v<Result, double> ? ir::Type::Real
                                                           : ir::Type::Word;
  return {name, result, sizeof...(Parameters), !IsNoexcept};
}

// Only the function's type is used, so the compiler need not be linked with it.
#define ROUTINE(name) \
  ::heddle::ruby::describe_routine(#name, static_cast<decltype(&::rb::entry::name)>(nullptr))

}  // namespace heddle::ruby
