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

/** One call of a loader. All of it is borrowed until `load` returns. */
typedef struct haul_loading {
    haul_store *store;      /* for haul_read and the other calls that work on any thread */
    const char *locator;    /* without instructor */
    const char *instructor; /* what followed "?", or "" */
    haul_bytes bytes;
    void *user; /* the loader's */
} haul_loading;

typedef struct haul_loader {
    const haul_type *type;         /* borrowed until haul_close */
    const char *const *extensions; /* without the dot, ending with NULL; borrowed until haul_close. Optional */

    /* Whether the bytes are this format, for a name whose extension no loader claims. Optional. Thread: a worker. */
    bool (*recognizes)(void *user, const haul_bytes *bytes);

    /* Returns the value, or what haul_loading_fail returns. Thread: a worker; several calls may run at once. */
    const void *(*load)(haul_loading *loading);

    /* Called exactly once for each value. Optional. Thread: in haul_update or haul_close. */
    void (*unload)(void *user, const void *value);

    void *user;
} haul_loader;

/** As haul_open, but with no loader at all, so that a program which brings its own links none of haul's. */
haul_store *haul_open_bare(const char *source, const haul_options *options, haul_error *error);

/** Registers a loader for later loads. Among equals the last registered wins. Thread: any. */
bool haul_add_loader(haul_store *store, const haul_loader *loader, haul_error *error);

/* The rest is for use inside `load`, on its thread. */

/** Returns memory from the store's allocator, aligned to 16, that is freed after the value is unloaded or when `load`
 *  fails. If it returns NULL the error is already set. */
void *haul_loading_alloc(haul_loading *loading, size_t size);

/** Keeps the input for as long as the value lives, so that the value can point into it. */
const haul_bytes *haul_loading_keep(haul_loading *loading);

/** Sets the cause, as printf would; haul puts the Locator before it. Returns NULL. */
const void *haul_loading_fail(haul_loading *loading, const char *format, ...);

/** True once nobody wants the result, so that a slow loader can give up. */
bool haul_loading_cancelled(const haul_loading *loading);

#ifdef __cplusplus
}
#endif
#endif
