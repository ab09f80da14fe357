#include "support/node.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const haul_type node_type = {"node"}, doc_type = {"doc"}, gpu_type = {"gpu"};
node_counts nodes;

static pthread_t owner;
static pthread_mutex_t order_lock = PTHREAD_MUTEX_INITIALIZER;
static char order[4096];
static haul_event events[4096];
static size_t event_count;

typedef struct document {
    node own;
    const char *scripts[256];
} document;

static void expect_owner(void) {
    nodes.off_owner += !pthread_equal(pthread_self(), owner);
}

static void append(node *value, const char *text, size_t length) {
    size_t used = strlen(value->text);
    snprintf(value->text + used, sizeof value->text - used, "%s%.*s", used ? " " : "", (int)length, text);
}

static const char *after(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static bool obey(haul_loading *loading, node *value, const char *word, size_t *dependencies) {
    const char *rest;
    if ((rest = after(word, "dep:")))
        return (value->dependencies[(*dependencies)++ % NODE_DEPENDENCIES] = haul_loading_depend(loading, rest, NULL))
            .slot;
    if ((rest = after(word, "need:"))) {
        const node *other = haul_loading_need(loading, rest, &node_type);
        if (other && *other->text)
            append(value, other->text, strlen(other->text));
        return other;
    }
    if ((rest = after(word, "bytes:"))) {
        const haul_bytes *bytes = haul_loading_need(loading, rest, &haul_type_bytes);
        if (bytes)
            append(value, (const char *)bytes->data, bytes->size);
        return bytes;
    }
    if ((rest = after(word, "to:")))
        return haul_loading_redirect(loading, rest, NULL);
    if ((rest = after(word, "cost:")))
        return haul_loading_defer(loading, NULL, NULL, strtoul(rest, NULL, 10));
    if (strcmp(word, "fail") == 0)
        return haul_loading_fail(loading, "it was told to fail");
    char setting[8];
    if ((rest = after(word, "set:")))
        word = haul_loading_setting(loading, rest, setting, sizeof setting) ? setting : "unset";
    nodes.at_gate += strcmp(word, "gate") == 0;
    while (strcmp(word, "gate") == 0 && !((probe *)loading->user)->gate_is_open)
        doze();
    append(value, word, strlen(word));
    return true;
}

/* It goes on after a word that is not ready, so that everything is asked for at once. */
static bool run_script(haul_loading *loading, node *value, const char *script) {
    bool ok = true;
    size_t dependencies = 0;
    *value = (node){0};
    for (char word[256]; *(script += strspn(script, " ")); script += strlen(word)) {
        snprintf(word, sizeof word, "%.*s", (int)strcspn(script, " "), script);
        ok = obey(loading, value, word, &dependencies) && ok;
    }
    return ok;
}

static void count_out(void *value) {
    (void)value;
    expect_owner();
    nodes.alive--;
}

static const void *make_node(haul_loading *loading, const char *script) {
    node made;
    nodes.calls++;
    node *value = run_script(loading, &made, script) ? haul_loading_alloc(loading, sizeof *value) : NULL;
    if (!value)
        return NULL;
    *value = made;
    pthread_mutex_lock(&order_lock);
    size_t used = strlen(order);
    snprintf(order + used, sizeof order - used, "%s ", loading->locator);
    pthread_mutex_unlock(&order_lock);
    nodes.made++;
    nodes.alive++;
    return haul_loading_defer(loading, count_out, value, 0) ? value : NULL;
}

static char *copy_bytes(haul_loading *loading, void *(*allocate)(haul_loading *, size_t)) {
    char *text = allocate(loading, loading->bytes.size + 1);
    if (text)
        snprintf(text, loading->bytes.size + 1, "%.*s", (int)loading->bytes.size,
                 loading->bytes.size ? (const char *)loading->bytes.data : "");
    return text;
}

static const void *load_node(haul_loading *loading) {
    const char *script = copy_bytes(loading, haul_loading_scratch);
    return script ? make_node(loading, script) : NULL;
}

static bool declare(haul_loading *loading, document *doc, char *line, size_t index) {
    char *script = line + strcspn(line, " "), *rest;
    if (*script)
        *script++ = 0;
    doc->scripts[index] = script;
    bool is_lazy = *line == '!';
    node *value = is_lazy ? NULL : haul_loading_alloc(loading, sizeof *value);
    const char *name = strtok_r(line + is_lazy, "=", &rest);
    bool ok = (is_lazy || (value && run_script(loading, value, script))) &&
              haul_loading_fragment(loading, name, &node_type, value, index);
    for (const char *alias; ok && (alias = strtok_r(NULL, "=", &rest));)
        ok = haul_loading_alias(loading, alias, name);
    return ok;
}

static const void *load_doc(haul_loading *loading) {
    char *text = copy_bytes(loading, haul_loading_alloc), *rest;
    document *doc = text ? haul_loading_alloc(loading, sizeof *doc) : NULL;
    if (!doc)
        return NULL;
    nodes.parses++;
    doc->own = (node){0};
    size_t index = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!(strchr(line, '=') ? declare(loading, doc, line, index++) : run_script(loading, &doc->own, line)))
            return NULL;
    return doc;
}

static const void *make_fragment(haul_loading *loading) {
    return make_node(loading, ((const document *)loading->input)->scripts[loading->index]);
}

static const void *stage(haul_loading *loading) {
    return loading->input;
}

