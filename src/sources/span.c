/* Reading what a spool holds. */
#include "sources/spool.h"

#include "base/error.h"

static size_t count_of(const haul__span *span) {
    return (span->end > span->start) + HAUL__COUNT(span->others, haul__span_part);
}

static haul__span_part *part_at(const haul__span *span, size_t i) {
    return i ? &HAUL__ITEMS(span->others, haul__span_part)[i - 1] : (haul__span_part *)&span->first;
}

bool haul__span_extend(haul__span *span) {
    haul__sources *sources = span->spool->sources;
    for (haul__spool_block *block; span->end < span->goal && (block = haul__spool_block_at(span->spool, span->end));) {
        size_t count = count_of(span), size = (size_t)(HAUL__MIN(block->start + block->filled, span->goal) - span->end);
        if (count && part_at(span, count - 1)->bytes.owner == block->bytes.owner) {
            part_at(span, count - 1)->bytes.size += size;
            span->end += size;
            continue;
        }
        if (count && !haul__buffer_append(sources->allocator, &span->others, NULL, sizeof(haul__span_part)))
            return false;
        haul__span_part *part = part_at(span, count);
        *part = (haul__span_part){span->end, haul_bytes_retain(&block->bytes)};
        part->bytes.size = size;
        span->may_lend = block->may_lend;
        span->end += size;
        if (block->bytes.owner) {
            part->bytes.data += part->offset - block->start;
            haul__list_remove(&sources->blocks, &block->link);
            haul__list_append(&sources->blocks, &block->link);
        }
    }
    return true;
}

static bool read_span(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    const haul__span *span = handle;
    size_t low = 0, high = count_of(span);
    (void)user;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(part_at(span, middle)->offset <= offset ? &low : &high) = middle;
    }
    for (size_t done = 0; done < size; low++) {
        const haul__span_part *part = part_at(span, low);
        size_t within = (size_t)(offset + done - part->offset),
               count = HAUL__MIN(part->bytes.size - within, size - done), got = count;
        if (part->bytes.owner)
            memcpy((uint8_t *)out + done, part->bytes.data + within, count);
        else if (!haul__os_read_at(span->spool->spill, offset + done, (uint8_t *)out + done, &got, error))
            return false;
        if (got < count)
            return haul__fail(error, HAUL_ERROR_IO, "its temporary file was cut short; try again");
        done += count;
    }
    return true;
}

haul__medium haul__span_medium(const haul__span *span) {
    haul__medium medium = {.size = span->end, .start = span->start};
    if (count_of(span) == 1 && span->first.bytes.owner) {
        medium.blocks = &span->first.bytes;
        medium.block_size = UINT64_MAX;
        medium.may_lend = span->may_lend;
    } else {
        medium.read_at = read_span;
        medium.handle = (void *)span;
    }
    return medium;
}

void haul__span_release(haul__span *span) {
    if (!span->spool)
        return;
    for (size_t i = count_of(span); i--;)
        haul_bytes_release(&part_at(span, i)->bytes);
    if (span->others.data)
        haul__buffer_free(span->spool->sources->allocator, &span->others);
    *span = (haul__span){0};
}

static bool read_spool(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    haul__spool_reader *reader = handle;
    haul__span span = haul__span_of(reader->spool, offset, offset + size);
    bool ok = haul__span_extend(&span) || haul__fail_memory(error);
    if (ok && span.end < span.goal) {
        reader->missing = (haul__range){offset, size};
        ok = haul__fail(error, HAUL_ERROR_IO, "a part of it has not arrived; try again");
    }
    ok = ok && read_span(user, &span, offset, out, size, error);
    haul__span_release(&span);
    return ok;
}

haul__medium haul__spool_medium(haul__spool_reader *reader, uint64_t size) {
    return (haul__medium){.size = size, .read_at = read_spool, .handle = reader};
}
