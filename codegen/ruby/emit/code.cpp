// Ruby values in generated code. corelib/object/value.h explains the tags.
#include "ruby/emit/code.h"

#include <utility>

#include "corelib/array/array.h"

namespace heddle::ruby {
namespace {

using Form = Operand::Form;
using Known = Operand::Known;
using rb::entry::Core;

constexpr int64_t kFlonumTag = 2;
constexpr int kFlonumRotation = 4;

int64_t field_offset(size_t index) { return sizeof(rb::Object) + index * sizeof(rb::Value); }

}  // namespace

std::optional<int64_t> Operand::constant_integer() const {
  const auto bits = known == Known::Fixnum ? ir::Builder::constant(word) : std::nullopt;
  return bits ? std::optional(*bits >> 1) : std::nullopt;
}

Operand Code::literal(rb::Value value) const {
  if (value.is_flonum()) return Operand::tagged(bits(value));
  return Operand::tagged(bits(value), value.is_fixnum() ? Known::Fixnum : Known::Immediate);
}

ir::Value Code::box(ir::Value real) {
  const ir::Value biased = add(bits_of_real(real), word(rb::Value::kFlonumBias));
  const ir::Value flonum = rotate_left(biased, kFlonumRotation);
  return unless_rare(has_bits(flonum, 3, kFlonumTag), flonum,
                     [&] { return call(ROUTINE(rb_box_float), {real}); });
}

ir::Value Code::tagged(const Operand& value) {
  switch (value.form) {
    case Form::Tagged: return value.word;
    case Form::Field: return select(is_undef(value.word), bits(rb::kNil), value.word);
    case Form::Truth: return select(value.word, bits(rb::kTrue), bits(rb::kFalse));
    case Form::Real: return box(value.real);
    case Form::Split: break;
  }
  Join join(*this, Use::Value);
  Shortcut unboxed(*this, join, Odds::Unknown);
  unboxed.choose_if(is_flonum(value));
  unboxed.finish(Operand::tagged(box(value.real)));
  join.add(Operand::tagged(value.word));
  return join.finish().word;
}

std::vector<ir::Value> Code::tagged(std::span<const Operand> values) {
  std::vector<ir::Value> words;
  words.reserve(values.size());
  for (const Operand& value : values) words.push_back(tagged(value));
  return words;
}

Operand Code::as_tagged(const Operand& value) {
  if (value.form == Form::Tagged) return value;
  return Operand::tagged(tagged(value),
                         value.form == Form::Truth ? Known::Immediate : Known::Nothing);
}

Operand Code::as_split(const Operand& value) {
  const bool may_be_float = constant(is_flonum(value)) != 0;
  return {Form::Split, word_unless_float(value), may_be_float ? real_of(value) : real(0)};
}

Operand Code::from_integer(ir::Value integer) {
  return Operand::fixnum(bit_or(shift_left_exactly(integer, 1), word(1)));
}

ir::Value Code::integer_of(const Operand& fixnum) { return shift_right(tag_of(fixnum), word(1)); }

ir::Value Code::real_of(const Operand& flonum) {
  if (flonum.is_unboxed()) return flonum.real;
  const ir::Value biased = rotate_left(tag_of(flonum), 64 - kFlonumRotation);
  return real_from_bits(subtract(biased, word(rb::Value::kFlonumBias)));
}

ir::Value Code::tag_of(const Operand& value) {
  return value.form == Form::Field ? value.word : word_unless_float(value);
}

ir::Value Code::word_unless_float(const Operand& value) {
  if (value.form == Form::Real) return word(kFlonumTag);
  return value.form == Form::Split ? value.word : tagged(value);
}

ir::Value Code::has_bits(ir::Value value, int64_t mask, int64_t expected) {
  return equal(bit_and(value, word(mask)), word(expected));
}

ir::Value Code::both(ir::Value left, ir::Value right) {
  if (const auto known = constant(left)) return *known != 0 ? right : left;
  if (const auto known = constant(right)) return *known != 0 ? left : right;
  return bit_and(left, right);
}

ir::Value Code::is_truthy(const Operand& value) {
  if (value.form == Form::Truth) return value.word;
  if (value.known == Known::Fixnum || value.known == Known::Heap) return truth(true);
  const uint64_t falsy = value.form == Form::Field ? rb::Value::kUndefBits : rb::Value::kFalseBits;
  return is_set(bit_and(tag_of(value), word(~falsy)));
}

ir::Value Code::is_exactly(const Operand& value, rb::Value immediate) {
  return equal(word_unless_float(value), bits(immediate));
}

ir::Value Code::is_fixnum(const Operand& value) {
  if (value.known == Known::Fixnum) return truth(true);
  if (value.form == Form::Truth || value.known == Known::Heap) return truth(false);
  return is_set(bit_and(tag_of(value), word(1)));
}

ir::Value Code::is_flonum(const Operand& value) {
  if (value.form == Form::Truth || value.known == Known::Fixnum || value.known == Known::Heap) {
    return truth(false);
  }
  return has_bits(tag_of(value), 3, kFlonumTag);
}

ir::Value Code::class_of_object(ir::Value object) {
  return bit_and(header_of(object), word(~rb::HeapObject::kFrozenBit));
}

ir::Value Code::new_object(ir::Value klass, size_t size) {
  const ir::Value object = allocate(image_.core(offsetof(Core, object_type)), size);
  store(klass, object, 0, Access::Dispatch);
  return object;
}

ir::Value Code::new_plain_object(ir::Value header, std::span<const ir::Value> fields) {
  const ir::Value object = address_to_word(new_object(header, field_offset(fields.size())));
  for (size_t index = 0; index < fields.size(); ++index)
    store(fields[index], object, field_offset(index), Access::Field);
  return object;
}

Operand Code::new_string(ir::Value buffer) {
  const ir::Value string = new_object(core(offsetof(Core, string_class)), sizeof(rb::String));
  store(buffer, string, offsetof(rb::String, buffer));
  return Operand::heap(address_to_word(string));
}

Operand Code::new_array(std::span<const ir::Value> elements) {
  constexpr size_t kRoomIfEmpty = 4;
  const size_t capacity = elements.empty() ? kRoomIfEmpty : (elements.size() + 1) & ~size_t{1};
  const ir::Value array = address_to_word(new_object(
      core(offsetof(Core, array_class)), sizeof(rb::Array) + capacity * sizeof(rb::Value)));
  constexpr size_t kBuffer = offsetof(rb::Array, embedded);
  store(add(array, word(kBuffer)), array, offsetof(rb::Array, buffer), Access::Extent);
  store(word(elements.size()), array, kBuffer + offsetof(rb::ArrayBuffer, extent), Access::Extent);
  store(word(capacity), array, kBuffer + offsetof(rb::ArrayBuffer, capacity));
  for (size_t index = 0; index < elements.size(); ++index) {
    store(elements[index], array, sizeof(rb::Array) + index * sizeof(rb::Value), Access::Element);
  }
  return Operand::heap(array);
}

Operand Code::load_field(ir::Value object, size_t index) {
  return Operand::field(load(object, field_offset(index), Access::Field));
}

void Code::store_field(ir::Value object, size_t index, const Operand& value) {
  store_in_heap(value, object, object, field_offset(index), Access::Field);
}

void Code::store_in_heap(const Operand& value, ir::Value object, ir::Value address, int64_t offset,
                         Access access) {
  const Operand stored = as_tagged(value);
  if (stored.known == Known::Fixnum || stored.known == Known::Immediate) {
    store(stored.word, address, offset, access);
  } else {
    store_with_barrier(stored.word, object, address, offset, access);
  }
}

std::vector<Operand> Code::load_all(ir::Value address, size_t count, Access access) {
  std::vector<Operand> values(count);
  for (size_t index = 0; index < count; ++index) {
    values[index] = Operand::tagged(load(address, index * sizeof(rb::Value), access));
  }
  return values;
}

ir::Value Code::spill(std::span<const ir::Value> words) {
  if (words.empty()) return word(0);
  const ir::Value area = scratch(words.size());
  for (size_t index = 0; index < words.size(); ++index) {
    store(words[index], area, index * sizeof(rb::Value));
  }
  return area;
}

void Code::fail(const ir::Routine& routine, std::initializer_list<ir::Value> arguments) {
  call(routine, arguments);
  mark_unreachable();
}

void Code::continue_if(ir::Value condition, ir::Block otherwise, Odds odds) {
  if (constant(condition) == 1) return;
  const ir::Block next = new_block();
  branch(condition, next, otherwise, odds);
  move_to(next);
}

// ---- Join

void Join::add(const Operand& value) {
  if (!code_.is_reachable()) return;
  const Operand used = use_ == Use::Effect      ? code_.nil()
                       : use_ == Use::Condition ? Operand::truth(code_.is_truthy(value))
                                                : value;
  paths_.push_back({code_.current_block(), used});
  code_.move_to(code_.new_block());
}

Operand Join::common_form() const {
  Operand common = paths_.front().value;
  for (const Path& path : paths_) {
    if (path.value.known != common.known) common.known = Known::Nothing;
    if (path.value.form == common.form) continue;
    if (path.value.is_unboxed() || common.is_unboxed()) {
      common.form = Form::Split;
    } else if (common.form != Form::Field) {
      common.form = path.value.form == Form::Field ? Form::Field : Form::Tagged;
    }
  }
  return common;
}

Operand Join::finish() {
  if (paths_.empty()) return code_.nil();
  Operand result = common_form();
  const std::vector<Path> paths = std::exchange(paths_, {});
  if (paths.size() == 1) {
    code_.move_to(paths.front().end);
    return result;
  }
  const ir::Block after = code_.new_block();
  std::vector<ir::Incoming> words;
  std::vector<ir::Incoming> reals;
  for (auto [end, value] : paths) {
    code_.move_to(end);
    if (value.form != result.form) {
      value = result.form == Form::Split ? code_.as_split(value) : code_.as_tagged(value);
    }
    if (value.word != nullptr) words.push_back({value.word, end});
    if (value.real != nullptr) reals.push_back({value.real, end});
    code_.jump(after);
  }
  code_.move_to(after);
  if (use_ == Use::Effect) return code_.nil();
  result.word = words.empty() ? nullptr : code_.phi(words);
  result.real = reals.empty() ? nullptr : code_.phi(reals);
  return result;
}

// ---- Shortcut

ir::Value Shortcut::require_heap(const Operand& value) {
  if (value.known == Known::Heap) return value.word;
  const ir::Value word = code_.tag_of(value);
  if (value.known != Known::Nothing) require(code_.truth(false));
  choose_if(code_.has_bits(word, 7, 0));
  require(code_.is_set(word));
  return word;
}

ir::Value Shortcut::require_instance(const Operand& value, size_t core_offset) {
  const ir::Value object = require_heap(value);
  choose_if(code_.equal(code_.class_of_object(object), code_.core(core_offset)));
  return object;
}

ir::Value Shortcut::require_unfrozen_instance(const Operand& value, size_t core_offset) {
  const ir::Value object = require_heap(value);
  choose_if(code_.equal(code_.header_of(object), code_.core(core_offset)));
  return object;
}

}  // namespace heddle::ruby
