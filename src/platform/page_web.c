#include "platform/page.h"

#include "platform/fetch_web.h"
#include "platform/files.h"
#include "platform/storage.h"

#include <string.h>

static bool note_own(void *found, const char *name, haul__os_kind kind) {
    static const char *const given[] = {"dev", "home", "proc", "tmp"};
    (void)kind;
    for (size_t i = 0; i < sizeof given / sizeof *given; i++)
        if (strcmp(name, given[i]) == 0)
            return true;
    *(bool *)found = true;
    return false;
}

/* The root is always there, so it counts only if the program has put something in it. */
static bool is_own(const char *path, char *real) {
    haul__os_info info;
    if (!haul__os_stat(path, &info, NULL) || !haul__os_real_path(path, real, NULL))
        return false;
    bool found = strcmp(real, "/") != 0;
    return found || (haul__os_list(real, note_own, &found, NULL) && found);
}

const char *haul__os_place_on_page(const char *place, char *url) {
    if (!place || !*place)
        return place;
    const char *mark = strstr(place, "://");
    if ((mark && mark < place + strcspn(place, "/?")) || (HAUL__HAS_FILES && is_own(place, url)))
        return place;
    return haul__web_page_url(place, url, HAUL_LOCATOR_MAX) ? url : place;
}
