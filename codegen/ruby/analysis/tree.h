// Small questions about the syntax tree that several passes ask.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <vector>

#include "ruby/syntax/ast.h"

namespace heddle::ruby {

inline bool is_one_of(ast::Name name, std::initializer_list<ast::Name> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// The words of `text`, which has one space between each two.
std::vector<ast::Name> split_words(std::string_view text);

// `node` without the parentheses round it.
const ast::Node& unwrap(const ast::Node& node);
// The text of a symbol or string literal.
std::optional<ast::Name> literal_name(const ast::Node& node);
// The value of an integer literal that fits a tagged word.
std::optional<int64_t> small_integer(const ast::Node& node);

bool is_self_call(const ast::Call& call);
bool has_block(const ast::Arguments& arguments);
// The keyword arguments at the end of `values`, or null.
const ast::Hash* trailing_keywords(ast::NodeList values);
bool has_splat(ast::NodeList values);
// No splats and no keywords.
bool are_plain(ast::NodeList values);
// Nothing but required positional parameters.
bool are_plain(const ast::Parameters& parameters);
// Whether a proc with these parameters takes a lone Array argument apart.
bool spreads_lone_array(const ast::Parameters& parameters);
// The parameters that take arguments, in the order required, optional, rest, post, keywords and
// keyword rest.
std::vector<const ast::Local*> argument_locals(const ast::Parameters& parameters);

// Visits every node of `scope`, parents first, but none of the scopes nested in it.
void for_each_node(const ast::Scope& scope, const ast::Visitor& visit);

}  // namespace heddle::ruby
