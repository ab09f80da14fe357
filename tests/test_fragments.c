/* Fragments, their aliases, and types that only the content tells. */
#include "support/node.h"

#include <string.h>

static const char model[] = "DOC\nMesh0=MeshBody body\nMesh1=MeshTwin left\nMesh2=MeshTwin=Mesh0 right\n"
                            "!Image0=ImageSkin=a#b skin\n!Scene0= dep:#MeshBody dep:#Image0";

static void an_external_is_read_and_parsed_once(void **state) {
    rig *r = *state;
    for (const char *const *name = LIST("m.doc", "sniffed"); *name; name++) {
        rig_write(r, *name, model);
        rig_close(r);
        mock_file *file = mock_watch(&r->mock, *name);
        node_open(r, MOCK_SOURCE, NULL);
        haul_asset whole = load(r, *name), mesh = load(r, scratch_format(r->s, "%s#Mesh0", *name));
        haul_asset scene = load(r, scratch_format(r->s, "%s#Scene0", *name));
        assert_text(r, rig_ready(r, whole), "DOC");
        assert_text(r, rig_ready(r, mesh), "body");
        assert_true(same_handle(haul_target(r->store, dependency_of(r, rig_ready(r, scene), 0)), mesh));
        drain(r);
        assert_text(r, load_ready(r, scratch_format(r->s, "%s#Mesh1", *name)), "left");
        assert_int_equal(file->reads, 1);
        assert_int_equal(nodes.parses, 1);
        assert_told(r, whole, "R");
        assert_told(r, mesh, "R");
    }
}

static void a_late_fragment_of_a_sniffed_file_reads_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "sniffed", model);
    mock_file *file = mock_watch(&r->mock, "sniffed");
    node_open(r, MOCK_SOURCE, NULL);
    load_ready(r, "sniffed");
    assert_text(r, load_ready(r, "sniffed#Mesh0"), "body");
    assert_int_equal(file->reads, 1);
}

static void a_sniffed_type_makes_an_alias_and_reads_once(void **state) {
    rig *r = *state;
    rig_write(r, "get/7", "NODE seven");
    rig_write(r, "get/8", model);
    rig_write(r, "get/9", "nine");
    mock_file *files[] = {mock_watch(&r->mock, "get/7"), mock_watch(&r->mock, "get/8"), mock_watch(&r->mock, "get/9")};
    haul_store *store = node_open(r, MOCK_SOURCE, NULL);
    const haul_type *const types[] = {&node_type, &doc_type, &haul_type_bytes};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        haul_asset sniffed = load_ready(r, files[i]->name);
        drain(r);
        assert_ptr_equal(haul_origin_of(store, sniffed).type, types[i]);
        assert_true(same_handle(haul_target(store, sniffed), rig_ready(r, load_as(r, files[i]->name, types[i]))));
        assert_int_equal(files[i]->reads, 1);
    }
    assert_int_equal(nodes.made + nodes.parses, 2);
}

static void a_sniffed_file_reloads_also_as_another_type(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "file", "NODE one");
    haul_asset file = load_ready(r, "mem://file");
    for (const char *const *text = LIST("NODE two", "DOC three", "DOC four", "bytes", "NODE five"); *text; text++) {
        forget_events(r);
        put(r, "file", *text);
        until_text(r, file, *text);
        drain(r);
        assert_told(r, file, "M");
    }
}

static void costly_fragments_are_made_on_demand_and_freed_on_their_own(void **state) {
    rig *r = *state;
    rig_write(r, "m.doc", model);
    haul_store *store = node_open(r, r->local, NULL);
    haul_asset mesh = load_ready(r, "m.doc#Mesh0");
    assert_int_equal(nodes.made, 0);
    haul_asset named = load(r, "m.doc#a%23b"), typed = load_as(r, "m.doc#Image0", &node_type);
    assert_string_equal(target_of(r, rig_ready(r, named)), "m.doc#Image0");
    assert_true(same_handle(haul_target(store, rig_ready(r, typed)), haul_target(store, named)));
    assert_int_equal(nodes.made, 1);
    assert_int_equal(haul_list_assets(store, NULL, 0), 2);
    assert_int_equal(haul_list_aliases(store, NULL, 0), 2);
    haul_release(store, named);
    haul_release(store, typed);
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 0);
    assert_text(r, load_ready(r, "m.doc#ImageSkin"), "skin");
    assert_text(r, mesh, "body");
    assert_int_equal(nodes.parses, 1);
}

