// The start-up function of each area of the library.
#pragma once

namespace rb {

void init_string();
void init_symbol();
void init_regexp();
void init_numeric();
void init_time();
void init_enumerable();
void init_array();
void init_hash();
void init_range();
void init_set();
void init_thread();
void init_memory();
void init_io();
void init_process();
void init_heddle();

// Defines the object model, the kernel, and then the areas above, in that order.
void boot();

}  // namespace rb