static const void *upload(haul_loading *loading, const void *staged) {
    expect_owner();
    if (strcmp(((const node *)staged)->text, "huge") == 0)
        return haul_loading_fail(loading, "it does not fit the device");
    for (double until = rig_now_ms() + nodes.upload_us / 1e3; rig_now_ms() < until;) {
    }
    node *value = malloc(sizeof *value);
    require(value);
    *value = *(const node *)staged;
    nodes.uploads++;
    nodes.uploads_alive++;
    return value;
}

static void unload_upload(void *user, const void *value) {
    (void)user;
    expect_owner();
    nodes.uploads_alive--;
    free((void *)value);
}

static bool is_node(void *user, const haul_bytes *bytes) {
    (void)user;
    return bytes->size >= 4 && memcmp(bytes->data, "NODE", 4) == 0;
}

static bool is_doc(void *user, const haul_bytes *bytes) {
    (void)user;
    return bytes->size >= 3 && memcmp(bytes->data, "DOC", 3) == 0;
}

static void expect_nothing_left(void *unused) {
    (void)unused;
    if (!nodes.alive && !nodes.uploads_alive && !nodes.off_owner)
        return;
    print_error("%d nodes and %d uploads were not freed once; %d calls came on the wrong thread\n", nodes.alive,
                nodes.uploads_alive, nodes.off_owner);
    abort();
}

bool node_try_open(rig *r, const char *source, const haul_options *options) {
    static const char *const node_extensions[] = {"node", NULL}, *const doc_extensions[] = {"doc", NULL};
    rig_close(r);
    expect_nothing_left(NULL);
    scratch_defer(r->s, expect_nothing_left, NULL);
    nodes = (node_counts){0};
    owner = pthread_self();
    *order = 0;
    event_count = 0;
    const haul_loader loaders[] = {
        {&node_type, node_extensions, is_node, load_node, .user = &r->probe},
        {&doc_type, doc_extensions, is_doc, load_doc, .user = &r->probe, .make_fragment = make_fragment},
        {&gpu_type, .load = stage, .finish = upload, .unload = unload_upload, .input = &node_type}};
    bool ok = rig_try_open(r, source, options, NULL);
    for (size_t i = 0; ok && i < COUNT_OF(loaders); i++)
        ok = haul_add_loader(r->store, &loaders[i], NULL);
    if (ok)
        forget_events(r);
    return ok;
}

haul_store *node_open(rig *r, const char *source, const haul_options *options) {
    require(node_try_open(r, source, options));
    return r->store;
}

const char *node_order(void) {
    return order;
}

haul_asset load(rig *r, const char *locator) {
    return haul_load(r->store, locator, NULL);
}

haul_asset load_as(rig *r, const char *locator, const haul_type *type) {
    return haul_load(r->store, locator, &(haul_load_options){.type = type});
}

haul_asset load_ready(rig *r, const char *locator) {
    return rig_ready(r, load(r, locator));
}

void put(rig *r, const char *name, const char *text) {
    char locator[128];
    haul_error error;
    snprintf(locator, sizeof locator, "mem://%s", name);
    if (!haul_write(r->store, locator, text, strlen(text), &error))
        fail_msg("haul_write: %s", error.message);
}

void point(rig *r, haul_asset alias, haul_asset target) {
    haul_error error;
    if (!haul_alias_set(r->store, alias, target, &error))
        fail_msg("haul_alias_set: %s", error.message);
}

haul_asset alias_to(rig *r, const char *name, haul_asset target) {
    haul_asset alias = haul_alias(r->store, name);
    point(r, alias, target);
    return alias;
}

static const node *node_of(rig *r, haul_asset asset) {
    const haul_type *type = haul_origin_of(r->store, asset).type;
    return type == &node_type || type == &doc_type || type == &gpu_type ? haul_get(r->store, asset, type) : NULL;
}

const char *text_of(rig *r, haul_asset asset) {
    const haul_bytes *bytes = haul_get(r->store, asset, &haul_type_bytes);
    const node *value = node_of(r, asset);
    return value ? value->text : bytes ? scratch_format(r->s, "%.*s", (int)bytes->size, bytes->data) : "(none)";
}

haul_asset dependency_of(rig *r, haul_asset asset, size_t index) {
    const node *value = node_of(r, asset);
    require(value);
    return value->dependencies[index];
}

const char *target_of(rig *r, haul_asset asset) {
    const char *locator = haul_locator_of(r->store, haul_target(r->store, asset));
    return locator ? locator : "(none)";
}

const char *told(rig *r, haul_asset asset) {
    while (event_count < COUNT_OF(events) && haul_next_event(r->store, &events[event_count]))
        event_count++;
    char *letters = scratch_alloc(r->s, event_count + 1);
    size_t kept = 0, taken = 0;
    for (size_t i = 0; i < event_count; i++)
        if (same_handle(events[i].asset, asset))
            letters[taken++] = "RFMDX"[events[i].kind];
        else
            events[kept++] = events[i];
    event_count = kept;
    return letters;
}

void forget_events(rig *r) {
    for (haul_event event; haul_next_event(r->store, &event);) {
    }
    event_count = 0;
}

/* A load of the lowest priority ends only after what was queued before it. Each round lets one step follow another. */
void drain(rig *r) {
    for (int round = 0; round < 8; round++) {
        haul_asset last = haul_load(r->store, "mem://last.bin", &(haul_load_options){.priority = INT_MIN});
        until_state(r, last, HAUL_FAILED);
        haul_release(r->store, last);
        haul_update(r->store, 0);
    }
}
