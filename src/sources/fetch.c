#include "sources/fetch.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/choice.h"
#include "sources/explain.h"
#include "sources/loose.h"
#include "sources/mounts.h"
#include "sources/redirect.h"
#include "sources/search.h"

/* What a step leaves to do. */
typedef enum progress { GO_ON, WAIT, ENDED } progress;

static haul__scheduler *scheduler_of(const haul__fetch *fetch) {
    return fetch->source->sources->scheduler;
}

static const char *name_of(const haul__fetch *fetch) {
    return fetch->ticket.wanted.name;
}

static void destroy(haul__fetch *fetch) {
    const haul_allocator *allocator = fetch->source->sources->allocator;
    haul__job_remove(scheduler_of(fetch), &fetch->ticket.job);
    haul__ticket_detach(&fetch->ticket);
    haul_bytes_release(&fetch->loose_bytes);
    if (fetch->attempts.data)
        haul__buffer_free(allocator, &fetch->attempts);
    if (fetch->ticket.variants.data)
        haul__buffer_free(allocator, &fetch->ticket.variants);
    haul__chooser_release(allocator, fetch->options.chooser);
    haul__pool_give(&fetch->source->sources->fetches, fetch, fetch->size);
}

static progress end(haul__fetch *fetch, haul__fetched *fetched) {
    haul__address respelt;
    haul__fetched redirected;
    if (*fetch->source->folder && !fetched->error && !fetched->redirect && !fetched->is_unchanged &&
        haul__respell_prefix(fetch, &respelt)) {
        redirected = (haul__fetched){.redirect = &respelt};
        fetched = &redirected;
    }
    fetched->layer = fetch->source->layer;
    fetched->forms = fetch->ticket.forms;
    if (fetched->error && fetch->passed_form)
        fetched->forms.offered = fetch->passed_form;
    if (!fetch->is_cancelled)
        fetch->options.on_end(fetch->options.owner, fetched);
    return ENDED;
}

static progress fail(haul__fetch *fetch, haul_error *error) {
    haul__error_prefix(error, haul__fetch_shown(fetch).text);
    haul__source_note_failure(fetch->source, name_of(fetch));
    return end(fetch, &(haul__fetched){.error = error});
}

/* The Source has the name, so no layer below is tried. */
static progress lack_original(haul__fetch *fetch, haul_error *error) {
    return fetch->options.is_stat ? end(fetch, &(haul__fetched){.info.size = HAUL_SIZE_UNKNOWN}) : fail(fetch, error);
}

static progress follow(haul__fetch *fetch, haul__step step, const haul__address *target, haul_error *error) {
    return step == HAUL__STEP_DONE ? end(fetch, &(haul__fetched){.redirect = target}) : fail(fetch, error);
}

static progress start_over(haul__fetch *fetch) {
    fetch->attempts.size = fetch->ticket.variants.size = fetch->reported = 0;
    fetch->has_asked_catalog = fetch->has_chosen = fetch->asks_for_spellings = false;
    return GO_ON;
}

/* Goes on to the next layer down that may hold the name. */
static progress descend(haul__fetch *fetch, uint32_t below) {
    haul__sources *sources = fetch->source->sources;
    haul__source *layer = fetch->source =
        fetch->is_id ? haul__layer_under(sources, below) : haul__layer_for(sources, fetch->name, below);
    if (layer->layer == fetch->options.served_by)
        return end(fetch, &(haul__fetched){.is_unchanged = true});
    fetch->ticket.wanted.name = fetch->name;
    fetch->path_at = 0;
    if (*layer->folder && !fetch->is_id) {
        fetch->ticket.wanted.name = haul__name_below_like(fetch->name, layer->folder);
        for (const char *at = fetch->name; at < fetch->ticket.wanted.name; at++)
            if (*at == '/')
                fetch->path_at += (uint32_t)strcspn(fetch->text + fetch->path_at, "/") + 1;
    }
    fetch->needs_layer = fetch->has_rechecked = false;
    return start_over(fetch);
}

