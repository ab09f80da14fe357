/* A malformed glTF fails with the place and the cause, and leaves the store working. */
#include "test_gltf.h"

#include <math.h>

#define MESHOPT(fields) "{'EXT_meshopt_compression':{'buffer':0," fields "}}"

/* The message must hold the cause, after the path unless the cause starts with a path of its own. */
static const struct {
    const char *path, *value, *cause;
} mistakes[] = {
    {"asset", NULL, ": is missing"},
    {"asset.version", "'1.0'", ": is 1.0"},
    {"asset.minVersion", "'2.1'", ": is 2.1"},
    {"extensionsRequired", "['KHR_draco_mesh_compression','KHR_mesh_quantization','X_y']",
     ": haul lacks KHR_draco_mesh_compression, X_y;"},
    {"scene", "1", ": 1 is out of range: \"scenes\" has 1"},
    {"nodes", "{}", ": must be an array"},
    {"nodes[1]", "3", ": must be an object"},
    {"nodes[0].name", "3", ": must be a string"},
    {"nodes[0].extensions", "[]", ": must be an object"},
    {"scenes[0].nodes[0]", "3", ": 3 is out of range"},
    {"nodes[0].children[1]", "3", ": 3 is out of range"},
    {"nodes[1].children", "[2]", ": nodes[2] is already a child of nodes[0]"},
    {"nodes[2].children", "[0]", ": nodes[0] is its own ancestor"},
    {"nodes[3]", "{'children':[3]}", ".children: nodes[3] is its own ancestor"},
    {"nodes[1].mesh", "2", ": 2 is out of range"},
    {"nodes[1].mesh", "-1", ": must be a whole number"},
    {"nodes[1].mesh", "0.5", ": must be a whole number"},
    {"nodes[1].mesh", "'0'", ": must be a whole number"},
    {"nodes[1].mesh", "4294967296", ": 4294967296 is out of range"},
    {"nodes[1].skin", "1", ": 1 is out of range"},
    {"nodes[2].camera", "2", ": 2 is out of range"},
    {"nodes[2].extensions.KHR_lights_punctual.light", "1", ": 1 is out of range"},
    {"nodes[2].extensions.EXT_mesh_gpu_instancing.attributes.TRANSLATION", "8", ": 8 is out of range"},
    {"nodes[1].weights", "[1,1]", ": has 2 numbers, and needs 1"},
    {"nodes[2].matrix", "[1]", ": has 1 numbers, and needs 16"},
    {"nodes[0].scale[1]", "'a'", ": must be a number"},
    {"buffers[0].byteLength", "177", ": is 177, but its data has only 176 bytes"},
    {"buffers[0].byteLength", "1e30", ": must be a whole number"},
    {"buffers[0].uri", "'data:application/octet-stream;base64,AA*A'", ": the data is not base64"},
    {"buffers[0].uri", "'#Mesh0'", ": names no file"},
    {"buffers[0].uri", "'absent.bin'", "absent.bin"},
    {"bufferViews[0].buffer", "1", ": 1 is out of range"},
    {"bufferViews[5].byteOffset", "113", "bufferViews[5]: ends at byte 177, but buffers[0] has 176"},
    {"bufferViews[0].byteLength", "0", ": must be at least 1"},
    {"bufferViews[0].byteStride", "260", ": must be at most 256"},
    {"bufferViews[0].byteStride", "8", "accessors[0]: its elements take 12 bytes"},
    {"bufferViews[1].extensions", MESHOPT("'byteLength':8,'count':4,'byteStride':2,'mode':'TRIANGLES'"),
     ".EXT_meshopt_compression.count: must be a multiple of 3"},
    {"bufferViews[1].extensions", MESHOPT("'byteLength':8,'count':4,'byteStride':2,'mode':'ATTRIBUTES'"),
     ".EXT_meshopt_compression.byteStride: does not suit"},
    {"bufferViews[1].extensions",
     MESHOPT("'byteLength':8,'count':2,'byteStride':4,'mode':'ATTRIBUTES','filter':'QUATERNION'"),
     ".EXT_meshopt_compression.byteStride: does not suit"},
    {"bufferViews[1].extensions", MESHOPT("'byteLength':8,'count':5,'byteStride':2,'mode':'INDICES'"),
     ".EXT_meshopt_compression.count: times byteStride"},
    {"bufferViews[1].extensions", MESHOPT("'byteLength':177,'count':4,'byteStride':2,'mode':'INDICES'"),
     ".EXT_meshopt_compression: ends at byte 177"},
    {"bufferViews[6]",
     "{'byteLength':400000000,'extensions':" MESHOPT("'byteLength':8,'count':1e8,'byteStride':4,'mode':'INDICES'") "}",
     "would take 381 MiB"},
    {"accessors[7]", "{'componentType':5126,'count':4000000000,'type':'MAT4'}", "model of its size is 64 MiB"},
    {"accessors[0].bufferView", "6", ": 6 is out of range"},
    {"accessors[0].byteOffset", "9", "accessors[0]: ends at byte 61, but bufferViews[0] has 60"},
    {"accessors[0].count", "4", "accessors[0]: ends at byte 72"},
    {"accessors[0].count", "0", ": must be from 1"},
    {"accessors[0].count", NULL, ": is missing"},
    {"accessors[0].componentType", "5124", ": 5124 is not one of"},
    {"accessors[0].type", "'VEC5'", ": \"VEC5\" is none of SCALAR, VEC2"},
    {"accessors[0].normalized", "true", ": is only for 8-bit"},
    {"accessors[0].min", "[0]", ": has 1 numbers, and needs 3"},
    {"accessors[4].sparse.count", "4", ": must be from 1 to 3"},
    {"accessors[4].sparse.count", "2", "accessors[4].sparse.indices: ends at byte 10"},
    {"accessors[4].sparse.indices.bufferView", "6", ": 6 is out of range"},
    {"accessors[4].sparse.indices.componentType", "5122", ": must be unsigned"},
    {"accessors[4].sparse.values.byteOffset", "4", "accessors[4].sparse.values: ends at byte 16"},
    {"accessors[4].sparse.values", NULL, ": is missing"},
    {"meshes[0].primitives", "[]", ": is missing or empty"},
    {"meshes[0].primitives[0].attributes", "{}", ": is empty"},
    {"meshes[0].primitives[0].attributes.NORMAL", "8", ": 8 is out of range"},
    {"meshes[0].primitives[0].attributes.NORMAL", "6", ": has 2 elements, and the others have 3"},
    {"meshes[0].primitives[0].attributes.NORMAL", "1", ": its accessor must be VEC3"},
    {"accessors[1].componentType", "5120", "attributes.JOINTS_0: its accessor must be unsigned"},
    {"meshes[0].primitives[0].targets[0].POSITION", "6", ": has 2 elements"},
    {"meshes[0].primitives[1]", "{'attributes':{'POSITION':0},'targets':[{},{}]}", ".targets: has 2"},
    {"meshes[0].primitives[0].indices", "8", ": 8 is out of range"},
    {"meshes[0].primitives[0].indices", "5", ": its accessor must be SCALAR and unsigned"},
    {"meshes[0].primitives[0].material", "2", ": 2 is out of range"},
    {"meshes[0].primitives[0].mode", "7", ": must be from 0 to 6"},
    {"meshes[0].weights", "[]", ": has 0 numbers, and needs 1"},
    {"materials[0].pbrMetallicRoughness.baseColorTexture.index", "1", ": 1 is out of range"},
    {"materials[1].extensions.KHR_materials_clearcoat.clearcoatTexture.index", "1", ": 1 is out of range"},
    {"materials[0].alphaMode", "'ADD'", ": \"ADD\" is none of"},
    {"materials[0].doubleSided", "1", ": must be true or false"},
    {"textures[0].source", "1", ": 1 is out of range"},
    {"textures[0].sampler", "1", ": 1 is out of range"},
    {"textures[0].extensions", "{'EXT_texture_webp':{'source':1}}", ".EXT_texture_webp.source: 1 is out of range"},
    {"textures[0].extensions", "{'KHR_texture_basisu':{'source':1}}", ".KHR_texture_basisu.source: 1 is out of range"},
    {"samplers[0].wrapS", "0", ": 0 is not one of"},
    {"images[0]", "{}", ": has neither"},
    {"images[0].bufferView", "6", ": 6 is out of range"},
    {"images[0].uri", "'data:image/png,abc'", ": the data is not base64"},
    {"cameras[0].perspective.yfov", NULL, ": is missing"},
    {"cameras[1].orthographic", NULL, ": is missing"},
    {"extensions.KHR_lights_punctual.lights[0].type", "'area'", ": \"area\" is none of"},
    {"skins[0].joints[0]", "3", ": 3 is out of range"},
    {"skins[0].skeleton", "3", ": 3 is out of range"},
    {"skins[0].inverseBindMatrices", "8", ": 8 is out of range"},
    {"skins[0].inverseBindMatrices", "0", ": its accessor must be MAT4"},
    {"skins[0].joints", "[0,2]", "skins[0].inverseBindMatrices: has 1 matrices for 2 joints"},
    {"animations[0].samplers[0].input", "8", ": 8 is out of range"},
    {"animations[0].samplers[0].input", "3", ": its accessor must be SCALAR floats"},
    {"animations[0].samplers[0].output", "8", ": 8 is out of range"},
    {"animations[0].samplers[0].output", "0", "channels[0].sampler: its output has 3 values, and needs 2"},
    {"animations[0].samplers[0].interpolation", "'CUBICSPLINE'", "its output has 2 values, and needs 6"},
    {"animations[0].channels[0].sampler", "1", ": 1 is out of range"},
    {"animations[0].channels[0].target.node", "3", ": 3 is out of range"},
    {"animations[0].channels[0].target.path", "'rotation'", "its output must have 4 components"},
    {"animations[1].channels[0].target.node", "2", "its output has 2 values, and needs 0"},
};

