// What Struct and Data share. An instance is a plain object whose members are consecutive inline
// slots, named by the members' symbols.
#pragma once

#include "corelib/kernel/kernel.h"

namespace rb {

struct Array;
struct Hash;

struct RecordLayout {
  FixedList<Value>* members;
  size_t first_slot;
  Value keyword_init;  // Of a Struct: true, false, or nil for either way.

  size_t size() const { return members->size; }
  Value member(size_t index) const { return members->begin()[index]; }
  // Of the member with this name or offset; -1 if there is none.
  int64_t index_of(Value key) const;
};

// A new subclass of `parent` with the members, their readers, and `members` on the class.
Class* new_record_class(Class* parent, Args names, Value keyword_init);

// Raises TypeError for an instance of a class that has no members defined.
const RecordLayout& record_layout_of(const Class* klass);

// An instance, with its layout.
class Record {
 public:
  explicit Record(Value self)
      : layout_(record_layout_of(class_of(self))), object_(as<Object>(self)) {}

  const RecordLayout& layout() const { return layout_; }
  size_t size() const { return layout_.size(); }
  Value get(size_t index) const {
    const Value value = load(object_->slots()[layout_.first_slot + index]);
    return value.is_undef() ? kNil : value;
  }
  void set(size_t index, Value value) const {
    check_frozen(object_);
    store(object_, object_->slots()[layout_.first_slot + index], value);
  }
  Array* to_array() const;
  Hash* to_hash(Block block = {}) const;

 private:
  const RecordLayout& layout_;
  Object* object_;
};

// `==`, `eql?`, `hash`, `inspect`, `members`, `to_h` and the methods for pattern matching.
void define_record_methods(Class* klass);

}  // namespace rb