static void a_requested_type_decides_the_document_of_a_fragment(void **state) {
    rig *r = *state;
    rig_write(r, "m.json", model);
    haul_store *store = node_open(r, r->local, NULL);
    haul_asset scene = rig_ready(r, load_as(r, "m.json#Scene0", &doc_type));
    haul_asset mesh = rig_ready(r, load_as(r, "m.json#Mesh0", &doc_type));
    assert_text(r, mesh, "body");
    assert_true(same_handle(haul_target(store, dependency_of(r, scene, 0)), mesh));
    assert_int_equal(nodes.parses, 1);
}

static void progress_counts_the_bytes_of_a_document_once(void **state) {
    rig *r = *state;
    rig_write(r, "m.doc", model);
    mock_file *file = mock_watch(&r->mock, "m.doc");
    file->hold_at = 10;
    haul_store *store = node_open(r, MOCK_SOURCE, NULL);
    haul_group group = haul_group_load(store, LIST("m.doc", "m.doc#Mesh0"), 2, NULL);
    rig_until(r, haul_group_progress(store, group).bytes_done == 10);
    file->hold_at = SIZE_MAX;
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    assert_int_equal(haul_group_progress(store, group).bytes_done, strlen(model));
}

static void each_fault_has_an_error_of_its_own(void **state) {
    rig *r = *state;
    rig_write(r, "m.doc", model);
    rig_write(r, "bad.doc", "fail");
    rig_write(r, "a.node", "a");
    rig_write(r, "loop.doc", "!A= dep:#B\n!B= dep:#A");
    node_open(r, r->local, NULL);
    const haul_error *error = rig_failed(r, load(r, "m.doc#MeshBoddy"));
    assert_code(error, HAUL_ERROR_NOT_FOUND);
    assert_contains(error->message, "Mesh0, MeshBody, Mesh1");
    assert_contains(error->message, "Image0");
    assert_code(rig_failed(r, load_as(r, "m.doc#MeshBody", &doc_type)), HAUL_ERROR_WRONG_TYPE);
    assert_code(rig_failed(r, load(r, "bad.doc#Mesh0")), HAUL_ERROR_DECODE);
    error = rig_failed(r, load(r, "m.doc#MeshTwin"));
    assert_code(error, HAUL_ERROR_AMBIGUOUS);
    assert_contains(error->message, "Mesh1");
    assert_contains(error->message, "Mesh2");
    assert_contains(rig_failed(r, load(r, "a.node#Mesh0"))->message, "no Fragments");
    rig_write(r, "sniffed", "NODE fail");
    assert_string_equal(rig_failed(r, load(r, "sniffed"))->message, "sniffed: it was told to fail");
    assert_code(rig_failed(r, load(r, "absent.doc#Mesh0")), HAUL_ERROR_NOT_FOUND);
    assert_code(rig_failed(r, load(r, "loop.doc#A")), HAUL_ERROR_CYCLE);

    rig_write(r, "bad.doc", model);
    assert_text(r, load_ready(r, "bad.doc#Mesh0"), "body");
}

static void fragments_are_listed_with_their_aliases(void **state) {
    rig *r = *state;
    rig_write(r, "m.doc", model);
    haul_store *store = node_open(r, r->local, NULL);
    for (const char *const *name = LIST("m.doc", "m.doc#ImageSkin", "m.doc#Absent", "M.doc#Absent"); *name; name++) {
        haul_asset asset = load(r, *name);
        haul_wait(store, asset, PATIENCE_MS);
        const char *text = "";
        haul_fragment fragment;
        for (size_t i = 0; haul_fragment_at(store, asset, i, &fragment); i++)
            text = scratch_format(r->s, "%s%s%s", text, fragment.alias_of ? "=" : " ", fragment.name);
        assert_string_equal(text, " Mesh0=MeshBody Mesh1=MeshTwin Mesh2=MeshTwin Image0=ImageSkin=a#b Scene0");
    }
}

