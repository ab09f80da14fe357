/* A folder, URL or archive, with its catalog. */
#ifndef HAUL_SOURCES_SOURCE_H
#define HAUL_SOURCES_SOURCE_H

#include "base/map.h"
#include "sources/reading.h"

typedef enum haul__source_state { HAUL__SOURCE_READY, HAUL__SOURCE_OPENING, HAUL__SOURCE_FAILED } haul__source_state;

/* A name that a bundle is listed as holding. */
typedef struct haul__listed {
    haul__named named;
    haul__bundle *bundle;
    struct haul__listed *next; /* the same name in another bundle */
} haul__listed;

/* The bundles that a Source may choose from. */
typedef struct haul__roster {
    haul__map listed;
    haul__buffer searched; /* of haul__bundle *: those listed by pattern, or not at all */

    /* See search.h. */
    haul__holders holders;
    haul__buffer unknown; /* of haul__bundle *, largest first if it is sorted */
    bool is_sorted;
} haul__roster;

/* One reading of the catalog. It stays until the store closes, since loads in flight may still be using it. */
struct haul__edition {
    haul__edition *older;
    uint64_t asked_at; /* in the order of jobs */
    haul_bytes text;   /* of haul.json; zeroed if there is none */
    haul__catalog catalog;
    haul__roster roster;
    bool has_index;
    haul__index index;
    haul__bundle **indexed_bundles; /* made on first use */
    bool has_layout;                /* its bundles' pieces go through the cache */
    haul__buffer layout;            /* of haul__placed */
};

struct haul__source {
    /* Set once. */
    haul__sources *sources;
    haul__source *next;
    haul__port *port;
    const char *scheme, *prefix; /* of Locators in it; "" for the Local and mounts */
    const char *root, *typed_root, *query;
    haul__bundle *archive; /* if it is one */
    bool is_root;          /* a whole scheme, for absolute Locators */
    bool is_writable, is_immutable, is_watched;
    atomic_bool is_void;               /* binding it failed, or it was unmounted */
    uint32_t layer;                    /* 0 unless it is the Local or a mount */
    const char *folder, *spelt_folder; /* where a mount lies in the tree, as a name and as a Locator */
    bool is_listed;                    /* a mount whose names are all in the mounts' table */

    haul__source_state state;
    haul__queue waiting;
    uint64_t settled_at, failed_at; /* in the order of jobs */
    haul_error error;

    haul__edition *edition; /* an empty one at first */
    haul__roster added;     /* by the program */
    uint64_t added_bundles;
    bool is_catalog_unread; /* in a streamed archive it may come last, so it is read only when something needs it */
    bool has_opened, is_outdated;
    bool awaits_watcher; /* until a server says whether it can be watched, since that decides where loads come from */

    bool may_be_archive; /* a URL that has yet to show that it is a folder */
    bool was_probed;     /* since the catalog was last asked for */
    bool is_from_cache;  /* its catalog is a saved copy, and `answer` says why */
    haul__reading reading;
    struct haul__pieces *pieces; /* once it has been a release with a cache */
    haul_error answer;           /* once ready: why no catalog came from the server */
    bool is_being_pinned;        /* by one sync at a time */
    haul__queue waiting_to_pin;
    uint64_t failed_names[16]; /* a set of hashes; asking for one again asks for the catalog again */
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

/* Reads the catalog, or reads it again. If that fails, an earlier one stays. */
void haul__source_ask_for_catalog(haul__source *source);
/* Does so if it is unread. True if a job should now await the Source. */
bool haul__source_want_catalog(haul__source *source);
/* After a name, tag or listing was not found in the edition `asked`: true if a URL may be an archive after all. Await
 * the Source then, and start again. */
bool haul__source_reconsider(haul__source *source, const haul__edition *asked);
bool haul__source_become_archive(haul__source *source, const char *locator);

/* Whether it is the packed release that has this catalog. */
static inline bool haul__edition_is_release(const haul__edition *edition, const haul_bytes *text) {
    return edition->has_index && edition->text.size == text->size &&
           memcmp(edition->text.data, text->data, text->size) == 0;
}

void haul__source_adopt(haul__source *source, haul__edition *edition);
/* Ends its opening, and wakes those who wait. */
void haul__source_settle(haul__source *source, haul__source_state state);
void haul__edition_free(const haul_allocator *allocator, haul__edition *edition);
void haul__roster_free(const haul_allocator *allocator, haul__roster *roster);

/* Calls `on_changed` for a name, or for all below one that ends in "/". */
void haul__source_report_change(haul__source *source, const char *name);

/* `bundle->file` is a Locator, relative to the Source or allowed. Its texts must outlive the roster. */
bool haul__source_add_bundle(haul__source *source, haul__roster *roster, const haul__catalog_bundle *bundle,
                             uint64_t rank, bool immutable, haul_error *error);
/* The public call's work. */
bool haul__source_add_own_bundle(haul__source *source, const char *locator, const haul_bundle_options *options,
                                 haul_error *error);
haul__bundle *haul__source_indexed_bundle(haul__source *source, haul__edition *edition, uint32_t number,
                                          haul_error *error);
/* Without the lock. */
bool haul__source_name_locator(const haul__source *source, const char *name, char *out, haul_error *error);

#endif
