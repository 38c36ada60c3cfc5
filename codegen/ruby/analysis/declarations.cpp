// Loads the program's files, and lists the scopes, classes, methods and constants in them.
#include <filesystem>
#include <map>
#include <utility>

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/passes.h"
#include "ruby/analysis/redefinitions.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

using ScopeType = ast::Scope::Type;

constexpr int64_t kLargeCount = 5000;
// A required file is parsed and walked in the middle of the walk of its requirer, on the same
// stack. This bounds the levels of tree that are open there, in all files of the chain.
constexpr int kMaxRequireDepth = 2000;

// Where a `def` at some point of the program puts its method.
struct Definee {
  std::string name;  // for labels; empty if it is known only at run time
  ClassFacts* known = nullptr;
  bool is_singleton = false;
  bool is_core = false;  // a class some of whose methods are expanded inline
};

class DeclarationFinder {
 public:
  explicit DeclarationFinder(Facts& facts) : facts_(facts) {}

  void run(const std::string& path) {
    load(path);
    const bool watches_objects = mentions("WeakRef WeakMap WeakKeyMap define_finalizer");
    facts_.observes_lifetimes =
        watches_objects || mentions(
                               "pipe popen mkfifo Socket TCPServer TCPSocket UNIXServer UNIXSocket "
                               "flock fileno for_fd "
                               "sysopen");
    facts_.expects_shortage = mentions("NoMemoryError");
    facts_.notices_stale_words |= watches_objects || facts_.expects_shortage;
    facts_.keeps_frames_apart =
        watches_objects || (facts_.observes_lifetimes && facts_.expects_shortage);
    facts_.has_blank_objects = mentions("BasicObject undef_method");
    facts_.may_start_threads =
        mentions("Thread Timeout Heddle trap define_finalizer detach const_get");
    facts_.may_stop_iteration = mentions(
        "StopIteration ClosedQueueError close next next_values peek peek_values const_get send "
        "__send__ public_send");
    redefinitions_.finish();
  }

 private:
  struct Context {
    ScopeFacts* scope;
    Definee definee;
    bool runs_once;
  };

  bool mentions(std::string_view names) const {
    const std::vector<Name> list = split_words(names);
    return std::any_of(list.begin(), list.end(),
                       [&](Name name) { return facts_.mentioned_names.contains(name); });
  }

  const SourceFile& load(const std::string& path) {
    std::error_code ignored;
    const std::string real_path = std::filesystem::weakly_canonical(path, ignored).string();
    for (const SourceFile& file : facts_.files) {
      if (file.real_path == real_path) return file;
    }
    const auto index = static_cast<uint32_t>(facts_.files.size());
    facts_.files.push_back({parse(Source::read(path)), real_path, index});
    const SourceFile& file = facts_.files.back();
    ScopeFacts& scope = add_scope(*file.program->scope, nullptr, nullptr, file);
    scope.label = index == 0 ? "<main>" : "<top (required)>";
    scope.runs_once = true;
    walk_body({&scope, {.name = "Object"}, true});
    return file;
  }

  ScopeFacts& add_scope(const ast::Scope& scope, const ast::Node* opener, ScopeFacts* parent,
                        const SourceFile& file) {
    ScopeFacts& added = facts_.scopes.emplace_back();
    added.scope = &scope;
    added.opener = opener;
    added.file = &file;
    added.parent = parent;
    added.home = scope.type == ScopeType::Block ? parent->home : &added;
    added.id = static_cast<uint32_t>(facts_.scopes.size());
    added.lexical_class = parent != nullptr ? parent->lexical_class : nullptr;
    facts_.scope_index[&scope] = &added;
    return added;
  }

  void walk_body(const Context& context) {
    ast::for_each_child(*context.scope->scope, [&](const ast::Node& node) { walk(node, context); });
  }

  void walk(const ast::Node& node, const Context& context) {
    ++depth_;
    redefinitions_.note(node, context.definee.is_core);
    note(node, context);
    if (node.is<ast::While>() && context.runs_once) {
      const Context repeated{context.scope, context.definee, false};
      ast::for_each_child(node, [&](const ast::Node& child) { walk(child, repeated); });
    } else {
      ast::for_each_child(node, [&](const ast::Node& child) { walk(child, context); });
    }
    if (const ast::Scope* inner = ast::inner_scope(node)) {
      enter(add_scope(*inner, &node, context.scope, *context.scope->file), context);
    }
    --depth_;
  }

