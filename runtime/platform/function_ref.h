// A reference to a callable, for passing a lambda down the stack without allocating.
#pragma once

#include <memory>
#include <type_traits>

namespace heddle {

template <typename Signature>
class FunctionRef;

template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef>)
  FunctionRef(Callable&& callable)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : callable_(const_cast<void*>(static_cast<const void*>(std::addressof(callable)))),
        invoke_([](void* erased, Arguments... arguments) -> Result {
          return (*static_cast<std::remove_reference_t<Callable>*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return invoke_(callable_, arguments...); }

 private:
  void* callable_;
  Result (*invoke_)(void*, Arguments...);
};

}  // namespace heddle
