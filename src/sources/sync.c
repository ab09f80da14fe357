#include "sources/sync.h"

#include "base/error.h"
#include "sources/redirect.h"
#include "sources/saved.h"

/* One to download, one to repair what was damaged, and one to spare. */
enum { MOST_ROUNDS = 3 };

static haul__sources *sources_of(const haul_sync *sync) {
    return sync->source->sources;
}

static void drop_edition(haul_sync *sync) {
    if (sync->owns_edition)
        haul__edition_free(sources_of(sync)->allocator, sync->edition);
    sync->owns_edition = false;
}

/* All but what the program can still ask about. */
static void let_go(haul_sync *sync) {
    const haul_allocator *allocator = sources_of(sync)->allocator;
    haul__piece_writer_close(&sync->copier);
    haul__buffer_free(allocator, &sync->to_copy);
    haul__piece_table_free(allocator, &sync->wanted);
    haul__scope_free(allocator, &sync->scope);
    drop_edition(sync);
    if (sync->hold.cache) {
        haul__unlock(sources_of(sync)->scheduler);
        haul__hold_release(&sync->hold);
        haul__lock(sources_of(sync)->scheduler);
    }
}

static void set_state(haul_sync *sync, haul_sync_state state) {
    sync->status.state = state;
    sources_of(sync)->scheduler->changed = true;
}

static bool is_served(const haul_sync *sync) {
    return haul__edition_is_release(sync->source->edition, &sync->edition->text);
}

static haul__step switch_over(haul_sync *sync) {
    haul__source *source = sync->source;
    haul__sources *sources = source->sources;
    source->is_from_cache = false;
    sources->ports.is_offline = false;
    source->answer.code = HAUL_OK;
    source->has_opened = true;
    if (source->state == HAUL__SOURCE_FAILED)
        source->state = HAUL__SOURCE_READY;
    if (sync->owns_edition && !is_served(sync)) {
        sync->owns_edition = false;
        haul__source_adopt(source, sync->edition);
        sources->on_recatalogued(sources, source);
    }
    return HAUL__STEP_DONE;
}

static const haul__entry *first_lacking(const haul_sync *sync) {
    for (size_t i = 0; i < haul__piece_count(&sync->wanted); i++)
        if (!haul__pieces_has(sync->source->pieces, haul__piece_at(&sync->wanted, i)->hash))
            return haul__piece_at(&sync->wanted, i);
    return NULL;
}

static haul__step enter(haul_sync *sync, haul__sync_stage stage) {
    sync->stage = stage;
    sync->next = 0;
    return HAUL__STEP_AGAIN;
}

static haul__step after_verifying(haul_sync *sync) {
    const haul__entry *lacking = first_lacking(sync);
    if (!lacking)
        return enter(sync, sync->has_compacted ? HAUL__SYNC_PINNING : HAUL__SYNC_COMPACTING);
    if (++sync->rounds < MOST_ROUNDS) {
        haul__sync_count(sync);
        return enter(sync, HAUL__SYNC_DOWNLOADING);
    }
    char name[HAUL__NAME_MAX], file[HAUL__NAME_MAX] = "";
    uint64_t size;
    haul__index_bundle(&(haul__index_reader){&sync->edition->index, NULL, NULL}, lacking->bundle, name, file, &size);
    haul__error_set(&sync->error, HAUL_ERROR_CORRUPT, "%s/%s keeps arriving corrupt; upload it again",
                    haul__show(sync->source->root).text, file);
    return HAUL__STEP_FAILED;
}

static bool check_tag(haul_sync *sync) {
    const haul__map *tags = &sync->edition->catalog.tags;
    const char *tag = (char *)sync->scope.tags.data;
    if (tag && !sync->scope.is_all && !haul__named_closest(tags, tag))
        haul__fail_unknown_name(sync->source, tags, "tag", tag, &sync->error);
    return !sync->error.code;
}

/* What was synced before must stay whole. True if the scope has grown by that. It drops the lock. */
static bool cover_earlier_syncs(haul_sync *sync) {
    haul__scope *scope = &sync->scope, before = *scope;
    haul_bytes catalog = {0};
    haul__unlock(sources_of(sync)->scheduler);
    haul__saved_sync_get(sync->source, scope, &catalog);
    haul_bytes_release(&catalog);
    haul__lock(sources_of(sync)->scheduler);
    return scope->has_originals != before.has_originals ||
           (!before.is_all && (scope->is_all || scope->tags.size != before.tags.size));
}

