// Heddle.bands, and Heddle::Callback: a block that is bound to a level.
#include "heddle/bands.h"

#include "corelib/array/array.h"
#include "corelib/array/write_lock.h"
#include "corelib/hash/hash.h"
#include "corelib/heddle/module.h"
#include "corelib/heddle/primitives.h"
#include "corelib/heddle/scheduling.h"
#include "corelib/object/define.h"
#include "corelib/range/range.h"
#include "corelib/thread/condition_variable.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/wait.h"
#include "heddle/gc.h"

namespace rb {
namespace {

struct Callback : Object {
  hd_callback callback;
  Proc* body;
  Callback* root;  // Itself. The runtime points here, so this is a root until it is closed.
};

// One thread runs all of a band's callbacks, so being killed ends only the run that it is in.
void run(void* data) {
  attach_service_thread();
  const Outcome outcome =
      protect([&] { return call_proc(static_cast<Callback*>(data)->body, {}); });
  if (!outcome.unwound) return;
  current_thread()->is_dying = false;
  if (is_exception(outcome.value)) report_failure_in("callback", outcome.value);
}

void callback_initialize(Callback* self, Value given_level, Block block) {
  const uint32_t level = level_from(given_level);
  if (!block) raise(eArgumentError, "called without a block");
  if (!compare_and_store(self, self->body, static_cast<Proc*>(nullptr), block.proc)) {
    raise(eThreadError, "already initialized callback");
  }
  become_multithreaded();
  self->root = self;
  if (hd_root_add_range(&self->root, sizeof(void*)) != HD_OK) raise_no_memory();
  if (const hd_status status = hd_callback_bind(&self->callback, level, run, self);
      status != HD_OK) {
    hd_root_remove_range(&self->root);
    raise(eThreadError, "can't bind a callback: %s", hd_status_text(status));
  }
}

Callback* callback_post(Callback* self) {
  if (hd_callback_post(&self->callback) != HD_OK) raise(eThreadError, "closed callback");
  return self;
}

// A run that is about to start has only the root to keep the callback alive, so this waits for it.
void callback_close(Callback* self) {
  const hd_interrupts mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  const hd_status status = hd_callback_unbind(&self->callback, HD_FOREVER);
  hd_interrupt_mask(mask);
  if (status == HD_OK) hd_root_remove_range(&self->root);
  should_wait_again(status);
}

Array* bands(Value) {
  Array* all = new_array();
  for (uint32_t index = 0; index < hd_band_count(); ++index) {
    hd_band_status status{.size = sizeof status};
    hd_band_get_status(index, &status);
    Hash* band = new_hash();
    hash_set(band, "levels"_sym, new_range(fixnum(status.lowest), fixnum(status.highest)));
    hash_set(band, "os_priority"_sym, fixnum(status.os_priority));
    hash_set(band, "refused"_sym, boolean(status.os_priority_error != 0));
    array_push(all, band);
  }
  return all;
}

}  // namespace

void define_bands(Class* heddle) {
  def_singleton(heddle, "bands", bands);
  Class* callback = define_class<Callback>("Callback", cObject, heddle);
  forbid_copies(callback);
  def(callback, "initialize", callback_initialize);
  def(callback, "post", callback_post);
  def(callback, "close", callback_close);
}

}  // namespace rb
