#include "sources/address.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/files.h"
#include "sources/source.h"

#include <stdio.h>

typedef enum spelling { SPELT, LEADS_OUT, MISSPELT } spelling;

static bool is_scheme(haul_span scheme, const char *name) {
    return scheme.length == strlen(name) && haul__starts_like(scheme.text, name);
}

static bool fail_long(haul_error *error) {
    return haul__fail(error, HAUL_ERROR_LIMIT, "a Locator is past the limit of %d bytes; shorten it",
                      HAUL_LOCATOR_MAX - 1);
}

static bool append(char *out, size_t *used, const char *text, size_t length, haul_error *error) {
    if (length >= HAUL_LOCATOR_MAX - *used)
        return fail_long(error);
    if (length)
        memcpy(out + *used, text, length);
    out[ *used += length] = 0;
    return true;
}

static bool is_plain(haul_span path) {
    unsigned special = 0;
    for (size_t i = 0; i < path.length; i++)
        special |=
            (unsigned)(path.text[i] == '%') | (unsigned)(path.text[i] == '\\') | ((unsigned char)path.text[i] & 0x80U);
    return !special;
}

static size_t separator_at(const char *at, const char *end) {
    return *at == '/' || *at == '\\' ? 1 : end - at >= 3 && haul__starts_like(at, "%2f") ? 3 : 0;
}

/* Decodes each part and spells it afresh. A server may read %2F or %5C as a separator, so ".." never stands by one. */
static spelling respell(haul_span path, char *out, size_t *used, haul_error *error) {
    const char *end = path.text + path.length;
    size_t before = 0;
    for (const char *part = path.text; part < end;) {
        char name[HAUL_LOCATOR_MAX];
        size_t length = 0, after = 0;
        while (part + length < end && !(after = separator_at(part + length, end)))
            length++;
        if (!haul_locator_unescape((haul_span){part, length}, name, sizeof name, error))
            return MISSPELT;
        if (strstr(name, "..\\") || strstr(name, "\\..") || (strcmp(name, "..") == 0 && (before == 3 || after == 3)))
            return LEADS_OUT;
        if (!haul_locator_escape((haul_span){name, strlen(name)}, out + *used, HAUL_LOCATOR_MAX - *used, error))
            return MISSPELT;
        *used += strlen(out + *used);
        if (!append(out, used, after == 1 ? "/" : part + length, after, error))
            return MISSPELT;
        part += length + after;
        before = after;
    }
    return SPELT;
}

/* Appends the one spelling of `path`, which never climbs above where it starts. */
static spelling spell_path(haul_span path, char *out, size_t *used, haul_error *error) {
    size_t start = *used;
    spelling result = !is_plain(path)                                    ? respell(path, out, used, error)
                      : append(out, used, path.text, path.length, error) ? SPELT
                                                                         : MISSPELT;
    if (result != SPELT)
        return result;
    if (!haul__name_tidy(out + start))
        return LEADS_OUT;
    *used = start + strlen(out + start);
    return SPELT;
}

static spelling spell_absolute(haul_span scheme, haul_span path, char *out, haul_error *error) {
    size_t used = 0;
    bool has_host = is_scheme(scheme, "http") || is_scheme(scheme, "https");
    if (!append(out, &used, scheme.text, scheme.length, error) ||
        !append(out, &used, ":///", is_scheme(scheme, "file") ? 4 : 3, error))
        return MISSPELT;
    for (size_t i = 0; i < scheme.length; i++)
        out[i] = haul__lower(out[i]);
    size_t host = 0;
    while (has_host && host < path.length && path.text[host] != '/' && path.text[host] != '\\')
        host++;
    if (has_host && !host && path.length)
        return haul__error_set(error, HAUL_ERROR_LOCATOR, "a URL has no host; write it as %shost/path", out), MISSPELT;
    if (host && (!append(out, &used, path.text, host, error) || !append(out, &used, "/", 1, error)))
        return MISSPELT;
    for (size_t i = 0; i < host && out[used - 2 - i] != '@'; i++)
        out[used - 2 - i] = haul__lower(out[used - 2 - i]);
    size_t start = used;
    spelling result = spell_path((haul_span){path.text + host, path.length - host}, out, &used, error);
    if (host && used == start)
        out[used - 1] = 0;
    return result;
}

static bool fail_outside(const char *locator, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_NOT_ALLOWED,
                      "%s is outside the store's tree; add its folder or host to `allow` (--allow) if it is safe",
                      haul__show(locator).text);
}

haul__source *haul__source_named(const haul__sources *sources, const char *scheme, size_t length) {
    haul__source *source = sources->named;
    while (source &&
           (source->is_void || strncmp(source->prefix + HAUL__MIN(length, strlen(source->prefix)), "://", 3) != 0 ||
            !haul__starts_like(scheme, source->scheme)))
        source = source->next;
    return source;
}

