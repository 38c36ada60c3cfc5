// `case/in` and its patterns.
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

using rb::entry::Mismatch;

constexpr size_t kExplanationWords = 3;

Operand count_operand(Code& code, size_t count) { return code.literal(rb::fixnum(count)); }

}  // namespace

Operand FunctionEmitter::emit_case_in(const ast::CaseIn& selection, Use use) {
  Argument subject = emit_argument(*selection.subject);
  subject.value = code_.as_tagged(subject.value);
  const bool explains = selection.else_body == nullptr && selection.clauses.size() == 1;
  const ir::Value explanation = explains ? code_.new_slots(kExplanationWords) : nullptr;
  const ir::Value elements = code_.new_slot(ir::Type::Word);
  code_.store(code_.bits(rb::kUndef), elements);
  deconstructed_[&subject] = elements;
  Join result(code_, use);
  for (const ast::In& clause : selection.clauses) {
    const Failure failure{code_.new_block(), explanation};
    match(*clause.pattern, subject, failure);
    if (clause.guard != nullptr) {
      expect(code_.is_truthy(emit(*clause.guard, Use::Condition)), failure, Mismatch::kGuard,
             code_.nil(), code_.nil());
    }
    result.add(emit(*clause.body, use));
    code_.move_to(failure.target);
  }
  deconstructed_.erase(&subject);
  if (selection.else_body != nullptr) {
    result.add(emit(*selection.else_body, use));
  } else {
    const std::vector<Operand> why = explains ? code_.load_all(explanation, kExplanationWords)
                                              : std::vector(kExplanationWords, code_.nil());
    code_.fail(ROUTINE(rb_raise_mismatch),
               {subject.value.word, why[0].word, why[1].word, why[2].word});
  }
  return result.finish();
}

void FunctionEmitter::expect(ir::Value condition, const Failure& failure, Mismatch reason,
                             const Operand& part, const Operand& expected) {
  if (failure.explanation == nullptr) return code_.continue_if(condition, failure.target);
  code_.when(code_.bit_not(condition), Odds::Unlikely, [&] {
    code_.store(code_.word(static_cast<int64_t>(reason)), failure.explanation);
    code_.store(code_.tagged(part), failure.explanation, sizeof(rb::Value));
    code_.store(code_.tagged(expected), failure.explanation, 2 * sizeof(rb::Value));
    code_.jump(failure.target);
  });
}

void FunctionEmitter::match(const ast::Node& pattern, const Argument& subject,
                            const Failure& failure) {
  switch (pattern.kind) {
    case ast::Kind::BindPattern: {
      const auto& binding = pattern.as<ast::BindPattern>();
      if (binding.pattern != nullptr) match(*binding.pattern, subject, failure);
      return write_local(*binding.target->local, subject.value);
    }
    case ast::Kind::AlternativePattern: {
      Join matched(code_, Use::Effect);
      Shortcut first(code_, matched);
      match(*pattern.as<ast::AlternativePattern>().left, subject, {first.next()});
      first.finish(code_.nil());
      match(*pattern.as<ast::AlternativePattern>().right, subject, failure);
      matched.add(code_.nil());
      matched.finish();
      return;
    }
    case ast::Kind::ArrayPattern:
      return match_array(pattern.as<ast::ArrayPattern>(), subject, failure);
    case ast::Kind::FindPattern:
      return match_find(pattern.as<ast::FindPattern>(), subject, failure);
    case ast::Kind::HashPattern:
      return match_hash(pattern.as<ast::HashPattern>(), subject, failure);
    default: {
      const Operand expected = emit_read_only(pattern);
      expect(case_equal(
                 pattern, [&] { return expected; }, subject),
             failure, Mismatch::kValue, subject.value, expected);
    }
  }
}

ir::Value FunctionEmitter::deconstruct(const ast::Node* constant, const Argument& subject,
                                       const Failure& failure) {
  if (constant != nullptr) match(*constant, subject, failure);
  const auto ask = [&] { return code_.call(ROUTINE(rb_deconstruct), {subject.value.word}); };
  const auto found = deconstructed_.find(&subject);
  const ir::Value slot = found != deconstructed_.end() ? found->second : nullptr;
  if (slot != nullptr) {
    code_.when(code_.is_undef(code_.load(slot)), Odds::Unknown, [&] { code_.store(ask(), slot); });
  }
  const ir::Value array = slot != nullptr ? code_.load(slot) : ask();
  expect(code_.is_set(array), failure, Mismatch::kNoDeconstruct, subject.value, code_.nil());
  return array;
}

