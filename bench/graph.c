/* What aliases, Fragments and changes cost. These have no peer, so each is set beside haul's own simplest case. */
#include "subject.h"

#include <haul/loader.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 15, CHAIN = 100, GETS = 2000000, FRAGMENTS = 200, CHANGES = 200, DEPENDENTS = 10 };

static const haul_type counted_type = {"counted"};
static int parses;

static haul_store *open_memory(void) {
    return open_source("mem://", (haul_options){.threads = HAUL_NO_THREADS});
}

static void put(haul_store *store, const char *name, const char *text) {
    char locator[64];
    haul_error error;
    snprintf(locator, sizeof locator, "mem://%s", name);
    require(haul_write(store, locator, text, strlen(text), &error), "haul_write", error.message);
}

static haul_asset load_now(haul_store *store, const char *locator, const haul_type *type) {
    haul_asset asset = haul_load(store, locator, &(haul_load_options){.type = type});
    wait_for(store, asset);
    return asset;
}

static double time_gets(haul_store *store, haul_asset asset) {
    size_t total = 0;
    double start = now_ms();
    for (int i = 0; i < GETS; i++)
        total += ((const haul_bytes *)haul_get(store, asset, &haul_type_bytes))->size;
    double ns = (now_ms() - start) * 1e6 / GETS;
    require(total == GETS, "haul_get", "gave another value");
    return ns;
}

static void measure_chain(const bench_case *self, const settings *chosen) {
    (void)self, (void)chosen;
    haul_store *store = open_memory();
    put(store, "end", "x");
    haul_asset direct = load_now(store, "end", &haul_type_bytes), chained = direct;
    for (int i = 0; i < CHAIN; i++) {
        char name[32];
        snprintf(name, sizeof name, "alias%d", i);
        haul_asset alias = haul_alias(store, name);
        require(haul_alias_set(store, alias, chained, NULL), name, "cannot be set");
        chained = alias;
    }
    double plain[SAMPLES], through[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        plain[i] = time_gets(store, direct);
        through[i] = time_gets(store, chained);
    }
    print_figure((figure){"through 100 aliases", median(through, SAMPLES), "ns", "direct", median(plain, SAMPLES),
                          .target = "<= 1.1"});
    haul_close(store);
}

/* A file is the Locator that it depends on, or "*" for one that has Fragments, or anything else. */
static const void *load_counted(haul_loading *loading) {
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)loading->bytes.size, (const char *)loading->bytes.data);
    parses++;
    if (text[0] == '/')
        haul_loading_depend(loading, text, NULL);
    for (int i = 0; loading->bytes.data[0] == '*' && i < FRAGMENTS; i++) {
        snprintf(text, sizeof text, "Part%d", i);
        haul_loading_fragment(loading, text, &counted_type, &parses, 0);
    }
    return &parses;
}

static haul_store *open_counted(bool has_fragments) {
    static const char *const extensions[] = {"c", NULL};
    haul_store *store = open_memory();
    haul_add_loader(
        store,
        &(haul_loader){
            .type = &counted_type, .extensions = extensions, .load = load_counted, .has_fragments = has_fragments},
        NULL);
    parses = 0;
    return store;
}

static void measure_fragments(const bench_case *self, const settings *chosen) {
    (void)self, (void)chosen;
    haul_store *store = open_counted(true);
    put(store, "whole.c", "*");
    for (int i = 0; i < FRAGMENTS; i++) {
        char locator[32];
        snprintf(locator, sizeof locator, "whole.c#Part%d", i);
        load_now(store, locator, NULL);
    }
    print_figure((figure){"parses", parses, "", .target = "<= 1"});
    haul_close(store);
}

/* Microseconds from writing one file to having read the events of it and its dependents. */
static double time_change(int live, int dependents) {
    haul_store *store = open_counted(false);
    haul_event event;
    put(store, "changing.c", "x");
    for (int i = 0; i < live; i++) {
        char name[32];
        snprintf(name, sizeof name, "%d.c", i);
        put(store, name, i < dependents ? "/changing.c" : "x");
        load_now(store, name, NULL);
    }
    haul_update(store, 0);
    while (haul_next_event(store, &event)) {
    }
    double times[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        int events = 0;
        double start = now_ms();
        for (int change = 0; change < CHANGES; change++) {
            put(store, "changing.c", change % 2 ? "x" : "y");
            haul_update(store, 0);
            while (haul_next_event(store, &event))
                events++;
        }
        times[i] = (now_ms() - start) * 1e3 / CHANGES;
        require(events == CHANGES * (dependents + 1), "a change", "gave other events than expected");
    }
    haul_close(store);
    return median(times, SAMPLES);
}

static void measure_changes(const bench_case *self, const settings *chosen) {
    (void)self, (void)chosen;
    const int cases[][2] = {{1000, DEPENDENTS}, {100000, DEPENDENTS}, {100000, 100 * DEPENDENTS}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        phrase label = format("%d dependents among %d Assets", cases[i][1], cases[i][0]);
        print_figure((figure){label.text, time_change(cases[i][0], cases[i][1]), .unit = "µs"});
    }
}

const bench_case graph_cases[] = {
    {"graph", "memory", "haul_get", .variant = "get", .samples = SAMPLES, .run = measure_chain},
    {"graph", "memory", "Load 200 Fragments of one file", .variant = "fragments", .samples = 1,
     .run = measure_fragments},
    {"graph", "memory", "One change, and its events", .variant = "change", .samples = SAMPLES, .run = measure_changes},
    {0},
};
