// State that the C and C++ libraries keep per OS thread, but that belongs to a stack: errno, and
// the exceptions being thrown or handled. Each switch carries it along.
#pragma once

#include <cxxabi.h>

#include <cerrno>
#include <cstring>

#include "context/context.h"

namespace heddle::context {

struct AmbientState {
  // The Itanium ABI's __cxa_eh_globals.
  struct Exceptions {
    void* caught;
    unsigned uncaught;
  };
  Exceptions exceptions{};
  int error_number = 0;
};

// Where one OS thread keeps that state. Looking it up once keeps calls out of the switch, and
// thread-local addresses out of functions that migrate.
class AmbientHome {
 public:
  static AmbientHome of_this_os_thread() {
    AmbientHome home;
    home.exceptions_ = abi::__cxa_get_globals();
    home.error_number_ = &errno;
    return home;
  }

  AmbientState save() const {
    AmbientState state;
    if constexpr (!backend::kSwitchChangesOsThread) {
      std::memcpy(&state.exceptions, exceptions_, sizeof state.exceptions);
      state.error_number = *error_number_;
    }
    return state;
  }

  void restore(const AmbientState& state) const {
    if constexpr (!backend::kSwitchChangesOsThread) {
      std::memcpy(exceptions_, &state.exceptions, sizeof state.exceptions);
      *error_number_ = state.error_number;
    }
  }

 private:
  void* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

}  // namespace heddle::context
