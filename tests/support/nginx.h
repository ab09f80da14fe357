/* Real nginx on loopback, as an independent peer, configured by docs/nginx.conf. */
#ifndef TESTS_NGINX_H
#define TESTS_NGINX_H

#include "support/process.h"

typedef struct nginx {
    const char *http_url;  /* HTTP/1.1 */
    const char *https_url; /* HTTP/2 and HTTP/1.1, over TLS */
    const char *ca_file;   /* its self-signed certificate, which is for 127.0.0.1 only */
    bool accepts_put;      /* PUT and DELETE; not every build has them */
    scratch *owner;
    process *child;
} nginx;

typedef struct nginx_traffic {
    size_t requests, http2_requests, connections;
} nginx_traffic;

/* Serves `folder`, which it makes in the scratch, until the scratch goes. `directives` go into its server block, and
 * may be NULL. One for each scratch. */
nginx nginx_start(scratch *s, const char *folder, const char *directives);

/* Stops it, which completes its access log, and sums that up. */
nginx_traffic nginx_stop(const nginx *peer);

#endif
