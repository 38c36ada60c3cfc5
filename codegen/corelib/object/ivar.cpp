// Instance variables. One lives in the first of these places that applies:
//   1. an inline slot, if its class has declared one;
//   2. a cell on the object's own list, if the object is an Object;
//   3. a cell on the list of a stand-in Object, which a weak side table keeps for it.
// Cells never move and lists only grow, so neither reading nor writing takes a lock, and threads
// that set different variables of one object lose nothing.
#include <algorithm>

#include "corelib/object/define.h"
#include "corelib/object/model.h"

namespace rb {

struct IvarCell {
  Value name;
  Value value;
  IvarCell* next;
};

namespace {

// Open addressing by the key's address, at most half full. An entry whose key has died keeps its
// bucket until the table is rebuilt.
struct SideTable {
  size_t mask;
  size_t used;

  hd_weak** buckets() { return reinterpret_cast<hd_weak**>(this + 1); }
};
SideTable* side_table;  // A root, once it is not null.

constexpr size_t kSmallestSideTable = 16;

Object* find_stand_in(Value object) {
  SideTable* table = load(side_table);
  if (table == nullptr) return nullptr;
  for (size_t i = hash_word(object.bits);; ++i) {
    const hd_weak* entry = load(table->buckets()[i & table->mask]);
    if (entry == nullptr) return nullptr;
    if (hd_weak_key(entry) == object.as_heap()) return static_cast<Object*>(hd_weak_value(entry));
  }
}

void insert_entry(SideTable* table, hd_weak* entry) {
  size_t i = hash_word(reinterpret_cast<uintptr_t>(hd_weak_key(entry)));
  while (table->buckets()[i & table->mask] != nullptr) ++i;
  store(table, table->buckets()[i & table->mask], entry);
  ++table->used;
}

void rebuild_side_table() {
  const auto each_live_entry = [](auto visit) {
    for (size_t i = 0; side_table != nullptr && i <= side_table->mask; ++i) {
      hd_weak* entry = side_table->buckets()[i];
      if (entry != nullptr && hd_weak_key(entry) != nullptr) visit(entry);
    }
  };
  size_t alive = 0;
  each_live_entry([&](hd_weak*) { ++alive; });
  size_t size = kSmallestSideTable;
  while (size < alive * 4) size *= 2;
  auto* table = allocate_record<SideTable>(size * sizeof(hd_weak*));
  table->mask = size - 1;
  each_live_entry([&](hd_weak* entry) { insert_entry(table, entry); });
  if (side_table == nullptr) add_root(side_table);
  store(nullptr, side_table, table);
}

// The Object whose list holds the variables of `object`; null if it has none yet.
Object* find_holder(Value object) {
  if (object.as_heap()->klass()->instance_type->is_object) return as<Object>(object);
  return load(real_class_of(object)->has_side_ivars) ? find_stand_in(object) : nullptr;
}

Object* make_holder(Value object) {
  if (Object* holder = find_holder(object)) return holder;
  const ModelLock lock;
  if (Object* holder = find_holder(object)) return holder;
  auto* stand_in = allocate<Object>(cBasicObject);
  hd_weak* entry = hd_weak_create(object.as_heap(), stand_in);
  if (entry == nullptr) raise_no_memory();
  if (side_table == nullptr || side_table->used > side_table->mask / 2) rebuild_side_table();
  insert_entry(side_table, entry);
  __atomic_store_n(&real_class_of(object)->has_side_ivars, true, __ATOMIC_RELEASE);
  return stand_in;
}

// The cell for `name`, which is appended if there is none.
IvarCell* make_cell(Object* holder, Value name) {
  const void* owner = holder;
  IvarCell** link = &holder->more_ivars;
  for (;;) {
    if (load(*link) == nullptr) {
      auto* fresh = allocate_record<IvarCell>();
      *fresh = {.name = name, .value = kUndef};
      compare_and_store(owner, *link, nullptr, fresh);
    }
    IvarCell* cell = load(*link);
    if (cell->name == name) return cell;
    owner = cell;
    link = &cell->next;
  }
}

template <class Visitor>
void each_ivar(Value object, Visitor visit) {
  Object* holder = object.is_heap() ? find_holder(object) : nullptr;
  if (holder == nullptr) return;
  const Class* klass = holder->klass();
  for (uint32_t i = 0; i < klass->slot_count; ++i) {
    const Value value = load(holder->slots()[i]);
    if (!value.is_undef()) visit(klass->slot_names->begin()[i], value);
  }
  for (IvarCell* cell = load(holder->more_ivars); cell != nullptr; cell = load(cell->next)) {
    const Value value = load(cell->value);
    if (!value.is_undef()) visit(cell->name, value);
  }
}

// A Struct's members are hidden variables too; the space keeps this apart from them.
Value id_variable() { return "object id"_sym; }

// The order in which reflection lists the slots is kept in a hidden variable of the class.
Args slot_order(const Class* klass) {
  for (; klass != nullptr; klass = klass->superclass) {
    auto* order = as<FixedList<Value>>(ivar_get(klass, "slot order"_sym));
    if (order != nullptr) return {order->begin(), order->size};
  }
  return {};
}

void record_slot_order(Class* klass, Args names) {
  ValueBuffer order;
  for (const Value name : slot_order(klass)) {
    if (std::find(names.begin(), names.end(), name) == names.end()) order.push(name);
  }
  for (const Value name : names) {
    if (!order.contains(name)) order.push(name);
  }
  const auto list = reinterpret_cast<uintptr_t>(new_fixed_list<Value>(order));
  ivar_set_even_if_frozen(klass, "slot order"_sym, Value::from_bits(list));
}

}  // namespace

void declare_slots(Class* klass, const Value* names, size_t count) {
  const ModelLock lock;
  if (count == 0 || klass->layout_sealed || klass->allocator != allocate_plain) return;
  record_slot_order(klass, Args(names, count));
  ValueBuffer all;
  if (klass->slot_names != nullptr) all.append(klass->slot_names->begin(), klass->slot_count);
  for (const Value name : Args(names, count)) {
    if (!all.contains(name)) all.push(name);
  }
  // The inherited table is shared with the superclass, so it is built afresh.
  SymbolTable* indices = nullptr;
  for (size_t i = 0; i < all.size(); ++i) {
    table_set(nullptr, indices, all[i], fixnum(static_cast<int64_t>(i)).as_heap());
  }
  store(klass, klass->slot_names, new_fixed_list<Value>(all));
  store(klass, klass->slot_indices, indices);
  klass->slot_count = static_cast<uint32_t>(all.size());
  revalidate_resolutions(klass);
}

int slot_index(const Class* klass, Value name) {
  const Value index = table_get<HeapObject>(klass->slot_indices, name);
  return index.is_nil() ? -1 : static_cast<int>(index.as_fixnum());
}

Value allocate_plain(Class* klass) {
  if (!load(klass->layout_sealed)) [[unlikely]] {
    const ModelLock lock;
    __atomic_store_n(&klass->layout_sealed, true, __ATOMIC_RELEASE);
  }
  const size_t count = klass->slot_count;
  auto* object = allocate<Object>(klass, count * sizeof(Value));
  for (size_t i = 0; i < count; ++i) object->slots()[i] = kUndef;
  return object;
}

Value ivar_lookup(Value object, Value name) {
  if (!object.is_heap()) return kUndef;
  const int slot = slot_index(object.as_heap()->klass(), name);
  if (slot >= 0) return load(as<Object>(object)->slots()[slot]);
  Object* holder = find_holder(object);
  const Value* cell = holder != nullptr ? find_ivar_cell(holder, name) : nullptr;
  return cell != nullptr ? load(*cell) : kUndef;
}

Value* find_ivar_cell(Object* object, Value name) {
  for (IvarCell* cell = load(object->more_ivars); cell != nullptr; cell = load(cell->next)) {
    if (cell->name == name) return &cell->value;
  }
  return nullptr;
}

void ivar_set(Value object, Value name, Value value) {
  check_frozen(object);
  ivar_set_even_if_frozen(object, name, value);
}

void ivar_set_even_if_frozen(Value object, Value name, Value value) {
  const int slot = slot_index(object.as_heap()->klass(), name);
  if (slot >= 0) {
    store(object.as_heap(), as<Object>(object)->slots()[slot], value);
  } else {
    IvarCell* cell = make_cell(make_holder(object), name);
    store(cell, cell->value, value);
  }
}

void ivar_names(Value object, ValueBuffer& out) {
  const Class* klass = class_of(object);
  const auto add = [&](Value name) {
    if (symbol_name(name).starts_with('@')) out.push(name);
  };
  for (const Value name : slot_order(klass)) {
    if (!ivar_lookup(object, name).is_undef()) add(name);
  }
  each_ivar(object, [&](Value name, Value) {
    if (slot_index(klass, name) < 0) add(name);
  });
}

void copy_ivars(Value target, Value source) {
  each_ivar(source, [&](Value name, Value value) {
    if (name != id_variable()) ivar_set_even_if_frozen(target, name, value);
  });
}

Value object_id(Value value) {
  constexpr int64_t kNilId = 4;
  constexpr int64_t kTrueId = 20;
  if (value.is_nil()) return fixnum(kNilId);
  if (value == kTrue) return fixnum(kTrueId);
  if (value == kFalse) return fixnum(0);
  if (!value.is_heap()) return binding::box_integer(static_cast<int64_t>(value.bits));

  // Multiples of 8, which no immediate has. Addresses would be used again.
  static int64_t last_id = 0;
  IvarCell* cell = make_cell(make_holder(value), id_variable());
  if (load(cell->value).is_undef()) {
    const Value id = fixnum(__atomic_add_fetch(&last_id, 8, __ATOMIC_RELAXED));
    compare_and_store(cell, cell->value, kUndef, id);
  }
  return load(cell->value);
}

}  // namespace rb
