/* Finds the files to pack. */
#include "pack/job.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/walk.h"

#include <stdio.h>
#include <stdlib.h>

enum { NOTES_OF_A_KIND = 10 };

typedef enum reason { DOT_FILE, EXCLUDED, LINK_OUT, REASON_COUNT } reason;

static const char *const reasons[] = {"its name starts with a dot", "it matches \"exclude\"",
                                      "it is a link that leads out of the folder, or nowhere"};

/* What an item of `exclude` has met. A plain name means a variant only if the walk never finds it exactly. */
typedef struct exclusion {
    bool has_matched;
    const char *variants[2];
} exclusion;

typedef struct gatherer {
    haul__pack *pack;
    const char *output, *work; /* their names, if they lie in the folder */
    size_t left_out[REASON_COUNT];
    exclusion *exclusions;
    bool is_exhausted;
} gatherer;

void haul__pack_note(const haul__pack *pack, const char *name, const char *what) {
    haul_error note;
    haul__error_set(&note, HAUL_OK, "%s: %s", name, what);
    if (pack->options.on_note)
        pack->options.on_note(pack->options.user, note.message);
}

static bool leave_out(gatherer *self, const char *name, reason why) {
    char what[128];
    (void)snprintf(what, sizeof what, "left out, since %s", reasons[why]);
    if (self->left_out[why]++ < NOTES_OF_A_KIND)
        haul__pack_note(self->pack, name, what);
    return false;
}

static bool is_bundle_file(const haul__pack *pack, const char *name) {
    for (size_t i = 0; i < pack->catalog.bundle_count; i++) {
        const char *file = pack->catalog.bundles[i].file;
        if (file && strcmp(file + (strncmp(file, "./", 2) == 0 ? 2 : 0), name) == 0)
            return true;
    }
    return false;
}

static void keep_variant(gatherer *self, exclusion *item, const char *name) {
    const char **spare = &item->variants[item->variants[0] && strcmp(item->variants[0], name) != 0];
    if (!*spare && !(*spare = haul__arena_text(&self->pack->allocator, &self->pack->arena, name)))
        self->is_exhausted = true;
}

static bool is_excluded(gatherer *self, const char *name) {
    const haul__patterns *exclude = &self->pack->catalog.exclude;
    bool any = false;
    for (size_t i = 0; i < exclude->count; i++) {
        if (!haul__pattern_matches(exclude->items[i], name))
            continue;
        if (haul__is_pattern(exclude->items[i]) || strcmp(exclude->items[i], name) == 0)
            any = self->exclusions[i].has_matched = true;
        else
            keep_variant(self, &self->exclusions[i], name);
    }
    return any;
}

static bool wants(void *user, const char *name, bool is_folder) {
    gatherer *self = user;
    const haul__pack *pack = self->pack;
    bool matches_exclude = is_excluded(self, name);
    if (self->output && strcmp(name, self->output) == 0)
        return haul__pack_note(pack, name, "left out, since it is the output"), false;
    if (self->work && strcmp(name, self->work) == 0)
        return false;
    if (haul__name_leaf(name)[0] == '.')
        return leave_out(self, name, DOT_FILE);
    if (matches_exclude)
        return leave_out(self, name, EXCLUDED);
    if (haul__is_variant(name, HAUL__CATALOG_NAME))
        haul__pack_note(pack, name, HAUL__CATALOG_MISNAMED);
    /* A lone bundle is a Source, and takes its catalog along. A release gets a new one. */
    return is_folder || (!is_bundle_file(pack, name) && !(pack->is_release && strcmp(name, HAUL__CATALOG_NAME) == 0));
}

static bool follows(void *user, const char *name, const char *target) {
    gatherer *self = user;
    bool is_output = self->output && haul__name_below(target, self->pack->output);
    return (*target && haul__name_below(target, self->pack->folder) && !is_output) || leave_out(self, name, LINK_OUT);
}

static bool add_input(haul__pack *pack, const char *name, haul_bytes bytes) {
    haul__input input = {.name = haul__arena_text(&pack->allocator, &pack->arena, name),
                         .size = bytes.size,

                         .bytes = bytes};
    if (strlen(name) >= HAUL__NAME_MAX)
        haul__error_set(&pack->error, HAUL_ERROR_LIMIT, "the name %s is past the limit of %d bytes; shorten it", name,
                        HAUL__NAME_MAX - 1);
    else if ((input.name && haul__buffer_append(&pack->allocator, &pack->inputs, &input, sizeof input)) ||
             haul__fail_memory(&pack->error))
        return true;
    haul_bytes_release(&bytes);
    return false;
}

