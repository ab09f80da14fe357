/* The glTF loader: reads each array after those that its items look into, then fetches the buffers. */
#include "loaders/gltf_document.h"

#include <string.h>

static void read_items(const gltf_at *root, const gltf_at *arrays, gltf_document *document) {
#define READ(member, kind, read) document->member = haul__gltf_each(&arrays[kind], sizeof *document->member, read)
    READ(buffers, GLTF_BUFFER, haul__gltf_read_buffer);
    READ(views, GLTF_VIEW, haul__gltf_read_view);
    READ(accessors, GLTF_ACCESSOR, haul__gltf_read_accessor);
    READ(samplers, GLTF_SAMPLER, haul__gltf_read_sampler);
    READ(images, GLTF_IMAGE, haul__gltf_read_image);
    READ(textures, GLTF_TEXTURE, haul__gltf_read_texture);
    READ(materials, GLTF_MATERIAL, haul__gltf_read_material);
    haul__gltf_read_material(&(gltf_at){root->reader, .index = HAUL_GLTF_NONE}, &document->default_material);
    READ(meshes, GLTF_MESH, haul__gltf_read_mesh);
    haul__gltf_list_primitives(root);
    READ(cameras, GLTF_CAMERA, haul__gltf_read_camera);
    READ(lights, GLTF_LIGHT, haul__gltf_read_light);
    READ(skins, GLTF_SKIN, haul__gltf_read_skin);
    READ(nodes, GLTF_NODE, haul__gltf_read_node);
    haul__gltf_link_nodes(&arrays[GLTF_NODE]);
    READ(scenes, GLTF_SCENE, haul__gltf_read_scene);
    READ(animations, GLTF_ANIMATION, haul__gltf_read_animation);
#undef READ
    document->scene = haul__gltf_index(root, "scene", GLTF_SCENE);
}

static gltf_document *parse(haul_loading *loading) {
    gltf_document *document = haul_loading_alloc(loading, sizeof *document);
    if (!document || !haul__gltf_open(loading, memset(document, 0, sizeof *document)) ||
        !haul__gltf_prepare_whole(loading, document))
        return NULL;
    gltf_reader reader = {loading, document, .counts = document->counts};
    gltf_at root = {&reader, .json = &document->json};
    haul__gltf_check_support(&root);

    gltf_at punctual = haul__gltf_extension(&root, "KHR_lights_punctual"), arrays[GLTF_KINDS];
    for (size_t kind = 0; kind < GLTF_KINDS; kind++) {
        arrays[kind] = haul__gltf_array(kind == GLTF_LIGHT ? &punctual : &root, haul__gltf_keys[kind]);
        document->arrays[kind] = arrays[kind].json;
        document->counts[kind] = gltf_count(&arrays[kind]);
    }
    read_items(&root, arrays, document);
    return reader.failed ? NULL : document;
}

static const void *load(haul_loading *loading) {
    if (!loading->state)
        loading->state = parse(loading);
    gltf_document *document = loading->state;
    return document && haul__gltf_fetch_buffers(loading, document) && haul__gltf_declare(loading, document) ? document
                                                                                                            : NULL;
}

const haul_loader haul__gltf_loader = {.type = &haul_type_gltf,
                                       .extensions = (const char *const[]){"gltf", "glb", NULL},
                                       .recognizes = haul__gltf_recognizes,
                                       .load = load,
                                       .has_fragments = true,
                                       .make_fragment = haul__gltf_make_fragment};
