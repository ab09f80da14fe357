/* Public sample models against values that were worked out independently. */
#include "test_gltf.h"

#include "support/process.h"
#include "support/server.h"

#include <haul/locator.h>
#include <haul/pack.h>

#define MODELS HAUL_SHARED_DIR "/formats/gltf"

typedef struct suite {
    rig *r;
    const char *name, *locator;
    const json_t *expected;
    const char *fallback; /* the same model without its compression, or NULL */
    const char *sums;     /* for sha256sum, which checks them all at the end */
    size_t sum_count;
} suite;

static void expect_number(const suite *t, const json_t *expected, size_t found, size_t if_null, const char *what) {
    size_t wanted = json_is_integer(expected) ? (size_t)json_integer_value(expected) : if_null;
    if (found != wanted)
        fail_msg("%s: %s is %zu, not %zu", t->name, what, found, wanted);
}

static void expect_field(const suite *t, const json_t *object, const char *key, size_t found, size_t if_null) {
    expect_number(t, json_object_get(object, key), found, if_null, key);
}

static void expect_hash(suite *t, const json_t *hash, const void *data, size_t size) {
    if (!json_is_string(hash))
        return;
    const char *file = scratch_format(t->r->s, "sums/%s/%zu", t->name, t->sum_count++);
    scratch_write(t->r->s, file, data, size);
    t->sums = scratch_format(t->r->s, "%s%s  %s\n", t->sums, json_string_value(hash), file);
}

static const haul_gltf_primitive *primitive_of(rig *r, const char *model, const json_t *expected) {
    return GET(primitive, load(r, scratch_format(r->s, "%s#Mesh%lld/Primitive%lld", model,
                                                 json_integer_value(json_object_get(expected, "mesh")),
                                                 json_integer_value(json_object_get(expected, "primitive")))));
}

/* For a model whose compression is optional, the expected hashes are those of its fallback buffer. */
static const char *write_fallback(const suite *t, const haul_gltf *model) {
    rig *r = t->r;
    if (!strstr(text_of(r, json_object_get(t->expected, "extensions_used")), "meshopt") ||
        strstr(text_of(r, json_object_get(t->expected, "extensions_required")), "meshopt"))
        return NULL;
    json_t *plain = tree_of(r, text_of(r, model->json)), *one;
    size_t i;
    json_array_foreach(json_object_get(plain, "bufferViews"), i, one) {
        json_object_del(one, "extensions");
    }
    json_array_foreach(json_object_get(plain, "buffers"), i, one) {
        const char *uri = json_string_value(json_object_get(one, "uri"));
        char locator[HAUL_LOCATOR_MAX];
        require(haul_locator_resolve(t->locator, uri, locator, sizeof locator, NULL));
        blob bytes = rig_read(r, locator);
        require(haul_write(r->store, scratch_format(r->s, "mem://%s", uri), bytes.data, bytes.size, NULL));
    }
    const char *text = text_of(r, plain), *locator = "mem://fallback.gltf";
    require(haul_write(r->store, locator, text, strlen(text), NULL));
    return locator;
}

/* meshopt keeps each triangle and its winding, but may start it at another corner. */
static void turn_triangles_like(const haul_gltf_accessor *original, uint32_t *indices) {
    for (size_t i = 0; i + 3 <= original->count; i += 3) {
        uint32_t first = 0, *corners = indices + i;
        haul_gltf_read_uints(original, i, 1, &first);
        for (int turn = 0; turn < 2 && corners[0] != first; turn++)
            memcpy(corners, (uint32_t[]){corners[1], corners[2], corners[0]}, 3 * sizeof *corners);
    }
}

