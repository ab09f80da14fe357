/* The files that a glTF names, and which of its Fragments lead to each image. It judges nothing: whatever is malformed
 * is passed over here, and refused by the loader. */
#include "pack/finding.h"

#include "base/error.h"
#include "base/little_endian.h"
#include "base/names.h"

#include <haul/gltf.h>
#include <haul/image.h>

#include <jansson.h>
#include <stdio.h>

enum {
    GLB_JSON_LENGTH = 12,
    GLB_JSON = 20,
    /* Each Fragment is traced on its own, so very many that share very much could take quadratic time. */
    STEPS_PER_BYTE = 4
};

typedef enum kind { SCENE, IMAGE, TEXTURE, MATERIAL, MESH, NODE, KINDS } kind;

/* In the order in which Fragments get the room that a list has for them. */
static const struct {
    const char *key, *prefix;
} kinds[KINDS] = {{"scenes", "Scene"},       {"images", "Image"}, {"textures", "Texture"},
                  {"materials", "Material"}, {"meshes", "Mesh"},  {"nodes", "Node"}};

typedef struct item {
    kind kind;
    size_t index;
} item;

typedef struct tracer {
    haul_finding *finding;
    const haul_allocator *allocator;
    json_t *arrays[KINDS];
    size_t *seen_in[KINDS], trace;
    haul__buffer pending; /* of item */
    uint64_t steps_left;
    bool is_exhausted;
} tracer;

static json_t *extension_of(const json_t *object, const char *name) {
    return json_object_get(json_object_get(object, "extensions"), name);
}

static const char *file_of(const json_t *object) {
    const char *uri = json_string_value(json_object_get(object, "uri"));
    return uri && !haul__starts_like(uri, "data:") ? uri : NULL;
}

static size_t index_of(const json_t *number) {
    double value = json_is_number(number) ? json_number_value(number) : -1;
    return value >= 0 && value < UINT32_MAX ? (size_t)value : SIZE_MAX;
}

static void reach(tracer *self, kind which, size_t index) {
    self->steps_left -= self->steps_left != 0;
    if (index >= json_array_size(self->arrays[which]) || self->seen_in[which][index] == self->trace)
        return;
    self->seen_in[which][index] = self->trace;
    self->is_exhausted |= !haul__buffer_append(self->allocator, &self->pending, &(item){which, index}, sizeof(item));
}

/* Each element is an index, or with `key` holds one. */
static void reach_each(tracer *self, kind which, const json_t *array, const char *key) {
    for (size_t i = 0; i < json_array_size(array); i++)
        reach(self, which, index_of(key ? json_object_get(json_array_get(array, i), key) : json_array_get(array, i)));
}

static void reach_maps(tracer *self, json_t *owner) {
    for (void *at = json_object_iter(owner); at; at = json_object_iter_next(owner, at))
        reach(self, TEXTURE,
              haul__ends_like(json_object_iter_key(at), "Texture")
                  ? index_of(json_object_get(json_object_iter_value(at), "index"))
                  : SIZE_MAX);
}

static void follow_material(tracer *self, json_t *material) {
    json_t *extensions = json_object_get(material, "extensions");
    reach_maps(self, material);
    reach_maps(self, json_object_get(material, "pbrMetallicRoughness"));
    for (void *at = json_object_iter(extensions); at; at = json_object_iter_next(extensions, at))
        if (haul__starts_like(json_object_iter_key(at), "KHR_materials_"))
            reach_maps(self, json_object_iter_value(at));
}

/* The one that the loader prefers. */
static void follow_texture(tracer *self, const json_t *texture) {
    const json_t *webp = json_object_get(extension_of(texture, "EXT_texture_webp"), "source"),
                 *plain = json_object_get(texture, "source"),
                 *basisu = json_object_get(extension_of(texture, "KHR_texture_basisu"), "source");
    reach(self, IMAGE, index_of(webp ? webp : plain ? plain : basisu));
}

static bool add_image(const tracer *self, const json_t *image, item start) {
    const char *file = file_of(image), *prefix = kinds[start.kind].prefix,
               *name =
                   json_string_value(json_object_get(json_array_get(self->arrays[start.kind], start.index), "name"));
    char fragment[128];
    (void)snprintf(fragment, sizeof fragment, "%s%zu", prefix, start.index);
    if (!file || !haul_finding_add(self->finding, file, &haul_type_image, fragment))
        return !file;
    if (!name || !*name)
        return true;
    bool needs_colon = *name == ':' || !name[strspn(name, "0123456789")];
    return (size_t)snprintf(fragment, sizeof fragment, "%s%s%s", prefix, needs_colon ? ":" : "", name) >=
               sizeof fragment ||
           haul_finding_add(self->finding, file, &haul_type_image, fragment);
}

