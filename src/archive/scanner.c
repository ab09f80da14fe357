#include "archive/scanner.h"

#include "base/error.h"

#include <inttypes.h>

enum { DECODED = 128 * 1024, GZIP_FIRST_BYTE = 0x1F };

static bool pass_on(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    if (!size || haul__tar_has_ended(&scanner->tar))
        return true;
    /* What comes before a bad header is still good, and someone may be waiting for it. */
    uint64_t start = scanner->tar.position;
    bool ok = haul__tar_feed(&scanner->tar, data, size, error);
    return scanner->on_bytes(scanner->tar.user, data, (size_t)(scanner->tar.position - start), ok ? error : NULL) && ok;
}

/* Tape blocking leaves zeros after a gzip member. Anything else may follow only a tar that is whole. */
static void skip_gzip_padding(haul__scanner *scanner, haul__flow *flow) {
    while (flow->in_size && !*flow->in)
        flow->in++, flow->in_size--;
    scanner->is_past_end |= flow->in_size && *flow->in != GZIP_FIRST_BYTE && haul__tar_has_ended(&scanner->tar);
}

static bool decompress(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    bool is_gzip = scanner->kind == HAUL__ARCHIVE_GZIP;
    haul__flow flow = {.in = data, .in_size = size};
    do {
        if (is_gzip && !scanner->inside_frame)
            skip_gzip_padding(scanner, &flow);
        if (scanner->is_past_end || (!scanner->inside_frame && !flow.in_size))
            return true;
        flow.out = scanner->decoded.data;
        flow.out_size = DECODED;
        haul__unpack_result result = haul__unpacker_run(&scanner->unpacker, &flow);
        if (result == HAUL__UNPACK_NO_MEMORY)
            return haul__fail_memory(error);
        if (result == HAUL__UNPACK_CORRUPT)
            return haul__fail(error, HAUL_ERROR_CORRUPT,
                              "%s fails after offset %" PRIu64
                              " of the tar, at the entry \"%s\" (%s); make or copy the archive again",
                              is_gzip ? "gzip" : "zstd", scanner->tar.position, scanner->tar.last_name,
                              scanner->unpacker.fault);
        scanner->inside_frame = result == HAUL__UNPACK_GOES_ON;
        if (!pass_on(scanner, scanner->decoded.data, DECODED - flow.out_size, error))
            return false;
    } while (flow.in_size || !flow.out_size);
    return true;
}

static bool begin(haul__scanner *scanner, const uint8_t *head, size_t size, haul_error *error) {
    const haul_allocator *allocator = scanner->tar.allocator;
    if (!haul__archive_sniff(head, size, &scanner->kind, error))
        return false;
    if (scanner->kind != HAUL__ARCHIVE_GZIP && scanner->kind != HAUL__ARCHIVE_ZSTD)
        return true;
    if (!haul__buffer_room(allocator, &scanner->decoded, DECODED))
        return haul__fail_memory(error);
    return haul__unpacker_open(&scanner->unpacker, allocator,
                               scanner->kind == HAUL__ARCHIVE_GZIP ? HAUL__CODEC_GZIP : HAUL__CODEC_ZSTD, error);
}

bool haul__scanner_feed(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    if (!scanner->has_begun && !(scanner->has_begun = begin(scanner, data, size, error)))
        return false;
    return haul__unpacker_is_open(&scanner->unpacker) && size ? decompress(scanner, data, size, error)
                                                              : pass_on(scanner, data, size, error);
}

bool haul__scanner_finish(const haul__scanner *scanner, bool needs_marker, haul_error *error) {
    return haul__tar_finish(&scanner->tar, needs_marker, error) &&
           (!scanner->inside_frame || haul__fail(error, HAUL_ERROR_TRUNCATED,
                                                 "its last %s is cut short, at offset %" PRIu64
                                                 " of the tar, after the entry \"%s\"; make or copy the archive again",
                                                 scanner->kind == HAUL__ARCHIVE_GZIP ? "gzip member" : "zstd frame",
                                                 scanner->tar.position, scanner->tar.last_name));
}

void haul__scanner_free(haul__scanner *scanner) {
    haul__unpacker_close(&scanner->unpacker);
    haul__buffer_free(scanner->tar.allocator, &scanner->decoded);
    haul__tar_free(&scanner->tar);
}
