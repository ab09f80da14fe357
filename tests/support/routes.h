/* The ways by which an archive in the mock's folder can reach a store. */
#ifndef TESTS_ROUTES_H
#define TESTS_ROUTES_H

#include "support/rig.h"

typedef enum route { FROM_DISK, MAPPED, FROM_MEMORY, BYTE_BY_BYTE, ROUTES } route;

haul_store *try_open_archive(rig *r, const char *name, route way, haul_error *error);
void open_archive(rig *r, const char *name, route way);

#endif
