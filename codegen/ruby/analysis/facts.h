// What the compiler knows about a whole program. The passes in passes.h fill it in, in order.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ruby/analysis/loop_plan.h"
#include "ruby/analysis/type.h"
#include "ruby/syntax/parse.h"

namespace heddle::ruby {

using ast::Name;
struct ScopeFacts;

struct SourceFile {
  std::unique_ptr<Program> program;
  std::string real_path;
  uint32_t index;  // the main file's is 0
};

// A class or module that a statement which runs once defines under a name that is not built in.
struct ClassFacts {
  std::string name;  // qualified
  bool is_module = false;
  const ast::Node* superclass_expression = nullptr;
  ClassFacts* superclass = nullptr;  // if it is certain
  bool has_rival_superclasses = false;
  // Every instance, of subclasses too, is a plain object that has `fields` inline, in this order.
  bool has_fixed_layout = false;
  std::vector<std::string> fields;
  std::vector<std::string> fields_as_assigned;  // the order that `inspect` shows
  std::unordered_map<Name, const ScopeFacts*> methods;

  size_t instance_classes = 1;  // it and its subclasses, but for those that seem abstract

  std::optional<size_t> field_index(Name variable) const;
  // The instance method that the program's text suggests; mixins are not followed.
  const ScopeFacts* find_method(Name method) const;
  bool descends_from(const ClassFacts& ancestor) const;
};

// What the method that receives a block may do with it.
enum class BlockUse {
  Borrowed,  // call it, with the same self, and only until the method returns
  Escaping,  // anything
  Lambda,    // anything, and `return` leaves only the block
};

struct Capture {
  const ast::Local* local;
  bool in_cell;  // otherwise the block holds a copy of the value
};

// Locals that stand for a frame's implicit state, so that blocks capture it like any variable.
// Each is null unless something uses it.
struct HiddenLocals {
  const ast::Local* block = nullptr;       // of a method: what `yield` calls
  const ast::Local* method = nullptr;      // of a method: its entry, for `super`
  const ast::Local* return_tag = nullptr;  // of a method or lambda that an escaping block leaves
  const ast::Local* last_match = nullptr;  // $~, of any scope but a block that is no thread's body
  // Of a borrowed block, but a variable of the scope round it: its `break` stands for a `return`.
  const ast::Local* returning = nullptr;
};

struct ScopeFacts {
  const ast::Scope* scope;
  const ast::Node* opener;  // null for a file
  const SourceFile* file;
  ScopeFacts* parent;
  ScopeFacts* home;   // the nearest scope that is not a block
  uint32_t id;        // from 1
  std::string label;  // in backtraces
  bool runs_once = false;

  ClassFacts* lexical_class = nullptr;     // of the innermost class body
  const ClassFacts* self_class = nullptr;  // self is certainly an instance of it
  bool is_singleton_method = false;
  size_t receiver_classes = 1;  // of a method: how many classes are likely to lead to it

  BlockUse use = BlockUse::Escaping;
  std::vector<Capture> captures;
  HiddenLocals hidden;
  bool breaks = false;
  bool defines_methods = false;  // here or in a nested block

  bool wants_memory_back = false;  // `rescue Exception` or `GC.start`, here or in a nested block

  bool is_hot = false;        // it runs often as a function of its own
  bool has_hot_loop = false;  // perhaps in a block that is inlined into it
  bool recurses = false;
  size_t size = 0;  // in nodes, without its loops and blocks
  std::optional<LoopPlan> inlined;

  bool is_block() const { return scope->type == ast::Scope::Type::Block; }
  bool is_method() const { return scope->type == ast::Scope::Type::Method; }
  bool is_short() const {
    constexpr size_t kMostNodes = 48;
    return size <= kMostNodes && !has_hot_loop;
  }
  bool is_optimized() const { return is_hot || has_hot_loop; }
  Name method_name() const { return opener->as<ast::Def>().name; }
  // The call that a block is attached to, if any.
  const ast::Call* call() const { return opener ? opener->try_as<ast::Call>() : nullptr; }
  // Whether it is the block of Thread.new, Fiber.new, Heddle.spark or their kin.
  bool is_thread_body() const;
  // The local that holds $~ here, or null if nothing reads it.
  const ast::Local* last_match() const;
  // The method that `super` here seems to call, or null.
  const ScopeFacts* super_method() const;
  // The method or lambda that `return` leaves; at worst the home.
  ScopeFacts& return_target() const;
  // The `def`, or block of define_method, whose method `super` continues; at worst the home.
  ScopeFacts& method_body();
  const ScopeFacts& method_body() const { return const_cast<ScopeFacts*>(this)->method_body(); }
};

struct LocalFacts {
  bool is_assigned = false;  // other than as a parameter
  bool is_shared = false;    // it can change while an escaping block holds it, so lives in a cell
  Type type;
};

// All that the program binds to constants of one name, in whichever module.
struct ConstantFacts {
  std::vector<ClassFacts*> classes;
  std::vector<const ast::Node*> values;  // null where the value is not a plain expression
};

// An attr_reader or its kin, or a member of a Struct or Data.
struct Attribute {
  const ClassFacts* owner;      // or null
  std::optional<size_t> field;  // where it is expected to be
};

// The value of a constant expression: a fixnum or a Float.
struct Number {
  bool is_float;
  int64_t integer;
  double real;
};

// A class that `Name = Struct.new(...)` or `Name = Data.define(...)` makes.
struct RecordFacts {
  std::vector<Name> members;
  bool is_data = false;
  bool takes_positions = true;
};

struct Facts {
  std::deque<SourceFile> files;
  std::unordered_map<const ast::Call*, const SourceFile*> required_files;  // null: no such file

