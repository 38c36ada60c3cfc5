// Start-up of the module Heddle: what the runtime has and Ruby lacks.
#include "corelib/heddle/module.h"

#include "corelib/kernel/boot.h"
#include "corelib/object/module.h"

namespace rb {

void init_heddle() { [[maybe_unused]] Class* heddle = define_module("Heddle"); }

}  // namespace rb
