/* The processor "image". Its pixels come from the image loader itself, so they are those that the original gives. */
#include "pack/processing.h"

#include "base/error.h"
#include "base/names.h"
#include "loaders/builtin.h"
#include "pack/ktx2_write.h"
#include "pack/mipmaps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME "image"

enum { DEFAULT_LEVEL = 6, HIGHEST_LEVEL = 19, MOST_MIP_LEVELS = 17 };

typedef struct cook {
    const haul_allocator *allocator;
    haul__light light;
    char version[32];
} cook;

typedef struct settings {
    int level;
    bool has_mipmaps, is_colour;
} settings;

bool haul__is_cookable_image(const char *name) {
    const char *dot = strrchr(name, '.');
    for (const char *const *extension = haul__image_loader.extensions; dot && *extension; extension++)
        if (haul__names_alike(dot + 1, *extension))
            return !haul__ends_like(name, ".ktx2");
    return false;
}

static bool read_settings(haul_processing *processing, settings *out) {
    char text[HAUL_LOCATOR_MAX], *end = NULL;
    long level =
        haul_processing_setting(processing, "level", text, sizeof text) ? strtol(text, &end, 10) : DEFAULT_LEVEL;
    if (level < 1 || level > HIGHEST_LEVEL || (end && *end))
        return haul_processing_fail(processing, "the setting \"level\" must be from 1 to %d", HIGHEST_LEVEL);
    out->level = (int)level;
    out->has_mipmaps = haul_processing_setting(processing, "mipmaps", text, sizeof text) && strcmp(text, "false") != 0;
    out->is_colour = out->has_mipmaps && strcmp(text, "color") == 0;
    return !out->has_mipmaps || out->is_colour || strcmp(text, "data") == 0 ||
           haul_processing_fail(processing, "the setting \"mipmaps\" must be \"color\", \"data\" or false");
}

static bool write_image(haul_processing *processing, const haul_image *image, settings chosen) {
    const cook *self = processing->user;
    haul_image_level levels[MOST_MIP_LEVELS] = {image->levels[0]};
    size_t count = 1;
    for (; chosen.has_mipmaps && (image->width | image->height) >> count; count++) {
        levels[count] = haul__mip_shape(&levels[count - 1]);
        uint8_t *pixels = haul_processing_scratch(processing, levels[count].size);
        if (!pixels)
            return false;
        haul__mip_fill(&levels[count - 1], chosen.is_colour ? &self->light : NULL, pixels);
        levels[count].data = pixels;
    }
    haul__buffer file = {0};
    haul_error error;
    bool ok = haul__ktx2_write(self->allocator, levels, count, chosen.level, &file)
                  ? haul_processing_write(processing, file.data, file.size)
                  : haul__fail_memory(&error) || haul__processing_fail_with(processing, &error);
    haul__buffer_free(self->allocator, &file);
    return ok;
}

static const haul_image *decode(haul_store *store, const haul_bytes *bytes, haul_error *error) {
    if (!haul_add_loader(store, &haul__image_loader, error) ||
        !haul_write(store, "mem://" NAME, bytes->data, bytes->size, error))
        return NULL;
    haul_asset asset = haul_load(store, NAME, &(haul_load_options){.type = &haul_type_image});
    if (haul_wait(store, asset, 0) == HAUL_READY)
        return haul_get(store, asset, &haul_type_image);
    const haul_error *cause = haul_error_of(store, asset);
    if (!cause || cause->code == HAUL_ERROR_MEMORY)
        return (void)haul__fail_memory(error), NULL;
    size_t skipped = haul__starts_like(cause->message, NAME ": ") ? strlen(NAME ": ") : 0;
    return haul__error_set(error, cause->code, "%s", cause->message + skipped), NULL;
}

static bool process(haul_processing *processing) {
    const cook *self = processing->user;
    settings chosen = {0};
    haul_error error;
    if (!read_settings(processing, &chosen))
        return false;
    /* Whatever its name, a KTX2 file is as its author wanted it. */
    if (processing->bytes.size >= 8 && memcmp(processing->bytes.data, "\xABKTX 20\xBB", 8) == 0)
        return true;
    haul_store *store =
        haul_open_bare("mem://", &(haul_options){.threads = HAUL_NO_THREADS, .allocator = *self->allocator}, &error);
    const haul_image *image = store ? decode(store, &processing->bytes, &error) : NULL;
    bool ok = image ? write_image(processing, image, chosen) : haul__processing_fail_with(processing, &error);
    haul_close(store);
    return ok;
}

bool haul__image_processor(haul__pack *pack, haul_processor *processor) {
    static const char *const keys[] = {"level", "mipmaps", NULL};
    cook *self = haul__arena_alloc(&pack->allocator, &pack->arena, sizeof *self);
    if (!self)
        return haul__fail_memory(&pack->error);
    self->allocator = &pack->allocator;
    haul__light_init(&self->light);
    (void)snprintf(self->version, sizeof self->version, "1 %" PRIx64, haul__lossy_decoders_version());
    *processor = (haul_processor){HAUL_IMAGE_PROCESSOR, self->version, process, self, keys, "ktx2"};
    return true;
}
