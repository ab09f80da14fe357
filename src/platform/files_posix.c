#include "platform/posix.h"

#include "platform/files.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "platform/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Android kills a process for a system call that it does not know. */
#if defined(HAUL__LINUX) && !defined(__ANDROID__)
#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#include <sys/syscall.h>
#define HAS_OPENAT2
#endif
#endif

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* A browser's files lie in its memory, so mapping one or spilling to one would only make another copy. */
#ifdef __EMSCRIPTEN__
#define IS_ON_DISK false
#else
#define IS_ON_DISK true
#endif

/* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
enum { READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, LARGEST_CALL = 1 << 30 };

void haul__os_explain(const char *action, const char *path, haul_error *error) {
    int cause = errno, code = HAUL_ERROR_IO;
    if (cause == ENOENT || cause == ENOTDIR)
        code = HAUL_ERROR_NOT_FOUND;
    else if (cause == EACCES || cause == EPERM || cause == EROFS)
        code = HAUL_ERROR_DENIED;
    bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    haul__error_set(error, code, "cannot %s %s: %s%s", action, path, strerror(cause),
                    is_full ? "; the disk is full, so make room on it" : "");
}

static haul__os_kind kind_of(mode_t mode) {
    return S_ISREG(mode)   ? HAUL__OS_FILE
           : S_ISDIR(mode) ? HAUL__OS_FOLDER
           : S_ISLNK(mode) ? HAUL__OS_LINK
                           : HAUL__OS_OTHER;
}

static haul__os_info info_of(const struct stat *status) {
    return (haul__os_info){kind_of(status->st_mode),
                           (uint64_t)status->st_size,
                           (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec,
                           status->st_ino,
                           (uint64_t)status->st_blocks * 512,
                           (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec};
}

bool haul__os_stat(const char *path, haul__os_info *info, haul_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return fail("find", path, error);
    *info = info_of(&status);
    return true;
}

bool haul__os_file_stat(haul__os_file file, haul__os_info *info) {
    struct stat status;
    if (fstat((int)file, &status) != 0)
        return false;
    *info = info_of(&status);
    return true;
}

bool haul__os_real_path(const char *path, char *out, haul_error *error) {
    char existing[HAUL_LOCATOR_MAX];
    size_t length = strlen(path);
    if (length >= sizeof existing)
        return errno = ENAMETOOLONG, fail("find", path, error);
    memcpy(existing, path, length + 1);
    while (!realpath(length ? existing : path[0] == '/' ? "/" : ".", out)) {
        if ((errno != ENOENT && errno != ENOTDIR) || !length)
            return fail("find", path, error);
        while (length && existing[--length] != '/') {
        }
        existing[length] = 0;
    }
    const char *rest = path + length + strspn(path + length, "/");
    size_t used = strlen(out), room = HAUL_LOCATOR_MAX - used;
    if (*rest && (size_t)snprintf(out + used, room, "%s%s", used > 1 ? "/" : "", rest) >= room)
        return errno = ENAMETOOLONG, fail("find", path, error);
    return true;
}

static bool accept_regular(int descriptor, const char *path, haul__os_file *file, haul__os_info *info,
                           haul_error *error) {
    if (descriptor < 0)
        return fail("open", path, error);
    *file = descriptor;
    *info = (haul__os_info){.kind = HAUL__OS_OTHER};
    if (haul__os_file_stat(*file, info) && info->kind == HAUL__OS_FILE)
        return true;
    close(descriptor);
    if (info->kind == HAUL__OS_FOLDER)
        return haul__fail(error, HAUL_ERROR_IO, "%s is a folder; name a file in it", path);
    return haul__fail(error, HAUL_ERROR_IO, "%s is not a regular file; read a pipe through stdio://in", path);
}

bool haul__os_open(const char *path, haul__os_file *file, haul__os_info *info, haul_error *error) {
    return accept_regular(open(path, READ_FLAGS), path, file, info, error);
}

bool haul__os_open_unlinked(const char *path, haul__os_file *file, haul__os_info *info) {
    int descriptor = -1;
#ifdef HAS_OPENAT2
    struct open_how how = {.flags = READ_FLAGS, .resolve = RESOLVE_NO_SYMLINKS};
    descriptor = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
#endif
    return accept_regular(descriptor, path, file, info, NULL);
}

bool haul__os_read_at(haul__os_file file, uint64_t offset, void *out, size_t *size, haul_error *error) {
    size_t done = 0;
    while (done < *size) {
        ssize_t count =
            pread((int)file, (char *)out + done, HAUL__MIN(*size - done, LARGEST_CALL), (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return fail("read", "the file", error);
        done += count > 0 ? (size_t)count : 0;
    }
    *size = done;
    return true;
}

static void unmap(const void *data, size_t size) {
    munmap((void *)data, size);
}

bool haul__os_map(const haul_allocator *allocator, haul__os_file file, uint64_t size, bool is_bulk, haul_bytes *bytes) {
    if (!IS_ON_DISK || !size || size > SIZE_MAX / 4)
        return false;
    void *data = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, (int)file, 0);
    if (data == MAP_FAILED)
        return false;
#ifdef HAUL__LINUX
    /* Then what is read from disk is cached in huge pages, and this and later runs map it at next to no cost. */
    if (is_bulk)
        madvise(data, (size_t)size, MADV_HUGEPAGE);
