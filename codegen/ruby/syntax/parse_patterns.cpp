// Pattern matching: case/in, its one-line forms, and every kind of pattern.
#include <algorithm>

#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {
namespace {

const LocalVariable* bound_variable(const Node& pattern) {
  if (const auto* bind = pattern.try_as<BindPattern>()) return bind->target;
  if (const auto* hash = pattern.try_as<HashPattern>()) return hash->rest;
  const auto* splat = pattern.try_as<Splat>();
  return splat != nullptr && splat->operand != nullptr ? &splat->operand->as<LocalVariable>()
                                                       : nullptr;
}

}  // namespace

const Node* Parser::parse_pattern_test(const Node* subject) {
  const Token sign = advance();
  const Position position = sign.position;
  skip_newlines();
  const Node* pattern = parse_whole_pattern();
  if (sign.text == "=>") {
    const std::vector<In> clauses = {{pattern, nullptr, make<Nil>(position)}};
    return make<CaseIn>(position, subject, arena_.copy(clauses), nullptr);
  }
  const std::vector<In> clauses = {{pattern, nullptr, make<True>(position)}};
  return make<CaseIn>(position, subject, arena_.copy(clauses), make<False>(position));
}

const Node* Parser::parse_case_in(const Token& opener, const Node* subject) {
  std::vector<In> clauses;
  while (accept("in")) {
    skip_newlines();
    const Node* pattern = parse_whole_pattern();
    const Position position = token_.position;
    const Node* guard = nullptr;
    if (accept("if")) {
      guard = parse_condition();
    } else if (accept("unless")) {
      guard = make<If>(position, parse_condition(), make<False>(position), make<True>(position));
    }
    expect_then("then");
    clauses.push_back({pattern, guard, parse_statements()});
  }
  const Node* else_body = accept("else") ? parse_statements() : nullptr;
  expect_closer("end", opener);
  return make<CaseIn>(opener.position, subject, arena_.copy(clauses), else_body);
}

bool Parser::at_pattern() const { return (at_value() && !at_modifier()) || at_any("^", "*"); }

bool Parser::at_pattern_key() const {
  if (!at_any("\"", "'")) return at_label() || at("**");
  const std::string_view rest = lexer_.rest();
  const size_t closer = rest.find(token_.text);
  return closer != Name::npos && rest.substr(closer + 1).starts_with(':');
}

const Node* Parser::parse_whole_pattern() {
  const Node* pattern = parse_top_pattern();
  std::unordered_set<Name> bound;
  check_bindings(*pattern, false, bound);
  return pattern;
}

// Unless its name starts with '_', a variable is bound once, and not in an alternative.
void Parser::check_bindings(const Node& pattern, bool in_alternative,
                            std::unordered_set<Name>& bound) const {
  const LocalVariable* variable = bound_variable(pattern);
  if (variable != nullptr && !variable->local->name.starts_with('_')) {
    if (in_alternative) fail(variable->position, "an alternative pattern cannot bind a variable");
    if (!bound.insert(variable->local->name).second)
      fail(variable->position, "the pattern binds this variable twice");
  }
  if (pattern.kind < Kind::BindPattern) return;  // a value
  for_each_child(pattern, [&](const Node& child) {
    check_bindings(child, in_alternative || pattern.is<AlternativePattern>(), bound);
  });
}

// At the top, array and hash patterns need no brackets.
const Node* Parser::parse_top_pattern() {
  if (at_pattern_key()) return parse_hash_pattern(nullptr, false);
  if (at("*")) return parse_array_pattern(nullptr, nullptr);
  const Node* first = parse_pattern();
  return at(",") ? parse_array_pattern(nullptr, first) : first;
}

const Node* Parser::parse_pattern() {
  const auto nested = nest();
  const Node* pattern = parse_primary_pattern();
  while (accept("|")) {
    skip_newlines();
    pattern = make<AlternativePattern>(pattern->position, pattern, parse_primary_pattern());
  }
  while (accept("=>")) {
    skip_newlines();
    pattern = make<BindPattern>(pattern->position, pattern, parse_pattern_variable());
  }
  return pattern;
}

const LocalVariable* Parser::parse_pattern_variable() {
  if (!at(Type::Identifier)) fail_expecting("a variable's name");
  const Token name = advance();
  return make_assigned_variable(name.position, name.text);
}

const Node* Parser::parse_primary_pattern() {
  const Token first = token_;
  const Position position = first.position;
  if (at(Type::Identifier)) return make<BindPattern>(position, nullptr, parse_pattern_variable());
  if (at(Type::Constant) || at("::")) return parse_constant_pattern();
  if (at("[")) return parse_bracketed_pattern(nullptr, "]");
  if (at("{")) return parse_bracketed_pattern(nullptr, "}");
  if (at("^")) return parse_pinned_pattern();
  if (accept("(")) {
    const Node* pattern = parse_pattern();
    expect_closer(")", first);
    return pattern;
  }

  const bool beginless = at_any("..", "...");
  const Node* value = beginless ? make<Nil>(position) : parse_literal_pattern();
  if (!at_any("..", "...")) return value;
  const bool exclusive = advance().text == "...";
  skip_newlines();
  const Node* last = beginless || at_pattern() ? parse_literal_pattern() : make<Nil>(position);
  return make<Range>(position, value, last, exclusive);
}

