#include "sources/explain.h"

#include "base/letters.h"
#include <stdio.h>

haul__shown haul__fetch_shown(const haul__fetch *fetch) {
    char key[HAUL_LOCATOR_MAX];
    (void)snprintf(key, sizeof key, "%s%s", fetch->is_id ? HAUL__ID_PREFIX : fetch->source->prefix, fetch->text);
    return haul__show(*key ? key : "the Source");
}

/* That of the first real fault. */
static int code_of(const haul__fetch *fetch) {
    const haul__attempt *attempts = HAUL__ITEMS(fetch->attempts, haul__attempt);
    for (size_t i = 0; i < HAUL__COUNT(fetch->attempts, haul__attempt); i++)
        if (attempts[i].error.code != HAUL_ERROR_NOT_FOUND)
            return attempts[i].error.code;
    return HAUL_ERROR_NOT_FOUND;
}

bool haul__fetch_is_missing(const haul__fetch *fetch) {
    return !fetch->is_indexed && code_of(fetch) == HAUL_ERROR_NOT_FOUND;
}

bool haul__fetch_is_withheld(const haul__fetch *fetch) {
    int code = code_of(fetch);
    const haul__attempt *attempts = HAUL__ITEMS(fetch->attempts, haul__attempt);
    for (size_t i = 0; i < HAUL__COUNT(fetch->attempts, haul__attempt); i++)
        if (attempts[i].bundle && attempts[i].error.code != HAUL_ERROR_NOT_FOUND)
            return false;
    return fetch->source->port->protocol.remote && !fetch->is_indexed &&
           (code == HAUL_ERROR_DENIED || code == HAUL_ERROR_WEB_PAGE);
}

static void describe_attempt(const haul__fetch *fetch, const haul__attempt *attempt, bool is_alone, char *out,
                             size_t capacity) {
    char text[2 * sizeof attempt->error.message];
    const haul__bundle *bundle = attempt->bundle;
    if (bundle && bundle == fetch->source->archive)
        (void)snprintf(text, sizeof text, "in %s: %s", haul__show(bundle->locator).text, attempt->error.message);
    else if (bundle)
        (void)snprintf(text, sizeof text, "bundle %.200s: %s", bundle->name, attempt->error.message);
    else
        (void)snprintf(text, sizeof text, "%s%s", is_alone ? "" : "loose: ", attempt->error.message);
    /* When room is short, the advice goes before the cause does. */
    char *advice = strrchr(text, ';');
    if (strlen(text) >= capacity && advice)
        *advice = 0;
    haul__text_fit(text, out, capacity);
}

/* Every attempt gets its share of the message. */
static void explain_attempts(const haul__fetch *fetch, size_t room, haul_error *error) {
    const haul__attempt *attempts = HAUL__ITEMS(fetch->attempts, haul__attempt);
    size_t count = HAUL__COUNT(fetch->attempts, haul__attempt), loud = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        loud += !attempts[i].is_quiet;
    char text[sizeof error->message + 64] = "";
    for (size_t i = 0, left = loud; i < count && left && used < room; i++) {
        if (attempts[i].is_quiet)
            continue;
        size_t share = (room - used) / left--;
        describe_attempt(fetch, &attempts[i], loud == 1, text + used, HAUL__MAX(share, 48) - 3);
        used += strlen(text + used);
        if (left)
            used += (size_t)snprintf(text + used, 4, " | ");
    }
    haul__error_set(error, code_of(fetch), "%s", text);
}

void haul__fetch_explain(const haul__fetch *fetch, haul_error *error) {
    const haul__source *source = fetch->source;
    int code = source->state == HAUL__SOURCE_READY ? source->answer.code : HAUL_OK;
    char answer[160] = "";
    if (code && source->is_from_cache)
        (void)snprintf(answer, sizeof answer,
                       " (the catalog is the cached one, since " HAUL__CATALOG_NAME " failed: %s)",
                       haul_error_name(code));
    else if (code)
        (void)snprintf(answer, sizeof answer,
                       " (" HAUL__CATALOG_NAME " got %s, so the Source is taken to have no catalog)",
                       code == HAUL_ERROR_WEB_PAGE ? "a web page"
                       : code == HAUL_ERROR_DENIED ? "401 or 403"
                                                   : "404");
    explain_attempts(fetch, sizeof error->message - strlen(haul__fetch_shown(fetch).text) - strlen(answer) - 8, error);
    if (!*error->message && fetch->is_indexed) {
        haul__error_set(error, HAUL_ERROR_NOT_FOUND,
                        "the release %s has no loose files; use its bundles, or pack it with --loose",
                        haul__show(source->root).text);
    } else if (!*error->message) {
        haul__error_set(error, HAUL_ERROR_NOT_FOUND, "it is not in %s", haul__show(source->root).text);
        if (fetch->edition->has_index && !fetch->options.is_stat) {
            haul__unlock(source->sources->scheduler);
            haul__index_suggest(&(haul__index_reader){&fetch->edition->index, NULL, NULL}, fetch->ticket.wanted.name,
                                error);
            haul__lock(source->sources->scheduler);
        }
    }
    bool has_mounts =
        source == source->sources->local && source->sources->mounts.stack.size && error->code == HAUL_ERROR_NOT_FOUND;
    const char *caveat = error->code == HAUL_ERROR_NOT_FOUND ? haul__letters_caveat(fetch->ticket.wanted.name) : "";
    haul__error_set(error, error->code, "%s%s%s%s", has_mounts ? "no mount has it, and " : "", error->message, answer,
                    caveat);
}
