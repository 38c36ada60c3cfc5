#include "gc/roots.h"

#include "sched/world.h"

struct hd_handle {
  void* object;  // Null while the handle is free.
  hd_handle* next_free;
  hd_handle* next_recent;
  bool is_recent;
};

namespace heddle::gc::roots {
namespace {

// A range, or if it has a callback, that and its data.
struct Root {
  hd_root_callback callback;
  void* data;
  size_t size;
  Root* next;
};

struct HandleSlab {
  hd_handle handles[255];
  HandleSlab* next;
};

struct Registry {
  platform::Lock lock;  // A pause does without it.
  Root* roots;
  HandleSlab* slabs;
  hd_handle* free_handles;
  hd_handle* recent_handles;
};

constinit Global<Registry> declared;

hd_status add(hd_root_callback callback, void* data, size_t size) {
  const sched::ExcludingGuard held(declared->lock);
  auto* root = platform::create<Root>(Root{callback, data, size, declared->roots});
  if (root == nullptr) return HD_NO_MEMORY;
  declared->roots = root;
  return HD_OK;
}

hd_status remove(hd_root_callback callback, const void* data) {
  const sched::ExcludingGuard held(declared->lock);
  for (Root** link = &declared->roots; *link != nullptr; link = &(*link)->next) {
    if ((*link)->callback == callback && (*link)->data == data) {
      platform::destroy(std::exchange(*link, (*link)->next));
      return HD_OK;
    }
  }
  return HD_INVALID;
}

void release(hd_handle& handle) {
  handle.object = nullptr;
  handle.next_free = std::exchange(declared->free_handles, &handle);
}

bool add_slab() {
  auto* slab = platform::create<HandleSlab>();
  if (slab == nullptr) return false;
  slab->next = std::exchange(declared->slabs, slab);
  for (hd_handle& handle : slab->handles) release(handle);
  return true;
}

}  // namespace

void trace(Marker& marker, Scope scope) {
  for (const Root* root = declared->roots; root != nullptr; root = root->next) {
    if (root->callback != nullptr) {
      root->callback(&marker, root->data);
    } else {
      marker.trace_words(root->data, root->size);
    }
  }
  for (hd_handle* handle = std::exchange(declared->recent_handles, nullptr); handle != nullptr;
       handle = handle->next_recent) {
    handle->is_recent = false;
    marker.trace(handle->object);
  }
  if (scope == Scope::kRecent) return;
  for (const HandleSlab* slab = declared->slabs; slab != nullptr; slab = slab->next) {
    for (const hd_handle& handle : slab->handles) marker.trace(handle.object);
  }
}

void stop() {
  while (Root* root = declared->roots) {
    declared->roots = root->next;
    platform::destroy(root);
  }
  while (HandleSlab* slab = declared->slabs) {
    declared->slabs = slab->next;
    platform::destroy(slab);
  }
  declared.reset();
}

}  // namespace heddle::gc::roots

using namespace heddle::gc::roots;

hd_status hd_root_add_range(void* start, size_t size) { return add(nullptr, start, size); }

hd_status hd_root_remove_range(void* start) { return remove(nullptr, start); }

hd_status hd_root_add_callback(hd_root_callback callback, void* data) {
  return callback != nullptr ? add(callback, data, 0) : HD_INVALID;
}

hd_status hd_root_remove_callback(hd_root_callback callback, void* data) {
  return callback != nullptr ? remove(callback, data) : HD_INVALID;
}

hd_handle* hd_handle_create(void* object) {
  const heddle::sched::ExcludingGuard held(declared->lock);
  if (declared->free_handles == nullptr && !add_slab()) return nullptr;
  hd_handle* handle = std::exchange(declared->free_handles, declared->free_handles->next_free);
  handle->object = object;
  if (!std::exchange(handle->is_recent, true)) {
    handle->next_recent = std::exchange(declared->recent_handles, handle);
  }
  return handle;
}

void* hd_handle_get(const hd_handle* handle) { return handle->object; }

void hd_handle_free(hd_handle* handle) {
  if (handle == nullptr) return;
  const heddle::sched::ExcludingGuard held(declared->lock);
  release(*handle);
}
