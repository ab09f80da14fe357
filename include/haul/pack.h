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

/* Processors */

/** One call of a processor. All of it is borrowed until that call returns. */
typedef struct haul_processing {
    const char *name;     /* of the file, within the folder, with nothing escaped */
    haul_bytes bytes;     /* its content */
    const char *settings; /* the rule's, as a JSON object */
    void *user;           /* the processor's */
} haul_processing;

/** Cooks files while they are packed. The catalog's "process" rules say which, and a loader that names the processor in
 *  `cooked_by` gets the output in place of the file. */
typedef struct haul_processor {
    const char *name;
    const char *version; /* change it whenever the same input would give another output. Optional */

    /* Writes the cooked form, which may depend only on the name, the bytes, the settings and what it needs. If it
     * writes nothing, the file stays as it is. False fails the pack, after haul_processing_fail or another call that
     * failed. Thread: any of the pack's; several calls may run at once. */
    bool (*process)(haul_processing *processing);
    void *user;

    const char *const *settings; /* the keys that a rule may give, ending with NULL. Optional; then any will do */
    const char *extension;       /* without the dot, for the cooked form's name in a tar. Optional */
} haul_processor;

/* These are for use inside a processor's call, on its thread. Where one fails, the error is set. */

/** Appends a copy to the cooked form. */
HAUL_API bool haul_processing_write(haul_processing *processing, const void *data, size_t size);

/** Returns memory that is aligned to 16, not cleared, and freed when the call returns. */
HAUL_API void *haul_processing_scratch(haul_processing *processing, size_t size);

/** Copies the value of a setting: a string as it is, and anything else as JSON. False, with no error, if it is absent
 *  or does not fit. */
HAUL_API bool haul_processing_setting(const haul_processing *processing, const char *key, char *out, size_t capacity);

/** Reads another file of the folder, an excluded one too, by a Locator relative to this one. This one is cooked again
 *  when that changes. After NULL for a missing file the processor may go on, and then runs again once it is there.
 *  Lifetime: borrowed until the call returns. */
HAUL_API const haul_bytes *haul_processing_need(haul_processing *processing, const char *reference);

/** Sets the cause, as printf would; haul puts the file's name before it. Returns false. */
HAUL_API bool haul_processing_fail(haul_processing *processing, const char *format, ...);

typedef struct haul_pack_options {
    bool store;           /* leave a release's bundles uncompressed */
    bool loose;           /* a release also carries each file on its own */
    int level;            /* zstd's, from 1 to 19; default 4 */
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

    bool cook;    /* gives every PNG, JPEG, WebP and TGA that no "process" rule matches to the processor "image" */
    bool mipmaps; /* those get mip levels, filtered as colour */
    const haul_processor *processors; /* beside "image". Among equal names the last wins */
    size_t processor_count;

    /* Remember what was done in a work folder, and skip what is unchanged since. It never changes the output. */
    bool incremental;
    const char *work_folder; /* an OS path; default: ".NAME.haul-work" beside an output called NAME */
} haul_pack_options;

typedef struct haul_pack_result {
    size_t files, bundles;
    uint64_t input_bytes, output_bytes;
    size_t pruned_files;
    uint64_t pruned_bytes;

    size_t cooked_files;
    uint64_t cooked_input_bytes, cooked_bytes; /* of those files, before and after */
    uint64_t kept_original_bytes;

    /* The work that `incremental` saved. */
    size_t reused_cooked_files, reused_bundles;
    uint64_t reused_bytes; /* of input that was not encoded again, in those bundles and in others */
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
