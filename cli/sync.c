#include "output.h"
#include "progress_bar.h"
#include "session.h"

enum { OPTION_TAG = FIRST_OWN_OPTION, OPTION_ORIGINALS, OPTION_DRY_RUN, OPTION_JSON };

typedef struct syncing {
    session from;
    const char *tag;
    bool wants_originals, is_dry_run, as_json;
} syncing;

static haul_sync_status wait_with_progress(haul_sync *sync) {
    for (;;) {
        haul_sync_status status = haul_sync_wait(sync, PROGRESS_BAR_INTERVAL_MS);
        if (status.state != HAUL_SYNC_CHECKING && status.state != HAUL_SYNC_DOWNLOADING) {
            progress_bar_clear();
            return status;
        }
        if (status.bytes)
            progress_bar_show((double)status.bytes_done / (double)status.bytes, status.bytes_done, status.bytes);
    }
}

static void report(const syncing *self, const char *state, uint64_t bytes) {
    if (self->as_json)
        print_json_line(need_memory(json_pack("{s:s,s:I}", "state", state, "bytes", (json_int_t)bytes)), 0);
}

static int sync_store(const syncing *self) {
    haul_error error;
    size_text size;
    haul_sync *sync = haul_sync_start(
        self->from.store, &(haul_sync_options){.tag = self->tag, .ask_first = true, .originals = self->wants_originals},
        &error);
    if (!sync)
        return say_error(&error);
    haul_sync_status status = wait_with_progress(sync);
    if (status.state == HAUL_SYNC_OFFERED) {
        report(self, "offered", status.bytes);
        if (self->is_dry_run && !self->as_json)
            printf("%llu\n", (unsigned long long)status.bytes);
        say("%s to download (%llu bytes)", readable_size(status.bytes, &size), (unsigned long long)status.bytes);
        if (self->is_dry_run)
            return STATUS_OK;
        haul_sync_confirm(sync);
        status = wait_with_progress(sync);
    }
    if (status.error)
        return say_error(status.error);
    report(self, "done", status.bytes);
    say("the cache is up to date");
    return STATUS_OK;
}

static int run(arguments *args) {
    syncing self = {0};
    for (int option; (option = session_next_option(&self.from, args));) {
        if (option == OPTION_TAG && (self.tag || !*args->value))
            misuse(args, "--tag takes one name; sync again for another, and both are kept");
        self.tag = option == OPTION_TAG ? args->value : self.tag;
        self.wants_originals |= option == OPTION_ORIGINALS;
        self.is_dry_run |= option == OPTION_DRY_RUN;
        self.as_json |= option == OPTION_JSON;
    }
    if (args->operand_count || !self.from.from || !self.from.options.cache_dir)
        misuse(args, "sync takes --from URL and --cache DIR, and no operand");

    haul_error error;
    int status = session_open(&self.from, self.from.from, &error) ? sync_store(&self) : say_error(&error);
    /* The failure has said all about a server that is gone. */
    haul_close(self.from.store);
    self.from.store = NULL;
    session_close(&self.from);
    return status;
}

static const struct option options[] = {STORE_OPTIONS,

                                        {"tag", required_argument, NULL, OPTION_TAG},
                                        {"originals", no_argument, NULL, OPTION_ORIGINALS},
                                        {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
                                        {"json", no_argument, NULL, OPTION_JSON},
                                        {0}};

const command sync_command = {
    .name = "sync",
    .summary = "Bring a cache up to date with a release",
    .help = "Usage: haul sync --from URL --cache DIR [OPTION...]\n"
            "\n"
            "Says how many bytes the cache lacks of a packed release, downloads and checks\n"
            "them, and then switches the cache to that release at once. An interrupted run\n"
            "leaves the earlier release whole, and the next goes on where it stopped.\n"
            "\n"
            "Options:\n"
            "  --tag NAME         Only this tag's files, and what was synced before\n"
            "  --originals        Also the originals of cooked files, from now on\n"
            "  --dry-run          Print the number of bytes, and download nothing\n"
            "  --json             Print a line with state and bytes, before and after\n" STORE_HELP "\n"
            "Examples:\n"
            "  haul sync --from https://cdn.example.com/game --cache cache\n"
            "  haul sync --from https://cdn.example.com/game --cache cache --tag level1\n",
    .options = options,
    .run = run,
};
