/* Refuses names that would be one file on Windows or macOS. */
#include "pack/job.h"

#include "base/error.h"
#include "base/letters.h"

/* A file or folder as those systems see it. */
typedef struct place {
    haul__map_node node;
    haul__hash id;    /* of its folder's id and its own folded name */
    const char *name; /* of the first input that led here */
    size_t length;    /* of what names this place in that; a folder's is followed by a separator */
    bool is_noted;
} place;

typedef struct checker {
    haul__pack *pack;
    haul__map places;
    haul__arena arena;
    haul__buffer key;
    place folder; /* that the last name ended in. Its neighbours need not find the way there again */
    bool has_merged;
} checker;

/* Windows drops the dots and spaces at the end. */
static bool identify(checker *self, const char *part, size_t length, haul__hash *id) {
    const haul_allocator *allocator = &self->pack->allocator;
    while (length && (part[length - 1] == '.' || part[length - 1] == ' '))
        length--;
    self->key.size = 0;
    if (!haul__buffer_append(allocator, &self->key, id, sizeof *id))
        return false;
    for (size_t at = 0; at < length;) {
        haul__letter letter;
        at += haul__letter_read(part + at, length - at, &letter);
        int32_t *room = haul__buffer_room(allocator, &self->key, HAUL__FOLDED_POINTS * sizeof *room);
        if (!room)
            return false;
        self->key.size += haul__letter_fold_fully(&letter, room) * sizeof *room;
    }
    *id = haul__hash_of(self->key.data, self->key.size);
    return true;
}

/* Finds the place, or adds `wanted`. NULL if memory ran out. */
static place *settle(checker *self, const place *wanted) {
    const haul_allocator *allocator = &self->pack->allocator;
    uint64_t hash = haul__hash64(&wanted->id, sizeof wanted->id, 0);
    for (haul__map_node *node = haul__map_find(&self->places, hash); node; node = haul__map_find_next(node))
        if (haul__hash_equal(((place *)node)->id, wanted->id))
            return (place *)node;
    place *added = haul__arena_take(allocator, &self->arena, sizeof *added);
    if (added)
        *added = *wanted;
    return added && haul__map_insert(allocator, &self->places, &added->node, hash) ? added : NULL;
}

static bool is_folder(const place *which) {
    return which->name[which->length] != 0;
}

static bool fail_collision(haul__pack *pack, const place *first, const place *second) {
    /* Two forms of one letter look the same on a terminal. */
    bool may_look_equal = !haul__is_ascii(first->name) && !haul__is_ascii(second->name);
    return haul__fail(
        &pack->error, HAUL_ERROR_AMBIGUOUS,
        "\"%s\" and \"%s\" would collide on Windows or macOS, %s; rename or exclude one", first->name, second->name,
        is_folder(first) || is_folder(second) ? "where a file of one has the name of a folder of the other"
        : may_look_equal ? "which ignore Unicode form (NFC or NFD), letter case, or final dots and spaces"
                         : "which ignore letter case, or final dots and spaces");
}

/* Two such folders merge and lose nothing, so that is only noted. */
static void note_merging(const haul__pack *pack, place *first, const place *second) {
    if (first->is_noted || (first->length == second->length && memcmp(first->name, second->name, first->length) == 0))
        return;
    first->is_noted = true;
    haul_error both;
    haul__error_set(&both, HAUL_OK, "%.*s/ and %.*s/", (int)first->length, first->name, (int)second->length,
                    second->name);
    haul__pack_note(pack, both.message, "these are one folder on Windows or macOS");
}

static bool check_name(checker *self, const char *name) {
    bool is_neighbour = self->folder.name && strncmp(name, self->folder.name, self->folder.length + 1) == 0;
    place wanted = {.name = name, .id = is_neighbour ? self->folder.id : (haul__hash){{0}}};
    bool has_merged = is_neighbour && self->has_merged;
    for (size_t at = is_neighbour ? self->folder.length + 1 : 0;; at = wanted.length + 1) {
        wanted.length = at + strcspn(name + at, "/\\");
        place *found = identify(self, name + at, wanted.length - at, &wanted.id) ? settle(self, &wanted) : NULL;
        if (!found)
            return haul__fail_memory(&self->pack->error);
        if (found->name != name && !(is_folder(found) && is_folder(&wanted)))
            return fail_collision(self->pack, found, &wanted);
        if (!is_folder(&wanted))
            return true;
        if (!has_merged)
            note_merging(self->pack, found, &wanted);
        has_merged |= found->is_noted;
        self->folder = wanted;
        self->has_merged = has_merged;
    }
}

bool haul__pack_check_collisions(haul__pack *pack) {
    checker self = {.pack = pack};
    bool ok = true;
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->inputs, haul__input); i++)
        ok = check_name(&self, HAUL__ITEMS(pack->inputs, haul__input)[i].name);
    haul__buffer_free(&pack->allocator, &self.key);
    haul__map_free(&pack->allocator, &self.places);
    haul__arena_free(&pack->allocator, &self.arena);
    return ok;
}
