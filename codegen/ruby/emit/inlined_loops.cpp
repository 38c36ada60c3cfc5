// Built-in iterators as plain loops, with one copy of the block inlined.
//
// The operands are evaluated once. If they pass the guards the loop runs; otherwise the call is
// made as written, with the block compiled on its own.
#include <cmath>
#include <utility>

#include "corelib/array/array.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

using Sink = LoopPlan::Sink;

class FunctionEmitter::InlinedLoop {
 public:
  InlinedLoop(FunctionEmitter& host, const ast::Call& call, const LoopPlan& plan,
              const ScopeFacts* block, Use use)
      : host_(host),
        code_(host.code_),
        call_(call),
        block_(block),
        plan_(plan),
        use_(use),
        after_(host.new_exit(use)) {}

  // The operands must have been evaluated.
  Operand emit(Shortcut& path) {
    if (plan_.source == LoopPlan::Source::Forever) return emit_forever();
    if (plan_.source == LoopPlan::Source::Synchronized) return emit_synchronized(path);
    if (plan_.source == LoopPlan::Source::Once) return emit_once();
    open_source(path);
    open_sink(path);
    const ir::Value position = new_counter(start_);
    const ir::Value index = plan_.with_index ? new_counter(code_.word(plan_.first_index)) : nullptr;
    std::vector<ir::Value> earlier(plan_.window - 1);
    for (ir::Value& slot : earlier) slot = new_counter(code_.word(0));
    const ir::Block top = code_.new_block();
    const ir::Block done = code_.new_block();
    code_.jump(top);
    code_.move_to(top);
    std::vector<Operand> values = {next_value(position, done)};
    if (plan_.partner != nullptr) values.push_back(partner_before(position));
    if (plan_.memo != nullptr) values.push_back(operand(plan_.memo));
    if (!earlier.empty()) values = slide_window(earlier, values.front(), position, top);
    if (index != nullptr) values.push_back(code_.from_integer(advance(index, code_.word(1))));
    consume(values, top);
    code_.jump(top);
    code_.move_to(done);
    after_.join.add(use_ == Use::Effect ? code_.nil() : close_sink());
    return host_.arrive(after_);
  }

 private:
  Operand operand(const ast::Node* node) const { return host_.evaluated_.at(node); }

  // As opposed to a range or an enumerator. `zip` without a block gives an Array.
  bool is_called_on_array() const {
    return call_.receiver == plan_.receiver || plan_.partner != nullptr;
  }

  ir::Value new_counter(ir::Value initial) {
    const ir::Value slot = code_.new_slot(ir::Type::Word);
    code_.store(initial, slot);
    return slot;
  }

  // Returns the value before.
  ir::Value advance(ir::Value counter, ir::Value step) {
    const ir::Value value = code_.load(counter);
    code_.store(code_.add(value, step), counter);
    return value;
  }

  // ---- The block

  // The frame that the call of the built-in method would have in a backtrace.
  std::string iterator_label() const {
    const std::string name(call_.name);
    if (plan_.source == LoopPlan::Source::Forever) return "Kernel#loop";
    if (plan_.source == LoopPlan::Source::Synchronized) return "Thread::Mutex#synchronize";
    if (plan_.source == LoopPlan::Source::Once) return "Kernel#" + name;
    if (plan_.sink == Sink::Fill) return "Array#initialize";
    if (name == "with_index") return "Enumerator#with_index";
    const bool is_inherited = is_one_of(name, {"each_with_index", "each_with_object", "each_cons",
                                               "filter_map", "inject", "reduce"});
    if (!is_inherited && is_called_on_array()) return "Array#" + name;
    if (is_inherited || plan_.sink != Sink::Discard) return "Enumerable#" + name;
    if (unwrap(*call_.receiver).is<ast::Range>()) return "Range#" + name;
    if (name == "each") return "Enumerator::ArithmeticSequence#each";
    return (name == "step" ? "Numeric#" : "Integer#") + name;
  }

  Operand send_symbol(const Operand& value, Use use) {
    const ir::Location call_location = code_.location();
    const std::string iterator = iterator_label();
    code_.enter_inlined({iterator, frame_label(host_.function_scope_).file, call_.position.line});
    const Operand result =
        host_.send({.name = call_.arguments.block_pass->as<ast::Symbol>().name,
                    .receiver = {value, host_.facts_.type_of(*call_.receiver).element()}},
                   use);
    code_.set_location(call_location);
    return result;
  }

