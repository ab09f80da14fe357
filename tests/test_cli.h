/* Runs the command under test. */
#ifndef TESTS_TEST_CLI_H
#define TESTS_TEST_CLI_H

#include "support/check.h"
#include "support/process.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* Runs haul in the scratch's folder and checks its exit status. */
#define HAUL(s, status, ...) expect_exit(s, status, ARGV(haul_command(), __VA_ARGS__), NULL)
#define HAUL_WITH(s, options, status, ...) expect_exit(s, status, ARGV(haul_command(), __VA_ARGS__), options)

/* Windows passes arguments as text, so none holds a byte that is not UTF-8. */
#ifdef _WIN32
#define NOT_TEXT "\x7f"
#define NOT_TEXT_SHOWN "%7F"
#else
#define NOT_TEXT "\xff"
#define NOT_TEXT_SHOWN "%FF"
#endif

static inline const char *haul_command(void) {
    const char *command = getenv("HAUL_COMMAND");
    require(command);
    return command;
}

static inline process_result check_exit(process_result result, int status) {
    /* A sanitizer's report also exits with 1. */
    assert_lacks(result.err.data, "Sanitizer");
    assert_lacks(result.err.data, "runtime error");
    if (result.status != status)
        fail_msg("exit status %d in place of %d: %s", result.status, status, result.err.data);
    return result;
}

static inline process_result expect_exit(scratch *s, int status, const char *const *argv,
                                         const process_options *options) {
    return check_exit(process_run(s, argv, options), status);
}

static inline size_t count_occurrences(const char *text, const char *part) {
    size_t count = 0, length = strlen(part);
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

/* Returns the file's text once it holds `part`. */
static inline const char *await_text(scratch *s, const char *name, const char *part) {
    for (int waited_ms = 0;; waited_ms += 5) {
        const char *text = scratch_exists(s, name) ? scratch_read(s, name).data : "";
        if (strstr(text, part))
            return text;
        if (waited_ms > 30000)
            assert_contains(text, part);
        poll(NULL, 0, 5);
    }
}

/* The folder "game": three files, of which "shared.bin" is in the bundles "small" and "large". */
static inline void write_game(scratch *s) {
    blob filler = scratch_random(s, 1, 50000);
    scratch_write(s, "game/level/filler.bin", filler.data, filler.size);
    scratch_write_text(s, "game/shared.bin", "shared");
    scratch_write_text(s, "game/title.txt", "title\n");
    scratch_write_text(s, "game/haul.json",
                       "{\"bundles\": [{\"name\": \"large\", \"assets\": [\"shared.bin\", \"level/**\"]},"
                       "               {\"name\": \"small\", \"assets\": [\"shared.bin\"]}]}");
}

#endif
