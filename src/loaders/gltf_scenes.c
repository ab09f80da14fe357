/* Scenes, the tree of nodes, cameras and lights. */
#include "loaders/gltf_document.h"

#define QUARTER_PI 0.785398163F

void haul__gltf_read_camera(const gltf_at *at, void *out) {
    static const char *const types[] = {"perspective", "orthographic", NULL};
    haul_gltf_camera *camera = out;
    camera->item = haul__gltf_item(at);
    camera->orthographic = haul__gltf_choice(at, "type", types, GLTF_NEED_CHOICE) == 1;
    gltf_at lens = haul__gltf_needed_object(at, types[camera->orthographic]);
    camera->znear = haul__gltf_number(&lens, "znear", GLTF_NEED_NUMBER);
    camera->zfar = haul__gltf_number(&lens, "zfar", camera->orthographic ? GLTF_NEED_NUMBER : INFINITY);
    if (camera->orthographic) {
        camera->xmag = haul__gltf_number(&lens, "xmag", GLTF_NEED_NUMBER);
        camera->ymag = haul__gltf_number(&lens, "ymag", GLTF_NEED_NUMBER);
    } else {
        camera->yfov = haul__gltf_number(&lens, "yfov", GLTF_NEED_NUMBER);
        camera->aspect_ratio = haul__gltf_number(&lens, "aspectRatio", 0);
    }
}

void haul__gltf_read_light(const gltf_at *at, void *out) {
    static const char *const types[] = {"directional", "point", "spot", NULL};
    haul_gltf_light *light = out;
    *light = (haul_gltf_light){haul__gltf_item(at), .color = {1, 1, 1}};
    light->kind = (haul_gltf_light_kind)haul__gltf_choice(at, "type", types, GLTF_NEED_CHOICE);
    haul__gltf_numbers(at, "color", light->color, 3);
    light->intensity = haul__gltf_number(at, "intensity", 1);
    light->range = haul__gltf_number(at, "range", INFINITY);
    gltf_at spot = haul__gltf_object(at, "spot");
    light->inner_cone_angle = haul__gltf_number(&spot, "innerConeAngle", 0);
    light->outer_cone_angle = haul__gltf_number(&spot, "outerConeAngle", QUARTER_PI);
}

static void compose_matrix(haul_gltf_node *node) {
    float x = node->rotation[0], y = node->rotation[1], z = node->rotation[2], w = node->rotation[3];
    const float axes[3][3] = {{1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)},
                              {2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)},
                              {2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)}};
    for (size_t column = 0; column < 3; column++) {
        for (size_t row = 0; row < 3; row++)
            node->matrix[column * 4 + row] = axes[column][row] * node->scale[column];
        node->matrix[12 + column] = node->translation[column];
    }
    node->matrix[15] = 1;
}

void haul__gltf_read_node(const gltf_at *at, void *out) {
    gltf_node *node = out;
    haul_gltf_node *value = &node->value;
    *value = (haul_gltf_node){haul__gltf_bare_item(at), HAUL_GLTF_NONE, .rotation = {0, 0, 0, 1}, .scale = {1, 1, 1}};
    value->has_matrix = haul__gltf_numbers(at, "matrix", value->matrix, 16);
    if (!value->has_matrix) {
        haul__gltf_numbers(at, "translation", value->translation, 3);
        haul__gltf_numbers(at, "rotation", value->rotation, 4);
        haul__gltf_numbers(at, "scale", value->scale, 3);
        compose_matrix(value);
    }
    gltf_at children = haul__gltf_array(at, "children"), punctual = haul__gltf_extension(at, "KHR_lights_punctual");
    node->children = haul__gltf_indices(&children, GLTF_NODE, &value->child_count);
    node->mesh = haul__gltf_index(at, "mesh", GLTF_MESH);
    node->skin = haul__gltf_index(at, "skin", GLTF_SKIN);
    node->camera = haul__gltf_index(at, "camera", GLTF_CAMERA);
    node->light = haul__gltf_index(&punctual, "light", GLTF_LIGHT);

    size_t weight_count = haul__gltf_weight_count(at->reader->document, node);
    value->weights = weight_count ? haul__gltf_new_numbers(at, "weights", weight_count) : NULL;
    value->weight_count = value->weights ? weight_count : 0;

    gltf_at instancing = haul__gltf_extension(at, "EXT_mesh_gpu_instancing");
    if (instancing.json) {
        gltf_at attributes = haul__gltf_needed_object(&instancing, "attributes");
        node->instances = haul__gltf_read_attributes(&attributes, &(size_t){0});
    }
}

