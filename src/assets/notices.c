/* What the program is told: callbacks and events. Both hang on a slot, so that they outlast its handle. */
#include "assets/store.h"

static void retire_if_told(haul_store *store, haul__slot *slot) {
    if (slot->live || slot->events[0] || slot->callbacks.first)
        return;
    slot->next = store->retired;
    store->retired = slot;
}

static void remove_callback(haul__callback *callback) {
    haul_store *store = callback->store;
    haul__slot *slot = callback->slot;
    haul__job_remove(store->scheduler, &callback->job);
    haul__list_remove(&slot->callbacks, &callback->link);
    haul__pool_give(&store->records, callback, sizeof *callback);
    retire_if_told(store, slot);
}

static void call(haul__job *job) {
    haul__callback *callback = HAUL__CONTAINER(job, haul__callback, job), copy = *callback;
    haul_store *store = copy.store;
    haul_asset handle = haul__handle_of(copy.slot);
    haul_state state = haul_state_of(store, handle);
    /* Someone has asked again since it failed, and this holder hears how that ends. */
    if (state == HAUL_LOADING)
        return;
    if (copy.made_in && copy.made_in == store->round && !store->is_closing) {
        haul__job_park(store->scheduler, job, &store->deferred);
        return;
    }
    remove_callback(callback);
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
    return callback;
}

void haul__callback_attach(haul__callback *callback, haul__slot *slot) {
    callback->slot = slot;
    haul__list_append(&slot->callbacks, &callback->link);
    if (((haul__asset *)slot->item)->state != HAUL_LOADING)
        haul__job_queue(callback->store->scheduler, &callback->job);
}

void haul__callbacks_due(haul_store *store, haul__slot *slot) {
    for (haul__link *link = slot->callbacks.first; link; link = link->next)
        haul__job_queue(store->scheduler, &HAUL__CONTAINER(link, haul__callback, link)->job);
}

void haul_withdraw(haul_store *store, haul_asset asset, void *user) {
    haul__lock(store->scheduler);
    haul__slot *slot = haul__slot_at(&store->slots, asset.slot);
    for (haul__link *link = slot && slot->generation == asset.generation ? slot->callbacks.first : NULL, *next; link;
         link = next) {
        next = link->next;
        if (HAUL__CONTAINER(link, haul__callback, link)->user == user)
            remove_callback(HAUL__CONTAINER(link, haul__callback, link));
    }
    const haul__asset *found = haul__asset_of(store, asset);
    if (found && found->load && found->load->fetch && found->load->fetch->options.user == user)
        haul__load_forget_chooser(found->load);
    haul__unlock(store->scheduler);
}

/* A kind that is unread already moves to the end, so that the last event always tells the present. */
void haul__event_post(haul_store *store, haul__slot *slot, haul_event_kind kind) {
    if (!slot->events[0])
        haul__list_append(&store->eventful, &slot->eventful);
    size_t kept = 0;
    for (size_t i = 0; slot->events[i]; i++)
        if (slot->events[i] != kind + 1)
            slot->events[kept++] = slot->events[i];
    slot->events[kept] = (uint8_t)(kind + 1);
}

void haul__slot_retire(haul_store *store, haul__slot *slot) {
    atomic_store_explicit(&slot->live, 0, memory_order_release);
    if (store->reads_events) {
        haul__event_post(store, slot, HAUL_EVENT_REMOVED);
    } else if (slot->events[0]) {
        haul__list_remove(&store->eventful, &slot->eventful);
        memset(slot->events, 0, sizeof slot->events);
    }
    haul__callbacks_due(store, slot);
    retire_if_told(store, slot);
}

bool haul_next_event(haul_store *store, haul_event *event) {
    haul__lock(store->scheduler);
    store->reads_events = true;
    haul__slot *slot = store->eventful.first ? HAUL__CONTAINER(store->eventful.first, haul__slot, eventful) : NULL;
    if (slot) {
        *event = (haul_event){(haul_event_kind)(slot->events[0] - 1), haul__handle_of(slot)};
        memmove(slot->events, slot->events + 1, sizeof slot->events - 1);
        if (!slot->events[0])
            haul__list_remove(&store->eventful, &slot->eventful);
        retire_if_told(store, slot);
    }
    haul__unlock(store->scheduler);
    return slot != NULL;
}
