/* Time and memory at ten times the size, and what one live Asset costs. Memory is what the store's allocator gave. */
#include "counting.h"
#include "subject.h"

#include <haul/loader.h>

#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 101 };

/* Set for the one sample that counts memory; the timed ones use the default allocator. */
static counts *counting;

static haul_store *open_store(const char *source) {
    haul_options options = {.threads = HAUL_NO_THREADS};
    if (counting)
        options.allocator = counting_allocator(counting);
    return open_source(source, options);
}

static uint64_t load_files(const workload *work, const contestant *self) {
    haul_store *store = open_store(self->path);
    uint64_t sum = load_all(store, work);
    haul_close(store);
    return sum;
}

static const haul_type part_type = {"part"};

static const void *declare_parts(haul_loading *loading) {
    const int *count = loading->user;
    for (int i = 0; i < *count; i++)
        haul_loading_fragment(loading, format("Part%d", i).text, &part_type, count, 0);
    return count;
}

static haul_store *open_with_whole(const int *parts) {
    static const char *const extensions[] = {"parts", NULL};
    haul_store *store = open_store("mem://");
    haul_loader loader = {&part_type, extensions, .load = declare_parts, .user = (void *)parts, .has_fragments = true};
    require(haul_add_loader(store, &loader, NULL) && haul_write(store, "mem://whole.parts", "x", 1, NULL), "mem://",
            "failed");
    return store;
}

static uint64_t load_fragments(const workload *work, const contestant *self) {
    (void)work;
    haul_store *store = open_with_whole(&self->setting);
    haul_asset *assets = allocate((size_t)self->setting, sizeof *assets);
    for (int i = 0; i < self->setting; i++)
        assets[i] = haul_load(store, format("whole.parts#Part%d", i).text, NULL);
    for (int i = 0; i < self->setting; i++)
        wait_for(store, assets[i]);
    haul_close(store);
    free(assets);
    return 0;
}

static uint64_t set_aliases(const contestant *self, bool are_chained) {
    haul_store *store = open_with_whole(&(int){0});
    haul_asset target = haul_load(store, "whole.parts", NULL), alias = target;
    wait_for(store, target);
    for (int i = 0; i < self->setting; i++) {
        alias = haul_alias(store, format("alias%d", i).text);
        require(haul_alias_set(store, alias, target, NULL), "haul_alias_set", "failed");
        target = are_chained ? alias : target;
    }
    haul_update(store, 0);
    require(haul_get(store, alias, &part_type) != NULL, "the last alias", "has no value");
    haul_close(store);
    return 0;
}

static uint64_t fan_aliases(const workload *work, const contestant *self) {
    (void)work;
    return set_aliases(self, false);
}

static uint64_t chain_aliases(const workload *work, const contestant *self) {
    (void)work;
    return set_aliases(self, true);
}

static double peak_megabytes(const workload *work, const contestant *who) {
    counting = allocate_shared(sizeof *counting);
    measure(work, who);
    double peak = (double)counting->peak_bytes / 1e6;
    counting = NULL;
    return peak;
}

/* The contestants are the small job and then the large one. The list of names lies beside each one's path. */
static void measure_growth(const bench_case *self, const settings *chosen) {
    (void)chosen;
    const contestant *jobs = self->contestants;
    size_t samples = (size_t)self->samples;
    require(samples <= MOST_SAMPLES, self->title, "cannot take that many samples");
    workload work[2] = {0};
    double times[2][MOST_SAMPLES], memory[2];
    for (int i = 0; i < 2; i++) {
        if (jobs[i].path)
            work[i] = read_workload(
                format("%.*s/names", (int)(strrchr(jobs[i].path, '/') - jobs[i].path), jobs[i].path).text, false);
        memory[i] = peak_megabytes(&work[i], &jobs[i]); /* which also warms the caches */
    }
    for (size_t round = 0; round < samples; round++)
        for (int i = 0; i < 2; i++)
            times[i][round] = measure(&work[i], &jobs[i]).ms;
    print_figure(
        (figure){"time", median(times[1], samples), "ms", jobs[0].label, median(times[0], samples), .target = "<= 12"});
    print_figure((figure){"memory", memory[1], "MB", jobs[0].label, memory[0], .target = "<= 12"});
    free_workload(&work[0]);
    free_workload(&work[1]);
}

/* A mapped release lends its bytes, so the store allocates none of them. */
static void print_overhead(const workload *work, const contestant *who, size_t names_and_values) {
    counts totals = {0};
    haul_store *store =
        open_source(who->path, (haul_options){HAUL_NO_THREADS, .allocator = counting_allocator(&totals)});
    load_all(store, work);
    haul_update(store, 0);
    for (haul_event event; haul_next_event(store, &event);) {
    }
    double count = (double)work->count;
    phrase note = format("%.2f blocks each", (double)totals.live_blocks / count);
    print_figure((figure){who->label, ((double)totals.live_bytes - (double)names_and_values) / count, "bytes",
                          .target = "<= 256", .note = note.text});
    haul_close(store);
}

static void measure_overhead(const bench_case *self, const settings *chosen) {
    (void)chosen;
    workload work = read_workload("names", false);
    size_t own = 0;
    for (size_t i = 0; i < work.count; i++)
        own += strlen(work.locators[i]) + 1 + sizeof(haul_bytes);
    print_overhead(&work, &self->contestants[0], own);
    print_overhead(&work, &self->contestants[1], own + size_on_disk("files"));
    free_workload(&work);
}

static const contestant holders[] = {{"release-store", .path = "haul-store"}, {"loose", .path = "files"}, {0}};

#define GROWTH(name, title, ...)                                                                         \
    {                                                                                                    \
        "scale", "memory", title, (const contestant[]){__VA_ARGS__, {0}}, .variant = name, .samples = 3, \
                                                                          .run = measure_growth          \
    }

const bench_case scale_cases[] = {
    GROWTH("assets", "Load 100,000 Assets", {"10,000", load_files, .path = "../10k/haul-default"},
           {"100,000", load_files, .path = "../100k/haul-default"}),
    GROWTH("fragments", "Load 100,000 Fragments of one file", {"10,000", load_fragments, .setting = 10000},
           {"100,000", load_fragments, .setting = 100000}),
    GROWTH("aliases", "Set 100,000 aliases of one Asset", {"10,000", fan_aliases, .setting = 10000},
           {"100,000", fan_aliases, .setting = 100000}),
    GROWTH("chain", "Set a chain of 10,000 aliases", {"1,000", chain_aliases, .setting = 1000},
           {"10,000", chain_aliases, .setting = 10000}),
    GROWTH("bundles", "Load 1,000 bundles with `assets` lists", {"100", load_files, .path = "../100-bundles/listed"},
           {"1,000", load_files, .path = "../1000-bundles/listed"}),
    GROWTH("unlisted", "Load 1,000 bundles without them", {"100", load_files, .path = "../100-bundles/unlisted"},
           {"1,000", load_files, .path = "../1000-bundles/unlisted"}),
    GROWTH("bundle-bytes", "Load a bundle of 100 MB", {"10 MB", load_files, .path = "../10mb/haul.tar.zst"},
           {"100 MB", load_files, .path = "../100mb/haul.tar.zst"}),
    GROWTH("file-bytes", "Load a file of 200 MB from a bundle",
           {"20 MB", load_files, .path = "../20mb-file/haul.tar.zst"},
           {"200 MB", load_files, .path = "../200mb-file/haul.tar.zst"}),
    {"scale", "100k", "A live Asset, beyond its name and value", holders, .variant = "overhead", .samples = 1,
     .run = measure_overhead},
    {0},
};
