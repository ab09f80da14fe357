/* The Fragments of a glTF: their types, their names and aliases, and the handles that tie them together. */
#include "loaders/gltf_document.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

const haul_type haul_type_gltf = {"gltf"}, haul_type_gltf_scene = {"scene"}, haul_type_gltf_node = {"node"},
                haul_type_gltf_mesh = {"mesh"}, haul_type_gltf_primitive = {"primitive"},
                haul_type_gltf_material = {"material"}, haul_type_gltf_texture = {"texture"},
                haul_type_gltf_animation = {"animation"}, haul_type_gltf_skin = {"skin"},
                haul_type_gltf_camera = {"camera"}, haul_type_gltf_light = {"light"};

enum {
    LONGEST_NAME = 1024, /* a longer one gets no alias */
    INDEX_FORM_SIZE = 48
};

#define PRIMITIVE "/Primitive"
#define DEFAULT_MATERIAL "DefaultMaterial"

static const struct {
    const char *prefix;
    const haul_type *type;
    gltf_make *make; /* NULL for an image, and where the document holds the finished value */
} kinds[GLTF_FRAGMENT_KINDS] = {
    [GLTF_SCENE] = {"Scene", &haul_type_gltf_scene, haul__gltf_make_scene},
    [GLTF_NODE] = {"Node", &haul_type_gltf_node, haul__gltf_make_node},
    [GLTF_MESH] = {"Mesh", &haul_type_gltf_mesh, haul__gltf_make_mesh},
    [GLTF_MATERIAL] = {"Material", &haul_type_gltf_material, haul__gltf_make_material},
    [GLTF_TEXTURE] = {"Texture", &haul_type_gltf_texture, haul__gltf_make_texture},
    [GLTF_IMAGE] = {"Image", &haul_type_image, NULL},
    [GLTF_ANIMATION] = {"Animation", &haul_type_gltf_animation, haul__gltf_make_animation},
    [GLTF_SKIN] = {"Skin", &haul_type_gltf_skin, haul__gltf_make_skin},
    [GLTF_CAMERA] = {"Camera", &haul_type_gltf_camera, NULL},
    [GLTF_LIGHT] = {"Light", &haul_type_gltf_light, NULL},
};

/* Each kind of item starts with its haul_gltf_item. */
static const haul_gltf_item *item_of(const gltf_document *document, gltf_kind kind, size_t index) {
    switch (kind) {
    case GLTF_SCENE:
        return &document->scenes[index].value.item;
    case GLTF_NODE:
        return &document->nodes[index].value.item;
    case GLTF_MESH:
        return &document->meshes[index].value.item;
    case GLTF_MATERIAL:
        return &document->materials[index].value.item;
    case GLTF_TEXTURE:
        return &document->textures[index].item;
    case GLTF_IMAGE:
        return &document->images[index].item;
    case GLTF_ANIMATION:
        return &document->animations[index].value.item;
    case GLTF_SKIN:
        return &document->skins[index].value.item;
    case GLTF_CAMERA:
        return &document->cameras[index].item;
    default:
        return &document->lights[index].item;
    }
}

/* Whether the plain alias would read as an index form, or as the colon form of another name. */
static bool needs_colon(const char *name) {
    const char *rest = name + strspn(name, "0123456789");
    return *name == ':' || (rest > name && (!*rest || strncmp(rest, PRIMITIVE, strlen(PRIMITIVE)) == 0));
}

/* `name` and `alias` spell the mesh, and have room for more. `alias` is "" without one. */
static bool declare_primitives(haul_loading *loading, const gltf_mesh *mesh, char *name, char *alias) {
    size_t name_length = strlen(name), alias_length = strlen(alias);
    for (size_t i = 0; i < mesh->value.primitive_count; i++) {
        int length = snprintf(name + name_length, INDEX_FORM_SIZE - name_length, PRIMITIVE "%zu", i);
        memcpy(alias + alias_length, name + name_length, (size_t)length + 1);
        if (!haul_loading_fragment(loading, name, &haul_type_gltf_primitive, NULL, mesh->first_primitive + i) ||
            (alias_length && !haul_loading_alias(loading, alias, name)))
            return false;
    }
    return true;
}

static bool declare_item(haul_loading *loading, const gltf_document *document, gltf_kind kind, size_t index) {
    const haul_gltf_item *item = item_of(document, kind, index);
    char name[INDEX_FORM_SIZE], alias[LONGEST_NAME + INDEX_FORM_SIZE];
    snprintf(name, sizeof name, "%s%zu", kinds[kind].prefix, index);
    bool is_finished = !kinds[kind].make && kind != GLTF_IMAGE;
    if (!haul_loading_fragment(loading, name, kinds[kind].type, is_finished ? item : NULL, index))
        return false;
    *alias = 0;
    if (*item->name && strlen(item->name) <= LONGEST_NAME) {
        snprintf(alias, sizeof alias, "%s%s%s", kinds[kind].prefix, needs_colon(item->name) ? ":" : "", item->name);
        if (!haul_loading_alias(loading, alias, name))
            return false;
    }
    return kind != GLTF_MESH || declare_primitives(loading, &document->meshes[index], name, alias);
}

