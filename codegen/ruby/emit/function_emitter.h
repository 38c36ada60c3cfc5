// Turns the tree of one method, block, class body or file into one function.
//
// Code is hot or cold. Cold code is small: nearly every operation is one call of the core library.
// Hot code first tries the guarded shortcuts that the predicted types suggest, and has the blocks
// of common iterators inlined.
#pragma once

#include <functional>

#include "ruby/emit/call_site.h"

namespace heddle::ruby {

// Defines the scope's entry, and its body function if it has one.
void emit_scope(Image& image, const ScopeFacts& scope);

// Some consecutive statements of a file, which make one function.
struct FilePart {
  ast::NodeList statements;
  bool is_optimized;
  std::vector<const ast::Local*> new_locals;
  std::vector<const ast::Local*> earlier_locals;  // those that an earlier part has used
};

// Empty if the scope is no file.
std::vector<FilePart> cut_into_parts(const ScopeFacts& scope, const Facts& facts);

class FunctionEmitter {
 public:
  FunctionEmitter(Image& image, const ScopeFacts& scope, ir::Function function, bool is_optimized);

  // ---- functions.cpp: the kinds of function
  void emit_whole();
  void emit_direct_body();
  void emit_entry_to_direct_body();
  void emit_entry_to_returnable_body();

  // ---- file_parts.cpp
  void emit_part(const FilePart& part);
  void emit_entry_to_parts(std::span<const ir::Function> parts);

 private:
  // Where a local variable is.
  struct Variable {
    enum class Kind {
      Fixed,  // it never changes from `value`
      Slot,   // on the stack, at `address`
      Split,  // on the stack, at `address` and `real_address`
      Cell,   // in the heap, at `address`
    };
    Kind kind;
    Operand value;
    ir::Value address = nullptr;
    ir::Value real_address = nullptr;
  };

  struct Cleanup;

  // Where `break`, `next` or `retry` goes, and the clean-ups that stay in force there.
  struct Exit {
    Join join;
    const Cleanup* cleanup;
  };

  // Receives whatever unwinds out of a region.
  struct Handler {
    ir::Block pad;
    ir::Block code;
    ir::Value payload_slot;
  };

  // All that depends on the constructs round the code being emitted.
  struct Context {
    const ScopeFacts* scope = nullptr;  // an inlined block, or else the function's own
    Exit* break_to = nullptr;
    Exit* next_to = nullptr;
    Exit* retry_to = nullptr;
    const Handler* handler = nullptr;
    const Cleanup* cleanup = nullptr;
    bool is_hot = false;
  };

  // What a jump out of a region must do on its way.
  struct Cleanup {
    Context outside;
    ir::Location location;
    std::function<void()> run;
  };

  // An assignment's target, with its receiver and arguments evaluated.
  struct Target {
    const ast::Node* node;
    CallSite site;                 // of a Call, or the receiver alone for A::B
    ir::Value splatted = nullptr;  // the arguments of a Call, as an Array, if they have splats
    std::vector<Target> parts;     // of a Destructure
  };

  // A block that has just been made, and the variables that were given cells for it.
  struct NewBlock {
    ir::Value proc;
    std::vector<std::pair<const ast::Local*, ir::Value>> loans;
    ir::Value returning = nullptr;  // the cell of HiddenLocals::returning
  };

  // Where a failed pattern goes, and the three slots in which it says why, if anything asks.
  struct Failure {
    ir::Block target;
    ir::Value explanation = nullptr;
  };

  class InlinedLoop;
  using Emit = std::function<Operand()>;

  // ---- functions.cpp
  std::vector<Operand> unpack_arguments();
  void emit_body(std::span<const Operand> arguments, ir::Value block, ir::Value callee);
  void enter_scope(const ScopeFacts& scope, std::span<const Operand> arguments, ir::Value block);
  void bind_captures();
  NewBlock make_block(const ScopeFacts& block);
  ir::Value allocate_block(const ScopeFacts& block);
  Operand emit_lambda(const ast::Lambda& lambda);
  static ir::FrameLabel frame_label(const ScopeFacts& scope);

