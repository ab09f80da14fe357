#include "archive/scanner.h"

#include "archive/frames.h"
#include "base/error.h"

#include <inttypes.h>
#include <string.h>
#include <zstd_errors.h>

bool haul__archive_sniff(const uint8_t *head, size_t size, bool *is_compressed, haul_error *error) {
    static const struct {
        const char *magic, *name;
    } others[] = {{"\x1F\x8B", "gzip"},
                  {"PK\x03\x04", "zip"},
                  {"PK\x05\x06", "zip"},
                  {"\xFD"
                   "7zXZ",
                   "xz"},
                  {"7z\xBC\xAF", "7z"}};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (size >= strlen(others[i].magic) && memcmp(head, others[i].magic, strlen(others[i].magic)) == 0)
            return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                              "it is a %s file, and haul reads .tar and .tar.zst; unpack it and run haul pack",
                              others[i].name);
    *is_compressed = haul__starts_zstd(head, size);
    return true;
}

static bool pass_on(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    if (!size || haul__tar_has_ended(&scanner->tar))
        return true;
    /* What comes before a bad header is still good, and someone may be waiting for it. */
    uint64_t start = scanner->tar.position;
    bool ok = haul__tar_feed(&scanner->tar, data, size, error);
    return scanner->on_bytes(scanner->tar.user, data, (size_t)(scanner->tar.position - start), ok ? error : NULL) && ok;
}

static bool decompress(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    ZSTD_inBuffer input = {data, size, 0};
    ZSTD_outBuffer output;
    do {
        output = (ZSTD_outBuffer){scanner->decoded.data, scanner->decoded.capacity, 0};
        size_t left = ZSTD_decompressStream(scanner->context, &output, &input);
        if (ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation)
            return haul__fail_memory(error);
        if (ZSTD_isError(left))
            return haul__fail(error, HAUL_ERROR_CORRUPT,
                              "zstd fails after offset %" PRIu64
                              " of the tar, at the entry \"%s\" (%s); make or copy the archive again",
                              scanner->tar.position, scanner->tar.last_name, ZSTD_getErrorName(left));
        scanner->inside_frame = left != 0;
        if (!pass_on(scanner, output.dst, output.pos, error))
            return false;
    } while (input.pos < input.size || (scanner->inside_frame && output.pos == output.size));
    return true;
}

bool haul__scanner_feed(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error) {
    if (!scanner->has_begun) {
        const haul_allocator *allocator = scanner->tar.allocator;
        bool is_compressed;
        if (!haul__archive_sniff(data, size, &is_compressed, error))
            return false;
        if (is_compressed && (!(scanner->context = ZSTD_createDCtx_advanced(haul__zstd_memory(allocator))) ||
                              !haul__buffer_room(allocator, &scanner->decoded, ZSTD_DStreamOutSize())))
            return haul__fail_memory(error);
        scanner->has_begun = true;
    }
    return scanner->context && size ? decompress(scanner, data, size, error) : pass_on(scanner, data, size, error);
}

bool haul__scanner_finish(const haul__scanner *scanner, bool needs_marker, haul_error *error) {
    return haul__tar_finish(&scanner->tar, needs_marker, error) &&
           (!scanner->inside_frame || haul__fail(error, HAUL_ERROR_TRUNCATED,
                                                 "its last zstd frame is cut short; make or copy the archive again"));
}

void haul__scanner_free(haul__scanner *scanner) {
    ZSTD_freeDCtx(scanner->context);
    haul__buffer_free(scanner->tar.allocator, &scanner->decoded);
    haul__tar_free(&scanner->tar);
}