  void note(const ast::Node& node, const Context& context) {
    switch (node.kind) {
      case ast::Kind::Call: return note_call(node.as<ast::Call>(), context);
      case ast::Kind::Symbol: return note_symbol(node.as<ast::Symbol>().name);
      case ast::Kind::Integer:
        facts_.has_large_counts |= small_integer(node) >= kLargeCount;
        return;
      case ast::Kind::Constant:
        facts_.mentioned_names.insert(node.as<ast::Constant>().name);
        return;
      case ast::Kind::Begin: return note_rescues(node.as<ast::Begin>(), *context.scope);
      case ast::Kind::Alias: facts_.mentioned_names.insert(node.as<ast::Alias>().old_name); return;
      case ast::Kind::Assign:
        return note_target(*node.as<ast::Assign>().target, node.as<ast::Assign>().value);
      case ast::Kind::OperatorAssign:
        facts_.mentioned_names.insert(node.as<ast::OperatorAssign>().operation);
        return note_target(*node.as<ast::OperatorAssign>().target, nullptr);
      case ast::Kind::Destructure:
        for (const ast::Node* target : node.as<ast::Destructure>().targets) {
          note_target(*target, nullptr);
        }
        return;
      default: return;
    }
  }

  void note_rescues(const ast::Begin& begin, ScopeFacts& scope) {
    for (const ast::Rescue& clause : begin.rescues) {
      if (clause.target != nullptr) note_target(*clause.target, nullptr);
      // `rescue Exception` takes a NoMemoryError too.
      for (const ast::Node* matcher : clause.classes) {
        const auto* constant = matcher->try_as<ast::Constant>();
        if (constant != nullptr && constant->name == "Exception") note_wish_for_memory(scope);
      }
    }
  }

  void note_wish_for_memory(ScopeFacts& scope) {
    facts_.notices_stale_words = true;
    for (ScopeFacts* open = &scope; open != scope.home->parent; open = open->parent) {
      open->wants_memory_back = true;
    }
  }

  void note_target(const ast::Node& target, const ast::Node* value) {
    if (const auto* constant = target.try_as<ast::Constant>()) {
      facts_.constants[constant->name].values.push_back(value);
      constants_by_value_.emplace(value, constant->name);
    } else if (const auto* splat = target.try_as<ast::Splat>(); splat && splat->operand) {
      note_target(*splat->operand, nullptr);
    }
  }

  void note_symbol(Name name) {
    facts_.mentioned_names.insert(name);
    if (name != "define" && rebinds_self(name)) facts_.rebinds_any_block = true;
  }

  void note_call(const ast::Call& call, const Context& context) {
    const ast::NodeList values = call.arguments.values;
    facts_.mentioned_names.insert(call.name);
    if (call.name == "require_relative" && call.receiver == nullptr) note_require(call, context);
    const auto* owner = call.receiver != nullptr ? call.receiver->try_as<ast::Constant>() : nullptr;
    if (owner != nullptr && owner->name == "GC" && call.name == "start") {
      note_wish_for_memory(*context.scope);
    }
    if (call.name.starts_with("attr")) note_attributes(call, context.definee);
    if (defines_record(call)) note_attributes(call, Definee{});
    if (is_one_of(call.name, {"**", "<<"}) && call.receiver && small_integer(*call.receiver)) {
      facts_.has_large_counts = true;
    }
    if (is_one_of(call.name, {"include", "extend", "prepend", "new"}) &&
        (call.name != "new" || makes_class(call))) {
      for (const ast::Node* value : values) note_ancestor(*value);
    }
    const bool passes_body = call.arguments.block_pass != nullptr || values.size() == 2;
    if (passes_body && rebinds_self(call.name)) facts_.rebinds_any_block = true;
    if (call.arguments.block_pass != nullptr && makes_class(call)) facts_.rebinds_any_block = true;
  }

