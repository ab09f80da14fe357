/* The glTF 2.0 loader, for .gltf and .glb.
 *
 * A file is a haul_gltf, and each item in it is a Fragment: Scene0, Node0, Mesh0, Mesh0/Primitive0, Material0,
 * DefaultMaterial, Texture0, Image0 (a haul_image), Animation0, Skin0, Camera0 and Light0. A name may stand in place of
 * the index, as in AnimationRun. Every haul_asset in a value is a dependency, or null where the file has none.
 * Pointers in a value live as long as it does. What the file leaves out has the specification's default. */
#ifndef HAUL_GLTF_H
#define HAUL_GLTF_H

#include <haul/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/** In place of an index. */
#define HAUL_GLTF_NONE UINT32_MAX

/** jansson's value. Read it from any thread, and leave its reference count alone. */
struct json_t;

typedef struct haul_gltf_item {
    uint32_t index;                           /* among its kind; for a primitive, in its mesh */
    const char *name;                         /* "" without one */
    const struct json_t *extras, *extensions; /* or NULL */
} haul_gltf_item;

/* Accessors */

typedef enum haul_gltf_component {
    HAUL_GLTF_INT8 = 5120,
    HAUL_GLTF_UINT8 = 5121,
    HAUL_GLTF_INT16 = 5122,
    HAUL_GLTF_UINT16 = 5123,
    HAUL_GLTF_UINT32 = 5125,
    HAUL_GLTF_FLOAT = 5126
} haul_gltf_component;

/** An array of scalars, vectors or matrices, ready to upload. It is zeroed where the file has none. */
typedef struct haul_gltf_accessor {
    const uint8_t *data; /* aligned for its component; sparse values are applied and compression is undone */
    size_t count, stride;
    haul_gltf_component component;
    uint8_t rows, columns; /* VEC3 is 3 and 1. Each column of a matrix starts on a multiple of 4 bytes */
    bool normalized;
    const float *min, *max; /* as the file states them, before normalising; or NULL */
} haul_gltf_accessor;

/** These convert up to `count` elements, from `first` on, to rows * columns packed numbers each, and return how many
 *  elements they wrote. Floats are normalised if the accessor says so. Only unsigned components can be read as
 *  integers; others give 0. Thread: any. */
HAUL_API size_t haul_gltf_read_floats(const haul_gltf_accessor *accessor, size_t first, size_t count, float *out);
HAUL_API size_t haul_gltf_read_uints(const haul_gltf_accessor *accessor, size_t first, size_t count, uint32_t *out);

typedef struct haul_gltf_attribute {
    const char *name; /* "POSITION", "TEXCOORD_0", "_CUSTOM" */
    haul_gltf_accessor accessor;
} haul_gltf_attribute;

typedef struct haul_gltf_attributes {
    const haul_gltf_attribute *items; /* all with the same number of elements */
    size_t count;
} haul_gltf_attributes;

/** Returns the attribute of that name, or NULL. Thread: any. */
HAUL_API const haul_gltf_accessor *haul_gltf_find(const haul_gltf_attributes *attributes, const char *name);

/* Meshes */

typedef enum haul_gltf_mode {
    HAUL_GLTF_POINTS,
    HAUL_GLTF_LINES,
    HAUL_GLTF_LINE_LOOP,
    HAUL_GLTF_LINE_STRIP,
    HAUL_GLTF_TRIANGLES,
    HAUL_GLTF_TRIANGLE_STRIP,
    HAUL_GLTF_TRIANGLE_FAN
} haul_gltf_mode;

/** Geometry alone: it depends on nothing, so loading it decodes no image. */
typedef struct haul_gltf_primitive {
    haul_gltf_item item;
    haul_gltf_mode mode;
    size_t vertex_count;
    haul_gltf_attributes attributes;
    haul_gltf_accessor indices;          /* each is below vertex_count; `indices.count` is 0 without any */
    const haul_gltf_attributes *targets; /* morph targets */
    size_t target_count;
    uint32_t material; /* an index, or HAUL_GLTF_NONE. The mesh has the handle */
} haul_gltf_primitive;

typedef struct haul_gltf_mesh {
    haul_gltf_item item;
    const haul_asset *primitives;
    const haul_asset *materials; /* one for each primitive; DefaultMaterial where it names none */
    size_t primitive_count;
    const float *weights; /* one for each morph target */
    size_t weight_count;
} haul_gltf_mesh;

/* Materials */

/** OpenGL's constants, as in the file. A filter that it leaves open is 0. */
typedef struct haul_gltf_sampler {
    haul_gltf_item item; /* its index is HAUL_GLTF_NONE for the default sampler */
    uint32_t mag_filter, min_filter, wrap_s, wrap_t;
} haul_gltf_sampler;

typedef struct haul_gltf_texture {
    haul_gltf_item item;
    haul_gltf_sampler sampler;
    haul_asset image;                            /* the first there is of: WebP, the plain source, Basis Universal */
    uint32_t source, webp_source, basisu_source; /* indices of images, or HAUL_GLTF_NONE */
} haul_gltf_texture;

/** A material's use of a texture, with KHR_texture_transform applied. */
typedef struct haul_gltf_map {
    haul_asset texture; /* null if the material has no such map */
    uint32_t texcoord;  /* the n of TEXCOORD_n */
    float strength;     /* a normal map's scale, or an occlusion map's strength; otherwise 1 */
    float offset[2], rotation, scale[2];
    const struct json_t *extras, *extensions;
} haul_gltf_map;

