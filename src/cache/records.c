/* Records and pins, which differ only in that a pin lists other files. */
#include "base/bytes.h"
#include "base/error.h"
#include "base/little_endian.h"
#include "cache/folder.h"

#define MAGIC "haulrec1"

enum { CHECKED_AT = 16, MAGIC_AT = 16, COUNT_AT = 24, SIZE_AT = 32, ID_AT = 48, DATA_HASH_AT = 64, LIST_HASH_AT = 80 };
enum { HEAD = 96 };

static haul__cache_name name_of(const char *key, haul__cache_kind kind) {
    return (haul__cache_name){haul__hash_of(key, strlen(key)), kind};
}

static void put_hash(uint8_t *at, const void *data, size_t size) {
    memcpy(at, haul__hash_of(data, size).bytes, sizeof(haul__hash));
}

static bool has_hash(const uint8_t *at, const void *data, size_t size) {
    return memcmp(at, haul__hash_of(data, size).bytes, sizeof(haul__hash)) == 0;
}

static bool put(haul__cache *cache, const haul__origin *origin, haul__cache_name name, const haul__buffer *ids,
                const void *data, size_t size, bool durable, haul_error *error) {
    uint8_t head[HEAD] = {0};
    memcpy(head + MAGIC_AT, MAGIC, sizeof MAGIC - 1);
    haul__put(head + COUNT_AT, 8, HAUL__COUNT(*ids, haul__hash));
    haul__put(head + SIZE_AT, 8, size);
    memcpy(head + ID_AT, &name.id, sizeof name.id);
    put_hash(head + DATA_HASH_AT, data, size);
    put_hash(head + LIST_HASH_AT, ids->data, ids->size);
    put_hash(head, head + CHECKED_AT, HEAD - CHECKED_AT);

    haul__cache_name draft = {.kind = HAUL__CACHE_DRAFT};
    haul__os_file file;
    if (!haul__cache_create(cache, origin, &draft, &file, error))
        return false;
    bool ok = haul__cache_write(cache, file, 0, head, HEAD, error) &&
              haul__cache_write(cache, file, HEAD, ids->data, ids->size, error) &&
              haul__cache_write(cache, file, HEAD + ids->size, data, size, error);
    haul__os_touch(file);
    ok = ok && (!durable || haul__os_sync(file, cache->root, error)) &&
         haul__os_rename(haul__cache_path_of(cache, origin, draft).text, haul__cache_path_of(cache, origin, name).text,
                         error);
    if (!ok)
        haul__cache_remove(cache, origin, draft);
    haul__os_close(file);
    if (ok && durable) {
        haul__os_sync_folder(haul__origin_path(cache, origin).text);
        haul__os_sync_folder(cache->root);
    }
    return ok;
}

static bool damaged(haul_error *error) {
    return haul__fail(error, HAUL_ERROR_CORRUPT, "a record in the cache is damaged");
}

static bool read_all(haul__os_file file, uint64_t offset, void *out, size_t size, haul_error *error) {
    size_t count = size;
    return haul__os_read_at(file, offset, out, &count, error) && (count == size || damaged(error));
}

static bool read_part(const haul__cache *cache, haul__os_file file, uint64_t file_size, haul__hash id, bool wants_list,
                      haul_bytes *bytes, haul_error *error) {
    uint8_t head[HEAD];
    if (!read_all(file, 0, head, HEAD, error))
        return false;
    uint64_t count = haul__get64(head + COUNT_AT), data_size = haul__get64(head + SIZE_AT);
    uint64_t list_size = count * sizeof(haul__hash);
    if (!has_hash(head, head + CHECKED_AT, HEAD - CHECKED_AT) ||
        memcmp(head + MAGIC_AT, MAGIC, sizeof MAGIC - 1) != 0 || memcmp(head + ID_AT, &id, sizeof id) != 0 ||
        count > file_size || data_size > file_size || HEAD + list_size + data_size != file_size ||
        file_size > SIZE_MAX / 2)
        return damaged(error);
    size_t size = (size_t)(wants_list ? list_size : data_size);
    uint8_t *data = haul__bytes_create(cache->allocator, size, bytes);
    if (!data)
        return haul__fail_memory(error);
    return read_all(file, HEAD + (wants_list ? 0 : list_size), data, size, error) &&
           (has_hash(head + (wants_list ? LIST_HASH_AT : DATA_HASH_AT), data, size) || damaged(error));
}

