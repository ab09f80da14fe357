/* A Protocol reaches one kind of External. The built-in ones use this same interface.
 *
 * haul hands a request to `start`. The Protocol answers with haul_request_* calls, from any thread but one at a time,
 * and ends it exactly once: inside `start` if it may block, or later. haul does the queueing, retrying and checking. */
#ifndef HAUL_PROTOCOL_H
#define HAUL_PROTOCOL_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum haul_operation {
    HAUL_OPERATION_READ,  /* describe (optional), then send */
    HAUL_OPERATION_STAT,  /* describe */
    HAUL_OPERATION_LIST,  /* list each file below the folder; for a file, list "" */
    HAUL_OPERATION_WRITE, /* replace the External with `data`, atomically if it can */
    HAUL_OPERATION_REMOVE
} haul_operation;

/** Borrowed until the request is ended. */
typedef struct haul_request {
    haul_operation operation;
    const char *locator; /* absolute, with "." and ".." resolved, spelt as haul_locator_escape does; no fragment */
    uint64_t offset;     /* reading: earlier bytes are not needed. A Protocol may ignore this */
    const void *data;    /* writing */
    size_t size;
    bool immutable;  /* the External never changes */
    bool scattered;  /* opening: only a few small parts will be read */
    bool named_host; /* the program itself named this host, so its credentials may go there */

    /* Reading. A Protocol may ignore these too. */
    uint64_t length;           /* only this many bytes from `offset` are needed, which may be past the end; 0 is all */
    const char *range_version; /* if the External is not of this version, send all of it; or NULL */
    const char *known_version; /* if it is of this version, send nothing and describe it as `not_modified`; or NULL */

    bool urgent; /* it has one of the Protocol's `urgent_places` */
} haul_request;

#define HAUL_VERSION_MAX 96

typedef struct haul_description {
    uint64_t size;   /* of the whole External, or HAUL_SIZE_UNKNOWN */
    uint64_t offset; /* of the first byte that will be sent: 0, or the request's */
    bool is_folder;
    char version[HAUL_VERSION_MAX]; /* any text that changes when the content does, or empty */

    uint64_t length;   /* how many bytes will be sent, if a range will; 0 for all from `offset` on */
    bool has_ranges;   /* further requests can have any part of it */
    bool is_weak;      /* two answers of this version may differ in their bytes, so they are never joined */
    bool not_modified; /* it is of the request's `known_version`; of the rest, only what follows counts */

    /* For the cache. With zeros, a copy is kept, and checked against the version before each use. */
    uint32_t fresh_seconds; /* how long a copy may be used without asking */
    bool is_immutable;      /* for that long, not even a reload asks */
    bool must_revalidate;   /* after that, it may not be used offline either */
    bool no_store;
} haul_description;

/** An External that is open for reading at any offset. */
typedef struct haul_file {
    haul_description description;
    haul_bytes bytes; /* all of it, if it lies in memory; haul takes this reference, and `handle` is not used */
    void *handle;
} haul_file;

struct haul_protocol {
    const char *scheme; /* in lower case */
    void *user;
    bool remote; /* answers may be slow, so haul_open does not wait for them */

    /* Thread: a worker, or a thread inside a blocking call; several calls may run at once. */
    void (*start)(void *user, haul_request *request);

    /* The rest is optional. */

    /* How many requests may be in flight now; the others wait by priority. It must not call into haul. */
    int (*capacity)(void *user);

    /* Moves requests on, waiting up to `wait_ms` if none can move. It is called while any is in flight, from one
     * thread at a time. */
    void (*poll)(void *user, uint32_t wait_ms);

    /* Makes the current or next `poll` return soon; also called after a request was cancelled.
     * Thread: any. It must not call into haul. */
    void (*wake)(void *user);

    /* Random access, so that an archive need not be streamed. `request` only names the External, and is not ended.
     * `read_at` reads exactly `size` bytes, from several threads at once. `changed` says whether the bytes behind the
     * handle differ from when it was opened. With `open`, `read_at` and `close_file` are needed for handles. */
    bool (*open)(void *user, haul_request *request, haul_file *file, haul_error *error);
    bool (*read_at)(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error);
    bool (*changed)(void *user, void *handle);
    void (*close_file)(void *user, void *handle);

    /* Called last, once every request has ended, also when haul_open fails. */
    void (*close)(void *user);

    /* How many requests may be in flight beyond `capacity`, if their priority is above that of all within it. */
    int urgent_places;
};

/* Those that return bool return false when no more is wanted. The Protocol then ends the request, with any result. */

/** Says what is coming, before any bytes. */
HAUL_API bool haul_request_describe(haul_request *request, const haul_description *description);

/** Hands over the next bytes, which are copied. */
HAUL_API bool haul_request_send(haul_request *request, const void *data, size_t size);

/** Saves that copy: returns room for the next `*size` bytes, which is at least 1, or NULL if no more is wanted. Fill
 *  some of it and pass the same pointer to haul_request_send. */
HAUL_API void *haul_request_room(haul_request *request, size_t *size);

/** Hands over the whole External without a copy, in place of describe and send. haul takes its own reference. */
HAUL_API bool haul_request_lend(haul_request *request, const haul_bytes *bytes);

/** Names one file, relative to the listed folder, with "/" between folders and nothing escaped. */
HAUL_API bool haul_request_list(haul_request *request, const char *name);

/** For a read, stat or list that finds nothing: names an External or folder that differs only in letter case or Unicode
 *  form, by its absolute Locator. End the request with HAUL_ERROR_NOT_FOUND all the same. If there is exactly one, haul
 *  goes on with that. */
HAUL_API bool haul_request_variant(haul_request *request, const char *locator);

/** True once nobody wants the result. haul_close waits for every request, so one that waits must look at this. */
HAUL_API bool haul_request_cancelled(const haul_request *request);

/** Whether the request may go on to `locator`, where a link leads. */
HAUL_API bool haul_request_may_reach(const haul_request *request, const char *locator);

/** Ends the request: with `error`, which is copied and should name what was tried, or with NULL for success. */
HAUL_API void haul_request_finish(haul_request *request, const haul_error *error);

/** Ends the request with a fault that may pass. If tries remain, haul starts it again, after its back-off or
 *  `after_ms`, whichever is longer. If a version or `immutable` vouches for the bytes so far, `offset` is past them. */
HAUL_API void haul_request_retry(haul_request *request, const haul_error *error, uint32_t after_ms);

/** The same, for a host that did not answer at all. For a while, its cached Externals are then used without asking. */
HAUL_API void haul_request_unreachable(haul_request *request, const haul_error *error);

#ifdef __cplusplus
}
#endif
#endif