bool haul__gltf_declare(haul_loading *loading, const gltf_document *document) {
    for (gltf_kind kind = 0; kind < GLTF_FRAGMENT_KINDS; kind++) {
        for (size_t i = 0; i < document->counts[kind]; i++)
            if (!declare_item(loading, document, kind, i))
                return false;
        if (kind == GLTF_MATERIAL &&
            !haul_loading_fragment(loading, DEFAULT_MATERIAL, &haul_type_gltf_material, NULL, HAUL_GLTF_NONE))
            return false;
    }
    return haul_loading_fragment(loading, "", &haul_type_gltf, NULL, 0);
}

void *haul__gltf_copy(haul_loading *loading, const void *value, size_t size) {
    void *copy = haul_loading_alloc(loading, size);
    return copy ? memcpy(copy, value, size) : NULL;
}

/* With no type, the handle is the one that haul_load gives for the Fragment, and not an alias of it. */
static bool depend(haul_loading *loading, const char *reference, haul_asset *out) {
    *out = haul_loading_depend(loading, reference, NULL);
    return out->slot || out->generation;
}

bool haul__gltf_depend(haul_loading *loading, gltf_kind kind, uint32_t index, haul_asset *out) {
    *out = (haul_asset){0};
    if (index == HAUL_GLTF_NONE)
        return kind != GLTF_MATERIAL || depend(loading, "#" DEFAULT_MATERIAL, out);
    char reference[INDEX_FORM_SIZE];
    snprintf(reference, sizeof reference, "#%s%u", kinds[kind].prefix, index);
    return depend(loading, reference, out);
}

bool haul__gltf_depend_on_primitive(haul_loading *loading, const gltf_primitive *primitive, haul_asset *out) {
    char reference[INDEX_FORM_SIZE];
    snprintf(reference, sizeof reference, "#%s%u" PRIMITIVE "%u", kinds[GLTF_MESH].prefix, primitive->mesh,
             primitive->value.item.index);
    return depend(loading, reference, out);
}

bool haul__gltf_depend_on_all(haul_loading *loading, gltf_kind kind, const uint32_t *indices, size_t count,
                              const haul_asset **out) {
    haul_asset *handles = count ? haul_loading_alloc(loading, count * sizeof *handles) : NULL;
    *out = handles;
    const gltf_document *document = loading->input;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = indices ? indices[i] : (uint32_t)i;
        if (kind == GLTF_IMAGE && document->images[index].is_passed_over)
            index = HAUL_GLTF_NONE;
        if (!handles || !haul__gltf_depend(loading, kind, index, &handles[i]))
            return false;
    }
    return true;
}

static const void *make_model(haul_loading *loading, const gltf_document *document) {
    /* It comes before the dependencies, so that they find it. */
    const json_t *json = haul__gltf_export_whole(loading, document);
    if (!json)
        return NULL;
    haul_gltf model = {.primitive_count = document->primitive_count,
                       .extras = json_object_get(json, "extras"),
                       .extensions = json_object_get(json, "extensions"),
                       .json = json};
    const struct {
        const haul_asset **handles;
        size_t *count;
    } lists[GLTF_FRAGMENT_KINDS] = {
        [GLTF_SCENE] = {&model.scenes, &model.scene_count},
        [GLTF_NODE] = {&model.nodes, &model.node_count},
        [GLTF_MESH] = {&model.meshes, &model.mesh_count},
        [GLTF_MATERIAL] = {&model.materials, &model.material_count},
        [GLTF_TEXTURE] = {&model.textures, &model.texture_count},
        [GLTF_IMAGE] = {&model.images, &model.image_count},
        [GLTF_ANIMATION] = {&model.animations, &model.animation_count},
        [GLTF_SKIN] = {&model.skins, &model.skin_count},
        [GLTF_CAMERA] = {&model.cameras, &model.camera_count},
        [GLTF_LIGHT] = {&model.lights, &model.light_count},
    };
    for (gltf_kind kind = 0; kind < GLTF_FRAGMENT_KINDS; kind++) {
        *lists[kind].count = document->counts[kind];
        if (!haul__gltf_depend_on_all(loading, kind, NULL, document->counts[kind], lists[kind].handles))
            return NULL;
    }
    if (document->scene != HAUL_GLTF_NONE)
        model.scene = model.scenes[document->scene];
    return haul__gltf_copy(loading, &model, sizeof model);
}

static const void *make_primitive(haul_loading *loading, const gltf_document *document) {
    haul_gltf_item *item = haul__gltf_make_primitive(loading, document);
    uint32_t mesh = document->primitives[loading->index]->mesh;
    return item && haul__gltf_complete_item(loading, GLTF_MESH, mesh, item->index, item) ? item : NULL;
}

static const void *make_item(haul_loading *loading, const gltf_document *document, gltf_kind kind) {
    haul_gltf_item *item = kinds[kind].make(loading, document);
    if (!item || item->index == HAUL_GLTF_NONE) /* the default material */
        return item;
    return haul__gltf_complete_item(loading, kind, item->index, HAUL_GLTF_NONE, item) ? item : NULL;
}

const void *haul__gltf_make_fragment(haul_loading *loading) {
    if (loading->type == &haul_type_gltf_primitive)
        return make_primitive(loading, loading->input);
    if (loading->type == &haul_type_image)
        return haul__gltf_make_image(loading, loading->input);
    for (gltf_kind kind = 0; kind < GLTF_FRAGMENT_KINDS; kind++)
        if (loading->type == kinds[kind].type && kinds[kind].make)
            return make_item(loading, loading->input, kind);
    return make_model(loading, loading->input);
}
