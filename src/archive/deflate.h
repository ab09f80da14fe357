/* Deflate and CRC-32. Whole buffers go through libdeflate, which is the faster, and streams through zlib.
 * A build without HAUL_WITH_DEFLATE has deflate_absent.c instead. */
#ifndef HAUL_ARCHIVE_DEFLATE_H
#define HAUL_ARCHIVE_DEFLATE_H

#include "archive/unpacker.h"

/* Fails, naming `format` and the switch, in a build that lacks the rest. */
bool haul__deflate_require(const char *format, haul_error *error);

uint32_t haul__crc32(uint32_t so_far, const void *data, size_t size);

typedef struct libdeflate_decompressor haul__inflater;

haul__inflater *haul__inflater_create(void);
void haul__inflater_free(haul__inflater *inflater);
/* Whether `packed` gives exactly `size` bytes. */
bool haul__inflate(haul__inflater *inflater, const uint8_t *packed, size_t packed_size, uint8_t *out, size_t size);

/* The unpacker's half for gzip and bare deflate. */
bool haul__zlib_open(haul__unpacker *unpacker, bool is_gzip);
haul__unpack_result haul__zlib_run(haul__unpacker *unpacker, haul__flow *flow);
void haul__zlib_close(haul__unpacker *unpacker);

#endif
