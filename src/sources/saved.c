#include "sources/saved.h"

#include "base/bytes.h"
#include "base/error.h"
#include "cache/cache.h"

#include <stdio.h>

enum { SYNCED_TAGS = 1, SYNCED_ALL = 2, WITH_ORIGINALS = 4 };

typedef struct place {
    haul__cache *cache;
    haul__origin origin;
    char key[HAUL_LOCATOR_MAX];
} place;

/* By the path alone, since a password or token may change from run to run. */
static place place_of(const haul__source *source, const char *file) {
    place found = {source->sources->ports.cache, haul__origin_of(source->root), ""};
    const char *host = strstr(source->root, "://") + 3;
    (void)snprintf(found.key, sizeof found.key, "%s/%s", host + strcspn(host, "/"), file);
    return found;
}

bool haul__saved_catalog_get(const haul__source *source, haul_bytes *text) {
    place at = place_of(source, HAUL__CATALOG_NAME);
    return haul__record_get(at.cache, &at.origin, at.key, text);
}

bool haul__saved_catalog_put(const haul__source *source, const haul_bytes *text, haul_error *error) {
    place at = place_of(source, HAUL__CATALOG_NAME);
    haul_bytes before = {0};
    bool is_same = haul__record_get(at.cache, &at.origin, at.key, &before) && before.size == text->size &&
                   (!text->size || memcmp(before.data, text->data, text->size) == 0);
    haul_bytes_release(&before);
    return is_same || haul__record_put(at.cache, &at.origin, at.key, text->size ? (const void *)text->data : "",
                                       text->size, false, error);
}

bool haul__saved_index_get(const haul__source *source, const char *file, haul_bytes *bytes) {
    place at = place_of(source, file);
    return haul__record_get(at.cache, &at.origin, at.key, bytes);
}

bool haul__saved_index_put(const haul__source *source, const char *file, const haul_bytes *bytes, haul_error *error) {
    place at = place_of(source, file);
    return haul__record_put(at.cache, &at.origin, at.key, bytes->data, bytes->size, false, error);
}

bool haul__saved_exists(const haul__source *source) {
    place at = place_of(source, HAUL__CATALOG_NAME);
    haul_bytes bytes = {0};
    bool exists =
        haul__record_get(at.cache, &at.origin, at.key, &bytes) || haul__pin_get(at.cache, &at.origin, at.key, &bytes);
    haul_bytes_release(&bytes);
    return exists;
}

/* One byte for the kind of scope, each tag with its NUL, a further NUL, and the catalog. */
bool haul__saved_sync_get(const haul__source *source, haul__scope *scope, haul_bytes *text) {
    place at = place_of(source, HAUL__CATALOG_NAME);
    haul_bytes pin = {0};
    bool ok = haul__pin_get(at.cache, &at.origin, at.key, &pin) && pin.size > 1 &&
              ((*pin.data & ~WITH_ORIGINALS) == SYNCED_TAGS || (*pin.data & ~WITH_ORIGINALS) == SYNCED_ALL);
    size_t next = 1;
    for (; ok && (ok = memchr(pin.data + next, 0, pin.size - next) != NULL) && pin.data[next];
         next += strlen((const char *)pin.data + next) + 1)
        ok = haul__scope_add(source->sources->allocator, scope, (const char *)pin.data + next);
    if (ok) {
        scope->is_all |= (*pin.data & SYNCED_ALL) != 0;
        scope->has_originals |= (*pin.data & WITH_ORIGINALS) != 0;
        *text = haul__bytes_slice(&pin, next + 1, pin.size - next - 1);
    }
    haul_bytes_release(&pin);
    return ok;
}

bool haul__saved_sync_put(const haul__source *source, const haul__edition *edition, const haul__scope *scope,
                          const haul__hash *segments, size_t count, haul_error *error) {
    const haul_allocator *allocator = source->sources->allocator;
    place at = place_of(source, HAUL__CATALOG_NAME), index = place_of(source, edition->catalog.index);
    const char *records[] = {index.key};
    haul_bytes saved_index = {0};
    haul__buffer pin = {0};
    uint8_t kind = (uint8_t)((scope->is_all ? SYNCED_ALL : SYNCED_TAGS) | (scope->has_originals ? WITH_ORIGINALS : 0));
    bool ok = (haul__buffer_append(allocator, &pin, &kind, 1) &&
               (scope->is_all || haul__buffer_append(allocator, &pin, scope->tags.data, scope->tags.size)) &&
               haul__buffer_append(allocator, &pin, NULL, 1) &&
               haul__buffer_append(allocator, &pin, edition->text.data, edition->text.size)) ||
              haul__fail_memory(error);
    ok = ok &&
         (haul__record_get(at.cache, &at.origin, index.key, &saved_index) ||
          haul__saved_index_put(source, edition->catalog.index, &edition->index.memory, error)) &&
         haul__pin_put(at.cache, &at.origin, at.key, pin.data, pin.size, &(haul__pinned){segments, count, records, 1},
                       error);
    haul_bytes_release(&saved_index);
    haul__buffer_free(allocator, &pin);

    return ok;
}
