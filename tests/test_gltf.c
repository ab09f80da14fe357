/* The values that the glTF loader gives. */
#include "test_gltf.h"

#include "support/process.h"

#include <math.h>
#include <meshoptimizer.h>

#define FLOATS(...) (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float)

static void expect_numbers(const float *found, const float *expected, size_t count) {
    require(found != NULL);
    for (size_t i = 0; i < count; i++)
        if (found[i] != expected[i])
            fail_msg("number %zu is %g, not %g", i, found[i], expected[i]);
}

static void expect_floats(const haul_gltf_accessor *accessor, const float *expected, size_t count) {
    require(accessor != NULL && accessor->count * accessor->rows * accessor->columns == count && count <= 16);
    float found[16];
    assert_int_equal(haul_gltf_read_floats(accessor, 0, SIZE_MAX, found), accessor->count);
    expect_numbers(found, expected, count);
}

static void primitives_use_their_data_in_place(void **state) {
    rig *r = *state;
    open_model(r, tree_of(r, sample_json));
    const haul_gltf_primitive *body = GET(primitive, load(r, "m.glb#Mesh0/Primitive0"));
    const haul_gltf_accessor *positions = haul_gltf_find(&body->attributes, "POSITION");
    assert_int_equal(body->mode, HAUL_GLTF_TRIANGLES);
    assert_int_equal(body->vertex_count, 3);
    expect_floats(positions, FLOATS(0, 0, 0, 1, 0, 0, 0, 2, 0));
    expect_numbers(positions->max, FLOATS(1, 2, 0));
    assert_int_equal(positions->stride, 20);
    assert_ptr_equal(body->indices.data, positions->data + offsetof(sample_data, indices));
    expect_floats(haul_gltf_find(&body->attributes, "NORMAL"), FLOATS(1, 0, -1, 0, 1, 0, 0, 0, -1));
    assert_null(haul_gltf_find(&body->attributes, "COLOR_0"));
    assert_int_equal(body->target_count, 1);
    expect_floats(haul_gltf_find(&body->targets[0], "POSITION"), FLOATS(0, 0, 0, 7, 8, 9, 0, 0, 0));

    uint32_t indices[3] = {9, 9, 9};
    assert_int_equal(haul_gltf_read_uints(&body->indices, 1, 5, indices), 2);
    assert_memory_equal(indices, ((uint32_t[]){0, 1, 9}), sizeof indices);
    assert_int_equal(haul_gltf_read_uints(&body->indices, 3, 1, indices), 0);
    assert_int_equal(haul_gltf_read_uints(positions, 0, 1, indices), 0);

    const haul_gltf_primitive *points = GET(primitive, load(r, "m.glb#Mesh1/Primitive0"));
    assert_int_equal(points->mode, HAUL_GLTF_POINTS);
    assert_int_equal(points->indices.count, 0);
    assert_ptr_equal(points->attributes.items[0].accessor.data, positions->data);
}

static void every_component_is_read_as_floats(void **state) {
    (void)state;
    const uint16_t shorts[] = {0, 32767, 32768, 65535};
    haul_gltf_accessor accessor = {(const uint8_t *)shorts, 4, 2, HAUL_GLTF_INT16, 1, .columns = 1};
    expect_floats(&accessor, FLOATS(0, 32767, -32768, -1));
    accessor.normalized = true;
    expect_floats(&accessor, FLOATS(0, 1, -1, -1.0F / 32767));
    accessor.component = HAUL_GLTF_UINT16;
    expect_floats(&accessor, FLOATS(0, 32767.0F / 65535, 32768.0F / 65535, 1));
    accessor.component = HAUL_GLTF_UINT8;
    expect_floats(&accessor, FLOATS(0, 1, 0, 1));
    accessor = (haul_gltf_accessor){(const uint8_t *)(uint32_t[]){70000}, 1, 4, HAUL_GLTF_UINT32, 1, .columns = 1};
    expect_floats(&accessor, FLOATS(70000));
    accessor = (haul_gltf_accessor){(uint8_t[]){1, 2, 0, 0, 3, 4, 0, 0}, 1, 8, HAUL_GLTF_UINT8, 2, .columns = 2};
    expect_floats(&accessor, FLOATS(1, 2, 3, 4));
}

