// Hashing and comparing the keys that can equal other objects than themselves.
#include "corelib/hash/keys.h"

#include "corelib/array/methods.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

uint8_t array_methods_redefined;

bool is_plain_array(const Class* klass) {
  return klass == cArray && load(array_methods_redefined) == 0;
}

}  // namespace

// An instance of a subclass must hash as a plain String or Array does, unless it says otherwise.
uint64_t heap_key_hash(Value key) {
  if (!key.is_heap()) return 0;
  Class* klass = key.as_heap()->klass();
  if (klass == cString || (is<String>(key) && is_builtin(klass, "hash"_sym))) {
    return string_hash(as<String>(key));
  }
  if (is_plain_array(klass) || (is<Array>(key) && is_builtin(klass, "hash"_sym))) {
    return array_hash(as<Array>(key));
  }
  return hash_word(hash_of(key));
}

bool same_heap_key(Value key, Value other) {
  if (!key.is_heap()) return is_float_zero(other);
  const Class* klass = key.as_heap()->klass();
  if (klass == cString) {
    return is<String>(other) && string_equal(as<String>(key), as<String>(other));
  }
  if (is_plain_array(klass)) return is<Array>(other) && array_eql(as<Array>(key), as<Array>(other));
  return eql(key, other);
}

void watch_key_methods() {
  watch_method(cArray, "hash"_sym, &array_methods_redefined);
  watch_method(cArray, "eql?"_sym, &array_methods_redefined);
}

}  // namespace rb
