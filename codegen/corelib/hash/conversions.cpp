// Making hashes from other things, turning them into other things, and comparing them.
#include <cinttypes>

#include "corelib/array/storage.h"
#include "corelib/enumerable/order.h"
#include "corelib/hash/keys.h"
#include "corelib/hash/methods.h"
#include "corelib/object/define.h"
#include "corelib/string/builder.h"
#include "corelib/string/escape.h"

namespace rb {
namespace {

void store_rows(Hash* hash, Array* rows) {
  size_t index = 0;
  array_each(rows, [&](Value element) {
    Array* row = try_to_ary(element);
    if (row == nullptr) {
      raise(eArgumentError, "wrong element type %s at %zu (expected array)",
            element.is_nil() ? "nil" : class_name_of(element), index);
    }
    if (row->empty() || row->size() > 2) {
      raise(eArgumentError, "invalid number of elements (%zu for 1..2)", row->size());
    }
    hash_set(hash, array_at(row, 0), array_at(row, 1));
    ++index;
  });
}

// Hash[...]
Hash* construct(Value klass, Args args) {
  auto* hash = allocate<Hash>(as<Class>(klass));
  if (args.size() == 1) {
    if (Hash* original = try_to_hash(args[0])) {
      hash_update(hash, original);
      return hash;
    }
    if (Array* rows = try_to_ary(args[0])) {
      store_rows(hash, rows);
      return hash;
    }
  }
  if (args.size() % 2 != 0) raise(eArgumentError, "odd number of arguments for Hash");
  for (size_t i = 0; i < args.size(); i += 2) hash_set(hash, args[i], args[i + 1]);
  return hash;
}

Hash* kernel_hash(Value, Value value) {
  if (value.is_nil()) return new_hash();
  if (Hash* hash = try_to_hash(value)) return hash;
  if (is<Array>(value) && as<Array>(value)->empty()) return new_hash();
  raise(eTypeError, "can't convert %s into Hash", class_name_of(value));
}

void append_key(StringBuilder& out, Value key) {
  if (!key.is_symbol()) {
    out.append_inspect(key);
    out.append(" => ");
    return;
  }
  String* name = symbol_to_string(key);
  out.append(is_plain_symbol_key(symbol_name(key)) ? name : string_inspect(name));
  out.append(": ");
}

Value inspect_hash(Hash* self) {
  const Value text = guard_recursion("inspect"_sym, self, kNil, [&]() -> Value {
    StringBuilder out;
    out.append('{');
    std::string_view separator;
    for (const auto [key, value] : HashEntries(self)) {
      out.append(separator);
      separator = ", ";
      append_key(out, key);
      out.append_inspect(value);
    }
    out.append('}');
    return out.finish();
  });
  return text.is_undef() ? string_new("{...}") : text;
}

Array* to_a(Hash* self) {
  Array* pairs = new_array(hash_size(self));
  for (const auto [key, value] : HashEntries(self)) array_append(pairs, array_of(key, value));
  return pairs;
}

// Whether each entry of `part` is in `whole` too.
bool is_contained(Hash* part, Hash* whole, bool (*same)(Value, Value)) {
  if (hash_size(part) > hash_size(whole)) return false;
  for (const auto [key, value] : HashEntries(part)) {
    const Value counterpart = hash_lookup(whole, key);
    if (counterpart.is_undef() || !same(value, counterpart)) return false;
  }
  return true;
}

bool is_proper_part(Hash* part, Hash* whole) {
  return hash_size(part) < hash_size(whole) && is_contained(part, whole, same_value);
}

// Hash#== and #eql?, which `operation` names.
bool same_entries(Hash* self, Value other, Value operation, bool (*same)(Value, Value)) {
  if (other == self) return true;
  if (!is<Hash>(other)) {
    return responds_to(other, "to_hash"_sym) && send(other, operation, self).truthy();
  }
  Hash* right = as<Hash>(other);
  if (hash_size(self) != hash_size(right)) return false;
  if (hash_size(self) > 0 && self->by_identity != right->by_identity) return false;
  const auto compare = [&] { return boolean(is_contained(self, right, same)); };
  return guard_recursion(operation, self, right, compare) != kFalse;
}

// A sum, since the order of the entries must not matter.
Value hash_code(Hash* self) {
  uint64_t sum = hash_size(self);
  guard_recursion("hash"_sym, self, kNil, [&] {
    for (const auto [key, value] : HashEntries(self)) {
      sum += hash_combine(key_hash(key), key_hash(value));
    }
    return kNil;
  });
  return hash_result(hash_word(sum));
}

Proc* lookup_proc(Hash* self) {
  const auto body = [self](Args args, Block) {
    check_arity(args.size(), 1, 1);
    return hash_get(self, args[0]);
  };
  return make_proc(body, 1, true);
}

}  // namespace

Hash* to_hash(Value value) {
  return as<Hash>(is<Hash>(value) ? value : convert(value, cHash, "to_hash"_sym));
}

Hash* try_to_hash(Value value) {
  return as<Hash>(is<Hash>(value) ? value : try_convert(value, cHash, "to_hash"_sym));
}

void hash_store_pair(Hash* hash, Value pair, int64_t array_index) {
  Array* row = try_to_ary(pair);
  if (row != nullptr && row->size() == 2) return hash_set(hash, array_at(row, 0), array_at(row, 1));
  if (array_index < 0) {
    if (row == nullptr) {
      raise(eTypeError, "wrong element type %s (expected array)", class_name_of(pair));
    }
    raise(eArgumentError, "element has wrong array length (expected 2, was %zu)", row->size());
  }
  if (row == nullptr) {
    raise(eTypeError, "wrong element type %s at %" PRId64 " (expected array)", class_name_of(pair),
          array_index);
  }
  raise(eArgumentError, "wrong array length at %" PRId64 " (expected 2, was %zu)", array_index,
        row->size());
}

void define_hash_conversions() {
  def_singleton(cHash, "[]", construct);
  def_singleton(cHash, "try_convert", [](Value, Value value) { return try_to_hash(value); });
  def_module_function(mKernel, "Hash", kernel_hash);

  def(cHash, {"inspect", "to_s"}, inspect_hash);
  def(cHash, "to_a", to_a);
  def(cHash, "to_hash", [](Hash* self) { return self; });
  def(cHash, "deconstruct_keys", [](Hash* self, Value) { return self; });
  def(cHash, "to_proc", lookup_proc);
  def(cHash, "flatten", [](Hash* self, Optional depth) {
    return send(to_a(self), "flatten"_sym, depth.given() ? to_int(*depth) : fixnum(1));
  });
  def(cHash, "invert", [](Hash* self) {
    Hash* inverse = new_hash(hash_size(self));
    for (const auto [key, value] : HashEntries(self)) hash_set(inverse, value, key);
    return inverse;
  });

  def(cHash, "==", [](Hash* self, Value other) {
    return same_entries(self, other, "=="_sym, same_value);
  });
  def(cHash, "eql?",
      [](Hash* self, Value other) { return same_entries(self, other, "eql?"_sym, same_key); });
  def(cHash, "hash", hash_code);
  def(cHash,
      "<=", [](Hash* self, Value other) { return is_contained(self, to_hash(other), same_value); });
  def(cHash,
      ">=", [](Hash* self, Value other) { return is_contained(to_hash(other), self, same_value); });
  def(cHash, "<", [](Hash* self, Value other) { return is_proper_part(self, to_hash(other)); });
  def(cHash, ">", [](Hash* self, Value other) { return is_proper_part(to_hash(other), self); });
}

}  // namespace rb
