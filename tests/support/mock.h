/* A Protocol that serves a folder as MOCK_SOURCE, like a server without ranges, at the pace that a test dictates. */
#ifndef TESTS_MOCK_H
#define TESTS_MOCK_H

#include <haul/protocol.h>

#include <pthread.h>
#include <stdatomic.h>

#define MOCK_SOURCE "mock://host"

/* How reads of one name go, and what became of them. */
typedef struct mock_file {
    const char *name;
    atomic_size_t hold_at; /* no byte from here on is sent; SIZE_MAX to begin with */
    atomic_int faults;     /* so many further reads end with a passing fault, once they reach `fault_at` */
    atomic_size_t fault_at;
    atomic_int reads, cancelled;
    atomic_size_t sent; /* by the latest read */
} mock_file;

typedef struct mock {
    const char *folder;
    size_t piece; /* the most bytes in one haul_request_send */
    int capacity;
    atomic_int requests, in_flight, closed;
    atomic_bool over_capacity;

    pthread_mutex_t lock;
    pthread_cond_t wakened;
    bool woken;
    struct mock_transfer *waiting;
    mock_file files[8];
    size_t file_count;
} mock;

void mock_init(mock *server, const char *folder);
haul_protocol mock_protocol(mock *server);

/* Starts to watch a name. Call it before the store is opened. */
mock_file *mock_watch(mock *server, const char *name);

#endif
