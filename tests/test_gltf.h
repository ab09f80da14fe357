/* A small model that has one of everything, and ways to change it and write it out. */
#ifndef TESTS_GLTF_H
#define TESTS_GLTF_H

#include "support/rig.h"

#include <haul/gltf.h>

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct sample_data {
    struct {
        float position[3];
        uint8_t joints[4];
        int8_t normal[4];
    } vertices[3];         /* view 0 */
    uint16_t indices[4];   /* view 1: three of a triangle, and one of a sparse accessor */
    float displacement[3]; /* view 2 */
    float times[2];        /* view 3 */
    float moves[6];        /* view 4 */
    float bind_matrix[16]; /* view 5 */
} sample_data;

static const sample_data sample_binary = {
    {{{0, 0, 0}, {0}, {127, 0, -128}}, {{1, 0, 0}, {0}, {0, 127, 0}}, {{0, 2, 0}, {0}, {0, 0, -127}}},
    {2, 0, 1, 1},
    {7, 8, 9},
    {0, 1.5F},
    {1, 2, 3, 4, 5, 6},
    {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -3, 0, 0, 1}};

static const char sample_json[] =
    "{'asset':{'version':'2.0'},'extras':{'level':3},'buffers':[{'byteLength':176}],"
    "'bufferViews':[{'buffer':0,'byteLength':60,'byteStride':20},{'buffer':0,'byteOffset':60,'byteLength':8},"
    " {'buffer':0,'byteOffset':68,'byteLength':12},{'buffer':0,'byteOffset':80,'byteLength':8},"
    " {'buffer':0,'byteOffset':88,'byteLength':24},{'buffer':0,'byteOffset':112,'byteLength':64}],"
    "'accessors':[{'bufferView':0,'componentType':5126,'count':3,'type':'VEC3','min':[0,0,0],'max':[1,2,0]},"
    " {'bufferView':0,'byteOffset':12,'componentType':5121,'count':3,'type':'VEC4'},"
    " {'bufferView':0,'byteOffset':16,'componentType':5120,'normalized':true,'count':3,'type':'VEC3'},"
    " {'bufferView':1,'componentType':5123,'count':3,'type':'SCALAR'},"
    " {'componentType':5126,'count':3,'type':'VEC3','sparse':{'count':1,"
    "  'indices':{'bufferView':1,'byteOffset':6,'componentType':5123},'values':{'bufferView':2}}},"
    " {'bufferView':3,'componentType':5126,'count':2,'type':'SCALAR'},"
    " {'bufferView':4,'componentType':5126,'count':2,'type':'VEC3'},"
    " {'bufferView':5,'componentType':5126,'count':1,'type':'MAT4'}],"
    "'images':[{'uri':'skin.png'}],'samplers':[{'magFilter':9728,'wrapT':33071}],"
    "'textures':[{'source':0,'sampler':0}],"
    "'materials':[{'name':'Fur','alphaMode':'MASK','alphaCutoff':0.25,'doubleSided':true,'pbrMetallicRoughness':{"
    "  'baseColorFactor':[1,0.5,0,1],'roughnessFactor':0.5,'baseColorTexture':{'index':0,'extensions':{"
    "  'KHR_texture_transform':{'offset':[0.5,0],'rotation':2,'scale':[3,4],'texCoord':1}}}}},"
    " {'normalTexture':{'index':0,'scale':2},'extensions':{'KHR_materials_unlit':{},"
    "  'KHR_materials_clearcoat':{'clearcoatFactor':1,'clearcoatTexture':{'index':0,'texCoord':2}}}}],"
    "'meshes':[{'name':'Body','weights':[0.5],'primitives':[{'attributes':{'POSITION':0,'JOINTS_0':1,'NORMAL':2},"
    "  'indices':3,'material':0,'targets':[{'POSITION':4}]}]},"
    " {'primitives':[{'attributes':{'POSITION':0},'mode':0},{'attributes':{'POSITION':0},'material':1}]}],"
    "'cameras':[{'type':'perspective','perspective':{'yfov':1,'znear':0.5}},"
    " {'type':'orthographic','orthographic':{'xmag':2,'ymag':3,'znear':0,'zfar':9}}],"
    "'extensions':{'KHR_lights_punctual':{'lights':[{'name':'Lamp','type':'spot','spot':{'innerConeAngle':0.25}}]}},"
    "'skins':[{'joints':[0],'skeleton':0,'inverseBindMatrices':7}],"
    "'nodes':[{'name':'Root','children':[1,2],'translation':[1,2,3],'rotation':[0.5,0.5,0.5,0.5],'scale':[2,3,4]},"
    " {'mesh':0,'skin':0,'weights':[1],'extras':{'health':7}},"
    " {'mesh':1,'camera':0,'matrix':[1,0,0,0,0,1,0,0,0,0,1,0,5,6,7,1],'extensions':{"
    "  'KHR_lights_punctual':{'light':0},'EXT_mesh_gpu_instancing':{'attributes':{'TRANSLATION':6}}}}],"
    "'scene':0,'scenes':[{'nodes':[0]}],"
    "'animations':[{'name':'Idle','samplers':[{'input':5,'output':6,'interpolation':'STEP'}],"
    "  'channels':[{'sampler':0,'target':{'node':0,'path':'translation'}}]},"
    " {'name':'Run','samplers':[{'input':5,'output':5}],"
    "  'channels':[{'sampler':0,'target':{'node':1,'path':'weights'}}]}]}";

