#include "base/hash.h"

#ifdef HAUL_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#define XXH_INLINE_ALL
#include <xxhash.h>
#endif

haul__hash haul__hash_of(const void *data, size_t size) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, size));
    haul__hash hash;
    memcpy(hash.bytes, canonical.digest, sizeof hash.bytes);
    return hash;
}

uint64_t haul__hash64(const void *data, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(data, size, seed);
}

haul__hex haul__hash_hex(haul__hash hash) {
    haul__hex hex = {0};
    for (size_t i = 0; i < 32; i++)
        hex.text[i] = "0123456789abcdef"[(hash.bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    return hex;
}
