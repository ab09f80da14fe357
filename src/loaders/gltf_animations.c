/* Skins and animations. */
#include "loaders/gltf_document.h"

#include <string.h>

void haul__gltf_read_skin(const gltf_at *at, void *out) {
    gltf_skin *skin = out;
    gltf_at joints = haul__gltf_filled_array(at, "joints");
    skin->value.item = haul__gltf_bare_item(at);
    skin->value.joints = haul__gltf_indices(&joints, GLTF_NODE, &skin->value.joint_count);
    skin->value.skeleton = haul__gltf_index(at, "skeleton", GLTF_NODE);
    const char *key = "inverseBindMatrices";
    if (haul__gltf_index(at, key, GLTF_ACCESSOR) == HAUL_GLTF_NONE)
        return;
    skin->inverse_bind_matrices = haul__gltf_use_accessor(at, key);
    const haul_gltf_accessor *matrices = &skin->inverse_bind_matrices->value;
    haul__gltf_check(matrices->columns == 4 && matrices->component == HAUL_GLTF_FLOAT, at, key,
                     "its accessor must be MAT4 of floats");
    haul__gltf_check(matrices->count >= skin->value.joint_count, at, key, "has %zu matrices for %zu joints",
                     matrices->count, skin->value.joint_count);
}

void *haul__gltf_make_skin(haul_loading *loading, const gltf_document *document) {
    const gltf_skin *skin = &document->skins[loading->index];
    haul_gltf_skin *value = haul__gltf_copy(loading, &skin->value, sizeof *value);
    if (!value || !skin->inverse_bind_matrices)
        return value;
    return haul__gltf_make_accessor(loading, skin->inverse_bind_matrices, &value->inverse_bind_matrices) ? value : NULL;
}

/* A sampler is the half of a channel that says nothing of its target. */
static void read_sampler(const gltf_at *at, void *out) {
    static const char *const interpolations[] = {"LINEAR", "STEP", "CUBICSPLINE", NULL};
    gltf_channel *sampler = out;
    sampler->value.interpolation =
        (haul_gltf_interpolation)haul__gltf_choice(at, "interpolation", interpolations, HAUL_GLTF_LINEAR);
    uint32_t input = haul__gltf_needed_index(at, "input", GLTF_ACCESSOR);
    uint32_t output = haul__gltf_needed_index(at, "output", GLTF_ACCESSOR);
    if (!gltf_ok(at))
        return;
    sampler->times = &at->reader->document->accessors[input];
    sampler->values = &at->reader->document->accessors[output];
    haul__gltf_check(sampler->times->value.rows == 1 && sampler->times->value.component == HAUL_GLTF_FLOAT, at, "input",
                     "its accessor must be SCALAR floats");
}

static haul_gltf_path read_path(const gltf_at *target) {
    static const char *const paths[] = {"translation", "rotation", "scale", "weights"};
    const gltf_value *path = haul__gltf_string(target, "path");
    haul__gltf_check(path != NULL, target, "path", "is missing");
    for (int i = 0; i < HAUL_GLTF_OTHER_PATH; i++)
        if (gltf_spells(path, paths[i]))
            return (haul_gltf_path)i;
    return HAUL_GLTF_OTHER_PATH;
}

static void check_values(const gltf_at *at, const gltf_channel *channel) {
    static const int rows[] = {3, 4, 3, 1};
    const gltf_document *document = at->reader->document;
    const haul_gltf_accessor *values = &channel->values->value;
    haul_gltf_path path = channel->value.path;
    if (path != HAUL_GLTF_OTHER_PATH)
        haul__gltf_check(values->columns == 1 && values->rows == rows[path], at, "sampler",
                         "its output must have %d components for this path", rows[path]);
    unsigned long long needed = channel->times->value.count;
    needed *= channel->value.interpolation == HAUL_GLTF_CUBIC ? 3 : 1;
    if (path == HAUL_GLTF_WEIGHTS && channel->value.node != HAUL_GLTF_NONE)
        needed *= haul__gltf_weight_count(document, &document->nodes[channel->value.node]);
    else if (path >= HAUL_GLTF_WEIGHTS && values->count > needed) /* any number for each time */
        needed *= values->count / needed;
    haul__gltf_check(values->count == needed, at, "sampler", "its output has %zu values, and needs %llu", values->count,
                     needed);
}

