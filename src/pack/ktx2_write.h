/* KTX 2.0 files of one 2D RGBA8 image, with zstd. */
#ifndef HAUL_PACK_KTX2_WRITE_H
#define HAUL_PACK_KTX2_WRITE_H

#include "base/memory.h"

#include <haul/image.h>

/* Fills `out`, which is empty. `levels` starts with the largest. False if memory ran out. */
bool haul__ktx2_write(const haul_allocator *allocator, const haul_image_level *levels, size_t count, int zstd_level,
                      haul__buffer *out);

#endif
