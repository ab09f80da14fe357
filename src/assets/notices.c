/* What the program is told: callbacks and events. Both hang on a slot, so that they outlast its handle. */
#include "assets/store.h"

static void retire_if_told(haul_store *store, haul__slot *slot) {
    if (slot->live || slot->events || slot->callbacks)
        return;
    slot->next = store->retired;
    store->retired = slot->number;
}

void haul__callback_free(haul__callback *callback) {
    if (callback->chooser)
        callback->chooser->choose = NULL;
    haul__chooser_release(callback->store->allocator, callback->chooser);
    haul__pool_give(&callback->store->records, callback, sizeof *callback);
}

static void remove_callback(haul__callback *callback) {
    haul_store *store = callback->store;
    haul__slot *slot = callback->slot;
    haul__job_remove(store->scheduler, &callback->job);
    haul__list callbacks = {slot->callbacks, NULL};
    haul__list_remove(&callbacks, &callback->link);
    slot->callbacks = callbacks.first;
    haul__callback_free(callback);
    retire_if_told(store, slot);
}

static void call(haul__job *job) {
    haul__callback *callback = HAUL__CONTAINER(job, haul__callback, job), copy = *callback;
    haul_store *store = copy.store;
    haul_asset handle = haul__handle_of(copy.slot);
    haul_state state = haul_state_of(store, handle);
    /* Someone has asked again since it failed, and this holder hears how that ends. */
    if (state == HAUL_LOADING || state == HAUL_UNBOUND)
        return;
    if (copy.made_in && copy.made_in == store->round && !store->is_closing) {
        haul__job_park(store->scheduler, job, &store->deferred);
        return;
    }
    remove_callback(callback);
    if (!copy.on_done)
        return;
    store->callback_depth++;
    haul__unlock(store->scheduler);
    copy.on_done(store, handle, state, copy.user);
    haul__lock(store->scheduler);
    store->callback_depth--;
}

haul__callback *haul__callback_create(haul_store *store, const haul_load_options *options) {
    haul__callback *callback = haul__pool_take(&store->records, sizeof *callback);
    if (callback)
        *callback =
            (haul__callback){.job = haul__job_make(store->scheduler, call, HAUL__LANE_CALLBACK, options->priority),
                             .store = store,
                             .on_done = options->on_done,
                             .user = options->user,
                             .made_in = store->callback_depth ? store->round : 0};
    if (!callback || !options->use_bundle || options->use_bundle == HAUL_BUNDLE_NEVER)
        return callback;
    if (!(callback->chooser = haul__alloc(store->allocator, sizeof *callback->chooser))) {
        haul__callback_free(callback);
        return NULL;
    }
    *callback->chooser = (haul__chooser){1, options->use_bundle, options->user};
    return callback;
}

void haul__callback_attach(haul__callback *callback, haul__slot *slot) {
    callback->slot = slot;
    callback->link = (haul__link){NULL, slot->callbacks};
    if (slot->callbacks)
        slot->callbacks->previous = &callback->link;
    slot->callbacks = &callback->link;
    if (((haul__record *)slot->item)->state != HAUL_LOADING)
        haul__job_queue(callback->store->scheduler, &callback->job);
}

void haul__callbacks_due(haul_store *store, haul__slot *slot) {
    for (haul__link *link = slot->callbacks; link; link = link->next)
        haul__job_queue(store->scheduler, &HAUL__CONTAINER(link, haul__callback, link)->job);
}

void haul_withdraw(haul_store *store, haul_asset asset, void *user) {
    haul__lock(store->scheduler);
    haul__slot *slot = haul__slot_at(&store->slots, asset.slot);
    for (haul__link *link = slot && slot->generation == asset.generation ? slot->callbacks : NULL, *next; link;
         link = next) {
        next = link->next;
        if (HAUL__CONTAINER(link, haul__callback, link)->user == user)
            remove_callback(HAUL__CONTAINER(link, haul__callback, link));
    }

    haul__unlock(store->scheduler);
}

enum { EVENT_BITS = 4, EVENT_MASK = (1 << EVENT_BITS) - 1 };

static void join_eventful(haul_store *store, haul__slot *slot) {
    slot->previous = store->last_eventful;
    slot->next = 0;
    *(slot->previous ? &haul__slot_at(&store->slots, slot->previous)->next : &store->first_eventful) = slot->number;
    store->last_eventful = slot->number;
}

static void leave_eventful(haul_store *store, const haul__slot *slot) {
    *(slot->previous ? &haul__slot_at(&store->slots, slot->previous)->next : &store->first_eventful) = slot->next;
    *(slot->next ? &haul__slot_at(&store->slots, slot->next)->previous : &store->last_eventful) = slot->previous;
}

/* A kind that is unread already moves to the end, so that the last event always tells the present. */
void haul__event_post(haul_store *store, haul__slot *slot, haul_event_kind kind) {
    if (!slot->events)
        join_eventful(store, slot);
    uint32_t kept = 0, shift = 0, posted = (uint32_t)kind + 1;
    for (uint32_t rest = slot->events; rest; rest >>= EVENT_BITS)
        if ((rest & EVENT_MASK) != posted) {
            kept |= (rest & EVENT_MASK) << shift;
            shift += EVENT_BITS;
        }
    slot->events = kept | posted << shift;
}

void haul__slot_retire(haul_store *store, haul__slot *slot, bool is_visible) {
    atomic_store_explicit(&slot->live, 0, memory_order_release);
    if (store->reads_events && is_visible) {
        haul__event_post(store, slot, HAUL_EVENT_REMOVED);
    } else if (slot->events) {
        leave_eventful(store, slot);
        slot->events = 0;
    }
    haul__callbacks_due(store, slot);
    retire_if_told(store, slot);
}

bool haul_next_event(haul_store *store, haul_event *event) {
    haul__lock(store->scheduler);
    store->reads_events = true;
    haul__slot *slot = store->first_eventful ? haul__slot_at(&store->slots, store->first_eventful) : NULL;
    if (slot) {
        *event = (haul_event){(haul_event_kind)((slot->events & EVENT_MASK) - 1), haul__handle_of(slot)};
        if (!(slot->events >>= EVENT_BITS))
            leave_eventful(store, slot);
        retire_if_told(store, slot);
    }
    haul__unlock(store->scheduler);
    return slot != NULL;
}
