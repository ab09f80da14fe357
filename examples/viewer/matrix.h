/* 4 x 4 matrices, stored by columns as glTF and OpenGL have them. */
#ifndef VIEWER_MATRIX_H
#define VIEWER_MATRIX_H

#include <stdbool.h>

typedef struct matrix {
    float m[16];
} matrix;

typedef struct transform {
    float translation[3], rotation[4], scale[3];
} transform;

extern const matrix matrix_identity;

matrix matrix_multiply(matrix a, matrix b);
matrix matrix_of(const transform *t);
bool matrix_mirrors(const matrix *m);
void matrix_move_point(const matrix *m, const float point[3], float out[3]);

/* The view from `distance` away of the point at `height` above the origin. Angles are in radians. */
matrix matrix_orbit(float yaw, float pitch, float distance, float height);
matrix matrix_perspective(float field_of_view, float aspect, float nearest, float farthest);
matrix matrix_orthographic(float half_size, float farthest);

/* These move `a` towards `b`: by nothing at 0, and all the way at 1. */
void mix_vector(float a[3], const float b[3], float amount);
void mix_rotation(float a[4], const float b[4], float amount);
void normalize_rotation(float q[4]);

#endif
