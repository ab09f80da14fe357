#include "upload.h"

#include <math.h>

const haul_type gpu_primitive_type = {"gpu_primitive"}, gpu_texture_type = {"gpu_texture"};

/* What a worker prepares, so that the GL thread has only to copy it. */
typedef struct staged_primitive {
    gpu_primitive result;
    float *vertices; /* one attribute after another */
    size_t starts[VERTEX_ATTRIBUTES], float_count;
    GLint widths[VERTEX_ATTRIBUTES]; /* 0 where the primitive has none */
    uint32_t *indices;
} staged_primitive;

static void measure(gpu_primitive *result, const float *positions) {
    for (size_t axis = 0; axis < 3; axis++) {
        result->low[axis] = INFINITY;
        result->high[axis] = -INFINITY;
        for (size_t i = 0; i < (size_t)result->vertex_count; i++) {
            result->low[axis] = fminf(result->low[axis], positions[3 * i + axis]);
            result->high[axis] = fmaxf(result->high[axis], positions[3 * i + axis]);
        }
    }
}

static const void *stage_primitive(haul_loading *loading) {
    static const char *const names[] = {"POSITION", "NORMAL", "TEXCOORD_0", "COLOR_0", "JOINTS_0", "WEIGHTS_0"};
    const haul_gltf_primitive *primitive = loading->input;
    size_t vertex_count = primitive->vertex_count, index_count = primitive->indices.count;
    if (vertex_count > INT32_MAX / 128 || index_count > INT32_MAX / 4)
        return haul_loading_fail(loading, "it has too many vertices for one buffer");
    staged_primitive *staged = haul_loading_alloc(loading, sizeof *staged);
    if (!staged)
        return NULL;
    *staged = (staged_primitive){.result = {.mode = primitive->mode, .index_count = (GLsizei)index_count}};

    const haul_gltf_accessor *accessors[VERTEX_ATTRIBUTES];
    for (int i = 0; i < VERTEX_ATTRIBUTES; i++) {
        accessors[i] = haul_gltf_find(&primitive->attributes, names[i]);
        staged->widths[i] = accessors[i] ? accessors[i]->rows * accessors[i]->columns : 0;
        staged->starts[i] = staged->float_count;
        staged->float_count += (size_t)staged->widths[i] * vertex_count;
    }
    if (staged->widths[VERTEX_POSITION] != 3)
        return haul_loading_fail(loading, "it has no positions to draw");
    staged->vertices = haul_loading_alloc(loading, staged->float_count * sizeof(float));
    staged->indices = haul_loading_alloc(loading, index_count * sizeof(uint32_t));
    if (!staged->vertices || !staged->indices)
        return NULL;
    for (int i = 0; i < VERTEX_ATTRIBUTES; i++)
        if (accessors[i])
            haul_gltf_read_floats(accessors[i], 0, vertex_count, staged->vertices + staged->starts[i]);
    haul_gltf_read_uints(&primitive->indices, 0, index_count, staged->indices);
    staged->result.vertex_count = (GLsizei)vertex_count;
    measure(&staged->result, staged->vertices);
    return loading->state = staged;
}

static const void *upload_primitive(haul_loading *loading, const void *loaded) {
    (void)loaded;
    staged_primitive *staged = loading->state;
    gpu_primitive *result = &staged->result;
    gl.GenVertexArrays(1, &result->vertex_array);
    gl.BindVertexArray(result->vertex_array);
    gl.GenBuffers(2, result->buffers);
    gl.BindBuffer(GL_ARRAY_BUFFER, result->buffers[0]);
    gl.BufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(staged->float_count * sizeof(float)), staged->vertices, GL_STATIC_DRAW);
    gl.BindBuffer(GL_ELEMENT_ARRAY_BUFFER, result->buffers[1]);
    gl.BufferData(GL_ELEMENT_ARRAY_BUFFER, (GLsizeiptr)result->index_count * 4, staged->indices, GL_STATIC_DRAW);
    for (GLuint i = 0; i < VERTEX_ATTRIBUTES; i++) {
        if (!staged->widths[i])
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): OpenGL takes the offset as a pointer. */
        const void *offset = (const void *)(staged->starts[i] * sizeof(float));
        gl.EnableVertexAttribArray(i);
        gl.VertexAttribPointer(i, staged->widths[i], GL_FLOAT, GL_FALSE, 0, offset);
    }
    return result;
}

static void delete_primitive(void *user, const void *value) {
    (void)user;
    const gpu_primitive *primitive = value;
    gl.DeleteVertexArrays(1, &primitive->vertex_array);
    gl.DeleteBuffers(2, primitive->buffers);
}

static const void *check_image(haul_loading *loading) {
    const haul_image *image = loading->input;
    return image->pixels ? image : haul_loading_fail(loading, "the viewer shows only 8-bit RGBA images");
}

static const void *upload_texture(haul_loading *loading, const void *loaded) {
    const haul_image *image = loaded;
    GLsizei width = (GLsizei)image->width, height = (GLsizei)image->height;
    GLint largest;
    gl.GetIntegerv(GL_MAX_TEXTURE_SIZE, &largest);
    if (width > largest || height > largest)
        return haul_loading_fail(loading, "this GPU takes textures of at most %d pixels a side", largest);
    gpu_texture *texture = haul_loading_alloc(loading, sizeof *texture);
    if (!texture)
        return NULL;
    gl.GenTextures(1, &texture->name);
    gl.BindTexture(GL_TEXTURE_2D, texture->name);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_SRGB8_ALPHA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, image->pixels);
    gl.GenerateMipmap(GL_TEXTURE_2D);
    return texture;
}

static void delete_texture(void *user, const void *value) {
    (void)user;
    gl.DeleteTextures(1, &((const gpu_texture *)value)->name);
}

bool add_upload_loaders(haul_store *store, haul_error *error) {
    haul_loader primitives = {.type = &gpu_primitive_type,
                              .input = &haul_type_gltf_primitive,
                              .load = stage_primitive,
                              .finish = upload_primitive,
                              .unload = delete_primitive};
    haul_loader textures = {.type = &gpu_texture_type,
                            .input = &haul_type_image,
                            .load = check_image,
                            .finish = upload_texture,
                            .unload = delete_texture};
    return haul_add_loader(store, &primitives, error) && haul_add_loader(store, &textures, error);
}
