/* A seeded mix of everything, checked against a model that just evaluates the files. A sound file refers only to later
 * ones, or to the first alias, which leads to the later half; so only a fault makes a cycle. */
#include "support/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILES = 6, ALIASES = 3, HOLDS = 8, SEEDS = 150, STEPS = 120 };

typedef enum relation { NONE, DEPENDS, NEEDS, REDIRECTS, NEEDS_FRAGMENT, RELATIONS } relation;

typedef enum fault { SOUND, FAILS, ABSENT, LOOKS_BACK, FAULTS } fault;

typedef struct file {
    relation kind;
    size_t other;
    unsigned version;
    fault fault;
} file;

typedef struct hold {
    haul_asset asset;
    size_t name; /* a file, or past those an alias */
} hold;

typedef struct model {
    rig *r;
    uint64_t seed, random;
    unsigned version;
    file files[FILES];
    hold holds[HOLDS], aliases[ALIASES]; /* an alias's `name` is its target's */
} model;

static const char *locator_of(model *m, size_t name) {
    return scratch_format(m->r->s, "mem://%zu.node", name);
}

static void save(model *m, size_t index) {
    const file *f = &m->files[index];
    const char *const words[] = {"", "dep:", "need:", "to:", "need:"};
    size_t other = f->fault == LOOKS_BACK ? random_below(&m->random, index + 1) : f->other;
    const char *reference = f->kind == NONE ? ""
                                            : scratch_format(m->r->s, "%s%zu%s", words[f->kind], other,
                                                             f->kind == NEEDS_FRAGMENT ? ".doc#Name" : ".node");
    put(m->r, scratch_format(m->r->s, "%zu.node", index),
        f->fault == FAILS ? "fail" : scratch_format(m->r->s, "%u %s", f->version, reference));
    if (f->fault == ABSENT)
        assert_true(haul_remove(m->r->store, locator_of(m, index), NULL));
}

static void save_document(model *m, size_t index) {
    size_t choice = random_below(&m->random, 4);
    put(m->r, scratch_format(m->r->s, "%zu.doc", index),
        scratch_format(m->r->s, "!F%zu=Name %s:%zu.node\nF%zu= other", choice % 2, choice / 2 ? "need" : "to", index,
                       1 - choice % 2));
}

static void rewrite(model *m, size_t index) {
    size_t later = FILES - 1 - index + (index < FILES / 2);
    file *f = &m->files[index];
    f->kind = later ? (relation)random_below(&m->random, RELATIONS) : NONE;
    f->other = later ? index + 1 + random_below(&m->random, later) : 0;
    f->version = ++m->version;
    f->fault = random_below(&m->random, 3) ? SOUND : (fault)random_below(&m->random, FAULTS);
    save(m, index);
}

/* The file that has the value. */
static const file *file_of(const model *m, size_t name) {
    while (name >= FILES || m->files[name].kind == REDIRECTS)
        name = name >= FILES ? m->aliases[name - FILES].name : m->files[name].other;
    return &m->files[name];
}

static const char *expected_text(model *m, size_t name) {
    const file *f = file_of(m, name);
    return f->kind == NONE || f->kind == DEPENDS
               ? scratch_format(m->r->s, "%u", f->version)
               : scratch_format(m->r->s, "%u %s", f->version, expected_text(m, f->other));
}

/* An upload or Fragment that is built from a node does not share its dependencies. */
static bool agrees(model *m, haul_asset asset, size_t name) {
    const file *f = file_of(m, name);
    return haul_state_of(m->r->store, asset) == HAUL_READY && !haul_error_of(m->r->store, asset) &&
           strcmp(text_of(m->r, asset), expected_text(m, name)) == 0 &&
           (f->kind != DEPENDS || haul_get(m->r->store, asset, &gpu_type) || strchr(target_of(m->r, asset), '#') ||
            agrees(m, dependency_of(m->r, asset, 0), f->other));
}

/* With every file mended, each holder must come to see what the files say, without asking again. */
static void converge(model *m) {
    for (size_t i = 0; i < FILES; i++)
        if (m->files[i].fault) {
            m->files[i].fault = SOUND;
            save(m, i);
        }
    double until = rig_now_ms() + PATIENCE_MS;
    for (const hold *h = m->holds; h < m->holds + HOLDS; h++)
        for (; h->asset.slot && !agrees(m, h->asset, h->name); haul_update(m->r->store, 0), doze()) {
            const haul_error *error = haul_error_of(m->r->store, h->asset);
            if (rig_now_ms() > until)
                fail_msg("seed %d: %s stays \"%s\" in state %d: %s", (int)m->seed, locator_of(m, h->name),
                         text_of(m->r, h->asset), haul_state_of(m->r->store, h->asset), error ? error->message : "");
        }
}

