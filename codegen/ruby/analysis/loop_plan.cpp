// Recognises the calls that can become plain loops.
#include "ruby/analysis/loop_plan.h"

#include "ruby/analysis/facts.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

using Sink = LoopPlan::Sink;
using Source = LoopPlan::Source;

std::optional<Sink> sink_named(Name name) {
  static const std::unordered_map<Name, Sink> sinks = {
      {"each", Sink::Discard},  {"each_with_index", Sink::Discard},
      {"map", Sink::Map},       {"collect", Sink::Map},
      {"select", Sink::Select}, {"filter", Sink::Select},
      {"reject", Sink::Reject}, {"filter_map", Sink::FilterMap},
      {"sum", Sink::Sum},       {"count", Sink::Count},
      {"inject", Sink::Inject}, {"reduce", Sink::Inject},
      {"any?", Sink::Any},      {"all?", Sink::All},
      {"none?", Sink::None},    {"find", Sink::Find},
      {"detect", Sink::Find}};
  const auto found = sinks.find(name);
  return found != sinks.end() ? std::optional(found->second) : std::nullopt;
}

class LoopPlanner {
 public:
  explicit LoopPlanner(const Facts& facts) : facts_(facts) {}

  std::optional<LoopPlan> plan(const ast::Call& call) {
    if (!is_core_call(call)) return std::nullopt;
    plan_.returned = call.receiver;
    if (call.arguments.block == nullptr) {
      return plan_symbol(call) ? std::optional(plan_) : std::nullopt;
    }
    const ast::Parameters& parameters = call.arguments.block->parameters;
    if (!are_plain(parameters) || parameters.block != nullptr) return std::nullopt;
    parameter_count_ = parameters.required.size();
    const bool found = plan_special(call) || plan_generator(call) || plan_consumer(call);
    return found ? std::optional(plan_) : std::nullopt;
  }

 private:
  bool is_core_call(const ast::Call& call) const {
    return !call.safe_navigation && are_plain(call.arguments.values) &&
           facts_.core_has_own(call.name) && facts_.core_has_own("each");
  }

  // `node` as a call without a block that gives an enumerator, or null.
  const ast::Call* enumerator_call(const ast::Node& node) const {
    const auto* call = unwrap(node).try_as<ast::Call>();
    return call && call->receiver && !has_block(call->arguments) && is_core_call(*call) ? call
                                                                                        : nullptr;
  }

  bool may_count_from(const ast::Node* node) const {
    return node == nullptr ||
           (facts_.type_of(*node).may_be(Type::kInteger) && !node->is<ast::Nil>());
  }

  bool count(const ast::Node* first, const ast::Node* last, bool exclusive,
             const ast::Node* step = nullptr) {
    if (!may_count_from(first) || !may_count_from(last) || !may_count_from(step)) return false;
    plan_.first = first;
    plan_.last = last;
    plan_.exclusive = exclusive;
    plan_.step = step;
    return true;
  }

  bool count_range(const ast::Node& node, const ast::Node* step = nullptr) {
    const auto* range = unwrap(node).try_as<ast::Range>();
    return range != nullptr && count(range->first, range->last, range->exclusive, step);
  }

  bool walk_array(const ast::Node& receiver, Source source) {
    if (!facts_.type_of(receiver).may_be(Type::kArray)) return false;
    plan_.source = source;
    plan_.receiver = &receiver;
    return true;
  }

  // `&:name` calls no protected method, even on behalf of an object that could.
  bool plan_symbol(const ast::Call& call) {
    const ast::Node* passed = call.arguments.block_pass;
    parameter_count_ = 1;
    return passed != nullptr && passed->is<ast::Symbol>() && facts_.core_has_own("to_proc") &&
           !facts_.mentioned_names.contains("protected") && plan_consumer(call) &&
           plan_.sink != Sink::Inject && !plan_.with_index;
  }

  bool plan_special(const ast::Call& call) {
    const ast::NodeList values = call.arguments.values;
    if (call.receiver == nullptr) {
      plan_.source = Source::Forever;
      return call.name == "loop" && values.empty() && facts_.all_inherit("loop");
    }
    if (call.name == "synchronize" && values.empty()) {
      plan_ = {.source = Source::Synchronized, .receiver = call.receiver};
      return true;
    }
    if (is_one_of(call.name, {"tap", "then"}) && values.empty() && facts_.all_inherit(call.name)) {
      plan_.source = Source::Once;
      plan_.sink = call.name == "tap" ? Sink::Discard : Sink::Last;
      plan_.receiver = call.receiver;
      return true;
    }
    if (call.name == "new" && values.size() == 1 && count(nullptr, values[0], true)) {
      plan_.sink = Sink::Fill;
      return true;
    }
    return false;
  }

