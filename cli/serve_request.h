/* Answers one request of `haul serve`. civetweb only parses requests and keeps connections: it is given no folder, so
 * none of its own features, such as scripts and uploads, can be reached. */
#ifndef HAUL_CLI_SERVE_REQUEST_H
#define HAUL_CLI_SERVE_REQUEST_H

#include "serve_changes.h"
#include "serve_link.h"
#include "string_list.h"

#include <civetweb.h>

typedef struct served_site {
    const char *folder;
    string_list host_names; /* beside localhost */
    const char *origin;     /* whose pages may read the files, or NULL */
    slow_link link;
    change_log changes;
} served_site;

/* civetweb's begin_request, for a context whose user data is a served_site. Returns the status. */
int answer_request(struct mg_connection *connection);

/* civetweb's http_error, for what it cannot parse. `message` may quote a query, so it is not shown. */
int answer_malformed(struct mg_connection *connection, int status, const char *message);

#endif
