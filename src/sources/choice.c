#include "sources/choice.h"

#include "base/error.h"
#include "sources/pieces.h"
#include "sources/search.h"

/* For this long a bundle that failed goes after the loose External, so that its members do not each wait for it. */
enum { REST_MS = 5000 };

typedef struct candidate {
    haul__bundle *bundle;
    haul__entry entry;
} candidate;

/* Nearly every name is in one bundle, which needs no allocation. */
typedef struct shortlist {
    candidate first;
    haul__buffer others;
    size_t count;
    uint64_t number; /* among the store's choices. From the first candidate on, gathering keeps the lock */
} shortlist;

typedef enum standing { RESTING, IDLE, LOADING, LOADED } standing;

int haul_bundle_never(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    (void)user, (void)name, (void)candidates, (void)count;
    return HAUL_BUNDLE_DECLINE;
}

static candidate *candidate_at(shortlist *found, size_t i) {
    return i ? &HAUL__ITEMS(found->others, candidate)[i - 1] : &found->first;
}

static bool was_tried(const haul__fetch *fetch, const haul__bundle *bundle) {
    for (size_t i = 0; i < HAUL__COUNT(fetch->attempts, haul__attempt); i++)
        if (HAUL__ITEMS(fetch->attempts, haul__attempt)[i].bundle == bundle)
            return true;
    return false;
}

static bool add(const haul__fetch *fetch, shortlist *found, candidate added, haul_error *error) {
    if (!found->number) {
        found->number = ++fetch->source->sources->choices;
        for (size_t i = 0; i < HAUL__COUNT(fetch->attempts, haul__attempt); i++)
            if (HAUL__ITEMS(fetch->attempts, haul__attempt)[i].bundle)
                HAUL__ITEMS(fetch->attempts, haul__attempt)[i].bundle->met_in = found->number;
    }
    if (added.bundle->met_in == found->number)
        return true;
    added.bundle->met_in = found->number;
    if (!found->count)
        found->first = added;
    else if (!haul__buffer_append(fetch->source->sources->allocator, &found->others, &added, sizeof added))
        return haul__fail_memory(error);
    found->count++;
    return true;
}

static bool add_indexed(haul__fetch *fetch, shortlist *found, haul_error *error) {
    haul__source *source = fetch->source;
    haul__index_reader reader = {&fetch->edition->index, NULL, error};
    uint32_t number;
    haul__unlock(source->sources->scheduler);
    bool ok = haul__index_find_form(&reader, fetch->ticket.wanted.name, &fetch->ticket.forms, &number, &fetch->indexed);
    haul__lock(source->sources->scheduler);
    fetch->is_indexed = ok && number != HAUL__NO_ENTRY;
    fetch->ticket.lacks_original =
        fetch->is_indexed && haul__entry_lacks_original(&fetch->indexed, fetch->ticket.forms, error);
    if (fetch->ticket.lacks_original)
        return false;
    for (candidate next = {NULL, fetch->indexed}; ok && fetch->is_indexed;) {
        ok = (next.bundle = haul__source_indexed_bundle(source, fetch->edition, next.entry.bundle, error)) &&
             add(fetch, found, next, error);
        if (!ok || !(next.entry.flags & HAUL__ENTRY_REPEATS))
            break;
        ok = haul__index_entry(&reader, ++number, &next.entry, NULL);
    }
    if (!ok)
        haul__error_prefix(error, haul__show(source->root).text);
    return ok;
}

/* One with another spelling of the name is asked all the same, since that may be the one to load. */
static bool is_known_to_lack(const haul__fetch *fetch, const haul__bundle *bundle) {
    const haul__contents *contents = bundle->contents;
    const char *name = fetch->ticket.wanted.name;
    if (!contents || !contents->is_complete)
        return false;
    if (!contents->index)
        return haul__members_lacks(&contents->members, name);
    /* A file may have been packed again since, so only a look at it that is newer than the fetch counts. */
    return contents->checked_at > (contents->is_file ? fetch->ticket.job.node.order : 0) &&
           haul__index_lacks(contents->index, name);
}

typedef struct searcher {
    const haul__fetch *fetch;
    shortlist *found;
    haul_error *error;
    bool ok;
} searcher;

