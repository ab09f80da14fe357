/* The list of files that bench/prepare wrote for a corpus. */
#include "bench.h"

#include <haul/locator.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

/* The same order in every run and on every machine. */
static void shuffle(char **names, size_t count) {
    unsigned short seed[3] = {1, 2, 3};
    for (size_t left = count; left > 1; left--) {
        size_t other = (size_t)nrand48(seed) % left;
        char *name = names[other];
        names[other] = names[left - 1];
        names[left - 1] = name;
    }
}

workload read_workload(const char *path, bool shuffled) {
    FILE *list = fopen(path, "r");
    require(list != NULL, path, "is missing; bench/prepare makes it");
    char line[HAUL_LOCATOR_MAX];
    workload work = {0};
    while (fgets(line, sizeof line, list))
        work.count++;
    require(work.count > 0, path, "is empty");
    work.names = allocate(work.count, sizeof *work.names);
    work.locators = allocate(work.count, sizeof *work.locators);
    work.urls = allocate(work.count, sizeof *work.urls);
    rewind(list);
    for (size_t i = 0; i < work.count; i++) {
        require(fgets(line, sizeof line, list) != NULL, path, "changed while it was read");
        line[strcspn(line, "\n")] = '\0';
        work.names[i] = copy_text(line);
    }
    fclose(list);
    if (shuffled)
        shuffle(work.names, work.count);
    for (size_t i = 0; i < work.count; i++) {
        haul_error error;
        haul_span name = {work.names[i], strlen(work.names[i])};
        require(haul_locator_escape(name, line, sizeof line, &error), work.names[i], error.message);
        work.locators[i] = copy_text(line);
        require(haul_locator_to_url(work.locators[i], line, sizeof line, &error), work.names[i], error.message);
        work.urls[i] = copy_text(line);
    }
    return work;
}

void read_sizes(workload *work) {
    work->sizes = allocate(work->count, sizeof *work->sizes);
    for (size_t i = 0; i < work->count; i++)
        work->sizes[i] = size_on_disk(format("files/%s", work->names[i]).text);
}

void free_workload(workload *work) {
    for (size_t i = 0; i < work->count; i++) {
        free(work->names[i]);
        free(work->locators[i]);
        free(work->urls[i]);
    }
    free(work->names);
    free(work->locators);
    free(work->urls);
    free(work->sizes);
}

void note_arrival(const workload *work) {
    if (work->first_arrival && *work->first_arrival <= 0)
        *work->first_arrival = now_ms();
}