size_t haul__gltf_weight_count(const gltf_document *document, const gltf_node *node) {
    return node->mesh == HAUL_GLTF_NONE ? 0 : document->meshes[node->mesh].value.weight_count;
}

/* Climbs from each node, marking the way, until it meets a mark: an older one is known to lead to a root. */
static void check_for_cycles(const gltf_at *at, const gltf_node *nodes, uint32_t count) {
    uint32_t *marks = haul__gltf_allocate(at, count, sizeof *marks);
    for (uint32_t start = 0; marks && gltf_ok(at) && start < count; start++) {
        uint32_t node = start;
        for (; node != HAUL_GLTF_NONE && !marks[node]; node = nodes[node].value.parent)
            marks[node] = start + 1;
        if (node != HAUL_GLTF_NONE && marks[node] == start + 1) {
            gltf_at parent = haul__gltf_element(at, nodes[node].value.parent);
            haul__gltf_check(false, &parent, "children", "nodes[%u] is its own ancestor, which makes a cycle", node);
        }
    }
}

void haul__gltf_link_nodes(const gltf_at *nodes) {
    gltf_node *all = nodes->reader->document->nodes;
    uint32_t count = (uint32_t)gltf_count(nodes);
    for (uint32_t i = 0; gltf_ok(nodes) && i < count; i++) {
        gltf_at at = haul__gltf_element(nodes, i);
        for (size_t k = 0; k < all[i].value.child_count; k++) {
            haul_gltf_node *child = &all[all[i].children[k]].value;
            haul__gltf_check(child->parent == HAUL_GLTF_NONE, &at, "children",
                             "nodes[%u] is already a child of nodes[%u]", child->item.index, child->parent);
            child->parent = i;
        }
    }
    check_for_cycles(nodes, all, count);
}

void haul__gltf_read_scene(const gltf_at *at, void *out) {
    gltf_scene *scene = out;
    scene->value.item = haul__gltf_bare_item(at);
    gltf_at nodes = haul__gltf_array(at, "nodes");
    scene->nodes = haul__gltf_indices(&nodes, GLTF_NODE, &scene->value.node_count);
}

/* Only a node says which skin a mesh's JOINTS_n index. */
static bool check_joints(haul_loading *loading, const gltf_document *document, const gltf_node *node) {
    if (node->mesh == HAUL_GLTF_NONE || node->skin == HAUL_GLTF_NONE)
        return true;
    uint64_t bound;
    size_t count = document->skins[node->skin].value.joint_count;
    return haul__gltf_joint_bound(loading, &document->meshes[node->mesh], &bound) &&
           (bound <= count ||
            haul_loading_fail(loading, "nodes[%u].skin: meshes[%u] uses joint %llu, but skins[%u] has %zu",
                              node->value.item.index, node->mesh, (unsigned long long)bound - 1, node->skin, count));
}

void *haul__gltf_make_node(haul_loading *loading, const gltf_document *document) {
    const gltf_node *node = &document->nodes[loading->index];
    haul_gltf_node *value = haul__gltf_copy(loading, &node->value, sizeof *value);
    bool made = value && check_joints(loading, document, node) &&
                haul__gltf_make_attributes(loading, &node->instances, &value->instances) &&
                haul__gltf_depend(loading, GLTF_MESH, node->mesh, &value->mesh) &&
                haul__gltf_depend(loading, GLTF_SKIN, node->skin, &value->skin) &&
                haul__gltf_depend(loading, GLTF_CAMERA, node->camera, &value->camera) &&
                haul__gltf_depend(loading, GLTF_LIGHT, node->light, &value->light) &&
                haul__gltf_depend_on_all(loading, GLTF_NODE, node->children, value->child_count, &value->children);
    return made ? value : NULL;
}

void *haul__gltf_make_scene(haul_loading *loading, const gltf_document *document) {
    const gltf_scene *scene = &document->scenes[loading->index];
    haul_gltf_scene *value = haul__gltf_copy(loading, &scene->value, sizeof *value);
    return value && haul__gltf_depend_on_all(loading, GLTF_NODE, scene->nodes, value->node_count, &value->nodes) ? value
                                                                                                                 : NULL;
}