  Operand yield(std::vector<Operand> values, Use use) {
    if (block_ == nullptr) return send_symbol(values.front(), use);
    const Context outside = host_.context_;
    const ir::Location call_location = code_.location();
    Exit next = host_.new_exit(use);
    host_.context_.scope = block_;
    host_.context_.break_to = &after_;
    host_.context_.next_to = &next;
    host_.context_.retry_to = nullptr;
    const std::string iterator = iterator_label();
    code_.enter_inlined({iterator, frame_label(*block_).file, call_.position.line});
    code_.enter_inlined(frame_label(*block_));
    const ast::Parameters& parameters = block_->scope->parameters;
    if (values.size() == 1 && spreads_lone_array(parameters)) {
      values = host_.take_apart(values.front(), parameters.required.size());
    }
    values.resize(parameters.required.size(), code_.nil());
    host_.enter_scope(*block_, values, nullptr);
    next.join.add(host_.emit(*block_->scope->body, use));
    host_.context_ = outside;
    code_.set_location(call_location);
    return host_.arrive(next);
  }

  Operand emit_forever() {
    const auto loop = [&] {
      const ir::Block top = code_.new_block();
      code_.jump(top);
      code_.move_to(top);
      yield({}, Use::Effect);
      code_.jump(top);
      return code_.nil();
    };
    if (host_.facts_.may_stop_iteration) {
      const ir::Value earlier_error = code_.call(ROUTINE(rb_current_error), {});
      after_.join.add(host_.guard(use_, loop, [&](ir::Value payload) {
        const ir::Value result = code_.call(ROUTINE(rb_stop_loop), {payload, earlier_error});
        code_.when(code_.is_undef(result), Odds::Unknown, [&] { host_.propagate(payload); });
        return Operand::tagged(result);
      }));
    } else {
      loop();
    }
    return host_.arrive(after_);
  }

  Operand emit_once() {
    const Operand receiver = operand(plan_.receiver);
    const Operand result = yield({receiver}, plan_.sink == Sink::Last ? use_ : Use::Effect);
    after_.join.add(plan_.sink == Sink::Last ? result : receiver);
    return host_.arrive(after_);
  }

  Operand emit_synchronized(Shortcut& path) {
    const ir::Value mutex =
        path.require_instance(operand(plan_.receiver), offsetof(rb::entry::Core, mutex_class));
    code_.call(ROUTINE(rb_enter_synchronize), {mutex});
    const auto unlock = [&] { code_.call(ROUTINE(rb_leave_synchronize), {mutex}); };
    after_.join.add(host_.with_finalizer(use_, [&] { return yield({}, use_); }, unlock));
    return host_.arrive(after_);
  }

  // ---- Sources

  ir::Value require_integer(Shortcut& path, const ast::Node* node) {
    path.require(code_.is_fixnum(operand(node)));
    return code_.integer_of(operand(node));
  }

  void open_source(Shortcut& path) {
    start_ = code_.word(0);
    step_ = code_.word(plan_.descends ? -1 : 1);
    if (plan_.source != LoopPlan::Source::Count) {
      array_ =
          path.require_instance(operand(plan_.receiver), offsetof(rb::entry::Core, array_class));
      if (plan_.source == LoopPlan::Source::ElementsBack) start_ = ArrayView(code_, array_).size;
      if (plan_.partner != nullptr) open_zip(path);
      return;
    }
    if (plan_.first != nullptr) start_ = require_integer(path, plan_.first);
    limit_ = require_integer(path, plan_.last);
    if (plan_.step == nullptr) return;
    step_ = require_integer(path, plan_.step);
    if (!plan_.descends) path.require(code_.compare(Relation::Greater, step_, code_.word(0)));
  }

  // The block must not see what it changes in an array that `zip` would have read already.
  void open_zip(Shortcut& path) {
    const ir::Value partner =
        path.require_instance(operand(plan_.partner), offsetof(rb::entry::Core, array_class));
    const ir::Value size = ArrayView(code_, array_).size;
    const auto copy = [&](ir::Value array) {
      return code_.call(ROUTINE(rb_array_slice), {array, code_.word(0), size});
    };
    partner_ = copy(partner);
    if (call_.name != "zip") array_ = copy(array_);
  }

