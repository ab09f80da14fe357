#include "sources/sources.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "protocols/builtin.h"
#include "sources/address.h"
#include "sources/bundle.h"
#include "sources/mounts.h"
#include "sources/results.h"
#include "sources/stream.h"
#include "sources/sync.h"
#include "sources/watcher.h"

#include <stdio.h>

enum { BUILT_IN_PORTS = 5 };

/* Gives "scheme://" in lower case. */
static bool spell_scheme(const char *scheme, char *prefix, size_t capacity, haul_error *error) {
    char typed[HAUL_LOCATOR_MAX];
    haul_locator parts;
    (void)snprintf(typed, sizeof typed, "%s://", scheme ? scheme : "");
    if (scheme && haul_locator_parse(typed, &parts, NULL) && parts.scheme.length == strlen(scheme) &&
        haul_locator_normalize(typed, prefix, capacity, NULL))
        return true;
    return haul__fail(error, HAUL_ERROR_ARGUMENT,
                      "\"%s\" is no scheme; use a letter and then up to 27 letters, digits, \"+\", \".\" or \"-\"",
                      scheme ? scheme : "");
}

static bool add_port(haul__sources *sources, const haul_protocol *protocol, haul_error *error) {
    haul__port *port = &sources->ports.ports[sources->ports.count++];
    char prefix[sizeof port->scheme];
    port->protocol = *protocol;
    if (!spell_scheme(protocol->scheme, prefix, sizeof prefix, error))
        return false;
    if (!protocol->start)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "the Protocol for %s has no `start`; give it one", prefix);
    memcpy(port->scheme, prefix, strlen(protocol->scheme));
    return true;
}

static bool add_ports(haul__sources *sources, const haul_options *options, haul_error *error) {
    const haul_allocator *allocator = sources->allocator;
    haul_protocol file, mem, stdio, http;
    if ((HAUL__HAS_FILES && (!haul__file_protocol(allocator, &file, error) || !add_port(sources, &file, error))) ||
        !haul__mem_protocol(allocator, &mem, error) || !add_port(sources, &mem, error) ||
        (HAUL__HAS_FILES && (!haul__stdio_protocol(allocator, &stdio, error) || !add_port(sources, &stdio, error))) ||
        !haul__http_protocol(allocator, &options->http, &http, error) || !add_port(sources, &http, error))
        return false;
    sources->mem = mem.user;
    http.scheme = "https";
    http.close = NULL;
    return add_port(sources, &http, error);
}

/* The program's Protocols are closed whatever happens, as haul_open promises. */
static bool open_ports(haul__sources *sources, const haul_options *options, haul_error *error) {
    haul__ports *ports = &sources->ports;
    ports->ports = haul__arena_alloc(sources->allocator, &sources->arena,
                                     (BUILT_IN_PORTS + options->protocol_count) * sizeof(haul__port));
    bool ok = ports->ports ? add_ports(sources, options, error) : haul__fail_memory(error);
    for (size_t i = 0; i < options->protocol_count; i++) {
        const haul_protocol *protocol = &options->protocols[i];
        if (ok)
            ok = add_port(sources, protocol, error);
        else if (protocol->close)
            protocol->close(protocol->user);
    }
    for (size_t i = 0; ok && i < ports->count; i++)
        ok = haul__source_add_root(sources, &ports->ports[i]) || haul__fail_memory(error);
    haul__ports_attach_pump(ports);
    return ok;
}

static bool allow(haul__sources *sources, const char *const *prefixes, haul_error *error) {
    for (; prefixes && *prefixes; prefixes++) {
        haul__location location;
        if (!haul__location_parse(*prefixes, &location, error))
            return haul__error_prefix(error, "allow"), false;
        if (!haul__names_add(sources->allocator, &sources->arena, &sources->allowed, location.typed) ||
            !haul__names_add(sources->allocator, &sources->arena, &sources->allowed, location.real))
            return haul__fail_memory(error);
    }
    return true;
}

