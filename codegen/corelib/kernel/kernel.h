// What the files of corelib/kernel share.
#pragma once

#include "corelib/object/define.h"
#include "corelib/object/model.h"

namespace rb {

void init_object();
void init_module();
void init_module_variables();
void init_method_lists();
void init_method_objects();
void init_proc();
void init_special_constants();
void init_comparable();
void init_exception();
void init_exception_details();
void init_locations();
void init_flow();
void init_output();
void init_pretty_print();
void init_struct();
void init_data();
void init_env();
void init_features();
void init_small_libraries();
void init_program();

inline Args args_of(const ValueBuffer& values) { return {values.data(), values.size()}; }

// Runs the block as class_exec does.
Value run_in_module(Class* module, Args args, Block block);
// Module#define_method
Value define_method_from(Class* owner, Value name, Optional body, Block block,
                         Visibility visibility);
// A Method or an UnboundMethod as something to add to `owner`; false if `value` is neither.
bool method_from_object(Value value, Class* owner, Method* method);

// Whether the text is an identifier: a letter, "_" or a non-ASCII character, then also digits.
bool is_identifier(std::string_view text);
bool is_constant_name(std::string_view text);

// `parameters` and `source_location`. Without a signature the parameters follow from `arity`.
Value describe_parameters(const Signature* signature, int arity, bool strict);
Value describe_source(const Signature* signature);
// `curry`, `>>` and `<<` for Proc and Method.
Value curry(Proc* proc, Optional arity);
Value compose(Value first, Value second, bool is_lambda);

// Exception#detailed_message and #full_message.
Value detailed_message(Value exception, bool highlight);
Value full_message(Value exception, bool highlight, bool innermost_last);

// The variables that Kernel#inspect shows.
void inspected_ivar_names(Value object, ValueBuffer& out);

}  // namespace rb