static bool consider(void *user, haul__bundle *bundle) {
    searcher *self = user;
    if ((!bundle->patterns.items || haul__patterns_match(&bundle->patterns, self->fetch->ticket.wanted.name)) &&
        !is_known_to_lack(self->fetch, bundle))
        self->ok = add(self->fetch, self->found, (candidate){.bundle = bundle}, self->error);
    return self->ok;
}

/* Only the next one to ask is of interest, and those before it that failed a moment ago. */
static bool consider_next(void *user, haul__bundle *bundle) {
    searcher *self = user;
    size_t count = self->found->count;
    return consider(self, bundle) && (self->found->count == count || bundle->failed_time);
}

static bool add_roster(const haul__fetch *fetch, haul__roster *roster, shortlist *found, haul_error *error) {
    const char *name = fetch->ticket.wanted.name;
    bool ok = true;
    /* The catalog may spell a member otherwise than its archive does. */
    const haul__named *exact = haul__named_find(&roster->listed, name);
    for (const haul__named *alike = NULL; ok && (alike = haul__named_next_alike(&roster->listed, name, alike));)
        for (const haul__listed *listed = (const haul__listed *)alike; ok && listed && (!exact || alike == exact);
             listed = listed->next)
            ok = add(fetch, found, (candidate){.bundle = listed->bundle}, error);
    searcher search = {fetch, found, error, ok};
    if (ok && *name && haul__roster_is_crowded(roster)) {
        haul__search_unknown(roster, consider_next, &search);
        return search.ok && haul__search_known(roster, name, consider, &search);
    }
    for (size_t i = 0; search.ok && *name && i < HAUL__COUNT(roster->searched, void *); i++)
        consider(&search, HAUL__ITEMS(roster->searched, haul__bundle *)[i]);
    return search.ok;
}

static bool gather(haul__fetch *fetch, shortlist *found, haul_error *error) {
    haul__source *source = fetch->source;
    fetch->is_indexed = false;
    return (!fetch->edition->has_index || add_indexed(fetch, found, error)) &&
           (fetch->options.is_catalog || (add_roster(fetch, &fetch->edition->roster, found, error) &&
                                          add_roster(fetch, &source->added, found, error))) &&
           (!source->archive || add(fetch, found, (candidate){.bundle = source->archive}, error));
}

static haul__chooser chooser_of(const haul__fetch *fetch) {
    const haul__chooser *own = fetch->options.chooser;
    const haul__sources *sources = fetch->source->sources;
    if (fetch->options.never_bundles)
        return (haul__chooser){.choose = HAUL_BUNDLE_NEVER};
    return own && own->choose ? *own : (haul__chooser){.choose = sources->use_bundle, .user = sources->user};
}

static bool has_entry_at_hand(const haul__fetch *fetch, const candidate *option) {
    const haul__contents *contents = option->bundle->contents;
    if (haul__bundle_pieces(option->bundle) && haul__pieces_has_entry(option->bundle, &option->entry))
        return true;
    if (!contents || !haul__contents_is_streamed(contents))
        return contents != NULL;
    if (option->bundle->release)
        return haul__spool_holds(&contents->spool, option->entry.offset, option->entry.offset + option->entry.extent);
    const haul__member *member = haul__members_find(&contents->members, fetch->ticket.wanted.name);
    return member
               ? haul__spool_holds(&contents->spool, member->entry.offset, member->entry.offset + member->entry.extent)
               : contents->is_whole && haul__spool_holds(&contents->spool, 0, contents->length);
}

static standing standing_of(const haul__fetch *fetch, const candidate *option) {
    const haul__bundle *bundle = option->bundle;
    if (has_entry_at_hand(fetch, option))
        return LOADED;
    /* A fetch that is older than the failure shares it, and learns so at no cost. */
    if (bundle->failed_time && fetch->ticket.job.node.order >= bundle->failed_at &&
        !haul__bundle_is_downloading(bundle) && haul__now() - bundle->failed_time < REST_MS * HAUL__MILLISECOND)
        return RESTING;
    return haul__bundle_is_downloading(bundle) || bundle->tickets ? LOADING : IDLE;
}

static candidate *best_of(const haul__fetch *fetch, shortlist *found, standing *best_standing) {
    candidate *best = NULL;
    for (size_t i = 0; i < found->count; i++) {
        candidate *option = candidate_at(found, i);
        standing its = standing_of(fetch, option);
        if (!best || its > *best_standing ||
            (its == *best_standing && haul__bundle_is_smaller(option->bundle, best->bundle))) {
            best = option;
            *best_standing = its;
        }
    }
    return best;
}

