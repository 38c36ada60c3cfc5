// Small questions about the syntax tree.
#include "ruby/analysis/tree.h"

namespace heddle::ruby {

std::vector<ast::Name> split_words(std::string_view text) {
  std::vector<ast::Name> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

const ast::Node& unwrap(const ast::Node& node) {
  const ast::Node* inner = &node;
  while (inner->is<ast::Sequence>() && inner->as<ast::Sequence>().statements.size() == 1) {
    inner = inner->as<ast::Sequence>().statements.front();
  }
  return *inner;
}

std::optional<ast::Name> literal_name(const ast::Node& node) {
  if (const auto* symbol = node.try_as<ast::Symbol>()) return symbol->name;
  if (const auto* string = node.try_as<ast::String>()) return string->bytes;
  return std::nullopt;
}

std::optional<int64_t> small_integer(const ast::Node& node) {
  constexpr int64_t kLimit = int64_t{1} << 62;
  const auto* integer = unwrap(node).try_as<ast::Integer>();
  if (integer == nullptr || !integer->digits.empty()) return std::nullopt;
  if (integer->value < -kLimit || integer->value >= kLimit) return std::nullopt;
  return integer->value;
}

bool is_self_call(const ast::Call& call) {
  return call.receiver == nullptr || call.receiver->is<ast::Self>();
}

bool has_block(const ast::Arguments& arguments) {
  return arguments.block != nullptr || arguments.block_pass != nullptr;
}

const ast::Hash* trailing_keywords(ast::NodeList values) {
  const auto* hash = values.empty() ? nullptr : values.back()->try_as<ast::Hash>();
  return hash != nullptr && hash->is_keywords ? hash : nullptr;
}

bool has_splat(ast::NodeList values) {
  return std::any_of(values.begin(), values.end(),
                     [](const ast::Node* value) { return value->is<ast::Splat>(); });
}

bool are_plain(ast::NodeList values) {
  return !has_splat(values) && trailing_keywords(values) == nullptr;
}

bool are_plain(const ast::Parameters& parameters) {
  return parameters.optional.empty() && parameters.rest == nullptr && parameters.post.empty() &&
         parameters.keywords.empty() && parameters.keyword_rest == nullptr &&
         !parameters.rejects_keywords;
}

bool spreads_lone_array(const ast::Parameters& parameters) {
  const size_t positional =
      parameters.required.size() + parameters.optional.size() + parameters.post.size();
  return positional > 1 || parameters.trailing_comma ||
         (positional == 1 && parameters.rest != nullptr);
}

std::vector<const ast::Local*> argument_locals(const ast::Parameters& parameters) {
  std::vector<const ast::Local*> locals(parameters.required.begin(), parameters.required.end());
  for (const auto& optional : parameters.optional) locals.push_back(optional.local);
  if (parameters.rest != nullptr) locals.push_back(parameters.rest);
  locals.insert(locals.end(), parameters.post.begin(), parameters.post.end());
  for (const auto& keyword : parameters.keywords) locals.push_back(keyword.local);
  if (parameters.keyword_rest != nullptr) locals.push_back(parameters.keyword_rest);
  return locals;
}

void for_each_node(const ast::Scope& scope, const ast::Visitor& visit) {
  const ast::Visitor descend = [&](const ast::Node& node) {
    visit(node);
    ast::for_each_child(node, descend);
  };
  ast::for_each_child(scope, descend);
}

}  // namespace heddle::ruby