  // A method that yields values of its own, such as `times`.
  bool plan_generator(const ast::Call& call) {
    const ast::NodeList values = call.arguments.values;
    if (call.receiver == nullptr) return false;
    if (values.empty()) {
      if (call.name == "times") return count(nullptr, call.receiver, true);
      if (call.name == "each_index") return walk_array(*call.receiver, Source::Indices);
      return call.name == "reverse_each" && walk_array(*call.receiver, Source::ElementsBack);
    }
    if (values.size() == 1 && call.name == "step") return count_range(*call.receiver, values[0]);
    const bool is_step = values.size() == 2 && call.name == "step";
    if (!is_step && (values.size() != 1 || !is_one_of(call.name, {"upto", "downto"}))) return false;
    if (!count(call.receiver, values[0], false, is_step ? values[1] : nullptr)) return false;
    plan_.descends = is_step ? small_integer(*values[1]).value_or(1) < 0 : call.name == "downto";
    return true;
  }

  // A method of Enumerable, such as `map`.
  bool plan_consumer(const ast::Call& call) {
    if (call.receiver == nullptr) return false;
    const ast::NodeList values = call.arguments.values;
    const ast::Call* inner = enumerator_call(*call.receiver);
    if (inner != nullptr && call.name == "with_index") return plan_indexed(call, *inner);
    if (call.name == "each_with_object" && values.size() == 1) {
      plan_.returned = plan_.memo = values[0];
      return parameter_count_ == 2 && plan_values(*call.receiver);
    }
    if (is_grouping(call)) {
      if (call.name == "zip") plan_.returned = nullptr;
      return plan_groups(call);
    }
    const auto sink = sink_named(call.name);
    const bool takes_initial = sink == Sink::Sum || sink == Sink::Inject;
    if (!sink || values.size() > (takes_initial ? 1 : 0)) return false;
    // The built-in `sum` adds numbers without asking their `+`.
    if (sink == Sink::Sum && !facts_.core_has_own("+")) return false;
    plan_.sink = *sink;
    plan_.initial = values.empty() ? nullptr : values[0];
    plan_.with_index = call.name == "each_with_index";
    if (inner != nullptr && inner->name == "each_with_index" && inner->arguments.values.empty()) {
      plan_.with_index = true;
      return parameter_count_ == 2 && needs_only_results(*sink) && plan_values(*inner->receiver);
    }
    if (inner != nullptr && is_grouping(*inner) && needs_only_results(*sink) &&
        plan_groups(*inner)) {
      return true;
    }
    // The `each` of other enumerators does not return its receiver.
    if (inner != nullptr && inner->name == "step" && call.name == "each" &&
        plan_generator(*inner)) {
      return true;
    }
    return plan_values(*call.receiver);
  }

  // `each.with_index` and `map.with_index`.
  bool plan_indexed(const ast::Call& call, const ast::Call& inner) {
    const ast::NodeList values = call.arguments.values;
    const auto first = values.empty() ? 0 : small_integer(*values[0]);
    if (!is_one_of(inner.name, {"each", "map"}) || !inner.arguments.values.empty() ||
        values.size() > 1 || !first || *first < INT32_MIN || *first > INT32_MAX) {
      return false;
    }
    plan_.sink = *sink_named(inner.name);
    plan_.returned = inner.receiver;
    plan_.with_index = true;
    plan_.first_index = *first;
    return parameter_count_ == 2 && plan_values(*inner.receiver);
  }

  static bool is_grouping(const ast::Call& call) {
    return is_one_of(call.name, {"zip", "each_cons"}) && call.arguments.values.size() == 1;
  }

  // A block that takes each group apart needs no Array for it.
  bool plan_groups(const ast::Call& call) {
    const ast::Node* argument = call.arguments.values[0];
    const bool zips = call.name == "zip";
    const bool fits = zips ? parameter_count_ == 2 && facts_.type_of(*argument).may_be(Type::kArray)
                           : parameter_count_ > 1 &&
                                 small_integer(*argument) == static_cast<int64_t>(parameter_count_);
    if (!fits || !walk_array(*call.receiver, Source::Elements)) return false;
    plan_.partner = zips ? argument : nullptr;
    plan_.window = zips ? 1 : parameter_count_;
    return true;
  }

  static bool needs_only_results(Sink sink) {
    return sink == Sink::Map || sink == Sink::FilterMap || sink == Sink::Sum ||
           sink == Sink::Count || sink == Sink::Any || sink == Sink::All || sink == Sink::None;
  }

  bool plan_values(const ast::Node& receiver) {
    const ast::Call* generator = enumerator_call(receiver);
    if (generator != nullptr && plan_.sink != Sink::Discard && plan_generator(*generator)) {
      return true;
    }
    return count_range(receiver) || walk_array(receiver, Source::Elements);
  }

  const Facts& facts_;
  LoopPlan plan_;
  size_t parameter_count_ = 0;
};

}  // namespace

std::optional<LoopPlan> plan_loop(const ast::Call& call, const Facts& facts) {
  return LoopPlanner(facts).plan(call);
}

}  // namespace heddle::ruby
