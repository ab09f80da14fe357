/* Packs a folder into one bundle, or into a release to publish. */
#ifndef HAUL_PACK_H
#define HAUL_PACK_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Dependencies. The index records them, so that a file's are requested along with it. glTF's are found by haul. */

/** One call of a finder. All of it is borrowed until that call returns. */
typedef struct haul_finding {
    const char *name; /* of the file, from the folder that is packed */
    haul_bytes bytes;
    void *user;        /* the finder's */
    haul_error *error; /* for a finder that fails */
} haul_finding;

typedef struct haul_dependency_finder {
    const haul_type *type;         /* of the loader that will ask for the dependencies. The index keeps its name */
    const char *const *extensions; /* without the dot, ending with NULL */
    /* Calls haul_finding_add for what that loader will ask for. False ends packing. Thread: the calling one. */
    bool (*find)(haul_finding *finding);
    void *user;
} haul_dependency_finder;

/** Records that the loader will pass `reference` and `type` to haul_loading_depend, _need or _redirect: with a NULL
 *  `fragment` whatever is asked of the file, with "" only for the whole file, and otherwise for the whole file and for
 *  the Fragment or alias of that name. Call it again for further Fragments. References that lead out of the folder are
 *  passed over. If it fails, the error is set: return false. */
HAUL_API bool haul_finding_add(haul_finding *finding, const char *reference, const haul_type *type,
                               const char *fragment);

typedef struct haul_pack_options {
    bool store;           /* leave a release's bundles uncompressed */
    bool loose;           /* a release also carries each file on its own */
    int level;            /* zstd's, from 1 to 19; default 6 */
    uint64_t bundle_size; /* the most input in a bundle that haul forms by itself; 8 MiB */
    int threads;          /* in all, with the calling thread; default: the cores. It never changes the output */

    /* Both run on the calling thread, and their arguments are borrowed for the call. */
    void (*on_note)(void *user, const char *message);                     /* what was left out, unmatched or pruned */
    bool (*on_progress)(void *user, uint64_t bytes_done, uint64_t bytes); /* return false to cancel */
    void *user;

    haul_allocator allocator;

    /* Once the new release is in place, remove the files that haul wrote for earlier ones and that it does not use.
     * Players who are still on those releases can then download no more of them. */
    bool prune;

    const haul_dependency_finder *finders; /* for the program's own formats. The last that claims a file is used */
    size_t finder_count;
} haul_pack_options;

typedef struct haul_pack_result {
    size_t files, bundles;
    uint64_t input_bytes, output_bytes;
    size_t pruned_files;
    uint64_t pruned_bytes;
} haul_pack_result;

/** Packs `folder` into `output`, both OS paths: one bundle if `output` ends in .tar or .tar.zst, otherwise a folder to
 *  publish. The same input gives the same bytes, except that a release which replaces another may get one more small
 *  bundle, of what changed. A run that fails or is interrupted before pruning leaves the previous output whole, and no
 *  file that haul did not write is ever replaced or removed. Names that would collide on Windows or macOS fail with
 *  HAUL_ERROR_AMBIGUOUS. `result` may be NULL. Thread: any; it blocks. */
HAUL_API bool haul_pack(const char *folder, const char *output, const haul_pack_options *options,
                        haul_pack_result *result, haul_error *error);

#ifdef __cplusplus
}
#endif
#endif
