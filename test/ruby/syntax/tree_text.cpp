// A node is its label followed by its children, as the generic walk finds them.
#include "tree_text.h"

namespace heddle::ruby {
namespace {

using namespace ast;

std::string text_of(Name name) { return std::string(name); }

std::string label(const Node& node) {
  switch (node.kind) {
    case Kind::Nil: return "nil";
    case Kind::True: return "true";
    case Kind::False: return "false";
    case Kind::Self: return "self";
    case Kind::Integer: {
      const auto& integer = node.as<Integer>();
      if (integer.digits.empty()) return std::to_string(integer.value);
      return text_of(integer.digits) + "/" + std::to_string(integer.radix);
    }
    case Kind::Float: return std::to_string(node.as<Float>().value);
    case Kind::String: return "'" + text_of(node.as<String>().bytes) + "'";
    case Kind::Symbol: return ":" + text_of(node.as<Symbol>().name);
    case Kind::Interpolation: return "join";
    case Kind::Regexp: return "regexp" + std::to_string(node.as<Regexp>().flags);
    case Kind::Array: return "array";
    case Kind::Hash: return node.as<Hash>().is_keywords ? "keywords" : "hash";
    case Kind::Range: return node.as<Range>().exclusive ? "..." : "..";
    case Kind::LocalVariable: return text_of(node.as<LocalVariable>().local->name);
    case Kind::InstanceVariable: return text_of(node.as<InstanceVariable>().name);
    case Kind::ClassVariable: return text_of(node.as<ClassVariable>().name);
    case Kind::GlobalVariable: return text_of(node.as<GlobalVariable>().name);
    case Kind::Constant:
      return (node.as<Constant>().top_level ? "::" : "") + text_of(node.as<Constant>().name);
    case Kind::Assign: return "=";
    case Kind::OperatorAssign: return text_of(node.as<OperatorAssign>().operation) + "=";
    case Kind::Destructure: return "targets";
    case Kind::Splat: return "splat";
    case Kind::Defined: return "defined?";
    case Kind::Sequence: return "do";
    case Kind::And: return "and";
    case Kind::Or: return "or";
    case Kind::If: return "if";
    case Kind::While:
      return text_of(node.as<While>().body_first ? "do-" : "") +
             (node.as<While>().until ? "until" : "while");
    case Kind::Case: return "case";
    case Kind::CaseIn: return "case-in";
    case Kind::Begin: return "begin";
    case Kind::Break: return "break";
    case Kind::Next: return "next";
    case Kind::Return: return "return";
    case Kind::Retry: return "retry";
    case Kind::Call: {
      const auto& call = node.as<Call>();
      return (call.safe_navigation ? "&." : "") + text_of(call.name) +
             (call.receiver != nullptr ? "" : " _");
    }
    case Kind::Super: return "super";
    case Kind::Yield: return "yield";
    case Kind::Lambda: return "->";
    case Kind::Def: return "def " + text_of(node.as<Def>().name);
    case Kind::Class: return "class";
    case Kind::Module: return "module";
    case Kind::SingletonClass: return "class<<";
    case Kind::Alias:
      return "alias " + text_of(node.as<Alias>().new_name) + " " +
             text_of(node.as<Alias>().old_name);
    case Kind::Undef: return "undef " + text_of(node.as<Undef>().name);
    case Kind::BindPattern: return "bind";
    case Kind::AlternativePattern: return "either";
    case Kind::ArrayPattern: return "array-pattern";
    case Kind::FindPattern: return "find-pattern";
    case Kind::HashPattern: {
      std::string text = node.as<HashPattern>().exact ? "exact-pattern" : "hash-pattern";
      for (const KeyPattern& key : node.as<HashPattern>().keys)
        text += " " + text_of(key.key) + ":";
      return text;
    }
  }
  return "?";
}

std::string scope_text(const Scope& scope) {
  const Parameters& parameters = scope.parameters;
  std::string list;
  const auto add = [&](Name prefix, const Local* local, Name suffix = {},
                       const Node* value = nullptr) {
    if (local == nullptr) return;
    list.append(list.empty() ? "" : " ").append(prefix).append(local->name).append(suffix);
    if (value != nullptr) list += tree_text(*value);
  };
  for (const Local* local : parameters.required)
    add("", local, parameters.trailing_comma ? "," : "");
  for (const auto& [local, value] : parameters.optional) add("", local, "=", value);
  add("*", parameters.rest);
  for (const Local* local : parameters.post) add("", local);
  for (const auto& [local, value] : parameters.keywords) add("", local, ":", value);
  add("**", parameters.keyword_rest);
  add("&", parameters.block);
  return "{" + (list.empty() ? "" : "|" + list + "| ") + tree_text(*scope.body) + "}";
}

}  // namespace

std::string tree_text(const Node& node) {
  std::string text = label(node);
  for_each_child(node, [&](const Node& child) {
    const auto* call = node.try_as<Call>();
    text += call != nullptr && call->arguments.block_pass == &child ? " &" : " ";
    text += tree_text(child);
  });
  if (const Scope* scope = inner_scope(node)) text += " " + scope_text(*scope);
  return text.find(' ') == std::string::npos || node.is<String>() ? text : "(" + text + ")";
}

}  // namespace heddle::ruby
