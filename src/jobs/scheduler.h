/* All of a store's work is jobs in these queues, under this one lock. A job never waits: it runs a step, and parks
 * itself if it needs something. Workers, the host's job system, haul_update and the blocking calls only differ in
 * which lanes they run. Every function here needs the lock, unless it says otherwise. */
#ifndef HAUL_JOBS_SCHEDULER_H
#define HAUL_JOBS_SCHEDULER_H

#include "base/memory.h"
#include "base/queue.h"
#include "platform/storage.h"
#include "platform/system.h"

typedef enum haul__lane {
    /* Anyone's work. Control goes first; the rest by priority, and in this order among equals. */
    HAUL__LANE_CONTROL, /* opens Sources and bundles and starts transfers, which blocking calls may need */
    HAUL__LANE_ROUTE,   /* finds where bytes are, early, so that progress knows their size */
    HAUL__LANE_DECODE,  /* before further reads, so that undecoded bytes do not pile up */
    HAUL__LANE_READ,
    /* The owner's. */
    HAUL__LANE_CALLBACK,
    HAUL__LANE_DELIVER,
    HAUL__LANE_SWEEP,
    /* Run only by the blocking call that made it. */
    HAUL__LANE_CALLER,
    HAUL__LANE_COUNT
} haul__lane;

typedef struct haul__job {
    haul__queue_node node;
    void (*run)(struct haul__job *job); /* entered and left with the lock, which it drops around slow work */
    haul__queue *queue;                 /* a lane, or where it is parked; NULL while it runs or is idle */
    int priority;
    uint8_t lane;
    bool ranked_by_position;
} haul__job;

/* Moves polled Protocols on. `poll` runs without the lock. */
typedef struct haul__pump {
    void (*poll)(void *user, uint32_t wait_ms);
    void (*wake)(void *user);
    void *user;
    size_t requests;   /* in flight */
    uint64_t arrivals; /* counts what came in */
} haul__pump;

#define HAUL__MAX_WORKERS 64

typedef struct haul__scheduler {
    haul__mutex mutex;
    haul_allocator allocator;
    haul__queue lanes[HAUL__LANE_COUNT], timers, awaiting_storage;
    uint64_t next_order;
    size_t runnable; /* in anyone's lanes */
    haul__pump pump;

    /* The rest belongs to drivers.c. */
    haul_jobs host;
    int worker_limit, started, awake, waking, submitting, sleepers, napping;
    bool has_threads, has_pump_thread, pumping, pump_has_waiter, pump_has_news, changed, closing, closed;
    haul__condition work_arrived, pump_needed, progress, nap_over;
    haul__thread pump_thread, workers[HAUL__MAX_WORKERS];
} haul__scheduler;

static inline haul__job haul__job_make(haul__scheduler *scheduler, void (*run)(haul__job *job), haul__lane lane,
                                       int priority) {
    return (haul__job){.node.order = scheduler->next_order++, .run = run, .priority = priority, .lane = (uint8_t)lane};
}

static inline haul__job *haul__job_first(const haul__queue *queue) {
    return (haul__job *)haul__queue_peek(queue);
}

/* These take the job from wherever it was. */
void haul__job_queue(haul__scheduler *scheduler, haul__job *job);
void haul__job_park(haul__scheduler *scheduler, haul__job *job, haul__queue *queue);
/* Lowest position first. */
void haul__job_park_at(haul__scheduler *scheduler, haul__job *job, haul__queue *queue, uint64_t position);
void haul__job_queue_after(haul__scheduler *scheduler, haul__job *job, uint64_t delay);
void haul__job_remove(haul__scheduler *scheduler, haul__job *job);

/* Parks the job until that turn has come. False if there is nothing to wait for. */
static inline bool haul__job_await_turn(haul__scheduler *scheduler, haul__job *job, haul__turn turn) {
    if (turn)
        haul__job_park_at(scheduler, job, &scheduler->awaiting_storage, turn);
    return turn != 0;
}

void haul__job_raise(haul__scheduler *scheduler, haul__job *job, int priority);
void haul__jobs_wake(haul__scheduler *scheduler, haul__queue *parked);

/* Each runs one job, if there is one. */
bool haul__run_lane(haul__scheduler *scheduler, haul__lane lane);
bool haul__run_work(haul__scheduler *scheduler);

/* Queues the jobs whose time has come, and returns when the next one's will. */
uint64_t haul__timers_advance(haul__scheduler *scheduler);

#endif
