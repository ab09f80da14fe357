#include "pack/existing.h"

#include "archive/frames.h"
#include "archive/index_format.h"
#include "base/error.h"

#include <zstd_errors.h>

/* Leaves `*size` zero if the file cannot be read. Returns its whole size. */
static uint64_t read_start(const char *path, void *out, size_t *size) {
    haul__os_file file;
    haul__os_info info;
    if (!haul__os_open(path, &file, &info, NULL))
        return *size = 0;
    if (!haul__os_read_at(file, 0, out, size, NULL))
        *size = 0;
    haul__os_close(file);
    return info.size;
}

bool haul__is_our_bundle(haul__pack *pack, const char *path, bool *is_ours) {
    /* The index's first page tells, and this much holds it. */
    uint8_t head[2 * HAUL__PAGE];
    haul_bytes bytes = {head, sizeof head, NULL};
    haul__medium medium = haul__medium_of(&bytes);
    medium.size = read_start(path, head, &bytes.size);
    haul__index_place place;
    haul__index index;
    haul_error error = {0};
    *is_ours = false;
    if (!haul__index_locate(head, bytes.size, &place) ||
        !haul__index_open(&index, &pack->allocator, &medium, place, &error))
        return error.code != HAUL_ERROR_MEMORY || haul__fail_memory(&pack->error);
    *is_ours = haul__index_describes(&index, medium.size);
    haul__index_close(&index);
    return true;
}

static bool starts_index(const uint8_t *head, size_t size, const char *id) {
    haul__hash found;
    if (size < HAUL__HEADER_ID + sizeof found || memcmp(head, HAUL__INDEX_MAGIC, strlen(HAUL__INDEX_MAGIC)) != 0)
        return false;
    memcpy(&found, head + HAUL__HEADER_ID, sizeof found);
    return strcmp(haul__hash_hex(found).text, id) == 0;
}

bool haul__is_our_index(const char *path, const char *id) {
    uint8_t head[HAUL__HEADER_SIZE];
    size_t size = sizeof head;
    read_start(path, head, &size);
    return starts_index(head, size, id);
}

bool haul__is_our_packed_index(haul__pack *pack, const char *path, const char *id, bool *is_ours) {
    enum { FIRST_BLOCK = ZSTD_FRAMEHEADERSIZE_MAX + HAUL__BLOCK_HEADER + HAUL__LARGEST_BLOCK };
    uint8_t head[HAUL__HEADER_SIZE], *packed = haul__alloc(&pack->allocator, FIRST_BLOCK);
    ZSTD_DCtx *context = packed ? ZSTD_createDCtx_advanced(haul__zstd_memory(&pack->allocator)) : NULL;
    ZSTD_inBuffer in = {packed, FIRST_BLOCK, 0};
    ZSTD_outBuffer out = {head, sizeof head, 0};
    if (context)
        read_start(path, packed, &in.size);
    bool ok = context && ZSTD_getErrorCode(ZSTD_decompressStream(context, &out, &in)) != ZSTD_error_memory_allocation;
    *is_ours = starts_index(head, out.pos, id);
    ZSTD_freeDCtx(context);
    haul__free(&pack->allocator, packed, FIRST_BLOCK);
    return ok || haul__fail_memory(&pack->error);
}

bool haul__is_our_loose_file(haul__pack *pack, const char *path, const char *hash, bool *is_ours) {
    haul__os_file file;
    haul__os_info info;
    *is_ours = false;
    if (!haul__os_open(path, &file, &info, NULL))
        return true;
    uint8_t *chunk = haul__alloc(&pack->allocator, HAUL__CHUNK);
    haul__buffer hashes = {0};
    haul__hash found = {0};
    bool ok = chunk != NULL, is_read = true;
    for (uint64_t at = 0; ok && is_read && (!at || at < info.size); at += HAUL__CHUNK) {
        size_t size = HAUL__CHUNK;
        is_read = haul__os_read_at(file, at, chunk, &size, NULL);
        found = haul__hash_of(chunk, is_read ? size : 0);
        ok = haul__buffer_append(&pack->allocator, &hashes, &found, sizeof found);
    }
    if (ok && info.size > HAUL__CHUNK)
        found = haul__hash_of(hashes.data, hashes.size);
    *is_ours = ok && is_read && strcmp(haul__hash_hex(found).text, hash) == 0;
    haul__buffer_free(&pack->allocator, &hashes);
    haul__free(&pack->allocator, chunk, HAUL__CHUNK);
    haul__os_close(file);
    return ok || haul__fail_memory(&pack->error);
}
