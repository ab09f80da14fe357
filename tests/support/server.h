/* An HTTP/1.1 server on loopback, inside the test's process, that serves a folder and misbehaves on request. */
#ifndef TESTS_SERVER_H
#define TESTS_SERVER_H

#include "support/scratch.h"

typedef struct server server;

typedef enum body_end {
    BODY_WHOLE,
    BODY_CLOSED, /* a clean end of the connection after `at` bytes */
    BODY_RESET
} body_end;

typedef enum body_framing {
    FRAMED_BY_LENGTH,
    FRAMED_BY_CHUNKS,
    FRAMED_BY_CLOSE /* no length, so an early end looks like the real one */
} body_framing;

/* How to answer one request. Zero is the right answer. Pointers are borrowed until the server stops. */
typedef struct reply {
    blob body;          /* in place of the file's bytes */
    const char *header; /* one more, such as "Retry-After: 1", "Location: ..." or "Content-Encoding: gzip" */
    int status;         /* in place of the file's 200; the request is not carried out */
    bool web_page;      /* an HTML page in place of the file's bytes */
    bool ignore_range;
    bool silent;  /* send nothing until server_release */
    bool forever; /* answer every later request like this too */

    size_t trickle; /* send this many bytes, every `trickle_ms` */
    int trickle_ms;
    body_framing framing;
    size_t at; /* where in the body `hold` and `end` happen */
    body_end end;
    bool hold;              /* pause until server_release */
    bool ignore_conditions; /* If-Range, If-None-Match and If-Modified-Since */
    bool hides_size;        /* a range says "*" for the size of the whole */

    size_t cut_every; /* a connection closes once it has carried this many bytes of bodies, in this reply or before */
    const char *tag;  /* the ETag, with its quotes, in place of one made from the content; "" for none */
    const char *modified; /* a Last-Modified date, which conditions may then name */
    size_t longest_range; /* send no more of a range than this */
} reply;

typedef struct request {
    const char *method;
    const char *target;  /* as it arrived, with the query */
    const char *path;    /* decoded, with no query and no leading "/" */
    const char *headers; /* "Name: value\r\n" for each */
    uint64_t time_ms;    /* by clock_ms */
} request;

typedef struct server_counts {
    size_t requests, refused;
    size_t opened, closed, most_open; /* connections */
    size_t holding;                   /* replies that wait for server_release now */
    size_t body_bytes;                /* sent, or about to be */
} server_counts;

/* Serves `folder`, which it makes in the scratch, with GET, HEAD, PUT and DELETE, single ranges, ETags and conditions.
 * Each request sees the file as it is then. It stops when the scratch goes. */
server *server_start(scratch *s, const char *folder);

/* "http://127.0.0.1:PORT" */
const char *server_url(const server *web);

/* Successive requests whose path matches the shell pattern get these replies, and later ones the right answer.
 * The newest script that matches and is not used up applies. */
#define server_script(web, pattern, ...) \
    server_add_script(web, pattern, (const reply[]){__VA_ARGS__}, sizeof((const reply[]){__VA_ARGS__}) / sizeof(reply))
void server_add_script(server *web, const char *pattern, const reply *replies, size_t count);
void server_clear_scripts(server *web);

/* The reply for paths that have no file, in place of 404. */
void server_set_unknown(server *web, reply answer);

/* Lets every held or silent reply go on, now and from now on. */
void server_release(server *web);

/* While it is down, every connection is closed with no answer, and requests are counted as `refused` only. */
void server_set_down(server *web, bool is_down);

server_counts server_count(server *web);

/* The requests so far whose path matches the shell pattern, and one of them, which must exist. */
size_t server_requests(server *web, const char *pattern);
request server_request(server *web, const char *pattern, size_t index);

/* A steady clock. */
uint64_t clock_ms(void);

#endif
