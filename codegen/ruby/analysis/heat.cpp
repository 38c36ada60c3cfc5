// Estimates how often each piece of code runs, and spends a budget of fast paths on the hottest.
//
// Scopes and method names form a graph whose edges say how many times one visit leads to another.
// A loop multiplies by its likely trip count, and so does a cycle, which is a recursion.
#include <algorithm>
#include <cmath>

#include "ruby/analysis/core_types.h"
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

constexpr double kOpenLoopTrips = 1000;  // `while`, `loop`, a recursion, a count that is not known
constexpr double kCollectionTrips = 40;
constexpr double kHighestFrequency = 1e30;

// How often code must run to be hot, and how many nodes of the tree may be: a fixed allowance, and
// a share of the whole program.
struct Budget {
  double least_frequency;
  size_t nodes;
  double share;
};
constexpr Budget kStartSoonBudget = {100, 4000, 0.1};
constexpr Budget kRunFastBudget = {30, 20000, 0.25};

// The names under which all procs, and all methods, may be reached.
constexpr Name kAnyProc = "call";
constexpr Name kAnyMethod = "send";

// The methods of the program's that a built-in method may call.
std::vector<Name> callbacks_of(Name name) {
  if (name == "new") return {"initialize"};
  if (is_one_of(name, {"__send__", "public_send"})) return {kAnyMethod};
  if (is_one_of(name, {"<", "<=", ">", ">=", "sort", "sort!", "sort_by", "min", "max", "clamp"})) {
    return {"<=>"};
  }
  if (is_one_of(name, {"[]", "key?", "include?", "add", "add?", "<<", "uniq", "fetch", "!="})) {
    return {"hash", "eql?", "=="};
  }
  if (is_one_of(name, {"sum", "inject", "reduce"})) return {"+", "each"};
  if (is_one_of(name, {"dup", "clone"})) return {"initialize_copy"};
  if (is_one_of(name, {"to_a", "first", "next"})) return {"each"};
  return {};
}

class HeatEstimator {
 public:
  explicit HeatEstimator(Facts& facts) : facts_(facts), vertices_(facts.scopes.size()) {}

  void run(const Budget& budget) {
    for (const ScopeFacts& scope : facts_.scopes) add_scope(scope);
    propagate();
    if (connect_doubtful_calls(budget)) propagate();
    const double threshold = find_threshold(budget);
    for (ScopeFacts& scope : facts_.scopes) {
      const Vertex& vertex = vertices_[vertex_of(scope)];
      scope.is_hot = vertex.frequency >= threshold;
      scope.size = vertex.size;
      scope.recurses = vertex.recurses || (scope.is_method() && is_recursive(scope.method_name()));
      if (scope.is_hot && scope.is_block() && scope.use == BlockUse::Borrowed) plan_inlining(scope);
    }
    for (const auto& [loop, vertex, scope] : loops_) {
      if (vertices_[vertex].frequency < threshold) continue;
      facts_.hot_loops.insert(loop);
      mark_host(facts_.of(*scope->scope));
    }
  }

 private:
  struct Edge {
    size_t target;
    double times;
  };
  struct Vertex {
    std::vector<Edge> edges;
    size_t size = 0;  // in nodes of the tree
    double frequency = 0;
    bool recurses = false;
  };
  struct Loop {
    const ast::Node* node;
    size_t vertex;
    const ScopeFacts* scope;
  };

  // A call that reaches the program's methods only if its receiver is not what was predicted.
  struct DoubtfulCall {
    size_t from;
    size_t hub;
  };

  static size_t vertex_of(const ScopeFacts& scope) { return scope.id - 1; }

  size_t new_vertex() {
    vertices_.emplace_back();
    return vertices_.size() - 1;
  }

  size_t hub(std::unordered_map<Name, size_t>& hubs, Name name) {
    const auto found = hubs.find(name);
    return found != hubs.end() ? found->second : hubs[name] = new_vertex();
  }
  size_t calls_of(Name name) { return hub(calls_, name); }
  size_t yields_of(Name name) { return hub(yields_, name); }

  bool is_recursive(Name name) const { return vertices_[calls_.at(name)].recurses; }

  void connect(size_t from, size_t to, double times = 1) {
    vertices_[from].edges.push_back({to, times});
  }

