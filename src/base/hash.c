#include "base/hash.h"

#include "base/letters.h"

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

/* Setting this bit merges a few other pairs of bytes too, which does no harm in a hash. */
#define CASE_BITS UINT64_C(0x2020202020202020)
#define HIGH_BITS UINT64_C(0x8080808080808080)

/* Returns whether all is ASCII. */
static inline bool fold_bytes(const char *name, size_t length, char *folded) {
    uint64_t seen = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, name + at, sizeof word);
        seen |= word |= CASE_BITS;
        memcpy(folded + at, &word, sizeof word);
    }
    for (; at < length; at++)
        seen |= (unsigned char)(folded[at] = (char)(name[at] | 0x20));
    return !(seen & HIGH_BITS);
}

/* Fills at most HAUL_LOCATOR_MAX bytes, and returns how many. */
static size_t fold_letters(const char *name, size_t length, char *folded) {
    size_t used = 0;
    haul__letter letter;
    for (size_t at = 0; at < length && used + sizeof letter.points <= HAUL_LOCATOR_MAX;) {
        at += haul__letter_read(name + at, length - at, &letter);
        for (size_t i = 0; i < letter.count; i++)
            for (uint32_t bits = (uint32_t)letter.points[i]; bits; bits >>= 8)
                folded[used++] = (char)bits;
    }
    return used;
}

uint64_t haul__hash_name(const char *name, size_t length) {
    char folded[HAUL_LOCATOR_MAX];
    size_t used = length < sizeof folded ? length : sizeof folded;
    if (!fold_bytes(name, used, folded))
        used = fold_letters(name, length, folded);
    return XXH3_64bits(folded, used);
}

uint64_t haul__hash_ascii_name(const char *name, size_t length) {
    char folded[HAUL_LOCATOR_MAX];
    length = length < sizeof folded ? length : sizeof folded;
    (void)fold_bytes(name, length, folded);
    return XXH3_64bits(folded, length);
}
