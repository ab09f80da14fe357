#include "model.h"
#include "upload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const haul_gltf_node *node_at(haul_store *store, const haul_gltf *file, size_t index) {
    return haul_get(store, file->nodes[index], &haul_type_gltf_node);
}

static const haul_gltf_mesh *mesh_at(haul_store *store, const haul_gltf *file, size_t index) {
    return haul_get(store, node_at(store, file, index)->mesh, &haul_type_gltf_mesh);
}

static model_node copy_node(const haul_gltf_node *source) {
    model_node node = {.parent = source->parent, .has_matrix = source->has_matrix};
    memcpy(node.fixed.m, source->matrix, sizeof node.fixed.m);
    memcpy(node.rest.translation, source->translation, sizeof node.rest.translation);
    memcpy(node.rest.rotation, source->rotation, sizeof node.rest.rotation);
    memcpy(node.rest.scale, source->scale, sizeof node.rest.scale);
    node.pose = node.earlier_pose = node.rest;
    return node;
}

static void add_node(model *self, const haul_gltf_node *node, bool in_scene) {
    self->nodes[node->item.index] = copy_node(node);
    self->nodes[node->item.index].in_scene = in_scene;
    self->order[self->node_count++] = node->item.index;
}

/* The roots, and then the children of whatever is listed. haul has checked that the nodes form trees. */
static void add_nodes(model *self, haul_store *store, const haul_gltf *file) {
    const haul_gltf_scene *scene = haul_get(store, file->scene, &haul_type_gltf_scene);
    for (size_t i = 0; i < file->node_count; i++)
        if (node_at(store, file, i)->parent == HAUL_GLTF_NONE)
            add_node(self, node_at(store, file, i), !scene);
    for (size_t i = 0; scene && i < scene->node_count; i++) {
        const haul_gltf_node *root = haul_get(store, scene->nodes[i], &haul_type_gltf_node);
        if (root && root->item.index < file->node_count)
            self->nodes[root->item.index].in_scene = true;
    }
    for (size_t i = 0; i < self->node_count; i++) {
        const haul_gltf_node *parent = node_at(store, file, self->order[i]);
        for (size_t k = 0; k < parent->child_count && self->node_count < file->node_count; k++) {
            const haul_gltf_node *child = haul_get(store, parent->children[k], &haul_type_gltf_node);
            if (child && child->item.index < file->node_count)
                add_node(self, child, self->nodes[self->order[i]].in_scene);
        }
    }
}

/* Loads `source` once more, as a GPU type, if it has arrived. One that is uploaded already is shared. */
static haul_asset upload(model *self, haul_store *store, haul_asset source, const haul_type *type) {
    if (haul_state_of(store, source) != HAUL_READY)
        return (haul_asset){0};
    haul_asset uploaded = haul_load(store, haul_locator_of(store, source), &(haul_load_options){.type = type});
    haul_group_add(store, self->uploads, uploaded);
    haul_release(store, uploaded);
    return uploaded;
}

static model_map upload_map(model *self, haul_store *store, const haul_gltf_map *map) {
    const haul_gltf_texture *texture = haul_get(store, map->texture, &haul_type_gltf_texture);
    if (!texture)
        return (model_map){0};
    return (model_map){upload(self, store, texture->image, &gpu_texture_type), texture->sampler.wrap_s,
                       texture->sampler.wrap_t, texture->sampler.mag_filter};
}

static void add_parts(model *self, haul_store *store, const haul_gltf *file, uint32_t node) {
    const haul_gltf_mesh *mesh = self->nodes[node].in_scene ? mesh_at(store, file, node) : NULL;
    for (size_t i = 0; mesh && i < mesh->primitive_count; i++) {
        const haul_gltf_material *material = haul_get(store, mesh->materials[i], &haul_type_gltf_material);
        if (!material)
            continue;
        self->parts[self->part_count++] =
            (model_part){.node = node,
                         .primitive = upload(self, store, mesh->primitives[i], &gpu_primitive_type),
                         .material = mesh->materials[i],
                         .skin = node_at(store, file, node)->skin,
                         .color = upload_map(self, store, &material->base_color_map),
                         .glow = upload_map(self, store, &material->emissive_map)};
    }
}

bool model_rebuild(model *self, haul_store *store, const haul_gltf *file) {
    size_t most_parts = 0;
    for (size_t i = 0; i < file->node_count; i++) {
        if (!node_at(store, file, i))
            return true; /* nothing can be placed until every node is there */
        const haul_gltf_mesh *mesh = mesh_at(store, file, i);
        most_parts += mesh ? mesh->primitive_count : 0;
    }
    model next = {.nodes = calloc(file->node_count + 1, sizeof *next.nodes),
                  .order = calloc(file->node_count + 1, sizeof *next.order),
                  .parts = calloc(most_parts + 1, sizeof *next.parts),
                  .uploads = haul_group_load(store, NULL, 0, NULL),
                  .placement = self->placement,
                  .height = self->height};
    if (!next.nodes || !next.order || !next.parts) {
        model_release(&next, store);
        return false;
    }
    add_nodes(&next, store, file);
    for (uint32_t i = 0; i < file->node_count; i++)
        add_parts(&next, store, file, i);
    /* The old one goes last, so that what both use stays on the GPU. */
    model_release(self, store);
    *self = next;
    return true;
}

void model_release(model *self, haul_store *store) {
    haul_group_release(store, self->uploads);
    free(self->nodes);
    free(self->order);
    free(self->parts);
}

void model_place(model *self, haul_store *store) {
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    self->placement = matrix_identity;
    model_pose(self, NULL, 0, 0);
    for (size_t i = 0; i < self->part_count; i++) {
        const gpu_primitive *primitive = haul_get(store, self->parts[i].primitive, &gpu_primitive_type);
        const haul_gltf_skin *skin = haul_get(store, self->parts[i].skin, &haul_type_gltf_skin);
        matrix world = skin ? model_joint(self, skin, 0) : self->nodes[self->parts[i].node].world;
        for (int corner = 0; primitive && corner < 8; corner++) {
            float point[3], moved[3];
            for (int axis = 0; axis < 3; axis++)
                point[axis] = corner >> axis & 1 ? primitive->high[axis] : primitive->low[axis];
            matrix_move_point(&world, point, moved);
            for (int axis = 0; axis < 3; axis++) {
                low[axis] = fminf(low[axis], moved[axis]);
                high[axis] = fmaxf(high[axis], moved[axis]);
            }
        }
    }
    /* The diagonal counts too, so that a cube fits the picture as a tall figure does. */
    float size = fmaxf(high[1] - low[1], hypotf(hypotf(high[0] - low[0], high[1] - low[1]), high[2] - low[2]) / 1.2F);
    bool has_size = size > 0 && isfinite(size);
    self->height = has_size ? (high[1] - low[1]) / size : 1;
    if (has_size)
        self->placement =
            matrix_of(&(transform){{-(low[0] + high[0]) / 2 / size, -low[1] / size, -(low[2] + high[2]) / 2 / size},
                                   {0, 0, 0, 1},
                                   {1 / size, 1 / size, 1 / size}});
}
