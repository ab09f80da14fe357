/* A parsed and validated glTF. `load` builds it, and Fragments are made from it on any thread, so only its atomics
 * change afterwards. Each item starts with its public value, which lacks the handles, the accessors' data and,
 * if a Fragment is made from it, its extras and extensions. */
#ifndef HAUL_LOADERS_GLTF_DOCUMENT_H
#define HAUL_LOADERS_GLTF_DOCUMENT_H

#include "loaders/gltf_json.h"

#include <stdatomic.h>

typedef struct gltf_span {
    const uint8_t *data;
    size_t size;
} gltf_span;

/* At most one of the two is set. */
typedef struct gltf_uri {
    const char *file;
    gltf_span embedded; /* a whole data URI */
} gltf_uri;

static inline bool gltf_has_uri(gltf_uri uri) {
    return uri.file || uri.embedded.data;
}

typedef struct gltf_buffer {
    gltf_uri uri;
    uint64_t length;
    bool is_used; /* the others, such as a fallback for compressed data, are not fetched */
    const uint8_t *data;
    haul_bytes external;
} gltf_buffer;

typedef struct gltf_compression gltf_compression;

typedef struct gltf_view {
    const gltf_buffer *buffer;
    uint64_t offset, length, stride; /* with compression, `buffer` and `offset` are those of the compressed bytes */
    gltf_compression *compression;
} gltf_view;

typedef struct gltf_range {
    const gltf_view *view;
    uint64_t offset;
} gltf_range;

typedef struct gltf_accessor {
    haul_gltf_accessor value;
    size_t index, element_size;
    gltf_range range; /* without a view, the elements are zero */
    struct {
        size_t count;
        haul_gltf_component component;
        gltf_range indices, values;
    } sparse;
    bool needs_copy;
    /* What a scan of the data found, so that Fragments which share it scan once. */
    _Atomic(uint64_t) bound; /* above every value; 0 before the scan */
    atomic_bool is_ordered;
} gltf_accessor;

typedef struct gltf_attribute {
    const char *name;
    gltf_accessor *accessor;
} gltf_attribute;

typedef struct gltf_attributes {
    gltf_attribute *items;
    size_t count;
} gltf_attributes;

typedef struct gltf_primitive {
    haul_gltf_primitive value;
    uint32_t mesh;
    gltf_attributes attributes, *targets;
    gltf_accessor *indices;
} gltf_primitive;

typedef struct gltf_mesh {
    haul_gltf_mesh value;
    gltf_primitive *primitives;
    size_t first_primitive;        /* in the document's list */
    _Atomic(uint64_t) joint_bound; /* as an accessor's `bound`, over every JOINTS_n */
} gltf_mesh;

typedef struct gltf_image {
    haul_gltf_item item;
    gltf_uri uri;
    const gltf_view *view;
    bool is_passed_over; /* this build cannot decode it, and its texture has another */
} gltf_image;

enum { GLTF_CORE_MAPS = 5 };

typedef struct gltf_material {
    haul_gltf_material value;
    uint32_t textures[GLTF_CORE_MAPS], *extension_textures;
} gltf_material;

typedef struct gltf_node {
    haul_gltf_node value;
    const uint32_t *children;
    uint32_t mesh, skin, camera, light;
    gltf_attributes instances;
} gltf_node;

typedef struct gltf_scene {
    haul_gltf_scene value;
    const uint32_t *nodes;
} gltf_scene;

typedef struct gltf_skin {
    haul_gltf_skin value;
    gltf_accessor *inverse_bind_matrices;
} gltf_skin;

typedef struct gltf_channel {
    haul_gltf_channel value;
    gltf_accessor *times, *values;
} gltf_channel;

typedef struct gltf_animation {
    haul_gltf_animation value;
    gltf_channel *channels;
} gltf_animation;

/* All of the JSON as jansson has it, or NULL until the whole file is wanted. */
typedef _Atomic(struct json_t *) gltf_whole;

typedef struct gltf_document {
    gltf_value json;
    const gltf_value *arrays[GLTF_KINDS];
    gltf_whole *whole;
    gltf_span binary;  /* a .glb's second chunk */
    uint64_t expanded; /* the bytes that all Fragments together would have to fill in */
    size_t counts[GLTF_KINDS];
    uint32_t scene;

    gltf_buffer *buffers;
    gltf_view *views;
    gltf_accessor *accessors;
    haul_gltf_sampler *samplers;
    gltf_image *images;
    haul_gltf_texture *textures;
    gltf_material *materials, default_material;
    gltf_mesh *meshes;
    const gltf_primitive **primitives;
    size_t primitive_count;
    haul_gltf_camera *cameras;
    haul_gltf_light *lights;
    gltf_skin *skins;
    gltf_node *nodes;
    gltf_scene *scenes;
    gltf_animation *animations;
} gltf_document;

extern const haul_loader haul__gltf_loader;

/* Unless they take a gltf_at, the functions below return false or NULL with the loading's error set. */

/* gltf_container.c */
bool haul__gltf_recognizes(void *user, const haul_bytes *bytes);
bool haul__gltf_open(haul_loading *loading, gltf_document *document);
void haul__gltf_check_support(const gltf_at *root);

