// Start-up of GC, ObjectSpace and weak references.
#include "corelib/memory/classes.h"

#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"
#include "corelib/object/module.h"

namespace rb {

void init_memory() {
  Class* object_space = define_module("ObjectSpace");
  define_gc(object_space);
  define_finalizers(object_space);
  define_weak_maps(object_space);
  define_feature("weakref", define_weak_ref);
}

}  // namespace rb