  void add_scope(const ScopeFacts& scope) {
    const size_t vertex = vertex_of(scope);
    if (scope.is_method()) {
      connect(calls_of(scope.method_name()), vertex);
      connect(calls_of(kAnyMethod), vertex);
    }
    ast::for_each_child(*scope.scope, [&](const ast::Node& node) { walk(node, scope, vertex); });
  }

  void walk(const ast::Node& node, const ScopeFacts& scope, size_t vertex) {
    current_ = &scope;
    ++vertices_[vertex].size;
    if (node.is<ast::While>()) {
      const size_t loop = new_vertex();
      connect(vertex, loop, kOpenLoopTrips);
      loops_.push_back({&node, loop, &scope});
      vertex = loop;
    } else if (const auto* call = node.try_as<ast::Call>()) {
      add_call(*call, vertex);
    } else if (const auto* update = node.try_as<ast::OperatorAssign>()) {
      call_if_likely(facts_.type_of(*update->target).has(Type::kObject), update->operation, vertex);
      add_writer(*update->target, vertex);
    } else if (const auto* assign = node.try_as<ast::Assign>()) {
      add_writer(*assign->target, vertex);
    } else if (node.is<ast::Yield>() && scope.home->is_method()) {
      connect(vertex, yields_of(scope.home->method_name()));
    } else if (node.is<ast::Super>() && scope.super_method() != nullptr) {
      connect(vertex, vertex_of(*scope.super_method()));
    } else if (node.is<ast::Interpolation>()) {
      call_back("to_s", scope, vertex);
    }
    if (const ast::Scope* inner = ast::inner_scope(node)) add_inner(facts_.of(*inner), vertex);
    ast::for_each_child(node, [&](const ast::Node& child) { walk(child, scope, vertex); });
  }

  void call_named(Name name, size_t vertex, double times = 1) {
    if (name == kAnyProc || name == kAnyMethod || !facts_.methods_named(name).empty()) {
      connect(vertex, calls_of(name), times);
    }
  }

  void call_if_likely(bool is_likely, Name name, size_t vertex) {
    if (is_likely) return call_named(name, vertex);
    if (!facts_.methods_named(name).empty()) doubtful_calls_.push_back({vertex, calls_of(name)});
  }

  // A wrong prediction must not leave a busy method cold. The edges start at the main file, since
  // from the calls they would make a vector's `+` seem to recurse through that of its Floats.
  bool connect_doubtful_calls(const Budget& budget) {
    bool has_connected = false;
    for (const auto [from, hub] : doubtful_calls_) {
      if (vertices_[from].frequency < budget.least_frequency ||
          vertices_[hub].frequency >= budget.least_frequency) {
        continue;
      }
      vertices_[hub].frequency = budget.least_frequency;
      connect(0, hub, kOpenLoopTrips);
      has_connected = true;
    }
    return has_connected;
  }

  // That a callback may lead to itself is no sign of recursion.
  void call_back(Name name, const ScopeFacts& scope, size_t vertex, double times = 1) {
    if (!scope.home->is_method() || scope.home->method_name() != name) {
      call_named(name, vertex, times);
    }
  }

  void add_writer(const ast::Node& target, size_t vertex) {
    const auto* call = target.try_as<ast::Call>();
    if (call == nullptr) return;
    for (const ScopeFacts* writer : facts_.methods_named(std::string(call->name) + "=")) {
      connect(vertex, vertex_of(*writer));
    }
  }

