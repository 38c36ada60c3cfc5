// ENV. Its methods that only read are those of a Hash with the same contents.
#include <unistd.h>

#include <cstdlib>
#include <ctime>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// The C library's environment is not safe for threads; here the model lock guards it.

Value env_get(Value, Value name) {
  const char* key = string_cstr(to_str(name));
  const ModelLock lock;
  const char* value = std::getenv(key);
  return value != nullptr ? freeze(string_new(value)) : kNil;
}

Value env_set(Value, Value name, Value value) {
  const char* key = string_cstr(to_str(name));
  const char* text = value.is_nil() ? nullptr : string_cstr(to_str(value));
  int error = 0;
  {
    const ModelLock lock;
    if (text == nullptr) {
      unsetenv(key);
    } else if (setenv(key, text, 1) != 0) {
      error = HD_ERRNO;
    }
    if (std::string_view(key) == "TZ") tzset();
  }
  if (error != 0) {
    TextBuffer call;
    call << "setenv(" << key << ')';
    raise_errno(error, call.c_str());
  }
  return value;
}

Hash* snapshot() {
  ValueBuffer pairs;
  {
    const ModelLock lock;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const size_t equals = text.find('=');
      if (equals == std::string_view::npos) continue;
      pairs.push(freeze(string_new(text.substr(0, equals))));
      pairs.push(freeze(string_new(text.substr(equals + 1))));
    }
  }
  return hash_from(pairs.data(), pairs.size());
}

Value env_fetch(Value self, Value name, Optional fallback, Block block) {
  const Value value = env_get(self, name);
  if (!value.is_nil()) return value;
  if (block) return block(name);
  if (!fallback.given()) raise_key_error(self, name);
  return *fallback;
}

Value env_delete(Value self, Value name, Block block) {
  const Value value = env_get(self, name);
  env_set(self, name, kNil);
  return value.is_nil() && block ? block(name) : value;
}

// Runs the Hash method of the same name on a snapshot, and writes back what it has changed.
Value delegate_to_hash(Value self, Args args, Proc* block, const Method* method) {
  Hash* before = snapshot();
  Hash* after = hash_dup(before);
  const Value result = send_args(after, method->name, args, block);
  for (const auto [name, value] : HashEntries(before)) {
    if (!hash_has(after, name)) env_set(self, name, kNil);
  }
  for (const auto [name, value] : HashEntries(after)) {
    if (hash_lookup(before, name) != value) env_set(self, name, value);
  }
  return result == after && method->name != "to_h"_sym ? self : result;
}

}  // namespace

void init_env() {
  const Value env = allocate_plain(cObject);
  define_const(cObject, "ENV", env);
  Class* klass = singleton_class_of(env);
  include_module(klass, mEnumerable);
  def(klass, "[]", env_get);
  def(klass, {"[]=", "store"}, env_set);
  def(klass, "fetch", env_fetch);
  def(klass, "delete", env_delete);
  def(klass, {"key?", "has_key?", "include?", "member?"},
      [](Value self, Value name) { return !env_get(self, name).is_nil(); });
  def(klass, "to_hash", [](Value) { return snapshot(); });
  def(klass, "to_s", [](Value) { return string_new("ENV"); });
  for (const char* name :
       {"assoc",   "clear",   "delete_if", "each",    "each_key", "each_pair",  "each_value",
        "empty?",  "except",  "filter",    "filter!", "inspect",  "has_value?", "invert",
        "keep_if", "key",     "keys",      "length",  "merge!",   "rassoc",     "reject",
        "reject!", "replace", "select",    "select!", "shift",    "size",       "slice",
        "to_a",    "to_h",    "update",    "value?",  "values",   "values_at"}) {
    binding::add_native(klass, name, binding::Placement::kPublic, delegate_to_hash, nullptr, -1);
  }
}

}  // namespace rb
