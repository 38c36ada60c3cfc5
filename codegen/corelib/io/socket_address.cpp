#include "corelib/io/socket_address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <cstring>

#include "corelib/array/array.h"
#include "corelib/io/system_call.h"
#include "corelib/object/define.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Class *cAddrinfo, *eResolutionError;

struct AddressObject : HeapObject {
  Address address;
};

Value numeric_host(Address address) {
  char host[NI_MAXHOST] = "";
  getnameinfo(address.raw(), address.length, host, sizeof(host), nullptr, 0, NI_NUMERICHOST);
  return string_new(host);
}

// The port is at the same place for both IP families.
int port_of(Address address) {
  return ntohs(reinterpret_cast<sockaddr_in*>(address.raw())->sin_port);
}

}  // namespace

Addresses resolve_address(Value host, Value port, bool is_listening) {
  const char* name = host.is_nil() ? nullptr : string_cstr(to_str(host));
  if (name != nullptr && name[0] == '\0') name = "0.0.0.0";
  const char* service = port.is_fixnum() ? to_s_cstr(port)
                        : port.is_nil()  ? "0"
                                         : string_cstr(to_str(port));
  const addrinfo hints = {.ai_flags = is_listening ? AI_PASSIVE : 0, .ai_socktype = SOCK_STREAM};
  Addresses addresses = {};
  int error = 0;
  blocking_call([&] {
    addrinfo* found = nullptr;
    error = getaddrinfo(name, service, &hints, &found);
    for (const addrinfo* each = found; each != nullptr && addresses.count < Addresses::kCapacity;
         each = each->ai_next) {
      Address& address = addresses.list[addresses.count++];
      std::memcpy(&address.storage, each->ai_addr, each->ai_addrlen);
      address.length = each->ai_addrlen;
    }
    if (found != nullptr) freeaddrinfo(found);
    return 0;
  });
  if (error != 0) raise(eResolutionError, "getaddrinfo(3): %s", gai_strerror(error));
  return addresses;
}

Addresses unix_address(const char* path) {
  Addresses addresses = {.count = 1};
  auto* address = reinterpret_cast<sockaddr_un*>(addresses.list[0].raw());
  const size_t length = std::strlen(path);
  if (length > sizeof(address->sun_path)) {
    raise(eArgumentError, "too long unix socket path (%zu bytes given but %zu bytes max)", length,
          sizeof(address->sun_path));
  }
  address->sun_family = AF_UNIX;
  std::memcpy(address->sun_path, path, length);
  addresses.list[0].length = sizeof(sockaddr_un);
  return addresses;
}

Value unix_path(Address address) {
  return string_new(reinterpret_cast<sockaddr_un*>(address.raw())->sun_path);
}

Array* describe_address(Address address) {
  if (address.family() == AF_UNIX) return array_of(string_new("AF_UNIX"), unix_path(address));
  return array_of(string_new(address.family() == AF_INET6 ? "AF_INET6" : "AF_INET"),
                  fixnum(port_of(address)), numeric_host(address), numeric_host(address));
}

Value new_addrinfo(Address address) {
  auto* object = allocate<AddressObject>(cAddrinfo);
  object->address = address;
  return object;
}

void define_socket_addresses(Class* socket, Class* socket_error) {
  eResolutionError = define_class("ResolutionError", socket_error, socket);
  cAddrinfo = define_class<AddressObject>("Addrinfo", cObject, nullptr, nullptr);
  def(cAddrinfo, "ip_address", [](AddressObject* self) { return numeric_host(self->address); });
  def(cAddrinfo, "ip_port", [](AddressObject* self) { return port_of(self->address); });
}

}  // namespace rb
