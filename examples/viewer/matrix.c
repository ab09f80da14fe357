#include "matrix.h"

#include <math.h>

const matrix matrix_identity = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};

matrix matrix_multiply(matrix a, matrix b) {
    matrix product = {{0}};
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 4; row++)
            for (int k = 0; k < 4; k++)
                product.m[column * 4 + row] += a.m[k * 4 + row] * b.m[column * 4 + k];
    return product;
}

matrix matrix_of(const transform *t) {
    float x = t->rotation[0], y = t->rotation[1], z = t->rotation[2], w = t->rotation[3];
    const float axes[3][3] = {{1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)},
                              {2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)},
                              {2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)}};
    matrix result = matrix_identity;
    for (int column = 0; column < 3; column++) {
        for (int row = 0; row < 3; row++)
            result.m[column * 4 + row] = axes[column][row] * t->scale[column];
        result.m[12 + column] = t->translation[column];
    }
    return result;
}

bool matrix_mirrors(const matrix *m) {
    const float *x = &m->m[0], *y = &m->m[4], *z = &m->m[8];
    float determinant = 0;
    for (int i = 0; i < 3; i++)
        determinant += x[i] * (y[(i + 1) % 3] * z[(i + 2) % 3] - y[(i + 2) % 3] * z[(i + 1) % 3]);
    return determinant < 0;
}

void matrix_move_point(const matrix *m, const float point[3], float out[3]) {
    for (int row = 0; row < 3; row++)
        out[row] = m->m[row] * point[0] + m->m[4 + row] * point[1] + m->m[8 + row] * point[2] + m->m[12 + row];
}

matrix matrix_orbit(float yaw, float pitch, float distance, float height) {
    transform tilt = {{0, 0, -distance}, {sinf(pitch / 2), 0, 0, cosf(pitch / 2)}, {1, 1, 1}};
    transform turn = {{0, -height, 0}, {0, sinf(-yaw / 2), 0, cosf(yaw / 2)}, {1, 1, 1}};
    return matrix_multiply(matrix_of(&tilt), matrix_of(&turn));
}

matrix matrix_perspective(float field_of_view, float aspect, float nearest, float farthest) {
    float focus = 1 / tanf(field_of_view / 2), depth = nearest - farthest;
    return (matrix){{[0] = focus / aspect,
                     [5] = focus,
                     [10] = (farthest + nearest) / depth,
                     [11] = -1,
                     [14] = 2 * farthest * nearest / depth}};
}

matrix matrix_orthographic(float half_size, float farthest) {
    return (matrix){{[0] = 1 / half_size, [5] = 1 / half_size, [10] = -2 / farthest, [14] = -1, [15] = 1}};
}

void mix_vector(float a[3], const float b[3], float amount) {
    for (int i = 0; i < 3; i++)
        a[i] += (b[i] - a[i]) * amount;
}

static float dot(const float a[4], const float b[4]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

void normalize_rotation(float q[4]) {
    float length = sqrtf(dot(q, q));
    for (int i = 0; length > 0 && i < 4; i++)
        q[i] /= length;
}

void mix_rotation(float a[4], const float b[4], float amount) {
    float cosine = dot(a, b), from = 1 - amount, to = amount;
    if (fabsf(cosine) < 0.999F) {
        float angle = acosf(fabsf(cosine));
        from = sinf(from * angle);
        to = sinf(to * angle);
    }
    /* q and -q are one rotation, and only one of them is the short way round. */
    for (int i = 0; i < 4; i++)
        a[i] = a[i] * from + b[i] * copysignf(to, cosine);
    normalize_rotation(a);
}
