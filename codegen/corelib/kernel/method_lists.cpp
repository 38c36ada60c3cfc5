// Which methods a module or an object has.
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"

namespace rb {
namespace {

// A set of visibilities.
constexpr unsigned bit(Visibility visibility) { return 1U << static_cast<unsigned>(visibility); }
constexpr unsigned kPublic = bit(Visibility::kPublic);
constexpr unsigned kProtected = bit(Visibility::kProtected);
constexpr unsigned kPrivate = bit(Visibility::kPrivate);
constexpr unsigned kNotPrivate = kPublic | kProtected;

// Gathers names from modules in the order of lookup, so that the nearest entry for a name counts.
class MethodList {
 public:
  explicit MethodList(unsigned visibilities) : visibilities_(visibilities) {}

  void add(Class* module) {
    table_each<Method>(module->methods, [&](Value name, Method* method) {
      if (hash_add(seen_, name, kTrue) && method->kind != MethodKind::kUndefined &&
          (bit(method->visibility) & visibilities_) != 0) {
        names_.push(name);
      }
    });
  }
  void add_all(FixedList<Class*>* modules) {
    for (Class* module : *modules) add(module);
  }
  Value names() const { return names_.to_array(); }

 private:
  unsigned visibilities_;
  Hash* seen_ = new_hash();
  ValueBuffer names_;
};

bool is_wanted(Optional flag) { return flag.value_or(kTrue).truthy(); }

template <unsigned kVisibilities>
Value instance_methods(Class* self, Optional inherited) {
  MethodList list(kVisibilities);
  if (is_wanted(inherited)) {
    list.add_all(load(self->ancestors));
  } else {
    list.add(self);
  }
  return list.names();
}

template <unsigned kVisibilities>
Value object_methods(Value self, Optional inherited) {
  MethodList list(kVisibilities);
  const Class* last = is_wanted(inherited) ? nullptr : real_class_of(self);
  for (Class* ancestor : *load(class_of(self)->ancestors)) {
    list.add(ancestor);
    if (ancestor == last) break;
  }
  return list.names();
}

Value singleton_methods(Value self, Optional inherited) {
  MethodList list(kNotPrivate);
  for (Class* klass = class_of(self); klass->is_singleton; klass = klass->superclass) {
    if (!is_wanted(inherited)) {
      list.add(klass);
      break;
    }
    list.add_all(load(klass->mixins));
  }
  return list.names();
}

template <unsigned kVisibilities>
bool is_method_defined(Class* self, Value argument, Optional inherited) {
  const Value name = to_symbol(argument);
  if (!is_wanted(inherited) && table_get<Method>(self->methods, name) == nullptr) return false;
  const Resolution* found = resolve(self, name);
  return found->method != nullptr && (bit(found->visibility) & kVisibilities) != 0;
}

}  // namespace

void init_method_lists() {
  def(cModule, "instance_methods", instance_methods<kNotPrivate>);
  def(cModule, "public_instance_methods", instance_methods<kPublic>);
  def(cModule, "protected_instance_methods", instance_methods<kProtected>);
  def(cModule, "private_instance_methods", instance_methods<kPrivate>);
  def(cModule, "method_defined?", is_method_defined<kNotPrivate>);
  def(cModule, "public_method_defined?", is_method_defined<kPublic>);
  def(cModule, "protected_method_defined?", is_method_defined<kProtected>);
  def(cModule, "private_method_defined?", is_method_defined<kPrivate>);

  def(mKernel, "methods", [](Value self, Optional regular) {
    return is_wanted(regular) ? object_methods<kNotPrivate>(self, {})
                              : singleton_methods(self, regular);
  });
  def(mKernel, "public_methods", object_methods<kPublic>);
  def(mKernel, "protected_methods", object_methods<kProtected>);
  def(mKernel, "private_methods", object_methods<kPrivate>);
  def(mKernel, "singleton_methods", singleton_methods);
}

}  // namespace rb
