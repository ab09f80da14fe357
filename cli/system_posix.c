#include "system.h"

#include "output.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void start_process(int *argc, char ***argv) {
    (void)argc, (void)argv;
    /* A limit on file sizes then fails the write, as a full disk does. */
    (void)signal(SIGXFSZ, SIG_IGN);
}

bool is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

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

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t steady_time(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_time(void) {
    return read_clock(CLOCK_REALTIME);
}

struct tm calendar_time(void) {
    struct tm now;
    return *gmtime_r(&(time_t){time(NULL)}, &now);
}

void pause_for(int64_t duration) {
    struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
    while (duration > 0 && nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

struct mutex {
    pthread_mutex_t own;
};

mutex *mutex_create(void) {
    mutex *self = need_memory(malloc(sizeof *self));
    pthread_mutex_init(&self->own, NULL);
    return self;
}

void mutex_lock(mutex *self) {
    pthread_mutex_lock(&self->own);
}

void mutex_unlock(mutex *self) {
    pthread_mutex_unlock(&self->own);
}

bool path_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool absolute_path(const char *path, char *out) {
    *out = '\0';
    if (*path != '/' && !getcwd(out, HAUL_LOCATOR_MAX))
        return false;
    size_t used = strlen(out), room = HAUL_LOCATOR_MAX - used;
    errno = ENAMETOOLONG;
    return strcmp(path, ".") == 0 || (size_t)snprintf(out + used, room, "%s%s", used ? "/" : "", path) < room;
}

const char *root_of_path(const char *path) {
    return *path == '/' ? "file://" : NULL;
}

bool can_list(const char *folder) {
    DIR *stream = opendir(folder);
    return stream && closedir(stream) == 0;
}

bool is_ip_address(const char *text, int version) {
    struct in6_addr address;
    return inet_pton(version == 6 ? AF_INET6 : AF_INET, text, &address) == 1;
}

void ignore_broken_pipes(void) {
    signal(SIGPIPE, SIG_IGN);
}
