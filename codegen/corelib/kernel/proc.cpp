// Proc.
#include "corelib/array/array.h"
#include "corelib/kernel/kernel.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Proc* required_block(Block block) {
  if (!block) raise(eArgumentError, "tried to create Proc object without a block");
  return block.proc;
}

Proc* with_class(const Proc* proc, Class* klass) {
  Proc* copy = copy_proc(proc);
  copy->header = reinterpret_cast<uintptr_t>(klass);
  return copy;
}

Value proc_new(Class* self, Args args, Block block) {
  Proc* proc = required_block(block);
  if (real_class_of(proc) != self) proc = with_class(proc, self);
  send_args(proc, "initialize"_sym, args, block);
  return proc;
}

Proc* kernel_lambda(Value, Block block) {
  if (required_block(block)->is_lambda) return block.proc;
  Proc* lambda = copy_proc(block.proc);
  lambda->is_lambda = true;
  return lambda;
}

Value parameter_kind_name(ParameterKind kind, bool strict) {
  switch (kind) {
    case ParameterKind::kRequired: return strict ? "req"_sym : "opt"_sym;
    case ParameterKind::kOptional: return "opt"_sym;
    case ParameterKind::kRest: return "rest"_sym;
    case ParameterKind::kRequiredKeyword: return "keyreq"_sym;
    case ParameterKind::kOptionalKeyword: return "key"_sym;
    case ParameterKind::kKeywordRest: return "keyrest"_sym;
    case ParameterKind::kNoKeywords: return "nokey"_sym;
    case ParameterKind::kBlock: break;
  }
  return "block"_sym;
}

int required_count(int arity) { return arity < 0 ? -arity - 1 : arity; }

// The most arguments that a lambda takes.
int most_arguments(const Proc* proc) {
  const int arity = proc_arity(proc);
  if (arity >= 0) return arity;
  if (proc->signature == nullptr) return kUnlimited;
  int positional = 0;
  bool has_keywords = false;
  for (uint32_t i = 0; i < proc->signature->parameter_count; ++i) {
    switch (proc->signature->parameters[i].kind) {
      case ParameterKind::kRest: return kUnlimited;
      case ParameterKind::kRequired:
      case ParameterKind::kOptional: ++positional; break;
      case ParameterKind::kRequiredKeyword:
      case ParameterKind::kOptionalKeyword:
      case ParameterKind::kKeywordRest: has_keywords = true; break;
      case ParameterKind::kNoKeywords:
      case ParameterKind::kBlock: break;
    }
  }
  return positional + int{has_keywords};
}

// A proc that collects more arguments, and calls `proc` once there are `needed` of them.
Proc* new_curried(Proc* proc, size_t needed, const Array* collected) {
  const auto collect = [=](Args more, Block block) -> Value {
    ValueBuffer all;
    all.append(collected->elements().values, collected->size());
    all.append(more.values, more.size());
    if (all.size() >= needed) return call_proc(proc, args_of(all), block.proc);
    return new_curried(proc, needed, array_from(args_of(all)));
  };
  return make_proc(collect, -1, proc->is_lambda);
}

Value call_callable(Value callable, Args args, Block block) {
  poll();
  if (Proc* proc = try_as<Proc>(callable)) return call_proc(proc, args, block.proc);
  return send_args(callable, "call"_sym, args, block);
}

Value proc_inspect(Proc* self) {
  const std::string_view bare = default_to_s(self)->view();
  TextBuffer text;
  text << bare.substr(0, bare.size() - 1);
  if (self->signature != nullptr)
    text.printf(" %s:%u", self->signature->file, self->signature->line);
  if (const Value symbol = symbol_of_proc(self); !symbol.is_nil()) {
    text << "(&" << inspect(symbol)->view() << ')';
  }
  text << (self->is_lambda ? " (lambda)>" : ">");
  return text.to_string();
}

bool procs_equal(Proc* self, Value value) {
  const Proc* other = try_as<Proc>(value);
  return other != nullptr && self->entry == other->entry && self->self == other->self &&
         self->environment == other->environment && self->is_lambda == other->is_lambda;
}

}  // namespace

Value describe_parameters(const Signature* signature, int arity, bool strict) {
  Array* list = new_array();
  if (signature == nullptr) {
    for (int i = 0; i < required_count(arity); ++i) array_push(list, array_of("req"_sym));
    if (arity < 0) array_push(list, array_of("rest"_sym));
    return list;
  }
  for (uint32_t i = 0; i < signature->parameter_count; ++i) {
    const Parameter& parameter = signature->parameters[i];
    const Value kind = parameter_kind_name(parameter.kind, strict);
    array_push(list,
               parameter.name != nullptr ? array_of(kind, intern(parameter.name)) : array_of(kind));
  }
  return list;
}

Value describe_source(const Signature* signature) {
  if (signature == nullptr) return kNil;
  return array_of(string_new(signature->file), fixnum(signature->line));
}

Value curry(Proc* proc, Optional arity) {
  const int least = required_count(proc_arity(proc));
  const int64_t needed = arity.present() ? to_int64(*arity) : least;
  if (proc->is_lambda) check_arity(needed, least, most_arguments(proc));
  return new_curried(proc, needed < 0 ? 0 : needed, new_array());
}

Value compose(Value first, Value second, bool is_lambda) {
  for (const Value callable : {first, second}) {
    if (!responds_to(callable, "call"_sym, true)) raise(eTypeError, "callable object is expected");
  }
  const auto both = [=](Args args, Block block) {
    const Value between = call_callable(first, args, block);
    return call_callable(second, Args(&between, 1), {});
  };
  return make_proc(both, -1, is_lambda);
}

void init_proc() {
  def_singleton(cProc, "new", proc_new);
  def_module_function(mKernel, "proc", [](Value, Block block) { return required_block(block); });
  def_module_function(mKernel, "lambda", kernel_lambda);

  def(cProc, {"call", "[]", "===", "yield"},
      [](Proc* self, Args args, Block block) { return call_proc(self, args, block.proc); });
  def(cProc, "to_proc", [](Proc* self) { return self; });
  def(cProc, "lambda?", [](Proc* self) { return self->is_lambda; });
  def(cProc, "arity", proc_arity);
  def(cProc, "parameters", [](Proc* self, Keywords options) {
    options.permit({"lambda"_sym});
    const Value strict = options.get("lambda"_sym);
    return describe_parameters(self->signature, self->arity,
                               strict.is_nil() ? self->is_lambda : strict.truthy());
  });
  def(cProc, "source_location", [](Proc* self) { return describe_source(self->signature); });
  def(cProc, "curry", curry);
  def(cProc, ">>", [](Proc* self, Value next) { return compose(self, next, self->is_lambda); });
  def(cProc, "<<", [](Proc* self, Value first) {
    return compose(first, self, !is<Proc>(first) || as<Proc>(first)->is_lambda);
  });
  def(cProc, {"inspect", "to_s"}, proc_inspect);
  def(cProc, {"==", "eql?"}, procs_equal);
  def(cProc, "hash", [](Proc* self) {
    return hash_result(hash_combine(reinterpret_cast<uintptr_t>(self->entry),
                                    reinterpret_cast<uintptr_t>(self->environment)));
  });
}

}  // namespace rb
