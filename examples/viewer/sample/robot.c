/* The robot's skeleton and shapes. It faces +z, and its left is +x. */
#include "sample.h"

#include <assert.h>
#include <math.h>

const joint skeleton[JOINTS] = {
    {"Hips", -1, {0, 0.62F, 0}},
    {"Chest", HIPS, {0, 0.72F, 0}},
    {"Head", CHEST, {0, 1.17F, 0}},
    {"Antenna", HEAD, {0, 1.6F, 0}},
    {"ShoulderL", CHEST, {0.31F, 1.03F, 0}},
    {"ElbowL", ARM_L, {0.31F, 0.81F, 0}},
    {"HandL", ARM_L + 1, {0.31F, 0.59F, 0}},
    {"ShoulderR", CHEST, {-0.31F, 1.03F, 0}},
    {"ElbowR", ARM_R, {-0.31F, 0.81F, 0}},
    {"HandR", ARM_R + 1, {-0.31F, 0.59F, 0}},
    {"ThighL", HIPS, {0.13F, 0.6F, 0}},
    {"KneeL", LEG_L, {0.13F, 0.36F, 0}},
    {"FootL", LEG_L + 1, {0.13F, 0.12F, 0}},
    {"ThighR", HIPS, {-0.13F, 0.6F, 0}},
    {"KneeR", LEG_R, {-0.13F, 0.36F, 0}},
    {"FootR", LEG_R + 1, {-0.13F, 0.12F, 0}},
};

/* Makes room for a sheet of `side` by `side` vertices, and joins them into triangles. */
static vertex *add_sheet(surface *to, size_t side) {
    size_t first = to->vertex_count;
    to->vertex_count += side * side;
    assert(to->vertex_count <= sizeof to->vertices / sizeof *to->vertices);
    for (size_t row = 0; row + 1 < side; row++) {
        for (size_t column = 0; column + 1 < side; column++) {
            const size_t corners[] = {0, side, 1, 1, side, side + 1};
            for (int i = 0; i < 6; i++)
                to->indices[to->index_count++] = (uint16_t)(first + row * side + column + corners[i]);
        }
    }
    return &to->vertices[first];
}

static point normalized(point p) {
    float length = sqrtf(p.x * p.x + p.y * p.y + p.z * p.z);
    return (point){p.x / length, p.y / length, p.z / length};
}

/* Along one edge of a box, half of the steps are in each rounded end. Gives the place of a step, from the middle. */
enum { BOX_SIDE = 10 };
static float box_step(size_t step, float half, float radius) {
    enum { END = BOX_SIDE / 2 };
    float into_end = (step < END ? (float)(END - 1 - step) : (float)(step - END)) / (END - 1);
    return (step < END ? -1.0F : 1.0F) * (half - radius + radius * tanf(into_end * PI / 4));
}