static bool has_layer_below(const haul__fetch *fetch) {
    return fetch->source->layer > HAUL__LOCAL_LAYER && !fetch->options.is_catalog;
}

static progress give_up(haul__fetch *fetch) {
    haul_error error;
    haul__address target;
    bool is_missing = haul__fetch_is_missing(fetch), is_withheld = haul__fetch_is_withheld(fetch);
    if ((is_missing || is_withheld) && !fetch->options.is_catalog && fetch->attempts.size &&
        !HAUL__ITEMS(fetch->attempts, haul__attempt)->bundle && haul__source_reconsider(fetch->source, fetch->edition))
        return start_over(fetch);
    if (is_missing && !fetch->has_rechecked) {
        fetch->has_rechecked = true;
        bool has_changed = haul__search_finds_changes(&fetch->edition->roster);
        if (haul__search_finds_changes(&fetch->source->added) || has_changed)
            return start_over(fetch);
    }
    if (is_missing && !fetch->has_asked_catalog && haul__source_want_catalog(fetch->source)) {
        fetch->has_asked_catalog = true;
        return GO_ON;
    }
    haul__step step =
        is_missing && !fetch->options.is_catalog ? haul__find_variant(fetch, &target, &error) : HAUL__STEP_AGAIN;
    if (step != HAUL__STEP_AGAIN)
        return follow(fetch, step, &target, &error);
    if (has_layer_below(fetch) && (is_missing || is_withheld))
        return descend(fetch, fetch->source->layer);
    haul__fetch_explain(fetch, &error);
    return fail(fetch, &error);
}

static bool is_listed_in(const haul__fetch *fetch, const haul__bundle *bundle) {
    const haul__roster *rosters[] = {&fetch->edition->roster, &fetch->source->added};
    for (size_t i = 0; i < 2; i++)
        for (const haul__listed *listed = (haul__listed *)haul__named_find(&rosters[i]->listed, name_of(fetch)); listed;
             listed = listed->next)
            if (listed->bundle == bundle)
                return true;
    return bundle == fetch->source->archive;
}

static progress fall_back(haul__fetch *fetch, haul_error *error) {
    if (fetch->ticket.bundle && fetch->ticket.bundle->is_plain && error->code == HAUL_ERROR_NOT_FOUND &&
        fetch->source->port->protocol.open && !fetch->asks_for_spellings) {
        haul__ticket_detach(&fetch->ticket);
        fetch->goes_loose = fetch->asks_for_spellings = true;
        return GO_ON;
    }
    haul__bundle *bundle = fetch->ticket.bundle && !fetch->ticket.bundle->is_plain ? fetch->ticket.bundle : NULL;
    bool is_quiet = bundle && fetch->ticket.is_absent && (fetch->ticket.variants.size || !is_listed_in(fetch, bundle));
    haul__attempt attempt = {bundle, is_quiet, *error};
    fetch->passed_form = fetch->ticket.forms.offered ? fetch->ticket.forms.offered : fetch->passed_form;
    /* Among very many, one whose names are now known needs no note. */
    bool is_passed_over = is_quiet && !fetch->ticket.variants.size && haul__search_takes_over(bundle);
    haul__ticket_detach(&fetch->ticket);
    /* Another place might hold other bytes, and only a fault of this one may lead there. */
    if (error->code == HAUL_ERROR_MEMORY)
        return fail(fetch, error);
    if (is_passed_over ||
        haul__buffer_append(fetch->source->sources->allocator, &fetch->attempts, &attempt, sizeof attempt))
        return GO_ON;
    (void)haul__fail_memory(error);
    return fail(fetch, error);
}

