/* A page has one thread, so there is nothing to lock and nobody to wait for. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): the C library's own switch */
#include "platform/system.h"

#include <emscripten.h>
#include <stdlib.h>

uint64_t haul__now(void) {
    /* A page's clock starts at 0, which some of haul takes for "never". */
    return (uint64_t)((emscripten_get_now() + 1) * (double)HAUL__MILLISECOND);
}

int haul__core_count(void) {
    return 1;
}

void *haul__system_alloc(void *user, size_t size, size_t align) {
    void *block = NULL;
    (void)user;
    return posix_memalign(&block, align < sizeof block ? sizeof block : align, size) == 0 ? block : NULL;
}

void haul__system_free(void *user, void *block, size_t size) {
    (void)user, (void)size;
    free(block);
}

#define NOTHING_TO_DO(kind, verb)                      \
    void haul__##kind##_##verb(haul__##kind *(kind)) { \
        (void)(kind);                                  \
    }

NOTHING_TO_DO(mutex, init)
NOTHING_TO_DO(mutex, destroy)
NOTHING_TO_DO(mutex, lock)
NOTHING_TO_DO(mutex, unlock)
NOTHING_TO_DO(condition, init)
NOTHING_TO_DO(condition, destroy)
NOTHING_TO_DO(condition, signal)
NOTHING_TO_DO(condition, broadcast)
NOTHING_TO_DO(thread, join)

void haul__condition_wait(haul__condition *condition, haul__mutex *mutex, uint64_t deadline) {
    (void)condition, (void)mutex, (void)deadline;
}

bool haul__thread_start(haul__thread *thread, void (*run)(void *argument), void *argument) {
    (void)thread, (void)run, (void)argument;
    return false;
}
