// The library "socket": TCP and Unix-domain streams.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <climits>

#include "corelib/array/array.h"
#include "corelib/io/socket_address.h"
#include "corelib/io/stream.h"
#include "corelib/object/buffer.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

Class *cTCPSocket, *cUNIXSocket, *cSocket, *eSocketError;

IO* as_socket(IO* io) {
  io->is_sync = io->is_binary = io->is_duplex = true;
  return io;
}

IO* new_socket(Class* klass, hd_fd fd) { return as_socket(new_io(klass, fd, fd)); }

const char* describe_call(const char* call, Value host, Value port) {
  TextBuffer text;
  text << call << " for " << inspect(host)->view() << " port " << to_s(port)->view();
  return text.c_str();
}

// What became of a new socket: its descriptor, or else it has been closed and there is an errno.
struct Prepared {
  hd_fd fd = 0;
  int error = 0;
};

// Opens `io` on the first address for which `prepare` succeeds. Returns errno, or 0.
int open_on_any(IO* io, Addresses& addresses, FunctionRef<Prepared(int, Address&)> prepare) {
  int error = EADDRNOTAVAIL;
  for (Address& address : addresses) {
    const auto number = static_cast<int>(
        opening_call([&] { return socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0); }));
    const Prepared prepared = number >= 0 ? prepare(number, address) : Prepared{.error = -number};
    if (prepared.fd != 0) {
      attach_descriptors(as_socket(io), prepared.fd, prepared.fd);
      return 0;
    }
    error = prepared.error;
  }
  return error;
}

int connect_to_any(IO* io, Addresses addresses, hd_time deadline) {
  return open_on_any(io, addresses, [&](int number, Address& address) -> Prepared {
    const hd_fd fd = adopt_descriptor(number);
    IoResult result = HD_CLOSED;
    const auto connect = [&] {
      blocking_wait([&] {
        result = hd_fd_connect(fd, address.raw(), address.length, deadline);
        return result.status;
      });
      return kNil;
    };
    ensure(connect, [&] {
      if (result.status != HD_OK) hd_fd_close(fd);
    });
    if (result.status == HD_OK) return {fd};
    return {.error = result.status == HD_TIMED_OUT ? ETIMEDOUT : result.error};
  });
}

int listen_on_any(IO* io, Addresses addresses) {
  return open_on_any(io, addresses, [](int number, Address& address) -> Prepared {
    const int on = 1;
    setsockopt(number, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    if (bind(number, address.raw(), address.length) == 0 && listen(number, SOMAXCONN) == 0) {
      return {adopt_descriptor(number)};
    }
    const int error = HD_ERRNO;
    close(number);
    return {.error = error};
  });
}

void initialize_tcp_socket(IO* self, Value host, Value port, Keywords options) {
  const hd_time deadline = deadline_from_interval(options.get("connect_timeout"_sym));
  const int error = connect_to_any(self, resolve_address(host, port, false), deadline);
  if (error != 0) raise_errno(error, describe_call("connect(2)", host, port));
}

void initialize_tcp_server(IO* self, Value first, Optional second) {
  const Value host = second.given() ? first : kNil;
  const Value port = second.value_or(first);
  const int error = listen_on_any(self, resolve_address(host, port, true));
  if (error != 0) raise_errno(error, describe_call("bind(2)", host, port));
}

template <bool kListens>
void initialize_unix(IO* self, Value given_path) {
  const char* path = to_path(given_path);
  const int error = kListens ? listen_on_any(self, unix_address(path))
                             : connect_to_any(self, unix_address(path), HD_FOREVER);
  if (error == 0) return;
  TextBuffer call;
  call << "connect(2) for " << path;
  raise_errno(error, call.c_str());
}

// Null if the deadline passed.
IO* accept_connection(IO* server, hd_time deadline) {
  const hd_fd listener = descriptor_of(server);
  hd_fd connection = 0;
  if (!wait_for_stream(server, nullptr, deadline,
                       [&] { return hd_fd_accept(listener, deadline, &connection); })) {
    return nullptr;
  }
  return new_socket(is_a(server, cTCPSocket) ? cTCPSocket : cUNIXSocket, connection);
}

Value socket_pair(Class* self, Optional first, Optional second, Optional, Block block) {
  // Socket.pair names the domain before the type.
  const Value type = self == cSocket ? second.value_or(kNil) : first.value_or(kNil);
  if (!type.is_nil() && type != "STREAM"_sym && type != "SOCK_STREAM"_sym &&
      type != fixnum(SOCK_STREAM)) {
    raise(eNotImplementedError, "only stream sockets are supported");
  }
  const auto call = [](int* ends) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  };
  const auto wrap = [&](hd_fd fd, bool) { return new_socket(self, fd); };
  return yield_pair_and_close(open_pair(call, "socketpair(2)", wrap), block);
}

