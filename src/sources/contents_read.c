/* Extracting an entry, with what the store keeps from one read to the next. */
#include "sources/contents.h"

#include "base/bytes.h"

enum {
    WINDOW = 64 * 1024,
    LARGEST_IN_WINDOW = 16 * 1024,
    LONGEST_STEP = 2048 /* from one entry to the next: padding and headers */
};

static haul__cached_frame *cached_frame(const haul__contents *contents, const haul__entry *entry) {
    return &contents->sources
                ->frames[haul__hash64(&entry->offset, sizeof entry->offset, contents->id) % HAUL__CACHED_FRAMES];
}

/* A reader that goes through a frame in order has no more use for it after its last entry. */
static void keep_frame(haul__cached_frame *cached, const haul__contents *contents, const haul__entry *entry,
                       haul_bytes frame) {
    uint64_t end = entry->inner + entry->size;
    if (cached->next == entry->inner / HAUL__TAR_BLOCK && end + HAUL__TAR_BLOCK > frame.size)
        haul_bytes_release(&frame);
    haul_bytes_release(&cached->bytes);
    *cached =
        (haul__cached_frame){contents->id, entry->offset, (end + HAUL__TAR_BLOCK - 1) / HAUL__TAR_BLOCK + 1, frame};
}

/* Small entries that are read in order share one system call. Only verified ones do, since a window may be old.
 * Gives a reference to a window that holds the entry, or zeroed bytes. It may drop the lock. */
static haul__cached_frame window_for(const haul__contents *contents, const haul__entry *entry,
                                     const haul__medium *file) {
    haul__sources *sources = contents->sources;
    haul__cached_frame *window = &sources->window,
                       found = {contents->id, entry->offset, entry->offset + entry->extent, {0}};
    if (!contents->is_file || !haul__entry_is_verified(entry) ||
        !haul__medium_holds(file, entry->offset, entry->extent, NULL))
        return found;
    if (window->contents != found.contents) {
        haul_bytes_release(&window->bytes);
        *window = found;
        return found;
    }
    bool is_in_order = entry->offset - window->next <= LONGEST_STEP;
    window->next = found.next;
    if (entry->size > LARGEST_IN_WINDOW || entry->extent > LARGEST_IN_WINDOW)
        return found;
    if (entry->offset >= window->offset && found.next <= window->offset + window->bytes.size)
        return (haul__cached_frame){.offset = window->offset, .bytes = haul_bytes_retain(&window->bytes)};
    if (!is_in_order)
        return found;
    haul_bytes_release(&window->bytes);
    haul__unlock(sources->scheduler);
    uint8_t *data =
        haul__bytes_create(sources->allocator, (size_t)HAUL__MIN(WINDOW, file->size - entry->offset), &found.bytes);
    if (data && !haul__medium_read(file, entry->offset, data, found.bytes.size, NULL))
        haul_bytes_release(&found.bytes);
    haul__lock(sources->scheduler);
    haul_bytes_release(&window->bytes);
    *window = found;
    haul_bytes_retain(&found.bytes);
    return found;
}

haul__decoder haul__decoder_borrow(haul__sources *sources) {
    if (!sources->decoders.size)
        return (haul__decoder){0};
    sources->decoders.size -= sizeof(haul__decoder);
    return HAUL__ITEMS(sources->decoders, haul__decoder)[HAUL__COUNT(sources->decoders, haul__decoder)];
}

void haul__decoder_give_back(haul__sources *sources, haul__decoder *decoder) {
    if ((decoder->context || decoder->inflater || decoder->input.data) &&
        !haul__buffer_append(sources->allocator, &sources->decoders, decoder, sizeof *decoder))
        haul__decoder_free(sources->allocator, decoder);
}

bool haul__contents_extract(haul__contents *contents, const haul__entry *entry, const haul__medium *medium,
                            const haul_bytes *room, haul_bytes *bytes, bool *has_changed, haul_error *error) {
    haul__sources *sources = contents->sources;
    haul__cached_frame window = window_for(contents, entry, medium);
    haul__medium in_window = {.size = window.offset + window.bytes.size,
                              .blocks = &window.bytes,
                              .start = window.offset,
                              .block_size = UINT64_MAX};
    haul__decoder decoder = haul__entry_is_compressed(entry) ? haul__decoder_borrow(sources) : (haul__decoder){0};
    haul__extraction extraction = {.allocator = sources->allocator,
                                   .medium = window.bytes.data ? &in_window : medium,
                                   .index = contents->index,
                                   .decoder = &decoder,
                                   .room = *room};
    haul__cached_frame *cached = haul__entry_shares_frame(entry) ? cached_frame(contents, entry) : NULL;
    if (cached && cached->contents == contents->id && cached->offset == entry->offset)
        extraction.frame = haul_bytes_retain(&cached->bytes);

    haul__unlock(sources->scheduler);
    bool ok = haul__extract(&extraction, entry, bytes, error);
    haul_bytes_release(&window.bytes);
    *has_changed = (!ok || !haul__entry_is_verified(entry)) && haul__contents_changed(contents, medium);
    haul__lock(sources->scheduler);

    if (cached)
        keep_frame(cached, contents, entry, extraction.frame);
    haul__decoder_give_back(sources, &decoder);
    return ok;
}
