#include "corelib/object/heap.h"

#include "corelib/object/lookalike.h"
#include "corelib/object/model.h"
#include "heddle/sync.h"

namespace rb {
namespace {

hd_mutex model_mutex;

}  // namespace

hd_type traced_type = {.layout = HD_LAYOUT_TAGGED,
                       .name = "Ruby object",
                       .tag_mask = 7,
                       .flags = HD_TYPE_NO_END_POINTERS};
hd_type lookalike_type = {.layout = HD_LAYOUT_TAGGED,
                          .name = "Ruby record",
                          .tag_mask = 7,
                          .flags = HD_TYPE_NO_END_POINTERS};
hd_type untraced_type = {.layout = HD_LAYOUT_NO_POINTERS, .name = "Ruby data"};
hd_type conservative_type = {
    .layout = HD_LAYOUT_TAGGED, .name = "Ruby native closure", .flags = HD_TYPE_NO_END_POINTERS};

void add_root_range(void* start, size_t size) {
  if (hd_root_add_range(start, size) != HD_OK) raise_no_memory();
}

ModelLock::ModelLock() : saved_mask_(hd_interrupt_mask(HD_INTERRUPT_ALL)) {
  // It cannot fail: interrupts are masked, and the holder waits for nothing.
  hd_mutex_lock(&model_mutex, HD_FOREVER);
}

ModelLock::~ModelLock() {
  hd_mutex_unlock(&model_mutex);
  hd_interrupt_mask(saved_mask_);
}

}  // namespace rb
