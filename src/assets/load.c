/* A load's way to its loader: it waits for bytes, or for the Assets that it is made from. */
#include "assets/store.h"

#include "base/error.h"

haul__load *haul__load_create(haul_store *store, haul__asset *asset) {
    haul__load *load = haul__pool_take(&store->records, sizeof *load);
    if (!load)
        return NULL;
    load->job = haul__job_make(store->scheduler, NULL, HAUL__LANE_DECODE, asset ? asset->priority : 0);
    load->store = store;
    load->asset = asset;
    load->sharer = load;
    load->pins = 1;
    return load;
}

void haul__load_fail(haul__load *load, const haul_error *error) {
    haul__load_set_error(load, error);
    haul__load_finish(load);
}

haul__edge *haul__load_link(haul__load *load, haul__wish *wish, haul__edge_kind kind, haul_error *error) {
    wish->priority = load->asset->priority;
    wish->never_bundles = load->asset->never_bundles;
    wish->chooser = load->chooser;
    haul__asset *target = haul__asset_acquire(load->store, wish);
    if (!target)
        return (void)haul__fail_memory(error), NULL;
    haul__edge *edge = haul__edge_between(load, target, kind);
    if (!edge)
        return haul__edge_add(load, target, kind, error);
    haul__asset_release(load->store, target);
    return edge;
}

static bool link_to(haul__load *load, const char *locator, const haul_type *type, bool is_document,
                    haul__edge_kind kind) {
    haul__address address;
    haul_error refusal, error;
    haul__wish wish = {.is_document = is_document};
    haul__wish_resolve(load->store, locator, type, &wish, &address, &refusal);
    if (haul__load_link(load, &wish, kind, &error))
        return true;
    haul__load_fail(load, &error);
    return false;
}

void haul__load_redirect(haul__load *load, const char *locator, const haul_type *type, bool is_document) {
    if (link_to(load, locator, type, is_document && !haul__fragment_of(locator), HAUL__EDGE_ALIAS))
        haul__load_finish(load);
}

/* What was asked for by type stays that type under another name. */
static const haul_type *type_to_pass_on(const haul__load *load) {
    const haul__asset *asset = load->asset;
    return asset->type == haul__type_for(load->store, NULL, asset->key) ? NULL : asset->type;
}

static void await_inputs(haul__load *load) {
    load->waits = HAUL__WAITS_FOR_INPUTS;
    haul__tell(load->store, load->asset, HAUL__NEWS_TOUCHED);
}

static void decode(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    haul_store *store = load->store;
    load->pins++;
    haul__run_loader(load);
    haul__asset *asset = load->asset;
    bool is_unfinished = asset && !load->value && !load->error && !load->alias && !load->is_unchanged && load->loader;
    if (is_unfinished && !asset->type && !asset->is_derived)
        haul__load_redirect(load, asset->key, load->loader->loader.type, asset->is_document);
    else if (is_unfinished)
        await_inputs(load);
    else if (asset)
        haul__load_finish(load);
    if (!load->waits && (!load->keeps_bytes || !load->value) && !load->finishes)
        haul_bytes_release(&load->bytes);
    haul__load_unpin(load);
    haul__settle(store);
}

void haul__load_queue_decoding(haul__load *load) {
    load->job.lane = HAUL__LANE_DECODE;
    load->job.run = decode;
    haul__job_queue(load->store->scheduler, &load->job);
}

static void fail_for_input(haul__load *load, const haul__edge *edge) {
    haul_error error;
    if (!haul__explain_failure(edge->to, &error))
        haul__error_set(&error, HAUL_ERROR_NOT_FOUND,
                        "%s, which is an alias with no target; give it one with haul_alias_set",
                        haul__show(edge->to->key).text);
    size_t length = strcspn(load->asset->key, "#");
    if (edge->kind == HAUL__EDGE_NEEDS && (strncmp(load->asset->key, edge->to->key, length) != 0 ||
                                           (edge->to->key[length] && edge->to->key[length] != '#')))
        haul__error_set(&error, error.code, "%s needs %s", haul__show(load->asset->key).text, error.message);
    haul__load_fail(load, &error);
}

