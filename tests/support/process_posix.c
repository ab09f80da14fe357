#include "support/process.h"

#include "support/check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, NOT_STARTED = 127 };

struct process {
    scratch *owner;
    pid_t id; /* 0 once it has ended */
    int status;
    FILE *streams[STREAMS]; /* nameless files: they cannot fill up as a pipe can, and show in no listing */
};

static void reap(process *child, int flags) {
    int status = 0;
    pid_t ended = 0;
    while (child->id && (ended = waitpid(child->id, &status, flags)) < 0 && errno == EINTR) {
    }
    if (ended > 0) {
        child->id = 0;
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
}

static void dispose(void *argument) {
    process *child = argument;
    process_terminate(child);
    for (int i = 0; i < STREAMS; i++)
        if (child->streams[i])
            fclose(child->streams[i]);
}

static char **environment_with(scratch *s, const char *const *extra) {
    size_t count = 1;
    for (size_t i = 0; extra && extra[i]; i++)
        count++;
    for (size_t i = 0; environ[i]; i++)
        count++;
    char **all = scratch_alloc(s, count * sizeof *all);
    char **next = all;
    for (size_t i = 0; extra && extra[i]; i++) /* first, because getenv takes the first match */
        *next++ = (char *)extra[i];
    for (size_t i = 0; environ[i]; i++)
        *next++ = environ[i];
    return all;
}

static process *prepare(scratch *s) {
    process *child = scratch_alloc(s, sizeof *child);
    child->owner = s;
    scratch_defer(s, dispose, child);
    for (int i = 0; i < STREAMS; i++) {
        child->streams[i] = tmpfile();
        require(child->streams[i]);
        require(fcntl(fileno(child->streams[i]), F_SETFD, FD_CLOEXEC) == 0);
    }
    return child;
}

process *process_call(scratch *s, int (*function)(const char *const *arguments), const char *const *arguments) {
    process *child = prepare(s);
    pid_t id = fork();
    require(id >= 0);
    if (!id)
        _exit(function(arguments));
    child->id = id;
    return child;
}

process *process_start(scratch *s, const char *const *argv, const process_options *options) {
    process_options given = options ? *options : (process_options){0};
    process *child = prepare(s);
    posix_spawn_file_actions_t actions;
    require(posix_spawn_file_actions_init(&actions) == 0);
    for (int i = 0; i < STREAMS; i++)
        require(posix_spawn_file_actions_adddup2(&actions, fileno(child->streams[i]), i) == 0);
    if (given.input_size)
        require(pwrite(fileno(child->streams[0]), given.input, given.input_size, 0) == (ssize_t)given.input_size);
    require(posix_spawn_file_actions_addchdir_np(&actions, given.cwd ? given.cwd : scratch_root(s)) == 0);
    if (posix_spawnp(&child->id, argv[0], &actions, NULL, (char *const *)argv,
                     environment_with(s, given.environment)) != 0) {
        child->id = 0;
        child->status = NOT_STARTED;
    }
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

bool process_is_running(process *child) {
    reap(child, WNOHANG);
    return child->id != 0;
}

static blob take_output(process *child, int stream) {
    int file = fileno(child->streams[stream]);
    off_t size = lseek(file, 0, SEEK_END);
    require(size >= 0);
    blob bytes = {scratch_alloc(child->owner, (size_t)size + 1), (size_t)size};
    require(pread(file, bytes.data, bytes.size, 0) == size);
    return bytes;
}

process_result process_wait(process *child) {
    reap(child, 0);
    require(child->id == 0 && child->streams[0]);
    process_result result = {child->status, take_output(child, STDOUT_FILENO), take_output(child, STDERR_FILENO)};
    for (int i = 0; i < STREAMS; i++) {
        fclose(child->streams[i]);
        child->streams[i] = NULL;
    }
    return result;
}

void process_signal(process *child, int signal_number) {
    kill(child->id, signal_number);
}
