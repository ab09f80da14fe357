/* What a program sees of a model's JSON, however that is spelt. */
#include "test_gltf.h"

static void put_text(rig *r, const char *text) {
    char *copy = scratch_format(r->s, "%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    put(r, "m.glb", glb_of(r, copy, &sample_binary, sizeof sample_binary));
    put(r, "skin.png", png_of(r, 10));
    rig_open(r, r->local, NULL);
}

static void expect_json(rig *r, const json_t *found, const char *expected) {
    assert_string_equal(text_of(r, found), text_of(r, tree_of(r, expected)));
}

static void extras_and_the_whole_document_are_janssons_values(void **state) {
    static const char extras[] = "{'z':[1,-2.5,1.0,true,false,null,[],{},[[{'':'\\u00e9\\n'}]]],'a':''}";
    rig *r = *state;
    json_t *sample = sample_with(r, "meshes[0].primitives[0].extras", extras);
    change(r, sample, "cameras[0].extras", "'text'");
    change(r, sample, "animations[0].channels[0].target.extensions", "{'X_y':{'n':1}}");
    open_model(r, sample);
    expect_json(r, GET(primitive, load(r, "m.glb#Mesh0/Primitive0"))->item.extras, extras);
    assert_string_equal(json_string_value(GET(camera, load(r, "m.glb#Camera0"))->item.extras), "text");
    expect_json(r, GET(animation, load(r, "m.glb#Animation0"))->channels[0].target_extensions, "{'X_y':{'n':1}}");
    assert_null(GET(node, load(r, "m.glb#Node0"))->item.extras);
    const haul_gltf *model = value_of(r, load(r, "m.glb"), &haul_type_gltf);
    assert_string_equal(text_of(r, model->json), text_of(r, sample));
    assert_ptr_equal(model->extensions, json_object_get(model->json, "extensions"));
}

static void each_fragment_has_its_own_extras(void **state) {
    static const struct {
        const char *path, *fragment;
        const haul_type *type;
    } items[] = {{"scenes[0]", "Scene0", &haul_type_gltf_scene},
                 {"nodes[2]", "Node2", &haul_type_gltf_node},
                 {"meshes[1]", "Mesh1", &haul_type_gltf_mesh},
                 {"meshes[1].primitives[1]", "Mesh1/Primitive1", &haul_type_gltf_primitive},
                 {"materials[1]", "Material1", &haul_type_gltf_material},
                 {"textures[0]", "Texture0", &haul_type_gltf_texture},
                 {"animations[1]", "Animation1", &haul_type_gltf_animation},
                 {"skins[0]", "Skin0", &haul_type_gltf_skin},
                 {"cameras[1]", "Camera1", &haul_type_gltf_camera}};
    rig *r = *state;
    json_t *sample = tree_of(r, sample_json);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        change(r, sample, scratch_format(r->s, "%s.extras", items[i].path), scratch_format(r->s, "[%zu]", i));
        change(r, sample, scratch_format(r->s, "%s.extensions", items[i].path), scratch_format(r->s, "{'X':%zu}", i));
    }
    change(r, sample, "nodes[0].extras", "null");
    for (int with_whole = 0; with_whole < 2; with_whole++) {
        open_model(r, sample);
        haul_asset whole = with_whole ? rig_ready(r, load(r, "m.glb")) : (haul_asset){0};
        const haul_gltf_item *found[COUNT_OF(items)];
        for (size_t i = 0; i < COUNT_OF(items); i++)
            found[i] = value_of(r, load(r, scratch_format(r->s, "m.glb#%s", items[i].fragment)), items[i].type);
        assert_null(GET(material, load(r, "m.glb#DefaultMaterial"))->item.extras);
        assert_null(GET(node, load(r, "m.glb#Node0"))->item.extras);
        if (with_whole) {
            const haul_gltf *model = value_of(r, whole, &haul_type_gltf);
            assert_ptr_equal(found[0]->extras,
                             json_object_get(json_array_get(json_object_get(model->json, "scenes"), 0), "extras"));
            haul_release(r->store, whole);
            haul_update(r->store, 0);
        }
        for (size_t i = 0; i < COUNT_OF(items); i++) {
            expect_json(r, found[i]->extras, scratch_format(r->s, "[%zu]", i));
            expect_json(r, found[i]->extensions, scratch_format(r->s, "{'X':%zu}", i));
        }
    }
}