static void warn_for_ports(haul__ports *ports, const char *message) {
    haul__warn(HAUL__CONTAINER(ports, haul__sources, ports), message);
}

static bool open_cache(haul__sources *sources, const haul_options *options, haul_error *error) {
    if (!options->cache_dir || !*options->cache_dir)
        return true;
    if (!HAUL__HAS_FILES)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED, "cache_dir " HAUL__NEEDS_FILES);
    sources->ports.cache = haul__cache_open(sources->allocator, options->cache_dir, options->cache_size, error);
    return sources->ports.cache != NULL;
}

bool haul__sources_open(haul__sources *sources, haul__scheduler *scheduler, const char *local,
                        const haul_options *options, haul_error *error) {
    sources->ports = (haul__ports){.scheduler = scheduler,
                                   .retries = options->retries,
                                   .retry_delay_ms = options->retry_delay_ms,
                                   .max_size = options->max_size,
                                   .may_reach = haul__may_reach,
                                   .warn = warn_for_ports};
    sources->scheduler = scheduler;
    sources->allocator = &scheduler->allocator;
    sources->fetches =
        (haul__pool){.allocator = sources->allocator, .is_off = options->allocator.alloc || HAUL__CHECKS_MEMORY};
    /* Each worker may have one more file open. */
    sources->idle_file_limit = (size_t)options->max_open_files / 2;
    sources->block_budget = options->bundle_memory;
    sources->on_warning = options->on_warning;
    sources->use_bundle = options->use_bundle;
    sources->user = options->user;
    if (!open_ports(sources, options, error) || !open_cache(sources, options, error) ||
        !allow(sources, options->allow, error) || !haul__sources_prefer(sources, options->preferences, error) ||
        (options->watch && !haul__watcher_open(sources, error)))
        return false;
    for (size_t i = 0; i < options->memory_count; i++)
        if (!haul__sources_add_memory(sources, &options->memory[i], error))
            return false;
    sources->local =
        haul__source_create(sources, "", local, &(haul_bind_options){.immutable = options->immutable}, error);
    if (!sources->local)
        return false;
    sources->local->layer = HAUL__LOCAL_LAYER;
    return haul__source_open(sources->local, error);
}

void haul__sources_abandon(haul__sources *sources) {
    while (sources->streams.first)
        haul__stream_free(HAUL__CONTAINER(sources->streams.first, haul_stream, link));
    for (haul__link *link = sources->syncs.first; link; link = link->next)
        haul__sync_release(HAUL__CONTAINER(link, haul_sync, link));
}

void haul__sources_close(haul__sources *sources) {
    haul__watcher_close(sources);
    haul__mounts_close(sources);
    haul__buffer_free(sources->allocator, &sources->preferences);
    haul__bundles_close(sources);
    haul__results_drop(sources, true);
    if (sources->local)
        haul__source_close(sources->local);
    for (haul__source *source = sources->named; source; source = source->next)
        haul__source_close(source);
    for (size_t i = 0; i < HAUL__COUNT(sources->decoders, haul__decoder); i++)
        haul__decoder_free(sources->allocator, &HAUL__ITEMS(sources->decoders, haul__decoder)[i]);
    haul__buffer_free(sources->allocator, &sources->decoders);
    for (size_t i = 0; i < HAUL__CACHED_FRAMES; i++)
        haul_bytes_release(&sources->frames[i].bytes);
    haul_bytes_release(&sources->window.bytes);
    haul__warnings_flush(sources);
    haul__unlock(sources->scheduler);
    for (size_t i = 0; i < sources->ports.count; i++) {
        const haul_protocol *protocol = &sources->ports.ports[i].protocol;
        if (protocol->close)
            protocol->close(protocol->user);
    }
    if (HAUL__HAS_FILES)
        haul__cache_close(sources->ports.cache);
    haul__lock(sources->scheduler);
    haul__map_free(sources->allocator, &sources->allowed);
    haul__pool_free(&sources->fetches);
    haul__arena_free(sources->allocator, &sources->arena);
}

