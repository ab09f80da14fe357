/* Draws a posed model on a lit floor, and flat bars over it. */
#ifndef VIEWER_RENDER_H
#define VIEWER_RENDER_H

#include "model.h"
#include "shaders.h"

typedef struct renderer {
    GLuint programs[SHADER_COUNT], program;
    GLuint white, joint_map, shadow_map, shadow_target, no_vertices;
} renderer;

typedef struct camera {
    float yaw, pitch, distance;
    float height; /* of the point that it looks at */
} camera;

/* Close it even if opening fails. */
bool renderer_open(renderer *self, haul_error *error);
void renderer_close(renderer *self);

void render_model(renderer *self, haul_store *store, const model *shown, camera view, int width, int height);

/* In pixels, from the lower left corner. `color` is 0xRRGGBB. */
void render_bar(int x, int y, int width, int height, uint32_t color);

#endif
