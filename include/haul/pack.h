/* Packs a folder into one bundle, or into a release to publish. */
#ifndef HAUL_PACK_H
#define HAUL_PACK_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct haul_pack_options {
    bool store;           /* leave a release's bundles uncompressed */
    bool loose;           /* a release also carries each file on its own */
    int level;            /* zstd's, from 1 to 19; default 6 */
    uint64_t bundle_size; /* the most input in a bundle that haul forms by itself; 8 MiB */
    int threads;          /* in all, with the calling thread; default: the cores. It never changes the output */

    /* Both run on the calling thread, and their arguments are borrowed for the call. */
    void (*on_note)(void *user, const char *message);                     /* what was left out or matched nothing */
    bool (*on_progress)(void *user, uint64_t bytes_done, uint64_t bytes); /* return false to cancel */
    void *user;

    haul_allocator allocator;
} haul_pack_options;

typedef struct haul_pack_result {
    size_t files, bundles;
    uint64_t input_bytes, output_bytes;
} haul_pack_result;

/** Packs `folder` into `output`, both OS paths: one bundle if `output` ends in .tar or .tar.zst, otherwise a folder to
 *  publish. The same input gives the same bytes. A run that fails or is interrupted leaves the previous output whole,
 *  and no file that haul did not write is ever replaced. Names that would collide on Windows or macOS fail with
 *  HAUL_ERROR_AMBIGUOUS. `result` may be NULL. Thread: any; it blocks. */
bool haul_pack(const char *folder, const char *output, const haul_pack_options *options, haul_pack_result *result,
               haul_error *error);

#ifdef __cplusplus
}
#endif
#endif
