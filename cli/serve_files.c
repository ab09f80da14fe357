#include "serve_files.h"

#include "serve_clock.h"

#include <haul/locator.h>

#include <civetweb.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HASH_LENGTH = 32 };

file_version version_of(const struct stat *status) {
    return (file_version){(uint64_t)status->st_size, status->st_ino, nanoseconds_of(status->st_mtim),
                          nanoseconds_of(status->st_ctim)};
}

bool is_same_version(file_version a, file_version b) {
    return a.size == b.size && a.identity == b.identity && a.modified == b.modified && a.changed == b.changed;
}

bool name_of_path(const char *path, char *name) {
    size_t used = 0;
    *name = '\0';
    while (*(path += strspn(path, "/"))) {
        haul_span part = {path, strcspn(path, "/")};
        if (used)
            name[used++] = '/';
        if (used + 1 >= HAUL_LOCATOR_MAX || !haul_locator_unescape(part, name + used, HAUL_LOCATOR_MAX - used, NULL) ||
            name[used] == '.' || strpbrk(name + used, "/\\"))
            return false;
        used += strlen(name + used);
        path += part.length;
    }
    return true;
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

int open_served(const char *folder, const char *name, file_version *version) {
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
    int file = is_same_version(version, last) ? -1 : open_served(folder, name, &version);
    if (file >= 0)
        close(file);
    return version;
}

/* Where the hash starts, if `name` ends in `before`, a hash and `after`. */
static const char *hash_between(const char *name, const char *before, const char *after) {
    size_t length = strlen(name), tail = HASH_LENGTH + strlen(after);
    if (length < strlen(before) + tail)
        return NULL;
    const char *hash = name + length - tail;
    bool fits = strspn(hash, "0123456789abcdef") == HASH_LENGTH && strcmp(hash + HASH_LENGTH, after) == 0 &&
                strncmp(hash - strlen(before), before, strlen(before)) == 0;
    return fits ? hash : NULL;
}

/* haul pack writes the key "release" first. */
static bool holds_release(const char *folder, const char *name, const char *member) {
    while (member > name && member[-1] != '/')
        member--;
    char catalog[HAUL_LOCATOR_MAX], start[32] = "";
    snprintf(catalog, sizeof catalog, "%.*shaul.json", (int)(member - name), name);
    file_version version;
    int file = open_served(folder, catalog, &version);
    if (file < 0)
        return false;
    bool is_release = read(file, start, sizeof start - 1) > 0 && strstr(start, "\"release\":");
    close(file);
    return is_release;
}

bool is_immutable(const char *folder, const char *name) {
    static const char *const shapes[][2] = {
        {"-", ".tar"}, {"-", ".tar.zst"}, {"index-", ".bin"}, {"index-", ".bin.zst"}, {"loose/", ""}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        const char *hash = hash_between(name, shapes[i][0], shapes[i][1]);
        if (hash)
            return holds_release(folder, name, hash - 1);
    }
    return false;
}

const char *content_type_of(const char *name) {
    static const char *const types[][2] = {
        {".gltf", "model/gltf+json"}, {".glb", "model/gltf-binary"},
        {".ktx2", "image/ktx2"},      {".webp", "image/webp"},
        {".avif", "image/avif"},      {".tga", "image/x-tga"},
        {".zst", "application/zstd"}, {".gz", "application/gzip"},
        {".tgz", "application/gzip"}, {".zip", "application/zip"},
        {".pk3", "application/zip"},  {".wasm", "application/wasm"},
        {".js", "text/javascript"},   {".mjs", "text/javascript"},
        {".opus", "audio/ogg"},       {".flac", "audio/flac"},
        {".mp3", "audio/mpeg"},       {".webm", "video/webm"},
        {".woff2", "font/woff2"},     {".txt", "text/plain; charset=utf-8"},
    };
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < sizeof types / sizeof *types; i++)
        if (strcasecmp(ending, types[i][0]) == 0)
            return types[i][1];
    /* civetweb calls all that it does not know text. */
    const char *known = mg_get_builtin_mime_type(name);
    return strcmp(known, "text/plain") != 0 ? known : "application/octet-stream";
}
