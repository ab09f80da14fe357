/* What haul_update costs a game's frame, when it is busy and when it is idle. */
#include "counting.h"
#include "subject.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BUDGET_US = 1000, UPDATES = 2000, REST_OF_FRAME_US = 1000, IDLE_UPDATES = 1000 };

typedef struct timings {
    double *ms;
    size_t count;
} timings;

static double thread_cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double time_update(haul_store *store, timings *all) {
    double start = thread_cpu_ms();
    haul_update(store, BUDGET_US);
    double ms = thread_cpu_ms() - start, *grown = realloc(all->ms, (all->count + 1) * sizeof *grown);
    if (!grown)
        abort();
    all->ms = grown;
    return grown[all->count++] = ms;
}

static void count_down(haul_store *store, haul_asset asset, haul_state state, void *left) {
    require(state == HAUL_READY, haul_locator_of(store, asset), "did not load");
    --*(size_t *)left;
}

/* Workers get the rest of each frame, since calls that find nothing to do would flatter the percentile. */
static void load_and_release(const workload *work, const contestant *who, timings *loading, timings *releasing) {
    haul_store *store = open_source(who->path, (haul_options){.threads = who->setting});
    haul_asset *assets = allocate(work->count, sizeof *assets);
    size_t left = work->count;
    haul_load_options options = {.type = &haul_type_bytes, .on_done = count_down, .user = &left};
    for (size_t i = 0; i < work->count; i++)
        assets[i] = haul_load(store, work->locators[i], &options);
    while (left) {
        time_update(store, loading);
        if (who->setting != HAUL_NO_THREADS)
            usleep(REST_OF_FRAME_US);
    }
    for (size_t i = 0; i < work->count; i++)
        haul_release(store, assets[i]);
    while (time_update(store, releasing) * 1e3 > BUDGET_US / 10.0) {
    }
    haul_close(store);
    free(assets);
}

static void measure_busy(const bench_case *self, const settings *chosen) {
    workload work = read_workload("names", false);
    for (const contestant *who = self->contestants; who->label; who++) {
        if (!is_chosen(chosen, who->label))
            continue;
        timings loading = {0}, releasing = {0};
        while (loading.count < (size_t)self->samples)
            load_and_release(&work, who, &loading, &releasing);
        phrase note = format("%zu calls, median %.2f ms, longest %.2f ms; once released, longest %.2f ms",
                             loading.count, median(loading.ms, loading.count), percentile(loading.ms, loading.count, 1),
                             percentile(releasing.ms, releasing.count, 1));
        print_figure((figure){who->label, percentile(loading.ms, loading.count, 0.999), "ms", .target = "<= 1.5",
                              .note = note.text});
        free(loading.ms);
        free(releasing.ms);
    }
    free_workload(&work);
}

/* The child stops before its updates, and makes one known call after them, to prove that calls are seen. */
static void idle(haul_options options, counts *totals) {
    workload work = read_workload("names", false);
    options.allocator = counting_allocator(totals);
    haul_store *store = open_source("files", options);
    load_all(store, &work);
    haul_update(store, 0);
    require(totals->calls > 0, "the allocator", "is not used");
    require(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0, "ptrace", "is not allowed here");
    kill(getpid(), SIGSTOP);
    totals->calls = 0;
    for (int i = 0; i < IDLE_UPDATES; i++)
        haul_update(store, BUDGET_US);
    getppid();
    _exit(0);
}

static void count_idle(const char *label, haul_options options) {
    counts *totals = allocate_shared(sizeof *totals);
    pid_t child = fork();
    require(child >= 0, "fork", "failed");
    if (child == 0)
        idle(options, totals);
    int status, stops = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        stops += WSTOPSIG(status) == SIGTRAP;
        ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    /* A call stops on its way in and out. The known one and the exit make three stops. */
    require(status == 0 && stops >= 3, label, "could not be traced");
    const char *target = options.watch ? NULL : "<= 0";
    print_figure((figure){format("%s, system calls", label).text, (stops - 3) / 2.0, "", .target = target});
    print_figure((figure){format("%s, allocations", label).text, (double)totals->calls, "", .target = "<= 0"});
}

static void measure_idle(const bench_case *self, const settings *chosen) {
    (void)self, (void)chosen;
    count_idle("no worker", (haul_options){.threads = HAUL_NO_THREADS});
    count_idle("two workers", (haul_options){.threads = 2});
    count_idle("watching", (haul_options){.threads = 2, .watch = true});
}

static const contestant busy[] = {
    {"release, no worker", .path = "haul-default", .setting = HAUL_NO_THREADS},
    {"release, two workers", .path = "haul-default", .setting = 2},
    {"loose, no worker", .path = "files", .setting = HAUL_NO_THREADS},
    {"loose, two workers", .path = "files", .setting = 2},
    {0},
};

const bench_case frame_cases[] = {
    {"update", "100k", "CPU time of haul_update, 99.9th percentile, with 100,000 loads and a 1 ms budget", busy,
     .variant = "busy", .samples = UPDATES, .run = measure_busy},
    {"update", "web", "1,000 idle calls of haul_update, with 5,000 live Assets", .variant = "idle", .samples = 1,
     .run = measure_idle},
    {0},
};