static void names_are_bound_again_on_every_reload(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "m.doc", "A0=Idle idle\nA1=Run run");
    haul_asset run = load_ready(r, "mem://m.doc#Run"), second = load_ready(r, "mem://m.doc#A1");
    haul_asset dance = alias_to(r, "dance", run);
    forget_events(r);
    put(r, "m.doc", "A0=Run run2\nA1=Idle idle2");
    for (double until = rig_now_ms() + PATIENCE_MS; strcmp(text_of(r, dance), "run2") != 0; haul_update(r->store, 1)) {
        assert_text(r, dance, "run");
        require(rig_now_ms() < until);
    }
    until_text(r, second, "idle2");
    drain(r);
    assert_string_equal(target_of(r, dance), "mem://m.doc#A0");
    assert_told(r, run, "M");
    assert_told(r, dance, "M");
    assert_int_equal(nodes.parses, 2);
}

static void a_fragment_that_goes_keeps_its_value_and_one_that_comes_is_found(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "m.doc", "A0=Run run");
    haul_asset run = load_ready(r, "mem://m.doc#Run"), walk = load(r, "mem://m.doc#Walk");
    rig_failed(r, walk);
    forget_events(r);
    put(r, "m.doc", "A0=Walk walk");
    until_text(r, walk, "walk");
    rig_until(r, haul_error_of(store, run));
    drain(r);
    assert_told(r, run, "F");
    assert_text(r, run, "run");
    put(r, "m.doc", "A0=Walk walk2");
    until_text(r, walk, "walk2");
    drain(r);
    assert_text(r, run, "run");

    forget_events(r);
    put(r, "m.doc", "fail");
    rig_until(r, haul_error_of(store, walk));
    assert_told(r, walk, "F");
    assert_text(r, walk, "walk2");
    put(r, "m.doc", "A0=Walk walk3\nA1=Run run3");
    until_text(r, run, "run3");
    until_text(r, walk, "walk3");
    assert_null(haul_error_of(store, run));
}

static void a_texture_changes_without_its_document_being_parsed_again(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "m.doc", "!Scene= dep:#M0 dep:#M1\n!M0= dep:#Image\n!M1= dep:#Image\n!Image= to:t.node");
    put(r, "t.node", "red");
    haul_asset scene = load_ready(r, "mem://m.doc#Scene"), image = load(r, "mem://m.doc#Image");
    assert_string_equal(target_of(r, image), "mem://t.node");
    forget_events(r);
    put(r, "t.node", "green");
    until_text(r, image, "green");
    drain(r);
    assert_told(r, image, "M");
    assert_told(r, dependency_of(r, scene, 0), "D");
    assert_told(r, dependency_of(r, scene, 1), "D");
    assert_told(r, scene, "D");
    assert_int_equal(nodes.parses, 1);
}

static void a_document_that_needs_a_file_follows_it(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "m.doc", "Mesh0= bytes:m.bin");
    haul_asset mesh = load(r, "mem://m.doc#Mesh0");
    assert_contains(rig_failed(r, mesh)->message, "mem://m.doc needs mem://m.bin");
    for (const char *const *text = LIST("one", "two", "three"); *text; text++) {
        put(r, "m.bin", *text);
        until_text(r, mesh, *text);
        drain(r);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(an_external_is_read_and_parsed_once),
        rig_tests(a_late_fragment_of_a_sniffed_file_reads_nothing),
        rig_tests(a_sniffed_type_makes_an_alias_and_reads_once),
        rig_tests(a_sniffed_file_reloads_also_as_another_type),
        rig_tests(costly_fragments_are_made_on_demand_and_freed_on_their_own),
        rig_tests(a_requested_type_decides_the_document_of_a_fragment),
        rig_tests(progress_counts_the_bytes_of_a_document_once),
        rig_tests(each_fault_has_an_error_of_its_own),
        rig_tests(fragments_are_listed_with_their_aliases),
        rig_tests(names_are_bound_again_on_every_reload),
        rig_tests(a_fragment_that_goes_keeps_its_value_and_one_that_comes_is_found),
        rig_tests(a_texture_changes_without_its_document_being_parsed_again),
        rig_tests(a_document_that_needs_a_file_follows_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
