/* A build without HAUL_WITH_CIVETWEB. */
#include "command.h"
#include "output.h"

#define WHY "this build leaves out the server; build haul with -DHAUL_WITH_CIVETWEB=ON"

static int run(arguments *args) {
    (void)args;
    say(WHY);
    return STATUS_FAILED;
}

const command serve_command = {
    .name = "serve",
    .summary = "Not in this build",
    .help = "Usage: haul serve [OPTION...] DIR\n\nIt serves a folder over HTTP, but\n" WHY ".\n",
    .run = run,
};
