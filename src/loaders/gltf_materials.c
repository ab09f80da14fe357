/* Materials, textures, samplers and images. */
#include "loaders/gltf_document.h"

#include <string.h>

enum { REPEAT = 10497 };

static uint32_t read_constant(const gltf_at *at, const char *key, const uint32_t *known, uint32_t fallback) {
    unsigned long long code = haul__gltf_integer(at, key, fallback);
    while (*known && *known != code)
        known++;
    haul__gltf_check(*known || code == fallback, at, key, "%llu is not one of glTF's", code);
    return *known;
}

void haul__gltf_read_sampler(const gltf_at *at, void *out) {
    static const uint32_t magnifying[] = {9728, 9729, 0}, minifying[] = {9728, 9729, 9984, 9985, 9986, 9987, 0};
    static const uint32_t wrapping[] = {REPEAT, 33071, 33648, 0};
    haul_gltf_sampler *sampler = out;
    sampler->item = haul__gltf_item(at);
    sampler->mag_filter = read_constant(at, "magFilter", magnifying, 0);
    sampler->min_filter = read_constant(at, "minFilter", minifying, 0);
    sampler->wrap_s = read_constant(at, "wrapS", wrapping, REPEAT);
    sampler->wrap_t = read_constant(at, "wrapT", wrapping, REPEAT);
}

void haul__gltf_read_image(const gltf_at *at, void *out) {
    gltf_image *image = out;
    image->item = haul__gltf_bare_item(at);
    image->uri = haul__gltf_uri(at);
    uint32_t view = haul__gltf_index(at, "bufferView", GLTF_VIEW);
    image->view = view == HAUL_GLTF_NONE ? NULL : &at->reader->document->views[view];
    haul__gltf_check(gltf_has_uri(image->uri) || image->view, at, NULL, "has neither a uri nor a bufferView");
}

const void *haul__gltf_make_image(haul_loading *loading, const gltf_document *document) {
    const gltf_image *image = &document->images[loading->index];
    gltf_span bytes = {0};
    if (image->view)
        bytes = (gltf_span){haul__gltf_view_data(loading, image->view), (size_t)image->view->length};
    else if (image->uri.file)
        return haul_loading_redirect(loading, image->uri.file, &haul_type_image);
    else if (!haul__gltf_decode_data_uri(loading, image->uri.embedded, GLTF_IMAGE, loading->index, &bytes))
        return NULL;
    return bytes.data ? haul_image_decode(loading, bytes.data, bytes.size) : NULL;
}

/* Basis Universal comes last because haul gives its levels but no pixels. */
static uint32_t choose_image(const haul_gltf_texture *texture) {
#ifdef HAUL_WITH_WEBP
    const uint32_t order[] = {texture->webp_source, texture->source, texture->basisu_source};
#else
    const uint32_t order[] = {texture->source, texture->basisu_source, texture->webp_source};
#endif
    return order[0] != HAUL_GLTF_NONE ? order[0] : order[1] != HAUL_GLTF_NONE ? order[1] : order[2];
}

void haul__gltf_read_texture(const gltf_at *at, void *out) {
    haul_gltf_texture *texture = out;
    texture->item = haul__gltf_bare_item(at);
    uint32_t sampler = haul__gltf_index(at, "sampler", GLTF_SAMPLER);
    if (sampler == HAUL_GLTF_NONE)
        haul__gltf_read_sampler(&(gltf_at){at->reader, .index = HAUL_GLTF_NONE}, &texture->sampler);
    else
        texture->sampler = at->reader->document->samplers[sampler];
    gltf_at webp = haul__gltf_extension(at, "EXT_texture_webp"),
            basisu = haul__gltf_extension(at, "KHR_texture_basisu");
    texture->source = haul__gltf_index(at, "source", GLTF_IMAGE);
    texture->webp_source = haul__gltf_index(&webp, "source", GLTF_IMAGE);
    texture->basisu_source = haul__gltf_index(&basisu, "source", GLTF_IMAGE);
    if (texture->webp_source != HAUL_GLTF_NONE && texture->webp_source != choose_image(texture))
        at->reader->document->images[texture->webp_source].is_passed_over = true;
}

void *haul__gltf_make_texture(haul_loading *loading, const gltf_document *document) {
    haul_gltf_texture *value = haul__gltf_copy(loading, &document->textures[loading->index], sizeof *value);
    return value && haul__gltf_depend(loading, GLTF_IMAGE, choose_image(value), &value->image) ? value : NULL;
}

/* Returns the texture's index. */
static uint32_t read_map(const gltf_at *owner, const char *key, haul_gltf_map *map) {
    gltf_at at = haul__gltf_object(owner, key), transform = haul__gltf_extension(&at, "KHR_texture_transform");
    haul_gltf_item item = haul__gltf_item(&at);
    *map = (haul_gltf_map){.scale = {1, 1}, .extras = item.extras, .extensions = item.extensions};
    uint64_t texcoord = haul__gltf_integer(&transform, "texCoord", haul__gltf_integer(&at, "texCoord", 0));
    haul__gltf_check(texcoord <= UINT32_MAX, &at, "texCoord", "is too large");
    map->texcoord = (uint32_t)texcoord;
    map->strength = haul__gltf_number(&at, "strength", haul__gltf_number(&at, "scale", 1));
    haul__gltf_numbers(&transform, "offset", map->offset, 2);
    haul__gltf_numbers(&transform, "scale", map->scale, 2);
    map->rotation = haul__gltf_number(&transform, "rotation", 0);
    return at.json ? haul__gltf_needed_index(&at, "index", GLTF_TEXTURE) : HAUL_GLTF_NONE;
}