static void read_channel(const gltf_at *at, const gltf_channel *samplers, size_t sampler_count, gltf_channel *channel) {
    unsigned long long sampler = haul__gltf_integer(at, "sampler", GLTF_NEED_INTEGER);
    if (!haul__gltf_check(sampler < sampler_count, at, "sampler", "%llu is out of range: \"samplers\" has %zu", sampler,
                          sampler_count))
        return;
    *channel = samplers[sampler];
    gltf_at target = haul__gltf_needed_object(at, "target");
    channel->value.item = haul__gltf_item(at);
    channel->value.node = haul__gltf_index(&target, "node", GLTF_NODE);
    channel->value.path = read_path(&target);
    channel->value.target_extensions = haul__gltf_export(at->reader, haul__gltf_object(&target, "extensions").json);
    haul__gltf_count_use(at->reader->document, channel->times);
    haul__gltf_count_use(at->reader->document, channel->values);
    check_values(at, channel);
}

void haul__gltf_read_animation(const gltf_at *at, void *out) {
    gltf_animation *animation = out;
    gltf_at channels = haul__gltf_array(at, "channels"), samplers = haul__gltf_array(at, "samplers");
    const gltf_channel *halves = haul__gltf_each(&samplers, sizeof *halves, read_sampler);
    animation->value.item = haul__gltf_bare_item(at);
    animation->value.channel_count = gltf_count(&channels);
    animation->channels = haul__gltf_allocate(at, animation->value.channel_count, sizeof *animation->channels);
    for (size_t i = 0; gltf_ok(at) && i < animation->value.channel_count; i++) {
        gltf_at channel = haul__gltf_element(&channels, i);
        read_channel(&channel, halves, gltf_count(&samplers), &animation->channels[i]);
    }
}

static float time_at(const haul_gltf_accessor *times, size_t index) {
    float time;
    memcpy(&time, times->data + index * times->stride, sizeof time);
    return time;
}

static bool check_times(haul_loading *loading, gltf_accessor *accessor, const haul_gltf_accessor *times) {
    if (atomic_load(&accessor->is_ordered))
        return true;
    for (size_t i = 0; i < times->count; i++)
        if (!isfinite(time_at(times, i)) || (i > 0 && time_at(times, i) < time_at(times, i - 1)))
            return haul_loading_fail(loading, "accessors[%zu]: time %zu is %g, and times must be finite and in order",
                                     accessor->index, i, (double)time_at(times, i));
    atomic_store(&accessor->is_ordered, true);
    return true;
}

void *haul__gltf_make_animation(haul_loading *loading, const gltf_document *document) {
    const gltf_animation *animation = &document->animations[loading->index];
    size_t count = animation->value.channel_count;
    haul_gltf_animation *value = haul_loading_alloc(loading, sizeof *value + count * sizeof(haul_gltf_channel));
    if (!value)
        return NULL;
    *value = animation->value;
    haul_gltf_channel *channels = (haul_gltf_channel *)(value + 1);
    value->channels = channels;
    for (size_t i = 0; i < count; i++) {
        const gltf_channel *channel = &animation->channels[i];
        channels[i] = channel->value;
        if (!haul__gltf_make_accessor(loading, channel->times, &channels[i].times) ||
            !check_times(loading, channel->times, &channels[i].times) ||
            !haul__gltf_make_accessor(loading, channel->values, &channels[i].values))
            return NULL;
        float end = time_at(&channels[i].times, channels[i].times.count - 1);
        value->duration = end > value->duration ? end : value->duration;
    }
    return value;
}
