/* The robot's animations, as poses over one cycle. */
#include "sample.h"

#include <math.h>

/* Bends a leg by `crouch`, with the foot staying level, and gives how far that lowers the hips. */
static float bend_leg(pose *p, int leg, float crouch) {
    p->turn[leg].x = p->turn[leg + 2].x = -crouch;
    p->turn[leg + 1].x = 2 * crouch;
    return (skeleton[leg].at.y - skeleton[leg + 2].at.y) * (1 - cosf(crouch));
}

static pose wave(float phase) {
    pose p = {0};
    float crouch = 0.16F + 0.06F * sinf(phase);
    bend_leg(&p, LEG_L, crouch);
    p.shift.y = -bend_leg(&p, LEG_R, crouch);
    p.turn[CHEST].z = -0.06F;
    p.turn[HEAD] = (point){-0.05F, 0.35F, -0.1F + 0.05F * sinf(phase)};
    p.turn[ANTENNA].z = 0.25F * sinf(2 * phase - 1);
    p.turn[ARM_R].z = -1.75F - 0.12F * sinf(2 * phase);
    p.turn[ARM_R + 1].z = -0.85F - 0.45F * sinf(2 * phase - 0.6F);
    p.turn[ARM_L].z = 0.4F;
    p.turn[ARM_L + 1] = (point){-0.45F, 0, -0.35F};
    return p;
}

static void stride(pose *p, int leg, int arm, float phase, float side) {
    p->turn[leg].x = -0.2F - 0.55F * sinf(phase);
    p->turn[leg + 1].x = 0.25F + 0.85F * fmaxf(0, cosf(phase));
    p->turn[leg + 2].x = -0.6F * (p->turn[leg].x + p->turn[leg + 1].x);
    p->turn[arm] = (point){0.6F * sinf(phase), 0, side * 0.22F};
    p->turn[arm + 1].x = -0.7F + 0.3F * sinf(phase);
}

static pose walk(float phase) {
    pose p = {.shift.y = -0.02F + 0.02F * cosf(2 * phase)};
    stride(&p, LEG_L, ARM_L, phase, 1);
    stride(&p, LEG_R, ARM_R, phase + PI, -1);
    p.turn[CHEST] = (point){0.14F, 0.12F * sinf(phase), 0};
    p.turn[HEAD] = (point){-0.12F, -0.1F * sinf(phase), 0};
    p.turn[ANTENNA].x = 0.3F * sinf(2 * phase);
    return p;
}

static pose dance(float phase) {
    pose p = {0};
    float crouch = 0.45F + 0.3F * cosf(2 * phase), sway = sinf(phase);
    bend_leg(&p, LEG_L, crouch);
    p.shift.y = -bend_leg(&p, LEG_R, crouch);
    p.turn[HIPS].y = 0.35F * sway;
    p.turn[CHEST].z = 0.16F * sway;
    p.turn[HEAD] = (point){0.1F * cosf(2 * phase), -0.2F * sway, -0.2F * sway};
    p.turn[ANTENNA].z = -0.5F * cosf(phase);
    p.turn[ARM_L].z = 1.4F + 0.5F * sway;
    p.turn[ARM_R].z = -1.4F + 0.5F * sway;
    p.turn[ARM_L + 1].z = p.turn[ARM_R + 1].z = 1.1F * sinf(phase - 0.7F);
    return p;
}

const motion motions[MOTIONS] = {{"Wave", 1.6F, wave}, {"Walk", 1, walk}, {"Dance", 1.2F, dance}};
