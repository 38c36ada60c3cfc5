// Mutex: a mutex of the runtime that belongs to a fiber.
#pragma once

#include "corelib/object/control.h"
#include "heddle/sync.h"

namespace rb {

struct Mutex : Object {
  hd_mutex lock;
  // Written by the holder only. If a thread ends with the lock, this stays until the next holder.
  FiberState* owner;
};

extern Class* cMutex;

// Mutex#lock and #unlock. `synchronize` is mutex_lock, then the block, then mutex_unlock on every
// way out. Neither raises after it has changed the mutex, and neither takes an interrupt unless it
// must wait.
void mutex_lock(Mutex* mutex);
void mutex_unlock(Mutex* mutex);

// Mutex#sleep, which a signal of `condition` also ends. The result is nil after a timeout.
Value mutex_wait(Mutex* mutex, hd_condition* condition, Value interval);

bool mutex_try_lock(Mutex* mutex);
inline bool mutex_is_owned(const Mutex* mutex) { return load(mutex->owner) == fiber_state(); }
inline bool mutex_is_locked(const Mutex* mutex) { return hd_mutex_owner(&mutex->lock) != 0; }

}  // namespace rb
