// Names, method calls, their arguments and their blocks.
#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {
namespace {

bool has_suffix(Name name) { return name.ends_with('?') || name.ends_with('!'); }

}  // namespace

const Node* Parser::parse_name(bool allows_command) {
  const Token name = advance();
  const bool is_local = scope_->find(name.text) != nullptr || names_implicit_parameter(name.text);
  if (const auto arguments = parse_call_arguments(allows_command, is_local)) {
    return make<Call>(name.position, nullptr, name.text, *arguments);
  }
  const Node* node = resolve_name(name);
  if (!has_suffix(name.text)) assignable_ = node;
  return node;
}

// What a name means on its own: a constant, a local variable, or a call with no arguments.
const Node* Parser::resolve_name(const Token& name) {
  const Position position = name.position;
  if (name.type == Type::Constant) return make<Constant>(position, nullptr, name.text);
  if (const Local* local = scope_->find(name.text)) {
    if (is_numbered_parameter(name.text) && !scope_->variable_owner().declares(name.text))
      fail(position, "an outer block already uses numbered parameters");
    return make_variable(position, local);
  }
  const bool is_assigned = at("=") || at_operator_assignment();
  if (names_implicit_parameter(name.text) && !is_assigned) {
    return make_variable(position, implicit_parameter(name));
  }
  return make<Call>(position, nullptr, name.text, Arguments{}, false, !has_suffix(name.text));
}

bool Parser::names_implicit_parameter(Name name) const {
  const OpenScope& block = scope_->variable_owner();
  return (is_numbered_parameter(name) || name == "it") && block.type() == Scope::Type::Block &&
         !block.has_parameter_list;
}

const Local* Parser::implicit_parameter(const Token& name) {
  OpenScope& block = scope_->variable_owner();
  auto& parameters = block.implicit_parameters;
  const bool is_it = name.text == "it";
  if (!parameters.empty() && block.uses_it != is_it) {
    fail(name.position, "a block cannot use both 'it' and numbered parameters");
  }
  block.uses_it = is_it;
  const size_t number = is_it ? 1 : name.text[1] - '0';
  while (parameters.size() < number) {
    const std::string numbered = "_" + std::to_string(parameters.size() + 1);
    parameters.push_back(is_it ? block.declare_hidden() : block.declare(arena_.copy(numbered)));
  }
  return parameters[number - 1];
}

const Node* Parser::parse_postfix(const Node* receiver, bool allows_command) {
  while (at_any(".", "&.", "::", "[")) {
    if (receiver->is<Destructure>()) fail_expecting("'='");
    receiver = at("[") ? parse_index(receiver) : parse_method_call(receiver, allows_command);
  }
  return receiver;
}

const Node* Parser::parse_method_call(const Node* receiver, bool allows_command) {
  const Token dot = advance();
  skip_newlines();
  const Token first = token_;
  Name name = "call";
  if (first.is_word()) {
    name = advance().text;
  } else if (!at("(")) {
    name = parse_method_name();
  }

  const auto arguments = parse_call_arguments(allows_command);
  if (!arguments && dot.text == "::" && first.type == Type::Constant) {
    return assignable_ = make<Constant>(first.position, receiver, name);
  }
  const Node* call =
      make<Call>(first.position, receiver, name, arguments.value_or(Arguments{}), dot.text == "&.");
  if (!arguments && first.is_word() && !has_suffix(name)) assignable_ = call;
  return call;
}

const Node* Parser::parse_index(const Node* receiver) {
  const Position position = token_.position;
  Arguments arguments = parse_bracketed_arguments("]", true);
  attach_block(arguments);
  const Node* call = make<Call>(position, receiver, "[]", arguments);
  if (arguments.block == nullptr && arguments.block_pass == nullptr) assignable_ = call;
  return call;
}

const Node* Parser::parse_super(bool allows_command) {
  const Position position = advance().position;
  const bool implicit = (token_.space_before || !at("(")) && !at_command_argument(false);
  Arguments arguments = parse_call_arguments(allows_command).value_or(Arguments{});
  if (implicit) arguments.values = implicit_super_arguments(position);
  return make<Super>(position, arguments, implicit);
}