  void add_call(const ast::Call& call, size_t vertex) {
    if (const auto found = facts_.required_files.find(&call);
        found != facts_.required_files.end()) {
      if (found->second) connect(vertex, vertex_of(facts_.of(*found->second->program->scope)));
      return;
    }
    const Type receiver = call.receiver ? facts_.type_of(*call.receiver) : Type::kObject;
    const ClassFacts* made =
        call.name == "new" ? facts_.class_made_by(call.receiver, *current_) : nullptr;
    if (const ScopeFacts* initialize = made ? made->find_method("initialize") : nullptr) {
      connect(vertex, vertex_of(*initialize));
    }
    call_if_likely(
        may_reach_program(call.name, receiver) || facts_.core_overrides.contains(call.name),
        call.name, vertex);
    if (receiver.has(Type::kObject) && has_block(call.arguments))
      call_back("each", *current_, vertex);
    const bool is_on_known_class = call.name == "new" && (made || !receiver.has(Type::kObject));
    if (!is_on_known_class && !receiver.is_only(Type::kInteger)) {
      const double times = call.name.starts_with("sort") ? kOpenLoopTrips : 1;
      for (const Name callback : callbacks_of(call.name))
        call_back(callback, *current_, vertex, times);
    }
    if (call.arguments.block_pass != nullptr) add_passed_block(call, vertex);
    const ast::NodeList values = call.arguments.values;
    const auto taken =
        call.name == "method" && values.size() == 1 ? literal_name(*values[0]) : std::nullopt;
    if (taken) call_back(*taken, *current_, vertex, kOpenLoopTrips);
  }

  void add_passed_block(const ast::Call& call, size_t vertex) {
    const ast::Node& passed = *call.arguments.block_pass;
    if (const auto name = literal_name(passed)) return call_named(*name, vertex, kCollectionTrips);
    const ScopeFacts& home = *current_->home;
    const auto* variable = passed.try_as<ast::LocalVariable>();
    if (variable == nullptr || variable->local != home.scope->parameters.block) return;
    connect(vertex, yields_of(home.method_name()), trips(&call));
    if (call.name != home.method_name())
      connect(yields_of(call.name), yields_of(home.method_name()));
  }

  void add_inner(const ScopeFacts& inner, size_t vertex) {
    if (inner.is_method()) return;
    const ast::Call* call = inner.call();
    connect(vertex, vertex_of(inner), inner.is_block() ? trips(call) : 1);
    if (call != nullptr) connect(yields_of(call->name), vertex_of(inner));
    if (inner.is_block() && inner.use != BlockUse::Borrowed) {
      connect(calls_of(kAnyProc), vertex_of(inner));
    }
  }

  std::optional<double> known_number(const ast::Node& node) const {
    const auto number = facts_.number_named_by(node);
    return number && !number->is_float ? std::optional<double>(number->integer) : std::nullopt;
  }

  double count_between(const ast::Node* first, const ast::Node& last) const {
    const auto from = first != nullptr ? known_number(*first) : 0;
    const auto to = known_number(last);
    return from && to ? std::max(1.0, std::abs(*to - *from)) : kOpenLoopTrips;
  }

  // How many times the call is likely to run its block.
  double trips(const ast::Call* call) const {
    if (call == nullptr) return kCollectionTrips;
    const ast::NodeList values = call->arguments.values;
    if (is_one_of(call->name, {"tap", "then", "synchronize", "catch", "fetch", "open", "timeout",
                               "handle_interrupt", "fork", "at_exit", "trap"})) {
      return 1;
    }
    if (call->name == "loop") return kOpenLoopTrips;
    if (call->receiver == nullptr)
      return facts_.methods.contains(call->name) ? 1 : kCollectionTrips;
    const ast::Node& receiver = unwrap(*call->receiver);
    if (call->name == "new") {
      if (facts_.names_builtin(receiver, "Hash")) return kOpenLoopTrips;
      const bool fills = facts_.names_builtin(receiver, "Array") && !values.empty();
      return fills ? count_between(nullptr, *values[0]) : 1;
    }
    if (call->name == "times") return count_between(nullptr, receiver);
    if (const auto* range = receiver.try_as<ast::Range>()) {
      return count_between(range->first, *range->last);
    }
    if (is_one_of(call->name, {"upto", "downto", "step"}) && !values.empty()) {
      return count_between(&receiver, *values[0]);
    }
    const auto* list = receiver.try_as<ast::Array>();
    if (list != nullptr && !has_splat(list->elements)) return list->elements.size();
    const auto* enumerator = receiver.try_as<ast::Call>();
    const bool is_chained = enumerator && is_one_of(enumerator->name, {"times", "upto", "step"});
    return is_chained ? trips(enumerator) : collection_trips();
  }

  // Where large numbers are written, collections are likely to be large.
  double collection_trips() const {
    return facts_.has_large_counts ? kOpenLoopTrips : kCollectionTrips;
  }

