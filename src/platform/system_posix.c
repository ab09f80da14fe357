#include "platform/posix.h"

#include "platform/system.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000, HUGE_PAGE = 2 * 1024 * 1024, SMALLEST_STACK = 2 * 1024 * 1024 };

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(haul__mutex) && sizeof(pthread_cond_t) <= sizeof(haul__condition) &&
                   sizeof(pthread_t) <= 16,
               "the OS's objects fit");

uint64_t haul__now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

int haul__core_count(void) {
#ifdef HAUL__LINUX
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (int)count : 1;
}

void *haul__system_alloc(void *user, size_t size, size_t align) {
    (void)user;
    if (align <= _Alignof(max_align_t) && size >= align && size < HUGE_PAGE)
        return malloc(size);
    void *block = NULL;
    if (posix_memalign(&block, size >= HUGE_PAGE ? HUGE_PAGE : align, size) != 0)
        return NULL;
#ifdef HAUL__LINUX
    /* Large blocks are filled at once, and page faults would cost more than the filling. */
    if (size >= HUGE_PAGE)
        madvise(block, size - size % HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return block;
}

void haul__system_free(void *user, void *block, size_t size) {
    (void)user, (void)size;
    free(block);
}

bool haul__authorities_to_check_by(const haul_allocator *allocator, haul__buffer *out) {
    (void)allocator, (void)out;
    return true;
}

void haul__mutex_init(haul__mutex *mutex) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
#if defined(HAUL__LINUX) && defined(__GLIBC__)
    /* Locks are held for well under a microsecond, so a short spin beats sleeping. */
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
    pthread_mutex_init((void *)mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void haul__mutex_destroy(haul__mutex *mutex) {
    pthread_mutex_destroy((void *)mutex);
}

void haul__mutex_lock(haul__mutex *mutex) {
    pthread_mutex_lock((void *)mutex);
}

void haul__mutex_unlock(haul__mutex *mutex) {
    pthread_mutex_unlock((void *)mutex);
}

void haul__condition_init(haul__condition *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init((void *)condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void haul__condition_destroy(haul__condition *condition) {
    pthread_cond_destroy((void *)condition);
}

void haul__condition_wait(haul__condition *condition, haul__mutex *mutex, uint64_t deadline) {
    if (deadline == HAUL__NEVER) {
        pthread_cond_wait((void *)condition, (void *)mutex);
        return;
    }
#ifdef __APPLE__
    /* It has no monotonic deadline, but can wait for a length of time. */
#define pthread_cond_timedwait pthread_cond_timedwait_relative_np
    uint64_t now = haul__now();
    deadline = deadline > now ? deadline - now : 0;
#endif
    struct timespec until = {.tv_sec = (time_t)(deadline / SECOND), .tv_nsec = (long)(deadline % SECOND)};
    pthread_cond_timedwait((void *)condition, (void *)mutex, &until);
}

void haul__condition_signal(haul__condition *condition) {
    pthread_cond_signal((void *)condition);
}

void haul__condition_broadcast(haul__condition *condition) {
    pthread_cond_broadcast((void *)condition);
}

static void *thread_main(void *argument) {
    haul__thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

bool haul__thread_start(haul__thread *thread, void (*run)(void *argument), void *argument) {
    thread->run = run;
    thread->argument = argument;
    /* The game's signals go to the game's threads. Faults stay open for its crash handler. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int open_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF};
    for (size_t i = 0; i < sizeof open_signals / sizeof *open_signals; i++)
        sigdelset(&blocked, open_signals[i]);
    /* macOS and musl give a thread far less stack than a loader may expect. */
    pthread_attr_t attributes;
    size_t stack = 0;
    pthread_attr_init(&attributes);
    if (pthread_attr_getstacksize(&attributes, &stack) == 0 && stack < SMALLEST_STACK)
        pthread_attr_setstacksize(&attributes, SMALLEST_STACK);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create((void *)thread->room, &attributes, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void haul__thread_join(haul__thread *thread) {
    pthread_join(*(pthread_t *)(void *)thread->room, NULL);
}
