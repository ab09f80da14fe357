/* Makes the viewer's sample: a porter robot with a crate, as glTF with a skin, animations and PNG textures. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265F

typedef struct point {
    float x, y, z;
} point;

/* The skeleton. Each limb is three joints in a row, and the left one comes first. */
enum { HIPS, CHEST, HEAD, ANTENNA, ARM_L, ARM_R = ARM_L + 3, LEG_L = ARM_R + 3, LEG_R = LEG_L + 3, JOINTS = LEG_R + 3 };

typedef struct joint {
    const char *name;
    int parent;
    point at; /* in the model at rest, where no joint is turned */
} joint;

extern const joint skeleton[JOINTS];

typedef enum material { PAINT, SHELL, FACE, HOSE, CRATE, LAMP, MATERIALS } material;

typedef struct vertex {
    point position, normal;
    float uv[2];
    uint8_t joints[4];
    float weights[4];
} vertex;

typedef struct surface {
    vertex vertices[8192];
    uint16_t indices[49152];
    size_t vertex_count, index_count;
} surface;

/* Adds the robot's shapes, each to the surface of its material. */
void build_robot(surface surfaces[MATERIALS]);

typedef struct pose {
    point turn[JOINTS]; /* in radians about each axis */
    point shift;        /* of the hips */
} pose;

typedef struct motion {
    const char *name;
    float seconds;
    pose (*at)(float phase); /* one cycle is 2 pi */
} motion;

enum { MOTIONS = 3 };
extern const motion motions[MOTIONS];

/* The file name of a material's texture, or NULL if it has none. */
const char *texture_name(material which);
bool write_texture(material which, const char *path);

#endif