static haul__step plan(haul_sync *sync) {
    haul__source *source = sync->source;
    haul__sources *sources = source->sources;
    if (!sync->edition->has_index) {
        haul__error_set(
            &sync->error, HAUL_ERROR_UNSUPPORTED,
            "%s is no packed release, so nothing says what it holds; publish it with haul pack DIR -o FOLDER",
            haul__show(source->root).text);
        return HAUL__STEP_FAILED;
    }
    if (!check_tag(sync))
        return HAUL__STEP_FAILED;
    sync->status.is_new_release = sync->owns_edition;
    if (haul__source_is_cached(source)) {
        haul__origin origin = haul__origin_of(source->root);
        cover_earlier_syncs(sync);
        haul__unlock(sources->scheduler);
        bool ok = sync->hold.cache || haul__hold_take(sources->ports.cache, &origin, &sync->hold, &sync->error);
        ok = ok && haul__scope_pieces(sources->allocator, sync->edition, &sync->scope, &sync->wanted, &sync->error);
        haul__lock(sources->scheduler);
        if (!ok || (!haul__pieces_refresh(source) && !haul__fail_memory(&sync->error)))
            return HAUL__STEP_FAILED;
        /* The disk may have changed since a load last read them. */
        for (size_t i = 0; i < haul__piece_count(&source->pieces->table); i++)
            haul__piece_at(&source->pieces->table, i)->flags &= ~(uint32_t)HAUL__PIECE_VERIFIED;
        haul__sync_count(sync);
    }
    return enter(sync, HAUL__SYNC_OFFERING);
}

static void on_read(haul__reading *reading, bool ok) {
    haul_sync *sync = HAUL__CONTAINER(reading, haul_sync, reading);
    sync->is_reading = false;
    sync->owns_edition = reading->edition != NULL;
    sync->edition = reading->edition ? reading->edition : sync->source->edition;
    if (!ok || (reading->is_absent && reading->answer.code))
        sync->error = reading->answer;
    haul__job_queue(sources_of(sync)->scheduler, &sync->job);
}

/* If the Source was being opened when the sync began, that answer is new enough. */
static haul__step ask(haul_sync *sync) {
    haul__source *source = sync->source;
    if (source->state == HAUL__SOURCE_OPENING)
        return haul__job_park(source->sources->scheduler, &sync->job, &source->waiting), HAUL__STEP_PARKED;
    enter(sync, HAUL__SYNC_PLANNING);
    sync->edition = source->edition;
    sync->asked_at = source->sources->scheduler->next_order;
    if (source->archive)
        return HAUL__STEP_AGAIN;
    if (sync->saw_opening) {
        if (source->state == HAUL__SOURCE_FAILED || source->answer.code)
            sync->error = source->state == HAUL__SOURCE_FAILED ? source->error : source->answer;
        return HAUL__STEP_AGAIN;
    }
    sync->reading = (haul__reading){.source = source, .on_end = on_read};
    sync->is_reading = true;
    haul__reading_start(&sync->reading);
    return HAUL__STEP_PARKED;
}

/* Another sync or a load may have brought the store a later release meanwhile, and this one then completes that. */
static bool follow_source(haul_sync *sync) {
    haul__source *source = sync->source;
    if (source->edition->asked_at <= sync->asked_at || source->is_from_cache || is_served(sync))
        return false;
    drop_edition(sync);
    sync->edition = source->edition;
    return true;
}

static haul__step plan_again(haul_sync *sync) {
    haul__piece_table_free(sources_of(sync)->allocator, &sync->wanted);
    sync->rounds = 0;
    sync->has_compacted = false;
    return enter(sync, HAUL__SYNC_PLANNING);
}

/* The pin replaces that of any other sync, so it must cover those that have ended since this one was planned. */
static haul__step pin(haul_sync *sync) {
    haul__source *source = sync->source;
    haul__scheduler *scheduler = source->sources->scheduler;
    if (source->is_being_pinned)
        return haul__job_park(scheduler, &sync->job, &source->waiting_to_pin), HAUL__STEP_PARKED;
    source->is_being_pinned = true;
    haul__step result = cover_earlier_syncs(sync) || follow_source(sync) ? plan_again(sync)
                        : haul__sync_pin(sync)                           ? HAUL__STEP_DONE
                                                                         : HAUL__STEP_FAILED;
    source->is_being_pinned = false;
    haul__jobs_wake(scheduler, &source->waiting_to_pin);
    return result;
}