  void note_ancestor(const ast::Node& ancestor) {
    const auto* constant = ancestor.try_as<ast::Constant>();
    if (constant == nullptr || !has_builtin_constants(constant->name)) return;
    (constant->name == "Math" ? facts_.inherits_math_constants
                              : facts_.inherits_builtin_constants) = true;
  }

  static bool is_call_on(const ast::Call& call, std::initializer_list<Name> constants) {
    const auto* constant = call.receiver ? call.receiver->try_as<ast::Constant>() : nullptr;
    return constant != nullptr && is_one_of(constant->name, constants) &&
           is_one_of(call.name, {"new", "define"});
  }
  static bool defines_record(const ast::Call& call) { return is_call_on(call, {"Struct", "Data"}); }
  static bool makes_class(const ast::Call& call) {
    return defines_record(call) || is_call_on(call, {"Class", "Module"});
  }

  void note_attributes(const ast::Call& call, const Definee& definee) {
    size_t member = 0;
    for (const ast::Node* value : call.arguments.values) {
      const auto name = literal_name(*value);
      if (!name) continue;
      redefinitions_.note_definition(*name, definee.is_core);
      facts_.attributes[*name].push_back(
          {definee.is_singleton ? nullptr : definee.known,
           defines_record(call) ? std::optional(member++) : std::nullopt});
    }
  }

  void note_require(const ast::Call& call, const Context& context) {
    const SourceFile& file = *context.scope->file;
    const ast::NodeList values = call.arguments.values;
    if (values.size() != 1 || !values.front()->is<ast::String>()) {
      throw CompileError(file.program->source, call.position,
                         "require_relative of anything but a string literal is not supported");
    }
    if (depth_ > kMaxRequireDepth) {
      throw CompileError(file.program->source, call.position,
                         "require_relative nested deeper than the limit of " +
                             std::to_string(kMaxRequireDepth) + " levels");
    }
    std::filesystem::path path = std::filesystem::path(file.real_path).parent_path() /
                                 values.front()->as<ast::String>().bytes;
    if (path.extension() != ".rb") path += ".rb";
    std::error_code ignored;
    const bool exists = std::filesystem::is_regular_file(path, ignored);
    const SourceFile* required = exists ? &load(path.lexically_normal().string()) : nullptr;
    facts_.required_files[&call] = required;
  }

  void enter(ScopeFacts& scope, const Context& outer) {
    const ast::Node& opener = *scope.opener;
    switch (opener.kind) {
      case ast::Kind::Def: return enter_method(scope, outer);
      case ast::Kind::Class: return enter_class(scope, *opener.as<ast::Class>().path, outer);
      case ast::Kind::Module: return enter_class(scope, *opener.as<ast::Module>().path, outer);
      case ast::Kind::SingletonClass:
        scope.label = "singleton class";
        return walk_body(
            {&scope, singleton_of(*opener.as<ast::SingletonClass>().object, outer), false});
      default: return enter_block(scope, outer);
    }
  }

  Definee singleton_of(const ast::Node& object, const Context& context) const {
    Definee definee{.is_singleton = true, .is_core = redefinitions_.is_core_class(&object)};
    if (object.is<ast::Self>() && context.scope->scope->type == ScopeType::Class) {
      definee = context.definee;
      definee.is_singleton = true;
    } else if (const auto* constant = object.try_as<ast::Constant>()) {
      definee.name = constant->name;
    }
    return definee;
  }

  void enter_method(ScopeFacts& scope, const Context& outer) {
    const auto& def = scope.opener->as<ast::Def>();
    const Definee owner = def.singleton ? singleton_of(*def.singleton, outer) : outer.definee;
    redefinitions_.note_definition(def.name, owner.is_core);
    facts_.methods[def.name].push_back(&scope);
    scope.is_singleton_method = owner.is_singleton;
    if (!owner.name.empty()) scope.label = owner.name + (owner.is_singleton ? "." : "#");
    scope.label += def.name;
    const bool is_direct_member = outer.scope->scope->type == ScopeType::Class;
    if (owner.known != nullptr && !owner.is_singleton && is_direct_member) {
      owner.known->methods[def.name] = &scope;
      scope.self_class = owner.known;
    }
    walk_body({&scope, outer.definee, false});
  }

