// Guarded direct calls of the program's own methods, attributes and `new`.
//
// The compiler lists what a call may reach, and gives each target one guard for every class that is
// likely to lead to it. The core library fills a guard in when it sees the expectation come true.
#include "ruby/analysis/core_types.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/call_site.h"

namespace heddle::ruby {
namespace {

using rb::entry::Guard;

// Beyond this many, a look-up in the class's table is as quick.
constexpr size_t kMostGuards = 10;

// What a call is expected to reach, and from how many classes.
struct Candidate {
  Expectation expectation;
  size_t classes;
};

std::vector<Operand> positional_values(const ArgumentList& arguments) {
  std::vector<Operand> values;
  values.reserve(arguments.positional.size());
  for (const Argument& argument : arguments.positional) values.push_back(argument.value);
  return values;
}

const Operand* find_keyword(const ArgumentList& arguments, Name name) {
  for (const auto& [given, value] : arguments.keywords) {
    if (given == name) return &value;
  }
  return nullptr;
}

// The operand for each slot of the method's Shape, if the arguments are certain to fit.
std::optional<std::vector<Operand>> bind_statically(Code& code, const ScopeFacts& method,
                                                    const ArgumentList& arguments) {
  const ast::Parameters& parameters = method.scope->parameters;
  const size_t least = parameters.required.size() + parameters.post.size();
  const size_t given = arguments.positional.size();
  if (!has_direct_entry(method) || given < least || given > least + parameters.optional.size()) {
    return std::nullopt;
  }
  std::vector<Operand> slots = positional_values(arguments);
  const Operand missing = code.literal(rb::kUndef);
  slots.insert(slots.end() - parameters.post.size(), least + parameters.optional.size() - given,
               missing);
  size_t matched = 0;
  for (const ast::OptionalParameter& keyword : parameters.keywords) {
    const Operand* value = find_keyword(arguments, keyword.local->name);
    if (value == nullptr && keyword.default_value == nullptr) return std::nullopt;
    slots.push_back(value != nullptr ? *value : missing);
    matched += value != nullptr;
  }
  if (matched != arguments.keywords.size()) return std::nullopt;
  return slots;
}

class DirectCalls {
 public:
  DirectCalls(Code& code, const CallSite& site, const ScopeFacts& caller, Join& result)
      : code_(code), facts_(code.facts()), site_(site), caller_(caller), result_(result) {}

  bool emit() {
    if (site_.kind == CallKind::kSuper) return false;
    if (site_.name == "new" && emit_new()) return true;
    const bool is_own = site_.kind != CallKind::kPublic && site_.name != "===";
    const Type type = site_.receiver.type;
    if (!is_own && !may_reach_program(site_.name, type)) return false;
    add_methods(is_own);
    add_attributes();
    size_t guards = 0;
    for (const Candidate& candidate : candidates_) guards += candidate.classes;
    if (guards == 0 || guards > kMostGuards) return false;

    is_expected_ = is_own || type.is_only(Type::kObject);
    if (candidates_.size() == 1 && is_for_one_object(candidates_.front())) {
      emit_call_on_one_object(candidates_.front());
      return is_expected_;
    }
    Shortcut any(code_, result_, is_expected_ ? Odds::Likely : Odds::Unknown);
    const ir::Value object = any.require_heap(site_.receiver.value);
    const ir::Value klass = code_.class_of_object(object);
    for (const Candidate& candidate : candidates_) emit_candidate(candidate, object, klass);
    code_.jump(any.next());
    code_.move_to(any.next());
    return is_expected_;
  }

 private:
  // Whether a call on the caller's self can reach a member of `owner`, which may be null.
  bool is_related(const ClassFacts* owner) const {
    const ClassFacts* own = caller_.self_class;
    return own == nullptr || owner == nullptr || own->is_module || owner->is_module ||
           own->descends_from(*owner) || owner->descends_from(*own);
  }

