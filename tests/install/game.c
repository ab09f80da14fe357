/* A program outside the checkout. It prints a text from a bundle, with the size of an image beside it. */
#include <haul/image.h>
#include <haul/text.h>

#include <stdio.h>

static const void *load(haul_store *store, const char *locator, const haul_type *type) {
    haul_asset asset = haul_load(store, locator, NULL);
    if (haul_wait(store, asset, 0) != HAUL_READY)
        fprintf(stderr, "%s\n", haul_error_of(store, asset)->message);
    return haul_origin_of(store, asset).bundle ? haul_get(store, asset, type) : NULL;
}

int main(int argc, char **argv) {
    haul_store *store = argc == 2 ? haul_open(argv[1], NULL, NULL) : NULL;
    if (!store)
        return 1;
    const haul_text *title = load(store, "ui/title.txt", &haul_type_text);
    const haul_image *icons = load(store, "ui/icons.tga", &haul_type_image);
    if (title && icons)
        printf("%u x %u: %s", icons->width, icons->height, title->text);
    haul_close(store);
    return title && icons ? 0 : 1;
}
