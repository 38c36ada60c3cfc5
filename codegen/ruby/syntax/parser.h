// The recursive-descent parser. Each section below is defined in the file that it names.
//
// It looks one token ahead and never backtracks, so its time is linear. Every parse_ function
// starts at the first token of its construct and ends at the token after it.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ruby/syntax/encoding.h"
#include "ruby/syntax/lexer.h"
#include "ruby/syntax/open_scope.h"
#include "ruby/syntax/parse.h"

namespace heddle::ruby::ast {

// Gives a variable another value until the end of the C++ scope.
template <typename T>
class [[nodiscard]] Override {
 public:
  Override(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

// Of operators, from the loosest to the tightest.
// clang-format off
enum class Precedence : uint8_t {
  None, Ternary, Range, Or, And, Equality, Comparison, BitOr, BitAnd, Shift, Sum, Product, Power,
};
// clang-format on

class Parser {
 public:
  explicit Parser(Program& program);
  void parse_file();

 private:
  using Nodes = std::vector<const Node*>;
  using Type = Token::Type;

  // Tokens that belong to an enclosing construct. Any bracket or body lifts the claims.
  struct Claims {
    bool do_block = false;     // in `while a do` and `puts a do`, a does not get the block
    bool brace_block = false;  // -> x = a { }
    bool in = false;           // case a in ...
  };
  struct Quote;
  struct Piece;
  struct ParameterList;

  // ---- parser.cpp: tokens, errors and the making of nodes
  Token advance();
  bool at(Type type) const { return token_.type == type; }
  bool at(std::string_view text) const { return token_.text == text; }
  template <typename... Texts>
  bool at_any(Texts... texts) const {
    return (at(texts) || ...);
  }
  bool at_label() const;
  bool at_value() const;
  bool at_modifier() const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void expect_closer(std::string_view text, const Token& opener);
  Name take_label();
  void skip_newlines();
  void skip_terminators();
  Override<int> nest();
  Override<Claims> lift_claims() { return {claims_, {}}; }
  [[noreturn]] void fail(Position position, std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;
  [[noreturn]] void refuse(Position position, std::string_view construct) const;

  template <typename T, typename... Fields>
  const T* make(Position position, Fields... fields) {
    T* node = arena_.make<T>(NodeOf<T::kKind>{{T::kKind, position}}, fields...);
    measure(*node);
    return node;
  }
  void measure(Node& node) const;
  const Node* make_sequence(Position position, const Nodes& statements);
  const Node* make_call(Position position, const Node* receiver, Name name,
                        const Nodes& arguments = {});
  const LocalVariable* make_variable(Position position, const Local* local);
  const LocalVariable* make_assigned_variable(Position position, Name name);
  const Scope* close_scope(const Node* body);

  // ---- parse_statements.cpp
  const Node* parse_statements();
  const Node* parse_statement();
  const Node* parse_unmodified_statement();
  const Node* parse_expression();
  const Node* parse_negation();
  const Node* parse_condition();
  void check_condition(const Node* condition) const;
  const Node* parse_body(const Token& opener);
  Rescue parse_rescue_clause();
  const Node* make_rescue_modifier(const Node* body, const Node* fallback);
  void expect_then(std::string_view keyword);
  const Node* parse_if();
  const Node* parse_while();
  const Node* parse_for();
  const Node* parse_case();
  const Node* parse_jump();

  // ---- parse_assignment.cpp
  const Node* parse_assignment(const Node* left, bool starts_statement, bool allows_command);
  const Node* parse_assigned_value(bool allows_list, bool allows_command);
  const Node* parse_multiple_assignment(const Node* first_target);
  const Node* parse_target();
  const Destructure* parse_targets(const Node* first);
  const Node* to_target(const Node* node);
  bool at_operator_assignment() const;

  // ---- parse_operators.cpp
  const Node* parse_operand(Precedence loosest = Precedence::Ternary);
  const Node* parse_operand_or_command();
  const Node* parse_binary(const Node* left, Precedence precedence);
  const Node* parse_ternary(const Node* condition);
  const Node* parse_range(const Node* first);
  const Node* parse_unary();
  const Node* parse_signed();
  const Node* parse_defined();
  const Node* bind_named_captures(const Node* match, const Regexp& regexp);

  // ---- parse_primary.cpp
  const Node* parse_primary(bool allows_command = false);
  const Node* parse_keyword(bool allows_command);
  const Node* parse_punctuation();
  const Node* make_nonlocal_variable(const Token& token);
  const Node* make_number(const Token& token, bool negative);
  const Node* parse_parentheses();
  const Node* parse_parenthesized_value();
  NodeList parse_array_elements();
  const Node* parse_hash();

  // ---- parse_calls.cpp
  const Node* parse_name(bool allows_command);
  const Node* resolve_name(const Token& name);
  bool names_implicit_parameter(Name name) const;
  const Local* implicit_parameter(const Token& name);
  const Node* parse_postfix(const Node* receiver, bool allows_command);
  const Node* parse_method_call(const Node* receiver, bool allows_command);
  const Node* parse_index(const Node* receiver);
  const Node* parse_super(bool allows_command);
  NodeList implicit_super_arguments(Position position);
  const Node* parse_yield(bool allows_command);
  bool at_command_argument(bool after_local) const;
  std::optional<Arguments> parse_call_arguments(bool allows_command, bool after_local = false);
  Arguments parse_bracketed_arguments(std::string_view closer, bool allows_command);
  Arguments parse_argument_list(std::string_view closer = {});
  bool at_forwarding() const;
  const Node* parse_element(std::vector<Pair>& pairs);
  const Node* parse_splat_or_operand();
  const Node* parse_prefixed_argument();
  const Node* forwarded(Position position, Name name);
  bool at_block() const;
  void attach_block(Arguments& arguments);
  const Scope* parse_block_body(const Token& opener);
  const Node* parse_lambda();

  // ---- parse_definitions.cpp
  const Node* parse_def();
  const Node* parse_singleton();
  Name parse_method_name();
  Name parse_aliased_name();
  const Node* parse_class_or_module();
  const Constant* parse_constant_path();
  const Scope* parse_class_body(const Token& opener);
  const Node* parse_alias();
  const Node* parse_undef();

  // ---- parse_parameters.cpp
  void parse_bracketed_parameters(std::string_view closer);
  void parse_parameters(std::string_view closer);
  void parse_parameter(ParameterList& list, std::string_view closer);
  const Node* parse_destructuring_parameter();
  const Local* parse_parameter_name(Name anonymous = {});
  const Local* declare_parameter(Position position, Name name);

  // ---- parse_patterns.cpp
  const Node* parse_pattern_test(const Node* subject);
  const Node* parse_case_in(const Token& opener, const Node* subject);
  const Node* parse_whole_pattern();
  void check_bindings(const Node& pattern, bool in_alternative,
                      std::unordered_set<Name>& bound) const;
  const Node* parse_top_pattern();
  const Node* parse_pattern();
  const Node* parse_primary_pattern();
  const Node* parse_constant_pattern();
  const Node* parse_bracketed_pattern(const Node* constant, std::string_view closer);
  const Node* parse_array_pattern(const Node* constant, const Node* first);
  const Node* parse_hash_pattern(const Node* constant, bool bracketed);
  const Node* parse_pinned_pattern();
  const Node* parse_literal_pattern();
  const LocalVariable* parse_pattern_variable();
  Name parse_pattern_key();
  bool at_pattern_key() const;
  bool at_pattern() const;

  // ---- parse_strings.cpp
  const Node* parse_string();
  const Node* parse_symbol();
  const Node* parse_character();
  const Node* parse_percent_literal();
  const Node* parse_quoted(Position position, char kind, char open);
  const Node* parse_words(Quote quote, bool symbols);
  const Node* parse_regexp(Quote quote);
  const Node* parse_heredoc();
  bool at_character() const;
  bool at_heredoc() const;
  bool scan_text(Quote& quote, std::vector<Piece>& pieces);
  void scan_backslash(const Quote& quote, std::string& text);
  const Node* scan_interpolation();
  std::vector<Piece> scan_heredoc_body(Quote quote, std::string_view terminator, bool indented);
  static void remove_indentation(std::vector<Piece>& pieces);
  const Node* join(Position position, const std::vector<Piece>& pieces);
  const Node* make_string(const Node* text);
  const Node* make_symbol(const Node* text);

  Program& program_;
  Arena& arena_;
  MagicComments magic_;
  Lexer lexer_;
  Token token_;
  OpenScope* scope_ = nullptr;
  Claims claims_;
  int nesting_ = 0;
  // Offsets of the tokens at which the latest statement began, and at which a call without
  // parentheses may begin. The operand that starts there gets the wider grammar.
  uint32_t statement_start_ = 0;
  uint32_t command_start_ = 0;
  // The latest node that was spelt as a target is: `a.b`, but neither `a.b()` nor `(a)`.
  const Node* assignable_ = nullptr;
};

}  // namespace heddle::ruby::ast
