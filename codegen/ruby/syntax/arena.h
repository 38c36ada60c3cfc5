// Storage for one syntax tree. Everything in it is freed at once, and no destructor runs.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace heddle::ruby {

class Arena {
 public:
  template <typename T, typename... Fields>
  T* make(Fields&&... fields) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (allocate(sizeof(T))) T{std::forward<Fields>(fields)...};
  }

  template <typename T>
  std::span<const T> copy(const std::vector<T>& items) {
    static_assert(std::is_trivially_destructible_v<T>);
    T* first = static_cast<T*>(allocate(items.size() * sizeof(T)));
    std::uninitialized_copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }

  std::string_view copy(std::string_view text);

 private:
  void* allocate(size_t size);

  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::span<std::byte> free_;
};

}  // namespace heddle::ruby