  Operand partner_before(ir::Value position) {
    const ir::Value index = code_.subtract(code_.load(position), code_.word(1));
    const ArrayView partner(code_, partner_);
    Join value(code_, Use::Value);
    Shortcut present(code_, value);
    present.require(code_.compare(Relation::Below, index, partner.size));
    present.finish(Operand::tagged(partner.load(code_, index)));
    value.add(code_.nil());
    return value.finish();
  }

  // The values in `earlier`, and then `newest`. It goes back to `top` until there are enough.
  std::vector<Operand> slide_window(std::span<const ir::Value> earlier, const Operand& newest,
                                    ir::Value position, ir::Block top) {
    std::vector<Operand> values;
    for (const ir::Value slot : earlier) values.push_back(Operand::tagged(code_.load(slot)));
    values.push_back(newest);
    for (size_t i = 0; i < earlier.size(); ++i) code_.store(values[i + 1].word, earlier[i]);
    code_.continue_if(
        code_.compare(Relation::Greater, code_.load(position), code_.word(earlier.size())), top);
    return values;
  }

  // A counter is a fixnum plus at most another, so it cannot overflow a word.
  Operand next_value(ir::Value position, ir::Block done) {
    if (plan_.source == LoopPlan::Source::Count) {
      const Relation goes_on = plan_.descends    ? Relation::GreaterOrEqual
                               : plan_.exclusive ? Relation::Less
                                                 : Relation::LessOrEqual;
      code_.continue_if(code_.compare(goes_on, code_.load(position), limit_), done);
      return code_.from_integer(advance(position, step_));
    }
    const ArrayView array(code_, array_);
    ir::Value index = advance(position, step_);
    if (plan_.source == LoopPlan::Source::ElementsBack) {
      const ir::Value has_shrunk = code_.compare(Relation::Less, array.size, index);
      index = code_.subtract(code_.select(has_shrunk, array.size, index), code_.word(1));
      code_.store(index, position);
    }
    code_.continue_if(code_.compare(Relation::Below, index, array.size), done);
    if (plan_.source == LoopPlan::Source::Indices) return code_.from_integer(index);
    const ir::Value element = array.load(code_, index);
    if (!host_.facts_.may_start_threads) return Operand::tagged(element);
    // A nil may be a slot that another thread is vacating.
    return Operand::tagged(code_.unless_rare(code_.is_set(element), element, [&] {
      const ir::Value settled = code_.call(ROUTINE(rb_array_read), {array_, index});
      code_.continue_if(code_.bit_not(code_.is_undef(settled)), done);
      return settled;
    }));
  }

  // ---- Sinks

  bool collects() const {
    return plan_.sink == Sink::Map || plan_.sink == Sink::Fill || plan_.sink == Sink::FilterMap ||
           plan_.sink == Sink::Select || plan_.sink == Sink::Reject;
  }

  ir::Value expected_size() {
    if (plan_.sink != Sink::Map && plan_.sink != Sink::Fill) return code_.word(0);
    if (array_ != nullptr) return ArrayView(code_, array_).size;
    if (plan_.step != nullptr || plan_.descends) return code_.word(0);
    return code_.add(code_.subtract(limit_, start_), code_.word(!plan_.exclusive));
  }

  void open_sink(Shortcut& path) {
    if (plan_.sink == Sink::Fill) {
      path.require(code_.compare(Relation::Below, limit_, code_.word(rb::Array::kMaxSize)));
    }
    if (collects()) collected_ = code_.call(ROUTINE(rb_array_with_room), {expected_size()});
    if (plan_.sink == Sink::Count) count_ = new_counter(code_.word(0));
    if (plan_.sink != Sink::Sum && plan_.sink != Sink::Inject) return;
    total_ = host_.new_variable(total_type());
    const rb::Value none = plan_.sink == Sink::Sum ? rb::fixnum(0) : rb::kUndef;
    host_.write(total_, plan_.initial != nullptr ? operand(plan_.initial) : code_.literal(none));
    if (plan_.sink == Sink::Inject) return;
    lost_ = code_.new_slot(ir::Type::Real);
    code_.store(code_.real(0), lost_);
    if (plan_.initial != nullptr && !small_integer(*plan_.initial) && is_called_on_array()) {
      open_leading_integers();
    }
  }