/* The longest one, which says the most about the host. */
static const char *allowing_prefix(const haul__sources *sources, const char *locator) {
    char prefix[HAUL_LOCATOR_MAX];
    size_t length = sources->allowed.count ? (size_t)snprintf(prefix, sizeof prefix, "%s", locator) : 0;
    for (size_t end = HAUL__MIN(length, sizeof prefix - 1); end; end--) {
        if (end != length && locator[end] != '/' && locator[end - 1] != '/')
            continue;
        prefix[end] = 0;
        const haul__named *found = haul__named_find(&sources->allowed, prefix);
        if (found)
            return found->name;
    }
    return NULL;
}

bool haul__may_reach(const haul__ports *ports, const char *locator, bool to_write) {
    const haul__sources *sources = HAUL__CONTAINER(ports, haul__sources, ports);
    if (allowing_prefix(sources, locator) ||
        (!to_write && sources->local && haul__name_below(locator, sources->local->root)))
        return true;
    for (const haul__source *source = sources->named; source; source = source->next)
        if (!source->is_root && !source->is_void && (source->is_writable || !to_write) &&
            haul__name_below(locator, source->root))
            return true;
    return false;
}

static bool begin_key(haul__address *address, haul__source *source, haul_error *error) {
    address->source = source;
    address->length = 0;
    bool ok = append(address->key, &address->length, source->prefix, strlen(source->prefix), error);
    address->path_at = address->length;
    return ok;
}

/* `climbs`: it was relative and left its Source, so only `allow` can let it pass. */
static bool place_absolute(const haul__sources *sources, const char *absolute, bool climbs, const char *locator,
                           haul__address *address, haul_error *error) {
    haul__source *local = sources->local;
    const char *prefix = allowing_prefix(sources, absolute), *path = NULL;
    bool is_memory = strncmp(absolute, "mem://", 6) == 0;
    if (local && !local->archive && !(path = haul__name_below(absolute, local->root)))
        path = haul__name_below(absolute, local->typed_root);
    if (!prefix && !is_memory && (climbs || !path))
        return fail_outside(locator, error);
    haul__source *source = path ? local : haul__source_named(sources, absolute, strcspn(absolute, ":"));
    address->is_writable = prefix || is_memory;
    address->named_host = path || (prefix && strlen(prefix) > strlen(source->prefix));
    path = path ? path : absolute + strlen(source->prefix);
    return begin_key(address, source, error) && append(address->key, &address->length, path, strlen(path), error);
}

static bool place_relative(const haul__sources *sources, haul__source *source, haul_span path, const char *locator,
                           haul__address *address, haul_error *error) {
    address->named_host = true;
    address->is_writable = source->is_writable;
    spelling result =
        begin_key(address, source, error) ? spell_path(path, address->key, &address->length, error) : MISSPELT;
    if (result != LEADS_OUT)
        return result == SPELT;
    char joined[HAUL_LOCATOR_MAX], absolute[HAUL_LOCATOR_MAX];
    haul_locator parts;
    if (source != sources->local || source->archive ||
        (size_t)snprintf(joined, sizeof joined, "%s/%.*s", source->root, (int)path.length, path.text) >=
            sizeof joined ||
        !haul_locator_parse(joined, &parts, NULL) || spell_absolute(parts.scheme, parts.path, absolute, NULL) != SPELT)
        return fail_outside(locator, error);
    return place_absolute(sources, absolute, true, locator, address, error);
}

static bool place(const haul__sources *sources, haul__source *base, const haul_locator *parts, const char *locator,
                  haul__address *address, haul_error *error) {
    haul_span scheme = parts->scheme, path = parts->path;
    if (!scheme.length)
        return place_relative(sources, base, path, locator, address, error);
    if (is_scheme(scheme, "file") && (!path.length || (path.text[0] != '/' && path.text[0] != '\\'))) {
        if (strcmp(base->port->scheme, "file") != 0)
            return haul__fail(error, HAUL_ERROR_LOCATOR,
                              "%s is relative to a folder on disk, but the Source is not one; leave out file://",
                              haul__show(locator).text);
        return place_relative(sources, base, path, locator, address, error);
    }
    haul__source *named = haul__source_named(sources, scheme.text, scheme.length);
    if (!named)
        return haul__fail(
            error, HAUL_ERROR_UNSUPPORTED,
            "%s has a scheme that nothing serves; use file, http, https, mem or stdio, or bind it with haul_bind",
            haul__show(locator).text);
    if (!named->is_root)
        return place_relative(sources, named, path, locator, address, error);
    char absolute[HAUL_LOCATOR_MAX];
    spelling result = spell_absolute(scheme, path, absolute, error);
    return result == SPELT ? place_absolute(sources, absolute, false, locator, address, error)
                           : result == LEADS_OUT && fail_outside(locator, error);
}

