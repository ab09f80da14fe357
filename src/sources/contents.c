#include "sources/contents.h"

#include "archive/sniff.h"
#include "archive/zip.h"
#include "base/error.h"
#include "sources/bundle.h"

enum { SCAN_READ = 4096 };

haul__contents *haul__contents_create(haul__bundle *bundle) {
    haul__sources *sources = bundle->source->sources;
    haul__contents *contents = haul__alloc_zeroed(sources->allocator, 1, sizeof *contents);
    if (!contents)
        return NULL;
    contents->sources = sources;
    contents->bundle = bundle;
    contents->references = 1;
    contents->id = ++sources->next_contents;
    contents->index = bundle->release ? &bundle->release->index : NULL;
    contents->is_complete = bundle->release || bundle->is_plain;
    contents->length = bundle->release ? bundle->size : HAUL_SIZE_UNKNOWN;
    contents->spool.sources = sources;
    return contents;
}

static void close_idle_file(haul__contents *contents) {
    const haul_protocol *protocol = &contents->bundle->port->protocol;
    haul__list_remove(&contents->sources->idle_files, &contents->idle);
    contents->sources->idle_file_count--;
    contents->is_open = false;
    protocol->close_file(protocol->user, contents->handle);
}

void haul__contents_release(haul__contents *contents) {
    if (!contents || --contents->references)
        return;
    const haul_allocator *allocator = contents->sources->allocator;
    if (contents->is_open)
        close_idle_file(contents);
    if (contents->index == &contents->own_index)
        haul__index_close(contents->index);
    haul__spool_clear(&contents->spool);
    haul_bytes_release(&contents->memory);
    haul__members_free(allocator, &contents->members);
    haul__free(allocator, contents, sizeof *contents);
}

static haul__medium medium_of(const haul__contents *contents) {
    const haul_protocol *protocol = &contents->bundle->port->protocol;
    if (contents->memory.owner)
        return haul__medium_of(&contents->memory);
    return (haul__medium){.size = contents->description.size,
                          .read_at = protocol->read_at,
                          .user = protocol->user,
                          .handle = contents->handle};
}

static bool add_scanned(void *user, haul__tar_entry *entry, haul_error *error) {
    haul__contents *contents = user;
    haul__member *member;
    return haul__members_add_tar(contents->sources->allocator, &contents->members, entry, &member, error);
}

static bool scan(haul__contents *contents, const haul__medium *medium, haul_error *error) {
    haul__tar_reader reader = {.allocator = contents->sources->allocator, .visit = add_scanned, .user = contents};
    bool ok = true;
    while (ok && reader.position < medium->size && !haul__tar_has_ended(&reader)) {
        uint8_t piece[SCAN_READ];
        size_t size = (size_t)HAUL__MIN(sizeof piece, medium->size - reader.position);
        ok = haul__medium_read(medium, reader.position, piece, size, error) &&
             haul__tar_feed(&reader, piece, size, error);
        haul__tar_skip(&reader, medium->size);
    }
    ok = ok && haul__tar_finish(&reader, contents->members.had_index, error);
    contents->lacks_end_marker = !reader.zero_blocks;
    haul__tar_free(&reader);
    return ok;
}

static bool read_zip(haul__contents *contents, const haul__medium *medium, haul_error *error) {
    const haul_allocator *allocator = contents->sources->allocator;
    haul__zip_place place;
    haul__zip_result result = haul__zip_locate(allocator, medium, &place, error);
    /* It may be what is left of a tar. */
    if (result == HAUL__ZIP_NONE && medium->size < HAUL__TAR_BLOCK)
        return scan(contents, medium, error);
    return result == HAUL__ZIP_FOUND &&
           haul__zip_read_directory(allocator, medium, &place, &contents->members, error) &&
           haul__zip_read_links(allocator, medium, &contents->members, error);
}

