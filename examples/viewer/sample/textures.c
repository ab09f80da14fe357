/* The robot's textures, each a colour for every place in the unit square. */
#include "sample.h"

#include <png.h>

#include <math.h>

enum { SIZE = 512 };

typedef struct color {
    float channels[3];
} color;

static color rgb(uint32_t hex) {
    return (color){{(float)(hex >> 16), (float)(hex >> 8 & 255), (float)(hex & 255)}};
}

static color mix(color a, color b, float amount) {
    for (int i = 0; i < 3; i++)
        a.channels[i] += (b.channels[i] - a.channels[i]) * fminf(fmaxf(amount, 0), 1);
    return a;
}

/* Paints where `distance` is negative, with an edge two pixels wide. */
static color over(color under, color paint, float distance) {
    return mix(under, paint, 0.5F - distance * SIZE / 2);
}

static float to_box(float x, float y, float half_width, float half_height, float radius) {
    float dx = fabsf(x) - half_width + radius, dy = fabsf(y) - half_height + radius;
    return hypotf(fmaxf(dx, 0), fmaxf(dy, 0)) + fminf(fmaxf(dx, dy), 0) - radius;
}

static color paint(float x, float y) {
    color c = over(rgb(0xF57F17), rgb(0xA84A08), fabsf(to_box(x, y, 0.34F, 0.34F, 0.07F)) - 0.005F);
    color stripes = over(rgb(0xFFD23F), rgb(0x23272E), (fabsf(fmodf(x + y + 2, 0.14F) - 0.07F) - 0.035F) * 0.7F);
    c = over(c, stripes, to_box(x, y - 0.16F, 0.27F, 0.07F, 0.02F));
    return over(c, rgb(0x6B3208), hypotf(fabsf(x) - 0.26F, y + 0.26F) - 0.016F);
}

static color face(float x, float y) {
    float eyes = to_box(fabsf(x) - 0.17F, y + 0.07F, 0.052F, 0.14F, 0.052F);
    float smile = fmaxf(fabsf(hypotf(x, (y + 0.02F) * 0.65F) - 0.17F) - 0.012F, fabsf(x) - 0.09F);
    float lit = y > 0.1F ? fminf(eyes, smile) : eyes;
    color screen = mix(rgb(0x0B1118), rgb(0x0E4A5C), expf(-22 * fmaxf(lit, 0)));
    return over(screen, mix(rgb(0x5CE8FF), rgb(0x35B8DC), 0.5F + 0.5F * sinf(y * 170)), lit);
}

static color hose(float x, float y) {
    (void)x;
    return mix(rgb(0x1C2026), rgb(0x6A7482), sqrtf(fabsf(sinf(y * PI * 10))));
}

static color wood(uint32_t shade, float along, float across) {
    float grain = sinf(across * 210 + 3 * sinf(along * 9 + across * 31)) * sinf(across * 67 + along * 2);
    return mix(rgb(shade), rgb(0x6B4423), 0.14F + 0.14F * grain);
}

static color crate(float x, float y) {
    color gap = rgb(0x3A2412);
    color c = over(wood(0xB98650, x, y), gap, fabsf(fmodf(y + 1.045F, 0.19F) - 0.095F) - 0.004F);
    float brace = fabsf(x + y) * 0.707F - 0.055F, frame = 0.38F - fmaxf(fabsf(x), fabsf(y));
    c = over(over(c, gap, brace - 0.007F), wood(0xD2A066, x - y, x + y), brace);
    c = over(over(c, gap, frame - 0.007F), fabsf(x) > fabsf(y) ? wood(0xDBAA70, y, x) : wood(0xDBAA70, x, y), frame);
    return over(c, rgb(0x3C4048), hypotf(fabsf(x) - 0.44F, fabsf(y) - 0.44F) - 0.016F);
}

static const struct {
    const char *name;
    color (*at)(float x, float y); /* from -0.5 to 0.5, with y downwards */
} textures[MATERIALS] = {[PAINT] = {"paint.png", paint},
                         [FACE] = {"face.png", face},
                         [HOSE] = {"hose.png", hose},
                         [CRATE] = {"crate.png", crate}};

const char *texture_name(material which) {
    return textures[which].name;
}

bool write_texture(material which, const char *path) {
    static uint8_t pixels[SIZE][SIZE][3];
    for (int y = 0; y < SIZE; y++) {
        for (int x = 0; x < SIZE; x++) {
            color c = textures[which].at(((float)x + 0.5F) / SIZE - 0.5F, ((float)y + 0.5F) / SIZE - 0.5F);
            for (int i = 0; i < 3; i++)
                pixels[y][x][i] = (uint8_t)c.channels[i];
        }
    }
    png_image image = {.version = PNG_IMAGE_VERSION, .width = SIZE, .height = SIZE, .format = PNG_FORMAT_RGB};
    return png_image_write_to_file(&image, path, 0, pixels, 0, NULL);
}