/* gltf_extras.c */
bool haul__gltf_prepare_whole(haul_loading *loading, gltf_document *document);
const struct json_t *haul__gltf_export_whole(haul_loading *loading, const gltf_document *document);
/* Gives a Fragment's bare item its extras and extensions, from the whole if that is there. The item is that of `kind`
 * and `index`, or a `primitive` of it. */
bool haul__gltf_complete_item(haul_loading *loading, gltf_kind kind, uint32_t index, uint32_t primitive,
                              haul_gltf_item *item);

/* gltf_buffers.c */
gltf_read haul__gltf_read_buffer, haul__gltf_read_view;
gltf_uri haul__gltf_uri(const gltf_at *at);
bool haul__gltf_decode_data_uri(haul_loading *loading, gltf_span uri, gltf_kind kind, size_t index, gltf_span *out);
/* Reads "buffer" and "byteOffset" into `view`, for `length` bytes that will be needed. */
void haul__gltf_place_view(const gltf_at *at, uint64_t length, gltf_view *view);
/* Also false, with no error, while external buffers are on their way. */
bool haul__gltf_fetch_buffers(haul_loading *loading, gltf_document *document);
void haul__gltf_count_expansion(gltf_document *document, uint64_t size);
const uint8_t *haul__gltf_view_data(haul_loading *loading, const gltf_view *view);

/* gltf_meshopt.c */
/* False if the view's own buffer serves. */
bool haul__gltf_read_compression(const gltf_at *at, gltf_view *view);
bool haul__gltf_reserve(haul_loading *loading, const gltf_view *view);
const uint8_t *haul__gltf_decompress(haul_loading *loading, const gltf_view *view);

/* gltf_accessors.c */
gltf_read haul__gltf_read_accessor;
/* The accessor that a field names, which must be there; NULL after an error. */
gltf_accessor *haul__gltf_use_accessor(const gltf_at *at, const char *key);
/* Counts the copy that one more use would make, if any. */
void haul__gltf_count_use(gltf_document *document, const gltf_accessor *accessor);
bool haul__gltf_make_accessor(haul_loading *loading, const gltf_accessor *accessor, haul_gltf_accessor *out);
/* One more than the largest value in `data`, which was made from `accessor`. */
uint64_t haul__gltf_bound(gltf_accessor *accessor, const haul_gltf_accessor *data);

/* gltf_elements.c */
size_t haul__gltf_component_size(haul_gltf_component component);
size_t haul__gltf_column_size(const haul_gltf_accessor *accessor);
bool haul__gltf_is_unsigned(haul_gltf_component component);
uint32_t haul__gltf_unsigned_at(const uint8_t *data, haul_gltf_component component);
uint32_t haul__gltf_largest(const haul_gltf_accessor *accessor);

/* Each of these makes the Fragment of `loading->index`, which starts with a bare item. */
typedef void *gltf_make(haul_loading *loading, const gltf_document *document);

/* gltf_meshes.c */
gltf_read haul__gltf_read_mesh;
void haul__gltf_list_primitives(const gltf_at *root);
gltf_attributes haul__gltf_read_attributes(const gltf_at *at, size_t *element_count);
bool haul__gltf_make_attributes(haul_loading *loading, const gltf_attributes *attributes, haul_gltf_attributes *out);
bool haul__gltf_joint_bound(haul_loading *loading, gltf_mesh *mesh, uint64_t *bound);
gltf_make haul__gltf_make_primitive, haul__gltf_make_mesh;

/* gltf_materials.c */
gltf_read haul__gltf_read_sampler, haul__gltf_read_image, haul__gltf_read_texture, haul__gltf_read_material;
const void *haul__gltf_make_image(haul_loading *loading, const gltf_document *document);
gltf_make haul__gltf_make_texture, haul__gltf_make_material;
bool haul__gltf_is_material_extension(const char *name);

/* gltf_scenes.c */
gltf_read haul__gltf_read_camera, haul__gltf_read_light, haul__gltf_read_node, haul__gltf_read_scene;
void haul__gltf_link_nodes(const gltf_at *nodes);
size_t haul__gltf_weight_count(const gltf_document *document, const gltf_node *node);
gltf_make haul__gltf_make_node, haul__gltf_make_scene;

/* gltf_animations.c */
gltf_read haul__gltf_read_skin, haul__gltf_read_animation;
gltf_make haul__gltf_make_skin, haul__gltf_make_animation;

/* gltf_fragments.c */
bool haul__gltf_declare(haul_loading *loading, const gltf_document *document);
const void *haul__gltf_make_fragment(haul_loading *loading);
/* A copy of `value` that lives as long as the Fragment. */
void *haul__gltf_copy(haul_loading *loading, const void *value, size_t size);
/* HAUL_GLTF_NONE gives a null handle, or DefaultMaterial. */
bool haul__gltf_depend(haul_loading *loading, gltf_kind kind, uint32_t index, haul_asset *out);
bool haul__gltf_depend_on_primitive(haul_loading *loading, const gltf_primitive *primitive, haul_asset *out);
/* Without `indices`, on the first `count`. */
bool haul__gltf_depend_on_all(haul_loading *loading, gltf_kind kind, const uint32_t *indices, size_t count,
                              const haul_asset **out);

#endif