NodeList Parser::implicit_super_arguments(Position position) {
  const Parameters& parameters = scope_->home().parameters();
  const auto read = [&](const Local* local) { return make_variable(position, local); };
  Nodes values;
  for (const Local* local : parameters.required) values.push_back(read(local));
  for (const auto& optional : parameters.optional) values.push_back(read(optional.local));
  if (parameters.rest != nullptr) values.push_back(make<Splat>(position, read(parameters.rest)));
  for (const Local* local : parameters.post) values.push_back(read(local));

  std::vector<Pair> pairs;
  if (parameters.keyword_rest != nullptr) pairs.push_back({nullptr, read(parameters.keyword_rest)});
  for (const auto& keyword : parameters.keywords) {
    pairs.push_back({make<Symbol>(position, keyword.local->name), read(keyword.local)});
  }
  if (!pairs.empty()) values.push_back(make<Hash>(position, arena_.copy(pairs), true));
  return arena_.copy(values);
}

const Node* Parser::parse_yield(bool allows_command) {
  const Position position = advance().position;
  const Arguments arguments = parse_call_arguments(allows_command).value_or(Arguments{});
  if (arguments.block != nullptr || arguments.block_pass != nullptr) {
    fail(position, "yield takes no block");
  }
  return make<Yield>(position, arguments.values);
}

// Whether the token after a method's name starts an argument. Spacing decides for tokens that are
// also binary operators: `a -1` passes -1, unless a is a local variable, while `a - 1` subtracts.
bool Parser::at_command_argument(bool after_local) const {
  if (at_any("\"", "'")) return true;
  if (!at(Type::Punctuation)) return at_label() || (at_value() && !at_modifier());
  if (at_any("->", "!", "~", "`")) return true;
  if (at("(")) return token_.space_before;
  if (after_local) return false;
  if (at(":")) return at_value();
  if (!token_.space_before) return false;
  if (at("[") || at_character() || at_heredoc()) return true;
  return at_any("-", "+", "*", "**", "&", "::", "%", "/") && !is_space(lexer_.peek());
}

// Whatever arguments and block follow a method's name; nothing if the name stands alone.
std::optional<Arguments> Parser::parse_call_arguments(bool allows_command, bool after_local) {
  Arguments arguments;
  if (at("(") && !token_.space_before) {
    arguments = parse_bracketed_arguments(")", true);
  } else if (at_command_argument(after_local) && (allows_command || !at(":"))) {
    if (!allows_command) fail(token_.position, "the arguments of this call need parentheses");
    const bool starts_with_parenthesis = at("(");
    {
      const Override outer_block(claims_.do_block, true);
      command_start_ = token_.position.offset;
      arguments = parse_argument_list();
    }
    if (at("{") && !starts_with_parenthesis) {
      fail(token_.position, "a block in braces needs parentheses round the arguments before it");
    }
  } else if (!at_block()) {
    return std::nullopt;
  }
  attach_block(arguments);
  return arguments;
}

Arguments Parser::parse_bracketed_arguments(std::string_view closer, bool allows_command) {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  skip_newlines();
  if (allows_command) command_start_ = token_.position.offset;
  const Arguments arguments =
      at(closer) || at(Type::End) ? Arguments{} : parse_argument_list(closer);
  skip_newlines();
  expect_closer(closer, opener);
  return arguments;
}

// One or more arguments. Only a list with a `closer` may end in a comma.
Arguments Parser::parse_argument_list(std::string_view closer) {
  Nodes values;
  std::vector<Pair> keywords;
  const Node* block_pass = nullptr;
  Position keywords_position = token_.position;
  do {
    skip_newlines();
    const Position position = token_.position;
    if (block_pass != nullptr) fail(position, "the block argument must be the last");
    if (!closer.empty() && at(closer)) break;
    if (keywords.empty()) keywords_position = position;

    const Node* value = nullptr;
    if (at("&")) {
      block_pass = parse_prefixed_argument();
    } else if (at_forwarding()) {
      advance();
      value = make<Splat>(position, forwarded(position, "*"));
      block_pass = forwarded(position, "&");
    } else {
      value = at("*") ? parse_splat_or_operand() : parse_element(keywords);
    }
    if (value == nullptr) continue;
    if (!keywords.empty()) fail(position, "a positional argument cannot follow keywords");
    values.push_back(value);
    if (block_pass != nullptr) keywords.push_back({nullptr, forwarded(position, "**")});
  } while (accept(","));

  if (!keywords.empty())
    values.push_back(make<Hash>(keywords_position, arena_.copy(keywords), true));
  return {arena_.copy(values), block_pass};
}

