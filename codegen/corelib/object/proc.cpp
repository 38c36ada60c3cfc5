// Procs: conversion, copying and arity.
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/model.h"

namespace rb {
namespace {

SymbolTable* symbol_procs;  // A root, once it is not null.

Value call_symbol_proc(Value, Args args, Proc* block, Proc* proc) {
  if (args.empty()) raise(eArgumentError, "no receiver given");
  const Value name = Value::from_bits(reinterpret_cast<uintptr_t>(proc->environment));
  return public_send_args(args[0], name, args.drop(1), block);
}

}  // namespace

Proc* symbol_to_proc(Value symbol) {
  if (Proc* known = table_get<Proc>(symbol_procs, symbol)) return known;
  const ModelLock lock;
  if (Proc* known = table_get<Proc>(symbol_procs, symbol)) return known;
  if (symbol_procs == nullptr) add_root(symbol_procs);
  auto* proc = allocate<Proc>(cProc);
  proc->entry = call_symbol_proc;
  proc->environment = reinterpret_cast<void*>(symbol.bits);
  proc->arity = -2;
  proc->is_lambda = true;
  table_set(nullptr, symbol_procs, symbol, proc);
  return proc;
}

Value symbol_of_proc(const Proc* proc) {
  if (proc->entry != call_symbol_proc) return kNil;
  return Value::from_bits(reinterpret_cast<uintptr_t>(proc->environment));
}

Proc* to_proc(Value value) {
  if (value.is_nil()) return nullptr;
  if (Proc* proc = try_as<Proc>(value)) return proc;
  if (value.is_symbol()) return symbol_to_proc(value);
  return as<Proc>(convert(value, cProc, "to_proc"_sym));
}

Proc* copy_proc(const Proc* proc) {
  auto* copy = allocate_record<Proc>();
  *copy = *proc;
  copy->header = reinterpret_cast<uintptr_t>(real_class_of(proc));
  return copy;
}

Class* definee_of(const Proc* proc) {
  return proc->defines_on_singleton ? singleton_class_of(proc->self) : proc->definee;
}

int signature_arity(const Signature& signature, bool strict) {
  int counts[static_cast<size_t>(ParameterKind::kBlock) + 1] = {};
  for (uint32_t i = 0; i < signature.parameter_count; ++i) {
    ++counts[static_cast<size_t>(signature.parameters[i].kind)];
  }
  const auto has = [&](ParameterKind kind) { return counts[static_cast<size_t>(kind)] > 0; };
  // All the keywords together count as one argument.
  const bool needs_keywords = has(ParameterKind::kRequiredKeyword);
  const bool allows_keywords =
      has(ParameterKind::kOptionalKeyword) || has(ParameterKind::kKeywordRest);
  const int least = counts[static_cast<size_t>(ParameterKind::kRequired)] + int{needs_keywords};
  const bool has_optional = has(ParameterKind::kOptional) || (allows_keywords && !needs_keywords);
  const bool varies = has(ParameterKind::kRest) || (strict && has_optional);
  return varies ? -least - 1 : least;
}

int proc_arity(const Proc* proc) {
  if (proc->signature == nullptr) return proc->arity;
  return signature_arity(*proc->signature, proc->is_lambda);
}

void raise_no_block() { raise(eLocalJumpError, "no block given (yield)"); }

}  // namespace rb
