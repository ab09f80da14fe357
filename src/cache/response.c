#include "cache/response.h"

#include "base/little_endian.h"
#include "cache/folder.h"

#include <stdio.h>

#define MAGIC "haulres1"

enum { MAGIC_AT = 8, KEY_AT = 16, ID_AT = 32, SIZE_AT = 48, CHECKED_AT = 56, FRESH_AT = 64, FLAGS_AT = 68 };
enum { VERSION_AT = 72, VERSION_SIZE = 96, HEAD = VERSION_AT + VERSION_SIZE };
enum { HAS_RANGES = 1, IS_WEAK = 2, IS_IMMUTABLE = 4, MUST_REVALIDATE = 8 };
#define SLOT (HAUL__RESPONSE_CHECK + HAUL__RESPONSE_BLOCK)
_Static_assert(HAUL_VERSION_MAX == VERSION_SIZE, "a version fits the format");

haul__hash haul__response_key(const char *locator, const char *own_query) {
    const char *host = strstr(locator, "://");
    const char *path = host ? host + 3 + strcspn(host + 3, "/?") : locator;
    size_t path_length = strcspn(path, "?"), own_length = strlen(own_query);
    const char *query = path + path_length + (path[path_length] == '?');
    if (own_length && strncmp(query, own_query, own_length) == 0 && strchr("&", query[own_length]))
        query += own_length + (query[own_length] == '&');
    char text[HAUL_LOCATOR_MAX];
    (void)snprintf(text, sizeof text, "%.*s?%s", (int)path_length, path, query);
    return haul__hash_of(text, strlen(text));
}

void haul__response_drop(haul__cache *cache, const char *locator, haul__hash key) {
    haul__origin origin = haul__origin_of(locator);
    haul__cache_remove(cache, &origin, (haul__cache_name){key, HAUL__CACHE_RESPONSE});
}

static haul__cache_name name_of(const haul__response *response) {
    return response->is_draft ? (haul__cache_name){response->id, HAUL__CACHE_DRAFT}
                              : (haul__cache_name){response->key, HAUL__CACHE_RESPONSE};
}

static haul__cache_path path_of(const haul__response *response) {
    return haul__cache_path_of(response->cache, response->origin, name_of(response));
}

static bool read_exactly(const haul__response *response, uint64_t offset, void *out, size_t size) {
    size_t count = size;
    return haul__os_read_at(response->file, offset, out, &count, NULL) && count == size;
}

static uint64_t head_check(const uint8_t *head) {
    return haul__hash64(head + MAGIC_AT, HEAD - MAGIC_AT, 0);
}

static bool read_head(haul__response *response) {
    uint8_t head[HEAD];
    if (!read_exactly(response, 0, head, HEAD) || haul__get64(head) != head_check(head) ||
        memcmp(head + MAGIC_AT, MAGIC, sizeof MAGIC - 1) != 0 ||
        memcmp(head + KEY_AT, &response->key, sizeof response->key) != 0)
        return false;
    uint32_t flags = haul__get32(head + FLAGS_AT);
    memcpy(&response->id, head + ID_AT, sizeof response->id);
    response->checked_at = haul__get64(head + CHECKED_AT);
    response->description = (haul_description){.size = haul__get64(head + SIZE_AT),
                                               .fresh_seconds = haul__get32(head + FRESH_AT),
                                               .has_ranges = (flags & HAS_RANGES) != 0,
                                               .is_weak = (flags & IS_WEAK) != 0,
                                               .is_immutable = (flags & IS_IMMUTABLE) != 0,
                                               .must_revalidate = (flags & MUST_REVALIDATE) != 0};
    memcpy(response->description.version, head + VERSION_AT, VERSION_SIZE - 1);
    return response->description.size < INT64_MAX;
}

static bool write_head(const haul__response *response, haul_error *error) {
    const haul_description *about = &response->description;
    uint8_t head[HEAD] = {0};
    memcpy(head + MAGIC_AT, MAGIC, sizeof MAGIC - 1);
    memcpy(head + KEY_AT, &response->key, sizeof response->key);
    memcpy(head + ID_AT, &response->id, sizeof response->id);
    haul__put(head + SIZE_AT, 8, about->size);
    haul__put(head + CHECKED_AT, 8, response->checked_at);
    haul__put(head + FRESH_AT, 4, about->fresh_seconds);
    haul__put(head + FLAGS_AT, 4,
              (about->has_ranges ? HAS_RANGES : 0U) | (about->is_weak ? IS_WEAK : 0U) |
                  (about->is_immutable ? IS_IMMUTABLE : 0U) | (about->must_revalidate ? MUST_REVALIDATE : 0U));
    memcpy(head + VERSION_AT, about->version, strlen(about->version));
    haul__put(head, 8, head_check(head));
    return haul__cache_write(response->cache, response->file, 0, head, HEAD, error);
}

