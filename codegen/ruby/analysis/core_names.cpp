// The lists of core names.
#include "ruby/analysis/core_names.h"

#include <unordered_set>

#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// A set of names, written as one text with spaces between them.
class Names {
 public:
  explicit Names(std::string_view text) {
    for (const ast::Name name : split_words(text)) names_.insert(name);
  }
  bool contains(ast::Name name) const { return names_.contains(name); }

 private:
  std::unordered_set<ast::Name> names_;
};

}  // namespace

bool is_builtin_constant(ast::Name name) {
  static const Names names(
      "ARGF ARGV Addrinfo ArgumentError Array BasicObject BasicSocket Benchmark Class "
      "ClosedQueueError Comparable ConditionVariable DATA Data Dir ENV EOFError Encoding "
      "EncodingError Enumerable Enumerator Errno Etc Exception FalseClass Fiber FiberError File "
      "FileUtils Float FloatDomainError Forwardable FrozenError GC Hash Heddle IO IOError IPSocket "
      "IndexError Integer Interrupt Kernel KeyError LoadError LocalJumpError Marshal MatchData "
      "Math Method Module Monitor MonitorMixin Mutex NameError NilClass NoMatchingPatternError "
      "NoMatchingPatternKeyError NoMemoryError NoMethodError NotImplementedError Numeric Object "
      "ObjectSpace Proc Process Queue Random Range RangeError Regexp RegexpError RuntimeError "
      "STDERR STDIN STDOUT ScriptError SecurityError Set Signal SignalException StringScanner "
      "SingleForwardable PP FileTest Singleton "
      "SizedQueue Socket SocketError StandardError StopIteration String StringIO Struct Symbol "
      "SyntaxError SystemCallError SystemExit SystemStackError TCPServer TCPSocket Tempfile Thread "
      "ThreadError ThreadGroup Time Timeout TrueClass TypeError UNIXServer UNIXSocket "
      "UnboundMethod UncaughtThrowError Warning WeakRef ZeroDivisionError");
  return names.contains(name) || name.starts_with("RUBY_");
}

bool has_builtin_constants(ast::Name constant) {
  static const Names names(
      "Constants Encoding Enumerator Errno File Float GC Heddle IO Math ObjectSpace Process Random "
      "Regexp "
      "Socket StringIO StringScanner TCPServer TCPSocket Thread Timeout UNIXSocket");
  return names.contains(constant);
}

bool has_inlined_methods(ast::Name constant) {
  static const Names names(
      "ArithmeticSequence Array BasicObject Class Comparable Enumerable Enumerator FalseClass "
      "Float Hash Integer Kernel Math Module Mutex NilClass Numeric Object Proc Range String "
      "Symbol TrueClass");
  return names.contains(constant);
}

bool is_reflective(ast::Name method) {
  static const Names names(
      "alias_method class_eval class_exec define_method define_singleton_method instance_eval "
      "instance_exec module_eval module_exec prepend remove_method singleton_class undef_method");
  return names.contains(method);
}

bool rebinds_self(ast::Name method) {
  static const Names names(
      "class_eval class_exec define define_method define_singleton_method instance_eval "
      "instance_exec module_eval module_exec");
  return names.contains(method);
}

bool borrows_block(ast::Name method) {
  static const Names names(
      "all? any? bsearch catch collect! combination count cycle delete_if detect downto each "
      "each_byte each_char each_cons each_index each_key each_line each_pair each_slice each_value "
      "each_with_object fetch fill find find_index group_by gsub gsub! index inject keep_if loop "
      "map! max max_by min min_by none? one? partition permutation reduce reject! reverse_each "
      "scan select! sort sort! sort_by sort_by! step sub sub! sum synchronize tap then times to_h "
      "transform_keys transform_values upto");
  return names.contains(method);
}

bool borrows_block_unless_lazy(ast::Name method) {
  static const Names names(
      "collect drop_while each_with_index filter filter_map find_all flat_map grep grep_v map "
      "reject select take_while uniq with_index zip");
  return names.contains(method);
}

bool sets_last_match(ast::Name method) {
  static const Names names(
      "!~ === =~ [] []= all? any? grep grep_v gsub gsub! index match none? one? partition rindex "
      "rpartition scan slice slice! start_with? sub sub!");
  return names.contains(method);
}

bool is_match_variable(ast::Name global) {
  const char first = global[1];
  if (first >= '1' && first <= '9') return true;
  return global.size() == 2 && std::string_view("~&`'+").find(first) != std::string_view::npos;
}

}  // namespace heddle::ruby