static bool add_file(void *user, const char *name) {
    return add_input(((gatherer *)user)->pack, name, (haul_bytes){0});
}

static int compare_inputs(const void *a, const void *b) {
    return strcmp(((const haul__input *)a)->name, ((const haul__input *)b)->name);
}

static void sort_inputs(haul__pack *pack) {
    if (pack->inputs.size)
        qsort(pack->inputs.data, HAUL__COUNT(pack->inputs, haul__input), sizeof(haul__input), compare_inputs);
}

static size_t seek_among(const haul__pack *pack, size_t count, const char *name) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(HAUL__ITEMS(pack->inputs, haul__input)[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop_inputs_below(haul__pack *pack, const char *name) {
    haul__input *inputs = HAUL__ITEMS(pack->inputs, haul__input);
    size_t kept = 0;
    for (size_t i = 0; i < HAUL__COUNT(pack->inputs, haul__input); i++)
        if (haul__name_below(inputs[i].name, name))
            haul_bytes_release(&inputs[i].bytes);
        else
            inputs[kept++] = inputs[i];
    pack->inputs.size = kept * sizeof *inputs;
}

static bool finish_excluding(gatherer *self) {
    haul__pack *pack = self->pack;
    if (self->is_exhausted)
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < pack->catalog.exclude.count; i++) {
        const char *text = pack->catalog.exclude.items[i], *const *variants = self->exclusions[i].variants;
        if (self->exclusions[i].has_matched)
            continue;
        if (variants[1])
            return haul__fail(&pack->error, HAUL_ERROR_AMBIGUOUS,
                              HAUL__CATALOG_NAME ": \"%s\" in \"exclude\" differs only in letter case or Unicode form "
                                                 "from \"%s\" and \"%s\"; write one of them exactly",
                              text, variants[0], variants[1]);
        if (variants[0]) {
            leave_out(self, variants[0], EXCLUDED);
            drop_inputs_below(pack, variants[0]);
        } else {
            haul__pack_note_unmatched(pack, "exclude", text);
        }
    }
    return true;
}

typedef struct member {
    haul__named named;
    const char *locator;
    bool is_listed; /* by the bundle's `assets` */
} member;

static bool name_members(haul__pack *pack, const haul_listing *listing, member *members, haul__map *by_name) {
    for (size_t i = 0; i < listing->count; i++) {
        char name[HAUL_LOCATOR_MAX];
        const char *locator = members[i].locator = listing->locators[i];
        if (!haul_locator_unescape((haul_span){locator, strlen(locator)}, name, sizeof name, &pack->error))
            return false;
        if (!(members[i].named.name = haul__arena_text(&pack->allocator, &pack->arena, name)) ||
            !haul__named_insert(&pack->allocator, by_name, &members[i].named))
            return haul__fail_memory(&pack->error);
    }
    return true;
}

/* Several variants of one name are all taken, and then refused as a collision. */
static void mark_listed(const haul__map *by_name, const char *item) {
    if (haul__is_pattern(item)) {
        for (haul__map_node *node = NULL; (node = haul__map_walk(by_name, node));)
            ((member *)node)->is_listed |= haul__pattern_matches(item, ((member *)node)->named.name);
        return;
    }
    const haul__named *exact = haul__named_find(by_name, item);
    for (haul__named *alike = NULL; (alike = haul__named_next_alike(by_name, item, alike));)
        ((member *)alike)->is_listed |= !exact || alike == exact;
}

/* A loose file wins over a member of the same name: it is what the archive was made from. */
static bool add_member(haul__pack *pack, haul_store *archive, const member *added, size_t sorted) {
    const char *name = added->named.name;
    size_t place = seek_among(pack, sorted, name);
    haul_bytes bytes;
    return (place < sorted && strcmp(HAUL__ITEMS(pack->inputs, haul__input)[place].name, name) == 0) ||
           (haul_read(archive, added->locator, &bytes, &pack->error) && add_input(pack, name, bytes));
}

static bool add_listed(gatherer *self, haul_store *archive, const haul_listing *listing, haul__catalog_bundle *bundle) {
    haul__pack *pack = self->pack;
    member *members = haul__arena_alloc(&pack->allocator, &pack->arena, listing->count * sizeof *members);
    haul__patterns taken = {.items =
                                haul__arena_alloc(&pack->allocator, &pack->arena, listing->count * sizeof(char *))};
    if (!members || !taken.items)
        return haul__fail_memory(&pack->error);
    haul__map by_name = {0};
    bool ok = name_members(pack, listing, members, &by_name);
    for (size_t i = 0; ok && i < bundle->assets.count; i++)
        mark_listed(&by_name, bundle->assets.items[i]);
    haul__map_free(&pack->allocator, &by_name);
    size_t sorted = HAUL__COUNT(pack->inputs, haul__input);
    for (size_t i = 0; ok && i < listing->count; i++)
        if ((members[i].is_listed || !bundle->assets.items) && wants(self, members[i].named.name, false)) {
            taken.items[taken.count++] = members[i].named.name;
            ok = add_member(pack, archive, &members[i], sorted);
        }
    if (!bundle->assets.items)
        bundle->assets = taken;
    return ok;
}

/* An archive that exists already is packed afresh, so that its members are indexed and verified like the rest. */
static bool add_members(gatherer *self, haul__catalog_bundle *bundle) {
    haul__pack *pack = self->pack;
    char path[HAUL_LOCATOR_MAX], real[HAUL_LOCATOR_MAX];
    if (!haul__path_join(pack->folder, bundle->file, path, &pack->error) ||
        !haul__os_real_path(path, real, &pack->error))
        return false;
    if (strstr(bundle->file, "://") || !haul__name_below(real, pack->folder) || strcmp(real, pack->output) == 0)
        return haul__fail(
            &pack->error, HAUL_ERROR_NOT_ALLOWED,
            HAUL__CATALOG_NAME
            ": the bundle %s is outside the folder, or is the output; copy it in, or take it out of the catalog",
            bundle->name);
    haul_store *archive =
        haul_open(real, &(haul_options){.threads = HAUL_NO_THREADS, .allocator = pack->allocator}, &pack->error);
    haul_listing listing = {0};
    bool ok = archive && haul_list(archive, "", &listing, &pack->error) && add_listed(self, archive, &listing, bundle);
    haul_listing_release(&listing);
    haul_close(archive);
    sort_inputs(pack);
    return ok;
}

static bool seek_catalog(void *user, const char *name, haul__os_kind kind) {
    (void)kind;
    return !(*(bool *)user = strcmp(name, HAUL__CATALOG_NAME) == 0);
}

static bool read_catalog(haul__pack *pack) {
    char path[HAUL_LOCATOR_MAX];
    haul_bytes text = {0};
    /* Opening it would find another letter case too, on some systems only. */
    bool is_there = false;
    if (haul__os_may_ignore_case() && haul__os_list(pack->folder, seek_catalog, &is_there, NULL) && !is_there)
        return true;
    bool exists = haul__path_join(pack->folder, HAUL__CATALOG_NAME, path, &pack->error) &&
                  haul__read_whole(&pack->allocator, path, &text, &pack->error);
    bool ok = exists ? haul__catalog_parse(&pack->allocator, &text, path, &pack->catalog, &pack->error)
                     : pack->error.code == HAUL_ERROR_NOT_FOUND;
    haul_bytes_release(&text);
    return ok && (!pack->catalog.index ||
                  haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                             "%s is a packed release; pack the folder that it was made from", pack->folder));
}

