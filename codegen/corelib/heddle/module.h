// The parts of the module Heddle, each of which defines one feature of the runtime under it.
#pragma once

namespace rb {

struct Class;

}  // namespace rb
