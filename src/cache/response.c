#include "cache/response.h"

#include "cache/folder.h"

#include <stdio.h>

haul__hash haul__response_key(const char *locator, const char *own_query) {
    const char *host = strstr(locator, "://");
    const char *path = host ? host + 3 + strcspn(host + 3, "/?") : locator;
    size_t path_length = strcspn(path, "?"), own_length = strlen(own_query);
    const char *query = path + path_length + (path[path_length] == '?');
    if (own_length && strncmp(query, own_query, own_length) == 0 && strchr("&", query[own_length]))
        query += own_length + (query[own_length] == '&');
    char text[HAUL_LOCATOR_MAX];
    (void)snprintf(text, sizeof text, "%.*s?%s", (int)path_length, path, query);
    return haul__hash_of(text, strlen(text));
}

void haul__response_drop(haul__cache *cache, const char *locator, haul__hash key) {
    haul__origin origin = haul__origin_of(locator);
    haul__cache_remove(cache, &origin, (haul__cache_name){key, HAUL__CACHE_RESPONSE});
}
