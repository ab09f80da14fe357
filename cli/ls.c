#include "output.h"
#include "session.h"

static int print_listing(haul_store *store, const char *folder) {
    haul_listing listing;
    haul_error error;
    if (!haul_list(store, folder, &listing, &error))
        return say_error(&error);
    for (size_t i = 0; output_is_good() && i < listing.count; i++)
        puts(listing.locators[i]);
    haul_listing_release(&listing);
    return STATUS_OK;
}

static int run(arguments *args) {
    session reading = {0};
    session_next_option(&reading, args);
    if (args->operand_count > 1)
        misuse(args, "ls takes at most one Locator");

    haul_error error;
    int status = session_open_for_reading(&reading, args, &error)
                     ? print_listing(reading.store, reading.locators.count > 0 ? reading.locators.items[0] : "")
                     : say_error(&error);
    session_close(&reading);
    return status;
}

static const struct option options[] = {READING_OPTIONS, {0}};

const command ls_command = {
    .name = "ls",
    .summary = "List every file below a folder",
    .help = "Usage: haul ls [OPTION...] [LOCATOR]\n"
            "\n"
            "Lists every file below a folder, or in the whole Source: sorted, one Locator a\n"
            "line, each spelt so that it loads. To look inside an archive, give it as --from.\n"
            "\n"
            "Options:\n" READING_HELP "\n"
            "Examples:\n"
            "  haul ls --from game.tar.zst\n"
            "  haul ls --from https://cdn.example.com/game levels/1\n",
    .options = options,
    .run = run,
};
