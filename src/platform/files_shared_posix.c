#include "platform/posix.h"

#include "platform/files_shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __EMSCRIPTEN__
/* Emscripten's own are stubs. */
#include <emscripten.h>
bool haul__web_is_alone(int descriptor);
void haul__web_touch(int descriptor);
#define flock(descriptor, lock) ((lock) == LOCK_SH || haul__web_is_alone(descriptor) ? 0 : (errno = EWOULDBLOCK, -1))
#define futimens(descriptor, times) haul__web_touch(descriptor)
#define getpid() (emscripten_random() * 1e9F)
#endif

/* flock belongs to one opening of a file, so it also works between the threads and stores of one process. */
static int open_locked(const char *path, int flags, int lock, struct stat *status) {
    for (;;) {
        int descriptor = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600);
        if (descriptor < 0)
            return -1;
        int result;
        do
            result = flock(descriptor, lock);
        while (result != 0 && errno == EINTR);
        bool ok = result == 0 && fstat(descriptor, status) == 0;
        if (ok && S_ISREG(status->st_mode) && status->st_nlink)
            return descriptor;
        int cause = ok ? EINVAL : errno;
        close(descriptor);
        errno = cause;
        /* Otherwise it was removed or replaced before the lock was had. */
        if (!ok || status->st_nlink)
            return -1;
    }
}

bool haul__os_open_shared(const char *path, haul__os_access access, haul__os_file *file, uint64_t *size,
                          haul_error *error) {
    static const int flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_EXCL, O_RDWR | O_CREAT};
    struct stat status;
    int descriptor = open_locked(path, flags[access], LOCK_SH, &status);
    if (descriptor < 0)
        return fail(access == HAUL__OS_READ ? "open" : "write", path, error);
    *file = descriptor;
    *size = (uint64_t)status.st_size;
    return true;
}

bool haul__os_open_alone(const char *path, haul__os_file *file) {
    struct stat status;
    *file = open_locked(path, O_RDWR | O_CREAT, LOCK_EX | LOCK_NB, &status);
    return *file >= 0;
}

bool haul__os_remove_unused(const char *path) {
    struct stat status;
    int descriptor = open_locked(path, O_RDONLY, LOCK_EX | LOCK_NB, &status);
    if (descriptor < 0)
        return errno == ENOENT;
    bool is_removed = unlink(path) == 0;
    close(descriptor);
    return is_removed;
}

bool haul__os_make_private_folder(const char *folder, haul_error *error) {
    return mkdir(folder, 0700) == 0 || errno == EEXIST || fail("make the folder", folder, error);
}

bool haul__os_rename(const char *from, const char *to, haul_error *error) {
    return rename(from, to) == 0 || fail("replace", to, error);
}

void haul__os_touch(haul__os_file file) {
    /* The kernel's own "now" moves only every few milliseconds. */
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens((int)file, times);
}

uint64_t haul__os_time(void) {
    return (uint64_t)time(NULL);
}

uint64_t haul__os_process(void) {
    return (uint64_t)getpid();
}
