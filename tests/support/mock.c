#include "support/mock.h"

#include "support/check.h"

#include <haul/locator.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

typedef struct mock_transfer {
    struct mock_transfer *next;
    haul_request *request;
    mock_file *file, unwatched;
    FILE *stream;
    size_t size, sent;
} mock_transfer;

void mock_init(mock *server, const char *folder) {
    *server = (mock){.folder = folder, .piece = 4096, .capacity = 6};
    pthread_mutex_init(&server->lock, NULL);
    pthread_cond_init(&server->wakened, NULL);
}

mock_file *mock_watch(mock *server, const char *name) {
    require(server->file_count < COUNT_OF(server->files));
    mock_file *file = &server->files[server->file_count++];
    file->name = name;
    file->hold_at = SIZE_MAX;
    return file;
}

static void wake(void *user) {
    mock *server = user;
    pthread_mutex_lock(&server->lock);
    server->woken = true;
    pthread_cond_signal(&server->wakened);
    pthread_mutex_unlock(&server->lock);
}

/* Puts a list of transfers after those that wait. */
static void enqueue(mock *server, mock_transfer *first) {
    pthread_mutex_lock(&server->lock);
    mock_transfer **end = &server->waiting;
    while (*end)
        end = &(*end)->next;
    *end = first;
    pthread_mutex_unlock(&server->lock);
}

static void refuse(haul_request *request, int code, const char *cause) {
    haul_error error = {.code = code};
    snprintf(error.message, sizeof error.message, "%.*s: %s", (int)strcspn(request->locator, "?"), request->locator,
             cause);
    haul_request_finish(request, &error);
}

static void start_reading(mock *server, haul_request *request, mock_file *file, const char *path, size_t size) {
    mock_transfer *transfer = malloc(sizeof *transfer);
    require(transfer);
    *transfer = (mock_transfer){.request = request, .unwatched.hold_at = SIZE_MAX, .size = size};
    transfer->file = file ? file : &transfer->unwatched;
    transfer->file->sent = 0;
    transfer->stream = fopen(path, "rb");
    require(transfer->stream);
    if (++server->in_flight > server->capacity)
        server->over_capacity = true;
    enqueue(server, transfer);
    wake(server);
}

static void start(void *user, haul_request *request) {
    mock *server = user;
    server->requests++;
    if (strncmp(request->locator, MOCK_SOURCE, strlen(MOCK_SOURCE)) != 0) {
        refuse(request, HAUL_ERROR_NETWORK, "the mock has no such host");
        return;
    }
    const char *escaped = request->locator + strlen(MOCK_SOURCE);
    escaped += *escaped == '/';
    char name[512];
    char path[1024];
    require(haul_locator_unescape((haul_span){escaped, strcspn(escaped, "?")}, name, sizeof name, NULL));
    snprintf(path, sizeof path, "%s/%s", server->folder, name);
    mock_file *file = NULL;
    for (size_t i = 0; i < server->file_count; i++)
        if (strcmp(server->files[i].name, name) == 0)
            file = &server->files[i];
    bool reading = request->operation == HAUL_OPERATION_READ;
    if (file && reading)
        file->reads++;

    struct stat info;
    if (!reading && request->operation != HAUL_OPERATION_STAT) {
        refuse(request, HAUL_ERROR_UNSUPPORTED, "the mock only reads");
    } else if (stat(path, &info) != 0 || (reading && S_ISDIR(info.st_mode))) {
        refuse(request, HAUL_ERROR_NOT_FOUND, "the mock has no such file");
    } else {
        haul_description description = {.size = (uint64_t)info.st_size, .is_folder = S_ISDIR(info.st_mode)};
        bool wanted = haul_request_describe(request, &description);
        if (file && reading && !wanted)
            file->cancelled++;
        if (wanted && reading)
            start_reading(server, request, file, path, (size_t)info.st_size);
        else
            haul_request_finish(request, NULL);
    }
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Sends what may be sent, and returns whether that ended the request. */
static bool advance(mock *server, mock_transfer *transfer) {
    mock_file *file = transfer->file;
    size_t hold_at = file->hold_at;
    size_t end = file->faults > 0 ? smaller(file->fault_at, transfer->size) : transfer->size;
    bool wanted = !haul_request_cancelled(transfer->request);
    while (wanted && transfer->sent < smaller(end, hold_at)) {
        char piece[4096];
        size_t size = smaller(smaller(server->piece, sizeof piece), smaller(end, hold_at) - transfer->sent);
        require(fread(piece, 1, size, transfer->stream) == size);
        file->sent = transfer->sent += size;
        wanted = haul_request_send(transfer->request, piece, size);
    }
    if (wanted && transfer->sent < end)
        return false;
    server->in_flight--;
    if (wanted && file->faults > 0) {
        file->faults--;
        haul_request_retry(transfer->request, &(haul_error){HAUL_ERROR_NETWORK, "the mock dropped the line"}, 0);
    } else {
        file->cancelled += transfer->sent < transfer->size;
        haul_request_finish(transfer->request, NULL);
    }
    return true;
}

static void poll_transfers(void *user, uint32_t wait_ms) {
    mock *server = user;
    pthread_mutex_lock(&server->lock);
    if (!server->woken && wait_ms > 0) {
        /* A test lifts a hold without waking us, so sleep only briefly. */
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + 1000000) / 1000000000;
        until.tv_nsec = (until.tv_nsec + 1000000) % 1000000000;
        pthread_cond_timedwait(&server->wakened, &server->lock, &until);
    }
    server->woken = false;
    mock_transfer *first = server->waiting;
    server->waiting = NULL;
    pthread_mutex_unlock(&server->lock);

    for (mock_transfer **link = &first; *link;) {
        mock_transfer *transfer = *link;
        if (advance(server, transfer)) {
            *link = transfer->next;
            fclose(transfer->stream);
            free(transfer);
        } else {
            link = &transfer->next;
        }
    }
    enqueue(server, first);
}

static int capacity(void *user) {
    return ((const mock *)user)->capacity;
}

static void close_mock(void *user) {
    ((mock *)user)->closed++;
}

haul_protocol mock_protocol(mock *server) {
    return (haul_protocol){.scheme = "mock",
                           .user = server,
                           .remote = true,
                           .start = start,
                           .capacity = capacity,
                           .poll = poll_transfers,
                           .wake = wake,
                           .close = close_mock};
}