static float dot(point a, point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static float clamp(float value, float limit) {
    return fminf(fmaxf(value, -limit), limit);
}

/* A box with rounded edges, fixed to one joint. Each face shows the whole texture. */
static void add_box(surface *to, int bone, point centre, point half, float radius) {
    /* For each face: outwards, to the right and downwards. */
    static const point faces[6][3] = {{{0, 0, 1}, {1, 0, 0}, {0, -1, 0}},  {{0, 0, -1}, {-1, 0, 0}, {0, -1, 0}},
                                      {{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}, {{-1, 0, 0}, {0, 0, 1}, {0, -1, 0}},
                                      {{0, 1, 0}, {1, 0, 0}, {0, 0, 1}},   {{0, -1, 0}, {1, 0, 0}, {0, 0, -1}}};
    for (int face = 0; face < 6; face++) {
        point out = faces[face][0], right = faces[face][1], down = faces[face][2];
        float depth = fabsf(dot(out, half)), width = fabsf(dot(right, half)), height = fabsf(dot(down, half));
        vertex *sheet = add_sheet(to, BOX_SIDE);
        for (size_t i = 0; i < (size_t)BOX_SIDE * BOX_SIDE; i++) {
            float u = box_step(i % BOX_SIDE, width, radius), v = box_step(i / BOX_SIDE, height, radius);
            point sharp = {out.x * depth + right.x * u + down.x * v, out.y * depth + right.y * u + down.y * v,
                           out.z * depth + right.z * u + down.z * v};
            point core = {clamp(sharp.x, half.x - radius), clamp(sharp.y, half.y - radius),
                          clamp(sharp.z, half.z - radius)};
            point n = normalized((point){sharp.x - core.x, sharp.y - core.y, sharp.z - core.z});
            sheet[i] = (vertex){.position = {centre.x + core.x + n.x * radius, centre.y + core.y + n.y * radius,
                                             centre.z + core.z + n.z * radius},
                                .normal = n,
                                .uv = {(u / width + 1) / 2, (v / height + 1) / 2},
                                .joints = {(uint8_t)bone},
                                .weights = {1}};
        }
    }
}

static void add_ball(surface *to, int bone, point centre, float radius) {
    add_box(to, bone, centre, (point){radius, radius, radius}, radius);
}

/* A hose that hangs from `top`, and passes smoothly from following one joint to following another. */
static void add_hose(surface *to, int upper, int lower, point top, float length, float radius) {
    enum { SIDE = 17 };
    vertex *sheet = add_sheet(to, SIDE);
    for (int row = 0; row < SIDE; row++) {
        float along = (float)row / (SIDE - 1), bend = 0.5F + clamp((along - 0.5F) * 1.6F, 0.5F);
        for (int column = 0; column < SIDE; column++) {
            float around = (float)column / (SIDE - 1);
            point n = {sinf(2 * PI * around), 0, cosf(2 * PI * around)};
            *sheet++ = (vertex){.position = {top.x + n.x * radius, top.y - along * length, top.z + n.z * radius},
                                .normal = n,
                                .uv = {around, along * length * 2.5F},
                                .joints = {(uint8_t)(bend < 1 ? upper : 0), (uint8_t)(bend > 0 ? lower : 0)},
                                .weights = {1 - bend, bend}};
        }
    }
}

static void add_side(surface surfaces[MATERIALS], int arm, int leg, float side) {
    point shoulder = skeleton[arm].at, hand = skeleton[arm + 2].at, foot = skeleton[leg + 2].at;
    add_ball(&surfaces[SHELL], arm, shoulder, 0.085F);
    add_hose(&surfaces[HOSE], arm, arm + 1, shoulder, shoulder.y - hand.y, 0.046F);
    add_box(&surfaces[SHELL], arm + 2, (point){hand.x, hand.y - 0.04F, 0}, (point){0.065F, 0.085F, 0.075F}, 0.06F);
    add_ball(&surfaces[SHELL], arm + 2, (point){hand.x - side * 0.02F, hand.y - 0.01F, 0.075F}, 0.035F);
    add_hose(&surfaces[HOSE], leg, leg + 1, skeleton[leg].at, skeleton[leg].at.y - foot.y, 0.056F);
    add_box(&surfaces[SHELL], leg + 2, (point){foot.x, 0.075F, 0.045F}, (point){0.095F, 0.075F, 0.15F}, 0.06F);
    add_box(&surfaces[PAINT], HEAD, (point){side * 0.3F, 1.4F, 0}, (point){0.04F, 0.09F, 0.09F}, 0.04F);
}

void build_robot(surface surfaces[MATERIALS]) {
    add_box(&surfaces[SHELL], HIPS, (point){0, 0.62F, 0}, (point){0.21F, 0.075F, 0.14F}, 0.07F);
    add_box(&surfaces[PAINT], CHEST, (point){0, 0.9F, 0}, (point){0.25F, 0.23F, 0.19F}, 0.09F);
    add_ball(&surfaces[LAMP], CHEST, (point){0, 0.99F, 0.175F}, 0.04F);
    add_box(&surfaces[CRATE], CHEST, (point){0, 1.02F, -0.47F}, (point){0.3F, 0.3F, 0.27F}, 0.015F);
    add_hose(&surfaces[HOSE], HEAD, CHEST, (point){0, 1.22F, 0}, 0.12F, 0.08F);
    add_box(&surfaces[SHELL], HEAD, (point){0, 1.4F, 0}, (point){0.29F, 0.21F, 0.2F}, 0.11F);
    add_box(&surfaces[FACE], HEAD, (point){0, 1.395F, 0.145F}, (point){0.225F, 0.145F, 0.07F}, 0.07F);
    add_hose(&surfaces[HOSE], ANTENNA, HEAD, (point){0, 1.75F, 0}, 0.16F, 0.012F);
    add_ball(&surfaces[LAMP], ANTENNA, (point){0, 1.76F, 0}, 0.036F);
    add_side(surfaces, ARM_L, LEG_L, 1);
    add_side(surfaces, ARM_R, LEG_R, -1);
}
