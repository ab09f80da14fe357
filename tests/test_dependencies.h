/* Models with files of their own, and a format of a program's that names other files. All go into the folder "in". */
#ifndef TESTS_TEST_DEPENDENCIES_H
#define TESTS_TEST_DEPENDENCIES_H

#include "test_pack.h"

#include <haul/loader.h>

enum { TGA_HEADER = 18 };

/* Of noise, so that it takes `side` squared times four bytes however it is stored. */
static inline void write_texture(scratch *s, const char *name, uint64_t seed, uint16_t side) {
    const uint8_t low = (uint8_t)side, high = (uint8_t)(side >> 8),
                  header[TGA_HEADER] = {[2] = 2, [12] = low, high, low, high, 32, 8};
    blob file = scratch_random(s, seed, TGA_HEADER + (size_t)side * side * 4);
    memcpy(file.data, header, sizeof header);
    write_blob(s, scratch_format(s, "in/%s", name), file);
}

/* Its scene shows the first image alone, and the mesh "Spare" the second. No view reads the buffer "unused.bin". */
static inline const char *model_text(scratch *s, const char *buffer, const char *first, const char *second) {
    return scratch_format(
        s,
        "{\"asset\": {\"version\": \"2.0\"},"
        " \"buffers\": [{\"uri\": \"%s\", \"byteLength\": 64}, {\"uri\": \"unused.bin\", \"byteLength\": 4}],"
        " \"bufferViews\": [{\"buffer\": 0, \"byteLength\": 64}],"
        " \"accessors\": [{\"bufferView\": 0, \"componentType\": 5126, \"count\": 3, \"type\": \"VEC3\"},"
        "   {\"bufferView\": 0, \"componentType\": 5126, \"count\": 1, \"type\": \"SCALAR\"},"
        "   {\"bufferView\": 0, \"componentType\": 5126, \"count\": 1, \"type\": \"VEC3\"}],"
        " \"images\": [{\"uri\": \"%s\"}, {\"uri\": \"%s\"}], \"textures\": [{\"source\": 0}, {\"source\": 1}],"
        " \"materials\": [{\"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}}},"
        "   {\"extensions\": {\"KHR_materials_sheen\": {\"sheenColorTexture\": {\"index\": 1}}}}],"
        " \"meshes\": [{\"primitives\": [{\"attributes\": {\"POSITION\": 0}, \"material\": 0}]},"
        "   {\"name\": \"Spare\", \"primitives\": [{\"attributes\": {\"POSITION\": 0}, \"material\": 1}]}],"
        " \"nodes\": [{\"children\": [1]}, {\"mesh\": 0}], \"scenes\": [{\"nodes\": [0]}],"
        " \"animations\": [{\"name\": \"Run\", \"samplers\": [{\"input\": 1, \"output\": 2}],"
        "   \"channels\": [{\"sampler\": 0, \"target\": {\"node\": 0, \"path\": \"translation\"}}]}]}",
        buffer, first, second);
}

/* Zeros, and then `seed` to make it unlike any other. */
static inline void write_buffer(scratch *s, const char *name, uint8_t seed) {
    const uint8_t bytes[65] = {[64] = seed};
    scratch_write(s, scratch_format(s, "in/%s", name), bytes, sizeof bytes);
}

/* A ".list" has a reference on each line. */
static const haul_type list_type = {"list"};
static const char *const list_extensions[] = {"list", NULL};

static inline bool next_line(haul_bytes *text, char *line) {
    const uint8_t *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
    if (!end)
        return false;
    size_t length = (size_t)(end - text->data);
    memcpy(line, text->data, length);
    line[length] = 0;
    text->data += length + 1;
    text->size -= length + 1;
    return true;
}

static inline bool find_in_list(haul_finding *finding) {
    char line[256];
    for (haul_bytes text = finding->bytes; next_line(&text, line);)
        if (!haul_finding_add(finding, line, NULL, NULL))
            return false;
    return true;
}

static inline const void *load_list(haul_loading *loading) {
    char line[256];
    for (haul_bytes text = loading->bytes; next_line(&text, line);)
        if (!haul_loading_depend(loading, line, NULL).slot)
            return NULL;
    return &list_type;
}

static const haul_dependency_finder list_finder = {&list_type, list_extensions, .find = find_in_list};
static const haul_loader list_loader = {&list_type, list_extensions, .load = load_list};

#endif
