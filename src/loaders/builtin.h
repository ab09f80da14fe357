#ifndef HAUL_LOADERS_BUILTIN_H
#define HAUL_LOADERS_BUILTIN_H

#include <haul/loader.h>

extern const haul_loader haul__bytes_loader, haul__text_loader, haul__json_loader, haul__image_loader,
    haul__gltf_loader;

#endif
