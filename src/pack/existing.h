/* Recognises what an earlier run left in the output, by its content. A file that cannot be read is not ours. */
#ifndef HAUL_PACK_EXISTING_H
#define HAUL_PACK_EXISTING_H

#include "pack/job.h"

/* `id` and `hash` are in hex, from the file's name. */
bool haul__is_our_index(const char *path, const char *id);

/* These fail only if memory runs out. A bundle that someone has added to is theirs. */
bool haul__is_our_bundle(haul__pack *pack, const char *path, bool *is_ours);
bool haul__is_our_packed_index(haul__pack *pack, const char *path, const char *id, bool *is_ours);
bool haul__is_our_loose_file(haul__pack *pack, const char *path, const char *hash, bool *is_ours);

#endif
