#include <haul/loader.h>

#include "loaders/builtin.h"

const haul_type haul_type_bytes = {"bytes"};

static const void *load(haul_loading *loading) {
    return haul_loading_keep(loading);
}

const haul_loader haul__bytes_loader = {.type = &haul_type_bytes, .load = load};