bool haul__gltf_is_material_extension(const char *name) {
    return strncmp(name, "KHR_materials_", strlen("KHR_materials_")) == 0;
}

static bool names_a_map(const gltf_value *member) {
    size_t length = member->key_size, suffix = strlen("Texture");
    return length >= suffix && memcmp(member->key + length - suffix, "Texture", suffix) == 0;
}

/* Returns how many there are, and reads them unless `maps` is NULL. */
static size_t walk_extension_maps(const gltf_at *at, haul_gltf_extension_map *maps, uint32_t *textures) {
    gltf_at extensions = haul__gltf_object(at, "extensions");
    size_t count = 0;
    for (size_t i = 0; i < gltf_count(&extensions); i++) {
        gltf_at named = haul__gltf_member(&extensions, i);
        if (!haul__gltf_is_material_extension(named.key))
            continue;
        gltf_at extension = haul__gltf_object(&named, NULL);
        for (size_t k = 0; k < gltf_count(&extension); k++) {
            if (!names_a_map(&extension.json->items[k]))
                continue;
            if (maps) {
                gltf_at map = haul__gltf_member(&extension, k);
                maps[count] = (haul_gltf_extension_map){named.key, .name = map.key};
                textures[count] = read_map(&map, NULL, &maps[count].map);
            }
            count++;
        }
    }
    return count;
}

static void read_extension_maps(const gltf_at *at, gltf_material *material) {
    size_t count = walk_extension_maps(at, NULL, NULL);
    if (!count)
        return;
    haul_gltf_extension_map *maps = haul__gltf_allocate(at, count, sizeof *maps);
    material->extension_textures = haul__gltf_allocate(at, count, sizeof *material->extension_textures);
    material->value.extension_maps = maps;
    if (material->extension_textures)
        material->value.extension_map_count = walk_extension_maps(at, maps, material->extension_textures);
}

static haul_gltf_map *core_map(haul_gltf_material *value, size_t index) {
    haul_gltf_map *maps[GLTF_CORE_MAPS] = {&value->base_color_map, &value->metallic_roughness_map, &value->normal_map,
                                           &value->occlusion_map, &value->emissive_map};
    return maps[index];
}

void haul__gltf_read_material(const gltf_at *at, void *out) {
    static const char *const alpha_modes[] = {"OPAQUE", "MASK", "BLEND", NULL};
    static const char *const map_keys[GLTF_CORE_MAPS] = {"baseColorTexture", "metallicRoughnessTexture",
                                                         "normalTexture", "occlusionTexture", "emissiveTexture"};
    gltf_material *material = out;
    haul_gltf_material *value = &material->value;
    *value = (haul_gltf_material){haul__gltf_bare_item(at), .base_color = {1, 1, 1, 1}};
    gltf_at pbr = haul__gltf_object(at, "pbrMetallicRoughness");
    haul__gltf_numbers(&pbr, "baseColorFactor", value->base_color, 4);
    value->metallic = haul__gltf_number(&pbr, "metallicFactor", 1);
    value->roughness = haul__gltf_number(&pbr, "roughnessFactor", 1);
    haul__gltf_numbers(at, "emissiveFactor", value->emissive, 3);
    gltf_at strength = haul__gltf_extension(at, "KHR_materials_emissive_strength");
    value->emissive_strength = haul__gltf_number(&strength, "emissiveStrength", 1);
    value->alpha = (haul_gltf_alpha)haul__gltf_choice(at, "alphaMode", alpha_modes, HAUL_GLTF_OPAQUE);
    value->alpha_cutoff = haul__gltf_number(at, "alphaCutoff", 0.5F);
    value->double_sided = haul__gltf_flag(at, "doubleSided");
    value->unlit = haul__gltf_extension(at, "KHR_materials_unlit").json != NULL;
    for (size_t i = 0; i < GLTF_CORE_MAPS; i++)
        material->textures[i] = read_map(i < 2 ? &pbr : at, map_keys[i], core_map(value, i));
    read_extension_maps(at, material);
}

void *haul__gltf_make_material(haul_loading *loading, const gltf_document *document) {
    const gltf_material *material =
        loading->index == HAUL_GLTF_NONE ? &document->default_material : &document->materials[loading->index];
    haul_gltf_material *value = haul__gltf_copy(loading, &material->value, sizeof *value);
    for (size_t i = 0; value && i < GLTF_CORE_MAPS; i++)
        if (!haul__gltf_depend(loading, GLTF_TEXTURE, material->textures[i], &core_map(value, i)->texture))
            return NULL;
    if (!value || !value->extension_map_count)
        return value;
    haul_gltf_extension_map *maps =
        haul__gltf_copy(loading, value->extension_maps, value->extension_map_count * sizeof *maps);
    for (size_t i = 0; i < value->extension_map_count; i++)
        if (!maps || !haul__gltf_depend(loading, GLTF_TEXTURE, material->extension_textures[i], &maps[i].map.texture))
            return NULL;
    value->extension_maps = maps;
    return value;
}