  std::deque<ScopeFacts> scopes;  // parents before children
  std::unordered_map<const ast::Scope*, ScopeFacts*> scope_index;
  std::deque<ClassFacts> classes;
  std::unordered_map<Name, ConstantFacts> constants;
  std::unordered_map<Name, std::vector<const ScopeFacts*>> methods;
  // By the name of the reader.
  std::unordered_map<Name, std::vector<Attribute>> attributes;

  std::unordered_set<Name> mentioned_names;  // of calls, symbols and constants
  std::unordered_set<Name> defined_names;    // of methods, however they are defined
  std::unordered_set<Name> aliased_names;    // of methods that are not made by `def`
  std::unordered_set<Name> possible_names;   // of methods delegated, hidden or named by a value
  std::unordered_set<Name> core_overrides;   // defined in a built-in class
  bool changes_core_freely = false;          // under names that the text does not show
  bool inherits_builtin_constants = false;   // such as MAX, in a subclass of Float
  bool inherits_math_constants = false;
  bool has_blank_objects = false;  // that may lack the methods of Kernel
  bool may_start_threads = false;
  bool has_switch_points = false;
  bool may_stop_iteration = false;
  bool has_large_counts = false;
  bool uses_floats = false;
  bool observes_lifetimes = false;   // by weak references, finalizers or the closing of a stream
  bool notices_stale_words = false;  // it could tell if one kept an object alive
  bool expects_shortage = false;     // it names NoMemoryError
  bool keeps_frames_apart = false;   // it could tell if inlining made a variable outlive its call
  bool rebinds_any_block = false;    // instance_eval(&block) and its kin

  std::deque<ast::Local> hidden_locals;
  std::unordered_map<const ast::Local*, LocalFacts> locals;
  std::unordered_map<const ast::Node*, Type> types;
  // Where each symbol is among the keys of the first Hash literal that has it.
  std::unordered_map<Name, size_t> key_positions;
  std::unordered_set<const ast::Node*> hot_loops;

  const ScopeFacts& of(const ast::Scope& scope) const { return *scope_index.at(&scope); }
  ScopeFacts& of(const ast::Scope& scope) { return *scope_index.at(&scope); }
  LocalFacts of(const ast::Local& local) const;
  Type type_of(const ast::Node& node) const;
  ast::List<const ScopeFacts*> methods_named(Name name) const;

  // Whether the built-in class that defines `method` certainly still has its own version.
  bool core_has_own(Name method) const {
    return !changes_core_freely && !core_overrides.contains(method);
  }
  // Whether no class at all has a version of `method` from the program.
  bool is_never_defined(Name method) const {
    return !changes_core_freely && !defined_names.contains(method) &&
           !possible_names.contains(method);
  }

  // Whether every object certainly has Kernel's version of `method`.
  bool all_inherit(Name method) const { return is_never_defined(method) && !has_blank_objects; }

  // If `node` is a constant and its lookup succeeds, these are certainly what it finds.
  const ClassFacts* class_named_by(const ast::Node& node) const;
  const ast::Node* value_named_by(const ast::Node& node) const;
  // The class that `receiver.new` seems to make in `scope`; `receiver` is null if it is not
  // written.
  const ClassFacts* class_made_by(const ast::Node* receiver, const ScopeFacts& scope) const;
  std::optional<RecordFacts> record_named_by(const ast::Node& node) const;
  std::optional<Number> number_named_by(const ast::Node& node) const;
  bool names_builtin(const ast::Node& node, Name constant) const;
};

}  // namespace heddle::ruby
