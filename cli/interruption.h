/* SIGINT and SIGTERM as a request to stop. */
#ifndef HAUL_CLI_INTERRUPTION_H
#define HAUL_CLI_INTERRUPTION_H

#include <stdbool.h>

/* The first signal then lets the command tidy up, and a second one ends the process at once. */
void catch_interruptions(void);

bool is_interrupted(void);

#endif
