#include "jobs/scheduler.h"

static bool is_work(const haul__scheduler *scheduler, const haul__job *job) {
    /* By where it is, since its `lane` may already say where it goes next. */
    return (uintptr_t)job->queue - (uintptr_t)scheduler->lanes <= HAUL__LANE_READ * sizeof(haul__queue);
}

void haul__job_remove(haul__scheduler *scheduler, haul__job *job) {
    if (!job->queue)
        return;
    scheduler->runnable -= is_work(scheduler, job);
    haul__queue_remove(job->queue, &job->node);
    job->queue = NULL;
}

static void place(haul__scheduler *scheduler, haul__job *job, haul__queue *queue, int64_t rank) {
    haul__job_remove(scheduler, job);
    job->node.rank = rank;
    job->queue = queue;
    haul__queue_push(queue, &job->node);
    scheduler->runnable += is_work(scheduler, job);
}

void haul__job_park(haul__scheduler *scheduler, haul__job *job, haul__queue *queue) {
    job->ranked_by_position = false;
    place(scheduler, job, queue, job->priority);
}

void haul__job_park_at(haul__scheduler *scheduler, haul__job *job, haul__queue *queue, uint64_t position) {
    job->ranked_by_position = true;
    place(scheduler, job, queue, -(int64_t)(position & INT64_MAX));
}

void haul__job_queue(haul__scheduler *scheduler, haul__job *job) {
    haul__job_park(scheduler, job, &scheduler->lanes[job->lane]);
    if (!scheduler->has_threads || job->lane == HAUL__LANE_CONTROL || job->lane > HAUL__LANE_READ)
        scheduler->changed = true;
}

void haul__job_queue_after(haul__scheduler *scheduler, haul__job *job, uint64_t delay) {
    haul__job_park_at(scheduler, job, &scheduler->timers, haul__now() + delay);
    if (haul__job_first(&scheduler->timers) == job)
        scheduler->pump_has_news = scheduler->changed = true;
}

void haul__job_raise(haul__scheduler *scheduler, haul__job *job, int priority) {
    if (priority <= job->priority)
        return;
    job->priority = priority;
    if (job->queue && !job->ranked_by_position)
        haul__job_park(scheduler, job, job->queue);
}

void haul__jobs_wake(haul__scheduler *scheduler, haul__queue *parked) {
    for (haul__job *job; (job = haul__job_first(parked));)
        haul__job_queue(scheduler, job);
}

static bool run(haul__scheduler *scheduler, haul__job *job) {
    if (!job)
        return false;
    haul__job_remove(scheduler, job);
    job->run(job);
    return true;
}

bool haul__run_lane(haul__scheduler *scheduler, haul__lane lane) {
    return run(scheduler, haul__job_first(&scheduler->lanes[lane]));
}

bool haul__run_work(haul__scheduler *scheduler) {
    if (haul__run_lane(scheduler, HAUL__LANE_CONTROL))
        return true;
    haul__job *best = NULL;
    for (int lane = HAUL__LANE_ROUTE; lane <= HAUL__LANE_READ; lane++) {
        haul__job *job = haul__job_first(&scheduler->lanes[lane]);
        if (job && (!best || job->priority > best->priority))
            best = job;
    }
    return run(scheduler, best);
}

uint64_t haul__timers_advance(haul__scheduler *scheduler) {
    for (haul__job *job; (job = haul__job_first(&scheduler->timers));) {
        uint64_t due = (uint64_t)-job->node.rank;
        if (due > haul__now())
            return due;
        haul__job_queue(scheduler, job);
    }
    return HAUL__NEVER;
}
