// ConditionVariable: a condition variable of the runtime.
#pragma once

#include "corelib/object/object.h"
#include "heddle/sync.h"

namespace rb {

struct Sleeper;

struct ConditionVariable : Object {
  hd_condition condition;
  // Ruby lets a thread wait with any object that has `sleep`. These do so, newest first.
  Sleeper* sleepers;
};

extern Class* cConditionVariable;

// Makes instances of `klass`, which have waiters to lose, refuse to be copied or dumped.
void forbid_copies(Class* klass);

}  // namespace rb
