#include "interruption.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* Atomic because the handler may run on any thread. */
static atomic_bool interrupted;

static void note_interruption(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

static void catch_unless_ignored(int signal_number) {
    struct sigaction previous;
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigemptyset(&action.sa_mask);
    if (sigaction(signal_number, NULL, &previous) == 0 && previous.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

void catch_interruptions(void) {
    catch_unless_ignored(SIGINT);
    catch_unless_ignored(SIGTERM);
}

bool is_interrupted(void) {
    return interrupted;
}