static bool get(const haul__cache *cache, const haul__origin *origin, haul__cache_name name, bool wants_list,
                haul_bytes *bytes, haul_error *error) {
    haul__os_file file;
    uint64_t size;
    *bytes = (haul_bytes){0};
    if (!haul__os_open_shared(haul__cache_path_of(cache, origin, name).text, HAUL__OS_READ, &file, &size, error))
        return false;
    bool ok = read_part(cache, file, size, name.id, wants_list, bytes, error);
    if (ok)
        haul__os_touch(file);
    else
        haul_bytes_release(bytes);
    haul__os_close(file);
    return ok;
}

bool haul__record_put(haul__cache *cache, const haul__origin *origin, const char *key, const void *data, size_t size,
                      bool durable, haul_error *error) {
    return put(cache, origin, name_of(key, HAUL__CACHE_RECORD), &(haul__buffer){0}, data, size, durable, error);
}

bool haul__record_get(haul__cache *cache, const haul__origin *origin, const char *key, haul_bytes *bytes) {
    return get(cache, origin, name_of(key, HAUL__CACHE_RECORD), false, bytes, NULL);
}

void haul__record_remove(haul__cache *cache, const haul__origin *origin, const char *key) {
    haul__cache_remove(cache, origin, name_of(key, HAUL__CACHE_RECORD));
}

static bool add_durably(const haul__cache *cache, const haul__origin *origin, haul__cache_name name, haul__buffer *ids,
                        haul_error *error) {
    haul__os_file file;
    uint64_t size;
    if (!haul__os_open_shared(haul__cache_path_of(cache, origin, name).text, HAUL__OS_UPDATE, &file, &size, error))
        return false;
    bool ok = haul__os_sync(file, cache->root, error);
    haul__os_close(file);
    return ok && (haul__buffer_append(cache->allocator, ids, &name.id, sizeof name.id) || haul__fail_memory(error));
}

bool haul__pin_put(haul__cache *cache, const haul__origin *origin, const char *key, const void *data, size_t size,
                   const haul__pinned *pinned, haul_error *error) {
    haul__hold hold;
    haul__buffer ids = {0};
    bool ok = haul__hold_take(cache, origin, &hold, error);
    for (size_t i = 0; ok && i < pinned->segment_count; i++)
        ok = add_durably(cache, origin, (haul__cache_name){pinned->segments[i], HAUL__CACHE_SEGMENT}, &ids, error);
    for (size_t i = 0; ok && i < pinned->record_count; i++)
        ok = add_durably(cache, origin, name_of(pinned->records[i], HAUL__CACHE_RECORD), &ids, error);
    if (ok)
        haul__os_sync_folder(haul__origin_path(cache, origin).text);
    ok = ok && put(cache, origin, name_of(key, HAUL__CACHE_PIN), &ids, data, size, true, error);
    haul__buffer_free(cache->allocator, &ids);
    haul__hold_release(&hold);
    return ok;
}

bool haul__pin_get(haul__cache *cache, const haul__origin *origin, const char *key, haul_bytes *bytes) {
    return get(cache, origin, name_of(key, HAUL__CACHE_PIN), false, bytes, NULL);
}

void haul__pin_remove(haul__cache *cache, const haul__origin *origin, const char *key) {
    haul__cache_remove(cache, origin, name_of(key, HAUL__CACHE_PIN));
}

bool haul__pin_list(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__buffer *ids,
                    haul_error *error) {
    haul_bytes list;
    bool ok =
        get(cache, origin, (haul__cache_name){id, HAUL__CACHE_PIN}, true, &list, error) &&
        (!list.size || haul__buffer_append(cache->allocator, ids, list.data, list.size) || haul__fail_memory(error));
    haul_bytes_release(&list);
    return ok;
}