static void each_mistake_is_named_with_its_path(void **state) {
    rig *r = *state;
    open_model(r, tree_of(r, sample_json));
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *name = scratch_format(r->s, "%zu.glb", i), *cause = mistakes[i].cause;
        put_glb(r, name, sample_with(r, mistakes[i].path, mistakes[i].value));
        const char *expected = scratch_format(r->s, "%s%s", strchr(":.", *cause) ? mistakes[i].path : "", cause);
        haul_asset model = load(r, name);
        if (haul_wait(r->store, model, PATIENCE_MS) != HAUL_FAILED)
            fail_msg("no failure for %s", expected);
        assert_contains(haul_error_of(r->store, model)->message, expected);
    }
    rig_ready(r, load(r, "m.glb"));
}

static void expect_bad_data(rig *r, const sample_data *data, const char *fragment, const char *cause) {
    put(r, "m.glb", glb_of(r, text_of(r, tree_of(r, sample_json)), data, sizeof *data));
    rig_open(r, r->local, NULL);
    assert_contains(failure_of(r, scratch_format(r->s, "m.glb#%s", fragment)), cause);
    rig_ready(r, load(r, "m.glb#Mesh1/Primitive0"));
}

static void bad_data_fails_only_the_fragments_that_use_it(void **state) {
    rig *r = *state;
    sample_data data = sample_binary;
    data.indices[2] = 3;
    expect_bad_data(r, &data, "Mesh0/Primitive0", "meshes[0].primitives[0].indices: 3 is out of range");
    data.indices[3] = 3;
    expect_bad_data(r, &data, "Mesh0/Primitive0", "accessors[4].sparse.indices: 3 is out of range");
    data.vertices[2].joints[3] = 1;
    expect_bad_data(r, &data, "Node1", "nodes[1].skin: meshes[0] uses joint 1, but skins[0] has 1");
    data.times[1] = -1;
    expect_bad_data(r, &data, "Animation0", "accessors[5]: time 1 is -1");
    data.times[0] = NAN;
    expect_bad_data(r, &data, "Animation0", "accessors[5]: time 0 is nan");
}

