/* Writes the robot as porter.gltf, porter.bin and its textures, into a folder that exists. */
#include "sample.h"

#include <jansson.h>

#include <math.h>
#include <stdio.h>

enum { UINT8 = 5121, UINT16 = 5123, FLOAT = 5126, KEYS = 33 };

typedef struct document {
    FILE *binary;
    json_t *views, *accessors;
} document;

static int append(json_t *array, json_t *item) {
    json_array_append_new(array, item);
    return (int)json_array_size(array) - 1;
}

/* Every size is a multiple of 4, so each view is aligned. */
static int add_view(document *to, const void *data, size_t size) {
    json_t *view = json_pack("{si,si,si}", "buffer", 0, "byteOffset", (int)ftell(to->binary), "byteLength", (int)size);
    fwrite(data, 1, size, to->binary);
    return append(to->views, view);
}

static int add_accessor(document *to, int view, size_t offset, int component, const char *type, size_t count) {
    return append(to->accessors, json_pack("{si,si,si,ss,si}", "bufferView", view, "byteOffset", (int)offset,
                                           "componentType", component, "type", type, "count", (int)count));
}

static int add_floats(document *to, const void *data, size_t size, const char *type, size_t count) {
    return add_accessor(to, add_view(to, data, size), 0, FLOAT, type, count);
}

static void set_range(document *to, int accessor, json_t *low, json_t *high) {
    json_object_update_new(json_array_get(to->accessors, (size_t)accessor),
                           json_pack("{so,so}", "min", low, "max", high));
}

static json_t *triple(point p) {
    return json_pack("[fff]", p.x, p.y, p.z);
}

static json_t *primitive_of(document *to, const surface *from, material which) {
    size_t count = from->vertex_count;
    int view = add_view(to, from->vertices, count * sizeof(vertex));
    json_object_set_new(json_array_get(to->views, (size_t)view), "byteStride", json_integer(sizeof(vertex)));
    int position = add_accessor(to, view, offsetof(vertex, position), FLOAT, "VEC3", count);
    int normal = add_accessor(to, view, offsetof(vertex, normal), FLOAT, "VEC3", count);
    int uv = add_accessor(to, view, offsetof(vertex, uv), FLOAT, "VEC2", count);
    int joints = add_accessor(to, view, offsetof(vertex, joints), UINT8, "VEC4", count);
    int weights = add_accessor(to, view, offsetof(vertex, weights), FLOAT, "VEC4", count);
    view = add_view(to, from->indices, from->index_count * sizeof(uint16_t));
    int indices = add_accessor(to, view, 0, UINT16, "SCALAR", from->index_count);

    point low = from->vertices[0].position, high = low;
    for (size_t i = 0; i < count; i++) {
        point p = from->vertices[i].position;
        low = (point){fminf(low.x, p.x), fminf(low.y, p.y), fminf(low.z, p.z)};
        high = (point){fmaxf(high.x, p.x), fmaxf(high.y, p.y), fmaxf(high.z, p.z)};
    }
    set_range(to, position, triple(low), triple(high));
    return json_pack("{s{si,si,si,si,si},si,si}", "attributes", "POSITION", position, "NORMAL", normal, "TEXCOORD_0",
                     uv, "JOINTS_0", joints, "WEIGHTS_0", weights, "indices", indices, "material", which);
}

static json_t *material_of(material which, json_t *images, json_t *textures) {
    static const struct {
        const char *name;
        point color;
        float roughness, glow;
    } looks[MATERIALS] = {{"Paint", {1, 1, 1}, 0.45F, 0}, {"Shell", {0.8F, 0.8F, 0.78F}, 0.4F, 0},
                          {"Face", {1, 1, 1}, 0.15F, 1},  {"Hose", {1, 1, 1}, 0.6F, 0},
                          {"Crate", {1, 1, 1}, 0.95F, 0}, {"Lamp", {0.1F, 0.8F, 1}, 0.2F, 1}};
    point c = looks[which].color;
    float glow = looks[which].glow;
    json_t *map = NULL;
    if (texture_name(which)) {
        int image = append(images, json_pack("{ss}", "uri", texture_name(which)));
        map = json_pack("{si}", "index", append(textures, json_pack("{si}", "source", image)));
    }
    return json_pack("{ss,s{s[ffff],so*,sf,sf},so,sO*}", "name", looks[which].name, "pbrMetallicRoughness",
                     "baseColorFactor", c.x, c.y, c.z, 1.0, "baseColorTexture", map, "metallicFactor", 0.0,
                     "roughnessFactor", looks[which].roughness, "emissiveFactor",
                     triple((point){c.x * glow, c.y * glow, c.z * glow}), "emissiveTexture", glow > 0 ? map : NULL);
}

/* The joints, by their numbers, and then the node of the mesh. */
static json_t *nodes_of_skeleton(void) {
    json_t *nodes = json_array();
    for (int i = 0; i < JOINTS; i++) {
        point at = skeleton[i].at, from = i == HIPS ? (point){0} : skeleton[skeleton[i].parent].at;
        json_t *children = NULL;
        for (int child = 0; child < JOINTS; child++)
            if (skeleton[child].parent == i)
                append(children = children ? children : json_array(), json_integer(child));
        append(nodes, json_pack("{ss,so,so*}", "name", skeleton[i].name, "translation",
                                triple((point){at.x - from.x, at.y - from.y, at.z - from.z}), "children", children));
    }
    append(nodes, json_pack("{ss,si,si}", "name", "Porter", "mesh", 0, "skin", 0));
    return nodes;
}

