/* Loaders turn bytes into values. */
#ifndef HAUL_LOADER_H
#define HAUL_LOADER_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A kind of value, known by its address: const haul_type level_type = {"level"}; */
struct haul_type {
    const char *name;
};

/** One call of a loader. All of it is borrowed until that call returns. */
typedef struct haul_loading {
    haul_store *store;      /* for the calls that work on any thread */
    const char *locator;    /* without instructor and fragment */
    const char *instructor; /* what followed "?", or "" */
    haul_bytes bytes;       /* in `load`, unless the loader has an `input` type */
    const void *input; /* in `load` and `finish`: the value of that type. In `make_fragment`: what `load` returned */
    const haul_type *type; /* of the value to make */
    size_t index;          /* in `make_fragment`: what was declared with the Fragment */
    void *user;            /* the loader's */
    void *state;           /* NULL at first; what the loader sets is kept for its next call on this same value */
    bool is_cooked;        /* `bytes` came from the processor that the loader names in `cooked_by` */
} haul_loading;

typedef struct haul_loader {
    const haul_type *type;         /* borrowed until haul_close */
    const char *const *extensions; /* without the dot, ending with NULL; borrowed until haul_close. Optional */

    /* Whether the bytes are this format, for a name whose extension no loader claims. Optional. Thread: a worker. */
    bool (*recognizes)(void *user, const haul_bytes *bytes);

    /* Returns the value. It returns NULL after haul_loading_fail, or after a NULL from haul_loading_need.
     * Thread: a worker; several calls may run at once. */
    const void *(*load)(haul_loading *loading);

    /* Called exactly once for each value from `load`, or from `finish` if there is one. Optional.
     * Thread: in haul_update or haul_close. */
    void (*unload)(void *user, const void *value);

    void *user;

    /* The rest is optional. */

    /* Turns what `load` returned into the final value, as by a GPU upload, or fails as `load` does. It is not called
     * for a load that was cancelled, so `load` should take memory from haul_loading_alloc or use haul_loading_defer.
     * Thread: in haul_update, within its budget, or haul_wait. */
    const void *(*finish)(haul_loading *loading, const void *loaded);

    /* Builds on the same Locator loaded as this type, in place of its bytes. That value is kept only until this one is
     * finished, and this one is built again when it changes. */
    const haul_type *input;

    /* `load` declares Fragments. It then runs once for the External and all of them. */
    bool has_fragments;

    /* Makes a Fragment that was declared without a value, when it is first wanted; otherwise as `load`. The value may
     * point into `input`. Neither `finish` nor `unload` sees it. Thread: a worker; several calls may run at once. */
    const void *(*make_fragment)(haul_loading *loading);

    /* The name of a processor (see pack.h). Where that has cooked a file, `load` gets its output in place of the file,
     * and `is_cooked`. Other loaders get the original. Borrowed for the call of haul_add_loader. */
    const char *cooked_by;
} haul_loader;

/** As haul_open, but with no loader at all, so that a program which brings its own links none of haul's. */
HAUL_API haul_store *haul_open_bare(const char *source, const haul_options *options, haul_error *error);

/** Registers a loader for later loads. Among equals the last registered wins. Thread: any. */
HAUL_API bool haul_add_loader(haul_store *store, const haul_loader *loader, haul_error *error);

/* The rest is for use inside a loader's call, on its thread. Where one fails, the error is set: return NULL. */

/** Returns memory from the store's allocator, aligned to 16 and not cleared, that is freed after the value is unloaded
 *  or when the load fails. */
HAUL_API void *haul_loading_alloc(haul_loading *loading, size_t size);

/** The same, but freed as soon as this call of the loader returns. */
HAUL_API void *haul_loading_scratch(haul_loading *loading, size_t size);

/** Has `cleanup(pointer)` called, last first, just before that memory is freed; at once if this fails.
 *  `size` counts toward haul_options.asset_memory, and `cleanup` may be NULL. Thread of `cleanup`: the owner's. */
HAUL_API bool haul_loading_defer(haul_loading *loading, void (*cleanup)(void *pointer), void *pointer, size_t size);

/** Keeps the input bytes for as long as the value lives, so that the value can point into them. */
HAUL_API const haul_bytes *haul_loading_keep(haul_loading *loading);

/** Decodes zstd frames to exactly `out_size` bytes, with a decoder that the store keeps, since making one costs more
 * than a small file does. For damaged data it sets no error but `*fault`, a static text; otherwise that is NULL. */
HAUL_API bool haul_loading_unzstd(haul_loading *loading, const void *data, size_t size, void *out, size_t out_size,
                                  const char **fault);

/** Sets the cause, as printf would; haul puts the Locator before it. Returns NULL. */
HAUL_API const void *haul_loading_fail(haul_loading *loading, const char *format, ...);

/** True once nobody wants the result, so that a slow loader can give up. */
HAUL_API bool haul_loading_cancelled(const haul_loading *loading);

/** Copies the value of `key` in the instructor, with %XX decoded; "" for a key with no "=". The last one wins.
 *  False, with no error, if it is absent or does not fit. */
HAUL_API bool haul_loading_setting(const haul_loading *loading, const char *key, char *out, size_t capacity);

/* A `reference` is a Locator relative to the file that is being loaded; "#Name" is one of its own Fragments, which
 * `make_fragment` may refer to and `load` may not. `type` may be NULL, as in haul_load. Not for use in `finish`. */

/** Depends on another Asset: this one is ready only when that one is, and keeps it alive. Store the handle in the
 *  value; it is good for as long as the value. A bad reference gives a handle that fails. Null on an error. */
HAUL_API haul_asset haul_loading_depend(haul_loading *loading, const char *reference, const haul_type *type);

/** Gets another Asset's value to build with, such as the bytes of an include. If it is not there yet this returns NULL:
 *  ask for whatever else is needed and return NULL, and the loader is called again when all of it is there. If any
 *  fails, so does this load. This value is built again when that one changes, but does not keep it alive.
 *  Lifetime: borrowed until this value is finished; haul_bytes_retain keeps bytes for longer. */
HAUL_API const void *haul_loading_need(haul_loading *loading, const char *reference, const haul_type *type);

/** Makes the Asset that is being loaded an alias of another, as for an image that lies in a file of its own.
 *  Return the result. */
HAUL_API const void *haul_loading_redirect(haul_loading *loading, const char *reference, const haul_type *type);

/** Declares a Fragment, in `load`. `value` must live as long as the loader's own; if it is NULL, `make_fragment` is
 *  given `index`. The Fragment "" stands in for the External itself, which otherwise is what `load` returns. */
HAUL_API bool haul_loading_fragment(haul_loading *loading, const char *name, const haul_type *type, const void *value,
                                    size_t index);

/** Gives a declared Fragment another name. A Fragment's own name wins over an alias, and an alias that two Fragments
 *  share fails when it is used. Names are plain text, with nothing escaped. */
HAUL_API bool haul_loading_alias(haul_loading *loading, const char *alias, const char *name);

#ifdef __cplusplus
}
#endif
#endif
