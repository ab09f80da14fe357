/* The built-in finder of dependencies. */
#ifndef HAUL_PACK_FINDING_H
#define HAUL_PACK_FINDING_H

#include "pack/job.h"

/* It reads what it needs of the file itself, since most of a .glb is not JSON. */
bool haul__find_in_gltf(haul_finding *finding, const haul__pack *pack, const haul__input *input);

#endif