void haul__load_resume(haul__load *load) {
    load->waits = HAUL__NOT_WAITING;
    for (haul__edge *edge = load->edges; edge; edge = edge->next) {
        if (edge->pinned || (edge->kind != HAUL__EDGE_NEEDS && edge->kind != HAUL__EDGE_PART_OF))
            continue;
        /* A document whose dependency failed still has its Fragments. */
        if (!edge->to->shown || (edge->kind == HAUL__EDGE_NEEDS && edge->to->state != HAUL_READY)) {
            fail_for_input(load, edge);
            return;
        }
        haul__edge_pin(edge);
    }
    const haul__edge *input = load->asset->is_derived && !load->loader ? load->edges : NULL;
    if (!input || !input->pinned) {
        haul__load_queue_decoding(load);
        return;
    }
    load->size = input->pinned->size;
    load->bundle = input->pinned->bundle;
    if (input->kind == HAUL__EDGE_NEEDS && !haul__fragment_of(load->asset->key))
        haul__asset_set_progress(load->asset, load->size, load->size);
    const haul__asset *named = input->to->final;
    if (input->kind == HAUL__EDGE_PART_OF)
        haul__part_resolve(load, input);
    else if (named->is_named && strcmp(named->key, load->asset->key) != 0)
        haul__load_redirect(load, named->key, load->asset->type, load->asset->is_document);
    else
        haul__load_queue_decoding(load);
}

/* What has this Asset as its input, such as an upload, waits for the same bytes. Groups count documents themselves. */
static void report_progress(haul_store *store, haul__asset *asset, uint64_t size, uint64_t arrived) {
    haul__asset_set_progress(asset, size, arrived);
    for (haul__asset *other = NULL; asset->dependents.first && (other = haul__asset_sibling(store, asset, other));)
        if (other->is_derived && other->load && haul__edge_between(other->load, asset, HAUL__EDGE_NEEDS))
            haul__asset_set_progress(other, size, arrived);
}

static void take_bytes(haul__load *load, const haul_bytes *bytes, haul__hash hash, haul__bundle *bundle) {
    haul__asset *asset = load->asset;
    load->bytes = haul_bytes_retain(bytes);
    load->size = bytes->size;
    load->hash = hash;
    load->bundle = bundle;
    if (bundle)
        haul__bundle_hold(bundle);
    if (asset->held)
        haul__bundle_drop(asset->held);
    asset->held = bundle;
    report_progress(load->store, asset, bytes->size, bytes->size);
    haul__load_queue_decoding(load);
}

/* Whether an answer in this form is the one that the load would have got by itself. */
static bool suits(const haul__load *load, uint32_t offered_form, bool is_cooked) {
    return !offered_form ||
           is_cooked == (haul__form_for(load->store, load->asset->type, load->asset->key) == offered_form);
}

static void fetch_alone(haul__load *load);

static void on_fetched(void *owner, const haul__fetched *fetched) {
    haul__load *load = owner;
    haul_store *store = load->store;
    /* All first, so that no load which starts meanwhile joins a fetch that is over. */
    for (; load->fetch; load = load->sharer)
        load->fetch = NULL;
    do {
        haul__load *next = load->sharer;
        load->sharer = load;
        load->is_cooked = haul__forms_agree(fetched->forms);
        load->offered_form = fetched->forms.offered;
        if (!fetched->redirect && !suits(load, load->offered_form, load->is_cooked)) {
            fetch_alone(load);
            load = next;
            continue;
        }
        load->is_unchanged = fetched->is_unchanged;
        load->is_renamed = fetched->redirect != NULL;
        load->layer = fetched->layer;
        if (fetched->error)
            haul__load_fail(load, fetched->error);
        else if (fetched->redirect)
            haul__load_redirect(load, fetched->redirect->key, type_to_pass_on(load), load->asset->is_document);
        else if (fetched->is_unchanged)
            haul__load_finish(load);
        else
            take_bytes(load, &fetched->bytes, fetched->hash, fetched->bundle);
        load = next;
    } while (load != owner);
    haul__settle(store);
}

