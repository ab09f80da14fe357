#include "jobs/drivers.h"

#include "base/error.h"

enum { LONGEST_POLL_MS = 1000 };

/* Waking a thread costs more than a small file does. So while jobs keep coming, each side lets the other get ahead for
 * a moment and then takes a batch, in place of being woken for each. */
enum { NAP_NS = 100000, BACKLOG = 64 };

haul__scheduler *haul__scheduler_create(const haul_allocator *allocator, int workers, haul_jobs host) {
    haul__scheduler *scheduler = haul__alloc_zeroed(allocator, 1, sizeof *scheduler);
    if (!scheduler)
        return NULL;
    workers = HAUL__CAN_WAIT || host.submit ? workers : 0;
    scheduler->allocator = *allocator;
    scheduler->host = host;
    scheduler->worker_limit = HAUL__MIN(workers, HAUL__MAX_WORKERS);
    scheduler->has_threads = workers && !host.submit;
    haul__mutex_init(&scheduler->mutex);
    haul__condition_init(&scheduler->work_arrived);
    haul__condition_init(&scheduler->pump_needed);
    haul__condition_init(&scheduler->progress);
    haul__condition_init(&scheduler->nap_over);
    return scheduler;
}

static void unlock_and_free_if_unused(haul__scheduler *scheduler) {
    bool unused = scheduler->closed && !(scheduler->host.submit && scheduler->waking);
    haul__unlock_quietly(scheduler);
    if (!unused)
        return;
    haul__condition_destroy(&scheduler->work_arrived);
    haul__condition_destroy(&scheduler->pump_needed);
    haul__condition_destroy(&scheduler->progress);
    haul__condition_destroy(&scheduler->nap_over);
    haul__mutex_destroy(&scheduler->mutex);
    haul_allocator allocator = scheduler->allocator;
    haul__free(&allocator, scheduler, sizeof *scheduler);
}

void haul__scheduler_destroy(haul__scheduler *scheduler) {
    scheduler->closed = true;
    unlock_and_free_if_unused(scheduler);
}

static void pump_once(haul__scheduler *scheduler, uint64_t deadline, bool for_waiter) {
    uint64_t now = haul__now();
    uint64_t wait_ms = deadline > now ? HAUL__MIN((deadline - now - 1) / HAUL__MILLISECOND + 1, LONGEST_POLL_MS) : 0;
    scheduler->pumping = true;
    scheduler->pump_has_news = false;
    scheduler->pump_has_waiter = for_waiter;
    haul__unlock(scheduler);
    scheduler->pump.poll(scheduler->pump.user, (uint32_t)wait_ms);
    haul__lock(scheduler);
    scheduler->pumping = scheduler->pump_has_waiter = false;
    /* Another waiter may have to take over. */
    if (!scheduler->has_pump_thread)
        scheduler->changed = true;
}

static bool wake_others(haul__scheduler *scheduler);

static void pump_main(void *argument) {
    haul__scheduler *scheduler = argument;
    haul__lock(scheduler);
    while (!scheduler->closing) {
        uint64_t deadline = haul__timers_advance(scheduler);
        if (scheduler->pump.requests) {
            pump_once(scheduler, deadline, false);
        } else {
            scheduler->pump_has_news = false;
            wake_others(scheduler);
            haul__condition_wait(&scheduler->pump_needed, &scheduler->mutex, deadline);
        }
    }
    haul__unlock(scheduler);
}

/* It counts as awake meanwhile. True if there is work now. */
static bool nap_as_worker(haul__scheduler *scheduler) {
    wake_others(scheduler);
    if (!HAUL__CAN_NAP || scheduler->sleepers || scheduler->pump_has_waiter)
        return false;
    scheduler->napping++;
    haul__condition_wait(&scheduler->nap_over, &scheduler->mutex, haul__now() + NAP_NS);
    scheduler->napping--;
    return scheduler->runnable;
}