static void a_bad_index_is_found_wherever_it_is(void **state) {
    enum { COUNT = 70 };
    rig *r = *state;
    rig_open(r, r->local, NULL);
    for (size_t size = 1; size <= 4; size *= 2) {
        json_t *model = tree_of(r, "{'asset':{'version':'2.0'},'buffers':[{'byteLength':280}],"
                                   "'bufferViews':[{'buffer':0,'byteLength':280}],"
                                   "'accessors':[{'componentType':5126,'count':100,'type':'VEC3'},"
                                   "{'bufferView':0,'count':70,'type':'SCALAR'}],"
                                   "'meshes':[{'primitives':[{'attributes':{'POSITION':0},'indices':1}]}]}");
        change(r, model, "accessors[1].componentType", size == 1 ? "5121" : size == 2 ? "5123" : "5125");
        for (size_t at = 0; at < COUNT; at++) {
            uint8_t indices[COUNT * 4] = {0};
            indices[at * size + size - 1] = 200;
            const char *name = scratch_format(r->s, "%zu-%zu.glb", size, at);
            put(r, name, glb_of(r, text_of(r, model), indices, sizeof indices));
            assert_contains(failure_of(r, name), "is out of range: there are 100 vertices");
        }
    }
}

static haul_state outcome(rig *r, const char *data, size_t size) {
    static size_t serial;
    const char *locator = scratch_format(r->s, "mem://%zu.glb", serial++);
    require(haul_write(r->store, locator, data, size, NULL));
    haul_asset model = load(r, locator);
    haul_state state = haul_wait(r->store, model, PATIENCE_MS);
    haul_release(r->store, model);
    haul_update(r->store, 0);
    require(haul_remove(r->store, locator, NULL));
    return state;
}

