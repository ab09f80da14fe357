/* A build without HAUL_WITH_DEFLATE. The first function turns gzip and zip away, so the others only have to link. */
#include "archive/deflate.h"

#include "base/error.h"

bool haul__deflate_require(const char *format, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                      "it is a %s file, which this build leaves out; build haul with HAUL_WITH_DEFLATE=ON", format);
}

uint32_t haul__crc32(uint32_t so_far, const void *data, size_t size) {
    (void)data, (void)size;
    return so_far;
}

haul__inflater *haul__inflater_create(void) {
    return NULL;
}

void haul__inflater_free(haul__inflater *inflater) {
    (void)inflater;
}

bool haul__inflate(haul__inflater *inflater, const uint8_t *packed, size_t packed_size, uint8_t *out, size_t size) {
    (void)inflater, (void)packed, (void)packed_size, (void)out, (void)size;
    return false;
}

bool haul__zlib_open(haul__unpacker *unpacker, bool is_gzip) {
    (void)unpacker, (void)is_gzip;
    return false;
}

haul__unpack_result haul__zlib_run(haul__unpacker *unpacker, haul__flow *flow) {
    (void)unpacker, (void)flow;
    return HAUL__UNPACK_CORRUPT;
}

void haul__zlib_close(haul__unpacker *unpacker) {
    (void)unpacker;
}