static void worker_main(void *argument) {
    haul__scheduler *scheduler = argument;
    haul__lock(scheduler);
    while (!scheduler->closing) {
        if (!scheduler->waking) {
            haul__condition_wait(&scheduler->work_arrived, &scheduler->mutex, HAUL__NEVER);
            continue;
        }
        scheduler->waking--;
        scheduler->awake++;
        while (!scheduler->closing && (haul__run_work(scheduler) || nap_as_worker(scheduler))) {
        }
        scheduler->awake--;
        wake_others(scheduler);
    }
    haul__unlock(scheduler);
}

static void task_main(void *argument) {
    haul__scheduler *scheduler = argument;
    uint64_t deadline = haul__now() + HAUL__MILLISECOND;
    haul__lock(scheduler);
    scheduler->waking--;
    if (scheduler->closing) {
        unlock_and_free_if_unused(scheduler);
        return;
    }
    scheduler->awake++;
    /* A host may run a task inside `submit`; handing over then would nest without end. */
    while (!scheduler->closing && haul__run_work(scheduler) && (scheduler->submitting || haul__now() < deadline)) {
    }
    scheduler->awake--;
    scheduler->changed |= scheduler->closing;
    haul__unlock(scheduler);
}

/* The OS has no thread to give, so whoever updates or waits does the work as well. */
static void give_up_threads(haul__scheduler *scheduler) {
    scheduler->worker_limit = scheduler->started;
    scheduler->has_threads = false;
    scheduler->changed = true;
}

/* True if a task must be submitted, which has to happen without the lock. */
static bool wake_worker(haul__scheduler *scheduler) {
    int engaged = scheduler->awake + scheduler->waking;
    if (scheduler->runnable <= (size_t)scheduler->waking || engaged >= scheduler->worker_limit || scheduler->closing)
        return false;
    scheduler->waking++;
    if (scheduler->host.submit)
        return true;
    if (engaged < scheduler->started) {
        haul__condition_signal(&scheduler->work_arrived);
    } else if (haul__thread_start(&scheduler->workers[scheduler->started], worker_main, scheduler)) {
        scheduler->started++;
    } else {
        scheduler->waking--;
        give_up_threads(scheduler);
    }
    return false;
}

static void wake_pump(haul__scheduler *scheduler) {
    if (scheduler->pumping)
        scheduler->pump.wake(scheduler->pump.user);
    else if (scheduler->has_pump_thread)
        haul__condition_signal(&scheduler->pump_needed);
    else if (scheduler->has_threads && !scheduler->closing &&
             !(scheduler->has_pump_thread = haul__thread_start(&scheduler->pump_thread, pump_main, scheduler)))
        give_up_threads(scheduler);
}

static bool wake_others(haul__scheduler *scheduler) {
    bool submit = wake_worker(scheduler);
    if (scheduler->pump_has_news || (scheduler->changed && scheduler->pump_has_waiter)) {
        scheduler->pump_has_news = false;
        wake_pump(scheduler);
    }
    if (scheduler->changed && scheduler->sleepers) {
        scheduler->sleepers = 0;
        haul__condition_broadcast(&scheduler->progress);
    }
    scheduler->changed = false;
    return submit;
}

void haul__unlock(haul__scheduler *scheduler) {
    bool submit = wake_others(scheduler);
    scheduler->submitting += submit;
    haul__unlock_quietly(scheduler);
    if (!submit)
        return;
    scheduler->host.submit(scheduler->host.user, task_main, scheduler);
    haul__lock(scheduler);
    scheduler->submitting--;
    if (scheduler->closing)
        haul__condition_broadcast(&scheduler->progress);
    haul__unlock_quietly(scheduler);
}

static bool may_pump(const haul__scheduler *scheduler) {
    return !scheduler->has_threads && !scheduler->has_pump_thread && scheduler->pump.requests && !scheduler->pumping;
}

static void wake_for_storage(haul__scheduler *scheduler) {
    haul__job *job = haul__job_first(&scheduler->awaiting_storage);
    haul__turn last = job ? haul__os_storage_poll(!scheduler->runnable) : 0;
    for (; job && -job->node.rank <= last; job = haul__job_first(&scheduler->awaiting_storage)) {
        haul__job_queue(scheduler, job);
        scheduler->pump.arrivals++;
    }
}

