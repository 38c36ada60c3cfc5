// Heddle.census: the live objects, by class.
//
// The collector knows only a few types for all of Ruby. An object is told by its first word, which
// is a class (see object/lookalike.h); anything else is a buffer or a record of this library.
#include <algorithm>
#include <unordered_map>
#include <vector>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/heddle/module.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/object/model.h"
#include "corelib/string/string.h"
#include "heddle/stats.h"

namespace rb {
namespace {

struct Tally {
  Value key;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// Generated code allocates with a copy of traced_type.
bool may_be_object(const hd_type& type) {
  return type.name == traced_type.name || &type == &untraced_type || &type == &string_type;
}

// Where a String, an Array or a Hash keeps its contents; otherwise null.
const void* contents_of(const HeapObject* object, const Class* klass) {
  const NativeType* type = klass->instance_type;
  if (type == &native_type<String>) return static_cast<const String*>(object)->buffer;
  if (type == &native_type<Array>) return static_cast<const Array*>(object)->buffer;
  if (type == &native_type<Hash>) return static_cast<const Hash*>(object)->table;
  return nullptr;
}

// For memory that may not be an object at all. A singleton class points back at its instance, and
// is itself an instance of Class, or has a singleton class in turn.
bool has_singleton_class(const HeapObject* object) {
  constexpr unsigned kLongestChain = 16;
  for (unsigned length = 0; length < kLongestChain; ++length) {
    const Class* klass = object->klass();
    if (klass == nullptr) return false;
    const char* last_byte = reinterpret_cast<const char*>(klass) + sizeof(Class) - 1;
    if (hd_gc_object_start(last_byte) != klass || klass->attached.as_heap() != object) return false;
    if (klass->klass() == cClass) return true;
    object = klass;
  }
  return false;
}

class Census {
 public:
  explicit Census(const ValueBuffer& classes) {
    tallies_.reserve(classes.size() + 1);
    for (const Value klass : classes) by_class_[as<Class>(klass)] = &tallies_.emplace_back(klass);
  }

  // During the pause.
  void count(void* memory, const hd_type* type, size_t size) {
    const auto* object = static_cast<const HeapObject*>(memory);
    Tally* tally = may_be_object(*type) ? tally_for(object) : nullptr;
    if (tally == nullptr) {
      records_.push_back({memory, size});
      return;
    }
    ++tally->count;
    tally->bytes += size;
    const void* contents = hd_gc_object_start(contents_of(object, as<Class>(tally->key)));
    if (contents != nullptr && contents != memory) owners_.try_emplace(contents, tally);
  }

  // The largest first. Contents count towards one of the objects that share them.
  std::vector<Tally> finish(Value key_of_the_rest) && {
    Tally rest{key_of_the_rest};
    for (const auto [start, size] : records_) {
      const auto owner = owners_.find(start);
      if (owner == owners_.end()) ++rest.count;
      (owner != owners_.end() ? *owner->second : rest).bytes += size;
    }
    tallies_.push_back(rest);
    std::erase_if(tallies_, [](const Tally& tally) { return tally.count == 0; });
    std::ranges::sort(tallies_, std::greater(), &Tally::bytes);
    return std::move(tallies_);
  }

 private:
  struct Record {
    const void* start;
    size_t size;
  };

  // The first word is not followed until it is known to be a class.
  Tally* tally_for(const HeapObject* object) {
    const Class* klass = object->klass();
    if (!by_class_.contains(klass) && has_singleton_class(object)) {
      while (klass != nullptr && klass->is_singleton) klass = klass->superclass;
    }
    const auto found = by_class_.find(klass);
    return found != by_class_.end() ? found->second : nullptr;
  }

  std::vector<Tally> tallies_;
  std::unordered_map<const Class*, Tally*> by_class_;
  std::vector<Record> records_;
  std::unordered_map<const void*, Tally*> owners_;
};

Hash* heddle_census(Value) {
  ValueBuffer classes;  // It also keeps them alive.
  classes.push(cBasicObject);
  for (size_t i = 0; i < classes.size(); ++i) direct_subclasses(as<Class>(classes[i]), classes);

  Census census(classes);
  hd_heap_walk([](void* object, const hd_type* type, size_t size,
                  void* data) { static_cast<Census*>(data)->count(object, type, size); },
               &census);

  Hash* result = new_hash();
  for (const Tally& tally : std::move(census).finish("internal"_sym)) {
    const Value figures[] = {"count"_sym, integer_from_unsigned(tally.count), "bytes"_sym,
                             integer_from_unsigned(tally.bytes)};
    hash_set(result, tally.key, hash_from(figures, std::size(figures)));
  }
  hd_keep_alive(classes.data());
  return result;
}

}  // namespace

void define_census(Class* heddle) { def_singleton(heddle, "census", heddle_census); }

}  // namespace rb
