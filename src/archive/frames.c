#include "archive/frames.h"

#include "archive/tar.h"
#include "base/little_endian.h"

#include <string.h>

enum { RAW = 0, RUN = 1, LAST_BLOCK = 1, SHORTEST_RUN = 8, CONTENT_SIZE_AT = 6 };

/* The magic number, "a four-byte content size follows", and a window of 128 KiB. */
static const uint8_t frame_start[CONTENT_SIZE_AT] = {0x28, 0xB5, 0x2F, 0xFD, 0x80, 0x38};

bool haul__starts_zstd(const uint8_t *data, size_t size) {
    return size >= 4 && (haul__get32(data) == ZSTD_MAGICNUMBER ||
                         (haul__get32(data) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
}

bool haul__starts_stored_header(const uint8_t *data) {
    const uint8_t *block = data + HAUL__FRAME_HEADER;
    return memcmp(data, frame_start, sizeof frame_start) == 0 && haul__get16(block) == HAUL__TAR_BLOCK << 3 &&
           !block[2];
}

static void append(haul__stored_frame *frame, const void *data, size_t size) {
    frame->failed = frame->failed || !haul__buffer_append(frame->allocator, frame->out, data, size);
}

static void begin_block(haul__stored_frame *frame, unsigned type, size_t size) {
    if (!frame->is_open) {
        frame->is_open = true;
        frame->start = frame->out->size;
        frame->content_size = 0;
        append(frame, frame_start, sizeof frame_start);
        append(frame, NULL, 4);
    }
    uint8_t header[HAUL__BLOCK_HEADER];
    haul__put(header, sizeof header, size << 3 | type << 1);
    frame->last_block = frame->out->size;
    frame->content_size += size;
    append(frame, header, sizeof header);
}

void haul__stored_add(haul__stored_frame *frame, const void *data, size_t size) {
    for (size_t done = 0; done < size; done += HAUL__LARGEST_BLOCK) {
        size_t count = HAUL__MIN(size - done, HAUL__LARGEST_BLOCK);
        begin_block(frame, RAW, count);
        append(frame, (const uint8_t *)data + done, count);
    }
}

void haul__stored_add_zeros(haul__stored_frame *frame, size_t count) {
    if (!count)
        return;
    begin_block(frame, RUN, count);
    append(frame, NULL, 1);
}

void haul__stored_add_header(haul__stored_frame *frame, const uint8_t *header, size_t size) {
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        size_t run = 0;
        while (at + run < size && !header[at + run])
            run++;
        if (run >= SHORTEST_RUN) {
            haul__stored_add(frame, header + written, at - written);
            haul__stored_add_zeros(frame, run);
            written = at + run;
        }
        at += run + 1;
    }
    haul__stored_add(frame, header + written, size - written);
}

size_t haul__stored_add_in_place(haul__stored_frame *frame, const uint8_t *header, size_t header_size, const void *data,
                                 size_t size) {
    size_t zeros = 0;
    while (!header[header_size - zeros - 1])
        zeros++;
    haul__stored_add_header(frame, header, header_size - zeros);
    /* Some of the header's last zeros move from their run into the raw block, to push the data into line. */
    size_t moved = (16 - (frame->out->size + HAUL__BLOCK_HEADER + 1 + HAUL__BLOCK_HEADER) % 16) % 16;
    haul__stored_add_zeros(frame, zeros - moved);
    begin_block(frame, RAW, moved + size);
    append(frame, NULL, moved);
    append(frame, data, size);
    return frame->out->size - size;
}

bool haul__stored_close(haul__stored_frame *frame) {
    if (frame->is_open && !frame->failed) {
        frame->out->data[frame->last_block] |= LAST_BLOCK;
        haul__put(frame->out->data + frame->start + CONTENT_SIZE_AT, 4, frame->content_size);
    }
    frame->is_open = false;
    return !frame->failed;
}

bool haul__frames_align(const haul_allocator *allocator, haul__buffer *out) {
    if (out->size % 16 == 0)
        return true;
    uint8_t skippable[8 + 16] = {0};
    size_t padding = (16 - (out->size + 8) % 16) % 16;
    haul__put(skippable, 4, ZSTD_MAGIC_SKIPPABLE_START);
    haul__put(skippable + 4, 4, padding);
    return haul__buffer_append(allocator, out, skippable, 8 + padding);
}