static void retarget(model *m, size_t index) {
    size_t name = index ? random_below(&m->random, FILES + index) : FILES / 2 + random_below(&m->random, FILES / 2);
    haul_asset target = load(m->r, locator_of(m, name));
    haul_error error;
    if (haul_alias_set(m->r->store, m->aliases[index].asset, target, &error))
        m->aliases[index].name = name;
    else
        assert_code(&error, HAUL_ERROR_CYCLE);
    haul_release(m->r->store, target);
}

static void step(model *m) {
    haul_store *store = m->r->store;
    hold *h = &m->holds[random_below(&m->random, HOLDS)];
    size_t choice = random_below(&m->random, 20), name = random_below(&m->random, FILES + ALIASES);
    if (choice < 5) {
        haul_release(store, h->asset);
        const haul_type *type = name < FILES && !random_below(&m->random, 3) ? &gpu_type : NULL;
        bool is_fragment = name <= FILES && !random_below(&m->random, 3);
        const char *locator = is_fragment ? scratch_format(m->r->s, "mem://%zu.doc#Name", name) : locator_of(m, name);
        *h = (hold){load_as(m->r, locator, type), name};
    } else if (choice < 7) {
        haul_release(store, h->asset);
        *h = (hold){0};
    } else if (choice < 9) {
        retarget(m, name % ALIASES);
    } else if (choice < 12) {
        rewrite(m, name % FILES);
    } else if (choice < 13) {
        save_document(m, name % FILES);
        save(m, random_below(&m->random, FILES));
    } else if (choice < 18) {
        /* Each of these does about one item. */
        for (size_t count = random_below(&m->random, 12); count; count--)
            haul_update(store, 1);
    } else if (choice < 19) {
        if (haul_wait(store, h->asset, PATIENCE_MS) == HAUL_LOADING)
            fail_msg("seed %d: waiting for %s does not end", (int)m->seed, locator_of(m, h->name));
    } else {
        converge(m);
    }
}

/* Another thread comes and goes meanwhile, which must change nothing that the holders see in the end. */
typedef struct visitor {
    haul_store *store;
    uint64_t random;
    pthread_t thread;
} visitor;

static void *visit(void *argument) {
    visitor *self = argument;
    for (int i = 0; i < STEPS / 2; i++) {
        char locator[48];
        size_t choice = random_below(&self->random, 2 * (size_t)FILES);
        snprintf(locator, sizeof locator, choice % 2 ? "mem://%zu.node" : "mem://%zu.doc#Name", choice / 2);
        haul_asset asset = haul_load(self->store, locator, &(haul_load_options){.priority = i % 3});
        doze();
        haul_release(self->store, asset);
    }
    return NULL;
}

static void holders_come_to_see_what_the_model_says(void **state) {
    rig *r = *state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        model m = {.r = r, .seed = seed, .random = seed};
        node_open(r, r->local, &(haul_options){.asset_memory = seed % 3 * 2000, .watch = seed / 2 % 2});
        for (size_t i = 0; i < ALIASES; i++) {
            m.aliases[i].asset = haul_alias(r->store, locator_of(&m, FILES + i));
            retarget(&m, i);
        }
        for (size_t i = 0; i < FILES; i++) {
            rewrite(&m, i);
            save_document(&m, i);
        }
        save_document(&m, FILES);
        visitor *other = scratch_alloc(r->s, sizeof *other);
        *other = (visitor){.store = r->store, .random = seed};
        bool is_visited = r->mode != RIG_NO_THREADS && seed % 2;
        require(!is_visited || pthread_create(&other->thread, NULL, visit, other) == 0);
        for (int i = 0; i < STEPS; i++) {
            bool had_value[HOLDS];
            hold before[HOLDS];
            for (size_t k = 0; k < HOLDS; k++)
                had_value[k] = haul_origin_of(r->store, (before[k] = m.holds[k]).asset).type;
            step(&m);
            for (size_t k = 0; k < HOLDS; k++)
                if (had_value[k] && same_handle(before[k].asset, m.holds[k].asset))
                    assert_string_not_equal(text_of(r, m.holds[k].asset), "(none)");
        }
        if (is_visited)
            pthread_join(other->thread, NULL);
        rig_close(r);
        assert_int_equal(r->heap.blocks, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {rig_tests(holders_come_to_see_what_the_model_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