// Tells `f(...)` from a range with no beginning.
bool Parser::at_forwarding() const {
  if (!at("...") || !scope_->home().forwards_arguments) return false;
  const std::string_view rest = lexer_.rest();
  const size_t next = rest.find_first_not_of(" \t\n");
  return next != Name::npos && rest[next] == ')';
}

// Returns a plain value; or adds `key: value`, `key => value` or `**hash` and returns null.
const Node* Parser::parse_element(std::vector<Pair>& pairs) {
  if (at("**")) {
    pairs.push_back({nullptr, parse_prefixed_argument()});
    return nullptr;
  }
  const Token first = token_;
  const Node* key = nullptr;
  if (at_label()) {
    key = make<Symbol>(first.position, take_label());
    skip_newlines();
    if (!at_value()) {
      pairs.push_back({key, resolve_name(first)});
      return nullptr;
    }
  } else {
    const bool is_quoted = at_any("\"", "'");
    key = parse_operand();
    if (is_quoted && at(":") && !token_.space_before) {
      advance();
      key = make_symbol(key);
    } else if (!accept("=>")) {
      return key;
    }
    skip_newlines();
  }
  pairs.push_back({key, parse_operand()});
  return nullptr;
}

const Node* Parser::parse_splat_or_operand() {
  if (!at("*")) return parse_operand();
  const Position position = token_.position;
  return make<Splat>(position, parse_prefixed_argument());
}

// The operand of `*`, `**` or `&`; without one, the method's anonymous parameter.
const Node* Parser::parse_prefixed_argument() {
  const Token prefix = advance();
  return at_value() ? parse_operand() : forwarded(prefix.position, prefix.text);
}

const Node* Parser::forwarded(Position position, Name name) {
  const Local* local = scope_->home().find(name);
  if (local == nullptr) {
    fail(position, "there is no anonymous '" + std::string(name) + "' parameter to pass on");
  }
  return make_variable(position, local);
}

bool Parser::at_block() const {
  return (at("{") && !claims_.brace_block) || (at("do") && !claims_.do_block);
}

void Parser::attach_block(Arguments& arguments) {
  if (!at_block()) return;
  if (arguments.block_pass != nullptr) {
    fail(token_.position, "a call cannot have both a block argument and a block");
  }
  const Token opener = advance();
  OpenScope block(arena_, Scope::Type::Block, opener.position, scope_);
  const Override inside(scope_, &block);
  skip_newlines();
  if (accept("||")) {
    block.has_parameter_list = true;
  } else if (at("|")) {
    parse_bracketed_parameters("|");
  }
  arguments.block = parse_block_body(opener);
}

const Scope* Parser::parse_block_body(const Token& opener) {
  if (opener.text == "do") return close_scope(parse_body(opener));
  const Node* body = parse_statements();
  expect_closer("}", opener);
  return close_scope(body);
}

const Node* Parser::parse_lambda() {
  const Position position = advance().position;
  OpenScope block(arena_, Scope::Type::Block, position, scope_);
  const Override inside(scope_, &block);
  if (at("(")) {
    parse_bracketed_parameters(")");
  } else if (!at_any("{", "do")) {
    const Override body(claims_, {.do_block = true, .brace_block = true});
    parse_parameters({});
  }
  if (!at_any("{", "do")) fail_expecting("'{' or 'do'");
  return make<Lambda>(position, parse_block_body(advance()));
}

}  // namespace heddle::ruby::ast
