/* A loader for a format of your own: a sprite sheet whose frames are Fragments, and which depends on its image.
 *
 *     icons.tga                   the image, relative to the sheet
 *     heart 0 0 8 8               each frame: name, x, y, width, height
 *
 *     sprite_sheet SOURCE 'ui/icons.sheet#heart'
 */
#include <haul/image.h>
#include <haul/text.h>

#include <stdio.h>

typedef struct sheet {
    haul_asset image;
} sheet;

typedef struct frame {
    const sheet *sheet;
    int x, y, width, height;
} frame;

static const haul_type sheet_type = {"sprite_sheet"}, frame_type = {"sprite_frame"};

static const void *load_sheet(haul_loading *loading) {
    const char *text = ((const haul_text *)loading->input)->text;
    char name[256];
    int used;
    if (sscanf(text, "%255[^\n] %n", name, &used) != 1)
        return haul_loading_fail(loading, "line 1 must name the image");
    sheet *result = haul_loading_alloc(loading, sizeof *result);
    if (!result)
        return NULL;
    result->image = haul_loading_depend(loading, name, &haul_type_image);

    for (int number = 1; *(text += used); number++) {
        frame *next = haul_loading_alloc(loading, sizeof *next);
        if (!next)
            return NULL;
        next->sheet = result;
        if (sscanf(text, "%255s %5d %5d %5d %5d %n", name, &next->x, &next->y, &next->width, &next->height, &used) != 5)
            return haul_loading_fail(loading, "frame %d must be: name x y width height", number);
        if (!haul_loading_fragment(loading, name, &frame_type, next, 0))
            return NULL;
    }
    return result;
}

static const haul_loader sheet_loader = {.type = &sheet_type,
                                         .extensions = (const char *const[]){"sheet", NULL},
                                         .input = &haul_type_text,
                                         .has_fragments = true,
                                         .load = load_sheet};

int main(int argc, char **argv) {
    haul_error error = {.message = "Usage: sprite_sheet SOURCE SHEET#FRAME"};
    haul_store *store = argc == 3 ? haul_open(argv[1], NULL, &error) : NULL;
    const frame *found = NULL;
    if (store && haul_add_loader(store, &sheet_loader, &error)) {
        haul_asset asset = haul_load(store, argv[2], NULL);
        if (haul_wait(store, asset, 0) == HAUL_READY)
            found = haul_get(store, asset, &frame_type);
        else if (haul_error_of(store, asset))
            error = *haul_error_of(store, asset);
    }
    if (found) {
        const haul_image *image = haul_get(store, found->sheet->image, &haul_type_image);
        printf("%d x %d at %d, %d of an image of %u x %u\n", found->width, found->height, found->x, found->y,
               image->width, image->height);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    haul_close(store);
    return found ? 0 : 1;
}