static void check_geometry(suite *t, const json_t *expected, const haul_gltf_primitive *primitive) {
    const haul_gltf_accessor *stored = haul_gltf_find(&primitive->attributes, "POSITION");
    require(stored != NULL);
    expect_field(t, expected, "position_component_type", stored->component, 0);
    assert_int_equal(stored->normalized, json_is_true(json_object_get(expected, "position_normalized")));
    haul_gltf_accessor raw = *stored;
    raw.normalized = false;
    float *positions = scratch_alloc(t->r->s, raw.count * 3 * sizeof *positions);
    haul_gltf_read_floats(&raw, 0, raw.count, positions);
    expect_hash(t, json_object_get(expected, "positions_f32le_sha256"), positions, raw.count * 3 * sizeof *positions);
    for (size_t axis = 0; axis < 3; axis++) { /* compressed models have bounds, but no hash */
        float least = positions[axis], most = least;
        for (size_t i = axis; i < raw.count * 3; i += 3) {
            least = positions[i] < least ? positions[i] : least;
            most = positions[i] > most ? positions[i] : most;
        }
        assert_float_equal(least, json_number_value(json_array_get(json_object_get(expected, "position_min"), axis)),
                           1e-3);
        assert_float_equal(most, json_number_value(json_array_get(json_object_get(expected, "position_max"), axis)),
                           1e-3);
    }
    uint32_t *indices = scratch_alloc(t->r->s, (primitive->indices.count + 1) * sizeof *indices);
    size_t count = haul_gltf_read_uints(&primitive->indices, 0, SIZE_MAX, indices);
    if (t->fallback)
        turn_triangles_like(&primitive_of(t->r, t->fallback, expected)->indices, indices);
    expect_hash(t, json_object_get(expected, "indices_u32le_sha256"), indices, count * sizeof *indices);
}

static void check_primitive(suite *t, const json_t *expected) {
    const haul_gltf_primitive *primitive = primitive_of(t->r, t->locator, expected);
    expect_field(t, expected, "mode", primitive->mode, 0);
    expect_field(t, expected, "material", primitive->material, HAUL_GLTF_NONE);
    expect_field(t, expected, "morph_targets", primitive->target_count, 0);
    expect_field(t, expected, "vertex_count", primitive->vertex_count, 0);
    expect_field(t, expected, "index_count", primitive->indices.count, 0);
    const json_t *names = json_object_get(expected, "attributes");
    assert_int_equal(primitive->attributes.count, json_array_size(names));
    for (size_t i = 0; i < json_array_size(names); i++)
        assert_non_null(haul_gltf_find(&primitive->attributes, json_string_value(json_array_get(names, i))));
    check_geometry(t, expected, primitive);
}

static void check_names(suite *t, const char *key, const char *prefix, const haul_asset *items, size_t count) {
    rig *r = t->r;
    expect_field(t, json_object_get(t->expected, "counts"), key, count, SIZE_MAX);
    const json_t *names = json_object_get(json_object_get(t->expected, "names"), key);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name || !*name)
            continue;
        size_t sharers = 0;
        for (size_t k = 0; k < count; k++)
            sharers += (size_t)json_equal(json_array_get(names, i), json_array_get(names, k));
        char escaped[HAUL_LOCATOR_MAX];
        require(haul_locator_escape((haul_span){name, strlen(name)}, escaped, sizeof escaped, NULL));
        const char *colon = name[strspn(name, "0123456789")] ? "" : ":";
        haul_asset named = load(r, scratch_format(r->s, "%s#%s%s%s", t->locator, prefix, colon, escaped));
        if (sharers > 1)
            assert_code(rig_failed(r, named), HAUL_ERROR_AMBIGUOUS);
        else
            assert_true(same_asset(r, named, items[i]));
    }
}

