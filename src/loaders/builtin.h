#ifndef HAUL_LOADERS_BUILTIN_H
#define HAUL_LOADERS_BUILTIN_H

#include <haul/loader.h>

extern const haul_loader haul__bytes_loader, haul__text_loader, haul__json_loader, haul__image_loader,
    haul__gltf_loader;

/* Another version of libjpeg-turbo or libwebp may give other pixels. */
uint64_t haul__lossy_decoders_version(void);

#endif
