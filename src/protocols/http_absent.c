/* Takes the place of http.c in a build without libcurl. */
#include "protocols/builtin.h"

#include "base/error.h"

static void refuse(void *user, haul_request *request) {
    (void)user;
    haul_error error;
    haul__error_set(&error, HAUL_ERROR_UNSUPPORTED, "%s needs HTTP; build haul with -DHAUL_WITH_CURL=ON",
                    haul__show(request->locator).text);
    haul_request_finish(request, &error);
}

bool haul__http_protocol(const haul_allocator *allocator, const haul_http_options *options, haul_protocol *protocol,
                         haul_error *error) {
    (void)allocator, (void)options, (void)error;
    *protocol = (haul_protocol){.scheme = "http", .start = refuse};
    return true;
}
