#include "serve_files.h"

#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Wraps around for a date that is centuries away, which a file may claim. */
static int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static file_version version_of(const struct stat *status) {
    return (file_version){(uint64_t)status->st_size, status->st_ino, nanoseconds_of(status->st_mtim),
                          nanoseconds_of(status->st_ctim)};
}

file_version current_version(served_file file) {
    struct stat status;
    return fstat((int)file, &status) == 0 ? version_of(&status) : (file_version){0};
}

static bool join(const char *folder, const char *name, char *path) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* Part by part and through no link, so that a link which appears after the path was checked leads nowhere. */
static int open_below(const char *folder, char *rest) {
    int file = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *position;
    for (char *part = strtok_r(rest, "/", &position); part && file >= 0; part = strtok_r(NULL, "/", &position)) {
        int parent = file;
        file = openat(parent, part, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        int cause = errno;
        close(parent);
        errno = cause;
    }
    return file;
}

static int refuse(void) {
    errno = ENOENT;
    return -1;
}

served_file open_served(const char *folder, const char *name, file_version *version) {
    char root[PATH_MAX], path[PATH_MAX], real[PATH_MAX];
    struct stat status;
    *version = (file_version){0};
    /* The folder is looked up each time, since a build may replace it, or turn a link to another. */
    if (!realpath(folder, root) || !join(root, name, path) || !realpath(path, real))
        return refuse();
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    /* Merely opening a pipe or a device can disturb its other users. */
    if (strncmp(real, root, length) != 0 || real[length] != '/' || strstr(real + length, "/.") ||
        stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse();
    int file = open_below(root, real + length);
    if (file < 0)
        return -1;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(file);
        return refuse();
    }
    *version = version_of(&status);
    return file;
}

file_version served_version(const char *folder, const char *name, file_version last) {
    char path[PATH_MAX];
    struct stat status;
    if (!join(folder, name, path) || stat(path, &status) != 0)
        return (file_version){0};
    file_version version = version_of(&status);
    served_file file = is_same_version(version, last) ? -1 : open_served(folder, name, &version);
    if (file >= 0)
        close_served(file);
    return version;
}

size_t read_served(served_file file, uint64_t offset, void *out, size_t size) {
    ssize_t count = pread((int)file, out, size, (off_t)offset);
    return count > 0 ? (size_t)count : 0;
}

void close_served(served_file file) {
    close((int)file);
}
