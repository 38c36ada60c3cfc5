// The syntax tree. Nodes live in their Program's arena; a pointer is null only where it says so.
//
// The parser resolves every local variable, and rewrites sugar into the nodes below:
//   unless, ?:, modifiers      If, While or Begin
//   -a, !a, not a, a + b, a[i] Call of "-@", "!", "+", "[]";  a.() calls "call";  `a` calls "`"
//   :"a#{b}"                   Call of "to_sym" on an Interpolation
//   __FILE__, __LINE__, ?a, %w, heredocs, {x:}   plain literals
//   a = 1, 2   return 1, 2     the value is an Array
//   for a in b                 b.each { |hidden| a = hidden; ... }; its variables stay outside
//   it, _1                     ordinary required parameters
//   |(a, b)|                   a hidden parameter, which the body starts by destructuring
//   *, **, &, ...              parameters named "*", "**" and "&", passed on like any others
//   super (bare)               Super with the method's parameters spelt out as arguments
//   /(?<x>.)/ =~ s             (hidden = /(?<x>.)/ =~ s; x = $~&.[](:x); hidden)
//   a in p,  a => p            CaseIn with one clause, with and without `else false`
// Jumps are checked: break and next are in a loop or block, retry in a rescue, yield in a method.
#pragma once

#include <cassert>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "ruby/syntax/source.h"

namespace heddle::ruby::ast {

// Each kind has the struct of the same name.
// clang-format off
enum class Kind : uint8_t {
  Nil, True, False, Self, Integer, Float, String, Symbol, Interpolation, Regexp, Array, Hash, Range,
  LocalVariable, InstanceVariable, ClassVariable, GlobalVariable, Constant,
  Assign, OperatorAssign, Destructure, Splat, Defined,
  Sequence, And, Or, If, While, Case, CaseIn, Begin, Break, Next, Return, Retry,
  Call, Super, Yield, Lambda,
  Def, Class, Module, SingletonClass, Alias, Undef,
  BindPattern, AlternativePattern, ArrayPattern, FindPattern, HashPattern,
};
// clang-format on

template <typename T>
using List = std::span<const T>;
using Name = std::string_view;

struct Node {
  Kind kind;
  Position position;
  uint32_t height = 1;  // of the tree below; the parser bounds it by kMaxTreeHeight