static void sort_by_rank(shortlist *found) {
    for (size_t i = 1; i < found->count; i++)
        for (size_t j = i; j && candidate_at(found, j)->bundle->rank < candidate_at(found, j - 1)->bundle->rank; j--) {
            candidate earlier = *candidate_at(found, j);
            *candidate_at(found, j) = *candidate_at(found, j - 1);
            *candidate_at(found, j - 1) = earlier;
        }
}

/* NULL if memory ran out. */
static candidate *ask_program(haul__fetch *fetch, shortlist *found) {
    haul__sources *sources = fetch->source->sources;
    haul_bundle_info *infos = haul__alloc_zeroed(sources->allocator, found->count, sizeof *infos);
    if (!infos)
        return NULL;
    sort_by_rank(found);
    for (size_t i = 0; i < found->count; i++)
        infos[i] = (haul_bundle_info){candidate_at(found, i)->bundle->name, candidate_at(found, i)->bundle->size};
    haul__chooser chooser = chooser_of(fetch);
    haul__unlock(sources->scheduler);
    int picked = chooser.choose(chooser.user, fetch->ticket.wanted.name, infos, found->count);
    haul__lock(sources->scheduler);
    haul__free(sources->allocator, infos, found->count * sizeof *infos);
    standing now = IDLE;
    candidate *best = best_of(fetch, found, &now);
    return now <= IDLE && picked >= 0 && (size_t)picked < found->count ? candidate_at(found, (size_t)picked) : best;
}

static bool has_loose(const haul__fetch *fetch) {
    const haul__edition *edition = fetch->edition;
    bool exists = edition->has_index ? fetch->is_indexed && (edition->index.flags & HAUL__INDEX_HAS_LOOSE)
                                     : !fetch->source->archive;
    return exists && !was_tried(fetch, NULL);
}

static void warn_resting(const haul__fetch *fetch, const haul__bundle *bundle) {
    haul_error warning;
    haul__error_set(&warning, HAUL_OK, "%s: the bundle %s failed a moment ago (%s); trying the loose file",
                    fetch->ticket.wanted.name, bundle->name,
                    bundle->failure ? bundle->failure->message : "out of memory");
    haul__warn(fetch->source->sources, warning.message);
}

static haul__choice pick(haul__fetch *fetch, shortlist *found, bool may_call_back, haul_error *error) {
    const haul__source *source = fetch->source;
    haul_bundle_chooser choose = chooser_of(fetch).choose;
    bool never = choose == HAUL_BUNDLE_NEVER;
    /* What the artist has just saved wins over what was bundled earlier. */
    if (source->is_watched && !fetch->edition->has_index && has_loose(fetch))
        return HAUL__CHOICE_LOOSE;
    standing best_standing = IDLE;
    /* An archive that is the Source is no choice, so "never" does not apply to it. */
    if (never && source->archive) {
        *candidate_at(found, 0) = (candidate){.bundle = source->archive};
        found->count = !was_tried(fetch, source->archive);
    } else if (never) {
        found->count = 0;
    }
    candidate *best = best_of(fetch, found, &best_standing);
    if ((!best || best_standing == RESTING) && has_loose(fetch)) {
        if (best)
            warn_resting(fetch, best->bundle);
        return HAUL__CHOICE_LOOSE;
    }
    if (!best)
        return HAUL__CHOICE_NONE;
    if (best_standing <= IDLE && choose && !fetch->has_chosen && !fetch->options.is_stat && !source->archive) {
        if (!may_call_back)
            return HAUL__CHOICE_OWNERS;
        if (!(best = ask_program(fetch, found)))
            return (void)haul__fail_memory(error), HAUL__CHOICE_FAILED;
    }
    fetch->has_chosen = true;
    fetch->ticket.entry = best->entry;
    haul__ticket_attach(&fetch->ticket, best->bundle);
    return HAUL__CHOICE_BUNDLE;
}

haul__choice haul__choose(haul__fetch *fetch, bool may_call_back, haul_error *error) {
    shortlist found = {0};
    haul__choice choice =
        gather(fetch, &found, error) ? pick(fetch, &found, may_call_back, error) : HAUL__CHOICE_FAILED;
    if (found.others.data)
        haul__buffer_free(fetch->source->sources->allocator, &found.others);
    return choice;
}
