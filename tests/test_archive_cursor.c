/* Entries of foreign archives a window at a time, with only the range that the cursor asked for at hand. */
#include "test_archive.h"

#define GIB ((uint64_t)1 << 30)

typedef struct reading {
    opened archive;
    haul__cursor cursor;
    counted_heap *heap;
    uint64_t fetched;
    haul_error error;
} reading;

static bool add_entry(void *user, haul__tar_entry *entry, haul_error *error) {
    opened *archive = user;
    haul__member *member;
    return haul__members_add_tar(&archive->allocator, &archive->members, entry, &member, error);
}

static void scan_tar(opened *archive) {
    haul__tar_reader reader = {.allocator = &archive->allocator, .visit = add_entry, .user = archive};
    while (!haul__tar_has_ended(&reader)) {
        uint8_t block[HAUL__TAR_BLOCK];
        haul_error error;
        require(haul__medium_read(&archive->medium, reader.position, block, sizeof block, &error) &&
                haul__tar_feed(&reader, block, sizeof block, &error));
        haul__tar_skip(&reader, archive->medium.size);
    }
    haul__tar_free(&reader);
}

static void begin(rig *r, reading *self, const char *name, const char *entry) {
    *self = (reading){.heap = &r->heap};
    opened *archive = &self->archive;
    open_medium(r, name, archive);
    haul__zip_place place;
    if (strstr(name, ".tar"))
        scan_tar(archive);
    else
        require(
            haul__zip_locate(&archive->allocator, &archive->medium, &place, &self->error) == HAUL__ZIP_FOUND &&
            haul__zip_read_directory(&archive->allocator, &archive->medium, &place, &archive->members, &self->error));
    const haul__member *member = haul__members_find(&archive->members, entry);
    require(member && haul__cursor_open(&self->cursor, &archive->allocator, &member->entry, &self->error));
}

static void end(reading *self) {
    haul__cursor_close(&self->cursor);
    close_opened(&self->archive);
}

/* From `position` to the end of the window that holds it. */
static bool window_at(reading *self, uint64_t position, haul_bytes *window) {
    for (;; haul_bytes_release(window)) {
        haul__range range = self->archive.allowed = haul__cursor_needs(&self->cursor, position);
        require(range.size <= HAUL__CHUNK);
        self->fetched += range.size;
        uint64_t start;
        if (!haul__cursor_advance(&self->cursor, &self->archive.medium, position, window, &start, &self->error))
            return false;
        require(start <= position && window->size <= HAUL__CHUNK && self->heap->bytes < 4000000);
        if (position - start < window->size) {
            window->data += position - start;
            window->size -= (size_t)(position - start);
            return true;
        }
    }
}

/* Returns where the window ends. */
static size_t expect_at(reading *self, blob whole, size_t position) {
    haul_bytes window;
    if (!window_at(self, position, &window))
        fail_msg("%s", self->error.message);
    size_t next = position + window.size;
    require(next <= whole.size && memcmp(window.data, whole.data + position, window.size) == 0);
    haul_bytes_release(&window);
    return next;
}

static const char *const archives[] = {"stored.zip", "deflate.zip", "zstd.zip", "plain.tar", "sparse.tar"};
enum { ZIPS = 3 };

/* Noise, then more zeros than a window holds, then text. */
static blob make_archives(rig *r) {
    blob zeros = {scratch_alloc(r->s, 900000), 900000};
    blob whole =
        joined(r->s, joined(r->s, scratch_random(r->s, 1, 600001), zeros), scratch_compressible(r->s, 2, 700000));
    write_blob(r, "in/a", whole);
    run_in(r, "zip", "-0", "../local/stored.zip", "a");
    run_in(r, "zip", "-1", "../local/deflate.zip", "a");
    write_zip(r, "zstd.zip", (zip_item[]){zstd_item(r->s, "a", whole)}, 1);
    run_in(r, "tar", "-cf", "../local/plain.tar", "a");
    run_in(r, "tar", "-S", "--hole-detection=raw", "-cf", "../local/sparse.tar", "a");
    return whole;
}

static void reading_in_order_fetches_each_byte_once_and_seeking_works(void **state) {
    rig *r = *state;
    blob whole = make_archives(r);
    for (size_t i = 0; i < COUNT_OF(archives); i++) {
        reading a;
        begin(r, &a, archives[i], "a");
        for (size_t position = 0; position < whole.size;)
            position = expect_at(&a, whole, position);
        assert_in_range(a.fetched, 1, a.cursor.entry.extent);
        uint64_t seed = i;
        for (int seek = 0; seek < 20; seek++)
            expect_at(&a, whole, random_below(&seed, whole.size));
        assert_int_equal(haul__cursor_needs(&a.cursor, whole.size).size, 0);
        end(&a);
        begin(r, &a, archives[i], "a");
        expect_at(&a, whole, whole.size - 1);
        expect_at(&a, whole, 0);
        end(&a);
    }
}

static void a_failed_read_or_allocation_can_be_tried_again(void **state) {
    rig *r = *state;
    blob whole = make_archives(r);
    for (size_t i = 0; i < COUNT_OF(archives); i++) {
        reading a;
        begin(r, &a, archives[i], "a");
        for (size_t position = 0; position < whole.size; position = expect_at(&a, whole, position)) {
            haul_bytes window;
            uint64_t start;
            a.archive.allowed.size = 0;
            if (haul__cursor_needs(&a.cursor, position).size) {
                assert_false(haul__cursor_advance(&a.cursor, &a.archive.medium, position, &window, &start, &a.error));
                assert_string_equal(a.error.message, "not fetched");
            }
            r->heap.fail_at = r->heap.calls + 1;
            assert_false(window_at(&a, position, &window));
            assert_code(&a.error, HAUL_ERROR_MEMORY);
        }
        end(&a);
    }
}

