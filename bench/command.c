#include "command.h"

#include "bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIPE_SIZE = 1 << 20, MOST_OPTIONS = 16 };

/* Returns the stream of what the command writes to `descriptor`. */
static FILE *start(char *const *arguments, int descriptor, pid_t *child) {
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0, "pipe", "failed");
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], descriptor);
    require(posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ) == 0, arguments[0], "cannot start");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    require(output != NULL, "fdopen", "failed");
    return output;
}

static double finish(FILE *output, pid_t child, const char *name) {
    phrase last = {"failed"};
    while (fgets(last.text, sizeof last.text, output)) {
    }
    fclose(output);
    int status;
    struct rusage usage;
    require(wait4(child, &status, 0, &usage) == child && status == 0, name, last.text);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

double run_quietly(char *const *arguments) {
    pid_t child;
    FILE *messages = start(arguments, STDERR_FILENO, &child);
    return finish(messages, child, arguments[0]);
}

static uint64_t sum_output(const workload *work, FILE *output) {
    size_t largest = 1;
    for (size_t i = 0; i < work->count; i++)
        largest = work->sizes[i] > largest ? work->sizes[i] : largest;
    void *buffer = allocate(largest, 1);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++)
        sum += checksum(buffer, fread(buffer, 1, work->sizes[i], output));
    free(buffer);
    return sum;
}

uint64_t subject_command(const workload *work, const contestant *self) {
    phrase source = format("%s/%s", work->server ? work->server : ".", self->path);
    phrase threads = format("--threads=%d", self->setting > 0 ? self->setting : 0);
    phrase cache = format("--cache=%s", self->cache ? self->cache : "");
    phrase *mounts = allocate((size_t)self->mounts + 1, sizeof *mounts);
    char **arguments = allocate(MOST_OPTIONS + (size_t)self->mounts + work->count, sizeof *arguments);
    char **next = arguments;
    *next++ = "haul", *next++ = "cat", *next++ = "--from", *next++ = source.text, *next++ = threads.text;
    if (self->cache)
        *next++ = cache.text;
    for (int i = 0; i < self->mounts; i++) {
        mounts[i] = format("--mount=../mods/%d.zip", i + 1);
        *next++ = mounts[i].text;
    }
    *next++ = "--";
    for (size_t i = 0; i < work->count; i++)
        *next++ = work->locators[i];
    pid_t child;
    FILE *output = start(arguments, STDOUT_FILENO, &child);
    uint64_t sum = sum_output(work, output);
    finish(output, child, "haul cat");
    free(arguments);
    free(mounts);
    return sum;
}