#else
    (void)is_bulk;
#endif
    if (haul__bytes_wrap(allocator, data, (size_t)size, unmap, bytes))
        return true;
    unmap(data, (size_t)size);
    return false;
}

void haul__os_close(haul__os_file file) {
    close((int)file);
}

bool haul__os_list(const char *folder, haul__os_visitor visit, void *user, haul_error *error) {
    DIR *stream = opendir(folder);
    if (!stream)
        return fail("list", folder, error);
    const struct dirent *entry;
    while (errno = 0, (entry = readdir(stream))) {
        struct stat status = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (entry->d_type == DT_UNKNOWN && fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!visit(user, entry->d_name, kind_of(status.st_mode)))
            break;
    }
    bool ok = entry || !errno || fail("list", folder, error);
    closedir(stream);
    return ok;
}

bool haul__os_make_folders(const char *folder, haul_error *error) {
    if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        return true;
    char path[HAUL_LOCATOR_MAX];
    (void)snprintf(path, sizeof path, "%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return fail("make the folder", path, error);
        *slash = '/';
    }
    return true;
}

bool haul__os_remove(const char *path, haul_error *error) {
    return unlink(path) == 0 || fail("remove", path, error);
}

/* Until it has a name, a draft's path is its folder. */
static bool name_draft(haul__os_draft *draft, haul_error *error) {
    size_t length = strlen(draft->path);
    char descriptor_path[32];
    (void)snprintf(descriptor_path, sizeof descriptor_path, "/proc/self/fd/%d", (int)draft->file);
    do {
        (void)snprintf(draft->path + length, sizeof draft->path - length, "/.haul-%x-%llx", (unsigned)getpid(),
                       (unsigned long long)haul__now());
        if (draft->file >= 0) {
            draft->is_named = linkat(AT_FDCWD, descriptor_path, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
        } else {
            draft->file = open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            draft->is_named = draft->file >= 0;
        }
    } while (!draft->is_named && errno == EEXIST);
    if (!draft->is_named)
        draft->path[length] = 0;
    return draft->is_named || fail("write in", draft->path, error);
}

bool haul__os_draft_open(haul__os_draft *draft, const char *folder, haul_error *error) {
    draft->file = -1;
    draft->is_named = false;
    (void)snprintf(draft->path, sizeof draft->path, "%s", folder);
#ifdef HAUL__LINUX
    /* A file with no name leaves no litter if the process is killed. */
    if (access("/proc/self/fd", X_OK) == 0)
        draft->file = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
#endif
    return draft->file >= 0 || name_draft(draft, error);
}

bool haul__os_temporary(const char *folder, haul__os_file *file, haul_error *error) {
    if (!IS_ON_DISK)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED, "a browser has no temporary files");
    /* /tmp is often held in memory. */
    const char *chosen = getenv("TMPDIR");
    if (!folder)
        folder = chosen && *chosen ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
#ifdef HAUL__LINUX
    *file = open(folder, O_RDWR | O_TMPFILE | O_EXCL | O_CLOEXEC, 0600);
    if (*file >= 0)
        return true;
#endif
    char path[HAUL_LOCATOR_MAX];
    (void)snprintf(path, sizeof path, "%s/.haul-XXXXXX", folder);
    *file = mkstemp(path);
    if (*file < 0)
        return fail("write in", folder, error);
    fcntl((int)*file, F_SETFD, FD_CLOEXEC);
    unlink(path);
    return true;
}