  void add_methods(bool is_own) {
    const ast::Node* receiver = site_.receiver.node;
    const ClassFacts* named = receiver != nullptr ? facts_.class_named_by(*receiver) : nullptr;
    for (const ScopeFacts* method : facts_.methods_named(site_.name)) {
      if (named != nullptr && method->self_class != nullptr && !method->self_class->is_module)
        continue;
      if (named != nullptr && method->lexical_class != nullptr &&
          !method->lexical_class->is_module && !named->descends_from(*method->lexical_class)) {
        continue;
      }
      if (is_own && !is_related(method->self_class)) continue;
      if (!bind_statically(code_, *method, site_.arguments)) continue;
      candidates_.push_back(
          {{GuardKind::kMethod, method}, named != nullptr ? 1 : method->receiver_classes});
    }
  }

  void add_attributes() {
    const bool writes = site_.name.ends_with('=');
    const auto found = facts_.attributes.find(site_.name.substr(0, site_.name.size() - writes));
    if (found == facts_.attributes.end() || site_.arity() != (writes ? 1 : 0) ||
        !site_.arguments.is_plain()) {
      return;
    }
    std::map<size_t, size_t> classes_by_field;
    for (const Attribute& attribute : found->second) {
      if (!attribute.field) continue;
      classes_by_field[*attribute.field] += attribute.owner ? attribute.owner->instance_classes : 1;
    }
    for (const auto& [field, classes] : classes_by_field) {
      candidates_.push_back(
          {{writes ? GuardKind::kWriter : GuardKind::kReader, nullptr, field}, classes});
    }
  }

  // Goes on if `key` is what one of the candidate's guards holds, and returns that guard.
  ir::Value require_guard(Shortcut& path, const Candidate& candidate, ir::Value key) {
    Expectation expectation = candidate.expectation;
    Join passed(code_, Use::Value);
    for (; expectation.copy < candidate.classes; ++expectation.copy) {
      const ir::Value guard = code_.image().guard(site_.selector(), expectation);
      const bool is_last = expectation.copy + 1 == candidate.classes &&
                           (candidates_.size() <= 1 || &candidate == &candidates_.back());
      Shortcut hit(code_, passed, is_last && is_expected_ ? Odds::Likely : Odds::Unknown);
      hit.choose_if(code_.equal(key, code_.load(guard, offsetof(Guard, klass), Access::Dispatch)));
      hit.finish(Operand::tagged(code_.address_to_word(guard)));
    }
    code_.jump(path.next());
    return passed.finish().word;
  }

  void emit_candidate(const Candidate& candidate, ir::Value object, ir::Value klass) {
    const Expectation& expectation = candidate.expectation;
    Shortcut path(code_, result_);
    const ir::Value guard = require_guard(path, candidate, klass);
    if (expectation.kind == GuardKind::kReader) {
      path.finish(code_.load_field(object, expectation.slot));
    } else if (expectation.kind == GuardKind::kWriter) {
      path.require(code_.equal(code_.header_of(object), klass));
      code_.store_field(object, expectation.slot, site_.argument(0).value);
      path.finish(site_.argument(0).value);
    } else {
      const ScopeFacts& method = *expectation.method;
      path.finish(call(method, object, tagged_arguments(method), guard));
    }
  }

  // A method of a class or module itself, or a top-level one that is called at the top level.
  bool is_for_one_object(const Candidate& candidate) const {
    const ScopeFacts* method = candidate.expectation.method;
    if (method == nullptr) return false;
    const bool is_in_module = method->self_class != nullptr && method->self_class->is_module;
    if (is_in_module)
      return site_.receiver.node != nullptr && site_.receiver.node->is<ast::Constant>();
    return method->is_singleton_method ||
           (method->parent->parent == nullptr && !caller_.lexical_class);
  }

  // Comparing the receiver itself saves the test of its tag and the load of its class.
  void emit_call_on_one_object(const Candidate& candidate) {
    const ScopeFacts& method = *candidate.expectation.method;
    const ir::Value receiver = code_.tag_of(site_.receiver.value);
    Shortcut path(code_, result_);
    Join passed(code_, Use::Value);
    Shortcut same(code_, passed);
    same.finish(
        Operand::tagged(require_guard(same, {{GuardKind::kMethodOfOne, &method}, 1}, receiver)));
    const ir::Value klass = code_.class_of_object(path.require_heap(site_.receiver.value));
    passed.add(Operand::tagged(require_guard(path, candidate, klass)));
    const ir::Value guard = passed.finish().word;
    path.finish(call(method, receiver, tagged_arguments(method), guard));
  }

