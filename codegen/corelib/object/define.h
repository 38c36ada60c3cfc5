// Defines Ruby methods from C++ functions and lambdas without captures.
//
//   def(cArray, "first", [](Array* self, Optional count) -> Value { ... });
//   def(cArray, {"map", "collect"}, array_map);
//
// The first parameter is `self`: a Value or a T*. The others, in this order, give the arity:
//
//   Value     a required argument          T*        the same, checked by cast<T>
//   int64_t   the same, through to_int64   int       the same, through to_int32
//   Optional  an optional argument         Args      all the rest
//   Block     the block                    Keywords  keyword arguments; without this parameter
//                                                    they arrive as a last, positional Hash
//
// The result is a Value, a T* (null is nil), a bool, an integer, or void (nil).
#pragma once

#include <initializer_list>
#include <utility>

#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/module.h"

namespace rb {

struct Optional {
  Value value = kUndef;

  bool given() const { return !value.is_undef(); }
  // Given, and not nil.
  bool present() const { return given() && !value.is_nil(); }
  Value value_or(Value fallback) const { return given() ? value : fallback; }
  Value operator*() const { return value; }
};

struct Keywords {
  Value hash;  // Nil if there are none.

  Value get(Value name, Value fallback = kNil) const;
  // Raises ArgumentError if there are others than these.
  void permit(std::initializer_list<Value> names) const;
};

// Removes the keyword arguments from `args`.
inline Keywords take_keywords(Args& args) {
  if (args.has_keywords == 0) return {};
  args.has_keywords = 0;
  return {args.values[--args.count]};
}

// One name, or several for the same method.
struct MethodNames {
  const char* names[4];

  MethodNames(const char* first, const char* second = nullptr, const char* third = nullptr,
              const char* fourth = nullptr)
      : names{first, second, third, fourth} {}
};

namespace binding {

enum class Placement : uint8_t { kPublic, kPrivate, kSingleton, kModuleFunction };

void add_native(Class* owner, const MethodNames& names, Placement placement, MethodEntry entry,
                const void* function, int arity);
Value box_integer(int64_t number);

template <class T>
T from_value(Value value) {
  if constexpr (std::is_same_v<T, Value>) {
    return value;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return to_int64(value);
  } else if constexpr (std::is_same_v<T, int>) {
    return to_int32(value);
  } else {
    return cast<std::remove_const_t<std::remove_pointer_t<T>>>(value);
  }
}

template <class T>
Value to_value(T result) {
  if constexpr (std::is_same_v<T, bool>) {
    return boolean(result);
  } else if constexpr (std::is_integral_v<T>) {
    const auto number = static_cast<int64_t>(result);
    return fits_fixnum(number) ? fixnum(number) : box_integer(number);
  } else {
    return result;
  }
}

template <class T>
T parameter(size_t index, Args args, Keywords keywords, Proc* block) {
  if constexpr (std::is_same_v<T, Optional>) {
    return {index < args.size() ? args[index] : kUndef};
  } else if constexpr (std::is_same_v<T, Args>) {
    return index <= args.size() ? args.drop(index) : Args();
  } else if constexpr (std::is_same_v<T, Keywords>) {
    return keywords;
  } else if constexpr (std::is_same_v<T, Block>) {
    return block;
  } else {
    return from_value<T>(args[index]);
  }
}

// Adapts every function of one C++ signature to the calling convention.
template <class Indices, class Result, class Self, class... Parameters>
struct Adapter;

template <size_t... Index, class Result, class Self, class... Parameters>
struct Adapter<std::index_sequence<Index...>, Result, Self, Parameters...> {
  template <class T>
  static constexpr int kCount = (0 + ... + int{std::is_same_v<T, Parameters>});
  static constexpr int kRequired = int{sizeof...(Parameters)} - kCount<Optional> - kCount<Args> -
                                   kCount<Keywords> - kCount<Block>;
  static constexpr int kMost = kCount<Args> > 0 ? kUnlimited : kRequired + kCount<Optional>;
  static constexpr int kArity = kMost == kRequired && kCount<Keywords> == 0 ? kRequired : -1;

  static Value entry(Value self, Args args, [[maybe_unused]] Proc* block, const Method* method) {
    [[maybe_unused]] Keywords keywords;
    if constexpr (kCount<Keywords> > 0) keywords = take_keywords(args);
    check_arity(args.size(), kRequired, kMost);
    auto* function =
        reinterpret_cast<Result (*)(Self, Parameters...)>(const_cast<void*>(method->function));
    if constexpr (std::is_void_v<Result>) {
      function(from_value<Self>(self), parameter<Parameters>(Index, args, keywords, block)...);
      return kNil;
    } else {
      return to_value(
          function(from_value<Self>(self), parameter<Parameters>(Index, args, keywords, block)...));
    }
  }
};

template <class Result, class Self, class... Parameters>
void define(Class* owner, const MethodNames& names, Placement placement,
            Result (*function)(Self, Parameters...)) {
  using Bound = Adapter<std::index_sequence_for<Parameters...>, Result, Self, Parameters...>;
  add_native(owner, names, placement, Bound::entry, reinterpret_cast<const void*>(function),
             Bound::kArity);
}

}  // namespace binding

template <class Function>
void def(Class* owner, const MethodNames& names, Function function) {
  binding::define(owner, names, binding::Placement::kPublic, +function);
}
// `initialize`, `initialize_copy` and `respond_to_missing?` are private by themselves.
template <class Function>
void def_private(Class* owner, const MethodNames& names, Function function) {
  binding::define(owner, names, binding::Placement::kPrivate, +function);
}
// `def Owner.name`
template <class Function>
void def_singleton(Class* owner, const MethodNames& names, Function function) {
  binding::define(owner, names, binding::Placement::kSingleton, +function);
}
// Both of the above, as for Kernel#puts and Math.sqrt.
template <class Function>
void def_module_function(Class* owner, const MethodNames& names, Function function) {
  binding::define(owner, names, binding::Placement::kModuleFunction, +function);
}

}  // namespace rb
