/* Plays a glTF animation on a model's nodes. */
#include "model.h"

#include <math.h>

static float time_at(const haul_gltf_channel *channel, size_t key) {
    float time = 0;
    haul_gltf_read_floats(&channel->times, key, 1, &time);
    return time;
}

/* The last key that is not after `time`, or the first. */
static size_t key_before(const haul_gltf_channel *channel, float time) {
    size_t low = 0, high = channel->times.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (time_at(channel, middle) <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void sample(const haul_gltf_channel *channel, float time, float *out) {
    size_t key = key_before(channel, time), next = key + 1 < channel->times.count ? key + 1 : key;
    float start = time_at(channel, key), span = time_at(channel, next) - start;
    float t = span > 0 && channel->interpolation != HAUL_GLTF_STEP ? fmaxf(0, (time - start) / span) : 0;
    bool is_rotation = channel->path == HAUL_GLTF_ROTATION, is_cubic = channel->interpolation == HAUL_GLTF_CUBIC;

    /* A cubic key is three values: the tangent in, the value, and the tangent out. */
    float to[4] = {0}, leaving[4] = {0}, arriving[4] = {0};
    haul_gltf_read_floats(&channel->values, is_cubic ? 3 * key + 1 : key, 1, out);
    haul_gltf_read_floats(&channel->values, is_cubic ? 3 * next + 1 : next, 1, to);
    if (!is_cubic) {
        (is_rotation ? mix_rotation : mix_vector)(out, to, t);
        return;
    }
    haul_gltf_read_floats(&channel->values, 3 * key + 2, 1, leaving);
    haul_gltf_read_floats(&channel->values, 3 * next, 1, arriving);
    for (int i = 0; i < (is_rotation ? 4 : 3); i++)
        out[i] +=
            (to[i] - out[i]) * t * t * (3 - 2 * t) + span * t * (1 - t) * (leaving[i] * (1 - t) - arriving[i] * t);
    if (is_rotation)
        normalize_rotation(out);
}

static void play(model *self, const haul_gltf_animation *animation, float time) {

    for (size_t i = 0; i < animation->channel_count; i++) {
        const haul_gltf_channel *channel = &animation->channels[i];
        if (channel->node >= self->node_count || channel->path > HAUL_GLTF_SCALE)
            continue;
        transform *pose = &self->nodes[channel->node].pose;
        float *const targets[] = {[HAUL_GLTF_TRANSLATION] = pose->translation,
                                  [HAUL_GLTF_ROTATION] = pose->rotation,
                                  [HAUL_GLTF_SCALE] = pose->scale};
        sample(channel, time, targets[channel->path]);
    }
}

void model_pose(model *self, const haul_gltf_animation *animation, float seconds, float earlier) {
    for (size_t i = 0; i < self->node_count; i++)
        self->nodes[i].pose = self->nodes[i].rest;
    if (animation)
        play(self, animation, seconds);
    for (size_t i = 0; i < self->node_count; i++) {
        model_node *node = &self->nodes[self->order[i]];
        if (earlier > 0) {
            mix_vector(node->pose.translation, node->earlier_pose.translation, earlier);
            mix_rotation(node->pose.rotation, node->earlier_pose.rotation, earlier);
            mix_vector(node->pose.scale, node->earlier_pose.scale, earlier);
        }
        matrix parent = node->parent < self->node_count ? self->nodes[node->parent].world : self->placement;
        node->world = matrix_multiply(parent, node->has_matrix ? node->fixed : matrix_of(&node->pose));
    }
}

void model_keep_pose(model *self) {
    for (size_t i = 0; i < self->node_count; i++)
        self->nodes[i].earlier_pose = self->nodes[i].pose;
}

matrix model_joint(const model *self, const haul_gltf_skin *skin, size_t joint) {
    matrix unbind = matrix_identity;
    if (joint >= skin->joint_count || skin->joints[joint] >= self->node_count)
        return unbind;
    haul_gltf_read_floats(&skin->inverse_bind_matrices, joint, 1, unbind.m);
    return matrix_multiply(self->nodes[skin->joints[joint]].world, unbind);
}