void FunctionEmitter::match_elements(ast::NodeList patterns, ir::Value array, ir::Value start,
                                     Type type, const Failure& failure) {
  for (size_t index = 0; index < patterns.size(); ++index) {
    const ir::Value element =
        code_.call(ROUTINE(rb_array_at), {array, code_.add(start, code_.word(index))});
    match(*patterns[index], {Operand::tagged(element), type.element()}, failure);
  }
}

void FunctionEmitter::bind_slice(const ast::Splat* splat, ir::Value array, ir::Value start,
                                 ir::Value count) {
  if (splat == nullptr || splat->operand == nullptr) return;
  write_local(*splat->operand->as<ast::LocalVariable>().local,
              Operand::heap(code_.call(ROUTINE(rb_array_slice), {array, start, count})));
}

void FunctionEmitter::match_array(const ast::ArrayPattern& pattern, const Argument& subject,
                                  const Failure& failure) {
  const ir::Value array = deconstruct(pattern.constant, subject, failure);
  const ir::Value size = ArrayView(code_, array).size;
  const size_t fixed = pattern.before.size() + pattern.after.size();
  const bool is_open = pattern.rest != nullptr;
  expect(
      code_.compare(is_open ? Relation::GreaterOrEqual : Relation::Equal, size, code_.word(fixed)),
      failure, is_open ? Mismatch::kLeastLength : Mismatch::kLength, Operand::heap(array),
      count_operand(code_, fixed));
  match_elements(pattern.before, array, code_.word(0), subject.type, failure);
  bind_slice(pattern.rest, array, code_.word(pattern.before.size()),
             code_.subtract(size, code_.word(fixed)));
  match_elements(pattern.after, array, code_.subtract(size, code_.word(pattern.after.size())),
                 subject.type, failure);
}

void FunctionEmitter::match_find(const ast::FindPattern& pattern, const Argument& subject,
                                 const Failure& failure) {
  const ir::Value array = deconstruct(pattern.constant, subject, failure);
  const ir::Value size = ArrayView(code_, array).size;
  const ir::Value length = code_.word(pattern.middle.size());
  expect(code_.compare(Relation::GreaterOrEqual, size, length), failure, Mismatch::kLeastLength,
         Operand::heap(array), count_operand(code_, pattern.middle.size()));
  const ir::Value next_start = code_.new_slot(ir::Type::Word);
  code_.store(code_.word(0), next_start);
  const ir::Block attempt = code_.new_block();
  code_.jump(attempt);
  code_.move_to(attempt);
  const ir::Value start = code_.load(next_start);
  const ir::Value end = code_.add(start, length);
  code_.store(code_.add(start, code_.word(1)), next_start);
  expect(code_.compare(Relation::LessOrEqual, end, size), failure, Mismatch::kNotFound,
         Operand::heap(array), code_.nil());
  match_elements(pattern.middle, array, start, subject.type, {attempt});
  bind_slice(pattern.before, array, code_.word(0), start);
  bind_slice(pattern.after, array, end, code_.subtract(size, end));
}

void FunctionEmitter::match_hash(const ast::HashPattern& pattern, const Argument& subject,
                                 const Failure& failure) {
  if (pattern.constant != nullptr) match(*pattern.constant, subject, failure);
  std::vector<ir::Value> keys;
  for (const ast::KeyPattern& key : pattern.keys) keys.push_back(code_.symbol(key.key));
  const ir::Value key_count = code_.word(keys.size());
  const bool wants_all = pattern.rest != nullptr || pattern.exact || keys.empty();
  const Operand hash = Operand::tagged(
      code_.call(ROUTINE(rb_deconstruct_keys),
                 {subject.value.word, wants_all ? code_.word(0) : code_.spill(keys), key_count}));
  expect(code_.is_set(hash.word), failure, Mismatch::kNoDeconstructKeys, subject.value,
         code_.nil());
  for (size_t index = 0; index < keys.size(); ++index) {
    const ir::Value value = code_.call(ROUTINE(rb_hash_lookup), {hash.word, keys[index]});
    expect(code_.bit_not(code_.is_undef(value)), failure, Mismatch::kMissingKey, hash,
           Operand::tagged(keys[index]));
    match(*pattern.keys[index].pattern, {Operand::tagged(value), subject.type.element()}, failure);
  }
  if (pattern.rest == nullptr && !pattern.exact) return;
  const Operand rest =
      Operand::heap(code_.call(ROUTINE(rb_hash_except), {hash.word, code_.spill(keys), key_count}));
  if (pattern.rest != nullptr) return write_local(*pattern.rest->local, rest);
  expect(code_.equal(code_.call(ROUTINE(rb_hash_size), {rest.word}), code_.word(0)), failure,
         keys.empty() ? Mismatch::kNotEmpty : Mismatch::kExtraKeys, rest, code_.nil());
}

}  // namespace heddle::ruby