template <bool kOfPeer>
Address address_of(IO* io) {
  Address address = {.length = sizeof(sockaddr_storage)};
  call_on_descriptor(io, [&](int number) {
    return (kOfPeer ? getpeername : getsockname)(number, address.raw(), &address.length);
  });
  return address;
}

template <bool kOfPeer>
Array* address_list(IO* self, Optional) {
  return describe_address(address_of<kOfPeer>(self));
}

Value ip_socket_inspect(IO* self) {
  TextBuffer text;
  text << "#<" << class_name_of(self) << ':';
  if (self->is_closed()) return (text << "(closed)>").to_string();
  const Array* address = address_list<false>(self, {});
  text.printf("fd %d, %s, %s, %s>", descriptor_number(self), to_s_cstr(array_at(address, 0)),
              to_s_cstr(array_at(address, 2)), to_s_cstr(array_at(address, 1)));
  return text.to_string();
}

template <bool kOfPeer>
Value address_object(IO* self) {
  return new_addrinfo(address_of<kOfPeer>(self));
}

// A number, or the name of a constant of Socket with or without one of the prefixes.
int socket_constant(Value value, std::initializer_list<const char*> prefixes) {
  if (value.is_fixnum()) return to_int32(value);
  for (const char* prefix : prefixes) {
    TextBuffer name;
    name << prefix << symbol_name(to_symbol(value));
    const Value constant = const_find(cSocket, intern(name.view()));
    if (constant.is_fixnum()) return to_int32(constant);
  }
  raise(eSocketError, "unknown socket constant: %s", to_s_cstr(value));
}

int64_t set_option(IO* self, Value given_level, Value given_name, Value given_value) {
  const int level = socket_constant(given_level, {"", "SOL_", "IPPROTO_"});
  const int name = socket_constant(given_name, {"", level == SOL_SOCKET ? "SO_" : "TCP_"});
  const int number = given_value.is_fixnum() ? to_int32(given_value) : int{given_value.truthy()};
  const std::string_view bytes =
      is<String>(given_value)
          ? as<String>(given_value)->view()
          : std::string_view(reinterpret_cast<const char*>(&number), sizeof(number));
  return call_on_descriptor(self, [&](int socket) {
    return setsockopt(socket, level, name, bytes.data(), bytes.size());
  });
}

void close_half(IO* io, hd_fd& closing, const hd_fd& other, int how) {
  check_open(io);
  close_one_direction(io, closing, other, [&](hd_fd fd) {
    int number = -1;
    if (hd_fd_pin(fd, &number) != HD_OK) return;
    shutdown(number, how);  // A peer that has gone already is no error.
    hd_fd_unpin(fd);
  });
}

void check_no_flags(Optional flags) {
  if (flags.present() && to_int64(*flags) != 0) {
    raise(eNotImplementedError, "flags for send and recv are not supported");
  }
}

Value receive(IO* self, int64_t count, Optional flags, hd_time deadline, Keywords options) {
  check_no_flags(flags);
  if (count < 0) raise(eArgumentError, "negative string size (or size too big)");
  String* bytes = io_read_some(self, count, deadline);
  if (bytes == nullptr) return would_block(HD_READABLE, options, "recvfrom(2)");
  return count > 0 && bytes->size() == 0 ? kNil : bytes;
}

