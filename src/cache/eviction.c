/* The size limit. All processes add what they write to one total, which therefore errs on the high side. Only when
 * that passes the limit is the folder surveyed, and then emptied to well below it. */
#include "base/little_endian.h"
#include "cache/folder.h"

#include <stdlib.h>

enum {
    LARGEST_UNCOUNTED = 1024 * 1024,
    SURVEY_INTERVAL_S = 24 * 60 * 60, /* finds what killed processes wrote and never counted */
    PATIENCE_MS = 50
};

typedef struct candidate {
    haul__cache_name name;
    size_t origin;
    uint64_t used_at, cost;
} candidate;

typedef struct survey {
    haul__cache *cache;
    haul__buffer origins, candidates;
    uint64_t total;
    bool ok;
} survey;

static uint64_t slack_of(const haul__cache *cache) {
    return cache->limit / 8;
}

static const haul__origin *origin_at(const survey *self, size_t index) {
    return &HAUL__ITEMS(self->origins, haul__origin)[index];
}

static bool note_origin(void *user, const char *name, haul__os_kind kind) {
    survey *self = user;
    haul__origin origin = {0};
    if (kind != HAUL__OS_FOLDER || strlen(name) >= sizeof origin.name)
        return true;
    memcpy(origin.name, name, strlen(name) + 1);
    return self->ok = haul__buffer_append(self->cache->allocator, &self->origins, &origin, sizeof origin);
}

typedef struct visit {
    survey *survey;
    size_t origin;
    haul__buffer spared; /* of haul__hash */
    bool knows_spared;
} visit;

static bool note_file(void *user, haul__cache_name name, const haul__os_info *info) {
    const visit *at = user;
    survey *self = at->survey;
    /* A draft that is not in use has lost its writer. */
    if (name.kind == HAUL__CACHE_DRAFT &&
        haul__os_remove_unused(haul__cache_path_of(self->cache, origin_at(self, at->origin), name).text))
        return true;
    candidate found = {name, at->origin, info->modified, HAUL__MAX(info->allocated, HAUL__CACHE_PAGE)};
    self->total += found.cost;
    return name.kind == HAUL__CACHE_PIN ||
           (self->ok = haul__buffer_append(self->cache->allocator, &self->candidates, &found, sizeof found));
}

static bool note_pin(void *user, haul__cache_name name, const haul__os_info *info) {
    visit *at = user;
    haul__cache *cache = at->survey->cache;
    const haul__origin *origin = origin_at(at->survey, at->origin);
    haul_error error;
    (void)info;
    if (name.kind != HAUL__CACHE_PIN || haul__pin_list(cache, origin, name.id, &at->spared, &error))
        return true;
    if (error.code == HAUL_ERROR_CORRUPT)
        haul__cache_remove(cache, origin, name);
    return at->knows_spared = error.code == HAUL_ERROR_CORRUPT;
}

static int by_id(const void *a, const void *b) {
    return memcmp(a, b, sizeof(haul__hash));
}

static int by_age(const void *a, const void *b) {
    const candidate *left = a, *right = b;
    return (left->used_at > right->used_at) - (left->used_at < right->used_at);
}

static int by_origin(const void *a, const void *b) {
    const candidate *left = a, *right = b;
    return (left->origin > right->origin) - (left->origin < right->origin);
}

/* The pins are read with the origin's hold taken alone, so none can come between that and the removals. */
static void evict_from_origin(survey *self, const candidate *files, size_t count) {
    const haul__origin *origin = origin_at(self, files->origin);
    haul__os_file hold;
    if (!haul__os_open_alone(haul__origin_hold_path(self->cache, origin).text, &hold))
        return;
    visit at = {.survey = self, .origin = files->origin, .knows_spared = true};
    bool is_listed = haul__origin_list(self->cache, origin, note_pin, &at, NULL);
    size_t spared = HAUL__COUNT(at.spared, haul__hash);
    if (spared)
        qsort(at.spared.data, spared, sizeof(haul__hash), by_id);
    for (size_t i = 0; is_listed && at.knows_spared && i < count; i++)
        if (!(spared && bsearch(&files[i].name.id, at.spared.data, spared, sizeof(haul__hash), by_id)) &&
            haul__os_remove_unused(haul__cache_path_of(self->cache, origin, files[i].name).text))
            self->total -= files[i].cost;
    haul__buffer_free(self->cache->allocator, &at.spared);
    haul__os_close(hold);
}

