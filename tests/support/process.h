/* Runs other programs, with no shell in between. A program that cannot be started exits with 127. */
#ifndef TESTS_PROCESS_H
#define TESTS_PROCESS_H

#include "support/scratch.h"

/* A program, found on PATH, and its arguments. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct process_options {
    const char *cwd;   /* default: the scratch's folder */
    const void *input; /* stdin, which is a file; default: empty */
    size_t input_size;
    const char *const *environment; /* further "NAME=value" lines, ending with NULL */
} process_options;

typedef struct process_result {
    int status; /* the exit code, or 128 plus the signal */
    blob out, err;
} process_result;

typedef struct process process;

/* Runs a program to its end. `options` may be NULL. */
process_result process_run(scratch *s, const char *const *argv, const process_options *options);

/* The same, but any status other than 0 fails the test and prints stderr. */
process_result process_must(scratch *s, const char *const *argv, const process_options *options);

/* Starts a program in the background. If it still runs when the scratch goes, it is terminated. */
process *process_start(scratch *s, const char *const *argv, const process_options *options);
/* The same for a function, whose result is the status. It must rely on nothing but `arguments`, and assert nothing.
 * No other thread may be running. */
process *process_call(scratch *s, int (*function)(const char *const *arguments), const char *const *arguments);
bool process_is_running(process *child);
process_result process_wait(process *child);

/* It must still be running. */
void process_signal(process *child, int signal_number);

/* Sends SIGTERM until it has ended. */
void process_terminate(process *child);

/* Sends a signal, unless it has ended, and waits. */
process_result process_stop(process *child, int signal_number);

#endif
