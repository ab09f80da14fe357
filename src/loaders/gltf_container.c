/* From bytes to JSON: the .glb container, and whether this is a glTF that we can load. */
#include "loaders/gltf_document.h"

#include <stdio.h>
#include <string.h>

enum { GLB_HEADER = 12, CHUNK_HEADER = 8 };

static bool starts_with(gltf_span span, const char *prefix) {
    return span.size >= strlen(prefix) && memcmp(span.data, prefix, strlen(prefix)) == 0;
}

static gltf_span after(gltf_span span, size_t count) {
    return (gltf_span){span.data + count, span.size - count};
}

static gltf_span without_bom(gltf_span text) {
    return starts_with(text, "\xEF\xBB\xBF") ? after(text, 3) : text;
}

/* Moves past white space, and then past `token` if that is next. */
static bool take(gltf_span *text, const char *token) {
    while (text->size && text->data[0] && strchr(" \t\r\n", text->data[0]))
        *text = after(*text, 1);
    if (!starts_with(*text, token))
        return false;
    *text = after(*text, strlen(token));
    return true;
}

/* If an object is next, moves to the value of its member `quoted_key`. It builds nothing and checks little. */
static bool enter_member(gltf_span *text, const char *quoted_key) {
    if (!take(text, "{"))
        return false;
    for (size_t depth = 1; depth && text->size;) {
        if (depth == 1 && text->data[0] == '"' && take(text, quoted_key)) {
            if (take(text, ":"))
                return true;
            continue;
        }
        uint8_t first = text->data[0];
        size_t length = 1;
        if (first == '"') {
            while (length < text->size && text->data[length] != '"')
                length += text->data[length] == '\\' ? 2 : 1;
            length++;
        } else if (first == '{' || first == '[') {
            depth++;
        } else if (first == '}' || first == ']') {
            depth--;
        }
        *text = after(*text, length < text->size ? length : text->size);
    }
    return false;
}

bool haul__gltf_recognizes(void *user, const haul_bytes *bytes) {
    (void)user;
    gltf_span file = {bytes->data, bytes->size}, text = without_bom(file);
    return starts_with(file, "glTF") ||
           (enter_member(&text, "\"asset\"") && enter_member(&text, "\"version\"") && take(&text, "\"2."));
}

static size_t word_at(gltf_span span, size_t offset) {
    return haul__gltf_unsigned_at(span.data + offset, HAUL_GLTF_UINT32);
}

static bool split_glb(haul_loading *loading, gltf_span file, gltf_span *text, gltf_span *binary) {
    if (file.size < GLB_HEADER)
        return haul_loading_fail(loading, "the GLB header is cut short, at %zu bytes", file.size);
    if (word_at(file, 4) != 2)
        return haul_loading_fail(loading, "it is GLB version %zu; export it as glTF 2.0", word_at(file, 4));
    size_t length = word_at(file, 8);
    if (length > file.size)
        return haul_loading_fail(loading, "it is cut short: the GLB header says %zu bytes, and there are %zu", length,
                                 file.size);
    for (size_t at = GLB_HEADER, chunk = 0; at < length; chunk++) {
        if (length - at < CHUNK_HEADER || word_at(file, at) > length - at - CHUNK_HEADER)
            return haul_loading_fail(loading, "GLB chunk %zu, at byte %zu, runs past the end at %zu", chunk, at,
                                     length);
        const uint8_t *type = file.data + at + 4;
        gltf_span body = {file.data + at + CHUNK_HEADER, word_at(file, at)};
        if (chunk == 0 && memcmp(type, "JSON", 4) == 0)
            *text = body;
        else if (!binary->data && memcmp(type, "BIN", 4) == 0)
            *binary = body;
        at += CHUNK_HEADER + body.size;
    }
    if (!text->data)
        return haul_loading_fail(loading, "the GLB does not start with a JSON chunk");
    while (text->size && !text->data[text->size - 1]) /* some exporters pad with zeros in place of spaces */
        text->size--;
    return true;
}

static void *take_for_tree(void *loading, size_t size) {
    return haul_loading_alloc(loading, size);
}

static void *take_for_work(void *loading, size_t size) {
    return haul_loading_scratch(loading, size);
}

bool haul__gltf_open(haul_loading *loading, gltf_document *document) {
    const haul_bytes *kept = haul_loading_keep(loading);
    gltf_span file = {kept->data, kept->size}, text = {0};
    if (!file.size)
        return haul_loading_fail(loading, "it is empty");
    if (!starts_with(file, "glTF"))
        text = file;
    else if (!split_glb(loading, file, &text, &document->binary))
        return false;
    text = without_bom(text);

    gltf_memory memory = {take_for_tree, take_for_work, loading};
    gltf_mistake mistake;
    if (haul__gltf_parse((const char *)text.data, text.size, &memory, &document->json, &mistake))
        return true;
    return mistake.cause && haul_loading_fail(loading, "its JSON is wrong at line %zu, column %zu: %s", mistake.line,
                                              mistake.column, mistake.cause);
}

/* KHR_materials_ extensions hold only numbers and textures, which a material hands on whole. Whether a renderer
 * draws them is not a loader's to know. */
static bool is_supported(const char *name) {
    static const char *const known[] = {"KHR_lights_punctual",     "KHR_mesh_quantization", "KHR_texture_transform",
                                        "EXT_mesh_gpu_instancing", "KHR_texture_basisu",    "EXT_texture_webp",
                                        "EXT_meshopt_compression"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(name, known[i]) == 0)
            return true;
    return haul__gltf_is_material_extension(name);
}

void haul__gltf_check_support(const gltf_at *root) {
    gltf_at asset = haul__gltf_needed_object(root, "asset");
    const char *version = haul__gltf_text(&asset, "version"), *least = haul__gltf_text(&asset, "minVersion");
    haul__gltf_check(version && strncmp(version, "2.", 2) == 0, &asset, "version", "is %.20s; export it as glTF 2.0",
                     version ? version : "missing");
    if (least)
        haul__gltf_check(strcmp(least, "2.0") == 0, &asset, "minVersion", "is %.20s; export it as glTF 2.0", least);

    gltf_at required = haul__gltf_array(root, "extensionsRequired");
    char lacking[200] = "";
    for (size_t i = 0; i < gltf_count(&required); i++) {
        gltf_at element = haul__gltf_element(&required, i);
        const char *name = haul__gltf_text(&element, NULL);
        size_t used = strlen(lacking);
        if (name && !is_supported(name))
            snprintf(lacking + used, sizeof lacking - used, "%s%s", used ? ", " : "", name);
    }
    haul__gltf_check(!*lacking, &required, NULL, "haul lacks %s; export the model without that", lacking);
}