static void on_progress(void *owner, uint64_t size, uint64_t arrived) {
    haul__load *load = owner;
    haul_store *store = load->store;
    do {
        report_progress(store, load->asset, size, arrived);
        if (!arrived)
            haul__expect_from_fetch(load);
    } while ((load = load->sharer) != owner);
    haul__settle(store);
}

static void start_fetch(haul__load *load, const haul__address *address, haul__hash known, uint32_t served_by) {
    const haul__asset *asset = load->asset;
    load->fetch =
        haul__fetch_start(address, &(haul__fetch_options){.priority = asset->priority,
                                                          .lane = HAUL__LANE_ROUTE,
                                                          .chooser = load->chooser,
                                                          .never_bundles = asset->never_bundles,
                                                          .form = haul__form_for(load->store, asset->type, asset->key),
                                                          .known = known,
                                                          .served_by = served_by,
                                                          .on_end = on_fetched,
                                                          .on_progress = on_progress,
                                                          .owner = load});
    if (!load->fetch)
        haul__load_finish(load);
}

static void fetch_alone(haul__load *load) {
    haul__sources *sources = &load->store->sources;
    haul__address address;
    haul_error error;
    if (haul__address_resolve(sources, sources->local, load->asset->key, &address, &error))
        start_fetch(load, &address, load->rechecks ? load->asset->result->hash : (haul__hash){0}, 0);
    else
        haul__load_fail(load, &error);
}

/* What a sibling knows of the External, unless that is about to be outdated. */
static haul__load *current_load(const haul__asset *sibling) {
    if (sibling->is_stale || (sibling->news & HAUL__NEWS_RELOADS))
        return NULL;
    return sibling->load ? sibling->load : sibling->failure ? NULL : sibling->result;
}

/* The same External as another type is read once: by joining that read, or from the bytes that it kept. */
static bool share(haul__load *load, haul__hash known, uint32_t served_by) {
    const haul__asset *asset = load->asset;
    for (haul__asset *other = NULL; (other = haul__asset_sibling(load->store, asset, other));) {
        haul__load *theirs = other == asset ? NULL : current_load(other);
        if (!theirs)
            continue;
        if (theirs->fetch) {
            /* A running fetch writes these without the lock. Its answer is checked in any case. */
            haul__forms forms = theirs->fetch->is_running ? (haul__forms){0} : theirs->fetch->ticket.forms;
            if (!suits(load, forms.offered, haul__forms_agree(forms)))
                continue;
            /* "Unchanged" must hold for all who share the answer. */
            if (!haul__hash_equal(theirs->fetch->options.known, known))
                theirs->fetch->options.known = (haul__hash){0};
            if (theirs->fetch->options.served_by != served_by)
                theirs->fetch->options.served_by = 0;
            load->fetch = theirs->fetch;
            load->sharer = theirs->sharer;
            theirs->sharer = load;
            haul__fetch_raise(load->fetch, asset->priority);
            if (!load->fetch->is_running)
                haul__expect_from_fetch(load);
            return true;
        }
        if (theirs->bytes.owner && !served_by && suits(load, theirs->offered_form, theirs->is_cooked)) {
            load->is_cooked = theirs->is_cooked;
            load->offered_form = theirs->offered_form;
            load->layer = theirs->layer;
            take_bytes(load, &theirs->bytes, theirs->is_running ? (haul__hash){0} : theirs->hash, theirs->bundle);
            return true;
        }
    }
    return false;
}

/* Once an External's content has told its type, its document and its whole need not each read it to learn that. */
static bool follow_sniffed_type(haul__load *load) {
    const haul__asset *asset = load->asset;
    for (haul__asset *other = NULL;
         !asset->type && !asset->result && (other = haul__asset_sibling(load->store, asset, other));) {
        const haul__load *theirs = current_load(other);
        if (other->type || !theirs || !theirs->alias || theirs->is_renamed)
            continue;
        const haul__asset *typed = theirs->alias->to;
        if (typed->type && strcmp(typed->key, asset->key) == 0) {
            load->hash = theirs->hash;
            load->layer = theirs->layer;
            haul__load_redirect(load, asset->key, typed->type, asset->is_document);
            return true;
        }
    }
    return false;
}