bool haul__response_open(haul__cache *cache, const haul__origin *origin, haul__hash key, haul__response *response) {
    *response = (haul__response){.cache = cache, .origin = origin, .key = key};
    haul__cache_path path = path_of(response);
    haul_error error;
    uint64_t size;
    /* A cache that cannot be written still serves. */
    if (!haul__os_open_shared(path.text, HAUL__OS_UPDATE, &response->file, &size, &error) &&
        (error.code == HAUL_ERROR_NOT_FOUND ||
         !haul__os_open_shared(path.text, HAUL__OS_READ, &response->file, &size, NULL))) {
        response->cache = NULL;
        return false;
    }
    if (!read_head(response)) {
        haul__response_close(response);
        return false;
    }
    response->blocks = (size - HAUL__MIN(size, HEAD) + SLOT - 1) / SLOT;
    haul__os_touch(response->file);
    return true;
}

bool haul__response_create(haul__cache *cache, const haul__origin *origin, haul__hash key,
                           const haul_description *description, haul__response *response, haul_error *error) {
    haul__cache_name name = {.kind = HAUL__CACHE_DRAFT};
    *response = (haul__response){.origin = origin, .key = key, .description = *description};
    if (!haul__cache_create(cache, origin, &name, &response->file, error))
        return false;
    response->cache = cache;
    response->id = name.id;
    response->checked_at = haul__os_time();
    response->is_draft = true;
    return true;
}

bool haul__response_publish(haul__response *response, haul_error *error) {
    haul__cache_name name = {response->key, HAUL__CACHE_RESPONSE};
    if (!write_head(response, error) ||
        !haul__os_rename(path_of(response).text, haul__cache_path_of(response->cache, response->origin, name).text,
                         error))
        return false;
    response->is_draft = false;
    return true;
}

void haul__response_close(haul__response *response) {
    if (!response->cache)
        return;
    if (response->is_draft)
        haul__cache_remove(response->cache, response->origin, name_of(response));
    haul__os_close(response->file);
    response->cache = NULL;
    response->is_draft = false;
}

bool haul__response_is_fresh(const haul__response *response) {
    /* If the clock was set back, this wraps, and the copy is checked. */
    return haul__os_time() - response->checked_at < response->description.fresh_seconds;
}

void haul__response_renew(haul__response *response, const haul_description *answer) {
    haul_description *kept = &response->description;
    if (answer->no_store) {
        haul__cache_remove(response->cache, response->origin, name_of(response));
    } else if (kept->fresh_seconds || answer->fresh_seconds || kept->must_revalidate != answer->must_revalidate) {
        kept->fresh_seconds = answer->fresh_seconds;
        kept->is_immutable = answer->is_immutable;
        kept->must_revalidate = answer->must_revalidate;
        response->checked_at = haul__os_time();
        write_head(response, NULL);
    }
}

/* Never zero, which is what a hole in the file reads as. */
static uint64_t block_check(const haul__response *response, uint64_t block, const uint8_t *slot, size_t size) {
    return haul__hash64(slot + HAUL__RESPONSE_CHECK, size, haul__hash64(&response->id, sizeof response->id, block)) | 1;
}

haul__turn haul__response_await(const haul__response *response, uint64_t block) {
    return haul__os_await_bytes(path_of(response).text, HEAD + block * SLOT, SLOT);
}

bool haul__response_has(const haul__response *response, uint64_t block) {
    uint8_t check[HAUL__RESPONSE_CHECK];
    return haul__os_await_bytes(path_of(response).text, HEAD + block * SLOT, sizeof check) ||
           (read_exactly(response, HEAD + block * SLOT, check, sizeof check) && haul__get64(check));
}

size_t haul__response_read(const haul__response *response, uint64_t block, uint8_t *slot) {
    size_t size = (size_t)HAUL__MIN(response->description.size - block * HAUL__RESPONSE_BLOCK, HAUL__RESPONSE_BLOCK);
    bool ok = read_exactly(response, HEAD + block * SLOT, slot, HAUL__RESPONSE_CHECK + size) &&
              haul__get64(slot) == block_check(response, block, slot, size);
    return ok ? size : 0;
}

bool haul__response_write(const haul__response *response, uint64_t block, uint8_t *slot, size_t size,
                          haul_error *error) {
    haul__put(slot, HAUL__RESPONSE_CHECK, block_check(response, block, slot, size));
    return haul__cache_write(response->cache, response->file, HEAD + block * SLOT, slot, HAUL__RESPONSE_CHECK + size,
                             error);
}