static void only_an_integer_past_64_bits_becomes_a_real(void **state) {
    rig *r = *state;
    put_text(r, "{'asset':{'version':'2.0'},'nodes':[{'extras':[18446744073709551615,9007199254740993]}]}");
    expect_json(r, GET(node, load(r, "m.glb#Node0"))->item.extras, "[18446744073709551615.0,9007199254740993]");
}

static void escapes_and_repeated_keys_mean_what_they_do_in_jansson(void **state) {
    rig *r = *state;
    put_text(r, "{'asset':{'version':'1.0','version':'2.0'},"
                "'buffers':[{'byteLength':3,'uri':'data:a\\/b;base64,\\/\\/8H'}],"
                "'bufferViews':[{'buffer':0,'byteLength':3}],"
                "'accessors':[{'bufferView':0,'componentType':5121,'count':1,'type':'VEC\\u0033'}],"
                "'images':[{'uri':'.\\/skin.png'}],"
                "'meshes':[{'n\\u0061me':'\\ud83e\\udd8a','primitives':[{'attributes':"
                "{'POSITION':9,'NORMAL':0,'P\\u004fSITION':0}}]}]}");
    const haul_gltf_attributes *found = &GET(primitive, load(r, "m.glb#Mesh\xF0\x9F\xA6\x8A/Primitive0"))->attributes;
    assert_int_equal(found->count, 2);
    assert_string_equal(found->items[0].name, "POSITION");
    assert_memory_equal(found->items[0].accessor.data, "\xFF\xFF\x07", 3);
    assert_int_equal(grey_of(r, load(r, "m.glb#Image0")), 10);
}

static void extras_may_be_as_deep_as_jansson_allows(void **state) {
    enum { DEPTH = 2047 };
    rig *r = *state;
    char *opened = memset(scratch_alloc(r->s, DEPTH + 1), '[', DEPTH);
    char *closed = memset(scratch_alloc(r->s, DEPTH + 1), ']', DEPTH);
    put_text(r, scratch_format(r->s, "{'asset':{'version':'2.0'},'extras':%s%s}", opened, closed));
    const haul_gltf *model = value_of(r, load(r, "m.glb"), &haul_type_gltf);
    assert_string_equal(text_of(r, model->extras), scratch_format(r->s, "%s%s", opened, closed));
    put_text(r, scratch_format(r->s, "{'asset':{'version':'2.0'},'extras':%s1%s}", opened, closed));
    assert_contains(failure_of(r, "m.glb"), "its JSON is wrong at line 1, column 2084: it is nested too deeply");
}

static void an_object_may_have_very_many_keys(void **state) {
    enum { COUNT = 200000 };
    rig *r = *state;
    json_t *sample = tree_of(r, sample_json), *attributes = json_object();
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "_%06d", i);
        json_object_set_new(attributes, name, json_integer(0));
    }
    json_array_append_new(json_object_get(sample, "meshes"),
                          json_pack("{s[{so}]}", "primitives", "attributes", attributes));
    open_model(r, sample);
    assert_int_equal(GET(primitive, load(r, "m.glb#Mesh2/Primitive0"))->attributes.count, COUNT);
}

static void names_may_differ_only_in_case(void **state) {
    enum { LETTERS = 16, COUNT = 1 << LETTERS };
    rig *r = *state;
    json_t *model = tree_of(r, "{'asset':{'version':'2.0'},'nodes':[]}");
    for (int i = 0; i < COUNT; i++) {
        char name[LETTERS + 1] = "";
        for (int at = 0; at < LETTERS; at++)
            name[at] = "aA"[i >> at & 1];
        json_array_append_new(json_object_get(model, "nodes"), json_pack("{ss}", "name", name));
    }
    open_model(r, model);
    assert_int_equal(GET(node, load(r, "m.glb#NodeAaAaaaaaaaaaaaaa"))->item.index, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(extras_and_the_whole_document_are_janssons_values),
        rig_tests(each_fragment_has_its_own_extras),
        rig_test(only_an_integer_past_64_bits_becomes_a_real),
        rig_test(escapes_and_repeated_keys_mean_what_they_do_in_jansson),
        rig_test(extras_may_be_as_deep_as_jansson_allows),
        rig_test(an_object_may_have_very_many_keys),
        rig_test(names_may_differ_only_in_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
