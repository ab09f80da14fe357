/* Meshes, their primitives, and sets of attributes. */
#include "loaders/gltf_document.h"

#include <string.h>

static bool is_joints(const char *name) {
    return strncmp(name, "JOINTS_", strlen("JOINTS_")) == 0;
}

/* Programs size their arrays by an attribute's name, so one that glTF defines must have its shape. */
static void check_shape(const gltf_at *at, const char *name, const haul_gltf_accessor *accessor) {
    static const struct {
        const char *name;
        uint8_t least, most;
    } shapes[] = {{"POSITION", 3, 3}, {"NORMAL", 3, 3},   {"TANGENT", 3, 4},     {"TEXCOORD_", 2, 2}, {"COLOR_", 3, 4},
                  {"JOINTS_", 4, 4},  {"WEIGHTS_", 4, 4}, {"TRANSLATION", 3, 3}, {"ROTATION", 4, 4},  {"SCALE", 3, 3}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        if (*name != *shapes[i].name)
            continue;
        size_t length = strlen(shapes[i].name);
        if (strncmp(name, shapes[i].name, length) == 0 && (name[length - 1] == '_' || !name[length]))
            haul__gltf_check(accessor->columns == 1 && accessor->rows >= shapes[i].least &&
                                 accessor->rows <= shapes[i].most,
                             at, name, "its accessor must be %sVEC%d",
                             shapes[i].least < shapes[i].most ? "VEC3 or " : "", shapes[i].most);
    }
    haul__gltf_check(!is_joints(name) || haul__gltf_is_unsigned(accessor->component), at, name,
                     "its accessor must be unsigned");
}

/* `*element_count` is what each must have, or 0 to take the first one's. */
gltf_attributes haul__gltf_read_attributes(const gltf_at *at, size_t *element_count) {
    gltf_attributes attributes = {haul__gltf_allocate(at, gltf_count(at), sizeof *attributes.items), 0};
    for (size_t i = 0; attributes.items && i < gltf_count(at); i++) {
        gltf_at member = haul__gltf_member(at, i);
        const char *name = member.key;
        gltf_accessor *accessor = haul__gltf_use_accessor(&member, NULL);
        if (!accessor)
            break;
        *element_count = *element_count ? *element_count : accessor->value.count;
        haul__gltf_check(accessor->value.count == *element_count, at, name, "has %zu elements, and the others have %zu",
                         accessor->value.count, *element_count);
        check_shape(at, name, &accessor->value);
        attributes.items[attributes.count++] = (gltf_attribute){name, accessor};
    }
    return attributes;
}

static void read_targets(const gltf_at *at, gltf_primitive *primitive) {
    gltf_at targets = haul__gltf_array(at, "targets");
    size_t count = primitive->value.target_count = gltf_count(&targets);
    primitive->targets = count ? haul__gltf_allocate(at, count, sizeof *primitive->targets) : NULL;
    for (size_t i = 0; primitive->targets && i < count; i++) {
        gltf_at target = haul__gltf_element(&targets, i);
        if (haul__gltf_check(gltf_is(target.json, GLTF_OBJECT), &target, NULL, "must be an object"))
            primitive->targets[i] = haul__gltf_read_attributes(&target, &primitive->value.vertex_count);
    }
}

static void read_primitive(const gltf_at *at, void *out) {
    gltf_primitive *primitive = out;
    haul_gltf_primitive *value = &primitive->value;
    value->item = haul__gltf_bare_item(at);
    value->material = haul__gltf_index(at, "material", GLTF_MATERIAL);
    uint64_t mode = haul__gltf_integer(at, "mode", HAUL_GLTF_TRIANGLES);
    if (haul__gltf_check(mode <= HAUL_GLTF_TRIANGLE_FAN, at, "mode", "must be from 0 to 6"))
        value->mode = (haul_gltf_mode)mode;
    gltf_at attributes = haul__gltf_needed_object(at, "attributes");
    primitive->attributes = haul__gltf_read_attributes(&attributes, &value->vertex_count);
    haul__gltf_check(primitive->attributes.count > 0, &attributes, NULL, "is empty");
    read_targets(at, primitive);

    if (haul__gltf_index(at, "indices", GLTF_ACCESSOR) == HAUL_GLTF_NONE)
        return;
    const gltf_accessor *indices = primitive->indices = haul__gltf_use_accessor(at, "indices");
    haul__gltf_check(indices->value.rows == 1 && haul__gltf_is_unsigned(indices->value.component), at, "indices",
                     "its accessor must be SCALAR and unsigned");
}