static void report_fallback(haul__fetch *fetch) {
    for (; fetch->reported < HAUL__COUNT(fetch->attempts, haul__attempt); fetch->reported++) {
        const haul__attempt *attempt = &HAUL__ITEMS(fetch->attempts, haul__attempt)[fetch->reported];
        const haul__bundle *next = fetch->ticket.bundle;
        haul_error warning;
        if (attempt->is_quiet || !attempt->bundle)
            continue;
        haul__error_set(&warning, HAUL_OK, "%s: bundle %s failed (%s); trying %s%s", haul__fetch_shown(fetch).text,
                        attempt->bundle->name, attempt->error.message, next ? "bundle " : "the loose file",
                        next ? next->name : "");
        haul__warn(fetch->source->sources, warning.message);
    }
}

/* Whether it may go on in `lane` now. If not, it is queued there, behind what is more urgent. */
static bool enter_lane(haul__fetch *fetch, haul__lane lane) {
    haul__job *job = &fetch->ticket.job;
    if (fetch->options.lane != HAUL__LANE_ROUTE || job->lane == lane)
        return true;
    job->lane = (uint8_t)lane;
    haul__job_queue(scheduler_of(fetch), job);
    return false;
}

static void report_progress(const haul__fetch *fetch, uint64_t size, uint64_t arrived) {
    if (fetch->options.on_progress && !fetch->is_cancelled)
        fetch->options.on_progress(fetch->options.owner, size, arrived);
}

static void on_ticket_progress(haul__ticket *ticket, uint64_t size, uint64_t arrived) {
    report_progress(HAUL__CONTAINER(ticket, haul__fetch, ticket), size, arrived);
}

static void on_loose_progress(haul__transfer *transfer) {
    report_progress(transfer->owner, transfer->description.size, transfer->received);
}

static void on_loose_end(haul__transfer *transfer) {
    haul__fetch *fetch = transfer->owner;
    const haul_description *description = &transfer->description;
    fetch->transfer = NULL;
    fetch->has_loose_result = !transfer->error.code;
    fetch->loose_info = (haul_info){description->size, description->is_folder};
    if (fetch->has_loose_result)
        fetch->loose_bytes = haul_bytes_retain(&transfer->body);
    else
        fetch->is_exhausted = !haul__buffer_append(fetch->source->sources->allocator, &fetch->attempts,
                                                   &(haul__attempt){.error = transfer->error}, sizeof(haul__attempt)) ||
                              !haul__note_loose_variants(fetch, &transfer->names);
    if (fetch->is_running)
        return;
    if (fetch->is_cancelled)
        destroy(fetch);
    else
        haul__job_queue(scheduler_of(fetch), &fetch->ticket.job);
}

static progress open_loose_stream(haul__fetch *fetch) {
    haul_error error;
    return haul__loose_attach(fetch, &error) ? GO_ON : fail(fetch, &error);
}

/* For a stream this only asks why the file could not be opened, which also tells of other spellings. */
static progress start_loose(haul__fetch *fetch) {
    haul_error error;
    haul__transfer *transfer = fetch->transfer = haul__loose_transfer(fetch, &error);
    if (!transfer)
        return fail(fetch, &error);
    transfer->owner = fetch;
    transfer->on_end = on_loose_end;
    transfer->on_progress = fetch->options.on_progress ? on_loose_progress : NULL;
    haul__transfer_start(transfer);
    return fetch->transfer ? WAIT : GO_ON;
}

static progress finish_loose(haul__fetch *fetch) {
    haul_error error;
    fetch->has_loose_result = fetch->source->may_be_archive = false;
    if (fetch->options.is_stream)
        return open_loose_stream(fetch);
    if (fetch->is_indexed && !haul__loose_verify(fetch, &error))
        return fall_back(fetch, &error);
    haul__fetched fetched = {.bytes = fetch->loose_bytes, .info = fetch->loose_info};
    if (fetch->is_indexed)
        fetched.hash = fetch->indexed.hash;
    return end(fetch, &fetched);
}

static bool is_known(const haul__fetch *fetch, const haul__entry *entry) {
    return !(entry->flags & HAUL__ENTRY_UNHASHED) && haul__hash_equal(entry->hash, fetch->options.known);
}

