/* Which edition a Source serves, and those who wait for it. */
#include "sources/source.h"

#include "base/error.h"
#include "sources/mounts.h"

void haul__edition_free(const haul_allocator *allocator, haul__edition *edition) {
    if (edition->has_index)
        haul__index_close(&edition->index);
    haul__catalog_free(allocator, &edition->catalog);
    haul__roster_free(allocator, &edition->roster);
    haul__buffer_free(allocator, &edition->layout);
    haul_bytes_release(&edition->text);
}

void haul__source_adopt(haul__source *source, haul__edition *edition) {
    haul__layer_doubt(source);
    edition->older = source->edition;
    source->edition = edition;
}

void haul__source_settle(haul__source *source, haul__source_state state) {
    haul__sources *sources = source->sources;
    source->settled_at = sources->scheduler->next_order;
    source->state = state;
    haul__jobs_wake(sources->scheduler, &source->waiting);
    if (source->is_outdated && !sources->ports.closing)
        haul__source_ask_for_catalog(source);
}

static void on_read(haul__reading *reading, bool ok) {
    haul__source *source = reading->source;
    haul__sources *sources = source->sources;
    haul__edition *edition = reading->edition;
    bool had_opened = source->has_opened, goes_on = ok || (had_opened && (source->is_watched || source->is_from_cache));
    if (edition)
        haul__source_adopt(source, edition);
    if (ok) {
        source->is_from_cache = reading->is_from_cache;
        source->may_be_archive &= reading->is_absent;
    } else if (goes_on) {
        haul__warn(sources, reading->answer.message);
    } else {
        source->failed_at = sources->scheduler->next_order;
        source->error = reading->answer;
    }
    source->answer = reading->answer;
    source->answer.code = ok || source->is_from_cache ? source->answer.code : HAUL_OK;
    source->has_opened |= ok;
    haul__source_settle(source, goes_on ? HAUL__SOURCE_READY : HAUL__SOURCE_FAILED);
    if (edition && had_opened)
        sources->on_recatalogued(sources, source);
}

void haul__source_ask_for_catalog(haul__source *source) {
    source->is_outdated = source->state == HAUL__SOURCE_OPENING;
    if (source->is_outdated)
        return;
    source->state = HAUL__SOURCE_OPENING;
    source->is_catalog_unread = source->was_probed = false;
    memset(source->failed_names, 0, sizeof source->failed_names);
    source->reading.source = source;
    source->reading.may_fall_back = true;
    source->reading.on_end = on_read;
    haul__reading_start(&source->reading);
}

bool haul__source_want_catalog(haul__source *source) {
    if (source->is_catalog_unread)
        haul__source_ask_for_catalog(source);
    return source->archive && source->state == HAUL__SOURCE_OPENING;
}

static uint64_t *failure_bit(haul__source *source, const char *name, uint64_t *bit) {
    uint64_t hash = haul__hash64(name, strlen(name), 0);
    *bit = UINT64_C(1) << hash % 64;
    return &source->failed_names[hash / 64 % (sizeof source->failed_names / sizeof *source->failed_names)];
}

void haul__source_note_failure(haul__source *source, const char *name) {
    uint64_t bit, *word = failure_bit(source, name, &bit);
    *word |= bit;
}

haul__step haul__source_await(haul__source *source, haul__job *job, const char *name, haul_error *error) {
    if (job->node.order < source->failed_at)
        return haul__error_set(error, source->error.code, "%s", source->error.message), HAUL__STEP_FAILED;
    if (source->awaits_watcher)
        return haul__job_park(source->sources->scheduler, job, &source->waiting), HAUL__STEP_PARKED;
    if (source->state == HAUL__SOURCE_READY) {
        /* A server that is watched says so itself when a catalog appears. */
        if (!source->answer.code || source->is_watched || job->node.order < source->settled_at)
            return HAUL__STEP_DONE;
        uint64_t bit, *word = failure_bit(source, name, &bit);
        if (!(*word & bit))
            return HAUL__STEP_DONE;
    }
    haul__job_park(source->sources->scheduler, job, &source->waiting);
    if (source->state != HAUL__SOURCE_OPENING)
        haul__source_ask_for_catalog(source);
    return HAUL__STEP_PARKED;
}
