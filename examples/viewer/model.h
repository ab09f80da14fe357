/* A glTF file flattened for drawing. It holds handles and copies, and no pointer that a reload could spoil. */
#ifndef VIEWER_MODEL_H
#define VIEWER_MODEL_H

#include "matrix.h"

#include <haul/gltf.h>

typedef struct model_node {
    uint32_t parent; /* or HAUL_GLTF_NONE */
    bool in_scene, has_matrix;
    matrix fixed; /* in place of the transforms, if `has_matrix` */
    transform rest, pose, earlier_pose;
    matrix world;
} model_node;

typedef struct model_map {
    haul_asset texture; /* a gpu_texture, or null */
    uint32_t wrap_s, wrap_t, mag_filter;
} model_map;

typedef struct model_part {
    uint32_t node;
    haul_asset primitive; /* a gpu_primitive */
    haul_asset material, skin;
    model_map color, glow;
} model_part;

typedef struct model {
    model_node *nodes;
    uint32_t *order; /* the nodes, each after its parent */
    size_t node_count;
    model_part *parts;
    size_t part_count;
    haul_group uploads; /* holds the parts' primitives and textures */
    matrix placement;   /* stands it on the ground, at a size of about 1 */
    float height;       /* once placed */
} model;

/* Builds it again from as much of `file` as has arrived, and starts the uploads. False if memory ran out. */
bool model_rebuild(model *self, haul_store *store, const haul_gltf *file);
void model_release(model *self, haul_store *store);

/* Sets the placement from the primitives that are uploaded. It leaves the model at rest. */
void model_place(model *self, haul_store *store);

/* Sets each node's pose and world matrix. `animation` may be NULL. `earlier` is how much of the pose that
 * model_keep_pose kept still shows, from 0 to 1. */
void model_pose(model *self, const haul_gltf_animation *animation, float seconds, float earlier);
void model_keep_pose(model *self);

/* Where a joint takes the vertices that are bound to it. */
matrix model_joint(const model *self, const haul_gltf_skin *skin, size_t joint);

#endif