/* In rounds: the oldest files that would be enough, then more in place of those that had to stay. */
static void evict(survey *self, uint64_t goal) {
    candidate *files = HAUL__ITEMS(self->candidates, candidate);
    size_t count = HAUL__COUNT(self->candidates, candidate);
    if (count)
        qsort(files, count, sizeof *files, by_age);
    for (size_t first = 0, end = 0; first < count && self->total > goal;) {
        uint64_t wanted = HAUL__MAX(self->total - goal, slack_of(self->cache) / 4);
        for (uint64_t chosen = 0; end < count && chosen < wanted; end++)
            chosen += files[end].cost;
        qsort(files + first, end - first, sizeof *files, by_origin);
        for (size_t next = first; first < end; first = next) {
            while (next < end && files[next].origin == files[first].origin)
                next++;
            evict_from_origin(self, files + first, next - first);
        }
    }
}

/* Returns what the cache holds afterwards, or `estimate` if that cannot be found out. */
static uint64_t survey_and_evict(haul__cache *cache, uint64_t estimate) {
    survey self = {.cache = cache, .ok = true};
    bool is_listed = haul__os_list(cache->root, note_origin, &self, NULL);
    for (size_t i = 0; self.ok && i < HAUL__COUNT(self.origins, haul__origin); i++)
        haul__origin_list(cache, origin_at(&self, i), note_file, &(visit){.survey = &self, .origin = i}, NULL);
    /* Close to the limit counts too, or each further write would bring another survey. */
    if (self.ok && self.total > cache->limit - slack_of(cache) / 2)
        evict(&self, cache->limit - slack_of(cache));
    haul__buffer_free(cache->allocator, &self.origins);
    haul__buffer_free(cache->allocator, &self.candidates);
    return is_listed && self.ok ? self.total : estimate;
}

/* Whoever has the total's file alone is also the only one to evict. False if that is someone else now. */
static bool settle(haul__cache *cache) {
    enum { TOTAL_AT = 0, SURVEYED_AT = 8, CHECK_AT = 16, SIZE = 24 };
    haul__os_file file;
    if (!haul__os_open_alone(haul__origin_path(cache, &(haul__origin){"usage"}).text, &file))
        return false;
    uint8_t usage[SIZE] = {0};
    haul__os_read_at(file, 0, usage, &(size_t){SIZE}, NULL);
    uint64_t total = haul__get64(usage + TOTAL_AT) + atomic_exchange(&cache->uncounted, 0), now = haul__os_time();
    if (haul__get64(usage + CHECK_AT) != haul__hash64(usage, CHECK_AT, 0) ||
        now - haul__get64(usage + SURVEYED_AT) > SURVEY_INTERVAL_S ||
        total > HAUL__MAX(cache->limit, cache->tolerated)) {
        total = survey_and_evict(cache, total);
        cache->tolerated = total > cache->limit - slack_of(cache) / 2
                               ? total + HAUL__MAX(slack_of(cache), (total - HAUL__MIN(total, cache->limit)) / 8)
                               : 0;
        haul__put(usage + SURVEYED_AT, 8, now);
    }
    haul__put(usage + TOTAL_AT, 8, total);
    haul__put(usage + CHECK_AT, 8, haul__hash64(usage, CHECK_AT, 0));
    haul__os_write_at(file, 0, usage, SIZE, "", NULL);
    haul__os_close(file);
    return true;
}

void haul__cache_count(haul__cache *cache, uint64_t size) {
    cache->has_written = true;
    if (atomic_fetch_add(&cache->uncounted, size) + size > HAUL__MIN(slack_of(cache) / 8, LARGEST_UNCOUNTED))
        settle(cache);
}

void haul__cache_trim(haul__cache *cache) {
    cache->tolerated = 0;
    for (int waited_ms = 0; !settle(cache) && cache->uncounted && waited_ms < PATIENCE_MS; waited_ms++)
        haul__os_pause(1);
}