void define_basic_socket(Class* basic) {
  def(basic, "close_read",
      [](IO* self) { close_half(self, self->read_fd, self->write_fd, SHUT_RD); });
  def(basic, "close_write",
      [](IO* self) { close_half(self, self->write_fd, self->read_fd, SHUT_WR); });
  def(basic, "shutdown", [](IO* self, Optional given) {
    const int how = socket_constant(given.value_or(fixnum(SHUT_RDWR)), {"", "SHUT_"});
    io_flush(self);
    return call_on_descriptor(self, [&](int number) { return shutdown(number, how); });
  });
  def(basic, "setsockopt", set_option);
  def(basic, "send", [](IO* self, Value message, Optional flags) {
    check_no_flags(flags);
    const std::string_view bytes = to_str(message)->view();
    io_write(self, bytes);
    return bytes.size();
  });
  def(basic, "recv", [](IO* self, int64_t count, Optional flags) {
    return receive(self, count, flags, HD_FOREVER, {});
  });
  def(basic, "recv_nonblock", [](IO* self, int64_t count, Optional flags, Keywords options) {
    return receive(self, count, flags, HD_NO_WAIT, options);
  });
  def(basic, {"local_address", "connect_address"}, address_object<false>);
  def(basic, "remote_address", address_object<true>);
}

void define_server(Class* server) {
  def(server, "accept", [](IO* self) { return accept_connection(self, HD_FOREVER); });
  def(server, "accept_nonblock", [](IO* self, Keywords options) -> Value {
    IO* connection = accept_connection(self, HD_NO_WAIT);
    return connection != nullptr ? connection : would_block(HD_READABLE, options, "accept(2)");
  });
  def(server, "listen", [](IO* self, int backlog) {
    return call_on_descriptor(self, [&](int number) { return listen(number, backlog); });
  });
}

void define_socket_class(Class* basic) {
  static constexpr std::pair<const char*, int> kConstants[] = {
      {"AF_INET", AF_INET},           {"AF_INET6", AF_INET6},         {"AF_UNIX", AF_UNIX},
      {"SOCK_STREAM", SOCK_STREAM},   {"SOL_SOCKET", SOL_SOCKET},     {"SOMAXCONN", SOMAXCONN},
      {"SO_REUSEADDR", SO_REUSEADDR}, {"SO_KEEPALIVE", SO_KEEPALIVE}, {"SO_LINGER", SO_LINGER},
      {"SO_SNDBUF", SO_SNDBUF},       {"SO_RCVBUF", SO_RCVBUF},       {"IPPROTO_TCP", IPPROTO_TCP},
      {"TCP_NODELAY", TCP_NODELAY},   {"SHUT_RD", SHUT_RD},           {"SHUT_WR", SHUT_WR},
      {"SHUT_RDWR", SHUT_RDWR}};
  cSocket = define_class("Socket", basic);
  for (const auto& [name, number] : kConstants) define_const(cSocket, name, fixnum(number));
  eSocketError = define_class("SocketError", eStandardError);
  define_socket_addresses(cSocket, eSocketError);
  undef_method(singleton_class_of(cSocket), "new"_sym);
  def_singleton(cSocket, {"pair", "socketpair"}, socket_pair);
  def_singleton(cSocket, "tcp", [](Value, Value host, Value port, Keywords options, Block block) {
    IO* io = allocate<IO>(cSocket);
    initialize_tcp_socket(io, host, port, options);
    return yield_and_close(io, block);
  });
  def_singleton(cSocket, "gethostname", [](Value) {
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    return string_new(name);
  });
}

}  // namespace

void load_sockets() {
  Class* basic = define_class("BasicSocket", cIO);
  define_basic_socket(basic);
  define_socket_class(basic);

  Class* ip_socket = define_class("IPSocket", basic);
  def(ip_socket, "inspect", ip_socket_inspect);
  cTCPSocket = define_class("TCPSocket", ip_socket);
  def(cTCPSocket, "initialize", initialize_tcp_socket);
  Class* tcp_server = define_class("TCPServer", cTCPSocket);
  def(tcp_server, "initialize", initialize_tcp_server);
  define_server(tcp_server);

  cUNIXSocket = define_class("UNIXSocket", basic);
  def(cUNIXSocket, "initialize", initialize_unix<false>);
  def(cUNIXSocket, "path", [](IO* self) { return unix_path(address_of<false>(self)); });
  def_singleton(cUNIXSocket, {"pair", "socketpair"}, socket_pair);
  Class* unix_server = define_class("UNIXServer", cUNIXSocket);
  def(unix_server, "initialize", initialize_unix<true>);
  define_server(unix_server);

  for (Class* klass : {ip_socket, cUNIXSocket}) {
    def(klass, "addr", address_list<false>);
    def(klass, "peeraddr", address_list<true>);
  }
}

}  // namespace rb
