/* Finds out whether a URL that was taken for a folder is an archive. It is asked only once that matters, since asking
 * first would cost every folder a round trip. */
#include "sources/source.h"

#include "archive/sniff.h"
#include "base/error.h"
#include "sources/address.h"

#include <limits.h>

typedef struct probe {
    haul__source *source;
    size_t size;
    uint8_t head[HAUL__INDEX_HEAD_MAX];
} probe;

static bool begin(haul__transfer *transfer) {
    ((probe *)transfer->owner)->size = 0;
    return true;
}

static void *room(haul__transfer *transfer, size_t *size) {
    probe *self = transfer->owner;
    *size = sizeof self->head - self->size;
    return *size ? self->head + self->size : NULL;
}

static bool take(haul__transfer *transfer, const uint8_t *data, size_t size) {
    probe *self = transfer->owner;
    size_t count = HAUL__MIN(size, sizeof self->head - self->size);
    memmove(self->head + self->size, data, count);
    self->size += count;
    return count == size || haul__fail(&transfer->error, HAUL_ERROR_CANCELLED, "its head is enough");
}

static bool finish(haul__transfer *transfer) {
    (void)transfer;
    return true;
}

/* A folder's own page is text. So is a script that comes before a zip, but it says what it is. */
static bool is_archive(const probe *self) {
    haul__archive_kind kind;
    return self->size >= 4 &&
           (!haul__archive_sniff(self->head, self->size, &kind, NULL) || kind != HAUL__ARCHIVE_MAYBE_ZIP ||
            memchr(self->head, 0, self->size) || memcmp(self->head, "#!", 2) == 0);
}

static void on_end(haul__transfer *transfer) {
    probe *self = transfer->owner;
    haul__source *source = self->source;
    haul__sources *sources = source->sources;
    haul__edition *empty =
        is_archive(self) ? haul__arena_alloc(sources->allocator, &sources->arena, sizeof *empty) : NULL;
    if (empty && haul__source_become_archive(source, transfer->locator)) {
        haul__source_adopt(source, empty);
        source->is_catalog_unread = true;
        source->answer.code = HAUL_OK;
    }
    /* No answer is no proof, and loading a failed name again asks again. */
    source->may_be_archive &=
        !source->archive && (transfer->is_unreachable || is_archive(self) || transfer->error.code == HAUL_ERROR_MEMORY);
    source->was_probed = true;
    haul__free(sources->allocator, self, sizeof *self);
    haul__source_settle(source, HAUL__SOURCE_READY);
}

static void start(haul__source *source) {
    static const haul__sink sink = {begin, room, take, finish};
    haul__sources *sources = source->sources;
    char locator[HAUL_LOCATOR_MAX];
    probe *self = haul__source_locator(source, (haul_span){"", 0}, locator, NULL)
                      ? haul__alloc_zeroed(sources->allocator, 1, sizeof *self)
                      : NULL;
    haul__transfer *transfer =
        self ? haul__transfer_create(&sources->ports, source->port, HAUL_OPERATION_READ, locator, INT_MAX) : NULL;
    if (!transfer) {
        haul__free(sources->allocator, self, sizeof *self);
        return;
    }
    self->source = source;
    source->state = HAUL__SOURCE_OPENING;
    transfer->request.length = sizeof self->head;
    transfer->request.named_host = true;
    haul__source_use_cache(source, transfer);
    transfer->owner = self;
    transfer->sink = &sink;
    transfer->on_end = on_end;
    haul__transfer_queue(transfer);
}

bool haul__source_reconsider(haul__source *source, const haul__edition *asked) {
    if (source->may_be_archive && !source->was_probed && source->state == HAUL__SOURCE_READY)
        start(source);
    return source->archive ? source->edition != asked : source->may_be_archive && source->state == HAUL__SOURCE_OPENING;
}
