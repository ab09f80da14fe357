/* The part of POSIX that the tests use and MinGW lacks or does differently. It is included before every file of the
 * tests, and never in haul itself. Paths look like Z:/tmp/a. */
#ifndef TESTS_WINE_POSIX_H
#define TESTS_WINE_POSIX_H

#include "support/host.h"

#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define aligned_alloc(align, size) _aligned_malloc(size, align)
#define posix_memalign(block, align, size) (!(*(block) = aligned_alloc(align, size)))

/* Text. */
void *memmem(const void *whole, size_t whole_size, const void *part, size_t size);
char *strsep(char **rest, const char *separators);
/* "*" and "?" only. */
int fnmatch(const char *pattern, const char *text, int flags);
int dprintf(int file, const char *format, ...) __attribute__((format(gnu_printf, 2, 3)));
#define setenv(name, value, overwrite) _putenv_s(name, value)
/* What the C library gives does not outlive the next setenv. */
#define getenv(name) (getenv(name) ? _strdup(getenv(name)) : NULL)
#define unsetenv(name) _putenv_s(name, "")

/* Files. */
#define O_CLOEXEC O_NOINHERIT
#define O_NOCTTY 0
#define O_NONBLOCK 0
#define AT_FDCWD 0
#define mkdir(path, mode) wine_mkdir(path)
#define chmod wine_chmod
#define fopen wine_fopen
#define _stat64(path, status) wine_stat(path, status) /* which is what `stat` stands for */
#define pipe(ends) _pipe(ends, 65536, O_BINARY | O_NOINHERIT)
#define rename wine_rename
#undef lstat
#define lstat stat
FILE *wine_fopen(const char *path, const char *mode);
int wine_mkdir(const char *path);
int wine_chmod(const char *path, int mode);
int wine_stat(const char *path, struct stat *status);
int wine_rename(const char *from, const char *to);
int symlink(const char *target, const char *path);
int utimensat(int folder, const char *path, const struct timespec *times, int flags);
ssize_t pread(int file, void *out, size_t size, off_t offset);
ssize_t pwrite(int file, const void *data, size_t size, off_t offset);
#undef truncate
#define truncate wine_truncate
int wine_truncate(const char *path, off_t size);

/* Processes. */
#define SIGKILL 9
#define SIGXFSZ SIGTERM
#define raise(signal_number) wine_raise(signal_number)
void wine_raise(int signal_number);
/* MinGW's own does not sleep at all for less than a millisecond. */
#define nanosleep wine_nanosleep
int wine_nanosleep(const struct timespec *duration, struct timespec *left);
/* Windows' own counts the time that has passed, busy or not. */
#define clock wine_clock
clock_t wine_clock(void);

/* Only sockets can be polled. */
struct pollfd_of_posix {
    int fd;
    short events, revents;
};
int wine_poll(struct pollfd_of_posix *sockets, int count, int wait_ms);
#define pollfd pollfd_of_posix
#define poll wine_poll
#define POLLIN 0x100
#define POLLRDHUP 0

/* What Windows lacks. */
#define LACKING(what) (skip_for_lack_of(what), -1)
struct rlimit {
    uint64_t rlim_cur, rlim_max;
};
#define getrlimit(kind, limit) ((void)(limit), LACKING("limits on a process's files"))
#define setrlimit(kind, ...) wine_no_limit(__VA_ARGS__)
static inline int wine_no_limit(const struct rlimit *limit) {
    return (void)limit, -1;
}
#define mkfifo(path, mode) ((void)(path), LACKING("pipes among files"))
#define posix_openpt(flags) LACKING("pseudo-terminals")
#define grantpt(master) 0
#define unlockpt(master) 0
#define ptsname(master) ""
struct inotify_event {
    uint32_t mask, len;
    char name[];
};
#define IN_ISDIR 1
#define inotify_init1(flags) LACKING("notices of reads")
#define inotify_add_watch(notices, path, mask) (-1)

#endif
