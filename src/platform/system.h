/* Threads, the clock and the default allocator. */
#ifndef HAUL_PLATFORM_SYSTEM_H
#define HAUL_PLATFORM_SYSTEM_H

#include "base/memory.h"

#define HAUL__NEVER UINT64_MAX
#define HAUL__MILLISECOND UINT64_C(1000000)

/* A browser brings nothing in, and starts no thread, until the program has returned to it. */
#ifdef __EMSCRIPTEN__
#define HAUL__CAN_WAIT false
#else
#define HAUL__CAN_WAIT true
#endif

/* Windows ends a timed wait only on its clock's tick, which may be 16 ms away. */
#ifdef _WIN32
#define HAUL__CAN_NAP false
#else
#define HAUL__CAN_NAP true
#endif

/* Monotonic nanoseconds. */
uint64_t haul__now(void);
int haul__core_count(void);

void *haul__system_alloc(void *user, size_t size, size_t align);
void haul__system_free(void *user, void *block, size_t size);
/* The host's hooks, or the system's allocator if it gave none. */
bool haul__allocator_choose(const haul_allocator *given, haul_allocator *chosen, haul_error *error);

/* Appends the system's certificate authorities as PEM, but only where its TLS would not check by them of its own
 * accord. False if memory ran out. */
bool haul__authorities_to_check_by(const haul_allocator *allocator, haul__buffer *out);

/* Room for the OS's own objects, so that its headers stay in this folder. */
typedef struct haul__mutex {
    _Alignas(16) char room[64];
} haul__mutex;
typedef struct haul__condition {
    _Alignas(16) char room[64];
} haul__condition;
typedef struct haul__thread {
    _Alignas(16) char room[16];
    void (*run)(void *argument);
    void *argument;
} haul__thread;

void haul__mutex_init(haul__mutex *mutex);
void haul__mutex_destroy(haul__mutex *mutex);
void haul__mutex_lock(haul__mutex *mutex);
void haul__mutex_unlock(haul__mutex *mutex);

void haul__condition_init(haul__condition *condition);
void haul__condition_destroy(haul__condition *condition);
/* May return early. */
void haul__condition_wait(haul__condition *condition, haul__mutex *mutex, uint64_t deadline);
void haul__condition_signal(haul__condition *condition);
void haul__condition_broadcast(haul__condition *condition);

/* `thread` must stay where it is until it is joined. */
bool haul__thread_start(haul__thread *thread, void (*run)(void *argument), void *argument);
void haul__thread_join(haul__thread *thread);

#endif
