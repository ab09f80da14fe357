/* In a browser, a path that names nothing in the program's own files is relative to the page. */
#ifndef HAUL_PLATFORM_PAGE_H
#define HAUL_PLATFORM_PAGE_H

/* Returns `url`, of HAUL_LOCATOR_MAX bytes, with that place in it, or else `place`, which may be a Locator or NULL. */
#ifdef __EMSCRIPTEN__
const char *haul__os_place_on_page(const char *place, char *url);
#else
#define haul__os_place_on_page(place, url) ((void)(url), (place))
#endif

#endif
