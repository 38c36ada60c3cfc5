// The addresses of sockets: finding them by name, and showing them to Ruby.
#pragma once

#include <sys/socket.h>

#include "corelib/object/object.h"

namespace rb {

struct Array;

struct Address {
  sockaddr_storage storage;
  socklen_t length;

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
};

// What a name resolves to. Further addresses are never tried.
struct Addresses {
  static constexpr size_t kCapacity = 8;

  Address list[kCapacity];
  size_t count;

  Address* begin() { return list; }
  Address* end() { return list + count; }
};

// Raises Socket::ResolutionError.
Addresses resolve_address(Value host, Value port, bool is_listening);
Addresses unix_address(const char* path);

Value unix_path(Address address);
// What `addr` and `peeraddr` return.
Array* describe_address(Address address);
Value new_addrinfo(Address address);

// Addrinfo and Socket::ResolutionError.
void define_socket_addresses(Class* socket, Class* socket_error);

}  // namespace rb
