/* Two loaders whose values live on the GPU. Loading an image or a primitive as one of these types uploads it inside
 * haul_update, within the frame's budget, and again whenever its file changes. */
#ifndef VIEWER_UPLOAD_H
#define VIEWER_UPLOAD_H

#include "gl.h"

#include <haul/gltf.h>

/* As the vertex shader numbers them. */
enum { VERTEX_POSITION, VERTEX_NORMAL, VERTEX_UV, VERTEX_COLOR, VERTEX_JOINTS, VERTEX_WEIGHTS, VERTEX_ATTRIBUTES };

typedef struct gpu_primitive {
    GLuint vertex_array, buffers[2];
    GLenum mode;
    GLsizei vertex_count, index_count;
    float low[3], high[3]; /* the box around its positions */
} gpu_primitive;

typedef struct gpu_texture {
    GLuint name;
} gpu_texture;

extern const haul_type gpu_primitive_type, gpu_texture_type;

/* The GL context must be current in haul_update and haul_close. */
bool add_upload_loaders(haul_store *store, haul_error *error);

#endif
