/* Writes row 11's model, and lists its primitives on stdout. Meshes have four primitives, each a grid of positions,
 * normals, texture coordinates and 16-bit indices, with a view of its own for each as exporters write them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTS = 4, MATERIALS = 50, STREAMS = 4, LONGEST_SIDE = 255 };

typedef struct model {
    unsigned meshes, longest_side;
    FILE *json, *binary;
} model;

static unsigned side_of(const model *m, unsigned primitive) {
    return 2 + primitive * 7919 % (m->longest_side - 1);
}

static void write_stream(const model *m, unsigned primitive, unsigned stream) {
    unsigned side = side_of(m, primitive);
    for (unsigned at = 0; at < side * side; at++) {
        unsigned row = at / side, column = at % side;
        float u = (float)column / (float)(side - 1), v = (float)row / (float)(side - 1);
        const float vertex[3][3] = {{u + (float)primitive / 3, 0, v}, {0, 1, 0}, {u, v}};
        const unsigned corners[6] = {at, at + side, at + 1, at + 1, at + side, at + side + 1};
        if (stream < 3)
            fwrite(vertex[stream], sizeof(float), stream == 2 ? 2 : 3, m->binary);
        else if (row + 1 < side && column + 1 < side)
            for (size_t i = 0; i < 6; i++)
                fwrite(&(uint16_t){(uint16_t)corners[i]}, 2, 1, m->binary);
    }
}

static void write_geometry(const model *m) {
    fputs("\"bufferViews\":[", m->json);
    for (unsigned i = 0; i < m->meshes * PARTS * STREAMS; i++) {
        long start = ftell(m->binary);
        write_stream(m, i / STREAMS, i % STREAMS);
        fprintf(m->json, "%s{\"buffer\":0,\"byteLength\":%ld,\"byteOffset\":%ld,\"target\":%d}", i ? "," : "",
                ftell(m->binary) - start, start, i % STREAMS < 3 ? 34962 : 34963);
    }
    fprintf(m->json, "],\"buffers\":[{\"byteLength\":%ld}],\"accessors\":[", ftell(m->binary));
    for (unsigned i = 0; i < m->meshes * PARTS * STREAMS; i++) {
        static const char *const types[STREAMS] = {"VEC3", "VEC3", "VEC2", "SCALAR"};
        unsigned primitive = i / STREAMS, stream = i % STREAMS, side = side_of(m, primitive);
        fprintf(m->json, "%s{\"bufferView\":%u,\"componentType\":%d,\"count\":%u,\"type\":\"%s\"", i ? "," : "", i,
                stream < 3 ? 5126 : 5123, stream < 3 ? side * side : 6 * (side - 1) * (side - 1), types[stream]);
        float left = (float)primitive / 3;
        if (stream == 0)
            fprintf(m->json, ",\"min\":[%.9g,0,0],\"max\":[%.9g,0,1]", left, left + 1);
        fputs("}", m->json);
    }
    fputs("],", m->json);
}

static void write_scene(const model *m) {
    fputs("\"materials\":[", m->json);
    for (unsigned i = 0; i < MATERIALS; i++)
        fprintf(m->json, "%s{\"name\":\"paint%u\",\"pbrMetallicRoughness\":{\"metallicFactor\":0}}", i ? "," : "", i);
    fputs("],\"meshes\":[", m->json);
    for (unsigned i = 0; i < m->meshes; i++) {
        fprintf(m->json, "%s{\"name\":\"prop%u\",\"primitives\":[", i ? "," : "", i);
        for (unsigned part = 0; part < PARTS; part++) {
            unsigned first = (i * PARTS + part) * STREAMS;
            fprintf(m->json,
                    "%s{\"attributes\":{\"POSITION\":%u,\"NORMAL\":%u,\"TEXCOORD_0\":%u},\"indices\":%u,"
                    "\"material\":%u}",
                    part ? "," : "", first, first + 1, first + 2, first + 3, (i + part) % MATERIALS);
            printf("Mesh%u/Primitive%u\n", i, part);
        }
        fputs("]}", m->json);
    }
    fputs("],\"nodes\":[", m->json);
    for (unsigned i = 0; i < m->meshes; i++)
        fprintf(m->json, "%s{\"mesh\":%u,\"name\":\"prop%u\",\"translation\":[0,%u.5,0]}", i ? "," : "", i, i, i);
    fputs("],\"scene\":0,\"scenes\":[{\"nodes\":[", m->json);
    for (unsigned i = 0; i < m->meshes; i++)
        fprintf(m->json, "%s%u", i ? "," : "", i);
    fputs("]}]", m->json);
}

static void write_chunk(FILE *out, const char *type, const char *data, size_t size) {
    fwrite(&(uint32_t){(uint32_t)size}, 4, 1, out);
    fwrite(type, 1, 4, out);
    fwrite(data, 1, size, out);
}

int main(int argc, char **argv) {
    model m = {0};
    if (argc == 4)
        m = (model){(unsigned)strtoul(argv[2], NULL, 10), .longest_side = (unsigned)strtoul(argv[3], NULL, 10)};
    if (m.meshes < 1 || m.longest_side < 2 || m.longest_side > LONGEST_SIDE) {
        fputs("usage: haul_make_model OUT.glb MESHES LONGEST_SIDE, with a side from 2 to 255\n", stderr);
        return 2;
    }
    char *json, *binary;
    size_t json_size, binary_size;
    m.json = open_memstream(&json, &json_size);
    m.binary = open_memstream(&binary, &binary_size);
    FILE *out = fopen(argv[1], "wb");
    if (!m.json || !m.binary || !out) {
        perror(argv[1]);
        return 1;
    }
    fputs("{\"asset\":{\"version\":\"2.0\"},", m.json);
    write_geometry(&m);
    write_scene(&m);
    fprintf(m.json, "%*s", (int)(4 - ftell(m.json) % 4), "}");
    int failed = fclose(m.json) | fclose(m.binary);

    fwrite("glTF", 1, 4, out);
    fwrite((uint32_t[]){2, (uint32_t)(28 + json_size + binary_size)}, 4, 2, out);
    write_chunk(out, "JSON", json, json_size);
    write_chunk(out, "BIN", binary, binary_size);
    free(json);
    free(binary);
    failed |= ferror(out);
    failed |= fclose(out);
    if (failed)
        perror(argv[1]);
    return failed != 0;
}
