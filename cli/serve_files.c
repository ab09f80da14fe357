#include "serve_files.h"

#include "system.h"

#include <haul/locator.h>

#include <civetweb.h>
#include <stdio.h>
#include <string.h>

enum { HASH_LENGTH = 32 };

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
    served_file file = open_served(folder, catalog, &version);
    if (file < 0)
        return false;
    bool is_release = read_served(file, 0, start, sizeof start - 1) && strstr(start, "\"release\":");
    close_served(file);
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