static bool append_fragment(haul__address *address, haul_span fragment, haul_error *error) {
    char name[HAUL_LOCATOR_MAX];
    if (!append(address->key, &address->length, "#", 1, error) ||
        !haul_locator_unescape(fragment, name, sizeof name, error) ||
        !haul_locator_escape((haul_span){name, strlen(name)}, address->key + address->length,
                             sizeof address->key - address->length, error))
        return false;
    address->length += strlen(address->key + address->length);
    return true;
}

static bool place_id(const haul__sources *sources, const haul_locator *parts, const char *locator,
                     haul__address *address, haul_error *error) {
    if (strspn(parts->path.text, "/") < parts->path.length || parts->instructor.length || !parts->fragment.length)
        return haul__fail(error, HAUL_ERROR_LOCATOR, "%s names no id; write it as " HAUL__ID_PREFIX "id",
                          haul__show(locator).text);
    address->source = sources->local;
    address->is_id = address->named_host = true;
    address->is_writable = false;
    address->length = 0;
    address->path_at = strlen(HAUL__ID_PREFIX);
    bool ok = append(address->key, &address->length, HAUL__ID_PREFIX, address->path_at - 1, error) &&
              append_fragment(address, parts->fragment, error);
    address->path_end = address->fragment_at = address->length;
    return ok;
}

enum { BLOCK = sizeof(uint64_t) };

static const uint64_t each_byte = UINT64_C(0x0101010101010101);

/* Some byte's top bit is set if, and only if, a byte of the ASCII `word` is `c`. */
static uint64_t marks_of(uint64_t word, char c) {
    return (word ^ each_byte * (uint8_t)c) - each_byte;
}

/* Looks at eight bytes at once, and at the one after them: for what is not printable ASCII, syntax, "//" and "/.". */
static bool is_unusual(const char *block) {
    uint64_t word, next;
    memcpy(&word, block, sizeof word);
    memcpy(&next, block + 1, sizeof next);
    uint64_t after_slash = (word ^ each_byte * '/') | ((next | each_byte) ^ each_byte * '/');
    return (word | (word + each_byte) | (word - each_byte * ' ') | marks_of(word, '#') | marks_of(word, '?') |
            marks_of(word, '%') | marks_of(word, '\\') | marks_of(after_slash, 0)) &
           each_byte << 7;
}

/* Nearly every Locator is a plain relative name that is spelt right already. Short ones are cheap either way. */
static bool take_plain_name(haul__source *base, const char *locator, haul__address *address) {
    size_t length = strlen(locator);
    if (*base->prefix || length < BLOCK || length >= sizeof address->key || *locator == '.' || *locator == '/' ||
        locator[length - 1] == '/')
        return false;
    for (size_t at = 0; at < length; at += BLOCK)
        if (is_unusual(locator + HAUL__MIN(at, length - BLOCK)))
            return false;
    memcpy(address->key, locator, length + 1);
    address->source = base;
    address->named_host = true;
    address->is_writable = base->is_writable;
    address->path_at = 0;
    address->path_end = address->fragment_at = address->length = length;
    return true;
}

bool haul__address_resolve(const haul__sources *sources, haul__source *base, const char *locator,
                           haul__address *address, haul_error *error) {
    haul_locator parts;
    if (!locator)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "the Locator is NULL; pass a name");
    address->is_id = false;
    if (take_plain_name(base, locator, address))
        return true;
    if (!haul_locator_parse(locator, &parts, error))
        return false;
    if (is_scheme(parts.scheme, "asset"))
        return place_id(sources, &parts, locator, address, error);
    if (!place(sources, base, &parts, locator, address, error))
        return false;
    address->path_end = address->length;
    if (parts.instructor.length &&
        !append(address->key, &address->length, parts.instructor.text - 1, parts.instructor.length + 1, error))
        return false;
    address->fragment_at = address->length;
    return !parts.fragment.length || append_fragment(address, parts.fragment, error);
}

bool haul__address_of_name(haul__source *source, const char *name, haul__address *address, haul_error *error) {
    if (!begin_key(address, source, error) ||
        !haul_locator_escape((haul_span){name, strlen(name)}, address->key + address->path_at,
                             sizeof address->key - address->path_at, error))
        return false;
    address->path_end = address->fragment_at = address->length = strlen(address->key);
    address->named_host = true;
    address->is_writable = address->is_id = false;
    return true;
}