bool haul__sources_bind(haul__sources *sources, const char *scheme, const char *location,
                        const haul_bind_options *options, haul_error *error) {
    char prefix[sizeof sources->ports.ports->scheme];
    if (!spell_scheme(scheme, prefix, sizeof prefix, error))
        return false;
    haul__source *source = haul__source_create(sources, prefix, location, options, error);
    if (!source)
        return false;
    if (strcmp(prefix, "asset://") == 0 || haul__source_named(sources, scheme, strlen(scheme)))
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "%s is taken; bind another scheme", prefix);
    /* It joins the list first, since its own files must be within reach while it opens. */
    source->next = sources->named;
    sources->named = source;
    bool ok = haul__source_open(source, error);
    source->is_void = !ok;
    return ok;
}

bool haul__sources_add_memory(haul__sources *sources, const haul_memory *memory, haul_error *error) {
    char name[HAUL_LOCATOR_MAX];
    if (!memory || !memory->name || (!memory->data && memory->size) ||
        (size_t)snprintf(name, sizeof name, "%s", memory->name) >= sizeof name || !haul__name_tidy(name) || !*name)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "memory needs its data, and a name such as \"game.tar\"");
    haul_bytes bytes;
    bool ok = memory->size && haul__is_aligned(memory->data)
                  ? haul__bytes_wrap(sources->allocator, memory->data, memory->size, NULL, &bytes)
                  : haul__bytes_copy(sources->allocator, memory->data, memory->size, &bytes);
    return ok ? haul__mem_put(sources->mem, name, bytes, error) : haul__fail_memory(error);
}

static void report_variants(haul__source *source, const char *before) {
    const haul__map *aliases = &source->edition->catalog.aliases;
    const char *now = (char *)source->sources->preferences.data;
    for (haul__map_node *node = NULL; (node = haul__map_walk(aliases, node));)
        if (haul__catalog_target((haul__catalog_name *)node, before) !=
            haul__catalog_target((haul__catalog_name *)node, now))
            haul__source_report_change(source, ((haul__named *)node)->name);
    if (*now)
        haul__source_want_catalog(source);
}

bool haul__sources_prefer(haul__sources *sources, const char *const *preferences, haul_error *error) {
    haul__buffer texts = {0}, before = sources->preferences;
    bool ok = true;
    for (; ok && preferences && *preferences; preferences++)
        ok = !**preferences || haul__buffer_append(sources->allocator, &texts, *preferences, strlen(*preferences) + 1);
    if (!ok || !haul__buffer_append(sources->allocator, &texts, "", 1)) {
        haul__buffer_free(sources->allocator, &texts);
        return haul__fail_memory(error);
    }
    sources->preferences = texts;
    if (sources->local)
        report_variants(sources->local, (char *)before.data);
    for (haul__source *source = sources->named; sources->local && source; source = source->next)
        if (!source->is_void)
            report_variants(source, (char *)before.data);
    haul__buffer_free(sources->allocator, &before);
    return true;
}

void haul__warn(haul__sources *sources, const char *message) {
    if (sources->on_warning)
        haul__buffer_append(sources->allocator, &sources->warnings, message, strlen(message) + 1);
}

void haul__warnings_flush(haul__sources *sources) {
    haul__buffer warnings = sources->warnings;
    if (!warnings.data)
        return;
    sources->warnings = (haul__buffer){0};
    haul__unlock(sources->scheduler);
    for (size_t at = 0; at < warnings.size; at += strlen((char *)warnings.data + at) + 1)
        sources->on_warning(sources->user, (char *)warnings.data + at);
    haul__buffer_free(sources->allocator, &warnings);
    haul__lock(sources->scheduler);
}
