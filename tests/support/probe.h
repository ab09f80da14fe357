/* A loader for *.probe that records its calls and does what the file says:
 *   "gate"       waits until the test opens the gate
 *   "linger"     waits until it is cancelled
 *   "fail"       fails
 *   "read:NAME"  takes the text of another file, through haul_read
 * Any other text becomes the value as it is. */
#ifndef TESTS_PROBE_H
#define TESTS_PROBE_H

#include <haul/loader.h>

#include <stdatomic.h>

typedef struct probe_value {
    char text[64], locator[128], instructor[64];
    int turn; /* how many loader calls began before this one */
} probe_value;

typedef struct probe {
    atomic_int calls, values, unloads;
    atomic_bool gate_is_open;
} probe;

extern const haul_type probe_type;

haul_loader probe_loader(probe *state);

/* Sleeps for a moment. */
void doze(void);

#endif