static void a_cut_or_damaged_file_never_does_harm(void **state) {
    rig *r = *state;
    json_t *model = change(r, sample_with(r, "images", NULL), "textures[0].source", NULL);
    blob file = glb_of(r, text_of(r, model), &sample_binary, sizeof sample_binary);
    rig_open(r, r->local, NULL);
    assert_int_equal(outcome(r, file.data, file.size), HAUL_READY);
    char *copy = scratch_alloc(r->s, file.size);
    uint64_t seed = 1;
    for (uint32_t at = 0; at < file.size; at++) {
        assert_int_equal(outcome(r, file.data, at), HAUL_FAILED);
        memcpy(copy, file.data, file.size);
        memcpy(copy + 8, &at, sizeof at); /* the header agrees with the cut */
        assert_int_equal(outcome(r, copy, at), HAUL_FAILED);
        memcpy(copy, file.data, file.size);
        copy[at] = "0123456789\xFF"[random_below(&seed, 11)];
        assert_in_range(outcome(r, copy, file.size), HAUL_READY, HAUL_FAILED);
    }
}

static void the_container_says_what_is_wrong(void **state) {
    rig *r = *state;
    blob file = glb_of(r, text_of(r, tree_of(r, sample_json)), &sample_binary, sizeof sample_binary);
    put(r, "cut.glb", (blob){file.data, 100});
    file.data[16] = 'X';
    put(r, "chunk.glb", file);
    file.data[4] = 1;
    put(r, "old.glb", file);
    rig_write(r, "syntax.gltf", "{\n  \"asset\": }");
    rig_write(r, "array.gltf", "[]");
    rig_write(r, "bare.gltf", text_of(r, tree_of(r, sample_json)));
    rig_open(r, r->local, NULL);
    assert_contains(failure_of(r, "cut.glb"), "there are 100");
    assert_contains(failure_of(r, "chunk.glb"), "JSON chunk");
    assert_contains(failure_of(r, "old.glb"), "GLB version 1");
    assert_contains(failure_of(r, "syntax.gltf"), "line 2, column 12");
    assert_contains(failure_of(r, "array.gltf"), "asset: is missing");
    assert_contains(failure_of(r, "bare.gltf"), "buffers[0]: has no uri");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(each_mistake_is_named_with_its_path), rig_test(bad_data_fails_only_the_fragments_that_use_it),
        rig_test(a_bad_index_is_found_wherever_it_is), rig_test(a_cut_or_damaged_file_never_does_harm),
        rig_test(the_container_says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
