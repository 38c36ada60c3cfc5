// WeakValue: one traced word that refers to any Value without keeping it alive.
#pragma once

#include "corelib/object/heap.h"

namespace rb {

// Zeroed, it refers to nil. A value that is not in the heap is held as it is, and never goes.
struct WeakValue {
  Value word;  // That value, or else an hd_weak.

  // `attached` stays alive for as long as `target` does, which must then be a heap object.
  static WeakValue to(Value target, const void* attached = nullptr) {
    if (!target.is_heap()) return {target};
    hd_weak* weak = hd_weak_create(target.as_heap(), const_cast<void*>(attached));
    if (weak == nullptr) raise_no_memory();
    return {reinterpret_cast<HeapObject*>(weak)};
  }

  // kUndef once it has been collected.
  Value get() const {
    const Value held = load(word);
    if (!held.is_heap()) return held;
    const auto* target = static_cast<HeapObject*>(hd_weak_key(as_weak(held)));
    return target != nullptr ? Value(target) : kUndef;
  }
  bool is_alive() const { return !get().is_undef(); }
  // Null once the target has been collected.
  void* attached() const { return hd_weak_value(as_weak(word)); }

 private:
  static const hd_weak* as_weak(Value held) { return reinterpret_cast<hd_weak*>(held.bits); }
};

}  // namespace rb
