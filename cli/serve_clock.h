/* Time for the server's threads, in nanoseconds. */
#ifndef HAUL_CLI_SERVE_CLOCK_H
#define HAUL_CLI_SERVE_CLOCK_H

#include <errno.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* Wraps around for a date that is centuries away, which a file may claim. */
static inline int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

static inline void pause_for(int64_t duration) {
    struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
    while (duration > 0 && nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

#endif