static bool read_names(haul__contents *contents, haul_error *error) {
    haul__medium medium = medium_of(contents);
    uint8_t head[HAUL__INDEX_HEAD_MAX];
    size_t size = (size_t)HAUL__MIN(sizeof head, medium.size);
    haul__index_place place;
    haul__archive_kind kind;
    if (!haul__medium_read(&medium, 0, head, size, error) || !haul__archive_sniff(head, size, &kind, error))
        return false;
    if (haul__index_locate(head, size, &place)) {
        if (!haul__index_open(&contents->own_index, contents->sources->allocator, &medium, place, error))
            return false;
        if (haul__index_describes(&contents->own_index, medium.size)) {
            contents->index = &contents->own_index;
            return true;
        }
        haul__index_close(&contents->own_index);
    }
    bool ok = kind == HAUL__ARCHIVE_TAR ? scan(contents, &medium, error)
                                        : kind == HAUL__ARCHIVE_MAYBE_ZIP && read_zip(contents, &medium, error);
    return ok && haul__members_finish(contents->sources->allocator, &contents->members, error);
}

haul__contents *haul__contents_open(haul__bundle *bundle, haul_error *error) {
    haul__contents *contents = haul__contents_create(bundle);
    if (!contents)
        return (void)haul__fail_memory(error), NULL;
    haul__sources *sources = contents->sources;
    haul_file file;
    error->code = HAUL_OK;
    haul__unlock(sources->scheduler);
    bool ok = haul__port_open(
        &sources->ports, bundle->port,
        (haul_request){.locator = bundle->locator, .data = bundle->segment, .immutable = bundle->is_immutable}, &file,
        error);
    if (ok) {
        contents->description = file.description;
        contents->memory = file.bytes;
        contents->handle = file.handle;
        contents->is_file = contents->is_open = !file.bytes.owner;
        contents->handle_users = 1;
        ok = contents->is_complete || read_names(contents, error);
    }
    haul__lock(sources->scheduler);
    contents->is_complete = true;
    haul__contents_let_go(contents);
    if (ok)
        return contents;
    haul__contents_release(contents);
    return NULL;
}

static bool reopen(haul__contents *contents, haul_error *error) {
    haul__sources *sources = contents->sources;
    haul__bundle *bundle = contents->bundle;
    const haul_protocol *protocol = &bundle->port->protocol;
    haul_file file;
    haul__unlock(sources->scheduler);
    bool ok = haul__port_open(&sources->ports, bundle->port,
                              (haul_request){.locator = bundle->locator, .data = bundle->segment}, &file, error);
    haul__lock(sources->scheduler);
    if (!ok)
        return false;
    bool is_same = !file.bytes.owner && file.description.size == contents->description.size &&
                   strcmp(file.description.version, contents->description.version) == 0;
    if (file.bytes.owner) {
        haul_bytes_release(&file.bytes);
    } else if (!is_same || contents->is_open) {
        protocol->close_file(protocol->user, file.handle);
    } else {
        contents->handle = file.handle;
        contents->is_open = true;
        haul__list_append(&sources->idle_files, &contents->idle);
        sources->idle_file_count++;
    }
    return is_same;
}

bool haul__contents_acquire(haul__contents *contents, haul__medium *medium, haul_error *error) {
    error->code = HAUL_OK;
    if (contents->is_file && !contents->is_open && !reopen(contents, error))
        return false;
    if (contents->is_file && !contents->handle_users++) {
        haul__list_remove(&contents->sources->idle_files, &contents->idle);
        contents->sources->idle_file_count--;
    }
    *medium = medium_of(contents);
    return true;
}

void haul__contents_let_go(haul__contents *contents) {
    haul__sources *sources = contents->sources;
    if (!contents->is_file || --contents->handle_users)
        return;
    haul__list_append(&sources->idle_files, &contents->idle);
    if (++sources->idle_file_count > sources->idle_file_limit)
        close_idle_file(HAUL__CONTAINER(sources->idle_files.first, haul__contents, idle));
}

bool haul__contents_changed(const haul__contents *contents, const haul__medium *medium) {
    const haul_protocol *protocol = &contents->bundle->port->protocol;
    return contents->is_file && protocol->changed && protocol->changed(protocol->user, medium->handle);
}

bool haul__contents_was_overwritten(haul__contents *contents, haul_error *error) {
    haul__medium medium;
    if (!contents->is_file)
        return false;
    if (!haul__contents_acquire(contents, &medium, error))
        return !error->code;
    haul__unlock(contents->sources->scheduler);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(contents->sources->scheduler);
    haul__contents_let_go(contents);
    return has_changed;
}
