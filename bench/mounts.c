/* A look-up under 20 mounts against one under a single mount. No mod has the name, so each one must be ruled out. */
#include "subject.h"

#include <stdlib.h>

enum { MANY = 20, LOOK_UPS = 500 };

static haul_store *open_with_mods(int count, const char *extension) {
    haul_store *store = open_source("haul-default", (haul_options){.threads = HAUL_NO_THREADS});
    for (int i = 1; i <= count; i++)
        mount_source(store, format("../mods/%d%s", i, extension).text);
    return store;
}

static double time_look_ups(haul_store *store, const phrase *locators, bool are_there) {
    double start = now_ms();
    for (size_t i = 0; i < LOOK_UPS; i++) {
        haul_info info;
        haul_error error;
        bool found = haul_stat(store, locators[i].text, &info, &error);
        require(are_there ? found : !found && error.code == HAUL_ERROR_NOT_FOUND, locators[i].text, "wrong answer");
    }
    return (now_ms() - start) * 1e3 / LOOK_UPS;
}

/* Each round asks for other names, so that remembering an answer does not count. Round 0 opens the mounts. */
static void compare(const workload *work, size_t rounds, const char *extension, bool are_there) {
    haul_store *one = open_with_mods(1, extension), *many = open_with_mods(MANY, extension);
    double *under_one = allocate(rounds + 1, sizeof(double)), *under_many = allocate(rounds + 1, sizeof(double));
    phrase *locators = allocate(LOOK_UPS, sizeof *locators);
    for (size_t round = 0; round <= rounds; round++) {
        for (size_t i = 0; i < LOOK_UPS; i++)
            locators[i] =
                format("%s%s", work->locators[(round * LOOK_UPS + i) % work->count], are_there ? "" : ".absent");
        under_one[round] = time_look_ups(one, locators, are_there);
        under_many[round] = time_look_ups(many, locators, are_there);
    }
    phrase label = format("%s, %s", *extension ? "zips" : "folders", are_there ? "hit" : "miss");
    print_figure((figure){label.text, median(under_many + 1, rounds), "µs", "one mount", median(under_one + 1, rounds),
                          .target = "<= 1.5"});
    free(locators);
    free(under_one);
    free(under_many);
    haul_close(one);
    haul_close(many);
}

static void measure_mounts(const bench_case *self, const settings *chosen) {
    (void)chosen;
    workload work = read_workload("names", true);
    compare(&work, (size_t)self->samples, ".zip", true);
    compare(&work, (size_t)self->samples, ".zip", false);
    compare(&work, (size_t)self->samples, "", true);
    compare(&work, (size_t)self->samples, "", false);
    free_workload(&work);
}

const bench_case mount_cases[] = {
    {"mounts", "web", "haul_stat under 20 mounts", .variant = "look-up", .needs = "web/haul-default mods/names",
     .run = measure_mounts},
    {0},
};