void haul__gltf_read_mesh(const gltf_at *at, void *out) {
    gltf_mesh *mesh = out;
    gltf_document *document = at->reader->document;
    gltf_at primitives = haul__gltf_filled_array(at, "primitives");
    mesh->value.item = haul__gltf_bare_item(at);
    mesh->value.primitive_count = gltf_count(&primitives);
    mesh->primitives = haul__gltf_each(&primitives, sizeof *mesh->primitives, read_primitive);
    mesh->first_primitive = document->primitive_count;
    document->primitive_count += mesh->value.primitive_count;

    size_t weight_count = 0;
    for (size_t i = 0; gltf_ok(at) && i < mesh->value.primitive_count; i++) {
        mesh->primitives[i].mesh = mesh->value.item.index;
        /* A primitive without targets beside one with them is common, and harmless. */
        size_t count = mesh->primitives[i].value.target_count;
        weight_count = weight_count ? weight_count : count;
        gltf_at primitive = haul__gltf_element(&primitives, i);
        haul__gltf_check(!count || count == weight_count, &primitive, "targets", "has %zu, and the others have %zu",
                         count, weight_count);
    }
    float *weights = weight_count ? haul__gltf_allocate(at, weight_count, sizeof *weights) : NULL;
    if (weights)
        haul__gltf_numbers(at, "weights", weights, weight_count);
    mesh->value.weights = weights;
    mesh->value.weight_count = weight_count;
}

void haul__gltf_list_primitives(const gltf_at *root) {
    gltf_document *document = root->reader->document;
    document->primitives = haul__gltf_allocate(root, document->primitive_count, sizeof(gltf_primitive *));
    for (size_t i = 0; document->primitives && i < document->counts[GLTF_MESH]; i++) {
        const gltf_mesh *mesh = &document->meshes[i];
        for (size_t k = 0; k < mesh->value.primitive_count; k++)
            document->primitives[mesh->first_primitive + k] = &mesh->primitives[k];
    }
}

bool haul__gltf_make_attributes(haul_loading *loading, const gltf_attributes *attributes, haul_gltf_attributes *out) {
    *out = (haul_gltf_attributes){0};
    if (!attributes->count)
        return true;
    haul_gltf_attribute *items = haul_loading_alloc(loading, attributes->count * sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < attributes->count; i++) {
        items[i].name = attributes->items[i].name;
        if (!haul__gltf_make_accessor(loading, attributes->items[i].accessor, &items[i].accessor))
            return false;
    }
    *out = (haul_gltf_attributes){items, attributes->count};
    return true;
}

static bool make_indices(haul_loading *loading, const gltf_primitive *primitive, haul_gltf_accessor *out) {
    if (!haul__gltf_make_accessor(loading, primitive->indices, out))
        return false;
    unsigned long long bound = haul__gltf_bound(primitive->indices, out);
    return bound <= primitive->value.vertex_count ||
           haul_loading_fail(loading, "meshes[%u].primitives[%u].indices: %llu is out of range: there are %zu vertices",
                             primitive->mesh, primitive->value.item.index, bound - 1, primitive->value.vertex_count);
}

void *haul__gltf_make_primitive(haul_loading *loading, const gltf_document *document) {
    const gltf_primitive *primitive = document->primitives[loading->index];
    size_t target_count = primitive->value.target_count;
    haul_gltf_primitive *value =
        haul_loading_alloc(loading, sizeof *value + target_count * sizeof(haul_gltf_attributes));
    if (!value)
        return NULL;
    *value = primitive->value;
    haul_gltf_attributes *targets = (haul_gltf_attributes *)(value + 1);
    value->targets = target_count ? targets : NULL;
    for (size_t i = 0; i < target_count; i++)
        if (!haul__gltf_make_attributes(loading, &primitive->targets[i], &targets[i]))
            return NULL;
    if (!haul__gltf_make_attributes(loading, &primitive->attributes, &value->attributes))
        return NULL;
    return !primitive->indices || make_indices(loading, primitive, &value->indices) ? value : NULL;
}

void *haul__gltf_make_mesh(haul_loading *loading, const gltf_document *document) {
    const gltf_mesh *mesh = &document->meshes[loading->index];
    size_t count = mesh->value.primitive_count;
    haul_gltf_mesh *value = haul_loading_alloc(loading, sizeof *value + 2 * count * sizeof(haul_asset));
    if (!value)
        return NULL;
    *value = mesh->value;
    haul_asset *primitives = (haul_asset *)(value + 1), *materials = primitives + count;
    value->primitives = primitives;
    value->materials = materials;
    for (size_t i = 0; i < count; i++)
        if (!haul__gltf_depend_on_primitive(loading, &mesh->primitives[i], &primitives[i]) ||
            !haul__gltf_depend(loading, GLTF_MATERIAL, mesh->primitives[i].value.material, &materials[i]))
            return NULL;
    return value;
}

bool haul__gltf_joint_bound(haul_loading *loading, gltf_mesh *mesh, uint64_t *bound) {
    *bound = atomic_load(&mesh->joint_bound);
    if (*bound)
        return true;
    *bound = 1;
    for (size_t i = 0; i < mesh->value.primitive_count; i++) {
        const gltf_attributes *attributes = &mesh->primitives[i].attributes;
        for (const gltf_attribute *one = attributes->items; one < attributes->items + attributes->count; one++) {
            if (!is_joints(one->name))
                continue;
            haul_gltf_accessor joints;
            if (!haul__gltf_make_accessor(loading, one->accessor, &joints))
                return false;
            uint64_t found = haul__gltf_bound(one->accessor, &joints);
            *bound = found > *bound ? found : *bound;
        }
    }
    atomic_store(&mesh->joint_bound, *bound);
    return true;
}