bool haul__pack_gather(haul__pack *pack) {
    gatherer self = {.pack = pack,
                     .output = haul__name_below(pack->output, pack->folder),
                     .work = haul__name_below(pack->work.folder, pack->folder)};
    if (!read_catalog(pack))
        return false;
    self.exclusions =
        haul__arena_alloc(&pack->allocator, &pack->arena, pack->catalog.exclude.count * sizeof(exclusion));
    if (!self.exclusions)
        return haul__fail_memory(&pack->error);
    if (!haul__walk(&pack->allocator, pack->folder, &(haul__walker){wants, follows, add_file, &self, false},
                    &pack->error))
        return false;
    sort_inputs(pack);
    if (!haul__pack_measure_files(pack))
        return false;
    for (size_t i = 0; i < pack->catalog.bundle_count; i++)
        if (pack->catalog.bundles[i].file && !add_members(&self, &pack->catalog.bundles[i]))
            return false;
    if (!finish_excluding(&self))
        return false;
    for (size_t why = 0; why < REASON_COUNT; why++) {
        char count[32], what[128];
        (void)snprintf(count, sizeof count, "%zu more", self.left_out[why] - NOTES_OF_A_KIND);
        (void)snprintf(what, sizeof what, "each left out, since %s", reasons[why]);
        if (self.left_out[why] > NOTES_OF_A_KIND)
            haul__pack_note(pack, count, what);
    }
    return haul__pack_check_collisions(pack) && haul__pack_check_patterns(pack);
}