static progress use_bundle(haul__fetch *fetch) {
    haul__ticket *ticket = &fetch->ticket;
    haul_error error;
    haul__fetched fetched = {.bundle = ticket->bundle, .ticket = ticket};
    haul__step step = haul__bundle_prepare(ticket, &error);
    if (ticket->lacks_original && ticket->bundle == fetch->source->archive)
        return lack_original(fetch, &error);
    if (step == HAUL__STEP_DONE && fetch->options.is_stream)
        step = haul__bundle_try_first_piece(ticket, &error);
    if (step == HAUL__STEP_DONE && is_known(fetch, &ticket->entry))
        return end(fetch, &(haul__fetched){.is_unchanged = true});
    if (step == HAUL__STEP_PARKED || (step == HAUL__STEP_DONE && !enter_lane(fetch, HAUL__LANE_READ)))
        return WAIT;
    if (step == HAUL__STEP_DONE && !ticket->needs_entry_only)
        step = haul__bundle_read(ticket, &fetched.bytes, &error);
    if (step != HAUL__STEP_DONE)
        return step == HAUL__STEP_AGAIN ? GO_ON : step == HAUL__STEP_PARKED ? WAIT : fall_back(fetch, &error);
    if (fetch->options.lane != HAUL__LANE_ROUTE)
        haul__bundle_linger(ticket->bundle);
    fetched.info.size = ticket->entry.size;
    fetched.hash = ticket->entry.flags & HAUL__ENTRY_UNHASHED ? (haul__hash){0} : ticket->entry.hash;
    end(fetch, &fetched);
    haul_bytes_release(&fetched.bytes);
    return ENDED;
}

static progress route(haul__fetch *fetch) {
    haul__job *job = &fetch->ticket.job;
    haul_error error;
    bool is_catalog = fetch->options.is_catalog;
    if (fetch->needs_layer)
        return descend(fetch, HAUL__ABOVE_ALL);
    if (!fetch->has_asked_catalog && (fetch->is_id || *fetch->source->sources->preferences.data))
        fetch->has_asked_catalog = haul__source_want_catalog(fetch->source);
    haul__step step = is_catalog ? HAUL__STEP_DONE : haul__source_await(fetch->source, job, name_of(fetch), &error);
    if (step != HAUL__STEP_DONE)
        return step == HAUL__STEP_PARKED ? WAIT : fail(fetch, &error);
    fetch->edition = fetch->source->edition;
    if (!is_catalog && (fetch->is_id || fetch->edition->catalog.aliases.count)) {
        haul__address target;
        step = haul__find_alias(fetch, &target, &error);
        bool lacks_id = step == HAUL__STEP_FAILED && fetch->is_id && error.code == HAUL_ERROR_NOT_FOUND;
        if (lacks_id && haul__source_reconsider(fetch->source, fetch->edition))
            return start_over(fetch);
        if (lacks_id && has_layer_below(fetch))
            return descend(fetch, fetch->source->layer);
        if (step != HAUL__STEP_AGAIN)
            return follow(fetch, step, &target, &error);
    }
    fetch->ticket.lacks_original = false;
    bool is_owners = job->lane == HAUL__LANE_DELIVER;
    haul__choice choice = haul__choose(fetch, is_owners || job->lane == HAUL__LANE_CALLER, &error);
    if (choice == HAUL__CHOICE_FAILED)
        return fetch->ticket.lacks_original ? lack_original(fetch, &error) : fail(fetch, &error);
    if (fetch->is_indexed && is_known(fetch, &fetch->indexed))
        return end(fetch, &(haul__fetched){.is_unchanged = true});
    if (fetch->is_indexed && fetch->options.is_stat)
        return end(fetch, &(haul__fetched){.info.size = fetch->indexed.size});
    if (fetch->is_indexed)
        report_progress(fetch, fetch->indexed.size, 0);
    if (choice == HAUL__CHOICE_OWNERS)
        return enter_lane(fetch, HAUL__LANE_DELIVER), WAIT;
    if (choice != HAUL__CHOICE_NONE)
        report_fallback(fetch);
    fetch->goes_loose = choice == HAUL__CHOICE_LOOSE;
    if (fetch->goes_loose && !fetch->is_indexed)
        fetch->ticket.forms.offered = 0;
    if (is_owners)
        return enter_lane(fetch, HAUL__LANE_ROUTE), WAIT;
    return choice == HAUL__CHOICE_NONE ? give_up(fetch) : GO_ON;
}

