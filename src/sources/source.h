/* A folder, URL or archive, with its catalog. */
#ifndef HAUL_SOURCES_SOURCE_H
#define HAUL_SOURCES_SOURCE_H

#include "base/map.h"
#include "sources/catalog.h"
#include "sources/sources.h"

typedef enum haul__source_state { HAUL__SOURCE_READY, HAUL__SOURCE_OPENING, HAUL__SOURCE_FAILED } haul__source_state;

/* A name that a bundle is listed as holding. */
typedef struct haul__listed {
    haul__named named;
    haul__bundle *bundle;
    struct haul__listed *next; /* the same name in another bundle */
} haul__listed;

struct haul__source {
    /* Set once. */
    haul__sources *sources;
    haul__source *next;
    haul__port *port;
    const char *scheme, *prefix; /* of Locators in it; "" for the Local */
    const char *root, *typed_root, *query;
    haul__bundle *archive; /* if it is one */
    bool is_root;          /* a whole scheme, for absolute Locators */
    bool is_writable, is_immutable;
    atomic_bool is_void; /* binding it failed */

    haul__source_state state;
    haul__queue waiting;
    uint64_t settled_at, failed_at; /* in the order of jobs */
    haul_error error;

    /* While it opens. */
    haul__job job;
    haul__catalog catalog;
    size_t catalog_added; /* how many of its bundles */
    haul_bytes arrived;
    haul_error answer;         /* once ready: why a server is taken to have no catalog */
    uint64_t failed_names[16]; /* a set of hashes; asking for one again asks for the catalog again */

    bool has_index;
    haul__index index;
    haul__bundle **indexed_bundles; /* made on first use */
    haul__map listed;
    haul__buffer searched; /* of haul__bundle *: those listed by pattern, or not at all */
    uint64_t added_bundles;
};

bool haul__source_add_root(haul__sources *sources, haul__port *port);
/* Reaches nothing yet. It drops the lock. */
haul__source *haul__source_create(haul__sources *sources, const char *prefix, const char *location,
                                  const haul_bind_options *options, haul_error *error);
/* Waits only for what is not remote. */
bool haul__source_open(haul__source *source, haul_error *error);
void haul__source_close(haul__source *source);

typedef enum haul__step { HAUL__STEP_DONE, HAUL__STEP_PARKED, HAUL__STEP_FAILED, HAUL__STEP_AGAIN } haul__step;

/* Parks `job` until the Source has answered. A job that is newer than a failure makes it try again. */
haul__step haul__source_await(haul__source *source, haul__job *job, const char *name, haul_error *error);
void haul__source_note_failure(haul__source *source, const char *name);

/* `bundle->file` is a Locator, relative to the Source or allowed. Its texts must outlive the Source. */
bool haul__source_add_bundle(haul__source *source, const haul__catalog_bundle *bundle, uint64_t rank, bool immutable,
                             haul_error *error);
/* The public call's work. */
bool haul__source_add_own_bundle(haul__source *source, const char *locator, const haul_bundle_options *options,
                                 haul_error *error);
haul__bundle *haul__source_indexed_bundle(haul__source *source, uint32_t number, haul_error *error);
/* Without the lock. */
bool haul__source_name_locator(const haul__source *source, const char *name, char *out, haul_error *error);

#endif
