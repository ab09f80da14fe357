#include "sources/layout.h"

#include "base/error.h"
#include "sources/ranges.h"

#include <stdlib.h>

static int compare_placed(const void *a, const void *b) {
    const haul__placed *left = a, *right = b;
    if (left->bundle != right->bundle)
        return left->bundle < right->bundle ? -1 : 1;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

bool haul__layout_build(const haul_allocator *allocator, haul__edition *edition, haul_error *error) {
    haul__index_reader reader = {&edition->index, NULL, error};
    uint32_t count = edition->index.sections[HAUL__SECTION_ENTRIES].count;
    haul__placed *placed = haul__buffer_room(allocator, &edition->layout, count * sizeof *placed + 1);
    if (!placed)
        return haul__fail_memory(error);
    size_t kept = 0;
    bool ok = haul__index_load(&reader), is_sorted = true;
    for (uint32_t number = 0; ok && number < count; number++) {
        haul__entry entry;
        if (!(ok = haul__index_entry(&reader, number, &entry, NULL)) || !entry.size)
            continue;
        placed[kept] = (haul__placed){entry.offset, entry.bundle, number};
        is_sorted = is_sorted && (!kept || compare_placed(&placed[kept - 1], &placed[kept]) <= 0);
        kept++;
    }
    if (!is_sorted)
        qsort(placed, kept, sizeof *placed, compare_placed);
    edition->layout.size = kept * sizeof *placed;
    return edition->has_layout = ok;
}

bool haul__piece_walk_next(haul__piece_walk *walk, haul__entry *piece) {
    haul__index_reader reader = {&walk->edition->index, NULL, NULL};
    for (;;) {
        if (walk->at < walk->entry.size) {
            bool is_sound = haul__entry_piece(&reader, &walk->entry, walk->at, piece);
            walk->at = is_sound ? walk->at + HAUL__CHUNK : UINT64_MAX;
            if (is_sound)
                return true;
        }
        if (walk->next == HAUL__COUNT(walk->edition->layout, haul__placed))
            return false;
        walk->number = HAUL__ITEMS(walk->edition->layout, haul__placed)[walk->next++].number;
        walk->at = haul__index_entry(&reader, walk->number, &walk->entry, NULL) ? 0 : UINT64_MAX;
    }
}

static size_t count_before(const haul__edition *edition, haul__placed place) {
    size_t low = 0, high = HAUL__COUNT(edition->layout, haul__placed);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_placed(&HAUL__ITEMS(edition->layout, haul__placed)[middle], &place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From the last entry or shared frame that starts at or before `position`. */
static haul__piece_walk walk_from(const haul__bundle *bundle, uint64_t position) {
    haul__edition *edition = bundle->release;
    size_t count = count_before(edition, (haul__placed){position + 1, (uint32_t)bundle->rank, 0});
    const haul__placed *last = count ? &HAUL__ITEMS(edition->layout, haul__placed)[count - 1] : NULL;
    return (haul__piece_walk){.edition = edition,
                              .next = last && last->bundle == bundle->rank ? count_before(edition, *last) : count};
}

/* Names with the same content share their chunks, and a second walk over those would go back. */
static bool repeats_chunks(const haul__piece_walk *walk) {
    const haul__placed *placed = HAUL__ITEMS(walk->edition->layout, haul__placed) + walk->next - 1;
    return walk->entry.size > HAUL__CHUNK && walk->next > 1 && !compare_placed(placed - 1, placed);
}

/* The next piece of the bundle that ends after `start` and starts before `end`. */
static bool next_within(haul__piece_walk *walk, const haul__bundle *bundle, uint64_t start, uint64_t end,
                        haul__entry *piece) {
    while (haul__piece_walk_next(walk, piece) && piece->bundle == bundle->rank && piece->offset < end)
        if (repeats_chunks(walk))
            walk->at = UINT64_MAX;
        else if (piece->offset + piece->extent > start)
            return true;
    return false;
}

uint64_t haul__layout_start_of_piece(const haul__bundle *bundle, uint64_t position) {
    haul__piece_walk walk = walk_from(bundle, position);
    haul__entry piece;
    return next_within(&walk, bundle, position, position, &piece) ? piece.offset : position;
}

uint64_t haul__layout_end_of_lack(const haul__bundle *bundle, uint64_t start, uint64_t limit) {
    haul__piece_walk walk = walk_from(bundle, start);
    uint64_t end = start;
    bool ends_in_lack = true;
    for (haul__entry piece; next_within(&walk, bundle, start, limit, &piece);) {
        if ((ends_in_lack = !haul__pieces_has(bundle->source->pieces, piece.hash)))
            end = piece.offset + piece.extent;
        else if (piece.offset + piece.extent > end + HAUL__NEAR)
            return end;
    }
    return ends_in_lack || limit == bundle->size ? HAUL__MAX(end, limit) : end;
}

void haul__layout_plan_writer(const haul__bundle *bundle, uint64_t start, uint64_t end, haul__piece_writer *writer) {
    haul__pieces *pieces = bundle->source->pieces;
    haul__piece_walk walk = walk_from(bundle, start);
    for (haul__entry piece; next_within(&walk, bundle, start, end, &piece);)
        if (piece.offset >= start && piece.offset + piece.extent <= end && !haul__pieces_has(pieces, piece.hash) &&
            !haul__piece_writer_plan(writer, pieces, &piece))
            return;
}