static void unaligned_data_is_copied_and_sparse_values_replace_it(void **state) {
    rig *r = *state;
    json_t *model = sample_with(r, "buffers[0].byteLength", "177");
    char shifted[180] = {0};
    memcpy(shifted + 1, &sample_binary, sizeof sample_binary);
    for (size_t i = 0; i < 6; i++) {
        json_t *view = json_array_get(json_object_get(model, "bufferViews"), i);
        json_object_set_new(view, "byteOffset",
                            json_integer(json_integer_value(json_object_get(view, "byteOffset")) + 1));
    }
    put(r, "m.glb", glb_of(r, text_of(r, change(r, model, "accessors[4].bufferView", "0")), shifted, sizeof shifted));
    rig_open(r, r->local, NULL);
    const haul_gltf_primitive *body = GET(primitive, load(r, "m.glb#Mesh0/Primitive0"));
    expect_floats(&body->attributes.items[0].accessor, FLOATS(0, 0, 0, 1, 0, 0, 0, 2, 0));
    assert_int_equal((uintptr_t)body->attributes.items[0].accessor.data % 4, 0);
    assert_int_equal((uintptr_t)body->indices.data % 2, 0);
    expect_floats(&body->targets[0].items[0].accessor, FLOATS(0, 0, 0, 7, 8, 9, 0, 2, 0));
}

static void materials_have_their_maps_and_defaults(void **state) {
    rig *r = *state;
    open_model(r, sample_with(r, "extensionsRequired", "['KHR_materials_clearcoat','KHR_texture_transform']"));
    const haul_gltf_material *fur = GET(material, GET(mesh, load(r, "m.glb#Mesh0"))->materials[0]);
    assert_string_equal(fur->item.name, "Fur");
    expect_numbers(fur->base_color, FLOATS(1, 0.5F, 0, 1));
    assert_true(fur->metallic == 1 && fur->roughness == 0.5F && fur->alpha_cutoff == 0.25F);
    assert_true(fur->alpha == HAUL_GLTF_MASK && fur->double_sided && !fur->unlit);
    const haul_gltf_map *map = &fur->base_color_map;
    assert_true(map->texcoord == 1 && map->rotation == 2 && map->offset[0] == 0.5F && map->scale[1] == 4);
    assert_true(same_handle(fur->normal_map.texture, (haul_asset){0}));
    const haul_gltf_texture *texture = GET(texture, map->texture);
    assert_true(texture->sampler.mag_filter == 9728 && texture->sampler.min_filter == 0);
    assert_true(texture->sampler.wrap_s == 10497 && texture->sampler.wrap_t == 33071);
    assert_int_equal(grey_of(r, texture->image), 10);
    assert_true(same_asset(r, texture->image, load(r, "skin.png")));

    const haul_gltf_mesh *other = GET(mesh, load(r, "m.glb#Mesh1"));
    const haul_gltf_material *plain = GET(material, other->materials[0]), *coated = GET(material, other->materials[1]);
    assert_true(same_handle(other->materials[0], load(r, "m.glb#DefaultMaterial")));
    expect_numbers(plain->base_color, FLOATS(1, 1, 1, 1));
    assert_true(plain->alpha == HAUL_GLTF_OPAQUE && plain->roughness == 1 && plain->emissive_strength == 1);
    assert_true(coated->unlit && coated->normal_map.strength == 2 && coated->extension_map_count == 1);
    assert_string_equal(coated->extension_maps[0].name, "clearcoatTexture");
    assert_int_equal(coated->extension_maps[0].map.texcoord, 2);
    assert_true(same_asset(r, coated->extension_maps[0].map.texture, map->texture));
    assert_non_null(json_object_get(coated->item.extensions, "KHR_materials_clearcoat"));
}

