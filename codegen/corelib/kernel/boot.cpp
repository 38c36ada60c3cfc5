#include "corelib/kernel/boot.h"

#include "corelib/kernel/kernel.h"

namespace rb {
namespace {

void init_kernel() {
  init_object();
  init_module();
  init_module_variables();
  init_method_lists();
  init_method_objects();
  init_proc();
  init_special_constants();
  init_comparable();
  init_exception();
  init_exception_details();
  init_locations();
  init_flow();
  init_output();
  init_features();
  init_pretty_print();
  init_struct();
  init_data();
  init_env();
  init_small_libraries();
  init_program();
}

}  // namespace

void boot() {
  init_object_model();
  init_kernel();
  init_string();
  init_symbol();
  init_regexp();
  init_numeric();
  init_time();
  init_enumerable();
  init_array();
  init_hash();
  init_range();
  init_set();
  init_thread();
  init_memory();
  init_io();
  init_process();
  init_heddle();
}

}  // namespace rb