  // ---- expressions.cpp
  Operand emit(const ast::Node& node, Use use = Use::Value);
  void count_operation(const ast::Node& node);
  Operand emit_node(const ast::Node& node, Use use);
  [[noreturn]] void refuse(const ast::Node& node, std::string_view cause) const;
  ir::Value emit_tagged(const ast::Node& node) { return code_.tagged(emit(node)); }
  Argument emit_argument(const ast::Node& node) {
    return {emit(node), facts_.type_of(node), &node};
  }
  // Like emit, but a string literal gives a shared frozen string.
  Operand emit_read_only(const ast::Node& node);
  Operand emit_integer(const ast::Integer& integer);
  Operand emit_float(double number);
  Operand emit_string(std::string_view bytes);
  Operand frozen_string(std::string_view bytes);
  Operand emit_interpolation(const ast::Interpolation& interpolation);
  Operand emit_regexp(const ast::Regexp& regexp);
  Operand emit_range(const ast::Range& range);
  Operand emit_array(ast::NodeList elements);
  Operand new_array(std::span<const ir::Value> elements);
  Operand emit_hash(const ast::Hash& hash);
  Operand emit_defined(const ast::Node& operand);
  Operand require_callable(const ast::Call& call, Name name, ir::Block otherwise);
  Operand emit_defined_receiver(const ast::Node& receiver, ir::Block otherwise);
  void require_defined(const ast::Node& operand, ir::Block otherwise);

  // ---- variables.cpp
  void declare(const ast::Local& local, const Operand& initial);
  void keep_alive(ir::Value object);
  ir::Value new_cell(const Operand& initial);
  Variable new_variable(Type type);
  Operand read(const Variable& variable);
  void write(const Variable& variable, const Operand& value);
  // Goes before each access to what another thread may reach.
  void switch_point();
  Operand read_local(const ast::Local& local);
  void write_local(const ast::Local& local, const Operand& value);
  std::optional<size_t> field_of(Name variable) const;
  ir::Value require_cached_variable(Shortcut& path, ir::Value site, ir::Value key);
  Operand read_instance_variable(Name name);
  void write_instance_variable(Name name, const Operand& value);
  Operand read_global(Name name);
  void write_global(Name name, const Operand& value);
  Operand read_match_variable(Name name);
  Operand read_constant(const ast::Constant& constant);
  ir::Value look_up_constant(const ast::Constant& constant, ir::Value owner, ir::Value cache);
  ir::Value has_constant(const ast::Constant& constant, ir::Value owner);
  ir::Value read_cache(ir::Value cache, const std::function<ir::Value()>& fill);
  ir::Value written_owner(const ast::Constant& constant);
  ir::Value constant_owner(const ast::Constant& constant);
  const ScopeFacts* class_body() const;
  ir::Value lexical_scope();

  // ---- dead_values.cpp. The others do nothing unless the first holds.
  bool clears_dead_values() const;
  void clear_after(const ast::Node& node);
  void clear_after_unwinding();
  // Empties the slots that were made after the first `kept`, since their scopes have ended.
  void clear_slots(size_t kept);

  // ---- assignments.cpp
  Operand emit_assign(const ast::Assign& assign, Use use);
  Operand emit_operator_assign(const ast::OperatorAssign& assign, Use use);
  Operand update(const Target& target, const ast::OperatorAssign& assign, Use use);
  Target prepare_target(const ast::Node& node);
  Operand read_target(const Target& target, bool may_be_undefined);
  void assign(const Target& target, const Argument& value);
  void assign_through_writer(const Target& target, const Argument& value);
  void destructure(const Target& target, const Argument& value);
  std::vector<Operand> take_apart(const Operand& value, size_t count);
  Operand unless_nil(const Operand& receiver, Use use, const Emit& body);

  // ---- control.cpp
  void emit_branch(const ast::Node& condition, ir::Block if_true, ir::Block if_false);
  bool is_plain_negation(const ast::Call& call) const;
  Operand emit_sequence(const ast::Sequence& sequence, Use use);
  Operand emit_logical(const ast::Node& left, const ast::Node& right, bool is_and, Use use);
  Operand emit_if(const ast::If& branch, Use use);
  Operand emit_while(const ast::While& loop, Use use);
  Operand emit_case(const ast::Case& selection, Use use);
  ir::Value emit_case_test(const ast::Node& test, const std::optional<Argument>& subject);
  ir::Value case_equal(const ast::Node& node, const Emit& emit_pattern, const Argument& subject);
  void emit_break(const Operand& value);
  void emit_next(const ast::Node& value);
  void emit_retry(const ast::Node& node);
  void emit_return(const Operand& value);
  void return_if_lambda(const Operand& value);
  void leave_function(const Operand& value);
  void leave_to(Exit& exit, const Operand& value);
  // Runs the clean-ups down to `kept`, then `leave`, which ends the path.
  void unwind_to(const Cleanup* kept, const std::function<void()>& leave);
  Exit new_exit(Use use) { return {Join(code_, use), context_.cleanup}; }
  Operand arrive(Exit& exit);
  void switch_context(const Context& context);

