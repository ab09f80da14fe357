/* A glTF in a store: its names, its references to other files, and what happens when they change. */
#include "test_gltf.h"

#include "loaders/builtin.h"
#include "support/server.h"

static atomic_int parses;

static const void *load_and_count(haul_loading *loading) {
    parses += !loading->state;
    return haul__gltf_loader.load(loading);
}

static void count_parses(rig *r) {
    haul_loader loader = haul__gltf_loader;
    loader.load = load_and_count;
    parses = 0;
    assert_true(haul_add_loader(r->store, &loader, NULL));
}

static void put_gltf(rig *r, const char *name, json_t *model, const char *buffer_uri) {
    rig_write(r, name, text_of(r, change(r, model, "buffers[0].uri", scratch_format(r->s, "'%s'", buffer_uri))));
}

static void put_binary(rig *r, const char *name, const sample_data *data) {
    put(r, name, (blob){(char *)data, sizeof *data});
}

typedef struct events {
    haul_event all[512];
    size_t count;
} events;

/* Takes what is new, and counts among all that were taken. A null `asset` matches any. */
static size_t count_events(rig *r, events *seen, haul_event_kind kind, haul_asset asset) {
    while (haul_next_event(r->store, &seen->all[seen->count]))
        require(++seen->count < COUNT_OF(seen->all));
    size_t count = 0;
    for (const haul_event *event = seen->all; event < seen->all + seen->count; event++)
        count += event->kind == kind && (same_handle(asset, (haul_asset){0}) || same_handle(event->asset, asset));
    return count;
}