bool haul__poll(haul__scheduler *scheduler) {
    uint64_t arrivals = scheduler->pump.arrivals;
    wake_for_storage(scheduler);
    haul__timers_advance(scheduler);
    if (may_pump(scheduler))
        pump_once(scheduler, 0, false);
    return scheduler->runnable || arrivals != scheduler->pump.arrivals;
}

static void sleep_or_pump(haul__scheduler *scheduler, uint64_t deadline) {
    size_t runnable = scheduler->runnable;
    uint64_t next_timer = haul__timers_advance(scheduler);
    if (scheduler->runnable != runnable)
        return;
    deadline = HAUL__MIN(deadline, next_timer);
    bool had_threads = scheduler->has_threads;
    if (scheduler->napping && scheduler->runnable)
        haul__condition_broadcast(&scheduler->nap_over);
    if (wake_others(scheduler)) {
        /* Submitting drops the lock, so the caller has to look again before it sleeps. */
        scheduler->waking--;
        haul__unlock(scheduler);
        haul__lock(scheduler);
    } else if (may_pump(scheduler)) {
        pump_once(scheduler, deadline, true);
    } else if (had_threads == scheduler->has_threads) {
        scheduler->sleepers++;
        haul__condition_wait(&scheduler->progress, &scheduler->mutex, deadline);
    }
}

bool haul__nap(haul__scheduler *scheduler, uint64_t deadline) {
    if (!HAUL__CAN_NAP || !scheduler->has_threads || scheduler->runnable < BACKLOG || scheduler->napping ||
        !scheduler->awake)
        return false;
    wake_others(scheduler);
    haul__condition_wait(&scheduler->nap_over, &scheduler->mutex, HAUL__MIN(deadline, haul__now() + NAP_NS));
    return true;
}

bool haul__idle(haul__scheduler *scheduler, uint64_t deadline) {
    if (HAUL__CAN_WAIT)
        return sleep_or_pump(scheduler, deadline), true;
    size_t runnable = scheduler->runnable;
    uint64_t arrivals = scheduler->pump.arrivals;
    haul__poll(scheduler);
    return scheduler->runnable != runnable || scheduler->pump.arrivals != arrivals;
}

static bool is_due(const haul__scheduler *scheduler, const haul__job *own) {
    return own && own->queue == &scheduler->lanes[HAUL__LANE_CALLER];
}

bool haul__block(haul__scheduler *scheduler, haul__job *own, const bool *done, haul_error *error) {
    while (!*done) {
        if (is_due(scheduler, own)) {
            haul__job_remove(scheduler, own);
            own->run(own);
        } else if (!haul__run_lane(scheduler, HAUL__LANE_CONTROL) && !haul__idle(scheduler, HAUL__NEVER) && !*done &&
                   !is_due(scheduler, own)) {
            return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                              "this call would have to wait for the network or for storage, which a browser does not "
                              "allow; use haul_load or a group, and call haul_update each frame");
        }
    }
    return true;
}

void haul__scheduler_stop(haul__scheduler *scheduler) {
    scheduler->closing = true;
    haul__condition_broadcast(&scheduler->work_arrived);
    haul__condition_broadcast(&scheduler->nap_over);
    wake_pump(scheduler);
    int started = scheduler->started;
    bool had_pump_thread = scheduler->has_pump_thread;
    haul__unlock(scheduler);
    for (int i = 0; i < started; i++)
        haul__thread_join(&scheduler->workers[i]);
    if (had_pump_thread)
        haul__thread_join(&scheduler->pump_thread);
    haul__lock(scheduler);
    scheduler->has_threads = scheduler->has_pump_thread = false;
    while (scheduler->awake || scheduler->submitting) {
        scheduler->sleepers++;
        haul__condition_wait(&scheduler->progress, &scheduler->mutex, HAUL__NEVER);
    }
}