  Type total_type() const {
    return host_.facts_.type_of(call_) | (plan_.sink == Sink::Sum ? Type::kInteger : Type{});
  }

  void consume(const std::vector<Operand>& values, ir::Block top) {
    const auto test = [&] { return code_.is_truthy(yield(values, Use::Condition)); };
    const auto collect = [&](const Operand& value) {
      emit_push(code_, collected_, value, Sharing::None);
    };
    const auto stop_with = [&](const Operand& result) { after_.join.add(result); };
    switch (plan_.sink) {
      case Sink::Discard: yield(values, Use::Effect); return;
      case Sink::Map:
      case Sink::Fill: return collect(yield(values, Use::Value));
      case Sink::Sum: return add_to_sum(yield(values, Use::Value), top);
      case Sink::Inject: return inject(values.front(), top);
      case Sink::FilterMap: {
        const Operand result = yield(values, Use::Value);
        code_.continue_if(code_.is_truthy(result), top);
        return collect(result);
      }
      default: break;
    }
    const bool wants_false = plan_.sink == Sink::Reject || plan_.sink == Sink::All;
    code_.continue_if(wants_false ? code_.bit_not(test()) : test(), top);
    if (collects()) return collect(values.front());
    if (plan_.sink == Sink::Find) return stop_with(values.front());
    if (plan_.sink != Sink::Count)
      return stop_with(Operand::truth(code_.truth(plan_.sink == Sink::Any)));
    advance(count_, code_.word(1));
  }

  void inject(const Operand& value, ir::Block top) {
    if (plan_.initial == nullptr) {
      code_.when(code_.is_exactly(host_.read(total_), rb::kUndef), Odds::Unlikely, [&] {
        host_.write(total_, value);
        code_.jump(top);
      });
    }
    host_.write(total_, yield({host_.read(total_), value}, Use::Value));
  }

  // From a Float, Array#sum adds the leading Integers up exactly, and takes them as one term.
  void open_leading_integers() {
    const Operand initial = operand(plan_.initial);
    const ir::Value is_float = code_.unless_rare(code_.is_flonum(initial), code_.word(1), [&] {
      return code_.call(ROUTINE(rb_is_float), {code_.word_unless_float(initial)});
    });
    const ir::Value applies =
        code_.both(code_.is_set(is_float), code_.is_set(ArrayView(code_, array_).size));
    leading_ =
        new_counter(code_.select(applies, code_.bits(rb::fixnum(0)), code_.bits(rb::kUndef)));
  }

  // It goes back to `top` if `term` is one more of them.
  void gather_leading_integer(const Operand& term, ir::Block top) {
    if (leading_ == nullptr) return;
    code_.when(code_.bit_not(code_.is_undef(code_.load(leading_))), Odds::Unknown, [&] {
      const ir::Value gathered =
          code_.call(ROUTINE(rb_add_if_integer), {code_.load(leading_), code_.tagged(term)});
      code_.when(code_.bit_not(code_.is_undef(gathered)), Odds::Unknown, [&] {
        code_.store(gathered, leading_);
        code_.jump(top);
      });
      close_leading_integers();
    });
  }

  void close_leading_integers() {
    if (leading_ == nullptr) return;
    const ir::Value gathered = code_.load(leading_);
    code_.when(code_.bit_not(code_.is_undef(gathered)), Odds::Unknown, [&] {
      host_.write(total_, add_generally(host_.read(total_), Operand::tagged(gathered)));
      code_.store(code_.bits(rb::kUndef), leading_);
    });
  }

  Operand add_generally(const Operand& total, const Operand& term) {
    const ir::Value left = code_.tagged(total);
    const ir::Value right = code_.tagged(term);
    const ir::Value lost = code_.spill(std::array{code_.load_real(lost_)});
    const ir::Value added = code_.call(ROUTINE(rb_add_to_sum), {left, right, lost});
    code_.store(code_.load_real(lost), lost_);
    return Operand::tagged(added);
  }