/* The skin's joint is the parent of the node that uses it. */
static void a_scene_leads_to_everything_and_a_skin_is_no_cycle(void **state) {
    rig *r = *state;
    open_model(r, tree_of(r, sample_json));
    const haul_gltf *model = value_of(r, load(r, "m.glb"), &haul_type_gltf);
    assert_true(model->node_count == 3 && model->primitive_count == 3 && model->light_count == 1);
    assert_int_equal(json_integer_value(json_object_get(model->extras, "level")), 3);
    const haul_gltf_node *root = GET(node, GET(scene, model->scene)->nodes[0]);
    assert_true(root->parent == HAUL_GLTF_NONE && root->child_count == 2 && !root->has_matrix);
    expect_numbers(root->matrix, FLOATS(0, 2, 0, 0, 0, 0, 3, 0, 4, 0, 0, 0, 1, 2, 3, 1));

    const haul_gltf_node *body = GET(node, root->children[0]), *prop = GET(node, root->children[1]);
    assert_true(body->parent == 0 && body->item.index == 1 && body->weight_count == 1 && body->weights[0] == 1);
    assert_int_equal(json_integer_value(json_object_get(body->item.extras, "health")), 7);
    expect_numbers(GET(mesh, body->mesh)->weights, FLOATS(0.5F));
    const haul_gltf_skin *skin = GET(skin, body->skin);
    assert_true(skin->joint_count == 1 && skin->joints[0] == 0 && skin->skeleton == 0);
    expect_floats(&skin->inverse_bind_matrices, sample_binary.bind_matrix, 16);

    assert_true(prop->has_matrix && prop->matrix[13] == 6);
    expect_floats(haul_gltf_find(&prop->instances, "TRANSLATION"), sample_binary.moves, 6);
    const haul_gltf_camera *eye = GET(camera, prop->camera), *plan = GET(camera, model->cameras[1]);
    assert_true(!eye->orthographic && eye->yfov == 1 && eye->znear == 0.5F && isinf(eye->zfar));
    assert_true(plan->orthographic && plan->xmag == 2 && plan->ymag == 3 && plan->zfar == 9);
    const haul_gltf_light *lamp = GET(light, prop->light);
    assert_true(lamp->kind == HAUL_GLTF_SPOT && lamp->inner_cone_angle == 0.25F && isinf(lamp->range));

    const haul_gltf_animation *idle = GET(animation, model->animations[0]);
    assert_true(idle->channel_count == 1 && idle->duration == 1.5F);
    assert_true(idle->channels[0].path == HAUL_GLTF_TRANSLATION && idle->channels[0].interpolation == HAUL_GLTF_STEP);
    expect_floats(&idle->channels[0].values, sample_binary.moves, 6);
    const haul_gltf_channel *run = GET(animation, model->animations[1])->channels;
    assert_true(run->node == 1 && run->path == HAUL_GLTF_WEIGHTS && run->interpolation == HAUL_GLTF_LINEAR);
}

static const char *data_uri(rig *r, const void *data, size_t size) {
    process_options input = {.input = data, .input_size = size};
    return scratch_format(r->s, "'data:application/octet-stream;base64,%s'",
                          process_must(r->s, ARGV("base64", "-w0"), &input).out.data);
}

static void data_uris_and_a_bom_are_read(void **state) {
    rig *r = *state;
    blob png = png_of(r, 77);
    for (size_t extra = 0; extra < 3; extra++) { /* each length of padding */
        json_t *model = sample_with(r, "buffers[0].uri", data_uri(r, &sample_binary, sizeof sample_binary));
        change(r, model, "images[0].uri", data_uri(r, png.data, png.size + extra));
        rig_write(r, "m.gltf",
                  scratch_format(r->s, "\xEF\xBB\xBF{\"id\":18446744073709551615,%s", text_of(r, model) + 1));
        rig_open(r, r->local, NULL);
        expect_floats(&GET(skin, load(r, "m.gltf#Skin0"))->inverse_bind_matrices, sample_binary.bind_matrix, 16);
        assert_int_equal(grey_of(r, load(r, "m.gltf#Image0")), 77);
    }
}

/* Image 1 is no image, so whatever decodes it fails. */
static void only_the_images_that_are_needed_are_decoded(void **state) {
    rig *r = *state;
    json_t *model = sample_with(r, "images[1]", "{'bufferView':5,'mimeType':'image/png'}");
    change(r, model, "textures[1]", "{'source':1,'extensions':{'EXT_texture_webp':{'source':0}}}");
    change(r, model, "textures[2]", "{'source':0,'extensions':{'KHR_texture_basisu':{'source':1}}}");
    change(r, model, "textures[0]", "{'extensions':{'KHR_texture_basisu':{'source':1}}}");
    open_model(r, model);
    rig_ready(r, load(r, "m.glb#Mesh0/Primitive0"));
    assert_int_equal(grey_of(r, GET(texture, load(r, "m.glb#Texture1"))->image), 10);
    assert_int_equal(grey_of(r, GET(texture, load(r, "m.glb#Texture2"))->image), 10);
    assert_contains(failure_of(r, "m.glb#Mesh0"), "Image1");
}