  // The vertices that the main file reaches, each before those that it leads to, cycles apart.
  std::vector<size_t> topological_order() {
    enum class State { Unseen, Open, Done };
    std::vector<State> states(vertices_.size(), State::Unseen);
    std::vector<size_t> order;
    std::vector<std::pair<size_t, size_t>> path = {{0, 0}};  // a vertex, and its next edge
    states[0] = State::Open;
    while (!path.empty()) {
      auto& [vertex, next_edge] = path.back();
      if (next_edge == vertices_[vertex].edges.size()) {
        states[vertex] = State::Done;
        order.push_back(vertex);
        path.pop_back();
        continue;
      }
      const size_t target = vertices_[vertex].edges[next_edge++].target;
      if (states[target] == State::Open) vertices_[target].recurses = true;
      if (states[target] != State::Unseen) continue;
      states[target] = State::Open;
      path.emplace_back(target, 0);
    }
    std::reverse(order.begin(), order.end());
    return order;
  }

  void propagate() {
    for (Vertex& vertex : vertices_) vertex.frequency = 0;
    vertices_[0].frequency = 1;
    std::vector<bool> is_final(vertices_.size());
    for (const size_t index : topological_order()) {
      Vertex& vertex = vertices_[index];
      if (vertex.recurses) vertex.frequency *= kOpenLoopTrips;
      vertex.frequency = std::min(vertex.frequency, kHighestFrequency);
      is_final[index] = true;
      for (const Edge& edge : vertex.edges) {
        if (!is_final[edge.target])
          vertices_[edge.target].frequency += vertex.frequency * edge.times;
      }
    }
  }

  double find_threshold(const Budget& budget) const {
    std::vector<std::pair<double, size_t>> ranked;
    size_t total = 0;
    for (const Vertex& vertex : vertices_) {
      ranked.emplace_back(vertex.frequency, vertex.size);
      total += vertex.size;
    }
    std::sort(ranked.rbegin(), ranked.rend());
    const double allowance = budget.nodes + budget.share * total;
    size_t spent = 0;
    for (const auto& [frequency, size] : ranked) {
      spent += size;
      if (spent > allowance)
        return std::max(budget.least_frequency, std::nextafter(frequency, HUGE_VAL));
    }
    return budget.least_frequency;
  }

  // An inlined block is also compiled on its own, for when the guard fails.
  void plan_inlining(ScopeFacts& block) {
    block.inlined = plan_loop(*block.call(), facts_);
    if (!block.inlined) return;
    const LoopPlan& plan = *block.inlined;
    if (plan.source == LoopPlan::Source::Once) {
      block.is_hot = false;
      return mark_host(*block.parent);
    }
    const auto is_surely = [&](const ast::Node* node, Type::Kind kind) {
      return node == nullptr || facts_.type_of(*node).is_only(kind);
    };
    const auto is_whole = [&](const ast::Node* node) {
      return node == nullptr || !facts_.type_of(*node).has(Type::kFloat);
    };
    block.is_hot = plan.source == LoopPlan::Source::Synchronized
                       ? facts_.mentioned_names.contains("Monitor") ||
                             facts_.mentioned_names.contains("MonitorMixin")
                       : !is_surely(plan.receiver, Type::kArray) ||
                             !is_surely(plan.partner, Type::kArray) || !is_whole(plan.first) ||
                             !is_whole(plan.last) || !is_whole(plan.step);
    mark_host(*block.parent);
  }

  // Marks the function in which the code of `scope` will be.
  static void mark_host(ScopeFacts& scope) {
    if (scope.inlined) return mark_host(*scope.parent);
    scope.has_hot_loop = true;
  }

  Facts& facts_;
  const ScopeFacts* current_ = nullptr;
  std::vector<Vertex> vertices_;  // those of the scopes come first
  std::unordered_map<Name, size_t> calls_;
  std::unordered_map<Name, size_t> yields_;
  std::vector<Loop> loops_;
  std::vector<DoubtfulCall> doubtful_calls_;
};

}  // namespace

void estimate_heat(Facts& facts, Goal goal) {
  HeatEstimator(facts).run(goal == Goal::StartSoon ? kStartSoonBudget : kRunFastBudget);
}

}  // namespace heddle::ruby
