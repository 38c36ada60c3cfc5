// The parameters of methods, blocks and lambdas.
#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {

struct Parser::ParameterList {
  // The order in which the kinds of parameter must come.
  enum Stage { kRequired, kOptional, kRest, kPost, kKeyword, kKeywordRest, kBlock };

  // Moves on to `next`, and says whether a parameter of that kind may come here.
  bool enter(Stage next) {
    const bool repeats = next != kRest && next != kKeywordRest && next != kBlock;
    const Stage previous = std::exchange(stage, next);
    return next > previous || (next == previous && repeats);
  }

  Stage stage = kRequired;
  std::vector<const Local*> required;
  std::vector<OptionalParameter> optional;
  std::vector<const Local*> post;
  std::vector<OptionalParameter> keywords;
};

void Parser::parse_bracketed_parameters(std::string_view closer) {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  scope_->has_parameter_list = true;
  skip_newlines();
  if (!at_any(closer, ";")) parse_parameters(closer);
  skip_newlines();
  if (scope_->type() == Scope::Type::Block && accept(";")) {
    do {
      skip_newlines();
      parse_parameter_name();
    } while (accept(","));
  }
  expect_closer(closer, opener);
}

// One or more parameters. `closer` is empty if they are not in brackets.
void Parser::parse_parameters(std::string_view closer) {
  scope_->has_parameter_list = true;
  Parameters& parameters = scope_->parameters();
  ParameterList list;
  do {
    skip_newlines();
    if (closer == "|" && at_any("|", ";")) {
      parameters.trailing_comma = true;
      break;
    }
    parse_parameter(list, closer);
  } while (accept(","));
  parameters.required = arena_.copy(list.required);
  parameters.optional = arena_.copy(list.optional);
  parameters.post = arena_.copy(list.post);
  parameters.keywords = arena_.copy(list.keywords);
}

void Parser::parse_parameter(ParameterList& list, std::string_view closer) {
  using enum ParameterList::Stage;
  Parameters& parameters = scope_->parameters();
  const Position position = token_.position;
  const auto enter = [&](ParameterList::Stage stage) {
    if (!list.enter(stage)) fail(position, "this parameter is out of order");
  };
  const auto add_required = [&](const Local* local) {
    enter(list.stage == kRequired ? kRequired : kPost);
    (list.stage == kRequired ? list.required : list.post).push_back(local);
  };
  const auto parse_default = [&] {
    skip_newlines();
    return parse_operand(closer == "|" ? Precedence::BitAnd : Precedence::Ternary);
  };

  if (at_label()) {
    enter(kKeyword);
    const Local* local = declare_parameter(position, take_label());
    if (!closer.empty()) skip_newlines();
    const bool has_default = at_value() && !(at("{") && claims_.brace_block);
    list.keywords.push_back({local, has_default ? parse_default() : nullptr});
  } else if (accept("*")) {
    enter(kRest);
    parameters.rest = parse_parameter_name("*");
  } else if (accept("**")) {
    enter(kKeywordRest);
    parameters.rejects_keywords = accept("nil");
    if (!parameters.rejects_keywords) parameters.keyword_rest = parse_parameter_name("**");
  } else if (accept("&")) {
    enter(kBlock);
    parameters.block = parse_parameter_name("&");
  } else if (scope_->type() == Scope::Type::Method && accept("...")) {
    enter(kRest);
    enter(kBlock);
    scope_->forwards_arguments = true;
    parameters.rest = scope_->declare("*");
    parameters.keyword_rest = scope_->declare("**");
    parameters.block = scope_->declare("&");
  } else if (at("(")) {
    const Local* whole = scope_->declare_hidden();
    add_required(whole);
    const Node* parts = parse_destructuring_parameter();
    scope_->prologue.push_back(make<Assign>(position, parts, make_variable(position, whole)));
  } else if (const Local* local = parse_parameter_name(); accept("=")) {
    enter(kOptional);
    list.optional.push_back({local, parse_default()});
  } else {
    add_required(local);
  }
}

const Node* Parser::parse_destructuring_parameter() {
  const auto nested = nest();
  const Token opener = advance();
  Nodes targets;
  bool has_splat = false;
  do {
    skip_newlines();
    const Position position = token_.position;
    if (at("(")) {
      targets.push_back(parse_destructuring_parameter());
    } else if (!has_splat && accept("*")) {
      has_splat = true;
      const Node* rest =
          at(Type::Identifier) ? make_variable(position, parse_parameter_name()) : nullptr;
      targets.push_back(make<Splat>(position, rest));
    } else {
      targets.push_back(make_variable(position, parse_parameter_name()));
    }
  } while (accept(","));
  expect_closer(")", opener);
  return make<Destructure>(opener.position, arena_.copy(targets));
}

// If the parameter may go without a name, `anonymous` is what it is then called.
const Local* Parser::parse_parameter_name(Name anonymous) {
  if (!at(Type::Identifier)) {
    if (anonymous.empty()) fail_expecting("a parameter's name");
    return scope_->declare(anonymous);
  }
  const Token name = advance();
  return declare_parameter(name.position, name.text);
}

const Local* Parser::declare_parameter(Position position, Name name) {
  if (!is_local_name(name)) {
    fail(position, "'" + std::string(name) + "' cannot name a parameter");
  }
  if (scope_->declares(name) && !name.starts_with('_'))
    fail(position, "two parameters are named '" + std::string(name) + "'");
  return scope_->declare(name);
}

}  // namespace heddle::ruby::ast
