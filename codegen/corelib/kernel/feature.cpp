// `require` of the features that are built in.
#include "corelib/array/array.h"
#include "corelib/kernel/kernel.h"
#include "corelib/kernel/program.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"
#include "heddle/sync.h"

namespace rb {
namespace {

struct Feature {
  void (*load)();
  hd_mutex loading;  // Others who require the feature wait until it is whole.
  bool is_loaded;
};

SymbolTable* features;  // A root, once it is not null.

}  // namespace

void define_feature(const char* name, void (*load)()) {
  const ModelLock lock;
  if (features == nullptr) add_root(features);
  auto* feature = allocate_record<Feature>();
  feature->load = load;
  table_set(nullptr, features, intern(name), feature);
}

bool require_feature(std::string_view name) {
  const std::string_view bare = name.ends_with(".rb") ? name.substr(0, name.size() - 3) : name;
  auto* feature = table_get<Feature>(features, intern(bare));
  if (feature == nullptr) {
    const Value error = format_error(eLoadError, "cannot load such file -- %.*s",
                                     static_cast<int>(name.size()), name.data());
    ivar_set(error, "path"_sym, string_new(name));
    raise(error);
  }
  if (hd_mutex_owner(&feature->loading) == hd_self()) return false;
  lock_uninterruptibly(&feature->loading);
  const auto load_once = [&] {
    if (feature->is_loaded) return kFalse;
    if (feature->load != nullptr) feature->load();
    feature->is_loaded = true;
    return kTrue;
  };
  return ensure(load_once, [&] { hd_mutex_unlock(&feature->loading); }).truthy();
}

void init_features() {
  def_module_function(mKernel, "require",
                      [](Value, Value name) { return require_feature(to_str(name)->view()); });
  define_global("$LOAD_PATH", new_array(), nullptr, read_only_global);
  alias_global("$:"_sym, "$LOAD_PATH"_sym);
}

}  // namespace rb
