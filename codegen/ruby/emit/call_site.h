// A call whose operands have been evaluated, and the shortcuts that may stand in for it.
#pragma once

#include "ruby/emit/code.h"

namespace heddle::ruby {

// A value, and what it was predicted to be.
struct Argument {
  Operand value;
  Type type;
  const ast::Node* node = nullptr;  // if it was written as such
};

struct ArgumentList {
  // The two words of rb::Args.
  struct Packed {
    ir::Value values;
    ir::Value count;
  };

  std::vector<Argument> positional;
  std::vector<std::pair<Name, Operand>> keywords;
  std::optional<Packed> spread;  // if there were splats, this has everything

  bool is_plain() const { return keywords.empty() && !spread; }
  // It uses the scratch area, so the call must follow at once.
  Packed pack(Code& code) const;
};

struct CallSite {
  Name name;
  CallKind kind = CallKind::kPublic;
  Argument receiver;
  ArgumentList arguments;
  ir::Value block = nullptr;  // a Proc or nil; null if none was written
  bool block_breaks = false;

  // Calls that are likely to see different classes get different selectors.
  SelectorKey selector() const;
  size_t arity() const { return arguments.positional.size(); }
  const Argument& argument(size_t index) const { return arguments.positional[index]; }
};

// Each of these adds to `result` the guarded shortcuts that it has for the call, and leaves the
// code at the point where all their guards have failed. They return whether the predictions say
// that this point is seldom reached.

// Integer, Float and Math.
bool emit_number_shortcuts(Code& code, const CallSite& site, Join& result);
// Array, Hash, String, Proc, and what all objects have.
bool emit_object_shortcuts(Code& code, const CallSite& site, Join& result);
// The program's own methods and attributes, and `new`. `caller` is where the call is.
bool emit_direct_calls(Code& code, const CallSite& site, const ScopeFacts& caller, Join& result);

// Whatever method the selector has cached.
bool emit_cached_call(Code& code, const CallSite& site, Join& result);

// Whether `literal.test(value)` asks if the literal holds the value, and has this shortcut.
bool is_literal_set(const ast::Node& literal, Name test, const Facts& facts);
void emit_literal_set_test(Code& code, const ast::Node& literal, const Operand& value,
                           Join& result);

// The comparison that an operator stands for.
std::optional<Relation> relation_named(Name name);

// The elements of an Array, at one moment.
struct ArrayView {
  ArrayView(Code& code, ir::Value array);
  ir::Value slot_of(Code& code, ir::Value index) const;
  ir::Value address_of(Code& code, ir::Value index) const;
  ir::Value load(Code& code, ir::Value index) const;

  ir::Value buffer;
  ir::Value extent;
  ir::Value size;
};

// The bytes of a String, at one moment.
struct StringView {
  StringView(Code& code, ir::Value string);
  ir::Value is_ascii(Code& code) const;
  ir::Value byte(Code& code, ir::Value index) const;
  // Of a string of length 1, which is too short to borrow its bytes.
  ir::Value only_byte(Code& code) const;

  ir::Value buffer;
  ir::Value state;
  ir::Value length;
};

// Whether other threads can reach an object.
enum class Sharing { None, Possible };

Operand emit_proc_call(Code& code, ir::Value proc, const ArgumentList& arguments);
// The address of the elements of an Array that has at least `count`.
Operand require_elements(Code& code, Shortcut& path, const Operand& value, size_t count);
// `array << value`, for an Array that is not frozen.
void emit_push(Code& code, ir::Value array, const Operand& value, Sharing sharing);
// The double that a Float or a fixnum stands for; with `is_exact`, only if no digit is lost. If
// `float_otherwise` is given, one of the two must be a Float.
ir::Value require_real(Code& code, Shortcut& path, const Argument& number,
                       const Operand* float_otherwise, bool is_exact);

}  // namespace heddle::ruby
