#include "base/hash.h"

#include <haul/locator.h>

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

uint64_t haul__hash_name(const char *name, size_t length) {
    /* Setting this bit merges a few other pairs of bytes too, which does no harm in a hash. */
    char folded[HAUL_LOCATOR_MAX];
    size_t at = 0;
    length = length < sizeof folded ? length : sizeof folded;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, name + at, sizeof word);
        word |= UINT64_C(0x2020202020202020);
        memcpy(folded + at, &word, sizeof word);
    }
    for (; at < length; at++)
        folded[at] = (char)(name[at] | 0x20);
    return XXH3_64bits(folded, length);
}