static void meshopt_views_are_decoded_once_and_checked(void **state) {
    rig *r = *state;
    uint8_t packed[2048] = {0};
    float filtered[9];
    meshopt_encodeFilterExp(filtered, 3, 12, 20, (const float[]){0, 0, 0, 1, 0, 0, 0, 2, 0});
    size_t vertex_size = meshopt_encodeVertexBuffer(packed, 1024, filtered, 3, 12);
    size_t triangle_size = meshopt_encodeIndexBuffer(packed + 1024, 512, (const unsigned[]){0, 1, 2}, 3);
    size_t sequence_size = meshopt_encodeIndexSequence(packed + 1536, 512, (const unsigned[]){2, 0}, 2);
#define VIEW "{'buffer':1,'byteLength':%d,'extensions':{'EXT_meshopt_compression':{'buffer':0,'byteLength':%zu,%s}}}"
    json_t *model = tree_of(
        r, scratch_format(r->s,
                          "{'asset':{'version':'2.0'},'extensionsRequired':['EXT_meshopt_compression'],"
                          "'buffers':[{'byteLength':2048},{'byteLength':36,'uri':'never-read.bin'}],"
                          "'bufferViews':[" VIEW "," VIEW "," VIEW "],"
                          "'accessors':[{'bufferView':0,'componentType':5126,'count':3,'type':'VEC3'},"
                          "{'bufferView':1,'componentType':5123,'count':3,'type':'SCALAR'},"
                          "{'bufferView':2,'componentType':5125,'count':2,'type':'SCALAR'}],"
                          "'meshes':[{'primitives':[{'attributes':{'POSITION':0},'indices':1},"
                          "{'attributes':{'POSITION':0},'indices':2,'mode':1}]}]}",
                          36, vertex_size, "'count':3,'byteStride':12,'mode':'ATTRIBUTES','filter':'EXPONENTIAL'", 6,
                          triangle_size, "'byteOffset':1024,'count':3,'byteStride':2,'mode':'TRIANGLES'", 8,
                          sequence_size, "'byteOffset':1536,'count':2,'byteStride':4,'mode':'INDICES'"));
    put(r, "m.glb", glb_of(r, text_of(r, model), packed, sizeof packed));
    packed[0] = 0;
    put(r, "bad.glb", glb_of(r, text_of(r, model), packed, sizeof packed));
    rig_open(r, r->local, NULL);
    const haul_gltf_primitive *triangle = GET(primitive, load(r, "m.glb#Mesh0/Primitive0"));
    const haul_gltf_primitive *line = GET(primitive, load(r, "m.glb#Mesh0/Primitive1"));
    expect_floats(&triangle->attributes.items[0].accessor, FLOATS(0, 0, 0, 1, 0, 0, 0, 2, 0));
    expect_floats(&triangle->indices, FLOATS(0, 1, 2));
    expect_floats(&line->indices, FLOATS(2, 0));
    assert_ptr_equal(line->attributes.items[0].accessor.data, triangle->attributes.items[0].accessor.data);
    assert_contains(failure_of(r, "bad.glb#Mesh0"), "bufferViews[0]: its EXT_meshopt_compression data is corrupt");
}

static void a_very_deep_tree_loads(void **state) {
    enum { DEPTH = 50000 };
    rig *r = *state;
    json_t *model = tree_of(r, "{'asset':{'version':'2.0'},'scenes':[{'nodes':[0]}],'nodes':[]}");
    for (int i = 1; i <= DEPTH; i++)
        json_array_append_new(json_object_get(model, "nodes"),
                              i < DEPTH ? json_pack("{s[i]}", "children", i) : json_object());
    open_model(r, model);
    haul_asset scene = load(r, "m.glb#Scene0");
    const haul_gltf_node *node = GET(node, GET(scene, scene)->nodes[0]);
    while (node->child_count)
        node = GET(node, node->children[0]);
    assert_int_equal(node->item.index, DEPTH - 1);
    haul_release(r->store, scene);
    haul_update(r->store, 0);
    assert_int_equal(haul_list_assets(r->store, NULL, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(primitives_use_their_data_in_place),
        cmocka_unit_test(every_component_is_read_as_floats),
        rig_test(unaligned_data_is_copied_and_sparse_values_replace_it),
        rig_test(materials_have_their_maps_and_defaults),
        rig_tests(a_scene_leads_to_everything_and_a_skin_is_no_cycle),
        rig_test(data_uris_and_a_bom_are_read),
        rig_test(only_the_images_that_are_needed_are_decoded),
        rig_tests(meshopt_views_are_decoded_once_and_checked),
        rig_test(a_very_deep_tree_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