static void damage_withholds_the_last_window(void **state) {
    rig *r = *state;
    blob whole = make_archives(r);
    for (size_t i = 0; i < ZIPS; i++) {
        const char *path = scratch_path(r->s, "local/%s", archives[i]);
        blob zip = scratch_read(r->s, path);
        zip.data[1000] ^= 1;
        write_blob(r, path, zip);
        reading a;
        begin(r, &a, archives[i], "a");
        haul_bytes window;
        size_t position = 0;
        for (; window_at(&a, position, &window); haul_bytes_release(&window))
            require((position += window.size) < whole.size);
        assert_contains(a.error.message, "CRC-32");
        assert_false(window_at(&a, whole.size - 1, &window));
        assert_code(&a.error, HAUL_ERROR_CORRUPT);
        end(&a);
    }
}

static void data_that_ends_early_is_an_error(void **state) {
    rig *r = *state;
    blob text = scratch_compressible(r->s, 1, 400000);
    blob gzip = process_must(r->s, ARGV("gzip"), &(process_options){.input = text.data, .input_size = text.size}).out;
    zip_item whole[] = {zstd_item(r->s, "a", text), stored_item("a", text)};
    whole[1].method = 8;
    whole[1].data = (blob){gzip.data + 10, gzip.size - 18};
    for (size_t i = 0; i < 4; i++) {
        zip_item item = whole[i / 2];
        item.size += i % 2;
        item.data.size -= i % 2 ? 0 : 100;
        write_zip(r, "a.zip", &item, 1);
        reading a;
        haul_bytes window;
        begin(r, &a, "a.zip", "a");
        assert_false(window_at(&a, item.size - 1, &window));
        assert_contains(a.error.message, "ends early");
        end(&a);
    }
}

static void expect_text_at(reading *self, uint64_t position, const char *text, size_t size) {
    haul_bytes window;
    if (!window_at(self, position, &window))
        fail_msg("%s", self->error.message);
    require(window.size >= size && memcmp(window.data, text, size) == 0);
    haul_bytes_release(&window);
}

static void write_at(const char *path, uint64_t offset, const void *data, size_t size) {
    int file = open(path, O_WRONLY);
    require(pwrite(file, data, size, (off_t)offset) == (ssize_t)size && close(file) == 0);
}

static void expect_huge_and_last(rig *r, const char *archive, uint64_t size) {
    reading huge;
    begin(r, &huge, archive, "huge");
    expect_text_at(&huge, size - 6, "\0\0tail", 6);
    end(&huge);
    open_archive(r, archive, FROM_DISK);
    haul_info info;
    assert_true(haul_stat(r->store, "huge", &info, NULL) && info.size == size);
    assert_string_equal(rig_read(r, "last").data, "last");
    rig_close(r);
}

static void tars_may_pass_8_gb(void **state) {
    rig *r = *state;
    uint64_t size = 9 * GIB;
    write_at(scratch_write_text(r->s, "in/huge", ""), size - 4, "tail", 4);
    scratch_write_text(r->s, "in/last", "last");
    for (const char *const *format = LIST("--format=gnu", "--format=pax"); *format; format++) {
        run_in(r, "tar", *format, "-Scf", "../local/sparse.tar", "huge", "last");
        expect_huge_and_last(r, "sparse.tar", size);
    }
    /* Without -S, tar would write it all out. This is the same with a hole. */
    haul_allocator allocator = counted_heap_hooks(&r->heap);
    haul__buffer header = {0};
    require(haul__tar_write_header(&allocator, &header, "huge", size));
    const char *path = scratch_write(r->s, "local/plain.tar", header.data, header.size);
    blob rest = run_in(r, "tar", "-c", "last").out;
    write_at(path, header.size + size - 4, "tail", 4);
    write_at(path, header.size + size, rest.data, rest.size);
    haul__buffer_free(&allocator, &header);
    expect_huge_and_last(r, "plain.tar", size);
}

static void zips_may_pass_4_gb(void **state) {
    rig *r = *state;
    enum { PIECE = 1 << 20, PIECES = 4097 };
    blob zeros = {scratch_alloc(r->s, PIECE), PIECE}, frame = zstd_item(r->s, "", zeros).data;
    blob frames = {scratch_alloc(r->s, frame.size * PIECES), frame.size * PIECES};
    uint32_t crc = 0;
    for (size_t i = 0; i < PIECES; i++) {
        memcpy(frames.data + i * frame.size, frame.data, frame.size);
        crc = haul__crc32(crc, zeros.data, zeros.size);
    }
    uint64_t size = (uint64_t)PIECE * PIECES + 4;
    zip_item items[] = {{"huge", {NULL, size}, size, haul__crc32(crc, "tail", 4), 0},
                        stored_item("last", text_blob("last"))};
    write_zip(r, "stored.zip", items, 2);
    write_at(scratch_path(r->s, "local/stored.zip"), 30 + strlen("huge") + 20 + size - 4, "tail", 4);
    expect_huge_and_last(r, "stored.zip", size);

    items[0].method = 93;
    items[0].data = joined(r->s, frames, zstd_item(r->s, "", (blob){"\0\0tail", 6}).data);
    items[0].crc = haul__crc32(crc, "\0\0tail", 6);
    items[0].size += 2;
    write_zip(r, "zstd.zip", items, 2);
    expect_huge_and_last(r, "zstd.zip", size + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(reading_in_order_fetches_each_byte_once_and_seeking_works),
        rig_test(a_failed_read_or_allocation_can_be_tried_again),
        rig_test(damage_withholds_the_last_window),
        rig_test(data_that_ends_early_is_an_error),
        rig_test(tars_may_pass_8_gb),
        rig_test(zips_may_pass_4_gb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
