/* Which processor a file goes to, and one call of it. */
#ifndef HAUL_PACK_PROCESSING_H
#define HAUL_PACK_PROCESSING_H

#include "pack/job.h"

/* recipes.c */

typedef struct haul__recipe {
    haul_processor processor; /* with no `process`, files are left as they are */
    const haul__process_rule *rule;
    const char *settings; /* as JSON, with sorted keys */
    haul__hash hash;      /* of the processor's name and version, and the settings */
} haul__recipe;

/* Sets the recipe of each input that has one. */
bool haul__recipes_assign(haul__pack *pack, const haul__recipe **of_inputs);

/* processing.c */

typedef struct haul__processed {
    haul__buffer bytes, needs; /* the second as a haul__cooked has them */
} haul__processed;

/* `folder` reads what the processor needs. Both buffers are replaced. Any thread. */
bool haul__process(const haul__pack *pack, haul_store *folder, const haul__recipe *recipe, const char *name,
                   const haul_bytes *bytes, haul__processed *out, haul_error *error);
bool haul__needs_are_unchanged(haul_store *folder, const void *needs, size_t size);
/* For a built-in processor, whose errors have codes. Returns false. */
bool haul__processing_fail_with(haul_processing *processing, const haul_error *error);

/* cook_image.c */

bool haul__image_processor(haul__pack *pack, haul_processor *processor);
bool haul__is_cookable_image(const char *name);

#endif