  void enter_class(ScopeFacts& scope, const ast::Constant& path, const Context& outer) {
    const auto* statement = scope.opener->try_as<ast::Class>();
    const bool at_top = path.top_level || (!path.owner && outer.scope->home->parent == nullptr);
    const bool is_builtin = at_top && is_builtin_constant(path.name);
    const bool may_be_builtin = is_builtin || path.owner || is_builtin_constant(outer.definee.name);
    Definee definee{.name = qualified_name(path, at_top, outer),
                    .is_core = may_be_builtin && has_inlined_methods(path.name)};
    definee.is_core |= redefinitions_.is_core_alias(path.name);
    const bool owner_is_known =
        at_top || (path.owner ? facts_.class_named_by(*path.owner) != nullptr
                              : outer.definee.known != nullptr);
    if (outer.runs_once && owner_is_known && !is_builtin) {
      definee.known = &declare_class(definee.name, path.name);
      definee.known->is_module = statement == nullptr;
      if (statement != nullptr && statement->superclass != nullptr) {
        note_superclass(*definee.known, *statement->superclass);
      }
    } else if (!is_builtin) {
      note_target(path, nullptr);
    }
    note_ancestor(path);
    if (statement != nullptr && statement->superclass != nullptr)
      note_ancestor(*statement->superclass);
    scope.label = (statement ? "<class:" : "<module:") + std::string(path.name) + ">";
    scope.lexical_class = definee.known;
    scope.runs_once = outer.runs_once;
    walk_body({&scope, definee, outer.runs_once});
  }

  std::string qualified_name(const ast::Constant& path, bool at_top, const Context& outer) const {
    std::string owner = at_top ? "" : outer.definee.name;
    if (path.owner != nullptr) {
      const ClassFacts* known = facts_.class_named_by(*path.owner);
      const auto* constant = path.owner->try_as<ast::Constant>();
      owner = known ? known->name : constant ? qualified_name(*constant, true, outer) : "";
    }
    return owner + (owner.empty() ? "" : "::") + std::string(path.name);
  }

  void note_superclass(ClassFacts& klass, const ast::Node& written) const {
    const ast::Node* earlier = std::exchange(klass.superclass_expression, &written);
    klass.has_rival_superclasses |=
        earlier != nullptr && facts_.class_named_by(*earlier) != facts_.class_named_by(written);
  }

  ClassFacts& declare_class(const std::string& qualified, Name name) {
    ClassFacts*& declared = classes_[qualified];
    if (declared == nullptr) {
      declared = &facts_.classes.emplace_back();
      declared->name = qualified;
      facts_.constants[name].classes.push_back(declared);
    }
    return *declared;
  }

  void enter_block(ScopeFacts& scope, const Context& outer) {
    int depth = 0;
    for (const ScopeFacts* block = &scope; block->is_block(); block = block->parent) ++depth;
    const std::string levels = depth == 1 ? "" : "(" + std::to_string(depth) + " levels) ";
    scope.label = "block " + levels + "in " + scope.home->label;
    const ast::Call* call = scope.call();
    Definee definee = outer.definee;
    if (call != nullptr && makes_class(*call)) definee = {.name = constant_assigned(*call)};
    if (call != nullptr && rebinds_self(call->name)) definee = {.is_core = definee.is_core};
    walk_body({&scope, definee, false});
  }

  // The name of the constant to which `value` is assigned, or nothing.
  std::string constant_assigned(const ast::Node& value) const {
    const auto found = constants_by_value_.find(&value);
    return std::string(found != constants_by_value_.end() ? found->second : "");
  }

  Facts& facts_;
  Redefinitions redefinitions_{facts_};
  int depth_ = 0;  // of walk
  std::map<std::string, ClassFacts*> classes_;
  std::unordered_map<const ast::Node*, Name> constants_by_value_;
};

}  // namespace

void find_declarations(const std::string& path, Facts& facts) {
  DeclarationFinder(facts).run(path);
}

}  // namespace heddle::ruby
