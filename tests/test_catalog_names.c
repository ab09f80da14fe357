/* The catalog's aliases, ids, variants and tags, folders as groups, and letter case, from every kind of Source. */
#include "support/node.h"
#include "support/server.h"

#include <haul/pack.h>

#include <string.h>

typedef enum form { LOOSE, RELEASE, OUR_TAR, STOCK_TAR, FORMS } form;

static const char catalog[] =
    "{\"ids\": {\"hero\": \"m.doc#MeshBody\", \"title\": \"old/title.node\"},"
    " \"aliases\": {\"dance\": \"m.doc#Mesh0\", \"old/title.node\": \"ui/title.node\", \"model\": \"m.doc\","
    "   \"x\": \"y\", \"y\": \"x\", \"gone\": \"absent.node\"},"
    " \"tags\": {\"level\": [\"levels/1/**\", \"m.doc\"], \"none\": [\"nowhere/**\"], \"odd\": [\"5%2525 %23.node\", "
    "\"m.doc#MeshBody\"]},"
    " \"variants\": {\"ui/title.node\": {\"fr\": \"ui/fr.node\", \"2x\": \"ui/2x.node\"}}}";

static const char *const files[] = {"m.doc",
                                    "Mesh0=MeshBody body",
                                    "ui/title.node",
                                    "title set:k",
                                    "ui/fr.node",
                                    "titre",
                                    "ui/2x.node",
                                    "large",
                                    "levels/1/a.node",
                                    "a",
                                    "levels/1/d/b.node",
                                    "b",
                                    "levels/2/c.node",
                                    "c",
                                    "Art/Rock.NODE",
                                    "rock",
                                    "twin.node",
                                    "small",
                                    "TWIN.node",
                                    "capital",
                                    "5%25 #.node",
                                    "odd",
                                    "haul.json",
                                    catalog,
                                    NULL};

static bool has_twins;

/* Returns the name of the Source in the scratch. */
static const char *publish(rig *r, form kind) {
    const char *const names[] = {"local", "release", "ours.tar", "stock.tar"};
    for (const char *const *pair = files; *pair; pair += 2)
        rig_write(r, pair[0], pair[1]);
    /* haul pack refuses twins. */
    has_twins = kind == LOOSE || kind == STOCK_TAR;
    if (!has_twins)
        scratch_remove(r->s, "local/twin.node");
    haul_error error;
    if (kind == STOCK_TAR)
        rig_tar(r, "../stock.tar", files);
    else if (kind != LOOSE && !haul_pack(r->local, scratch_path(r->s, "%s", names[kind]), NULL, NULL, &error))
        fail_msg("%s", error.message);
    return names[kind];
}

/* `can_list` is false only for loose files on a server. */
static void from_every_source(rig *r, void (*check)(rig *r, bool can_list)) {
    server *web = server_start(r->s, ".");
    for (form kind = LOOSE; kind < FORMS; kind++) {
        const char *name = publish(r, kind);
        const char *const sources[] = {scratch_path(r->s, "%s", name),
                                       scratch_format(r->s, "%s/%s", server_url(web), name)};
        for (size_t i = 0; i < COUNT_OF(sources); i++) {
            node_open(r, sources[i], NULL);
            check(r, kind != LOOSE || i == 0);
        }
    }
    rig_close(r);
}

#define EVERYWHERE(test, check)           \
    static void test(void **state) {      \
        from_every_source(*state, check); \
    }

static void check_aliases(rig *r, bool can_list) {
    (void)can_list;
    const char *const cases[][3] = {{"asset:///#hero", "m.doc#Mesh0", "body"},
                                    {"dance", "m.doc#Mesh0", "body"},
                                    {"model#MeshBody", "m.doc#Mesh0", "body"},
                                    {"asset:///#title", "ui/title.node", "title unset"},
                                    {"old/title.node?k=1", "ui/title.node?k=1", "title 1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        haul_asset alias = load_ready(r, cases[i][0]);
        assert_text(r, alias, cases[i][2]);
        assert_true(same_handle(haul_target(r->store, alias), load(r, cases[i][1])));
    }
    assert_true(same_handle(load_as(r, "dance", &doc_type), load(r, "dance")));
    assert_true(same_handle(load_as(r, "asset:///#hero", &node_type), load(r, "asset:///#hero")));
    assert_text(r, rig_ready(r, load_as(r, "old/title.node", &haul_type_bytes)), "title set:k");
    assert_text(r, rig_ready(r, load_as(r, "asset:///#hero", &gpu_type)), "body");
    assert_string_equal(rig_read(r, "asset:///#title").data, "title set:k");
    assert_contains(rig_failed(r, load(r, "asset:///#herro"))->message, "\"hero\"");
    assert_contains(rig_failed(r, load(r, "gone"))->message, "gone is absent.node");
    assert_contains(rig_failed(r, load(r, "x"))->message, "y -> x -> y");
    assert_code(rig_read_error(r, "x"), HAUL_ERROR_CYCLE);
    assert_int_equal(nodes.parses, 1);
}
EVERYWHERE(aliases_and_ids_lead_to_their_targets, check_aliases)

static void check_variants(rig *r, bool can_list) {
    (void)can_list;
    haul_asset plain = load_ready(r, "ui/title.node");
    const char *const *const preferences[] = {LIST("de", "fr", "2x"), LIST("2x", "fr"), LIST("de"), LIST("fr"), NULL};
    const char *const texts[] = {"titre", "large", "title unset", "titre", "title unset"};
    haul_asset id = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        forget_events(r);
        assert_true(haul_prefer(r->store, preferences[i], NULL));
        until_text(r, plain, texts[i]);
        drain(r);
        assert_told(r, plain, "M");
        if (i)
            assert_told(r, id, "M");
        id = load_ready(r, "asset:///#title");
        assert_text(r, id, texts[i]);
        assert_int_equal(nodes.alive, 1);
    }
}
EVERYWHERE(variants_follow_the_preferences_while_running, check_variants)

