/* What the archive tests share: a zip writer for what the stock tools will not make, and an archive opened through the
 * archive layer alone. */
#ifndef TESTS_TEST_ARCHIVE_H
#define TESTS_TEST_ARCHIVE_H

#include "support/process.h"
#include "support/routes.h"

#include "archive/cursor.h"
#include "archive/deflate.h"
#include "archive/zip.h"
#include "base/little_endian.h"

#include <zstd.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Runs a program in the folder "in". */
#define run_in(r, ...) process_must((r)->s, ARGV(__VA_ARGS__), &(process_options){.cwd = scratch_mkdir((r)->s, "in")})

static inline blob text_blob(const char *text) {
    return (blob){(char *)text, strlen(text)};
}

static inline blob joined(scratch *s, blob a, blob b) {
    blob both = {scratch_alloc(s, a.size + b.size + 1), a.size + b.size};
    memcpy(both.data, a.data, a.size);
    memcpy(both.data + a.size, b.data, b.size);
    return both;
}

static inline void write_blob(rig *r, const char *name, blob bytes) {
    scratch_write(r->s, name, bytes.data, bytes.size);
}

static inline size_t offset_of(blob whole, const char *part) {
    const char *found = memmem(whole.data, whole.size, part, strlen(part));
    require(found);
    return (size_t)(found - whole.data);
}

typedef struct zip_item {
    const char *name;
    blob data;     /* as stored; with no `data.data`, a hole in the file */
    uint64_t size; /* what it claims to unpack to */
    uint32_t crc;
    unsigned method;
} zip_item;

static inline zip_item stored_item(const char *name, blob data) {
    return (zip_item){name, data, data.size, haul__crc32(0, data.data, data.size), 0};
}

static inline zip_item zstd_item(scratch *s, const char *name, blob data) {
    zip_item item = stored_item(name, data);
    item.method = 93;
    item.data.data = scratch_alloc(s, ZSTD_compressBound(data.size));
    item.data.size = ZSTD_compress(item.data.data, ZSTD_compressBound(data.size), data.data, data.size, 1);
    require(!ZSTD_isError(item.data.size));
    return item;
}

typedef struct zip_output {
    int file;
    uint64_t size;
} zip_output;

static inline void emit(zip_output *out, blob bytes) {
    require(!bytes.data || pwrite(out->file, bytes.data, bytes.size, (off_t)out->size) == (ssize_t)bytes.size);
    out->size += bytes.size;
}

/* Each digit of `widths` is the width of one of the numbers. */
static inline void emit_numbers(zip_output *out, const char *widths, const uint64_t *numbers) {
    uint8_t bytes[128];
    size_t size = 0;
    for (; *widths; size += (size_t)(*widths++ - '0'))
        haul__put(bytes + size, (size_t)(*widths - '0'), *numbers++);
    emit(out, (blob){(char *)bytes, size});
}

/* Writes a zip64 into the Local's folder. Its directory is in the opposite order to its entries. */
static inline void write_zip(rig *r, const char *name, const zip_item *items, size_t count) {
    zip_output out = {open(rig_write(r, name, ""), O_WRONLY), 0};
    uint64_t *offsets = scratch_alloc(r->s, count * sizeof *offsets), wide = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        const zip_item *item = &items[i];
        offsets[i] = out.size;
        emit_numbers(&out, "4222444422",
                     (uint64_t[]){0x04034B50, 45, 0, item->method, 0, item->crc, wide, wide, strlen(item->name), 20});
        emit(&out, text_blob(item->name));
        emit_numbers(&out, "2288", (uint64_t[]){1, 16, item->size, item->data.size});
        emit(&out, item->data);
    }
    uint64_t directory = out.size;
    for (size_t i = count; i--;) {
        const zip_item *item = &items[i];
        emit_numbers(&out, "4222244442222244",
                     (uint64_t[]){0x02014B50, 45, 45, 0, item->method, 0, item->crc, wide, wide, strlen(item->name), 28,
                                  0, 0, 0, 0, wide});
        emit(&out, text_blob(item->name));
        emit_numbers(&out, "22888", (uint64_t[]){1, 24, item->size, item->data.size, offsets[i]});
    }
    uint64_t end = out.size;
    emit_numbers(&out, "482288888", (uint64_t[]){0x06064B50, 44, 45, 45, 0, count, count, end - directory, directory});
    emit_numbers(&out, "4484", (uint64_t[]){0x07064B50, 0, end, 1});
    emit_numbers(&out, "4422442", (uint64_t[]){0x06054B50, 0, wide, wide, wide, wide, 0});
    require(close(out.file) == 0);
}

/* A medium that refuses to read outside `allowed`, as one that holds only a fetched range would. */
typedef struct opened {
    haul_allocator allocator;
    int file;
    haul__range allowed;
    haul__medium medium;
    haul__members members;
} opened;

static inline bool read_allowed(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    const opened *self = user;
    (void)handle;
    if (offset >= self->allowed.offset && offset + size <= self->allowed.offset + self->allowed.size)
        return pread(self->file, out, size, (off_t)offset) == (ssize_t)size;
    *error = (haul_error){HAUL_ERROR_NETWORK, "not fetched"};
    return false;
}

static inline void open_medium(rig *r, const char *name, opened *self) {
    *self = (opened){counted_heap_hooks(&r->heap), open(scratch_path(r->s, "local/%s", name), O_RDONLY),
                     .allowed = {0, UINT64_MAX}};
    require(self->file >= 0);
    self->medium =
        (haul__medium){.size = (uint64_t)lseek(self->file, 0, SEEK_END), .read_at = read_allowed, .user = self};
}

static inline void close_opened(opened *self) {
    haul__members_free(&self->allocator, &self->members);
    close(self->file);
}

#endif
