#ifndef HAUL_LOADERS_BUILTIN_H
#define HAUL_LOADERS_BUILTIN_H

#include <haul/loader.h>

extern const haul_loader haul__bytes_loader, haul__text_loader;

#endif
