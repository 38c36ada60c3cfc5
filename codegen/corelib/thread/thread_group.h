// ThreadGroup. A thread names its group; a group keeps no list.
#pragma once

#include "corelib/object/object.h"

namespace rb {

struct ThreadGroup : Object {
  bool is_enclosed;
};

ThreadGroup* default_thread_group();

}  // namespace rb
