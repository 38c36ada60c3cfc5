// The calling convention, methods and their lookup, procs, and calls from C++.
#pragma once

#include "corelib/object/object.h"

namespace rb {

struct Method;
struct Proc;

// The arguments of a call, in two registers: a pointer, and `count | has_keywords << 32`.
// The callee neither changes the values nor keeps the pointer.
struct Args {
  const Value* values = nullptr;
  uint32_t count = 0;
  uint32_t has_keywords = 0;  // 1 if the last value is a Hash, not empty, of keyword arguments.

  constexpr Args() = default;
  constexpr Args(const Value* values, size_t count, bool has_keywords = false)
      : values(values), count(static_cast<uint32_t>(count)), has_keywords(has_keywords) {}

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  Value operator[](size_t index) const { return values[index]; }
  const Value* begin() const { return values; }
  const Value* end() const { return values + count; }
  // All but the first `skipped`, which must exist.
  Args drop(size_t skipped) const {
    return {values + skipped, count - skipped, has_keywords != 0 && skipped < count};
  }
};

// `block` is null if none was given. The callee checks and binds the arguments.
using MethodEntry = Value (*)(Value self, Args args, Proc* block, const Method* method);
// `self` is `proc->self`, but for instance_eval and define_method.
using BlockEntry = Value (*)(Value self, Args args, Proc* block, Proc* proc);

enum class ParameterKind : uint32_t {
  kRequired,
  kOptional,
  kRest,
  kRequiredKeyword,
  kOptionalKeyword,
  kKeywordRest,
  kNoKeywords,
  kBlock,
};

struct Parameter {
  const char* name;  // Null if it has none.
  ParameterKind kind;
};

// What reflection shows of a compiled method or block. It is static data.
struct Signature {
  const Parameter* parameters;
  const char* file;
  uint32_t parameter_count;
  uint32_t line;
};

enum class MethodKind : uint8_t {
  kNative,
  kCompiled,
  kReader,     // attr_reader, or a Struct's member; `data` names the variable.
  kWriter,     // Likewise.
  kProc,       // define_method; `data` is the Proc.
  kInherited,  // Changes only the visibility of an ancestor's method. Lookup never returns one.
  kUndefined,  // undef_method. Lookup never returns one.
};

// A traced record, immutable once it is in a class. An alias is a copy.
struct Method {
  MethodEntry entry;
  const void* function;        // The definer's: a C++ function, or a compiled direct entry.
  Value data;                  // The definer's, and traced: a lexical scope, say.
  const Signature* signature;  // Null for built-in methods.
  Class* owner;                // Where it was defined; `super` continues after it.
  Value name;                  // The name it was defined under.
  int32_t arity;               // Used if there is no signature.
  MethodKind kind;
  Visibility visibility;
};

struct Watcher;

// The outcome of looking a name up in a class. A call site caches a pointer to one, in one word
// that is a root, and uses it while `klass == class_of(receiver)`. A change that could alter the
// outcome clears `klass`; nothing else in it ever changes.
struct Resolution {
  Class* klass;
  MethodEntry entry;     // method->entry, or null.
  const Method* method;  // Null if there is no such method.
  int64_t slot;          // For kReader and kWriter, the variable's inline slot; otherwise -1.
  Watcher* watchers;
  Visibility visibility;
};

// Never null. After the first time it is one probe of a hash table, with no lock.
const Resolution* resolve(Class* klass, Value name);
// The same for `super` in a method of `owner`.
const Resolution* resolve_super(Class* klass, Class* owner, Value name);
inline const Method* find_method(Class* klass, Value name) { return resolve(klass, name)->method; }
// Whether the name finds a method written in C++, so that a shortcut may stand in for the call.
inline bool is_builtin(Class* klass, Value name) {
  const Method* method = find_method(klass, name);
  return method != nullptr && method->kind == MethodKind::kNative;
}
// Sets `*flag`, which is static, to 1 as soon as `name` finds another method in `klass` than now.
void watch_method(Class* klass, Value name, uint8_t* flag);

struct Proc : HeapObject {
  BlockEntry entry;
  Value self;
  void* environment;           // The captured variables; traced.
  const Signature* signature;  // Null for a native proc.
  Class* definee;              // In the copy that class_eval or instance_eval runs; see definee_of.
  const Method* method;        // In the copy that define_method makes: that method.
  int32_t arity;               // Used if there is no signature.
  bool is_lambda;              // Arguments are strict, and `return` leaves the proc.
  bool defines_on_singleton;   // In the copy that instance_eval runs.
};

// Where `def` inside the proc defines, or null if its lexical scope decides.
Class* definee_of(const Proc* proc);
// Proc#arity
int proc_arity(const Proc* proc);
// What `&value` passes: null for nil, otherwise the result of `to_proc`.
Proc* to_proc(Value value);
// Symbol#to_proc
Proc* symbol_to_proc(Value symbol);

inline Value call_proc(Proc* proc, Args args, Proc* block = nullptr) {
  return proc->entry(proc->self, args, block, proc);
}
inline Value call_method(const Method* method, Value self, Args args, Proc* block = nullptr) {
  return method->entry(self, args, block, method);
}

[[noreturn]] void raise_no_block();

// The block given to a built-in method, if any. `block(a, b)` is `yield a, b`, and raises
// LocalJumpError if there is none.
struct Block {
  Proc* proc = nullptr;

  Block() = default;
  Block(Proc* proc) : proc(proc) {}

  explicit operator bool() const { return proc != nullptr; }
  Value call(Args args) const {
    if (proc == nullptr) [[unlikely]]
      raise_no_block();
    return call_proc(proc, args);
  }
  template <class... Values>
  Value operator()(Values... values) const {
    const Value list[sizeof...(Values) + 1] = {Value(values)...};
    return call(Args(list, sizeof...(Values)));
  }
};

// Why a call found no method to run, which decides the error's class and wording.
enum class MissingReason : uint8_t { kUndefined, kPrivate, kProtected, kVariableOrMethod, kSuper };
// Calls `method_missing`, or raises as the default one does.
Value call_method_missing(Value receiver, Value name, Args args, Proc* block, MissingReason reason);

// `receiver.__send__(name, *args, &block)`
Value send_args(Value receiver, Value name, Args args, Block block = {});
// `receiver.public_send(name, *args, &block)`
Value public_send_args(Value receiver, Value name, Args args, Block block = {});
// `super` from the method `name` of `owner`.
Value send_super(Value self, Class* owner, Value name, Args args, Block block = {});
// send_args if the receiver responds to `name`; otherwise kUndef.
Value try_send(Value receiver, Value name, Args args = {});
bool responds_to(Value receiver, Value name, bool include_private = false);
// `klass.allocate`, then `initialize`.
Value new_instance(Class* klass, Args args = {}, Block block = {});

template <class... Values>
Value send(Value receiver, Value name, Values... values) {
  const Value list[sizeof...(Values) + 1] = {Value(values)...};
  return send_args(receiver, name, Args(list, sizeof...(Values)));
}

}  // namespace rb