/* A Fragment is made from its document, and so is an External that has any. A loader with an input makes from that. */
static bool start_derived(haul__load *load, const haul__address *address) {
    haul__asset *asset = load->asset;
    const haul__loader *entry = asset->type ? haul__loader_for(load->store, asset->type, asset->key, NULL) : NULL;
    bool is_fragment = address->fragment_at < address->length, has_input = entry && entry->loader.input;
    bool is_part = is_fragment ? !has_input : entry && entry->loader.has_fragments && !asset->is_document;
    if (!is_part && !has_input)
        return false;
    char locator[HAUL_LOCATOR_MAX];
    size_t length = is_part ? address->fragment_at : address->length;
    memcpy(locator, address->key, length);
    locator[length] = 0;
    asset->is_derived = true;
    if (is_part)
        haul__asset_set_progress(asset, 0, 0);
    const haul_type *type = !is_part      ? entry->loader.input
                            : is_fragment ? haul__document_type(load->store, asset->type, asset->key)
                                          : asset->type;
    if (link_to(load, locator, type, is_part, is_part ? HAUL__EDGE_PART_OF : HAUL__EDGE_NEEDS)) {
        await_inputs(load);
        haul__expect_from_input(load->store, asset);
    }
    return true;
}

bool haul__load_start(haul_store *store, haul__asset *asset, const haul__wish *wish, unsigned reasons) {
    haul__load *load = asset->load = haul__load_create(store, asset);
    if (!load)
        return false;
    load->chooser = haul__chooser_retain(wish->chooser);
    bool has_good_value = asset->shown && !asset->failure;
    load->rechecks = has_good_value && reasons == HAUL__NEWS_RECHECK;
    load->reroutes = has_good_value && reasons == HAUL__NEWS_REROUTE;
    uint32_t served_by = load->reroutes ? asset->result->layer : 0;
    haul__hash known = load->rechecks ? asset->result->hash : (haul__hash){0};
    asset->is_derived = asset->is_stale = false;
    /* Most loads are first ones that concern nobody else. */
    if (!asset->shown && !asset->dependents.first) {
        haul__asset_set_state(asset, HAUL_LOADING);
        asset->was_busy = true;
    } else {
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
    }

    if (wish->refusal) {
        haul__load_fail(load, wish->refusal);
    } else if (store->has_aliases && haul__program_alias(store, asset->key, asset->key_length)) {
        haul__load_redirect(load, asset->key, NULL, false);
    } else if (!start_derived(load, wish->address) && !follow_sniffed_type(load) && !share(load, known, served_by)) {
        start_fetch(load, wish->address, known, served_by);
    }
    return true;
}

void haul__load_restart(haul_store *store, haul__asset *asset, unsigned reasons) {
    haul__address address;
    haul_error refusal;
    haul__wish wish = {.chooser = asset->load ? haul__chooser_retain(asset->load->chooser) : NULL};
    reasons |= asset->load ? haul__load_reasons(asset->load) : 0;
    if (asset->load)
        haul__load_cancel(asset->load);
    haul__wish_resolve(store, asset->key, asset->type, &wish, &address, &refusal);
    if (!haul__load_start(store, asset, &wish, reasons))
        haul__tell(store, asset, asset->shown ? HAUL__NEWS_RELOAD_FAILED : HAUL__NEWS_TOUCHED);
    haul__chooser_release(store->allocator, wish.chooser);
}

static void leave_fetch(haul__load *load) {
    haul__load *before = load;
    while (before->sharer != load)
        before = before->sharer;
    before->sharer = load->sharer;
    if (before == load)
        haul__fetch_cancel(load->fetch);
    else
        load->fetch->options.owner = before;
    load->fetch = NULL;
}

void haul__load_cancel(haul__load *load) {
    load->asset->load = NULL;
    load->is_cancelled = true;
    if (load->fetch)
        leave_fetch(load);
    haul__job_remove(load->store->scheduler, &load->job);
    haul__load_disown(load);
}
