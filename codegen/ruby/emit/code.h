// Ruby values in generated code: their forms, the tests on them, and the joining of paths.
#pragma once

#include "ruby/emit/image.h"
#include "ruby/emit/routine.h"
#include "ruby/ir/builder.h"

namespace heddle::ruby {

using ir::Access;
using ir::Odds;
using ir::Relation;

// A Ruby value, in whichever form was cheapest to make.
struct Operand {
  enum class Form {
    Tagged,  // `word` is an rb::Value
    Field,   // like Tagged, but kUndef stands for nil
    Truth,   // `word` is a truth value, for true or false
    Real,    // `real` is a Float's value
    Split,   // like Real if `word` has a flonum's tag, whatever its other bits; else like Tagged
  };
  // What is certain about a Tagged one.
  enum class Known {
    Nothing,
    Fixnum,
    Immediate,  // nil, true, false or a symbol
    Heap,
  };

  Form form = Form::Tagged;
  ir::Value word = nullptr;
  ir::Value real = nullptr;
  Known known = Known::Nothing;

  static Operand tagged(ir::Value word, Known known = Known::Nothing) {
    return {Form::Tagged, word, nullptr, known};
  }
  static Operand fixnum(ir::Value word) { return tagged(word, Known::Fixnum); }
  static Operand heap(ir::Value word) { return tagged(word, Known::Heap); }
  static Operand field(ir::Value word) { return {Form::Field, word}; }
  static Operand truth(ir::Value condition) { return {Form::Truth, condition}; }
  static Operand of_real(ir::Value real) { return {Form::Real, nullptr, real}; }

  bool is_unboxed() const { return form == Form::Real || form == Form::Split; }
  // The integer, if it is a constant fixnum.
  std::optional<int64_t> constant_integer() const;
};

// What an expression's value is wanted for.
enum class Use { Value, Condition, Effect };

class Code : public ir::Builder {
 public:
  Code(Image& image, ir::Function function, const ir::FrameLabel& label)
      : ir::Builder(image.module(), function, label), image_(image) {}

  Image& image() const { return image_; }
  const Facts& facts() const { return image_.facts(); }

  // ---- Constants
  ir::Value bits(rb::Value value) const { return word(value.bits); }
  Operand literal(rb::Value value) const;
  Operand nil() const { return literal(rb::kNil); }
  ir::Value symbol(Name name) { return load(image_.symbol(name), 0, Access::Fixed); }
  // A pointer in rb::entry::Core.
  ir::Value core(size_t offset) { return load(image_.core(offset), 0, Access::Fixed); }

  // ---- Changes of form. Making a Float tagged may allocate.
  ir::Value tagged(const Operand& value);
  std::vector<ir::Value> tagged(std::span<const Operand> values);
  Operand as_tagged(const Operand& value);
  Operand as_split(const Operand& value);
  Operand from_integer(ir::Value integer);  // which must fit
  ir::Value integer_of(const Operand& fixnum);
  ir::Value real_of(const Operand& flonum);
  // A word whose tag tells what the value is, and which is right for a fixnum or an object.
  ir::Value tag_of(const Operand& value);
  // A word that is right unless the value is a Float, and then has a flonum's tag.
  ir::Value word_unless_float(const Operand& value);

  // ---- Tests
  ir::Value is_truthy(const Operand& value);
  ir::Value is_exactly(const Operand& value, rb::Value immediate);
  ir::Value is_undef(ir::Value value) { return equal(value, bits(rb::kUndef)); }
  ir::Value is_set(ir::Value flag) { return differ(flag, word(0)); }
  ir::Value is_fixnum(const Operand& value);
  ir::Value is_flonum(const Operand& value);  // or any Float that is unboxed
  ir::Value has_bits(ir::Value value, int64_t mask, int64_t expected);
  ir::Value both(ir::Value left, ir::Value right);

  // ---- Objects
  ir::Value header_of(ir::Value object) { return load(object, 0, Access::Dispatch); }
  ir::Value class_of_object(ir::Value object);
  ir::Value new_object(ir::Value klass, size_t size);
  ir::Value new_plain_object(ir::Value header, std::span<const ir::Value> fields);
  Operand new_string(ir::Value buffer);
  Operand new_array(std::span<const ir::Value> elements);
  Operand load_field(ir::Value object, size_t index);
  void store_field(ir::Value object, size_t index, const Operand& value);
  // With the write barrier, unless the value is certainly no pointer.
  void store_in_heap(const Operand& value, ir::Value object, ir::Value address, int64_t offset,
                     Access access);
  std::vector<Operand> load_all(ir::Value address, size_t count, Access access = Access::Plain);
  // Puts the words in the scratch area, and returns its address.
  ir::Value spill(std::span<const ir::Value> words);

  // ---- Control
  // Calls a routine that does not return.
  void fail(const ir::Routine& routine, std::initializer_list<ir::Value> arguments);
  // Goes on if the condition holds, and otherwise jumps.
  void continue_if(ir::Value condition, ir::Block otherwise, Odds odds = Odds::Unknown);
  template <class Body>
  void when(ir::Value condition, Odds odds, const Body& body) {
    if (constant(condition) == 0) return;
    const ir::Block after = new_block();
    continue_if(condition, after, odds);
    body();
    jump(after);
    move_to(after);
  }
  // `usual` if the condition holds, and otherwise the word that `rare` makes.
  template <class Rare>
  ir::Value unless_rare(ir::Value is_usual, ir::Value usual, const Rare& rare);

 private:
  ir::Value box(ir::Value real);

  Image& image_;
};

// The point where several paths meet, each with a value. The result has the cheapest form that
// suits them all.
class Join {
 public:
  Join(Code& code, Use use) : code_(code), use_(use) {}

  Use use() const { return use_; }
  // Ends the current path.
  void add(const Operand& value);
  // Goes on after all the paths. More may then be added, for another meeting.
  Operand finish();

 private:
  struct Path {
    ir::Block end;
    Operand value;
  };

  Operand common_form() const;

  Code& code_;
  Use use_;
  std::vector<Path> paths_;
};

// One guarded way to a Join. If a requirement fails, control goes to the code that follows it.
class Shortcut {
 public:
  // `odds` says how likely it is that this is the shortcut to be chosen.
  Shortcut(Code& code, Join& join, Odds odds = Odds::Likely)
      : code_(code), join_(join), next_(code.new_block()), odds_(odds) {}

  // A test that chooses between shortcuts, and one that only rules out rare cases.
  void choose_if(ir::Value condition) { code_.continue_if(condition, next_, odds_); }
  void require(ir::Value condition) { code_.continue_if(condition, next_, Odds::Likely); }
  // These return the value as a word.
  ir::Value require_heap(const Operand& value);
  // Of exactly the class at that offset in rb::entry::Core.
  ir::Value require_instance(const Operand& value, size_t core_offset);
  ir::Value require_unfrozen_instance(const Operand& value, size_t core_offset);

  ir::Block next() const { return next_; }
  void finish(const Operand& result) {
    join_.add(result);
    code_.move_to(next_);
  }

 private:
  Code& code_;
  Join& join_;
  ir::Block next_;
  Odds odds_;
};

template <class Rare>
ir::Value Code::unless_rare(ir::Value is_usual, ir::Value usual, const Rare& rare) {
  if (constant(is_usual) == 1) return usual;
  Join join(*this, Use::Value);
  Shortcut common(*this, join);
  common.require(is_usual);
  common.finish(Operand::tagged(usual));
  join.add(Operand::tagged(rare()));
  return join.finish().word;
}

}  // namespace heddle::ruby
