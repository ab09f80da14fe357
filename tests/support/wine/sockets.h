/* Stands in for <sys/socket.h> and its relatives. A socket is a descriptor, which read, fdopen and close take too. */
#ifndef TESTS_WINE_SOCKETS_H
#define TESTS_WINE_SOCKETS_H

#undef pollfd
#undef POLLIN
#define WIN32_LEAN_AND_MEAN
#include <ws2tcpip.h>
#define pollfd pollfd_of_posix

#define SOCK_CLOEXEC 0
#define MSG_NOSIGNAL 0
#define SHUT_RDWR SD_BOTH

int wine_socket(int family, int type, int protocol);
int wine_accept(int listener);
ssize_t wine_recv(int socket, void *out, size_t size, int flags);
int wine_shutdown(int socket, int how);

#define SOCKET_OF(descriptor) ((SOCKET)_get_osfhandle(descriptor))
#define socket(...) wine_socket(__VA_ARGS__)
#define accept4(listener, address, size, flags) wine_accept(listener)
#define recv(...) wine_recv(__VA_ARGS__)
#define shutdown(...) wine_shutdown(__VA_ARGS__)
#define bind(descriptor, ...) bind(SOCKET_OF(descriptor), __VA_ARGS__)
#define connect(descriptor, ...) connect(SOCKET_OF(descriptor), __VA_ARGS__)
#define listen(descriptor, ...) listen(SOCKET_OF(descriptor), __VA_ARGS__)
#define getsockname(descriptor, ...) getsockname(SOCKET_OF(descriptor), __VA_ARGS__)
#define send(descriptor, data, size, flags) send(SOCKET_OF(descriptor), data, (int)(size), flags)
#define setsockopt(descriptor, level, name, ...) \
    setsockopt(SOCKET_OF(descriptor), level, name, (const char *)__VA_ARGS__)

#endif