static inline void release_tree(void *json) {
    json_decref(json);
}

/* JSON with ' in place of ", owned by the scratch. */
static inline json_t *tree_of(rig *r, const char *text) {
    require(text != NULL);
    char *copy = scratch_format(r->s, "%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);
    require(json != NULL);
    scratch_defer(r->s, release_tree, json);
    return json;
}

/* Sets what is at a path such as "nodes[0].mesh"; an index just past the end appends. NULL removes a member. */
static inline json_t *change(rig *r, json_t *model, const char *path, const char *value) {
    char *rest, *step = strtok_r(scratch_format(r->s, "%s", path), ".[]", &rest);
    json_t *at = model;
    for (char *next; (next = strtok_r(NULL, ".[]", &rest)); step = next)
        at = json_is_array(at) ? json_array_get(at, strtoul(step, NULL, 10)) : json_object_get(at, step);
    size_t index = strtoul(step, NULL, 10);
    if (!json_is_array(at))
        require((value ? json_object_set(at, step, tree_of(r, value)) : json_object_del(at, step)) == 0);
    else if (index == json_array_size(at))
        require(json_array_append(at, tree_of(r, value)) == 0);
    else
        require(json_array_set(at, index, tree_of(r, value)) == 0);
    return model;
}

static inline json_t *sample_with(rig *r, const char *path, const char *value) {
    return change(r, tree_of(r, sample_json), path, value);
}

static inline char *text_of(rig *r, const json_t *model) {
    size_t size = json_dumpb(model, NULL, 0, JSON_COMPACT);
    char *text = scratch_alloc(r->s, size + 1);
    json_dumpb(model, text, size, JSON_COMPACT);
    return text;
}

static inline blob glb_of(rig *r, const char *text, const void *binary, size_t binary_size) {
    size_t text_size = (strlen(text) + 3) / 4 * 4, size = 28 + text_size + binary_size;
    char *file = scratch_alloc(r->s, size + 1);
    const uint32_t head[] = {0x46546C67, 2, (uint32_t)size, (uint32_t)text_size, 0x4E4F534A};
    const uint32_t binary_head[] = {(uint32_t)binary_size, 0x004E4942};
    memcpy(file, head, sizeof head);
    memcpy(file + sizeof head, scratch_format(r->s, "%s   ", text), text_size);
    memcpy(file + sizeof head + text_size, binary_head, sizeof binary_head);
    memcpy(file + size - binary_size, binary, binary_size);
    return (blob){file, size};
}

static inline uint8_t *put_big_endian(uint8_t *at, uint32_t value) {
    for (int shift = 24; shift >= 0; shift -= 8)
        *at++ = (uint8_t)(value >> shift);
    return at;
}

static inline uint8_t *put_png_chunk(uint8_t *at, const void *type_and_body, uint32_t size) {
    at = memcpy(put_big_endian(at, size - 4), type_and_body, size);
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < (size_t)size * 8; bit++)
        crc = crc >> 1 ^ ((crc ^ (uint32_t)at[bit / 8] >> bit % 8) & 1 ? 0xEDB88320 : 0);
    return put_big_endian(at + size, ~crc);
}

/* One grey pixel. */
static inline blob png_of(rig *r, uint8_t grey) {
    const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
    uint8_t *file = memcpy(scratch_alloc(r->s, 128), signature, sizeof signature);
    uint8_t pixels[17] = {'I', 'D', 'A', 'T', 0x78, 1, 1, 2, 0, 0xFD, 0xFF, 0, grey};
    put_big_endian(pixels + 13, (grey + 2U) << 16 | (grey + 1U));
    uint8_t *end = put_png_chunk(file + sizeof signature, "IHDR\0\0\0\1\0\0\0\1\x08\0\0\0\0", 17);
    end = put_png_chunk(put_png_chunk(end, pixels, sizeof pixels), "IEND", 4);
    return (blob){(char *)file, (size_t)(end - file)};
}

static inline void put(rig *r, const char *name, blob bytes) {
    scratch_write(r->s, scratch_format(r->s, "local/%s", name), bytes.data, bytes.size);
}

static inline void put_glb(rig *r, const char *name, const json_t *model) {
    put(r, name, glb_of(r, text_of(r, model), &sample_binary, sizeof sample_binary));
}

/* Writes `model` as m.glb, beside its image, and opens the store. */
static inline void open_model(rig *r, const json_t *model) {
    put_glb(r, "m.glb", model);
    put(r, "skin.png", png_of(r, 10));
    rig_open(r, r->local, NULL);
}

static inline haul_asset load(rig *r, const char *locator) {
    return haul_load(r->store, locator, NULL);
}

static inline const void *value_of(rig *r, haul_asset asset, const haul_type *type) {
    const void *value = haul_get(r->store, rig_ready(r, asset), type);
    require(value != NULL);
    return value;
}

#define GET(kind, asset) ((const haul_gltf_##kind *)value_of(r, asset, &haul_type_gltf_##kind))

static inline int grey_of(rig *r, haul_asset image) {
    return ((const haul_image *)value_of(r, image, &haul_type_image))->pixels[0];
}

static inline const char *failure_of(rig *r, const char *locator) {
    return rig_failed(r, load(r, locator))->message;
}

static inline bool same_asset(rig *r, haul_asset a, haul_asset b) {
    return same_handle(haul_target(r->store, rig_ready(r, a)), haul_target(r->store, rig_ready(r, b)));
}

#endif