typedef struct haul_gltf_extension_map {
    const char *extension, *name; /* "KHR_materials_clearcoat", "clearcoatTexture" */
    haul_gltf_map map;
} haul_gltf_extension_map;

typedef enum haul_gltf_alpha { HAUL_GLTF_OPAQUE, HAUL_GLTF_MASK, HAUL_GLTF_BLEND } haul_gltf_alpha;

typedef struct haul_gltf_material {
    haul_gltf_item item; /* its index is HAUL_GLTF_NONE for DefaultMaterial */
    float base_color[4], metallic, roughness;
    float emissive[3], emissive_strength;
    haul_gltf_map base_color_map, metallic_roughness_map, normal_map, occlusion_map, emissive_map;
    const haul_gltf_extension_map *extension_maps; /* the textures of every KHR_materials_ extension */
    size_t extension_map_count;
    haul_gltf_alpha alpha;
    float alpha_cutoff;
    bool double_sided, unlit;
} haul_gltf_material;

/* Scenes */

typedef struct haul_gltf_node {
    haul_gltf_item item;
    uint32_t parent; /* an index, or HAUL_GLTF_NONE */
    const haul_asset *children;
    size_t child_count;
    float matrix[16]; /* relative to the parent, by columns; made from the next three unless `has_matrix` */
    float translation[3], rotation[4], scale[3];
    bool has_matrix; /* the file gave a matrix, so those three are the identity */
    haul_asset mesh, skin, camera, light;
    const float *weights; /* in place of the mesh's; or NULL */
    size_t weight_count;
    haul_gltf_attributes instances; /* EXT_mesh_gpu_instancing */
} haul_gltf_node;

typedef struct haul_gltf_scene {
    haul_gltf_item item;
    const haul_asset *nodes; /* the roots */
    size_t node_count;
} haul_gltf_scene;

/** Skins and animations name nodes by `item.index`, and do not load them. */
typedef struct haul_gltf_skin {
    haul_gltf_item item;
    const uint32_t *joints;
    size_t joint_count;
    uint32_t skeleton;                        /* or HAUL_GLTF_NONE */
    haul_gltf_accessor inverse_bind_matrices; /* at least one for each joint; without any, each is the identity */
} haul_gltf_skin;

typedef enum haul_gltf_interpolation { HAUL_GLTF_LINEAR, HAUL_GLTF_STEP, HAUL_GLTF_CUBIC } haul_gltf_interpolation;

typedef enum haul_gltf_path {
    HAUL_GLTF_TRANSLATION,
    HAUL_GLTF_ROTATION,
    HAUL_GLTF_SCALE,
    HAUL_GLTF_WEIGHTS,
    HAUL_GLTF_OTHER_PATH /* an extension's; see `target_extensions` */
} haul_gltf_path;

typedef struct haul_gltf_channel {
    haul_gltf_item item;
    uint32_t node; /* or HAUL_GLTF_NONE */
    haul_gltf_path path;
    haul_gltf_interpolation interpolation;
    haul_gltf_accessor times;  /* in seconds, never decreasing */
    haul_gltf_accessor values; /* for each time: one, or one a morph target; three times that if cubic */
    const struct json_t *target_extensions;
} haul_gltf_channel;

typedef struct haul_gltf_animation {
    haul_gltf_item item;
    const haul_gltf_channel *channels;
    size_t channel_count;
    float duration; /* the last time of any channel */
} haul_gltf_animation;

typedef struct haul_gltf_camera {
    haul_gltf_item item;
    bool orthographic;
    float yfov, aspect_ratio; /* perspective; the ratio is 0 to follow the viewport */
    float xmag, ymag;         /* orthographic */
    float znear, zfar;        /* zfar may be infinite */
} haul_gltf_camera;

typedef enum haul_gltf_light_kind { HAUL_GLTF_DIRECTIONAL, HAUL_GLTF_POINT, HAUL_GLTF_SPOT } haul_gltf_light_kind;

/** KHR_lights_punctual. */
typedef struct haul_gltf_light {
    haul_gltf_item item;
    haul_gltf_light_kind kind;
    float color[3], intensity, range; /* the range may be infinite */
    float inner_cone_angle, outer_cone_angle;
} haul_gltf_light;

/** The whole file, which depends on everything in it. Each array is in the file's order. */
typedef struct haul_gltf {
    haul_asset scene; /* the default scene */
    const haul_asset *scenes, *nodes, *meshes, *materials, *textures, *images, *animations, *skins, *cameras, *lights;
    size_t scene_count, node_count, mesh_count, material_count, texture_count, image_count, animation_count, skin_count,
        camera_count, light_count;
    size_t primitive_count; /* in all meshes */
    const struct json_t *extras, *extensions;
    const struct json_t *json; /* the whole document */
} haul_gltf;

HAUL_API extern const haul_type haul_type_gltf, haul_type_gltf_scene, haul_type_gltf_node, haul_type_gltf_mesh,
    haul_type_gltf_primitive, haul_type_gltf_material, haul_type_gltf_texture, haul_type_gltf_animation,
    haul_type_gltf_skin, haul_type_gltf_camera, haul_type_gltf_light;

#ifdef __cplusplus
}
#endif
#endif
