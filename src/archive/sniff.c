#include "archive/sniff.h"

#include "archive/frames.h"
#include "archive/tar.h"
#include "base/error.h"

#include <string.h>

enum { MAGIC = 4 };

static bool starts_with(const uint8_t *head, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0;
}

static bool starts_gzip(const uint8_t *head, size_t size) {
    return starts_with(head, size, "\x1F\x8B");
}

size_t haul__archive_sniff_size(const uint8_t *head, size_t size) {
    return size < MAGIC || starts_gzip(head, size) || haul__starts_zstd(head, size) ? MAGIC : HAUL__TAR_BLOCK;
}

bool haul__archive_sniff(const uint8_t *head, size_t size, haul__archive_kind *kind, haul_error *error) {
    static const struct {
        const char *magic, *name;
    } refused[] = {{"\3757zXZ", "xz"}, {"7z\xBC\xAF", "7z"}, {"BZh", "bzip2"}, {"Rar!\x1A\x07", "rar"}};
    /* A tar starts with a name, which may look like any magic number that is text. */
    *kind = starts_gzip(head, size)                                      ? HAUL__ARCHIVE_GZIP
            : haul__starts_zstd(head, size)                              ? HAUL__ARCHIVE_ZSTD
            : starts_with(head, size, "PK\3\4")                          ? HAUL__ARCHIVE_MAYBE_ZIP
            : size >= HAUL__TAR_BLOCK && haul__tar_resembles_start(head) ? HAUL__ARCHIVE_TAR
                                                                         : HAUL__ARCHIVE_MAYBE_ZIP;
    for (size_t i = 0; *kind == HAUL__ARCHIVE_MAYBE_ZIP && i < sizeof refused / sizeof *refused; i++)
        if (starts_with(head, size, refused[i].magic))
            return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                              "its format is %s, and haul reads zip, and tar that is plain, gzip or zstd; unpack it "
                              "and run haul pack",
                              refused[i].name);
    return true;
}
