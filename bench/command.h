/* Running the `haul` command, which bench/run puts first on the PATH. */
#ifndef HAUL_BENCH_COMMAND_H
#define HAUL_BENCH_COMMAND_H

/** Runs a command, hides what it says unless it fails, and returns its peak resident set in MB. */
double run_quietly(char *const *arguments);

#endif
