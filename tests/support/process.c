#include "support/process.h"

#include "support/check.h"

#include <poll.h>
#include <signal.h>

/* Repeated, because a server that gets the signal just before it goes to sleep misses it. */
void process_terminate(process *child) {
    while (process_is_running(child)) {
        process_signal(child, SIGTERM);
        poll(NULL, 0, 5);
    }
}

process_result process_stop(process *child, int signal_number) {
    if (process_is_running(child))
        process_signal(child, signal_number);
    return process_wait(child);
}

process_result process_run(scratch *s, const char *const *argv, const process_options *options) {
    return process_wait(process_start(s, argv, options));
}

process_result process_must(scratch *s, const char *const *argv, const process_options *options) {
    process_result result = process_run(s, argv, options);
    if (result.status != 0)
        check_failed(scratch_format(s, "%s exited with %d: %s", argv[0], result.status, result.err.data), __FILE__,
                     __LINE__);
    return result;
}
