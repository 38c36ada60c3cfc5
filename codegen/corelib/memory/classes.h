// The parts of init_memory, each of which defines one group of methods.
#pragma once

namespace rb {

struct Class;

void define_gc(Class* object_space);
void define_finalizers(Class* object_space);
void define_weak_maps(Class* object_space);
void define_weak_ref();

}  // namespace rb