static haul__step step(haul_sync *sync) {
    haul__step result;
    switch (sync->stage) {
    case HAUL__SYNC_ASKING:
        return ask(sync);
    case HAUL__SYNC_PLANNING:
        return plan(sync);
    case HAUL__SYNC_OFFERING:
        set_state(sync, sync->is_confirmed ? HAUL_SYNC_DOWNLOADING : HAUL_SYNC_OFFERED);
        return !sync->is_confirmed   ? HAUL__STEP_PARKED
               : follow_source(sync) ? plan_again(sync)
               : sync->hold.cache    ? enter(sync, HAUL__SYNC_DOWNLOADING)
                                     : switch_over(sync);
    case HAUL__SYNC_DOWNLOADING:
        return (result = haul__sync_download(sync)) == HAUL__STEP_DONE ? enter(sync, HAUL__SYNC_VERIFYING) : result;
    case HAUL__SYNC_VERIFYING:
        return (result = haul__sync_verify(sync)) == HAUL__STEP_DONE ? after_verifying(sync) : result;
    case HAUL__SYNC_COMPACTING:
        return (result = haul__sync_compact(sync)) == HAUL__STEP_DONE ? enter(sync, HAUL__SYNC_VERIFYING) : result;
    case HAUL__SYNC_PINNING:
        if (!sync->next++ && haul__sync_await(sync, haul__os_await_writes()))
            return HAUL__STEP_PARKED;
        if ((result = pin(sync)) != HAUL__STEP_DONE)
            return result;
        enter(sync, HAUL__SYNC_STORING);
        return haul__sync_await(sync, haul__os_await_writes()) ? HAUL__STEP_PARKED : switch_over(sync);
    default:
        return haul__os_sync(sync->hold.file, "the cache", &sync->error) ? switch_over(sync) : HAUL__STEP_FAILED;
    }
}

/* One step each time, so that loads go in between. */
static void run(haul__job *job) {
    haul_sync *sync = HAUL__CONTAINER(job, haul_sync, job);
    haul__sources *sources = sources_of(sync);
    sync->is_running = true;
    haul__step result = sync->is_released || sync->error.code ? HAUL__STEP_FAILED : step(sync);
    if (result == HAUL__STEP_FAILED)
        haul__sync_cancel_downloads(sync);
    /* The last of those to end brings it back here. */
    bool is_over =
        (result == HAUL__STEP_DONE || result == HAUL__STEP_FAILED) && !sync->range_count && !sync->is_reading;
    if (is_over) {
        haul__job_remove(sources->scheduler, job);
        let_go(sync);
        sync->status.bytes_done = result == HAUL__STEP_DONE ? sync->status.bytes : sync->status.bytes_done;
        set_state(sync, result == HAUL__STEP_DONE ? HAUL_SYNC_DONE : HAUL_SYNC_FAILED);
    }
    sync->is_running = false;
    if (is_over && sync->is_released) {
        haul__list_remove(&sources->syncs, &sync->link);
        haul__free(sources->allocator, sync, sizeof *sync);
    } else if (result == HAUL__STEP_AGAIN || (result == HAUL__STEP_PARKED && sync->is_released)) {
        haul__job_queue(sources->scheduler, job);
    }
}

haul_sync *haul__sync_start(haul__source *source, const char *tag, bool is_confirmed) {
    haul__sources *sources = source->sources;
    haul_sync *sync = haul__alloc_zeroed(sources->allocator, 1, sizeof *sync);
    if (!sync || !haul__scope_add(sources->allocator, &sync->scope, tag)) {
        haul__free(sources->allocator, sync, sizeof *sync);
        return NULL;
    }
    sync->source = source;
    sync->is_confirmed = is_confirmed;
    sync->saw_opening = source->state == HAUL__SOURCE_OPENING && !source->has_opened;
    sync->job = haul__job_make(sources->scheduler, run, HAUL__LANE_READ, HAUL__SYNC_PRIORITY);
    haul__list_append(&sources->syncs, &sync->link);
    haul__job_queue(sources->scheduler, &sync->job);
    return sync;
}

void haul__sync_confirm(haul_sync *sync) {
    sync->is_confirmed = true;
    if (sync->status.state != HAUL_SYNC_OFFERED)
        return;
    sync->status.state = HAUL_SYNC_DOWNLOADING;
    haul__job_queue(sources_of(sync)->scheduler, &sync->job);
}

void haul__sync_release(haul_sync *sync) {
    sync->is_released = true;
    haul__reading_cancel(&sync->reading);
    if (!sync->is_running)
        haul__job_queue(sources_of(sync)->scheduler, &sync->job);
}
