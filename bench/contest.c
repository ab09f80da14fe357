/* One contest: the contestants take turns, their checksums must agree, and their medians are set against each other. */
#include "bench.h"
#include "relay.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CONTESTANTS = 12 };

typedef struct standing {
    const contestant *who;
    double *times;
    double ms, memory_mb;
} standing;

typedef struct field {
    standing standings[MAX_CONTESTANTS];
    size_t count;
} field;

bool is_chosen(const settings *chosen, const char *label) {
    return !chosen->only || strcmp(chosen->only, label) == 0;
}

static field enter_contestants(const bench_case *which, const settings *chosen) {
    field all = {0};
    for (const contestant *who = which->contestants; who->label; who++) {
        if ((which->shuffled && who->role == CONTEXT) || !is_chosen(chosen, who->label))
            continue;
        require(all.count < MAX_CONTESTANTS, which->title, "has too many contestants");
        all.standings[all.count++] = (standing){who, .times = allocate((size_t)which->samples, sizeof(double))};
    }
    return all;
}

/* Turns make a slow moment of the machine hit them all. Where the disk or the link decides, no round warms up. */
static void compete(const bench_case *which, const workload *work, field *all) {
    int first_round = which->place == COLD_DISK || which->place == SLOW_LINK ? 0 : -1;
    uint64_t expected = 0;
    for (int round = first_round; round < which->samples; round++) {
        for (standing *one = all->standings; one < all->standings + all->count; one++) {
            if (which->place == COLD_DISK)
                evict(one->who->path);
            if (one->who->cache && round == first_round)
                remove_tree(one->who->cache);
            sample taken = measure(work, one->who);
            if (round == first_round && one == all->standings)
                expected = taken.checksum;
            require(taken.checksum == expected, one->who->label, "its checksum differs from the first one");
            if (round < 0)
                continue;
            one->times[round] = taken.ms;
            one->memory_mb = taken.memory_mb > one->memory_mb ? taken.memory_mb : one->memory_mb;
        }
    }
    for (standing *one = all->standings; one < all->standings + all->count; one++)
        one->ms = median(one->times, (size_t)which->samples);
}

static const standing *fastest(const field *all, role wanted) {
    const standing *best = NULL;
    for (const standing *one = all->standings; one < all->standings + all->count; one++)
        if (one->who->role == wanted && (!best || one->ms < best->ms))
            best = one;
    return best;
}

static void print_time(const bench_case *which, const standing *one, const standing *best) {
    phrase target = format(">= %g", one->who->target);
    phrase note = format("%.2f to %.2f ms, %.1f MB", one->times[0], one->times[which->samples - 1], one->memory_mb);
    figure time = {one->who->label, one->ms, "ms", .note = note.text};
    if (best && one->who->role == SUBJECT) {
        time.base_label = best->who->label;
        time.base = best->ms;
        time.target = one->who->target > 0 ? target.text : NULL;
    }
    print_figure(time);
}

static void print_limits(const bench_case *which, const standing *one, const standing *best) {
    phrase memory = format("%s, memory", one->who->label), size = format("%s, size", one->who->label);
    if (which->memory_mb > 0) {
        phrase target = format("<= %g", which->memory_mb);
        print_figure((figure){memory.text, one->memory_mb, "MB", .target = target.text});
    }
    if (best && which->memory_ratio > 0) {
        phrase target = format("<= %g", which->memory_ratio);
        print_figure(
            (figure){memory.text, one->memory_mb, "MB", best->who->label, best->memory_mb, .target = target.text});
    }
    if (best && which->size_ratio > 0) {
        phrase target = format("<= %g", which->size_ratio);
        print_figure((figure){size.text, (double)size_on_disk(one->who->path) / 1e6, "MB", best->who->path,
                              (double)size_on_disk(best->who->path) / 1e6, .target = target.text});
    }
}

static void print_standings(const bench_case *which, const field *all) {
    const standing *best = fastest(all, PEER), *context = fastest(all, CONTEXT), *subject = fastest(all, SUBJECT);
    for (const standing *one = all->standings; one < all->standings + all->count; one++) {
        print_time(which, one, best);
        if (one->who->role == SUBJECT)
            print_limits(which, one, best);
    }
    if (best && context && subject) {
        phrase label = format("%s, in sequence", subject->who->label);
        print_figure((figure){label.text, subject->ms, "ms", context->who->label, context->ms, .target = ">= 1"});
    }
}

void run_contest(const bench_case *which, const settings *chosen) {
    field all = enter_contestants(which, chosen);
    workload work = read_workload(which->list ? which->list : "names", which->shuffled);
    for (size_t i = 0; i < all.count; i++)
        if (all.standings[i].who->run == subject_command && !work.sizes)
            read_sizes(&work);

    bool is_slow = which->place == SLOW_LINK;
    relay link = is_slow ? relay_start(chosen->tls_port, SLOW_SHAPE) : (relay){.port = chosen->port};
    bool is_remote = is_slow || which->place == LOOPBACK;
    phrase server = is_remote ? corpus_url(which->corpus, link.port, is_slow) : (phrase){""};
    work.server = is_remote ? server.text : NULL;
    work.ca_file = is_slow ? chosen->ca_file : NULL;
    compete(which, &work, &all);
    if (is_slow)
        relay_stop(&link);

    print_standings(which, &all);
    for (size_t i = 0; i < all.count; i++)
        free(all.standings[i].times);
    free_workload(&work);
}
