// Heddle::Semaphore: a semaphore of the runtime.
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/numeric/integer.h"
#include "corelib/thread/condition_variable.h"
#include "heddle/primitives.h"

namespace rb {
namespace {

struct Semaphore : Object {
  hd_semaphore semaphore;
};

hd_semaphore_state state_of(Semaphore* self) { return hd_semaphore_get_state(&self->semaphore); }

size_t permits_from(Optional given, int64_t fallback = 1) {
  const int64_t permits = given.given() ? to_int64(*given) : fallback;
  if (permits < 0) raise(eArgumentError, "negative number of permits");
  return permits;
}

bool acquire(Semaphore* self, size_t permits, hd_time deadline) {
  return wait_unless_closed("semaphore", deadline, [&] {
    return hd_semaphore_acquire(&self->semaphore, permits, deadline);
  });
}

Semaphore* release(Semaphore* self, size_t permits) {
  if (hd_semaphore_release(&self->semaphore, permits) != HD_OK) {
    raise(eRangeError, "too many permits");
  }
  give_way();
  return self;
}

// Nothing polls between the acquiring and the `ensure`, so no interrupt can leak the permits.
Value semaphore_synchronize(Semaphore* self, Optional given, Block block) {
  if (!block) raise(eThreadError, "must be called with a block");
  const size_t permits = permits_from(given);
  while (!acquire(self, permits, HD_FOREVER)) {
  }
  return ensure([&] { return block(); }, [&] { release(self, permits); });
}

}  // namespace

void define_semaphore(Class* heddle) {
  Class* semaphore = define_class<Semaphore>("Semaphore", cObject, heddle);
  forbid_copies(semaphore);
  def(semaphore, "initialize",
      [](Semaphore* self, Optional permits) { release(self, permits_from(permits, 0)); });
  def(semaphore, "acquire", [](Semaphore* self, Optional permits, Keywords keywords) {
    return acquire(self, permits_from(permits), deadline_from_keywords(keywords));
  });
  def(semaphore, "try_acquire", [](Semaphore* self, Optional permits) {
    return acquire(self, permits_from(permits), HD_NO_WAIT);
  });
  def(semaphore, "release",
      [](Semaphore* self, Optional permits) { return release(self, permits_from(permits)); });
  def(semaphore, "synchronize", semaphore_synchronize);
  def(semaphore, "permits",
      [](Semaphore* self) { return integer_from_unsigned(state_of(self).permits); });
  def(semaphore, "num_waiting", [](Semaphore* self) { return state_of(self).waiters; });
  def(semaphore, "closed?", [](Semaphore* self) { return state_of(self).closed; });
  def(semaphore, "close", [](Semaphore* self) {
    hd_semaphore_close(&self->semaphore);
    give_way();
    return self;
  });
}

}  // namespace rb