static json_t *skin_of_skeleton(document *to) {
    struct {
        float m[16];
    } unbind[JOINTS] = {{{0}}};
    json_t *joints = json_array();
    for (int i = 0; i < JOINTS; i++) {
        float *m = unbind[i].m;
        m[0] = m[5] = m[10] = m[15] = 1;
        m[12] = -skeleton[i].at.x, m[13] = -skeleton[i].at.y, m[14] = -skeleton[i].at.z;
        append(joints, json_integer(i));
    }
    return json_pack("{so,si}", "joints", joints, "inverseBindMatrices",
                     add_floats(to, unbind, sizeof unbind, "MAT4", JOINTS));
}

/* About x, then y, then z. */
static void quaternion_of(point turn, float out[4]) {
    float sx = sinf(turn.x / 2), sy = sinf(turn.y / 2), sz = sinf(turn.z / 2);
    float cx = cosf(turn.x / 2), cy = cosf(turn.y / 2), cz = cosf(turn.z / 2);
    out[0] = sx * cy * cz - cx * sy * sz;
    out[1] = cx * sy * cz + sx * cy * sz;
    out[2] = cx * cy * sz - sx * sy * cz;
    out[3] = cx * cy * cz + sx * sy * sz;
}

static void add_channel(json_t *animation, int node, const char *path, int times, int values) {
    int sampler =
        append(json_object_get(animation, "samplers"), json_pack("{si,si}", "input", times, "output", values));
    append(json_object_get(animation, "channels"),
           json_pack("{si,s{si,ss}}", "sampler", sampler, "target", "node", node, "path", path));
}

static json_t *animation_of(document *to, const motion *from) {
    float seconds[KEYS], rotations[JOINTS][KEYS][4];
    point hips[KEYS];
    for (int key = 0; key < KEYS; key++) {
        float part = (float)key / (KEYS - 1);
        pose p = from->at(2 * PI * part);
        seconds[key] = part * from->seconds;
        hips[key] = (point){p.shift.x, skeleton[HIPS].at.y + p.shift.y, p.shift.z};
        for (int i = 0; i < JOINTS; i++)
            quaternion_of(p.turn[i], rotations[i][key]);
    }
    int times = add_floats(to, seconds, sizeof seconds, "SCALAR", KEYS);
    set_range(to, times, json_pack("[f]", 0.0), json_pack("[f]", from->seconds));
    json_t *animation = json_pack("{ss,s[],s[]}", "name", from->name, "samplers", "channels");
    add_channel(animation, HIPS, "translation", times, add_floats(to, hips, sizeof hips, "VEC3", KEYS));
    for (int i = 0; i < JOINTS; i++)
        add_channel(animation, i, "rotation", times, add_floats(to, rotations[i], sizeof rotations[i], "VEC4", KEYS));
    return animation;
}

static json_t *describe_robot(FILE *binary) {
    static surface surfaces[MATERIALS];
    build_robot(surfaces);
    document to = {binary, json_array(), json_array()};
    json_t *primitives = json_array(), *materials = json_array(), *images = json_array(), *textures = json_array();
    for (material each = 0; each < MATERIALS; each++) {
        append(primitives, primitive_of(&to, &surfaces[each], each));
        append(materials, material_of(each, images, textures));
    }
    json_t *animations = json_array(), *skin = skin_of_skeleton(&to);
    for (int i = 0; i < MOTIONS; i++)
        append(animations, animation_of(&to, &motions[i]));
    return json_pack("{s{ss},si,s[{s[ii]}],so,s[{ss,so}],s[o],so,so,so,so,so,so,s[{ss,si}]}", "asset", "version", "2.0",
                     "scene", 0, "scenes", "nodes", HIPS, JOINTS, "nodes", nodes_of_skeleton(), "meshes", "name",
                     "Porter", "primitives", primitives, "skins", skin, "materials", materials, "textures", textures,
                     "images", images, "animations", animations, "accessors", to.accessors, "bufferViews", to.views,
                     "buffers", "uri", "porter.bin", "byteLength", (int)ftell(binary));
}

/* The path of the file that is being written. */
static char path[4096];

static const char *path_in(const char *folder, const char *name) {
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static bool write_sample(const char *folder) {
    for (material each = 0; each < MATERIALS; each++)
        if (texture_name(each) && !write_texture(each, path_in(folder, texture_name(each))))
            return false;
    FILE *binary = fopen(path_in(folder, "porter.bin"), "wb");
    if (!binary)
        return false;
    json_t *gltf = describe_robot(binary);
    bool written = !ferror(binary);
    written = fclose(binary) == 0 && written &&
              json_dump_file(gltf, path_in(folder, "porter.gltf"), JSON_INDENT(1) | JSON_REAL_PRECISION(9)) == 0;
    json_decref(gltf);
    return written;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: make_porter FOLDER\n", stderr);
        return 2;
    }
    if (write_sample(argv[1]))
        return 0;
    perror(path);
    return 1;
}
