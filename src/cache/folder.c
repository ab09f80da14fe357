#include "cache/folder.h"

#include "base/error.h"
#include "base/names.h"

#include <ctype.h>
#include <stdio.h>

#define LAYOUT "haul-1"

enum { ID_DIGITS = 32, SHOWN_HOST = 40 };

static const char *const endings[HAUL__CACHE_KINDS] = {"rec", "seg", "pin", "res", "tmp"};

haul__cache *haul__cache_open(const haul_allocator *allocator, const char *folder, uint64_t limit, haul_error *error) {
    /* Absolute, in case the program changes its working folder. One that is out of reach fails when it is used. */
    char real[HAUL_LOCATOR_MAX];
    if (haul__os_real_path(folder, real, NULL))
        folder = haul__os_storage_mount(real, real, sizeof real);
    if (strlen(folder) + sizeof "/" LAYOUT > HAUL__CACHE_ROOT_MAX)
        return haul__error_set(error, HAUL_ERROR_ARGUMENT, "the cache's path is too long; choose a shorter one"), NULL;
    haul__cache *cache = haul__alloc_zeroed(allocator, 1, sizeof *cache);
    if (!cache)
        return (void)haul__fail_memory(error), NULL;
    cache->allocator = allocator;
    cache->limit = limit;
    memcpy(cache->root, folder, strlen(folder));
    memcpy(cache->root + strlen(folder), "/" LAYOUT, sizeof "/" LAYOUT);
    return cache;
}

void haul__cache_close(haul__cache *cache) {
    if (!cache)
        return;
    if (cache->has_written)
        haul__cache_trim(cache);
    haul__free(cache->allocator, cache, sizeof *cache);
}

uint64_t haul__cache_limit(const haul__cache *cache) {
    return cache->limit;
}

haul__origin haul__origin_of(const char *locator) {
    char text[HAUL_LOCATOR_MAX];
    size_t scheme = strcspn(locator, ":");
    const char *host = locator + scheme + (locator[scheme] ? strlen("://") : 0), *end = host + strcspn(host, "/?#");
    for (const char *at = host; at < end; at++)
        host = *at == '@' ? at + 1 : host;
    (void)snprintf(text, sizeof text, "%.*s://%.*s", (int)scheme, locator, (int)(end - host), host);
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    const char *usual = haul__starts_like(text, "https:") ? ":443" : haul__starts_like(text, "http:") ? ":80" : "";
    if (haul__ends_like(text, usual))
        text[length -= strlen(usual)] = 0;

    /* The hash tells origins apart; the rest is for people. */
    haul__origin origin = {0};
    size_t used = 0;
    for (const char *at = text; *at && used < SHOWN_HOST; at++)
        if (*at != '/')
            origin.name[used++] = (char)((*at >= 'a' && *at <= 'z') || isdigit((unsigned char)*at) ? *at : '-');
    (void)snprintf(origin.name + used, sizeof origin.name - used, "-%.16s",
                   haul__hash_hex(haul__hash_of(text, length)).text);
    return origin;
}

static haul__cache_path path_in(const haul__cache *cache, const haul__origin *origin, const char *leaf) {
    haul__cache_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s%s%.48s", cache->root, origin->name, *leaf ? "/" : "", leaf);
    return path;
}

haul__cache_path haul__origin_path(const haul__cache *cache, const haul__origin *origin) {
    return path_in(cache, origin, "");
}

haul__cache_path haul__origin_hold_path(const haul__cache *cache, const haul__origin *origin) {
    return path_in(cache, origin, "hold");
}

typedef struct leaf {
    char text[48];
} leaf;

/* A name ends in a checksum of itself and its folder. That marks the file as haul's, whatever becomes of its bytes. */
static leaf leaf_of(const haul__origin *origin, haul__cache_name name) {
    char checked[sizeof origin->name + sizeof(leaf)];
    haul__hex id = haul__hash_hex(name.id);
    (void)snprintf(checked, sizeof checked, "%s/%s.%.3s", origin->name, id.text, endings[name.kind]);
    leaf result;
    (void)snprintf(result.text, sizeof result.text, "%s-%.8s.%.3s", id.text,
                   haul__hash_hex(haul__hash_of(checked, strlen(checked))).text, endings[name.kind]);
    return result;
}

haul__cache_path haul__cache_path_of(const haul__cache *cache, const haul__origin *origin, haul__cache_name name) {
    return path_in(cache, origin, leaf_of(origin, name).text);
}