  std::vector<ir::Value> tagged_arguments(const ScopeFacts& method) {
    return code_.tagged(*bind_statically(code_, method, site_.arguments));
  }

  Operand call(const ScopeFacts& method, ir::Value self, std::vector<ir::Value> arguments,
               ir::Value guard) {
    arguments.insert(arguments.begin(), self);
    if (uses_block(method)) arguments.push_back(site_.block ? site_.block : code_.word(0));
    if (method.hidden.method != nullptr) {
      arguments.push_back(code_.load(guard, offsetof(Guard, method), Access::Ordered));
    }
    const ir::Function body = code_.image().body_function(method);
    const bool has_copy = has_unrolled_copy(method, code_.image().facts());
    const bool unrolls = has_copy && code_.function() == body;
    const ir::Value result = code_.call(
        ir::Module::address(unrolls ? code_.image().unrolled_function(method) : body), arguments);
    if (has_copy && !unrolls) Code::forbid_inlining(result);
    return Operand::tagged(result);
  }

  bool emit_new() {
    const ast::Node* receiver = site_.receiver.node;
    if (const auto record =
            receiver != nullptr ? facts_.record_named_by(*receiver) : std::nullopt) {
      return emit_new_record(*record);
    }
    const ClassFacts* made = facts_.class_made_by(receiver, caller_);
    if (made == nullptr || !made->has_fixed_layout) return false;
    const ScopeFacts* initialize = made->find_method("initialize");
    if (initialize != nullptr ? !bind_statically(code_, *initialize, site_.arguments)
                              : site_.arity() != 0 || !site_.arguments.is_plain()) {
      return false;
    }
    const bool is_named = receiver != nullptr && receiver->is<ast::Constant>();
    const std::vector fields(made->fields.size(), code_.bits(rb::kUndef));
    const GuardKind kind = initialize != nullptr ? GuardKind::kNew : GuardKind::kNewBare;
    Shortcut path(code_, result_);
    const ir::Value guard =
        require_class(path, {kind, initialize, fields.size()},
                      is_named ? 1 : std::min(made->instance_classes, kMostGuards));
    std::vector<ir::Value> arguments;
    if (initialize != nullptr) arguments = tagged_arguments(*initialize);
    const ir::Value object = code_.new_plain_object(header(false), fields);
    if (initialize != nullptr) call(*initialize, object, arguments, guard);
    path.finish(Operand::heap(object));
    return true;
  }

  // The receiver is certainly the class that `record` describes.
  bool emit_new_record(const RecordFacts& record) {
    const ArgumentList& arguments = site_.arguments;
    std::vector<Operand> members = positional_values(arguments);
    if (!members.empty() && (!record.takes_positions || !arguments.keywords.empty())) return false;
    for (const Name member : record.members) {
      if (const Operand* value = find_keyword(arguments, member)) members.push_back(*value);
    }
    const size_t count = record.members.size();
    if (members.size() != count || site_.arity() + arguments.keywords.size() != count) return false;
    Shortcut path(code_, result_);
    require_class(path, {GuardKind::kNewRecord, nullptr, count}, 1);
    const std::vector<ir::Value> fields = code_.tagged(members);
    path.finish(Operand::heap(code_.new_plain_object(header(record.is_data), fields)));
    return true;
  }

  ir::Value require_class(Shortcut& path, const Expectation& expectation, size_t classes) {
    return require_guard(path, {expectation, classes}, code_.tag_of(site_.receiver.value));
  }

  // Of an instance of the receiver. The optimiser learns the frozen bit from it.
  ir::Value header(bool is_frozen) {
    const ir::Value klass = code_.tag_of(site_.receiver.value);
    return is_frozen ? code_.bit_or(klass, code_.word(rb::HeapObject::kFrozenBit))
                     : code_.bit_and(klass, code_.word(~rb::HeapObject::kFrozenBit));
  }

  Code& code_;
  const Facts& facts_;
  const CallSite& site_;
  const ScopeFacts& caller_;
  Join& result_;
  std::vector<Candidate> candidates_;
  bool is_expected_ = true;  // that one of the guards passes
};

}  // namespace

bool emit_direct_calls(Code& code, const CallSite& site, const ScopeFacts& caller, Join& result) {
  return DirectCalls(code, site, caller, result).emit();
}

}  // namespace heddle::ruby
