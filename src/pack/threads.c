#include "pack/job.h"

#include "platform/system.h"

typedef struct shared {
    void (*work)(void *user, bool is_caller);
    void *user;
} shared;

static void helper_main(void *argument) {
    const shared *self = argument;
    self->work(self->user, false);
}

void haul__pack_on_threads(const haul__pack *pack, size_t most, void (*work)(void *user, bool is_caller), void *user) {
    haul__thread helpers[HAUL__PACK_MOST_THREADS];
    shared self = {work, user};
    size_t started = 0;
    while (started + 1 < HAUL__MIN((size_t)pack->options.threads, most) &&
           haul__thread_start(&helpers[started], helper_main, &self))
        started++;
    work(user, true);
    while (started)
        haul__thread_join(&helpers[--started]);
}
