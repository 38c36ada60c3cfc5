#include "diag/labels.h"

#include "gc/collector.h"
#include "heddle/gc.h"
#include "platform/containers.h"
#include "platform/sized_struct.h"
#include "sched/current.h"
#include "sched/world.h"

namespace heddle::diag {
namespace {

// The label of a heap object outlives it by a moment, in which its address may be labelled anew.
// So each stays allocated until it is reclaimed, and removes only itself from the table.
struct Label {
  const void* object;
  bool in_heap;
  platform::String text;
};
using Labels = platform::Map<const void*, Label*>;

// Guards the other two, and is taken before the collector's. A pause does without it.
constinit platform::RankedLock<platform::LockRank::kSubsystem> lock;
constinit Labels* labels = nullptr;
constinit hd_report_hooks hooks{};

void remove_label(const void* object) {
  if (labels == nullptr) return;
  if (const auto entry = labels->extract(object); entry && !entry.mapped()->in_heap) {
    platform::destroy(entry.mapped());
  }
  if (labels->empty()) platform::destroy(std::exchange(labels, nullptr));
}

const Label* find_label(const void* object) {
  if (labels == nullptr) return nullptr;
  const auto entry = labels->find(object);
  return entry != labels->end() ? entry->second : nullptr;
}

void reclaim(void* erased) {
  auto* label = static_cast<Label*>(erased);
  const sched::ExcludingGuard held(lock);
  if (find_label(label->object) == label) remove_label(label->object);
  platform::destroy(label);
}

}  // namespace

const hd_report_hooks& report_hooks() { return hooks; }

const char* label_of(const void* object) {
  if (const Label* label = find_label(object)) return label->text.c_str();
  return hooks.label != nullptr ? hooks.label(hooks.data, object) : nullptr;
}

}  // namespace heddle::diag

using namespace heddle;
using namespace heddle::diag;

hd_status hd_object_set_label(const void* object, const char* text) {
  void* heap_object = hd_gc_object_start(object);
  if (heap_object != nullptr) sched::green_thread(__func__);
  const sched::ExcludingGuard held(lock);
  remove_label(object);
  if (text == nullptr) return HD_OK;
  if (labels == nullptr) labels = platform::create<Labels>();
  auto* label = platform::create<Label>(Label{object, heap_object != nullptr, text});
  if (labels == nullptr || label == nullptr ||
      (label->in_heap && !gc::on_reclaim(heap_object, reclaim, label))) {
    platform::destroy(label);
    return HD_NO_MEMORY;
  }
  labels->emplace(object, label);
  return HD_OK;
}

void hd_set_report_hooks(const hd_report_hooks* given) {
  const sched::ExcludingGuard held(lock);
  hooks = platform::read_sized(given);
}
