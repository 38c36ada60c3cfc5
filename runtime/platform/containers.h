// Ordered containers and strings on the runtime's allocator, for code off the hot paths.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "platform/allocator.h"

namespace heddle::platform {

template <typename Key, typename Less = std::less<>>
using Set = std::set<Key, Less, Allocator<Key>>;

template <typename Key, typename Value>
using Map = std::map<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;

template <typename Key, typename Value>
using Multimap = std::multimap<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

}  // namespace heddle::platform
