/* Runs the chosen cases on the data that bench/run prepared, and prints a table for each. */
#include "bench.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_SAMPLES = 7 };

static const char usage[] = "usage: haul_bench [--samples N] [--only CONTESTANT] [--server URL] DATA CASE...\n"
                            "A CASE is a row, such as 1, or part of one: 1/small, 1/small/listed, 1/small/shuffled.\n";

typedef struct settings {
    const char *data, *only, *server;
    int samples;
} settings;

typedef struct standing {
    const contestant *who;
    sample *samples;
    double ms, fastest_ms, slowest_ms, memory_mb;
} standing;

static int by_time(const void *left, const void *right) {
    double a = ((const sample *)left)->ms;
    double b = ((const sample *)right)->ms;
    return (a > b) - (a < b);
}

/* Contestants take turns, so that a slow moment of the machine hits them all. Round 0 only warms the caches. */
static void compete(const workload *work, standing *standings, size_t count, int rounds) {
    uint64_t expected = 0;
    for (size_t i = 0; i < count; i++)
        standings[i].samples = allocate((size_t)rounds, sizeof(sample));
    for (int round = 0; round <= rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            sample taken = measure(work, standings[i].who);
            if (round == 0 && i == 0)
                expected = taken.checksum;
            require(taken.checksum == expected, standings[i].who->label, "its checksum differs from the first one");
            if (round > 0)
                standings[i].samples[round - 1] = taken;
        }
    }
    for (standing *one = standings; one < standings + count; one++) {
        qsort(one->samples, (size_t)rounds, sizeof(sample), by_time);
        one->fastest_ms = one->samples[0].ms;
        one->ms = one->samples[rounds / 2].ms;
        one->slowest_ms = one->samples[rounds - 1].ms;
        for (int round = 0; round < rounds; round++)
            if (one->samples[round].memory_mb > one->memory_mb)
                one->memory_mb = one->samples[round].memory_mb;
        free(one->samples);
    }
}

static void print_limits(const bench_case *which, const standing *one, const standing *best) {
    if (which->memory_mb > 0)
        printf("    memory: at most %g MB, %s\n", which->memory_mb, verdict(one->memory_mb <= which->memory_mb));
    if (best && which->memory_ratio > 0) {
        double ratio = one->memory_mb / best->memory_mb;
        printf("    memory: %.3f of %s's; at most %g, %s\n", ratio, best->who->label, which->memory_ratio,
               verdict(ratio <= which->memory_ratio));
    }
    if (best && which->size_ratio > 0) {
        double ours = (double)size_on_disk(one->who->path) / 1e6;
        double theirs = (double)size_on_disk(best->who->path) / 1e6;
        printf("    size: %.1f MB, %.3f of the zip's %.1f MB; at most %g, %s\n", ours, ours / theirs, theirs,
               which->size_ratio, verdict(ours / theirs <= which->size_ratio));
    }
}

static void print_table(const bench_case *which, const standing *standings, size_t count) {
    const standing *best = NULL;
    for (const standing *one = standings; one < standings + count; one++)
        if (one->who->role == PEER && (!best || one->ms < best->ms))
            best = one;
    printf("  %-24s %10s %10s %10s %8s %9s  %s\n", "", "median ms", "fastest", "slowest", "peak MB", "ratio", "target");
    for (const standing *one = standings; one < standings + count; one++) {
        printf("  %-24s %10.2f %10.2f %10.2f %8.1f", one->who->label, one->ms, one->fastest_ms, one->slowest_ms,
               one->memory_mb);
        if (best) {
            double ratio = best->ms / one->ms;
            printf(" %8.2fx", ratio);
            if (one->who->target > 0)
                printf("  %gx, %s", one->who->target, verdict(ratio >= one->who->target));
            else if (one == best)
                printf("  (best peer)");
            else if (one->who->role != PEER)
                printf("  (%s)", one->who->role == SUBJECT ? "more threads than the peers" : "only in sequence");
        }
        printf("\n");
        if (one->who->role == SUBJECT)
            print_limits(which, one, best);
    }
}

static void run_case(const bench_case *which, const char *name, const settings *chosen) {
    standing standings[MAX_CONTESTANTS];
    size_t count = 0;
    for (const contestant *who = which->contestants; who->label; who++) {
        if ((which->shuffled && who->role == CONTEXT) || (chosen->only && strcmp(chosen->only, who->label) != 0))
            continue;
        require(count < MAX_CONTESTANTS, name, "has too many contestants");
        standings[count++] = (standing){.who = who};
    }
    require(count > 0, name, "has no such contestant");
    require(chdir(chosen->data) == 0 && chdir(which->corpus) == 0, which->corpus, "is missing; bench/run prepares it");

    workload work = read_workload(which->shuffled);
    work.server = chosen->server;
    int rounds = which->samples ? which->samples : DEFAULT_SAMPLES;
    rounds = chosen->samples ? chosen->samples : rounds;
    printf("\n%s: %s (files: %zu, samples: %d)\n", name, which->title, work.count, rounds);
    compete(&work, standings, count, rounds);
    print_table(which, standings, count);
    free_workload(&work);
}

static void run_matching(const char *wanted, const settings *chosen) {
    size_t length = strlen(wanted);
    bool found = false;
    for (const bench_case *which = bench_cases; which->row; which++) {
        char name[64];
        snprintf(name, sizeof name, "%s/%s/%s", which->row, which->corpus, which->shuffled ? "shuffled" : "listed");
        if (strncmp(name, wanted, length) == 0 && (name[length] == '/' || name[length] == '\0')) {
            run_case(which, name, chosen);
            found = true;
        }
    }
    require(found, wanted, "is no case");
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"samples", required_argument, NULL, 'n'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"server", required_argument, NULL, 's'},
                                            {0}};
    settings chosen = {0};
    bool understood = true;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'n') {
            chosen.samples = (int)strtol(optarg, NULL, 10);
            understood = understood && chosen.samples > 0;
        } else if (option == 'o') {
            chosen.only = optarg;
        } else if (option == 's') {
            chosen.server = optarg;
        } else {
            understood = false;
        }
    }
    if (!understood || argc - optind < 2) {
        fputs(usage, stderr);
        return 2;
    }
    char data[PATH_MAX];
    chosen.data = data;
    require(realpath(argv[optind], data) != NULL, argv[optind], "is missing; bench/run prepares it");
    for (int i = optind + 1; i < argc; i++)
        run_matching(argv[i], &chosen);
    return 0;
}
