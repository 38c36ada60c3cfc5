// Set's methods.
#include "corelib/hash/set.h"

#include "corelib/enumerable/traverse.h"
#include "corelib/hash/keys.h"
#include "corelib/hash/methods.h"
#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"
#include "corelib/string/builder.h"

namespace rb {

Class* cSet;

namespace {

Set* allocate_set(Class* klass, Hash* members) {
  auto* set = allocate<Set>(klass);
  set->members = members;
  return set;
}

Set* empty_like(Set* model) {
  return allocate_set(real_class_of(model), new_hash_like(model->members));
}

Set* copy_of(Set* set) {
  return set->klass() == cSet ? allocate_set(cSet, hash_dup(set->members))
                              : as<Set>(duplicate(set));
}

size_t size_of(Set* set) { return hash_size(set->members); }

bool contains(Set* set, Value member) { return hash_has(set->members, member); }

// Says whether the member is new.
bool add(Set* set, Value member) {
  check_frozen(set);
  if (hash_is_iterated(set->members) && !contains(set, member)) {
    raise(eRuntimeError, "can't add a new item into set during iteration");
  }
  return hash_add(set->members, member, kTrue);
}

// A subclass may override `add` to see each member that a bulk operation brings.
void admit(Set* set, Value member) {
  if (set->klass() == cSet) {
    add(set, member);
  } else {
    send(set, "add"_sym, member);
  }
}

bool remove(Set* set, Value member) {
  check_frozen(set);
  return !hash_delete(set->members, member).is_undef();
}

// Raises unless the set may be changed as a whole.
void check_idle(Set* set, const char* action) {
  check_frozen(set);
  if (hash_is_iterated(set->members)) raise(eRuntimeError, "%s during iteration", action);
}

// Visits the elements of an argument, which may be any Enumerable.
template <class Visit>
void each_in(Value source, const Visit& visit) {
  if (is<Array>(source)) return array_each(as<Array>(source), visit);
  if (!responds_to(source, "each"_sym)) raise(eArgumentError, "value must be enumerable");
  each_element(source, [&](Value element) { visit(element); });
}

Set* each(Set* self, FunctionRef<Value(Value)> visit) {
  hash_each(self->members, [&](Value member, Value) {
    visit(member);
    return true;
  });
  return self;
}

Set* merge(Set* self, Value source) {
  if (is<Set>(source) && self->klass() == cSet) {
    hash_update(self->members, as<Set>(source)->members);
  } else {
    each_in(source, [&](Value member) { admit(self, member); });
  }
  return self;
}

Set* subtract(Set* self, Value source) {
  check_frozen(self);
  each_in(source, [&](Value member) { remove(self, member); });
  return self;
}

Set* initialize(Set* self, Optional source, Block block) {
  check_frozen(self);
  if (!source.present()) return self;
  each_in(*source, [&](Value element) { admit(self, block ? block(element) : element); });
  return self;
}

Set* replace(Set* self, Value source) {
  check_idle(self, "cannot replace set");
  Set* contents = is<Set>(source) ? as<Set>(source) : merge(empty_like(self), source);
  hash_copy_entries(self->members, contents->members);
  return self;
}

Set* intersection(Set* self, Value other) {
  Set* common = empty_like(self);
  if (is<Set>(other) && size_of(as<Set>(other)) > size_of(self)) {
    other = std::exchange(self, as<Set>(other));
  }
  each_in(other, [&](Value member) {
    if (contains(self, member)) add(common, member);
  });
  return common;
}

Set* symmetric_difference(Set* self, Value other) {
  Set* result = copy_of(self);
  for (const HashPair pair : HashEntries(merge(empty_like(self), other)->members)) {
    if (!remove(result, pair.key)) add(result, pair.key);
  }
  return result;
}

bool intersects(Set* self, Value other) { return size_of(intersection(self, other)) > 0; }

bool is_subset(Set* part, Set* whole) {
  if (size_of(part) > size_of(whole)) return false;
  for (const HashPair pair : HashEntries(part->members)) {
    if (!contains(whole, pair.key)) return false;
  }
  return true;
}

bool is_proper_subset(Set* part, Set* whole) {
  return size_of(part) < size_of(whole) && is_subset(part, whole);
}

Set* set_argument(Value value) {
  if (!is<Set>(value)) raise(eArgumentError, "value must be a set");
  return as<Set>(value);
}

bool same_members(Set* self, Value other) {
  if (other == self) return true;
  Set* right = try_as<Set>(other);
  if (right == nullptr || size_of(self) != size_of(right)) return false;
  if (size_of(self) > 0 && self->members->by_identity != right->members->by_identity) return false;
  const auto compare = [&] { return boolean(is_subset(self, right)); };
  return guard_recursion("=="_sym, self, right, compare) != kFalse;
}

Value compare_sets(Set* self, Value other) {
  Set* right = try_as<Set>(other);
  if (right == nullptr) return kNil;
  if (is_subset(self, right)) return fixnum(size_of(self) == size_of(right) ? 0 : -1);
  return is_subset(right, self) ? fixnum(1) : kNil;
}

// Keeps the members for which the block's truth is `wanted`, and says whether any others went.
bool filter(Set* self, Block block, bool wanted) {
  check_frozen(self);
  return hash_remove_if(self->members,
                        [&](Value member, Value) { return block(member).truthy() != wanted; });
}

Set* map_in_place(Set* self, Block block) {
  check_frozen(self);
  Set* mapped = empty_like(self);
  each(self, [&](Value member) { return boolean(add(mapped, block(member))); });
  return replace(self, mapped);
}

Hash* classify(Set* self, Block block) {
  Hash* classes = new_hash();
  each(self, [&](Value member) {
    const Value key = block(member);
    Value group = hash_lookup(classes, key);
    if (group.is_undef()) hash_set(classes, key, group = empty_like(self));
    return boolean(add(as<Set>(group), member));
  });
  return classes;
}

// The strongly connected components of the relation `block(a, b)`.
Array* components(Set* self, Block block) {
  Array* members = hash_keys(self->members);
  const size_t count = members->size();
  auto* reaches = static_cast<bool*>(allocate_untraced(count * count + 1));
  for (size_t from = 0; from < count; ++from) {
    for (size_t to = 0; to < count; ++to) {
      reaches[from * count + to] =
          from == to || block(array_at(members, from), array_at(members, to)).truthy();
    }
  }
  // Warshall's transitive closure.
  for (size_t via = 0; via < count; ++via) {
    for (size_t from = 0; from < count; ++from, poll()) {
      if (!reaches[from * count + via]) continue;
      for (size_t to = 0; to < count; ++to) reaches[from * count + to] |= reaches[via * count + to];
    }
  }
  Hash* groups = new_hash();
  for (size_t index = 0; index < count; ++index) {
    size_t leader = 0;
    while (!reaches[leader * count + index] || !reaches[index * count + leader]) ++leader;
    if (leader == index) hash_set(groups, fixnum(leader), empty_like(self));
    add(as<Set>(hash_lookup(groups, fixnum(leader))), array_at(members, index));
  }
  return hash_values(groups);
}

Set* divide(Set* self, Block block) {
  Array* groups =
      proc_arity(block.proc) == 2 ? components(self, block) : hash_values(classify(self, block));
  return merge(allocate_set(cSet, new_hash()), groups);
}

// Says whether `source` had a set among its members.
bool flatten_into(Set* target, Set* source) {
  const Value nested = guard_recursion("flatten"_sym, source, kNil, [&] {
    bool found = false;
    for (const HashPair pair : HashEntries(source->members)) {
      found = found || is<Set>(pair.key);
      is<Set>(pair.key) ? flatten_into(target, as<Set>(pair.key)) : add(target, pair.key);
    }
    return boolean(found);
  });
  if (nested.is_undef()) raise(eArgumentError, "tried to flatten recursive Set");
  return nested.truthy();
}

// A subclass shows as "#<Name: {1, 2}>".
String* inspect_set(Set* self) {
  const bool plain = real_class_of(self) == cSet;
  StringBuilder out;
  if (!plain) out.append("#<");
  out.append(class_name_of(self));
  out.append(plain ? "[" : ": {");
  const Value outcome = guard_recursion("inspect"_sym, self, kNil, [&] {
    std::string_view separator;
    for (const HashPair pair : HashEntries(self->members)) {
      out.append(std::exchange(separator, ", "));
      out.append_inspect(pair.key);
    }
    return kNil;
  });
  if (outcome.is_undef()) out.append("...");
  out.append(plain ? "]" : "}>");
  return out.finish();
}

Value hash_code(Set* self) {
  uint64_t sum = size_of(self);
  guard_recursion("hash"_sym, self, kNil, [&] {
    for (const HashPair pair : HashEntries(self->members)) sum += hash_word(key_hash(pair.key));
    return kNil;
  });
  return hash_result(hash_word(sum));
}

Value to_set(Value self, Args args, Block block) {
  if (args.empty() && !block && real_class_of(self) == cSet) return self;
  Array* arguments = array_from(args.empty() ? args : args.drop(1));
  array_unshift(arguments, self);
  return send_args(args.empty() ? cSet : args[0], "new"_sym, arguments->elements(), block);
}

void define_changes() {
  def(cSet, {"add", "<<"}, [](Set* self, Value member) {
    add(self, member);
    return self;
  });
  def(cSet, "add?", [](Set* self, Value member) { return add(self, member) ? self : nullptr; });
  def(cSet, "delete", [](Set* self, Value member) {
    remove(self, member);
    return self;
  });
  def(cSet, "delete?",
      [](Set* self, Value member) { return remove(self, member) ? self : nullptr; });
  def(cSet, "clear", [](Set* self) {
    check_frozen(self);
    hash_clear(self->members);
    return self;
  });
  def(cSet, "merge", [](Set* self, Args sources) {
    check_idle(self, "cannot add to set");
    for (const Value source : sources) merge(self, source);
    return self;
  });
  def(cSet, "subtract", subtract);
  def(cSet, {"replace", "initialize_copy"}, replace);
  def(cSet, "reset", [](Set* self) {
    check_idle(self, "reset");
    hash_rebuild(self->members, self->members->by_identity);
    return self;
  });
  def(cSet, "compare_by_identity", [](Set* self) {
    check_idle(self, "compare_by_identity");
    hash_rebuild(self->members, true);
    return self;
  });
  def(cSet, "flatten!", [](Set* self) {
    Set* flat = empty_like(self);
    return flatten_into(flat, self) ? replace(self, flat) : nullptr;
  });
}

void define_iterators() {
  def_iterator<receiver_size>(cSet, "each",
                              [](Set* self, Block block) { return each(self, block); });
  def_iterator<receiver_size>(cSet, {"map!", "collect!"}, map_in_place);
  def_iterator<receiver_size>(cSet, "classify", classify);
  def_iterator<receiver_size>(cSet, "divide", divide);
  def_iterator<receiver_size>(cSet, {"select!", "filter!"}, [](Set* self, Block block) {
    return filter(self, block, true) ? self : nullptr;
  });
  def_iterator<receiver_size>(cSet, "reject!", [](Set* self, Block block) {
    return filter(self, block, false) ? self : nullptr;
  });
  def_iterator<receiver_size>(cSet, "keep_if", [](Set* self, Block block) {
    filter(self, block, true);
    return self;
  });
  def_iterator<receiver_size>(cSet, "delete_if", [](Set* self, Block block) {
    filter(self, block, false);
    return self;
  });
}

void define_algebra() {
  def(cSet, {"|", "+", "union"},
      [](Set* self, Value other) { return merge(copy_of(self), other); });
  def(cSet, {"-", "difference"},
      [](Set* self, Value other) { return subtract(copy_of(self), other); });
  def(cSet, {"&", "intersection"}, intersection);
  def(cSet, "^", symmetric_difference);
  def(cSet, "intersect?", intersects);
  def(cSet, "disjoint?", [](Set* self, Value other) { return !intersects(self, other); });
  def(cSet, {"<=", "subset?"},
      [](Set* self, Value other) { return is_subset(self, set_argument(other)); });
  def(cSet, {">=", "superset?"},
      [](Set* self, Value other) { return is_subset(set_argument(other), self); });
  def(cSet, {"<", "proper_subset?"},
      [](Set* self, Value other) { return is_proper_subset(self, set_argument(other)); });
  def(cSet, {">", "proper_superset?"},
      [](Set* self, Value other) { return is_proper_subset(set_argument(other), self); });
  def(cSet, "<=>", compare_sets);
  def(cSet, {"==", "eql?"}, same_members);
  def(cSet, "hash", hash_code);
}

}  // namespace

void init_set() {
  cSet = define_class<Set>("Set", cObject, nullptr,
                           [](Class* klass) -> Value { return allocate_set(klass, new_hash()); });
  include_module(cSet, mEnumerable);
  define_feature("set");
  def_singleton(cSet, "[]", [](Value klass, Args members) {
    Set* set = allocate_set(as<Class>(klass), new_hash(members.size()));
    for (const Value member : members) admit(set, member);
    return set;
  });
  def(cSet, "initialize", initialize);
  def(mEnumerable, "to_set", to_set);

  def(cSet, {"size", "length"}, size_of);
  def(cSet, "empty?", [](Set* self) { return size_of(self) == 0; });
  def(cSet, {"include?", "member?", "==="}, contains);
  def(cSet, "compare_by_identity?", [](Set* self) { return self->members->by_identity; });
  def(cSet, "to_a", [](Set* self) { return hash_keys(self->members); });
  def(cSet, {"inspect", "to_s"}, inspect_set);
  def(cSet, "join", [](Set* self, Optional separator) {
    return array_join(hash_keys(self->members), separator.value_or(kNil));
  });
  def(cSet, "flatten", [](Set* self) {
    Set* flat = empty_like(self);
    flatten_into(flat, self);
    return flat;
  });
  define_changes();
  define_iterators();
  define_algebra();
}

}  // namespace rb
