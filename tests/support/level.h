/* A folder of files, and the ways to publish it on a site. */
#ifndef TESTS_LEVEL_H
#define TESTS_LEVEL_H

#include "support/site.h"

#include <haul/pack.h>

typedef struct level {
    size_t count;
    const char **names; /* "000.bin" and so on, which is also their order in a bundle */
    blob *bytes;
} level;

typedef enum packaging { STOCK_TAR, OUR_TAR, OUR_TAR_ZST, RELEASE, PACKAGINGS } packaging;

/* Writes files that compress into the folder "level". */
level level_make(site *t, size_t count, size_t size);

/* The same, with bytes that do not. */
level level_make_noise(site *t, size_t count, size_t size);

/* Gives one file other bytes of that kind. */
void level_change(site *t, const level *files, size_t index, uint64_t seed);

/* Copies the files into "www". */
void level_put_loose(site *t, const level *files);

/* Makes www/`name` with the stock tar, of the files from `first` up to but not including `end`. */
blob level_tar(site *t, const level *files, const char *name, size_t first, size_t end);

/* Packs the folder into `output`, which is relative to the scratch. `options` may be NULL. */
haul_pack_result level_pack(site *t, const char *output, const haul_pack_options *options);

/* Writes a catalog in which each of the archives in "www", ending with NULL, claims every file. */
void level_catalog(site *t, const level *files, const char *const *archives);

/* Empties "www" and publishes the level there as one bundle, whose bytes it returns. Its path matches ANY_BUNDLE. */
blob level_publish(site *t, const level *files, packaging kind);
#define ANY_BUNDLE "*.tar*"

/* Starts loading every file as bytes. `ended` may be NULL. */
haul_group level_load(site *t, const level *files, endings *ended);

/* Waits for the group, and checks the bytes of every file. */
void expect_level(site *t, const level *files, haul_group group);

#endif
