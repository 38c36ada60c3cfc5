// Round trips over loopback connections.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "../workloads.h"

enum { kMessageSize = 64 };

static struct sockaddr_in server_address;

static void must_succeed(int result) { must(result >= 0 ? HD_OK : HD_SYSTEM_ERROR); }

// Go turns Nagle's algorithm off too. Accepted connections inherit the setting.
static int open_socket(hd_fd* fd) {
  const int number = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  must_succeed(setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  must(hd_fd_adopt(number, 0, fd));
  return number;
}

static bool read_message(hd_fd connection, char* message) {
  for (size_t done = 0, count = 0; done < kMessageSize; done += count) {
    must(hd_fd_read(connection, message + done, kMessageSize - done, HD_FOREVER, &count));
    if (count == 0) return false;
  }
  return true;
}

static void* echo(void* argument) {
  const hd_fd connection = (uintptr_t)argument;
  for (char message[kMessageSize]; read_message(connection, message);) {
    must(hd_fd_write(connection, message, kMessageSize, HD_FOREVER, NULL));
  }
  hd_fd_close(connection);
  return NULL;
}

static void* serve(void* listener) {
  for (hd_fd connection; hd_fd_accept((uintptr_t)listener, HD_FOREVER, &connection) == HD_OK;) {
    must(hd_spawn(NULL, echo, (void*)connection, NULL));
  }
  return NULL;
}

static void* converse(void* round_trips) {
  hd_fd connection = 0;
  open_socket(&connection);
  must(hd_fd_connect(connection, (struct sockaddr*)&server_address, sizeof server_address,
                     HD_FOREVER));
  char message[kMessageSize] = {0};
  uintptr_t bytes = 0;
  for (uintptr_t i = 0; i < (uintptr_t)round_trips; ++i) {
    must(hd_fd_write(connection, message, kMessageSize, HD_FOREVER, NULL));
    if (read_message(connection, message)) bytes += kMessageSize;
  }
  hd_fd_close(connection);
  return (void*)bytes;
}

uint64_t bench_echo(void) {
  hd_fd listener = 0;
  const int number = open_socket(&listener);
  socklen_t length = sizeof server_address;
  server_address.sin_family = AF_INET;
  server_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  must_succeed(bind(number, (struct sockaddr*)&server_address, length));
  must_succeed(listen(number, SOMAXCONN));
  must_succeed(getsockname(number, (struct sockaddr*)&server_address, &length));
  must(hd_spawn(NULL, serve, (void*)listener, NULL));
  return parallel(100, converse, 2000, 0);
}
