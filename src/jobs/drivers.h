/* What runs the scheduler's jobs: haul's threads, the host's tasks, or callers that wait. */
#ifndef HAUL_JOBS_DRIVERS_H
#define HAUL_JOBS_DRIVERS_H

#include "jobs/scheduler.h"

/* Without the lock. `workers` is 0 for none. Threads start only once there is work for them. */
haul__scheduler *haul__scheduler_create(const haul_allocator *allocator, int workers, haul_jobs host);
/* Waits for the jobs that are running; no thread or task takes another. The caller drives what is left. */
void haul__scheduler_stop(haul__scheduler *scheduler);
/* Takes the lock with it. The host's late tasks find nothing to do, and the last one frees the memory. */
void haul__scheduler_destroy(haul__scheduler *scheduler);

static inline void haul__lock(haul__scheduler *scheduler) {
    haul__mutex_lock(&scheduler->mutex);
}

/* Also wakes whoever has something to do now, so that work which its maker takes at once costs no wake-up. */
void haul__unlock(haul__scheduler *scheduler);

/* For code inside a poll, which ends soon and wakes everyone once. */
static inline void haul__unlock_quietly(haul__scheduler *scheduler) {
    haul__mutex_unlock(&scheduler->mutex);
}

/* Without threads: fires timers and polls once without waiting. True if anything came in. */
bool haul__poll(haul__scheduler *scheduler);

/* For a caller that waits for results: sleeps for a moment, unwoken, if workers have a backlog. False if they have
 * none. */
bool haul__nap(haul__scheduler *scheduler, uint64_t deadline);

/* For a caller with nothing to run: returns when something may have changed, or at `deadline`. False if nothing has,
 * and the platform cannot wait. */
bool haul__idle(haul__scheduler *scheduler, uint64_t deadline);

/* Blocks until `*done`, running `own`, if given, whenever it is queued, and helping with control jobs. False if the
 * platform cannot wait for that; the caller must then cancel what would set `*done`. */
bool haul__block(haul__scheduler *scheduler, haul__job *own, const bool *done, haul_error *error);

#endif
