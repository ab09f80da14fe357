/* What the steps of packing share: inputs, then a plan of bundles, then their writing. */
#ifndef HAUL_PACK_JOB_H
#define HAUL_PACK_JOB_H

#include "archive/cooked.h"
#include "platform/files.h"
#include "sources/catalog.h"

#include <haul/pack.h>

typedef struct haul__input {
    const char *name;
    uint64_t size;
    haul_bytes bytes; /* of one that comes out of an existing bundle */
    bool is_claimed;  /* by a rule */
    bool has_loose_copy, is_in_update;
    haul_span dependencies; /* as archive/dependencies.h lists them */

    haul__os_info info; /* of a file on the disk */
    haul__hash stamp;   /* the same only if the content is; zero if nothing but reading it can tell */
    const char *member; /* its name in a tar, where that differs; see cooked.h */
    uint32_t form;      /* if it is cooked. Then `size` is that of the cooked form */
    uint64_t cooked_at; /* in the pack's `cooked` */

    struct haul__input *first_twin; /* the first with the same content, if there are several */
    size_t stored_at;               /* of a first twin: its content's place in the bundle that was planned last */
} haul__input;

static inline const char *haul__member_name(const haul__input *input) {
    return input->member ? input->member : input->name;
}

/* The input that stands for all with this content. */
static inline haul__input *haul__input_content(haul__input *input) {
    return input->first_twin ? input->first_twin : input;
}

typedef struct haul__planned {
    const char *name, *file;
    haul__input **inputs;    /* sorted by name */
    haul__index_item *items; /* one for each, filled as it is written */
    size_t count;
    /* After those come so many more, whose bytes are those of an earlier one. In the tar they are hard links. */
    size_t link_count, *link_targets;
    uint64_t head_size, size;
    haul__hash outline; /* of its index before any content is known */
} haul__planned;

typedef struct haul__work {
    char folder[HAUL_LOCATOR_MAX]; /* a real path, or "" */
    bool is_open;
    haul__os_file lock;
} haul__work;

typedef struct haul__pack {
    haul_allocator allocator;
    haul_pack_options options;
    char folder[HAUL_LOCATOR_MAX], output[HAUL_LOCATOR_MAX]; /* real paths */
    bool is_release, is_framed;
    haul__arena arena;
    haul__catalog catalog;
    haul__buffer inputs;        /* of haul__input, sorted by name */
    haul__input **by_letters;   /* the same in the order of haul__names_order, once a pattern needs it */
    haul__buffer bundles;       /* of haul__planned */
    uint64_t bytes, bytes_done; /* of input, counted each time that it is written */
    const char *previous_index; /* the file's name, if the output held a release */
    char index_file[64], packed_index_file[64];
    haul_error error;

    /* The last bundle, which is committed after the next is written, so that nobody waits for the disk. */
    haul__os_draft pending;
    const char *pending_file;

    haul_pack_result result;
    haul__work work;
    haul__process_rule image_rule; /* for the option `cook` */
    haul__buffer originals;        /* of haul__input: those that are kept of cooked files, sorted by name */
    haul__os_file cooked;          /* every cooked form, end to end */
    bool has_cooked;
    struct haul__reuse *reuse; /* if there is a work folder */
} haul__pack;

/* pack.c */
/* Reports progress. False if the caller cancelled. */
bool haul__pack_advance(haul__pack *pack, uint64_t bytes);

/* threads.c */
enum { HAUL__PACK_MOST_THREADS = 64 };
/* Runs `work` on the calling thread and on those that can be started, up to `most` in all, and waits for them. */
void haul__pack_on_threads(const haul__pack *pack, size_t most, void (*work)(void *user, bool is_caller), void *user);

/* inputs.c */
bool haul__pack_gather(haul__pack *pack);
void haul__pack_note(const haul__pack *pack, const char *name, const char *what);

/* files.c */
/* Sets the size and info of each input, all of which lie on the disk. Most of a run with little to do goes here. */
bool haul__pack_measure_files(haul__pack *pack);
/* Any thread. */
bool haul__pack_read(const haul__pack *pack, const haul__input *input, uint64_t offset, void *out, size_t size,
                     haul_error *error);
bool haul__path_join(const char *folder, const char *name, char *out, haul_error *error);
bool haul__read_whole(const haul_allocator *allocator, const char *path, haul_bytes *bytes, haul_error *error);

/* collisions.c */
bool haul__pack_check_collisions(haul__pack *pack);

/* matches.c. Each name or pattern that matches nothing gets a note. */
/* Appends a haul__input * for each match, if `matches` is given. */
bool haul__pack_match_rule(haul__pack *pack, const haul__catalog_bundle *rule, haul__buffer *matches);
/* The same for one name or pattern, with no note. */
bool haul__pack_match(haul__pack *pack, const char *text, bool has_wildcards, haul__buffer *matches);
bool haul__pack_check_patterns(haul__pack *pack);
void haul__pack_note_unmatched(const haul__pack *pack, const char *owner, const char *pattern);

/* finding.c */
bool haul__pack_find_dependencies(haul__pack *pack);

/* cooking.c */
/* Turns the inputs that a rule matches into their cooked forms. */
bool haul__pack_cook(haul__pack *pack);

/* originals.c */
/* Once the other bundles are planned. */
bool haul__pack_plan_originals(haul__pack *pack);

/* plan.c */
/* Adds bundles of a fair size. */
bool haul__pack_split(haul__pack *pack, haul__input *const *inputs, size_t count);
bool haul__pack_plan(haul__pack *pack);
bool haul__pack_add_bundle(haul__pack *pack, const char *name, haul__input *const *inputs, size_t count);
/* Once the other items are filled. */
void haul__planned_fill_links(const haul__planned *bundle);

/* update.c */
/* May plan one more bundle, once the others are written. */
bool haul__pack_plan_update(haul__pack *pack);

/* pipeline.c */
/* Those that are not written yet. */
bool haul__pack_write_bundles(haul__pack *pack);

/* publish.c */
bool haul__pack_check_output(haul__pack *pack);
/* Of a release's file. A lone bundle is the output itself, whatever `name` is. */
bool haul__pack_path_of(const haul__pack *pack, const char *name, char *path, haul_error *error);
/* Takes over a bundle's draft, and publishes the one before. */
bool haul__pack_publish_later(haul__pack *pack, haul__os_draft *draft, const char *name);
/* Publishes the last one too, or with `ok` false discards it. */
bool haul__pack_end_bundles(haul__pack *pack, bool ok);
bool haul__pack_finish_release(haul__pack *pack, uint64_t *written);

/* prune.c */
bool haul__pack_prune(haul__pack *pack, haul_pack_result *result);

#endif
