// Appends instructions to one function. Operations on constants fold, and code that follows a jump
// is dropped.
#pragma once

#include <initializer_list>
#include <optional>

#include "ruby/ir/module.h"

namespace heddle::ruby::ir {

// Words are signed, except for Below. Of doubles, only NotEqual holds for NaN.
enum class Relation { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Below };
enum class Arithmetic { Add, Subtract, Multiply, Divide, Remainder };
enum class RealFunction { Negate, Absolute, SquareRoot, Floor, Ceiling, Round };

// What an access touches. Another thread may write the kinds from Shared on, so they are read and
// written whole; a poll may run any code, so every loop that has one reads them afresh. The kinds
// after Shared do not overlap each other.
enum class Access {
  Plain,
  Fixed,    // it does not change once the program has started
  Ordered,  // it happens exactly as written
  Shared,
  Dispatch,  // an object's header, or a guard
  Field,     // an instance variable, or a captured variable's cell
  Element,
  Extent,  // an array's buffer and size
};

enum class Odds { Unknown, Likely, Unlikely };

struct Checked {
  Value result;
  Value overflowed;
};

struct Incoming {
  Value value;
  Block block;
};

class Builder {
 public:
  Builder(Module& module, Function function, const FrameLabel& label);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  // Ends the function, and removes the blocks that nothing reaches.
  ~Builder();

  Function function() const;
  Value parameter(size_t index) const;
  Value word(int64_t number) const { return module_.word(number); }
  Value real(double number) const { return module_.real(number); }
  Value truth(bool condition) const { return module_.truth(condition); }
  // The value of a constant word, or of a constant truth value as 0 or 1.
  static std::optional<int64_t> constant(Value value);

  // ---- Where backtraces say that the code is. Line 0 hides the frame.
  Location location() const;
  void set_location(Location location);
  void set_line(uint32_t line);
  // Adds a frame below the present one, until the location is set back.
  void enter_inlined(const FrameLabel& label);

  // ---- Control flow
  Block new_block();
  Block current_block() const;
  void move_to(Block block);
  bool is_reachable() const;
  void jump(Block target);
  void branch(Value condition, Block if_true, Block if_false, Odds odds = Odds::Unknown);
  void return_value(Value value);
  void mark_unreachable();
  Value phi(std::span<const Incoming> incoming);

  // ---- Calls. They unwind to the landing pad, or if that is null, to the caller.
  Value call(const Routine& routine, std::initializer_list<Value> arguments);
  Value call(Value function, std::span<const Value> arguments);
  // Says that the path which leads to this call is seldom taken.
  static void mark_cold(Value call);
  static void forbid_inlining(Value call);
  Block landing_pad() const;
  void set_landing_pad(Block pad);
  // Tells the safepoint pass which pad is in force; needed wherever paths from other pads join.
  void restate_landing_pad();
  // Starts the code of `pad`, and returns the C++ exception.
  Value begin_landing_pad(Block pad);

  // ---- Memory. Offsets and strides are in bytes.
  Value new_slot(Type type);
  Value new_slots(size_t words);
  // Room for `words`, shared by the whole function: fill it just before the call that reads it.
  Value scratch(size_t words);
  // Zeroes that room, if it has been asked for or a landing pad has begun since the last time.
  void clear_scratch();
  // Has the back end zero the function's registers and spill slots as their values die.
  void clear_dead_values();
  Value element(Value address, Value index, size_t stride);
  Value load(Value address, int64_t offset = 0, Access access = Access::Plain);
  Value load_real(Value address);
  Value load_byte(Value address, int64_t offset, Access access = Access::Plain);
  Value load_half(Value address, int64_t offset);  // 32 bits, unsigned
  void store(Value value, Value address, int64_t offset = 0, Access access = Access::Plain);
  void store_byte(Value value, Value address, int64_t offset);
  // hd_alloc and hd_store.
  Value allocate(Value type, size_t size);
  void store_with_barrier(Value value, Value object, Value address, int64_t offset, Access access);

  // ---- Arithmetic, on two words or two doubles. Division truncates.
  Value compute(Arithmetic operation, Value left, Value right);
  Value add(Value left, Value right) { return compute(Arithmetic::Add, left, right); }
  Value subtract(Value left, Value right) { return compute(Arithmetic::Subtract, left, right); }
  Checked compute_checked(Arithmetic operation, Value left, Value right);
  Value apply(RealFunction function, Value real);
  Value compare(Relation relation, Value left, Value right);
  Value equal(Value left, Value right) { return compare(Relation::Equal, left, right); }
  Value differ(Value left, Value right) { return compare(Relation::NotEqual, left, right); }
  Value select(Value condition, Value if_true, Value if_false);

  // ---- Bits, of words or truth values
  Value bit_and(Value left, Value right);
  Value bit_or(Value left, Value right);
  Value bit_xor(Value left, Value right);
  Value bit_not(Value value);
  Value shift_left(Value value, Value count);
  Value shift_left_exactly(Value value, int count);  // no significant bit is lost
  Value shift_right(Value value, Value count);       // keeps the sign
  Value shift_right_unsigned(Value value, int count);
  Value rotate_left(Value value, int count);

  // ---- Conversions
  Value address_to_word(Value address);
  Value word_to_real(Value word);
  Value real_to_word(Value real);  // it must be in range
  Value real_from_bits(Value word);
  Value bits_of_real(Value real);

 private:
  struct State;

  Module& module_;
  std::unique_ptr<State> state_;
};

}  // namespace heddle::ruby::ir
