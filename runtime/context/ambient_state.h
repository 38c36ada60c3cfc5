// State that the C and C++ libraries keep per OS thread, but that belongs to a stack: errno, and
// the exceptions being thrown or handled. Each switch carries it along.
#pragma once

#include <cxxabi.h>

#include <cerrno>

#include "context/context.h"

namespace heddle::context {

struct AmbientState {
  bool operator==(const AmbientState&) const = default;

  void* caught_exceptions = nullptr;
  unsigned uncaught_exceptions = 0;
  int error_number = 0;
};

// Where one OS thread keeps that state. Looking it up once keeps calls out of the switch, and
// thread-local addresses out of functions that migrate.
class AmbientHome {
 public:
  static AmbientHome of_this_os_thread() {
    AmbientHome home;
    home.exceptions_ = reinterpret_cast<Exceptions*>(abi::__cxa_get_globals());
    home.error_number_ = &errno;
    return home;
  }

  AmbientState save() const {
    if constexpr (backend::kSwitchChangesOsThread) return {};
    return {exceptions_->caught, exceptions_->uncaught, *error_number_};
  }

  // The two sides of a switch nearly always agree. A store would then cost far more than the test:
  // its address is four loads away, and the next switch's `save` would have to wait for it.
  void restore(const AmbientState& state) const {
    if (save() == state || backend::kSwitchChangesOsThread) [[likely]]
      return;
    *exceptions_ = {state.caught_exceptions, state.uncaught_exceptions};
    *error_number_ = state.error_number;
  }

 private:
  // The Itanium ABI's __cxa_eh_globals.
  struct [[gnu::may_alias]] Exceptions {
    void* caught;
    unsigned uncaught;
  };

  Exceptions* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

}  // namespace heddle::context
