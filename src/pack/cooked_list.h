/* Cooked forms wait in one file until they are packed. In a work folder that file stays, with a list of what each was
 * made from. */
#ifndef HAUL_PACK_COOKED_LIST_H
#define HAUL_PACK_COOKED_LIST_H

#include "pack/work.h"

/* It is followed by its needs: for each the hash of its bytes, zero if it was missing, and its Locator with a NUL. */
typedef struct haul__cooked {
    haul__hash recipe;        /* the file's name, the processor, its version and the settings */
    haul__hash stamp, source; /* of the original: as haul__input has it, and the hash of its bytes */
    haul__hash hash;
    uint64_t at, size; /* no size: the processor left the file as it is */
    uint64_t needs_size;
} haul__cooked;

typedef struct haul__cooked_list {
    haul__work_list saved;
    haul__map by_recipe;
    haul__os_file earlier; /* where the saved ones lie; the pack's own file, unless that was mostly waste */
    bool is_moving;
    bool is_intact; /* they need no check */
    uint64_t end;   /* of the pack's file */
} haul__cooked_list;

bool haul__cooked_list_open(haul__pack *pack, haul__cooked_list *list);
/* `records` holds each haul__cooked with its needs, as haul__work_put wrote them. `are_sound`: none can be damaged. */
void haul__cooked_list_save(haul__pack *pack, haul__buffer *records, bool are_sound);
/* Starts such a buffer. */
bool haul__cooked_list_begin(haul__pack *pack, haul__buffer *records);
void haul__cooked_list_close(haul__pack *pack, haul__cooked_list *list);

/* Any thread. */
const haul__cooked *haul__cooked_find(const haul__cooked_list *list, haul__hash recipe);
/* Replaces `out` with a saved form. False if it is lost or damaged. */
bool haul__cooked_recover(const haul__pack *pack, const haul__cooked_list *list, const haul__cooked *cooked,
                          haul__buffer *out);
bool haul__cooked_read(const haul__pack *pack, uint64_t at, void *out, size_t size, haul_error *error);

#endif