static bool trace(tracer *self, item start) {
    self->trace++;
    reach(self, start.kind, start.index);
    while (self->pending.size) {
        self->pending.size -= sizeof(item);
        item next = HAUL__ITEMS(self->pending, item)[HAUL__COUNT(self->pending, item)];
        json_t *object = json_array_get(self->arrays[next.kind], next.index);
        if (next.kind == SCENE || next.kind == NODE)
            reach_each(self, NODE, json_object_get(object, next.kind == SCENE ? "nodes" : "children"), NULL);
        if (next.kind == NODE)
            reach(self, MESH, index_of(json_object_get(object, "mesh")));
        else if (next.kind == MESH)
            reach_each(self, MATERIAL, json_object_get(object, "primitives"), "material");
        else if (next.kind == MATERIAL)
            follow_material(self, object);
        else if (next.kind == TEXTURE)
            follow_texture(self, object);
        else if (next.kind == IMAGE && !add_image(self, object, start))
            return false;
    }
    return !self->is_exhausted || haul__fail_memory(self->finding->error);
}

static bool add_images(tracer *self, const json_t *root) {
    haul__arena arena = {0};
    bool ok = true, has_files = false;
    for (kind which = 0; ok && which < KINDS; which++) {
        self->arrays[which] = json_object_get(root, kinds[which].key);
        self->seen_in[which] =
            haul__arena_alloc(self->allocator, &arena, json_array_size(self->arrays[which]) * sizeof(size_t));
        ok = self->seen_in[which] || haul__fail_memory(self->finding->error);
    }
    for (size_t i = 0; ok && i < json_array_size(self->arrays[IMAGE]); i++) {
        const char *file = file_of(json_array_get(self->arrays[IMAGE], i));
        has_files |= file != NULL;
        ok = !file || haul_finding_add(self->finding, file, &haul_type_image, "");
    }
    for (kind which = 0; has_files && which < KINDS; which++)
        for (size_t i = 0; ok && self->steps_left && i < json_array_size(self->arrays[which]); i++)
            ok = trace(self, (item){which, i});
    haul__buffer_free(self->allocator, &self->pending);
    haul__arena_free(self->allocator, &arena);
    return ok;
}

/* Only those that a view reads, which leaves out the uncompressed fallbacks of meshopt. */
static bool add_buffers(haul_finding *finding, const json_t *root) {
    const json_t *views = json_object_get(root, "bufferViews"), *buffers = json_object_get(root, "buffers");
    const char *last = NULL;
    for (size_t i = 0; i < json_array_size(views); i++) {
        const json_t *view = json_array_get(views, i), *packed = extension_of(view, "EXT_meshopt_compression");
        const char *file =
            file_of(json_array_get(buffers, index_of(json_object_get(packed ? packed : view, "buffer"))));
        if (file && file != last && !haul_finding_add(finding, file, &haul_type_bytes, NULL))
            return false;
        last = file;
    }
    return true;
}

static bool read_text(const haul__pack *pack, const haul__input *input, haul__buffer *text, haul_error *error) {
    uint8_t head[GLB_JSON] = {0};
    if (input->size >= sizeof head && !haul__pack_read(pack, input, 0, head, sizeof head, error))
        return false;
    bool is_binary = memcmp(head, "glTF", 4) == 0;
    uint64_t start = is_binary ? GLB_JSON : memcmp(head, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0, size = input->size - start;
    size = HAUL__MIN(is_binary ? HAUL__MIN(size, haul__get32(head + GLB_JSON_LENGTH)) : size, SIZE_MAX / 2);
    if (!haul__buffer_append(&pack->allocator, text, NULL, (size_t)size + 1))
        return haul__fail_memory(error);
    return haul__pack_read(pack, input, start, text->data, (size_t)size, error);
}

bool haul__find_in_gltf(haul_finding *finding, const haul__pack *pack, const haul__input *input) {
    haul__buffer buffer = {0};
    bool ok = read_text(pack, input, &buffer, finding->error);
    const char *text = (const char *)buffer.data;
    /* Most .glb files name no other, and building their tree would be the slowest part of packing them. */
    if (ok && strstr(text, "\"uri\"")) {
        json_error_t fault;
        json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &fault);
        tracer self = {finding, &pack->allocator, .steps_left = (uint64_t)buffer.size * STEPS_PER_BYTE};
        if (!root)
            haul__pack_note(pack, input->name, "its JSON is wrong, so its dependencies are not recorded");
        ok = !root || (add_buffers(finding, root) && add_images(&self, root));
        json_decref(root);
    }
    haul__buffer_free(&pack->allocator, &buffer);
    return ok;
}
