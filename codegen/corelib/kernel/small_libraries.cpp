// The small libraries "forwardable", "singleton" and "English".
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"
#include "corelib/kernel/program.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// An accessor is an instance variable, a constant or a method, perhaps followed by ".method"s.
Value evaluate_accessor(Value self, std::string_view path) {
  const std::string_view head = path.substr(0, path.find('.'));
  Value value = self;
  if (head.starts_with('@')) {
    value = ivar_get(self, intern(head));
  } else if (head.starts_with('$')) {
    value = find_global(intern(head))->get();
  } else if (is_constant_name(head.substr(0, head.find(':')))) {
    value = send(is<Class>(self) ? self : real_class_of(self), "const_get"_sym, string_new(head));
  } else if (head != "self") {
    value = send(self, intern(head));
  }
  for (path.remove_prefix(head.size()); !path.empty();) {
    const std::string_view name = path.substr(1, path.find('.', 1) - 1);
    value = public_send_args(value, intern(name), {});
    path.remove_prefix(name.size() + 1);
  }
  return value;
}

// The method's data is the pair of accessor and name.
Value forward(Value self, Args args, Proc* block, const Method* method) {
  const Array* route = as<Array>(method->data);
  const Value target = evaluate_accessor(self, symbol_name(array_at(route, 0)));
  return send_args(target, array_at(route, 1), args, block);
}

// Forwardable defines on the module that it extends, SingleForwardable on the singleton class.
template <bool kOnSingleton>
Value def_delegator(Value self, Value accessor, Value name, Optional alias) {
  Class* owner = kOnSingleton || !is<Class>(self) ? singleton_class_of(self) : as<Class>(self);
  const Value defined = to_symbol(alias.value_or(name));
  const Value route = array_of(to_symbol(to_s(accessor)), to_symbol(name));
  add_method(owner, defined,
             {.entry = forward, .data = route, .arity = -1, .kind = MethodKind::kCompiled});
  return defined;
}

template <bool kOnSingleton>
Value def_delegators(Value self, Value accessor, Args names) {
  for (const Value name : names) def_delegator<kOnSingleton>(self, accessor, name, {});
  return array_from(names);
}

template <bool kOnSingleton>
Value delegate(Value self, Value routes) {
  for (const auto [names, accessor] : HashEntries(to_hash(routes))) {
    def_delegators<kOnSingleton>(self, accessor, array_splat(names)->elements());
  }
  return routes;
}

void load_forwardable() {
  Class* instance = define_module("Forwardable");
  def(instance, {"def_delegator", "def_instance_delegator"}, def_delegator<false>);
  def(instance, {"def_delegators", "def_instance_delegators"}, def_delegators<false>);
  def(instance, {"delegate", "instance_delegate"}, delegate<false>);
  Class* single = define_module("SingleForwardable");
  def(single, {"def_delegator", "def_single_delegator"}, def_delegator<true>);
  def(single, {"def_delegators", "def_single_delegators"}, def_delegators<true>);
  def(single, {"delegate", "single_delegate"}, delegate<true>);
}

Value singleton_instance(Class* self) {
  const Value known = ivar_get(self, "singleton instance"_sym);
  if (!known.is_nil()) return known;
  return send_with_block(ivar_get(self, "singleton mutex"_sym), "synchronize"_sym, {}, [&](Args) {
    if (ivar_get(self, "singleton instance"_sym).is_nil()) {
      ivar_set_even_if_frozen(self, "singleton instance"_sym, send(self, "new"_sym));
    }
    return ivar_get(self, "singleton instance"_sym);
  });
}

void give_singleton_mutex(Class* klass) {
  ivar_set(klass, "singleton mutex"_sym, send(const_get(cObject, "Mutex"_sym), "new"_sym));
}

void load_singleton() {
  Class* singleton = define_module("Singleton");
  def(singleton, "clone", [](Value self) {
    raise(eTypeError, "can't clone instance of singleton %s", class_name_of(self));
  });
  def(singleton, "dup", [](Value self) {
    raise(eTypeError, "can't dup instance of singleton %s", class_name_of(self));
  });
  Class* class_methods = define_module("SingletonClassMethods", singleton);
  def(class_methods, "instance", singleton_instance);
  def_private(class_methods, "inherited", [](Value self, Class* subclass) {
    const Value argument = subclass;
    Class* owner = cast<Class>(
        const_get(cast<Class>(const_get(cObject, "Singleton"_sym)), "SingletonClassMethods"_sym));
    send_super(self, owner, "inherited"_sym, Args(&argument, 1));
    give_singleton_mutex(subclass);
  });
  def_private(singleton_class_of(singleton), "included", [](Class* self, Class* klass) {
    if (klass->is_module) {
      raise(eTypeError, "Inclusion of the OO-Singleton module in module %s", module_name(klass));
    }
    send(klass, "private_class_method"_sym, "new"_sym, "allocate"_sym);
    send(klass, "extend"_sym, const_get(self, "SingletonClassMethods"_sym));
    give_singleton_mutex(klass);
  });
}

void load_english() {
  static constexpr const char* kAliases[][2] = {{"$ERROR_INFO", "$!"},
                                                {"$ERROR_POSITION", "$@"},
                                                {"$CHILD_STATUS", "$?"},
                                                {"$PID", "$$"},
                                                {"$PROCESS_ID", "$$"},
                                                {"$LAST_MATCH_INFO", "$~"},
                                                {"$MATCH", "$&"},
                                                {"$PREMATCH", "$`"},
                                                {"$POSTMATCH", "$'"},
                                                {"$LAST_PAREN_MATCH", "$+"},
                                                {"$LAST_READ_LINE", "$_"},
                                                {"$INPUT_LINE_NUMBER", "$."},
                                                {"$NR", "$."},
                                                {"$RS", "$/"},
                                                {"$INPUT_RECORD_SEPARATOR", "$/"},
                                                {"$DEFAULT_OUTPUT", "$>"},
                                                {"$ARGV", "$*"}};
  for (const auto& [name, original] : kAliases) alias_global(intern(name), intern(original));
}

}  // namespace

void init_small_libraries() {
  define_feature("forwardable", load_forwardable);
  define_feature("singleton", load_singleton);
  define_feature("English", load_english);
}

}  // namespace rb