static const char *texts_of(rig *r, haul_group group) {
    const char *text = "";
    assert_int_equal(haul_group_wait(r->store, group, PATIENCE_MS), HAUL_READY);
    for (size_t i = 0; haul_group_item(r->store, group, i).slot; i++)
        text = scratch_format(r->s, "%s%s;", text, text_of(r, haul_group_item(r->store, group, i)));
    return text;
}

static const haul_error *error_of(rig *r, haul_group group) {
    assert_int_equal(haul_group_wait(r->store, group, PATIENCE_MS), HAUL_FAILED);
    require(haul_group_error(r->store, group));
    return haul_group_error(r->store, group);
}

static void check_groups(rig *r, bool can_list) {
    haul_store *store = r->store;
    assert_string_equal(texts_of(r, haul_group_load_tag(store, "odd", NULL)), "odd;body;");
    assert_contains(error_of(r, haul_group_load_tag(store, "levl", NULL))->message, "\"level\"");
    assert_code(error_of(r, haul_group_load_folder(store, "..", NULL)), HAUL_ERROR_NOT_ALLOWED);
    if (!can_list) {
        assert_code(error_of(r, haul_group_load_tag(store, "level", NULL)), HAUL_ERROR_UNSUPPORTED);
        return;
    }
    assert_string_equal(texts_of(r, haul_group_load_tag(store, "level", NULL)), ";a;b;");
    assert_string_equal(texts_of(r, haul_group_load_tag(store, "none", NULL)), "");
    assert_string_equal(texts_of(r, haul_group_load_folder(store, "levels", NULL)), "a;b;c;");
    assert_code(error_of(r, haul_group_load_folder(store, "absent", NULL)), HAUL_ERROR_NOT_FOUND);
}
EVERYWHERE(tags_and_folders_load_as_groups, check_groups)

static void check_case(rig *r, bool can_list) {
    haul_asset rock = load(r, "art/rock.node");
    if (!can_list) {
        /* On Windows the test's own server ignores letter case. */
        if (!ON_WINDOWS)
            assert_code(rig_failed(r, rock), HAUL_ERROR_NOT_FOUND);
        return;
    }
    assert_text(r, rig_ready(r, rock), "rock");
    assert_true(same_handle(haul_target(r->store, rock), load(r, "Art/Rock.NODE")));
    assert_string_equal(target_of(r, load_ready(r, "M.DOC#MeshBody")), "m.doc#Mesh0");
    assert_string_equal(rig_read(r, "ART/ROCK.node").data, "rock");
    assert_text(r, load_ready(r, "TWIN.node"), "capital");
    if (!has_twins) {
        assert_text(r, load_ready(r, "Twin.node"), "capital");
        return;
    }
    const haul_error *error = rig_failed(r, load(r, "Twin.node"));
    assert_code(error, HAUL_ERROR_AMBIGUOUS);
    assert_contains(error->message, "\"twin.node\"");
    assert_contains(error->message, "\"TWIN.node\"");
}
EVERYWHERE(another_letter_case_is_an_alias, check_case)

static void a_group_never_waits_for_the_server(void **state) {
    rig *r = *state;
    server *web = server_start(r->s, ".");
    server_script(web, "*", {.silent = true, .forever = true});
    haul_store *store = node_open(r, scratch_format(r->s, "%s/%s", server_url(web), publish(r, RELEASE)), NULL);
    haul_group tag = haul_group_load_tag(store, "level", NULL), folder = haul_group_load_folder(store, "levels", NULL);
    haul_group dropped[] = {haul_group_load_tag(store, "level", NULL), haul_group_load_folder(store, "", NULL)};
    rig_until(r, server_count(web).holding);
    assert_int_equal(haul_group_wait(store, tag, 5), HAUL_LOADING);
    assert_true(haul_group_progress(store, folder).fraction == 0);
    haul_group_release(store, dropped[0]);
    haul_group_release(store, dropped[1]);
    server_release(web);
    assert_string_equal(texts_of(r, tag), ";a;b;");
    assert_string_equal(texts_of(r, folder), "a;b;c;");
    assert_int_equal(nodes.made, 3);
}

static void the_programs_alias_wins_over_the_catalogs(void **state) {
    rig *r = *state;
    publish(r, LOOSE);
    node_open(r, r->local, &(haul_options){.preferences = LIST("fr")});
    haul_asset id = load_ready(r, "asset:///#title");
    assert_text(r, id, "titre");
    haul_asset alias = alias_to(r, "old/title.node", load(r, "levels/1/a.node"));
    until_text(r, id, "a");
    assert_string_equal(rig_read(r, "asset:///#title").data, "a");
    haul_alias_remove(r->store, alias);
    until_text(r, id, "titre");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(aliases_and_ids_lead_to_their_targets), rig_tests(variants_follow_the_preferences_while_running),
        rig_tests(tags_and_folders_load_as_groups),       rig_tests(another_letter_case_is_an_alias),
        rig_tests(a_group_never_waits_for_the_server),    rig_tests(the_programs_alias_wins_over_the_catalogs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