size_t haul__address_name(const haul__address *address, char *name) {
    haul_span path = {address->key + address->path_at, address->path_end - address->path_at};
    memcpy(name, path.text, path.length);
    name[path.length] = 0;
    if (!memchr(name, '%', path.length))
        return path.length;
    if (strstr(name, "%2F") || strstr(name, "%2f") || !haul_locator_unescape(path, name, path.length + 1, NULL))
        name[0] = 0;
    return strlen(name);
}

bool haul__source_locator(const haul__source *source, haul_span path, char *out, haul_error *error) {
    const char *mark = memchr(path.text, '?', path.length);
    size_t used = 0, name_length = mark ? (size_t)(mark - path.text) : path.length;
    bool ok = append(out, &used, source->root, strlen(source->root), error);
    ok = ok && (!name_length || out[used - 1] == '/' || append(out, &used, "/", 1, error)) &&
         append(out, &used, path.text, name_length, error);
    if (*source->query)
        ok = ok && append(out, &used, "?", 1, error) && append(out, &used, source->query, strlen(source->query), error);
    if (mark)
        ok = ok && append(out, &used, *source->query ? "&" : "?", 1, error) &&
             append(out, &used, mark + 1, path.length - name_length - 1, error);
    return ok;
}

void haul__source_use_cache(const haul__source *source, haul__transfer *transfer) {
    transfer->uses_cache = HAUL__HAS_FILES && transfer->ports->cache && transfer->port->protocol.remote;
    transfer->revalidates = source->sources->watcher != NULL;
    transfer->changes_between_runs = source->is_immutable;
    if (HAUL__HAS_FILES && transfer->uses_cache)
        transfer->cache_key = haul__response_key(transfer->locator, source->query);
}

void haul__source_drop_cached(const haul__source *source, const char *locator) {
    if (HAUL__HAS_FILES && source->sources->ports.cache)
        haul__response_drop(source->sources->ports.cache, locator, haul__response_key(locator, source->query));
}

static bool parse_path(const char *path, haul__location *location, haul_error *error) {
    char real[HAUL_LOCATOR_MAX];
    haul_locator parts;
    location->scheme = (haul_span){"file", 4};
    if (!HAUL__HAS_FILES)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED, "%s " HAUL__NEEDS_FILES, haul__show(path).text);
    if (!haul__os_real_path(path, real, error) ||
        !haul_locator_from_path(real, HAUL_PATH_NATIVE, location->real, HAUL_LOCATOR_MAX, error))
        return false;
    /* The typed spelling counts only if it is the same place: after a link, ".." is not what it seems. */
    if (strstr(path, "..") || !haul_locator_from_path(path, HAUL_PATH_NATIVE, real, sizeof real, NULL) ||
        !haul_locator_parse(real, &parts, NULL) || !parts.scheme.length ||
        spell_absolute(parts.scheme, parts.path, location->typed, NULL) != SPELT)
        memcpy(location->typed, location->real, strlen(location->real) + 1);
    return true;
}

bool haul__location_parse(const char *text, haul__location *location, haul_error *error) {
    haul_locator parts;
    if (!text || !*text)
        return haul__fail(error, HAUL_ERROR_ARGUMENT,
                          "no place is named; pass a path or URL, or \".\" for the working folder");
    location->query = (haul_span){"", 0};
    size_t first = strcspn(text, "/");
    if (!first || text[first - 1] != ':' || strncmp(text + first, "//", 2) != 0)
        return parse_path(text, location, error);
    if (!haul_locator_parse(text, &parts, error))
        return false;
    if (parts.fragment.length)
        return haul__fail(error, HAUL_ERROR_LOCATOR,
                          "%s has a fragment, which a folder or archive cannot; write a \"#\" in a name as %%23",
                          haul__show(text).text);
    if (is_scheme(parts.scheme, "file")) {
        char path[HAUL_LOCATOR_MAX];
        return haul_locator_to_path(parts.path.length ? text : "file:///", HAUL_PATH_NATIVE, path, sizeof path,
                                    error) &&
               parse_path(path, location, error);
    }
    location->scheme = parts.scheme;
    location->query = parts.instructor.length ? parts.instructor : location->query;
    spelling result = spell_absolute(parts.scheme, parts.path, location->real, error);
    if (result != SPELT)
        return result == LEADS_OUT && haul__fail(error, HAUL_ERROR_LOCATOR,
                                                 "%s climbs above its root; remove the \"..\"", haul__show(text).text);
    memcpy(location->typed, location->real, strlen(location->real) + 1);
    return true;
}

bool haul__fail_fragment(const char *locator, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_LOCATOR,
                      "%s names a Fragment, which has no bytes of its own; leave out the \"#\", or write it as %%23 if "
                      "it is part of the name",
                      haul__show(locator).text);
}
