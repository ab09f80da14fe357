/* Runs `haul serve` on loopback. */
#ifndef TESTS_TEST_SERVE_H
#define TESTS_TEST_SERVE_H

#include "test_cli.h"

typedef struct served {
    scratch *s;
    process *child;
    const char *url; /* with no final "/" */
    int port;
} served;

/* Its stderr goes to the file "log". A later --port wins. */
#define SERVE(s, ...) \
    start_serving(    \
        s, ARGV("sh", "-c", "exec \"$@\" >url 2>log", "sh", haul_command(), "serve", "--port", "0", __VA_ARGS__))

static inline served start_serving(scratch *s, const char *const *argv) {
    /* Requests must stay on loopback, whatever proxy the machine has. */
    require(setenv("no_proxy", "*", 1) == 0);
    /* Otherwise the thread sanitizer pauses for a second at each exit. */
    require(setenv("TSAN_OPTIONS", "atexit_sleep_ms=0", 0) == 0);
    scratch_write_text(s, "url", "");
    served web = {.s = s, .child = process_start(s, argv, NULL)};
    const char *line = await_text(s, "url", "/\n");
    web.url = scratch_format(s, "%.*s", (int)strlen(line) - 2, line);
    web.port = (int)strtol(strrchr(web.url, ':') + 1, NULL, 10);
    return web;
}

/* Returns the log. */
static inline const char *stop_serving(const served *web, int signal_number) {
    process_result result = process_stop(web->child, signal_number);
    result.err = scratch_read(web->s, "log");
    return check_exit(result, 0).err.data;
}

#endif