  // Floats are summed as `sum` does it: `lost_` gathers the rounding errors (Kahan and Babuska).
  void add_to_sum(const Operand& value, ir::Block top) {
    gather_leading_integer(value, top);
    const Argument total{host_.read(total_), total_type()};
    const Argument term{value,
                        host_.facts_.type_of(block_ != nullptr ? *block_->scope->body : call_)};
    Join sum(code_, Use::Value);
    if (term.type.may_be(Type::kInteger) || !term.type.has(Type::kFloat))
      emit_number_shortcuts(code_,
                            {.name = "+",
                             .receiver = {total.value, Type::kInteger},
                             .arguments = {{{value, Type::kInteger}}}},
                            sum);
    if (term.type.has(Type::kFloat)) {
      Shortcut path(code_, sum);
      const ir::Value a = require_real(code_, path, total, &value, false);
      const ir::Value b = require_real(code_, path, term, nullptr, false);
      const ir::Value rounded = code_.add(a, b);
      const auto size = [&](ir::Value x) { return code_.apply(ir::RealFunction::Absolute, x); };
      path.require(code_.compare(Relation::Less, size(rounded), code_.real(HUGE_VAL)));
      const ir::Value error = code_.select(
          code_.compare(Relation::GreaterOrEqual, size(a), size(b)),
          code_.add(code_.subtract(a, rounded), b), code_.add(code_.subtract(b, rounded), a));
      code_.store(code_.add(code_.load_real(lost_), error), lost_);
      path.finish(Operand::of_real(rounded));
    }
    sum.add(add_generally(total.value, value));
    host_.write(total_, sum.finish());
  }

  Operand close_sum() {
    close_leading_integers();
    const Operand total = host_.read(total_);
    const ir::Value lost = code_.load_real(lost_);
    Join sum(code_, Use::Value);
    Shortcut exact(code_, sum, Odds::Unknown);
    exact.choose_if(code_.equal(lost, code_.real(0)));
    exact.finish(total);
    sum.add(host_.send_operator("+", {total, Type::kFloat}, {Operand::of_real(lost), Type::kFloat},
                                Use::Value));
    return sum.finish();
  }

  Operand close_sink() {
    if (collects()) return Operand::heap(collected_);
    switch (plan_.sink) {
      case Sink::Discard: return plan_.returned ? host_.emit(*plan_.returned) : code_.nil();
      case Sink::Sum: return close_sum();
      case Sink::Count: return code_.from_integer(code_.load(count_));
      case Sink::Find: return code_.nil();
      case Sink::Inject:
        code_.when(code_.is_exactly(host_.read(total_), rb::kUndef), Odds::Unlikely,
                   [&] { host_.write(total_, code_.nil()); });
        return host_.read(total_);
      default: return Operand::truth(code_.truth(plan_.sink != Sink::Any));
    }
  }

  FunctionEmitter& host_;
  Code& code_;
  const ast::Call& call_;
  const ScopeFacts* block_;  // null for a symbol
  const LoopPlan& plan_;
  const Use use_;
  Exit after_;

  ir::Value array_ = nullptr;
  ir::Value partner_ = nullptr;
  ir::Value start_ = nullptr;
  ir::Value limit_ = nullptr;
  ir::Value step_ = nullptr;

  ir::Value collected_ = nullptr;
  ir::Value count_ = nullptr;
  Variable total_ = {};
  ir::Value lost_ = nullptr;
  ir::Value leading_ = nullptr;  // holds kUndef once the leading Integers have ended
};

Operand FunctionEmitter::emit_inlined_loop(const ast::Call& call, const LoopPlan& plan,
                                           const ScopeFacts* block, Use use) {
  std::vector<const ast::Node*> operands = {plan.receiver, plan.first, plan.last,   plan.step,
                                            plan.partner,  plan.memo,  plan.initial};
  std::erase(operands, nullptr);
  return with_evaluated(operands, [&] {
    const bool may_fail =
        block != nullptr
            ? block->is_hot
            : plan.receiver != nullptr && !facts_.type_of(*plan.receiver).is_only(Type::kArray);
    const bool was_hot = std::exchange(context_.is_hot, true);
    Join result(code_, use);
    Shortcut path(code_, result, may_fail ? Odds::Unknown : Odds::Likely);
    const size_t outer_slots = slots_.size();
    const Operand looped = InlinedLoop(*this, call, plan, block, use).emit(path);
    clear_slots(outer_slots);
    path.finish(looped);
    context_.is_hot = was_hot && may_fail;
    if (code_.is_reachable()) result.add(emit_ordinary_call(call, use));
    context_.is_hot = was_hot;
    const Operand value = result.finish();
    code_.restate_landing_pad();
    return value;
  });
}

}  // namespace heddle::ruby
