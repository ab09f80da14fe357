/* XXH3. These values are written to bundles, so they never change. */
#ifndef HAUL_BASE_HASH_H
#define HAUL_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* XXH3-128, in its canonical byte order. */
typedef struct haul__hash {
    uint8_t bytes[16];
} haul__hash;

typedef struct haul__hex {
    char text[33];
} haul__hex;

haul__hash haul__hash_of(const void *data, size_t size);
uint64_t haul__hash64(const void *data, size_t size, uint64_t seed);
/* The same for names that differ only in the case of ASCII letters. */
uint64_t haul__hash_ascii_name(const char *name, size_t length);
/* The same for names that are alike, so that a table finds them side by side. It follows Unicode's version, so it alone
 * must never be written to a file. */
uint64_t haul__hash_name(const char *name, size_t length);
haul__hex haul__hash_hex(haul__hash hash);

static inline bool haul__hash_equal(haul__hash a, haul__hash b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

#endif