static bool recognise(const haul__origin *origin, const char *text, haul__cache_name *name) {
    if (strspn(text, "0123456789abcdef") != ID_DIGITS)
        return false;
    for (size_t i = 0; i < ID_DIGITS; i++)
        name->id.bytes[i / 2] =
            (uint8_t)(name->id.bytes[i / 2] << 4 | (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10));
    for (name->kind = 0; name->kind < HAUL__CACHE_KINDS; name->kind++)
        if (haul__ends_like(text, endings[name->kind]))
            return strcmp(text, leaf_of(origin, *name).text) == 0;
    return false;
}

typedef struct listing {
    const haul__cache *cache;
    const haul__origin *origin;
    haul__cache_visitor visit;
    void *user;
} listing;

static bool visit_own(void *user, const char *text, haul__os_kind kind) {
    const listing *self = user;
    haul__cache_name name = {0};
    haul__os_info info;
    return kind != HAUL__OS_FILE || !recognise(self->origin, text, &name) ||
           !haul__os_stat(path_in(self->cache, self->origin, text).text, &info, NULL) ||
           self->visit(self->user, name, &info);
}

bool haul__origin_list(const haul__cache *cache, const haul__origin *origin, haul__cache_visitor visit, void *user,
                       haul_error *error) {
    haul_error cause;
    return haul__os_list(haul__origin_path(cache, origin).text, visit_own, &(listing){cache, origin, visit, user},
                         &cause) ||
           cause.code == HAUL_ERROR_NOT_FOUND || haul__fail(error, cause.code, "%s", cause.message);
}

/* Backup programs skip a folder with this tag, so it goes into haul's own and not into the user's. */
static void tag_as_cache(const haul__cache *cache) {
    static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n"
                              "# haul's download cache. Deleting this folder only costs downloads.\n";
    haul__os_file file;
    uint64_t size;
    if (!haul__os_open_shared(haul__origin_path(cache, &(haul__origin){"CACHEDIR.TAG"}).text, HAUL__OS_UPDATE_OR_CREATE,
                              &file, &size, NULL))
        return;
    if (!size)
        haul__os_write_at(file, 0, tag, sizeof tag - 1, "", NULL);
    haul__os_close(file);
}

const char *haul__cache_folder(haul__cache *cache, haul_error *error) {
    char parent[HAUL_LOCATOR_MAX];
    (void)snprintf(parent, sizeof parent, "%.*s", (int)(strlen(cache->root) - strlen(LAYOUT)), cache->root);
    if (!haul__os_make_folders(parent, error) || !haul__os_make_private_folder(cache->root, error))
        return NULL;
    tag_as_cache(cache);
    return cache->root;
}

/* The folders are made on demand each time, since the user may clear the cache at any moment. */
static bool open_in(haul__cache *cache, const haul__origin *origin, const char *path, haul__os_access access,
                    haul__os_file *file, haul_error *error) {
    uint64_t size;
    return haul__os_open_shared(path, access, file, &size, NULL) ||
           (haul__cache_folder(cache, error) &&
            haul__os_make_private_folder(haul__origin_path(cache, origin).text, error) &&
            haul__os_open_shared(path, access, file, &size, error));
}

bool haul__cache_create(haul__cache *cache, const haul__origin *origin, haul__cache_name *name, haul__os_file *file,
                        haul_error *error) {
    const uint64_t facts[] = {haul__os_time(), haul__now(), haul__os_process(), (uintptr_t)cache, cache->ids++};
    name->id = haul__hash_of(facts, sizeof facts);
    if (!open_in(cache, origin, haul__cache_path_of(cache, origin, *name).text, HAUL__OS_CREATE, file, error))
        return false;
    haul__cache_count(cache, HAUL__CACHE_PAGE);
    return true;
}

bool haul__cache_write(haul__cache *cache, haul__os_file file, uint64_t offset, const void *data, size_t size,
                       haul_error *error) {
    bool ok = haul__os_write_at(file, offset, data, size, cache->root, error);
    /* Afterwards, since a survey replaces the total with what it finds. */
    haul__cache_count(cache, size);
    return ok;
}

void haul__cache_remove(const haul__cache *cache, const haul__origin *origin, haul__cache_name name) {
    haul__os_remove(haul__cache_path_of(cache, origin, name).text, NULL);
}

bool haul__hold_take(haul__cache *cache, const haul__origin *origin, haul__hold *hold, haul_error *error) {
    bool ok = open_in(cache, origin, haul__origin_hold_path(cache, origin).text, HAUL__OS_UPDATE_OR_CREATE, &hold->file,
                      error);
    hold->cache = ok ? cache : NULL;
    return ok;
}

void haul__hold_release(haul__hold *hold) {
    if (!hold->cache)
        return;
    haul__os_close(hold->file);
    haul__cache_trim(hold->cache);
    hold->cache = NULL;
}