static progress step(haul__fetch *fetch) {
    if (fetch->ticket.bundle)
        return use_bundle(fetch);
    if (fetch->has_loose_result)
        return finish_loose(fetch);
    if (fetch->is_exhausted) {
        haul_error error;
        return (void)haul__fail_memory(&error), fail(fetch, &error);
    }
    if (!fetch->goes_loose)
        return route(fetch);
    if (!enter_lane(fetch, HAUL__LANE_READ))
        return WAIT;
    fetch->goes_loose = false;
    return fetch->options.is_stream && !fetch->asks_for_spellings ? open_loose_stream(fetch) : start_loose(fetch);
}

static void run(haul__job *job) {
    haul__fetch *fetch = HAUL__CONTAINER(job, haul__fetch, ticket.job);
    progress next = GO_ON;
    fetch->is_running = true;
    while (next == GO_ON && !fetch->is_cancelled)
        next = step(fetch);
    fetch->is_running = false;
    if (next == ENDED || (fetch->is_cancelled && !fetch->transfer))
        destroy(fetch);
}

haul__fetch *haul__fetch_start(const haul__address *address, const haul__fetch_options *options) {
    haul__sources *sources = address->source->sources;
    haul_span request = haul__address_request(address);
    size_t path_length = address->path_end - address->path_at;
    bool is_own_name = path_length == request.length && !memchr(request.text, '%', request.length);
    size_t size = sizeof(haul__fetch) + request.length + 1 + (is_own_name ? 0 : path_length + 1);
    haul__fetch *fetch = haul__pool_take(&sources->fetches, size);
    if (!fetch)
        return NULL;
    fetch->options = *options;
    fetch->source = address->source;
    fetch->named_host = address->named_host;
    fetch->size = (uint32_t)size;
    fetch->request_length = (uint32_t)request.length;
    fetch->needs_layer =
        address->source == sources->local && !options->is_catalog && (sources->mounts.stack.size || options->served_by);
    memcpy(fetch->text, request.text, request.length);
    if (!is_own_name)
        haul__address_name(address, fetch->text + request.length + 1);
    fetch->name = fetch->ticket.wanted.name = is_own_name ? fetch->text : fetch->text + request.length + 1;
    fetch->ticket.job = haul__job_make(sources->scheduler, run, options->lane, options->priority);
    fetch->ticket.forms.wanted = options->form;
    fetch->ticket.on_progress = on_ticket_progress;
    fetch->ticket.needs_entry_only = options->is_stat || options->is_stream;
    fetch->is_id = address->is_id;
    fetch->has_asked_catalog = options->is_catalog;
    haul__chooser_retain(options->chooser);
    haul__job_queue(sources->scheduler, &fetch->ticket.job);
    return fetch;
}

void haul__fetch_cancel(haul__fetch *fetch) {
    fetch->is_cancelled = true;
    if (fetch->transfer)
        haul__transfer_cancel(fetch->transfer);
    else if (!fetch->is_running)
        destroy(fetch);
}

void haul__fetch_raise(haul__fetch *fetch, int priority) {
    haul__job_raise(scheduler_of(fetch), &fetch->ticket.job, priority);
    if (fetch->transfer)
        haul__transfer_raise(fetch->transfer, priority);
    if (fetch->ticket.bundle)
        haul__ticket_raise(&fetch->ticket, priority);
}
