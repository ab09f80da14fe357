#include "describe.h"
#include "output.h"
#include "progress_bar.h"
#include "session.h"
#include "system.h"

#include <stdlib.h>

enum { OPTION_ALL = FIRST_OWN_OPTION, OPTION_TAG, OPTION_RAW, OPTION_JSON, OPTION_WATCH };

enum { WATCH_INTERVAL_MS = 50 };

typedef struct load_job {
    session reading;
    const char *tag; /* or NULL */
    bool all, raw, json;
    bool stdout_is_terminal;
} load_job;

/* One requested Locator. Several may share an Asset, and each is reported. */
typedef struct request {
    const load_job *job;
    const char *typed; /* NULL for the members of a tag */
} request;

static void report(haul_store *store, haul_asset asset, haul_state state, void *user) {
    const request *ended = user;
    if (state == HAUL_INVALID)
        return;
    if (ended->job->stdout_is_terminal)
        progress_bar_clear();
    describe_load(store, asset, ended->typed ? ended->typed : haul_locator_of(store, asset), ended->job->json);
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
    while (progress.state == HAUL_LOADING && output_is_good() && !is_interrupted()) {
        progress_bar_show(progress.fraction, progress.bytes_done, progress.bytes);
        haul_group_wait(store, group, PROGRESS_BAR_INTERVAL_MS);
        progress = haul_group_progress(store, group);
    }
    haul_update(store, 0);
    progress_bar_clear();
    return progress;
}

static void print_events_until_interrupted(const load_job *job) {
    haul_store *store = job->reading.store;
    haul_event event;
    /* How the first loads ended has been said already. */
    while (haul_next_event(store, &event))
        if (event.kind != HAUL_EVENT_READY && event.kind != HAUL_EVENT_FAILED)
            describe_event(store, &event, job->json);
    say("watching for changes; Ctrl-C stops");
    while (output_is_good() && !is_interrupted()) {
        pause_for(WATCH_INTERVAL_MS * MILLISECOND);
        haul_update(store, 0);
        while (haul_next_event(store, &event))
            describe_event(store, &event, job->json);
    }
}

/* Ends by closing the store, which calls each on_done that remains, so that their data can go afterwards. */
static int follow_and_close(load_job *job, haul_group group) {
    haul_progress progress = wait_showing_progress(job->reading.store, group);
    const haul_error *unlisted = haul_group_error(job->reading.store, group);
    int status = progress.state == HAUL_READY ? STATUS_OK : STATUS_FAILED;
    fflush(stdout);
    if (unlisted) {
        status = say_error(unlisted);
    } else if (output_is_good() && progress.state != HAUL_LOADING) {
        session_check_bundle(&job->reading);
        if (!job->json)
            say_summary(&progress);
        if (job->reading.options.watch) {
            print_events_until_interrupted(job);
            status = STATUS_OK;
        }
    }
    session_close(&job->reading);
    return status;
}

static int load_each(load_job *job, const char *const *locators, const char *const *typed, size_t count) {
    haul_store *store = job->reading.store;
    request *requests = need_memory(calloc(count + 1, sizeof *requests));
    haul_group group = haul_group_load(store, NULL, 0, NULL);
    for (size_t i = 0; i < count; i++) {
        requests[i] = (request){job, typed[i]};
        haul_load_options options = {
            .type = job->raw ? &haul_type_bytes : NULL, .on_done = report, .user = &requests[i]};
        haul_asset asset = haul_load(store, locators[i], &options);
        if (!haul_group_add(store, group, asset))
            out_of_memory();
        haul_release(store, asset);
    }
    int status = follow_and_close(job, group);
    free(requests);
    return status;
}

static int load_tag(load_job *job) {
    request any_member = {job, NULL};
    haul_load_options options = {.type = job->raw ? &haul_type_bytes : NULL, .on_done = report, .user = &any_member};
    haul_group group = haul_group_load_tag(job->reading.store, job->tag, &options);
    if (!group.slot && !group.generation)
        out_of_memory();
    return follow_and_close(job, group);
}

static void read_options(load_job *job, arguments *args) {
    for (int option; (option = session_next_option(&job->reading, args)) != 0;) {
        if (option == OPTION_TAG && job->tag)
            misuse(args, "give --tag once");
        if (option == OPTION_TAG)
            job->tag = args->value;
        job->all |= option == OPTION_ALL;
        job->raw |= option == OPTION_RAW;
        job->json |= option == OPTION_JSON;
        job->reading.options.watch |= option == OPTION_WATCH;
    }
    if (job->all && job->tag)
        misuse(args, "give --tag or --all, not both");
    if ((job->all || job->tag) && args->operand_count > 0)
        misuse(args, "give Locators or %s, not both", job->all ? "--all" : "--tag");
    if (!job->all && !job->tag && args->operand_count == 0)
        misuse(args, "load needs Locators, --tag or --all");
}

static int run(arguments *args) {
    load_job job = {.stdout_is_terminal = is_terminal(stdout)};
    read_options(&job, args);
    if (job.reading.options.watch)
        catch_interruptions();

    haul_error error;
    haul_listing listing = {0};
    if (!session_open_for_reading(&job.reading, args, &error) ||
        (job.all && !haul_list(job.reading.store, "", &listing, &error))) {
        session_close(&job.reading);
        return say_error(&error);
    }
    if (job.tag)
        return load_tag(&job);
    int status = job.all ? load_each(&job, listing.locators, listing.locators, listing.count)
                         : load_each(&job, (const char *const *)job.reading.locators.items,
                                     (const char *const *)args->operands, args->operand_count);
    haul_listing_release(&listing);
    return status;
}

static const struct option options[] = {
    READING_OPTIONS,
    {"all", no_argument, NULL, OPTION_ALL},
    {"tag", required_argument, NULL, OPTION_TAG},
    {"watch", no_argument, NULL, OPTION_WATCH},
    {"raw", no_argument, NULL, OPTION_RAW},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

const command load_command = {
    .name = "load",
    .summary = "Load assets as a game would, and show what came from where",
    .help = "Usage: haul load [OPTION...] LOCATOR...\n"
            "       haul load [OPTION...] --tag TAG\n"
            "       haul load [OPTION...] --all\n"
            "\n"
            "Loads assets as a game would, all at once, and prints a line for each as it\n"
            "ends: its size, its type and the bundle that it came from.\n"
            "\n"
            "Options:\n"
            "  --all              Load every file of the Source\n"
            "  --tag TAG          Load the files of one of the catalog's tags\n"
            "  --watch            Stay, reload what changes, and print each event\n"
            "  --raw              Fetch the bytes, but do not decode them\n"
            "  --json             Print one JSON object a line\n" READING_HELP "\n"
            "Examples:\n"
            "  haul load --from dist ui/title.png levels/1/map.txt\n"
            "  haul load --from https://cdn.example.com/game --all --raw\n"
            "  haul load --from dist --tag level1 --prefer fr,2x\n"
            "  haul load --from assets --watch 'models/hero.glb#AnimationRun'\n"
            "  haul load --from dist --bundle level1 --json models/hero.glb\n",
    .options = options,
    .run = run,
};