static void check_model(suite *t, const haul_gltf *model) {
    rig *r = t->r;
    t->fallback = write_fallback(t, model);
    check_names(t, "scenes", "Scene", model->scenes, model->scene_count);
    check_names(t, "nodes", "Node", model->nodes, model->node_count);
    check_names(t, "meshes", "Mesh", model->meshes, model->mesh_count);
    check_names(t, "materials", "Material", model->materials, model->material_count);
    check_names(t, "textures", "Texture", model->textures, model->texture_count);
    check_names(t, "images", "Image", model->images, model->image_count);
    check_names(t, "animations", "Animation", model->animations, model->animation_count);
    check_names(t, "skins", "Skin", model->skins, model->skin_count);
    check_names(t, "cameras", "Camera", model->cameras, model->camera_count);
    check_names(t, "lights", "Light", model->lights, model->light_count);
    expect_field(t, json_object_get(t->expected, "counts"), "primitives", model->primitive_count, SIZE_MAX);
    bool has_scene = !same_handle(model->scene, (haul_asset){0});
    expect_field(t, t->expected, "default_scene", has_scene ? GET(scene, model->scene)->item.index : SIZE_MAX,
                 SIZE_MAX);
    for (size_t i = 0; i < model->primitive_count; i++)
        check_primitive(t, json_array_get(json_object_get(t->expected, "primitives"), i));
    for (size_t i = 0; i < model->image_count; i++) {
        const haul_image *image = value_of(r, model->images[i], &haul_type_image);
        expect_field(t, json_array_get(json_object_get(t->expected, "images"), i), "width", image->width, 0);
        expect_field(t, json_array_get(json_object_get(t->expected, "images"), i), "height", image->height, 0);
    }
    for (size_t i = 0; i < model->animation_count; i++)
        expect_number(t, json_array_get(json_object_get(t->expected, "animation_channels"), i),
                      GET(animation, model->animations[i])->channel_count, 0, "a count of channels");
    for (size_t i = 0; i < model->skin_count; i++)
        expect_number(t, json_array_get(json_object_get(t->expected, "skin_joints"), i),
                      GET(skin, model->skins[i])->joint_count, 0, "a count of joints");
}

static void check_models(rig *r, const char *source) {
    json_t *all = json_load_file(MODELS "/expected.json", 0, NULL);
    scratch_defer(r->s, release_tree, all);
    rig_open(r, source, NULL);
    suite t = {r, .sums = ""};
    for (void *next = json_object_iter(all); next; next = json_object_iter_next(all, next)) {
        char locator[HAUL_LOCATOR_MAX];
        t.name = json_object_iter_key(next);
        t.expected = json_object_iter_value(next);
        require(haul_locator_escape((haul_span){t.name, strlen(t.name)}, locator, sizeof locator, NULL));
        t.locator = locator;
        if (strstr(text_of(r, json_object_get(t.expected, "extensions_required")), "draco"))
            assert_contains(failure_of(r, locator), "KHR_draco_mesh_compression");
        else
            check_model(&t, value_of(r, load(r, locator), &haul_type_gltf));
    }
    rig_close(r);
    assert_true(t.sum_count > json_object_size(all));
    process_result check = process_run(r->s, ARGV("sha256sum", "--check", "--quiet", "--strict"),
                                       &(process_options){.input = t.sums, .input_size = strlen(t.sums)});
    assert_string_equal(check.out.data, "");
    assert_int_equal(check.status, 0);
}

static rig *with_models(void **state) {
    rig *r = *state;
    if (!scratch_exists(r->s, MODELS "/expected.json"))
        skip();
    return r;
}

static void loose_models_match(void **state) {
    check_models(with_models(state), MODELS);
}

static void bundled_models_match(void **state) {
    rig *r = with_models(state);
    const char *release = scratch_path(r->s, "release");
    assert_true(haul_pack(MODELS, release, NULL, NULL, NULL));
    check_models(r, release);
}

static void served_models_match(void **state) {
    rig *r = with_models(state);
    process_must(r->s, ARGV("cp", "-R", "--no-preserve=mode", scratch_format(r->s, "%s", MODELS), "www"), NULL);
    check_models(r, server_url(server_start(r->s, "www")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(loose_models_match),
        rig_test_in(bundled_models_match, workers),
        rig_test_in(served_models_match, workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
