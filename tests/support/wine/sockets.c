#include "support/wine/sockets.h"

#include <stdatomic.h>

enum { MOST_DESCRIPTORS = 2048, GLANCE_MS = 25 };

/* On Windows, shutting a socket down does not wake the thread that waits on it. */
static atomic_bool is_shut[MOST_DESCRIPTORS];

static int as_descriptor(SOCKET opened) {
    int descriptor = opened == INVALID_SOCKET ? -1 : _open_osfhandle((intptr_t)opened, O_BINARY);
    if (descriptor < 0)
        return -1;
    SetHandleInformation((HANDLE)opened, HANDLE_FLAG_INHERIT, 0);
    is_shut[descriptor] = false;
    return descriptor;
}

int wine_socket(int family, int type, int protocol) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    return as_descriptor(WSASocketW(family, type, protocol, NULL, 0, 0));
}

int wine_poll(struct pollfd *sockets, int count, int wait_ms) {
    if (!count)
        return Sleep((DWORD)wait_ms), 0;
    for (ULONGLONG end = GetTickCount64() + (ULONGLONG)wait_ms; !is_shut[sockets->fd];) {
        WSAPOLLFD one = {SOCKET_OF(sockets->fd), sockets->events, 0};
        int ready = WSAPoll(&one, 1, wait_ms >= 0 && wait_ms < GLANCE_MS ? wait_ms : GLANCE_MS);
        if (ready || (wait_ms >= 0 && (wait_ms <= GLANCE_MS || GetTickCount64() >= end)))
            return ready;
    }
    return 1;
}

static bool await_input(int descriptor) {
    return wine_poll(&(struct pollfd){descriptor, POLLRDNORM, 0}, 1, -1) == 1 && !is_shut[descriptor];
}

int wine_accept(int listener) {
    return await_input(listener) ? as_descriptor(accept(SOCKET_OF(listener), NULL, NULL)) : -1;
}

ssize_t wine_recv(int descriptor, void *out, size_t size, int flags) {
    ssize_t done = 0;
    do {
        int count = await_input(descriptor)
                        ? (recv)(SOCKET_OF(descriptor), (char *)out + done, (int)size - (int)done, flags & MSG_PEEK)
                        : 0;
        if (count <= 0)
            return done ? done : count;
        done += count;
    } while ((flags & MSG_WAITALL) && (size_t)done < size);
    return done;
}

int wine_shutdown(int descriptor, int how) {
    is_shut[descriptor] = true;
    return (shutdown)(SOCKET_OF(descriptor), how);
}