  template <typename T>
  bool is() const {
    return kind == T::kKind;
  }
  template <typename T>
  const T& as() const {
    assert(is<T>());
    return static_cast<const T&>(*this);
  }
  template <typename T>
  const T* try_as() const {
    return is<T>() ? static_cast<const T*>(this) : nullptr;
  }
};
using NodeList = List<const Node*>;

template <Kind K>
struct NodeOf : Node {
  static constexpr Kind kKind = K;
};

// ---- Scopes

struct Scope;

struct Local {
  Name name;  // hidden locals have names that no program can spell
  const Scope* scope;
  uint32_t index;  // in scope->locals
};

struct OptionalParameter {
  const Local* local;
  const Node* default_value;  // null for a required keyword
};

struct Parameters {
  List<const Local*> required;
  List<OptionalParameter> optional;
  const Local* rest = nullptr;
  List<const Local*> post;  // required ones after the optional and rest parameters
  List<OptionalParameter> keywords;
  const Local* keyword_rest = nullptr;
  const Local* block = nullptr;
  bool trailing_comma = false;    // |a,| spreads an array although it has one parameter
  bool rejects_keywords = false;  // **nil
};

// A body with its own local variables. Only a Block sees those of its parent.
struct Scope {
  enum class Type : uint8_t { File, Class, Method, Block };
  Type type;
  Position position;
  const Scope* parent;        // null for a File
  List<const Local*> locals;  // parameters included
  Parameters parameters;
  const Node* body;
};

// ---- Literals

struct Nil : NodeOf<Kind::Nil> {};
struct True : NodeOf<Kind::True> {};
struct False : NodeOf<Kind::False> {};
struct Self : NodeOf<Kind::Self> {};

struct Integer : NodeOf<Kind::Integer> {
  int64_t value;            // valid if `digits` is empty
  std::string_view digits;  // beyond int64_t: an optional '-', then digits in `radix`
  int radix = 10;
};
struct Float : NodeOf<Kind::Float> {
  double value;
};
struct String : NodeOf<Kind::String> {
  std::string_view bytes;  // escapes already decoded
};
struct Symbol : NodeOf<Kind::Symbol> {
  Name name;
};
struct Interpolation : NodeOf<Kind::Interpolation> {
  NodeList parts;  // Strings, and expressions to convert with to_s
};
struct Regexp : NodeOf<Kind::Regexp> {
  // The first four have the values of the Regexp:: constants.
  enum Flag { kIgnoreCase = 1, kExtended = 2, kMultiline = 4, kNoEncoding = 32, kOnce = 256 };
  const Node* source;  // a String or an Interpolation, with escapes left for the regexp engine
  int flags;
};
struct Array : NodeOf<Kind::Array> {
  NodeList elements;  // may hold Splats
};
struct Pair {
  const Node* key;  // null for **value
  const Node* value;
};
struct Hash : NodeOf<Kind::Hash> {
  List<Pair> pairs;
  bool is_keywords = false;  // written without braces, as the last argument or element
};
struct Range : NodeOf<Kind::Range> {
  const Node* first;  // Nil where left out
  const Node* last;
  bool exclusive;
};

// ---- Variables and assignment. Names keep their sigils.

struct LocalVariable : NodeOf<Kind::LocalVariable> {
  const Local* local;
};
struct InstanceVariable : NodeOf<Kind::InstanceVariable> {
  Name name;
};
struct ClassVariable : NodeOf<Kind::ClassVariable> {
  Name name;
};
struct GlobalVariable : NodeOf<Kind::GlobalVariable> {
  Name name;  // also $1, $~, $& and their kin
};
struct Constant : NodeOf<Kind::Constant> {
  const Node* owner;  // A in A::B; null for B and for ::B
  Name name;
  bool top_level = false;  // ::B
};

// A target is a variable, a Constant, a Destructure, or the Call that would read it: `a.b` or
// `a[i]`, whose writer is the call's name followed by '='.
struct Assign : NodeOf<Kind::Assign> {
  const Node* target;
  const Node* value;
};
struct OperatorAssign : NodeOf<Kind::OperatorAssign> {
  const Node* target;  // never a Destructure
  Name operation;      // "||", "&&", or a method such as "+"
  const Node* value;
};
struct Destructure : NodeOf<Kind::Destructure> {
  NodeList targets;  // at most one is a Splat of a target
};
struct Splat : NodeOf<Kind::Splat> {
  const Node* operand;  // null for a bare * in a target or pattern
};
struct Defined : NodeOf<Kind::Defined> {
  const Node* operand;
};

// ---- Control. A body or value that was left out is Nil.

struct Sequence : NodeOf<Kind::Sequence> {
  NodeList statements;  // at least one
};
struct And : NodeOf<Kind::And> {
  const Node* left;
  const Node* right;
};
struct Or : NodeOf<Kind::Or> {
  const Node* left;
  const Node* right;
};
struct If : NodeOf<Kind::If> {
  const Node* condition;
  const Node* then_body;
  const Node* else_body;
};
struct While : NodeOf<Kind::While> {
  const Node* condition;
  const Node* body;
  bool until;
  bool body_first;  // begin ... end while
};
struct When {
  NodeList tests;  // may hold Splats
  const Node* body;
};
struct Case : NodeOf<Kind::Case> {
  const Node* subject;  // null if the tests are plain conditions
  List<When> clauses;
  const Node* else_body;
};
struct In {
  const Node* pattern;
  const Node* guard;  // or null; `unless g` is If(g, False, True)
  const Node* body;
};
struct CaseIn : NodeOf<Kind::CaseIn> {
  const Node* subject;
  List<In> clauses;
  const Node* else_body;  // null: raise NoMatchingPatternError
};
struct Rescue {
  NodeList classes;    // may hold Splats; empty means StandardError
  const Node* target;  // or null
  const Node* body;
};
struct Begin : NodeOf<Kind::Begin> {
  const Node* body;
  List<Rescue> rescues;
  const Node* else_body;    // or null
  const Node* ensure_body;  // or null
};
struct Break : NodeOf<Kind::Break> {
  const Node* value;
};
struct Next : NodeOf<Kind::Next> {
  const Node* value;
};
struct Return : NodeOf<Kind::Return> {
  const Node* value;
};
struct Retry : NodeOf<Kind::Retry> {};

// ---- Calls

struct Arguments {
  NodeList values;                   // may hold Splats, and end in a Hash that is_keywords
  const Node* block_pass = nullptr;  // &value
  const Scope* block = nullptr;      // { } or do ... end; never together with block_pass
};
struct Call : NodeOf<Kind::Call> {
  const Node* receiver;  // null if not written
  Name name;
  Arguments arguments;
  bool safe_navigation = false;  // &.
  bool bare_identifier = false;  // could have been a variable, so failing is a NameError
};
struct Super : NodeOf<Kind::Super> {
  Arguments arguments;  // with no block of either kind, the method's own block is passed on
  bool implicit;        // written bare
};
struct Yield : NodeOf<Kind::Yield> {
  NodeList values;  // as in Arguments
};
struct Lambda : NodeOf<Kind::Lambda> {
  const Scope* scope;  // ->; `lambda` and `proc` are Calls
};

// ---- Definitions

struct Def : NodeOf<Kind::Def> {
  const Node* singleton;  // x in `def x.name`, or null
  Name name;
  const Scope* scope;
};
struct Class : NodeOf<Kind::Class> {
  const Constant* path;
  const Node* superclass;  // or null
  const Scope* scope;
};
struct Module : NodeOf<Kind::Module> {
  const Constant* path;
  const Scope* scope;
};
struct SingletonClass : NodeOf<Kind::SingletonClass> {
  const Node* object;
  const Scope* scope;
};
struct Alias : NodeOf<Kind::Alias> {
  Name new_name;
  Name old_name;
};
struct Undef : NodeOf<Kind::Undef> {
  Name name;
};

// ---- Patterns. Any other node in a pattern's place, pinned or not, is a value to test with ===.

struct BindPattern : NodeOf<Kind::BindPattern> {
  const Node* pattern;  // null for a bare name, which matches anything
  const LocalVariable* target;
};
struct AlternativePattern : NodeOf<Kind::AlternativePattern> {
  const Node* left;
  const Node* right;
};
struct ArrayPattern : NodeOf<Kind::ArrayPattern> {
  const Node* constant;  // or null
  NodeList before;
  const Splat* rest;  // or null; its operand is a LocalVariable or null
  NodeList after;
};
struct FindPattern : NodeOf<Kind::FindPattern> {
  const Node* constant;  // or null
  const Splat* before;
  NodeList middle;
  const Splat* after;
};
struct KeyPattern {
  Name key;
  const Node* pattern;  // a BindPattern for `key:` alone
};
struct HashPattern : NodeOf<Kind::HashPattern> {
  const Node* constant;  // or null
  List<KeyPattern> keys;
  const LocalVariable* rest;  // **rest, or null
  bool exact;                 // **nil or {}: no other key may be present
};

// ---- Walking

using Visitor = std::function<void(const Node&)>;

// The scope that `node` opens: a call's block, or the body of a lambda, method, class or module.
const Scope* inner_scope(const Node& node);
// Visits the direct children of `node` in source order, leaving out those of its inner_scope.
void for_each_child(const Node& node, const Visitor& visit);
// Visits the default values of the parameters, then the body.
void for_each_child(const Scope& scope, const Visitor& visit);

}  // namespace heddle::ruby::ast