const Node* Parser::parse_literal_pattern() {
  if (at_any("-", "+") && is_digit(lexer_.peek())) {
    const bool negative = advance().text == "-";
    return make_number(advance(), negative);
  }
  const bool is_literal = at(Type::Integer) || at(Type::Float) || at_character() || at_heredoc() ||
                          at_any("\"", "'", "`", ":", "%", "/", "/=", "->", "nil", "true", "false",
                                 "self", "__FILE__", "__LINE__", "__ENCODING__");
  if (!is_literal) fail_expecting("a pattern");
  return parse_primary();
}

const Node* Parser::parse_pinned_pattern() {
  advance();
  if (at("(")) return parse_parenthesized_value();
  if (at(Type::InstanceVariable) || at(Type::ClassVariable) || at(Type::GlobalVariable)) {
    return make_nonlocal_variable(advance());
  }
  if (!at(Type::Identifier)) fail_expecting("a variable or '('");
  const Node* variable = resolve_name(advance());
  if (!variable->is<LocalVariable>()) fail(variable->position, "there is no such local variable");
  return variable;
}

const Node* Parser::parse_constant_pattern() {
  const Node* constant = parse_constant_path();
  if (token_.space_before || !at_any("(", "[")) return constant;
  return parse_bracketed_pattern(constant, at("(") ? ")" : "]");
}

const Node* Parser::parse_bracketed_pattern(const Node* constant, std::string_view closer) {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  skip_newlines();
  const bool is_hash = closer == "}" || (constant != nullptr && at_pattern_key());
  const Node* pattern =
      is_hash ? parse_hash_pattern(constant, true) : parse_array_pattern(constant, nullptr);
  skip_newlines();
  expect_closer(closer, opener);
  return pattern;
}

// `first` is the first element if that has been parsed already.
const Node* Parser::parse_array_pattern(const Node* constant, const Node* first) {
  const Position position = first != nullptr ? first->position : token_.position;
  const auto is_splat = [](const Node* element) { return element->is<Splat>(); };
  const auto parse_item = [&]() -> const Node* {
    if (!at("*")) return parse_pattern();
    const Position star = advance().position;
    return make<Splat>(star, at(Type::Identifier) ? parse_pattern_variable() : nullptr);
  };
  Nodes elements;
  if (first != nullptr || at_pattern()) elements.push_back(first != nullptr ? first : parse_item());
  while (!elements.empty() && accept(",")) {
    skip_newlines();
    if (at_pattern()) {
      elements.push_back(parse_item());
      continue;
    }
    // A trailing comma stands for a splat.
    if (std::none_of(elements.begin(), elements.end(), is_splat)) {
      elements.push_back(make<Splat>(position, nullptr));
    }
    break;
  }

  const NodeList all = arena_.copy(elements);
  const auto splats = std::count_if(all.begin(), all.end(), is_splat);
  if (splats == 0) return make<ArrayPattern>(position, constant, all, nullptr, NodeList{});
  if (splats == 1) {
    const size_t rest = std::find_if(all.begin(), all.end(), is_splat) - all.begin();
    return make<ArrayPattern>(position, constant, all.first(rest), &all[rest]->as<Splat>(),
                              all.subspan(rest + 1));
  }
  if (splats > 2 || all.size() == 2 || !is_splat(all.front()) || !is_splat(all.back())) {
    fail(position, "a pattern may have one splat, or one at each end");
  }
  return make<FindPattern>(position, constant, &all.front()->as<Splat>(),
                           all.subspan(1, all.size() - 2), &all.back()->as<Splat>());
}

const Node* Parser::parse_hash_pattern(const Node* constant, bool bracketed) {
  const Position position = token_.position;
  std::vector<KeyPattern> keys;
  const LocalVariable* rest = nullptr;
  bool exact = !at_pattern_key();
  while (at_pattern_key()) {
    if (accept("**")) {
      exact = accept("nil");
      if (at(Type::Identifier)) rest = parse_pattern_variable();
      break;
    }
    const Position key_position = token_.position;
    const Name key = parse_pattern_key();
    if (bracketed) skip_newlines();
    const Node* pattern =
        at_pattern()
            ? parse_pattern()
            : make<BindPattern>(key_position, nullptr, make_assigned_variable(key_position, key));
    keys.push_back({key, pattern});
    if (!accept(",")) break;
    skip_newlines();
  }
  return make<HashPattern>(position, constant, arena_.copy(keys), rest, exact);
}

Name Parser::parse_pattern_key() {
  if (at_label()) return take_label();
  const Node* key = parse_quoted(token_.position, 's', token_.text.front());
  if (key->as<Symbol>().name.find_first_of("#\\") != Name::npos) {
    refuse(key->position, "an escape or interpolation in a pattern's key");
  }
  expect(":");
  return key->as<Symbol>().name;
}

}  // namespace heddle::ruby::ast
