// The static data of a compiled program. The compiler writes these records as rows of words, and
// rb_main completes them before the program starts.
#pragma once

#include "corelib/object/call.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb::entry {

template <class T>
struct Table {
  T* items;
  uint64_t count;

  T* begin() const { return items; }
  T* end() const { return items + count; }
};

enum class CallKind : uint64_t {
  kPublic,      // receiver.name
  kSelf,        // name() or self.name, which may be private
  kIdentifier,  // The same, but written like a variable.
  kSuper,
};

enum class GuardKind : uint64_t {
  kMethod,       // The call runs the compiled method `entry`.
  kMethodOfOne,  // The same, for a receiver that has a singleton class.
  kReader,       // It returns inline slot `slot`.
  kWriter,       // It assigns inline slot `slot`.
  kNew,          // It makes a plain object of `slot` slots, whose `initialize` is `entry`.
  kNewBare,      // The same, with the `initialize` of BasicObject.
  kNewRecord,    // It makes a Struct or Data that has `slot` members and no other slots.
};

// Stands for the class of a Guard or VariableSite while one thread fills it in.
inline constexpr uintptr_t kClaimed = 8;
// Marks a Guard as vacant. With this bit set, an aligned word is neither an address nor a value.
inline constexpr uintptr_t kVacant = uintptr_t{1} << 56;

// A class for which a call does what the compiler expected. Generated code compares `klass` with
// the receiver's class (for `new` and kMethodOfOne, with the receiver) and then takes its shortcut.
// Calls that take the long way fill guards in; a change of method spoils the top byte of `klass`.
struct Guard {
  uintptr_t klass;
  const Method* method;  // Written before `klass`.
  Guard* next;           // Of the same selector.
  uint64_t selector;     // An index in Image::selectors.
  GuardKind kind;
  MethodEntry entry;
  int64_t slot;
};

// What the calls of one name and kind have in common.
struct Selector {
  Value name;  // The compiler writes an index in Image::symbols.
  CallKind kind;
  const Resolution* cached;
  Guard* guards;
};

// How arguments are bound to the parameters of a method or block. They fill a row of slots in the
// order required, optional, rest, post, keywords, keyword rest; kUndef asks for the default.
struct Shape {
  struct Keyword {
    const Value* name;
    uint64_t is_required;
  };

  uint64_t required;
  uint64_t optional;
  uint64_t has_rest;
  uint64_t post;
  uint64_t has_keyword_rest;
  uint64_t rejects_keywords;
  uint64_t spreads_array;  // A proc takes a lone Array argument apart.
  uint64_t keyword_count;  // That many Keywords follow.

  Table<const Keyword> keywords() const {
    return {reinterpret_cast<const Keyword*>(this + 1), keyword_count};
  }
};

// A cache for an instance variable whose place the compiler does not know. It is filled once.
struct VariableSite {
  Value name;  // The compiler writes an index in Image::symbols.
  uintptr_t klass;
  intptr_t offset;  // From any instance of `klass` to its variable; written before `klass`.
};

// The buffer that the strings of one ASCII character share.
struct Character {
  StringBuffer buffer;
  char byte;
};
inline constexpr size_t kCharacterCount = 128;

// The parts of the core library that inlined code refers to.
struct Core {
  Class* object_class;
  Class* array_class;
  Class* hash_class;
  Class* string_class;
  Class* proc_class;
  Class* mutex_class;
  const bool* threads_exist;
  const Character* characters;
  hd_type object_type;
};

struct Image {
  const char* names;
  Table<Value> symbols;  // The compiler writes `offset << 32 | length`, in `names`.
  Table<Selector> selectors;
  Table<Guard> guards;
  Table<VariableSite> variable_sites;
  Table<Value> cells;      // Caches and lexical scopes; they start as kUndef.
  Table<Global*> globals;  // The compiler writes indices in `symbols`.
  Table<String> strings;   // Frozen literals, without their headers.
  Core* core;
  MethodEntry top_level;
  const char* path;    // Of the main file.
  StringBuffer* data;  // What follows __END__, or null.
};

// Why a value did not match the only pattern that it was given.
enum class Mismatch : uint64_t {
  kUnexplained,
  kValue,
  kGuard,
  kNoDeconstruct,
  kNoDeconstructKeys,
  kLength,
  kLeastLength,
  kNotFound,
  kMissingKey,
  kExtraKeys,
  kNotEmpty,
};

}  // namespace rb::entry