static void names_are_aliases_and_never_hide_an_index(void **state) {
    rig *r = *state;
    json_t *model = sample_with(r, "animations[0].name", "'1'");
    change(r, model, "animations[1].name", "':1'");
    change(r, model, "meshes[1].name", "'0/Primitive0'");
    change(r, model, "nodes[1].name", "'50% #a?'");
    change(r, model, "materials[1].name", "'Fur'");
    open_model(r, model);
    static const char *const pairs[][2] = {{"MeshBody/Primitive0", "Mesh0/Primitive0"},
                                           {"MeshBody", "Mesh0"},
                                           {"Animation:1", "Animation0"},
                                           {"Animation::1", "Animation1"},
                                           {"Mesh:0/Primitive0", "Mesh1"},
                                           {"Mesh:0/Primitive0/Primitive1", "Mesh1/Primitive1"},
                                           {"Node50%25 %23a%3F", "Node1"},
                                           {"LightLamp", "Light0"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_true(same_asset(r, load(r, scratch_format(r->s, "m.glb#%s", pairs[i][0])),
                               load(r, scratch_format(r->s, "m.glb#%s", pairs[i][1]))));
    assert_int_equal(GET(animation, load(r, "m.glb#Animation1"))->item.index, 1);
    const haul_error *shared = rig_failed(r, load(r, "m.glb#MaterialFur"));
    assert_code(shared, HAUL_ERROR_AMBIGUOUS);
    assert_contains(shared->message, "Material0");
    assert_contains(shared->message, "Material1");
}

static void a_model_asked_for_by_type_may_have_any_extension(void **state) {
    rig *r = *state;
    put_glb(r, "m.json", tree_of(r, sample_json));
    open_model(r, tree_of(r, sample_json));
    haul_asset whole = haul_load(r->store, "m.json", &(haul_load_options){.type = &haul_type_gltf});
    assert_string_equal(GET(mesh, ((const haul_gltf *)value_of(r, whole, &haul_type_gltf))->meshes[0])->item.name,
                        "Body");
}

static void three_mistakes_give_three_errors(void **state) {
    rig *r = *state;
    rig_write(r, "bad.glb", "glTF, but not really");
    open_model(r, tree_of(r, sample_json));
    const haul_error *missing = rig_failed(r, load(r, "m.glb#Mesh9"));
    assert_code(missing, HAUL_ERROR_NOT_FOUND);
    assert_contains(missing->message, "Mesh0");
    haul_load_options as_image = {.type = &haul_type_image};
    assert_code(rig_failed(r, haul_load(r->store, "m.glb#Mesh0", &as_image)), HAUL_ERROR_WRONG_TYPE);
    assert_code(rig_failed(r, load(r, "bad.glb#Mesh0")), HAUL_ERROR_DECODE);
}

static void a_model_is_read_once_and_parsed_once(void **state) {
    rig *r = *state;
    put_gltf(r, "m.gltf", tree_of(r, sample_json), "m.bin");
    put_binary(r, "m.bin", &sample_binary);
    put(r, "skin.png", png_of(r, 10));
    mock_file *text = mock_watch(&r->mock, "m.gltf"), *binary = mock_watch(&r->mock, "m.bin");
    rig_open(r, MOCK_SOURCE, NULL);
    count_parses(r);
    haul_asset first[] = {load(r, "m.gltf"), load(r, "m.gltf#Mesh0"), load(r, "m.gltf#Animation0")};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        rig_ready(r, first[i]);
    haul_release(r->store, first[0]);
    haul_update(r->store, 0);
    rig_ready(r, load(r, "m.gltf#Mesh1"));
    haul_update(r->store, 0);
    assert_int_equal(text->reads, 1);
    assert_int_equal(binary->reads, 1);
    assert_int_equal(parses, 1);
    assert_int_equal(count_events(r, &(events){0}, HAUL_EVENT_MODIFIED, (haul_asset){0}), 0);
}

static void references_are_spelled_as_locators_are(void **state) {
    rig *r = *state;
    static const char *const files[] = {"a b.png", "a%20b.png", "a+b.png", "F#.png", "../up.png"};
    static const struct {
        const char *uri;
        int file;
    } uses[] = {{"a b.png", 0}, {"a%20b.png", 0}, {"a%2520b.png", 1},
                {"a+b.png", 2}, {"F%23.png", 3},  {"../up.png", 4}};
    json_t *model = tree_of(r, sample_json);
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        change(r, model, scratch_format(r->s, "images[%zu]", i), scratch_format(r->s, "{'uri':'%s'}", uses[i].uri));
    put_gltf(r, "c#/m.gltf", model, "5%.bin");
    put_binary(r, "c#/5%.bin", &sample_binary);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        put(r, scratch_format(r->s, "c#/%s", files[i]), png_of(r, (uint8_t)i));
    rig_open(r, r->local, NULL);
    const haul_gltf *whole = value_of(r, load(r, "c%23/m.gltf"), &haul_type_gltf);
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        assert_int_equal(grey_of(r, whole->images[i]), uses[i].file);
}

static void references_cannot_leave_the_tree(void **state) {
    rig *r = *state;
    server *elsewhere = server_start(r->s, "outside");
    blob png = png_of(r, 1);
    const char *path = scratch_write(r->s, "outside/file", png.data, png.size);
    const char *uris[] = {"../outside/file", "%2E%2E/outside/file", "..\\\\outside\\\\file",
                          scratch_locator(r->s, path), scratch_format(r->s, "%s/file", server_url(elsewhere))};
    for (size_t i = 0; i < COUNT_OF(uris); i++) {
        put_gltf(r, "m.gltf", tree_of(r, sample_json), uris[i]);
        open_model(r, sample_with(r, "images[0].uri", scratch_format(r->s, "'%s'", uris[i])));
        assert_code(rig_failed(r, load(r, "m.gltf#Mesh0/Primitive0")), HAUL_ERROR_NOT_ALLOWED);
        assert_code(rig_failed(r, load(r, "m.glb#Image0")), HAUL_ERROR_NOT_ALLOWED);
    }
    assert_int_equal(server_count(elsewhere).requests, 0);
}

static void over_http_the_query_arrives_and_the_content_tells_the_type(void **state) {
    rig *r = *state;
    json_t *model = sample_with(r, "images[0].uri", "'/skin.png'");
    put(r, "skin.png", png_of(r, 10));
    put_glb(r, "m.glb", model);
    put_glb(r, "get/7", model);
    change(r, model, "buffers[0].uri", "'m.bin'");
    const char *decoy = "\"note\":\"asset\",\"x\":{\"asset\":{\"version\":\"1.0\"},\"y\":\"\\\"}\"}";
    rig_write(r, "get/8", scratch_format(r->s, " {%s, %s", decoy, text_of(r, model) + 1));
    rig_write(r, "get/9", scratch_format(r->s, "{%s,\"asset\":{\"version\":\"1.1\"}}", decoy));
    put_binary(r, "get/m.bin", &sample_binary);
    server *web = server_start(r->s, "local");
    rig_open(r, server_url(web), NULL);
    assert_string_equal(GET(mesh, load(r, "m.glb?sig=a.b/c%2F#Mesh0"))->item.name, "Body");
    assert_int_equal(server_requests(web, "m.glb"), 1);
    assert_string_equal(server_request(web, "m.glb", 0).target, "/m.glb?sig=a.b/c%2F");
    value_of(r, load(r, "/get/7"), &haul_type_gltf);
    assert_string_equal(GET(mesh, load(r, "/get/8#Mesh0"))->item.name, "Body");
    assert_null(haul_get(r->store, rig_ready(r, load(r, "/get/9")), &haul_type_gltf));
    rig_close(r);
}

/* Enough nodes and names that the load takes many blocks. */
static void each_allocation_may_fail(void **state) {
    rig *r = *state;
    json_t *model = tree_of(r, sample_json);
    for (size_t i = 3; i < 40; i++)
        change(r, model, scratch_format(r->s, "nodes[%zu]", i), scratch_format(r->s, "{'name':'n%zu','mesh':0}", i));
    put_gltf(r, "m.gltf", model, "m.bin");
    put_binary(r, "m.bin", &sample_binary);
    put(r, "skin.png", png_of(r, 10));
    size_t allocation = 0;
    do {
        rig_open(r, r->local, NULL);
        r->heap.refused = false;
        r->heap.fail_at = r->heap.calls + ++allocation;
        haul_asset whole = load(r, "m.gltf");
        haul_state ending = haul_wait(r->store, whole, PATIENCE_MS);
        assert_true(ending == HAUL_READY || r->heap.refused);
        if (ending == HAUL_FAILED)
            assert_contains(haul_error_of(r->store, whole)->message, "memory");
        else if (!same_handle(whole, (haul_asset){0}))
            assert_int_equal(ending, HAUL_READY);
        r->heap.fail_at = 0;
        rig_close(r);
        assert_int_equal(r->heap.blocks, 0);
    } while (r->heap.refused);
    assert_true(allocation > 40);
}

static void open_watching(rig *r) {
    put_gltf(r, "m.gltf", tree_of(r, sample_json), "m.bin");
    put_binary(r, "m.bin", &sample_binary);
    put(r, "skin.png", png_of(r, 10));
    rig_open(r, r->local, &(haul_options){.watch = true});
    count_parses(r);
}

static void a_name_follows_its_animation_to_another_index(void **state) {
    rig *r = *state;
    open_watching(r);
    haul_asset run = load(r, "m.gltf#AnimationRun");
    assert_int_equal(GET(animation, run)->item.index, 1);
    json_t *model = tree_of(r, sample_json), *animations = json_object_get(model, "animations");
    json_array_append(animations, json_array_get(animations, 0));
    json_array_remove(animations, 0);
    put_gltf(r, "m.gltf", model, "m.bin");
    events seen = {0};
    rig_until(r, count_events(r, &seen, HAUL_EVENT_MODIFIED, run) > 0);
    assert_string_equal(GET(animation, run)->item.name, "Run");
    assert_int_equal(GET(animation, run)->item.index, 0);
}

static void a_changed_texture_is_announced_without_another_parse(void **state) {
    rig *r = *state;
    open_watching(r);
    haul_asset told[] = {load(r, "m.gltf#Scene0"), load(r, "m.gltf#Material0"), load(r, "m.gltf#Material1")};
    rig_ready(r, told[0]);
    haul_asset image = GET(texture, GET(material, told[1])->base_color_map.texture)->image;
    put(r, "skin.png", png_of(r, 20));
    events seen = {0};
    rig_until(r, count_events(r, &seen, HAUL_EVENT_MODIFIED, image) > 0);
    assert_int_equal(grey_of(r, image), 20);
    for (size_t i = 0; i < COUNT_OF(told); i++) {
        assert_int_equal(count_events(r, &seen, HAUL_EVENT_DEPENDENCY_MODIFIED, told[i]), 1);
        assert_int_equal(count_events(r, &seen, HAUL_EVENT_MODIFIED, told[i]), 0);
    }
    assert_int_equal(parses, 1);
}

static void a_changed_buffer_reaches_what_was_made_from_it(void **state) {
    rig *r = *state;
    open_watching(r);
    haul_asset idle = rig_ready(r, load(r, "m.gltf#AnimationIdle"));
    sample_data longer = sample_binary;
    longer.times[1] = 4;
    put_binary(r, "m.bin", &longer);
    events seen = {0};
    rig_until(r, count_events(r, &seen, HAUL_EVENT_MODIFIED, idle) > 0);
    assert_true(GET(animation, idle)->duration == 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(names_are_aliases_and_never_hide_an_index),
        rig_test(a_model_asked_for_by_type_may_have_any_extension),
        rig_test(three_mistakes_give_three_errors),
        rig_tests(a_model_is_read_once_and_parsed_once),
        rig_test(references_are_spelled_as_locators_are),
        rig_test(references_cannot_leave_the_tree),
        rig_tests(over_http_the_query_arrives_and_the_content_tells_the_type),
        rig_test(each_allocation_may_fail),
        rig_tests(a_name_follows_its_animation_to_another_index),
        rig_tests(a_changed_texture_is_announced_without_another_parse),
        rig_tests(a_changed_buffer_reaches_what_was_made_from_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
