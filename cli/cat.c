#include "output.h"
#include "session.h"

#include <string.h>

/* Reading ahead overlaps the waits, and keeps a bundle's download going from one member to the next. */
enum { READ_AHEAD = 16 };

/* What is larger goes through a stream, so that memory stays small. */
enum { LARGEST_WHOLE = 32 * 1024 * 1024, BUFFER = 256 * 1024 };

static int say_failure(const haul_error *error) {
    fflush(stdout);
    output_is_good();
    return say_error(error);
}

static int write_stream(haul_store *store, const char *locator) {
    static char buffer[BUFFER];
    haul_error error;
    haul_stream *stream = haul_stream_open(store, locator, &error);
    bool ok = stream != NULL;
    for (size_t size = BUFFER; ok && size == BUFFER && output_is_good();) {
        ok = haul_stream_read(stream, buffer, &size, &error);
        fwrite(buffer, 1, size, stdout);
    }
    haul_stream_close(stream);
    return !ok ? say_failure(&error) : output_is_good() ? STATUS_OK : STATUS_FAILED;
}

/* A pipe cannot be read again if it turns out to be large. */
static bool is_pipe(const char *locator) {
    return strncmp(locator, "stdio://", strlen("stdio://")) == 0;
}

static int write_asset(haul_store *store, haul_asset asset, const char *locator) {
    if (is_pipe(locator))
        return write_stream(store, locator);
    if (haul_wait(store, asset, 0) == HAUL_FAILED) {
        const haul_error *error = haul_error_of(store, asset);
        return error->code == HAUL_ERROR_LIMIT ? write_stream(store, locator) : say_failure(error);
    }
    const haul_bytes *bytes = haul_get(store, asset, &haul_type_bytes);
    if (!bytes)
        out_of_memory();
    if (bytes->size > 0)
        fwrite(bytes->data, 1, bytes->size, stdout);
    return output_is_good() ? STATUS_OK : STATUS_FAILED;
}

static int write_in_order(haul_store *store, const string_list *locators) {
    haul_asset ahead[READ_AHEAD];
    size_t started = 0;
    for (size_t next = 0; next < locators->count; next++) {
        for (; started < locators->count && started < next + READ_AHEAD; started++)
            ahead[started % READ_AHEAD] =
                is_pipe(locators->items[started])
                    ? (haul_asset){0}
                    : haul_load(store, locators->items[started], &(haul_load_options){.type = &haul_type_bytes});
        if (write_asset(store, ahead[next % READ_AHEAD], locators->items[next]) != STATUS_OK)
            return STATUS_FAILED;
        haul_release(store, ahead[next % READ_AHEAD]);
        haul_update(store, 0);
    }
    return STATUS_OK;
}

static int run(arguments *args) {
    session reading = {.options.max_size = LARGEST_WHOLE};
    session_next_option(&reading, args);
    if (args->operand_count == 0)
        misuse(args, "cat needs a Locator; stdio://in is standard input");

    haul_error error;
    int status = session_open_for_reading(&reading, args, &error) ? write_in_order(reading.store, &reading.locators)
                                                                  : say_error(&error);
    if (status == STATUS_OK)
        session_check_bundle(&reading);
    session_close(&reading);
    return status;
}

static const struct option options[] = {READING_OPTIONS, {0}};

const command cat_command = {
    .name = "cat",
    .summary = "Write files' bytes to standard output",
    .help = "Usage: haul cat [OPTION...] LOCATOR...\n"
            "\n"
            "Writes each file's bytes to standard output, in order. It stops at the first\n"
            "failure.\n"
            "\n"
            "Options:\n" READING_HELP "\n"
            "Examples:\n"
            "  haul cat --from game.tar.zst ui/title.png > title.png\n"
            "  haul cat --from https://cdn.example.com/game levels/1/map.txt\n"
            "  haul cat header.txt stdio://in\n",
    .options = options,
    .run = run,
};
