#include "output.h"
#include "progress_bar.h"
#include "session.h"

#include <stdlib.h>
#include <unistd.h>

enum { OPTION_ALL = FIRST_OWN_OPTION, OPTION_RAW, OPTION_JSON };

typedef struct load_job {
    session reading;
    bool all, raw, json;
    bool stdout_is_terminal;
} load_job;

/* One requested Locator. Several may share an Asset, and each is reported. */
typedef struct request {
    const load_job *job;
    const char *typed;
} request;

static void print_json(haul_store *store, haul_asset asset, const char *locator, const haul_error *error) {
    haul_origin origin = haul_origin_of(store, asset);
    printable_text target, bundle;
    json_t *info = origin.type ? json_pack("{s:I}", "size", (json_int_t)origin.size) : NULL;
    json_t *cause =
        error ? json_pack("{s:s, s:s}", "code", haul_error_name(error->code), "message", error->message) : NULL;
    print_json_line(json_pack("{s:s, s:s, s:s, s:s?, s:s?, s:o?, s:o?}", "locator", locator, "target",
                              printable(haul_locator_of(store, asset), &target), "state", error ? "failed" : "ready",
                              "type", origin.type_name, "bundle",
                              origin.bundle ? printable(origin.bundle, &bundle) : NULL, "info", info, "error", cause),
                    0);
}

static void print_origin(haul_origin origin, const char *locator) {
    size_text size;
    printable_text bundle;
    printf("%10s  %-5s  %s  <- %s%s\n", readable_size(origin.size, &size), origin.type_name, locator,
           origin.bundle ? "bundle " : "loose", origin.bundle ? printable(origin.bundle, &bundle) : "");
    output_is_good();
}

static void report(haul_store *store, haul_asset asset, haul_state state, void *user) {
    const request *ended = user;
    if (state == HAUL_INVALID)
        return;
    if (ended->job->stdout_is_terminal)
        progress_bar_clear();
    const haul_error *error = state == HAUL_FAILED ? haul_error_of(store, asset) : NULL;
    printable_text locator;
    printable(ended->typed, &locator);
    if (ended->job->json)
        print_json(store, asset, locator.text, error);
    else if (!error)
        print_origin(haul_origin_of(store, asset), locator.text);
    if (error)
        say_error(error);
}

static void say_summary(const haul_progress *progress) {
    size_text size;
    size_t ready = progress->items - progress->items_failed;
    if (progress->items_failed > 0)
        say("%zu of %zu asset%s failed", progress->items_failed, progress->items, plural(progress->items));
    else
        say("loaded %zu asset%s, %s", ready, plural(ready), readable_size(progress->bytes_done, &size));
}

static haul_progress wait_showing_progress(haul_store *store, haul_group group) {
    haul_progress progress = haul_group_progress(store, group);
    while (progress.state == HAUL_LOADING && output_is_good()) {
        progress_bar_show(progress.fraction, progress.bytes_done, progress.bytes);
        haul_group_wait(store, group, PROGRESS_BAR_INTERVAL_MS);
        progress = haul_group_progress(store, group);
    }
    haul_update(store, 0);
    progress_bar_clear();
    return progress;
}

static int load_each(load_job *job, const char *const *locators, const char *const *typed, size_t count) {
    haul_store *store = job->reading.store;
    request *requests = need_memory(calloc(count + 1, sizeof *requests));
    haul_group group = haul_group_load(store, NULL, 0, NULL);
    for (size_t i = 0; i < count; i++) {
        requests[i] = (request){job, typed[i]};
        haul_load_options options = {.on_done = report, .user = &requests[i]};
        haul_asset asset = (job->raw ? haul_prefetch : haul_load)(store, locators[i], &options);
        if (!haul_group_add(store, group, asset))
            out_of_memory();
        haul_release(store, asset);
    }
    haul_progress progress = wait_showing_progress(store, group);
    fflush(stdout);
    if (output_is_good()) {
        session_check_bundle(&job->reading);
        if (!job->json)
            say_summary(&progress);
    }
    /* Closing calls each on_done that remains, so it comes before their data goes. */
    session_close(&job->reading);
    free(requests);
    return progress.state == HAUL_READY ? STATUS_OK : STATUS_FAILED;
}

static int run(arguments *args) {
    load_job job = {.stdout_is_terminal = isatty(STDOUT_FILENO)};
    for (int option; (option = session_next_option(&job.reading, args)) != 0;) {
        job.all |= option == OPTION_ALL;
        job.raw |= option == OPTION_RAW;
        job.json |= option == OPTION_JSON;
    }
    if (job.all == (args->operand_count > 0))
        misuse(args, job.all ? "give Locators or --all, not both" : "load needs Locators, or --all");

    haul_error error;
    haul_listing listing = {0};
    if (!session_open_for_reading(&job.reading, args, &error) ||
        (job.all && !haul_list(job.reading.store, "", &listing, &error))) {
        session_close(&job.reading);
        return say_error(&error);
    }
    int status = job.all ? load_each(&job, listing.locators, listing.locators, listing.count)
                         : load_each(&job, (const char *const *)job.reading.locators.items,
                                     (const char *const *)args->operands, args->operand_count);
    haul_listing_release(&listing);
    return status;
}

static const struct option options[] = {
    READING_OPTIONS,
    {"all", no_argument, NULL, OPTION_ALL},
    {"raw", no_argument, NULL, OPTION_RAW},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

const command load_command = {
    .name = "load",
    .summary = "Load assets as a game would, and show what came from where",
    .help = "Usage: haul load [OPTION...] LOCATOR...\n"
            "       haul load [OPTION...] --all\n"
            "\n"
            "Loads assets as a game would, all at once, and prints a line for each as it\n"
            "ends: its size, its type and the bundle that it came from.\n"
            "\n"
            "Options:\n"
            "  --all              Load every file of the Source\n"
            "  --raw              Fetch the bytes, but do not decode them\n"
            "  --json             Print one JSON object a line\n" READING_HELP "\n"
            "Examples:\n"
            "  haul load --from dist ui/title.png levels/1/map.txt\n"
            "  haul load --from https://cdn.example.com/game --all --raw\n"
            "  haul load --from dist --bundle level1 --json models/hero.glb\n",
    .options = options,
    .run = run,
};
