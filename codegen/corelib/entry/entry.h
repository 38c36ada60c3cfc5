// Every function that generated code calls, apart from the runtime's.
//
// Each parameter and result is one word. Arguments come as `values` and `count`, the two words of
// rb::Args; a truth value is a Flag. A function that is `noexcept` is called without a landing pad.
#pragma once

#include "corelib/entry/image.h"
#include "corelib/object/module.h"

#if defined(__clang__)
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"  // A Value is returned in a register.
#endif

namespace rb {
struct Array;
struct Hash;
struct Mutex;
}  // namespace rb

namespace rb::entry {

using Flag = uint64_t;
// A MethodEntry or BlockEntry that also takes the token which `return` jumps to.
using ReturnableBody = Value (*)(Value self, Args args, Proc* block, void* callee, Value token);

inline Args unpack(const Value* values, uint64_t count) {
  return {values, static_cast<uint32_t>(count), (count >> 32) != 0};
}

// For a NoMemoryError: the collection that failed left pointers to all that filled the heap.
void clear_stack_after_shortage();

extern "C" {

// ---- start.cpp

[[noreturn]] void rb_main(Image* image, int argc, const char* const* argv);
void rb_poll_handler(hd_poll_event event);
// Runs `file` unless `*loaded` says that it has begun.
Value rb_require_file(MethodEntry file, Value* loaded);
[[noreturn]] void rb_raise_missing_file(String* path);

// ---- dead_stack.cpp

// Zeroes where the caller's next callees will have their frames.
void rb_clear_stack() noexcept;
// The same, as far down as the frames of a built-in method reach.
void rb_clear_near_stack() noexcept;

// ---- send.cpp. `caller` is the caller's self, or for `super` its Method.

Value rb_send(Selector* selector, Value caller, Value receiver, const Value* values, uint64_t count,
              Proc* block);
Value rb_send0(Selector* selector, Value caller, Value receiver);
Value rb_send1(Selector* selector, Value caller, Value receiver, Value first);
Value rb_send2(Selector* selector, Value caller, Value receiver, Value first, Value second);
Value rb_send3(Selector* selector, Value caller, Value receiver, Value first, Value second,
               Value third);
// rb_send with a block that may `break`.
Value rb_send_breakable(Selector* selector, Value caller, Value receiver, const Value* values,
                        uint64_t count, Proc* block);
// rb_send1 for operands that may be unboxed: a word with a flonum's tag stands for its double.
Value rb_send_unboxed(Selector* selector, Value caller, Value left, double left_real, Value right,
                      double right_real);
[[noreturn]] void rb_raise_implicit_super();
Flag rb_can_send(Selector* selector, Value caller, Value receiver);

// ---- arguments.cpp

// Fills `slots` as the shape says. `proc` is null for a method.
void rb_bind(const Shape* shape, const Value* values, uint64_t count, Proc* proc, Value* slots);
[[noreturn]] void rb_raise_arity(uint64_t count, uint64_t expected);
// Appends `keywords` (a Hash or nil) unless it is empty, and returns the `count` of the list.
uint64_t rb_close_arguments(Array* list, Hash* keywords);
const Value* rb_argument_values(Array* list) noexcept;

// ---- control.cpp

// A Proc followed by room for `captures` words.
Proc* rb_new_block(BlockEntry entry, const Signature* signature, Value self, uint64_t captures);
void rb_inherit_definee(Proc* block, const Proc* outer);
Proc* rb_to_proc(Value value);
// The same, for a program that may redefine Symbol#to_proc.
Proc* rb_send_to_proc(Value value);
// For `lambda(&block)`: raises ArgumentError unless the block is a lambda already.
void rb_require_lambda(const Proc* block);
Value* rb_new_cell(Value value);
[[noreturn]] void rb_raise_no_block();
[[noreturn]] void rb_break(Proc* block, Value value);
[[noreturn]] void rb_return(Value token, Value value);
Value rb_call_returnable(Value self, const Value* values, uint64_t count, Proc* block, void* callee,
                         ReturnableBody body);
// Ends the C++ exception that a landing pad received, and returns its payload.
Value rb_catch(void* exception) noexcept;
// `raise` in two steps: the first gives the exception, and the second unwinds with it.
Value rb_prepare_raise(const Value* values, uint64_t count);
[[noreturn]] void rb_throw(Value exception);
[[noreturn]] void rb_unwind(Value payload);
// Whether a clause that lists `matcher` (kUndef if it lists nothing) rescues the payload.
Flag rb_rescues(Value payload, Value matcher);
Flag rb_rescues_any(Value payload, Array* matchers);
Flag rb_is_exception(Value payload) noexcept;
// What `loop` returns if the payload is a StopIteration; otherwise kUndef.
Value rb_stop_loop(Value payload, Value earlier_error);
Value rb_current_error() noexcept;
void rb_restore_error(Value error) noexcept;
// These bracket the body of an `ensure`. The first returns `$!`.
Value rb_enter_ensure() noexcept;
void rb_leave_ensure() noexcept;
void rb_enter_synchronize(Mutex* mutex);
void rb_leave_synchronize(Mutex* mutex);

// ---- variables.cpp. A lexical scope that is null stands for the top level.

Value rb_get_variable(Value self, VariableSite* site);
void rb_set_variable(Value self, VariableSite* site, Value value);
Flag rb_has_variable(Value self, Value name);
[[noreturn]] void rb_raise_frozen(Value object);
Value rb_get_class_variable(const LexicalScope* scope, Value name);
void rb_set_class_variable(const LexicalScope* scope, Value name, Value value);
Flag rb_has_class_variable(const LexicalScope* scope, Value name);
Value rb_get_global(Global* global);
void rb_set_global(Global* global, Value value);
Flag rb_has_global(Global* global) noexcept;
Value rb_get_constant(const LexicalScope* scope, Value name, Value* cache);
// `cache` is null if `owner` may vary.
Value rb_get_constant_in(Value owner, Value name, Value* cache);
Flag rb_has_constant(const LexicalScope* scope, Value name);
Flag rb_has_constant_in(Value owner, Value name);
void rb_set_constant(Value owner, Value name, Value value);
Value rb_innermost_module(const LexicalScope* scope) noexcept;
Value rb_module_nesting(const LexicalScope* scope);
// A frame that reads `$~` clears the fiber's copy before a call that may match. Afterwards it takes
// the new match. It keeps `current` if there was none, or if `receiver` (unless that is kUndef) is
// no text or Regexp, so that the match can only have been made in a frame further down.
void rb_clear_match() noexcept;
Value rb_take_match(Value current, Value receiver) noexcept;
void rb_publish_match(Value match) noexcept;
// The cell of a `$~` that escaping blocks share. It belongs to the fiber that made it, and any
// other gets a copy, so that threads which run one block do not see each other's matches.
Value* rb_new_match_cell();
Value* rb_own_match_cell(Value* cell);
// $1 and $&, $`, $' and $+. `match` may be nil.
Value rb_match_group(Value match, int64_t index);
Value rb_match_before(Value match);
Value rb_match_after(Value match);
Value rb_match_last_group(Value match);

// ---- definitions.cpp

// `slots` has the instance variables that the body uses. With `is_fixed`, the compiler counts on
// them being all of the class's slots: the inherited ones, then the others in that order.
Class* rb_open_class(Value outer, Value name, Value superclass, const Value* slots, uint64_t count,
                     Flag is_fixed);
Class* rb_open_module(Value outer, Value name);
Class* rb_singleton_class(Value object);
// Puts the new lexical scope in `*cell`, and calls `body` on `module`.
Value rb_run_body(Class* module, MethodEntry body, const LexicalScope* outer,
                  const LexicalScope** cell);
// Where a `def` in `block` (or null) defines; null for a top-level one.
Class* rb_definee(const LexicalScope* scope, const Proc* block);
// As a statement of a class body or of the top level, which set the visibility.
void rb_define_method(Class* owner, Value name, MethodEntry entry, const Signature* signature);
void rb_define_public_method(Class* owner, Value name, MethodEntry entry,
                             const Signature* signature);
void rb_alias_method(Class* owner, Value new_name, Value old_name);
void rb_undefine_method(Class* owner, Value name);
Value rb_method_name(const Method* method) noexcept;

// ---- literals.cpp. A `cache` is a cell that keeps the first result.

Value rb_box_float(double number);
Value rb_big_integer(String* digits, uint64_t radix, Value* cache);
Value rb_new_string(StringBuffer* literal);
Value rb_to_s(Value value);
Value rb_interpolate(const Value* parts, uint64_t count);
// `cache` may be null.
Value rb_new_regexp(String* source, uint64_t options, Value* cache);
Value rb_new_range(Value first, Value last, Flag exclusive);
Value rb_constant_range(Value first, Value last, Flag exclusive, Value* cache);
Value rb_new_array(const Value* values, uint64_t count);
void rb_append_values(Array* array, const Value* values, uint64_t count);
void rb_append_splat(Array* array, Value splatted);
Value rb_new_hash(const Value* keys_and_values, uint64_t count);
void rb_add_pairs(Hash* hash, const Value* keys_and_values, uint64_t count);
void rb_add_double_splat(Hash* hash, Value splatted);

// ---- collections.cpp

Flag rb_is_a(Value value, Class* klass) noexcept;
Value rb_array_with_room(int64_t expected_size);
// kUndef past the end.
Value rb_array_read(Array* array, uint64_t index) noexcept;
void rb_array_push(Array* array, Value value);
Value rb_array_pop(Array* array);
Value rb_array_shift(Array* array);
Value rb_hash_get(Hash* hash, Value key);
void rb_hash_set(Hash* hash, Value key, Value value);
Flag rb_string_equal(String* left, String* right) noexcept;
void rb_string_append(String* string, String* other);
// One step of `sum`. `*lost` gathers the rounding errors, which are added at the end.
Value rb_add_to_sum(Value total, Value term, double* lost);
Flag rb_is_float(Value value) noexcept;
// The sum, or kUndef if `term` is no Integer.
Value rb_add_if_integer(Value integer, Value term);

// ---- patterns.cpp

// Fills `slots` for `a, *b, c = value`.
void rb_destructure(Value value, uint64_t before, Flag has_rest, uint64_t after, Value* slots);
// Whether `pattern === subject` for one of the patterns; if `subject` is kUndef, whether one is
// true.
Flag rb_any_matches(Array* patterns, Value subject);
// These two give nil if the value does not respond. `keys` is null if all are wanted.
Value rb_deconstruct(Value value);
Value rb_deconstruct_keys(Value value, const Value* keys, uint64_t count);
Value rb_array_at(Array* array, int64_t index) noexcept;
Value rb_array_slice(Array* array, uint64_t start, uint64_t count);
// kUndef if the key is missing.
Value rb_hash_lookup(Hash* hash, Value key);
Value rb_hash_except(Hash* hash, const Value* keys, uint64_t count);
uint64_t rb_hash_size(Hash* hash) noexcept;
[[noreturn]] void rb_raise_mismatch(Value subject, Mismatch reason, Value part, Value expected);

}  // extern "C"

}  // namespace rb::entry