bool haul__os_write_at(haul__os_file file, uint64_t offset, const void *data, size_t size, const char *shown,
                       haul_error *error) {
    /* Emscripten would cut the offset to 32 bits. */
    if (!IS_ON_DISK && offset + size > INT32_MAX)
        return errno = EFBIG, fail("write to", shown, error);
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite((int)file, (const char *)data + done, HAUL__MIN(size - done, LARGEST_CALL), (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return fail("write to", shown, error);
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool haul__os_draft_write(haul__os_draft *draft, uint64_t offset, const void *data, size_t size, haul_error *error) {
    bool ok = haul__os_write_at(draft->file, offset, data, size, draft->path, error);
#if defined(HAUL__LINUX) && !defined(__ANDROID__)
    /* The disk can work meanwhile, and committing then has little left to wait for. */
    enum { LARGE_WRITE = 256 * 1024 };
    if (ok && size >= LARGE_WRITE)
        sync_file_range((int)draft->file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#endif
    return ok;
}

bool haul__os_sync(haul__os_file file, const char *shown, haul_error *error) {
#ifdef F_FULLFSYNC
    /* On macOS, fsync stops at the drive's own cache. */
    if (fcntl((int)file, F_FULLFSYNC) == 0)
        return true;
#endif
    return fsync((int)file) == 0 || fail("write", shown, error);
}

/* Some file systems cannot do this; the files themselves are safe either way. */
void haul__os_sync_folder(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

bool haul__os_draft_commit(haul__os_draft *draft, const char *path, bool durable, haul_error *error) {
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    bool ok = true;
    if (replaces && !S_ISREG(old.st_mode))
        ok = haul__fail(error, HAUL_ERROR_EXISTS, "%s is not a regular file; write to another name", path);
    else if (replaces)
        fchmod((int)draft->file, old.st_mode & 0777);
    ok = ok && (!durable || haul__os_sync(draft->file, path, error));
    ok = ok && (draft->is_named || name_draft(draft, error));
    /* Emscripten's rename only hides the old file, which comes back when the new one is removed. */
    if (!IS_ON_DISK && ok && replaces)
        unlink(path);
    ok = ok && (rename(draft->path, path) == 0 || fail("replace", path, error));
    if (ok)
        draft->is_named = false;
    haul__os_draft_discard(draft);
    if (ok && durable) {
        *strrchr(draft->path, '/') = 0;
        haul__os_sync_folder(draft->path);
    }
    return ok;
}

void haul__os_draft_discard(haul__os_draft *draft) {
    if (draft->is_named)
        unlink(draft->path);
    close((int)draft->file);
}

bool haul__os_flush(const char *folder, haul_error *error) {
#ifdef HAUL__LINUX
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (descriptor >= 0 && syncfs(descriptor) == 0) || fail("write to", folder, error);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
#else
    (void)folder, (void)error;
    sync();
    return true;
#endif
}

void haul__os_pause(uint32_t wait_ms) {
    poll(NULL, 0, (int)wait_ms);
}

bool haul__os_input_ready(uint32_t wait_ms) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, (int)wait_ms) > 0;
}

bool haul__os_input_read(void *out, size_t *size, haul_error *error) {
    ssize_t count;
    do
        count = read(STDIN_FILENO, out, *size);
    while (count < 0 && errno == EINTR);
    *size = count > 0 ? (size_t)count : 0;
    return count >= 0 || fail("read", "stdio://in", error);
}

bool haul__os_stream_write(haul__os_stream stream, const void *data, size_t size, haul_error *error) {
    /* Through stdio, so that the bytes stay in order with the program's own printing. */
    FILE *target = stream == HAUL__OS_OUT ? stdout : stderr;
    return ((!size || fwrite(data, 1, size, target) == size) && fflush(target) == 0) ||
           fail("write to", stream == HAUL__OS_OUT ? "stdio://out" : "stdio://err", error);
}