  // ---- exceptions.cpp
  Operand emit_begin(const ast::Begin& begin, Use use);
  Operand emit_rescue(const ast::Begin& begin, Use use);
  Operand emit_rescue_clauses(const ast::Begin& begin, ir::Value payload, Use use);
  // Runs `body`; if anything unwinds out of it, runs `handle` on the payload instead.
  Operand guard(Use use, const Emit& body, const std::function<Operand(ir::Value)>& handle);
  // Runs `body`, and `cleanup` after it or on a jump out of it, but not on unwinding.
  Operand with_cleanup(const Emit& body, const std::function<void()>& cleanup);
  // Runs `body`, and then `finalizer` however the body ends.
  Operand with_finalizer(Use use, const Emit& body, const std::function<void()>& finalizer);
  Operand propagate(ir::Value payload);
  void propagate_unless_exception(ir::Value payload);

  // ---- calls.cpp
  Operand emit_call(const ast::Call& call, Use use);
  Operand emit_ordinary_call(const ast::Call& call, Use use);
  std::optional<Operand> emit_special_call(const ast::Call& call);
  std::optional<Operand> emit_special_receiver_call(const ast::Call& call);
  Operand emit_literal_set_call(const ast::Call& call, Use use);
  Operand emit_raise(const ast::Call& call);
  Operand emit_require(const ast::Call& call);
  Operand emit_super(const ast::Super& super, Use use);
  Operand emit_yield(const ast::Yield& yield);
  CallSite emit_receiver(const ast::Call& call);
  ArgumentList emit_arguments(ast::NodeList values);
  ArgumentList spread(ir::Value list, ir::Value keywords);
  Operand send_with_block(CallSite& site, const ast::Arguments& arguments, Use use);
  Operand send_lending(const CallSite& site, const NewBlock& block, Use use);
  Operand send(const CallSite& site, Use use);
  static bool may_set_match(const CallSite& site);
  Operand dispatch(const CallSite& site, Use use);
  ir::Value send_generically(const CallSite& site);
  Operand send_operator(Name name, const Argument& left, const Argument& right, Use use);
  Operand tracking_match(const CallSite& site, const Emit& call);
  void take_match(const Operand& receiver);
  ir::Value method_block();
  ir::Value caller_for(CallKind kind);

  // ---- patterns.cpp
  Operand emit_case_in(const ast::CaseIn& selection, Use use);
  void match(const ast::Node& pattern, const Argument& subject, const Failure& failure);
  void match_array(const ast::ArrayPattern& pattern, const Argument& subject,
                   const Failure& failure);
  void match_find(const ast::FindPattern& pattern, const Argument& subject, const Failure& failure);
  void match_hash(const ast::HashPattern& pattern, const Argument& subject, const Failure& failure);
  ir::Value deconstruct(const ast::Node* constant, const Argument& subject, const Failure& failure);
  void match_elements(ast::NodeList patterns, ir::Value array, ir::Value start, Type type,
                      const Failure& failure);
  void bind_slice(const ast::Splat* splat, ir::Value array, ir::Value start, ir::Value count);
  void expect(ir::Value condition, const Failure& failure, rb::entry::Mismatch reason,
              const Operand& part, const Operand& expected);

  // ---- definitions.cpp
  Operand emit_def(const ast::Def& def);
  Operand emit_class(const ast::Class& klass);
  Operand emit_module(const ast::Module& module);
  Operand emit_singleton_class(const ast::SingletonClass& singleton);
  Operand emit_alias(const ast::Alias& alias);
  Operand emit_undef(const ast::Undef& undef);
  Operand run_body(ir::Value module, const ast::Scope& body);
  ir::Value definee();

  // ---- inlined_loops.cpp
  // `block` is null if the call passes a symbol.
  Operand emit_inlined_loop(const ast::Call& call, const LoopPlan& plan, const ScopeFacts* block,
                            Use use);
  Operand emit_extreme(const ast::Call& call, const ast::Array& list, Use use);
  // Evaluates the nodes, and runs `body` with their values at hand.
  Operand with_evaluated(ast::NodeList nodes, const Emit& body);

  Image& image_;
  const Facts& facts_;
  const ScopeFacts& function_scope_;
  const bool is_optimized_;
  Code code_;
  Context context_;
  Operand self_;
  ir::Value proc_ = nullptr;  // if the function is a block
  std::unordered_map<const ast::Local*, Variable> variables_;
  std::vector<Variable> slots_;  // every Slot and Split so far
  // Nodes whose values are at hand already, which emit() does not evaluate again.
  std::unordered_map<const ast::Node*, Operand> evaluated_;
  // The subject of a `case` is deconstructed only once: a slot with the result, or else kUndef.
  std::unordered_map<const Argument*, ir::Value> deconstructed_;
  int open_jumps_ = 0;  // whose clean-ups are being emitted
  size_t copied_operations_ = 0;
};

}  // namespace heddle::ruby
