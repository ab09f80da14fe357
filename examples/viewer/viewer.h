/* The viewer, apart from its window: it needs only a current GL context for which gl_load has run. */
#ifndef VIEWER_H
#define VIEWER_H

#include <haul/haul.h>

typedef struct viewer viewer;

typedef struct viewer_status {
    bool loading;
    float fraction; /* of the loading bar */
    size_t uploads; /* primitives and textures that are on the GPU */
    size_t animation_index;
    const char *animation; /* the name of the one that plays, or "" */
    const char *problem;   /* why something is missing or out of date, or NULL */
} viewer_status;

/* Starts to load the glTF file `locator`. Close the viewer, then the store, and then the GL context. */
viewer *viewer_open(haul_store *store, const char *locator, haul_error *error);
void viewer_close(viewer *self);

/* Once a frame: gives haul `budget_us` for loading and uploading, and moves the animation on by `seconds`. */
void viewer_update(viewer *self, uint32_t budget_us, float seconds);
void viewer_draw(viewer *self, int width, int height);

/* Plays the next animation for a `step` of 1, and the one before for -1. */
void viewer_switch_animation(viewer *self, int step);

/* Turns the camera by angles in radians, and multiplies its distance by `zoom`. */
void viewer_move_camera(viewer *self, float yaw, float pitch, float zoom);

/* Its strings are borrowed until the next update. */
viewer_status viewer_status_of(const viewer *self);

#endif
