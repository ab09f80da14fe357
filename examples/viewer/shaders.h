/* The viewer's shaders. Below the version line they are both GLSL 3.30 and GLSL ES 3.00. */
#ifndef VIEWER_SHADERS_H
#define VIEWER_SHADERS_H

#include "gl.h"

#include <haul/error.h>

typedef enum shader { SHADER_BACKDROP, SHADER_SHADOW, SHADER_SURFACE, SHADER_COUNT } shader;

/* Each is bound to the texture unit of its number. */
enum { UNIT_COLOR, UNIT_GLOW, UNIT_JOINTS, UNIT_SHADOW, UNIT_COUNT };

/* Returns the linked program, or 0. */
GLuint shader_build(shader which, haul_error *error);

#endif
