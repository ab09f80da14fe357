#include "sources/remote_watch.h"

#include "base/error.h"
#include "sources/address.h"

#include <limits.h>
#include <stdio.h>

#define QUESTION ".haul-changes"
#define ANSWER "haul-changes "

/* A server that does not answer is asked less and less often, and least often if it may not be ours at all. */
enum { INTERVAL_MS = 250, LONGEST_PAUSE_MS = 1000, LONGEST_PAUSE_FOR_A_STRANGER_MS = 30000, TOKEN_MAX = 48 };

struct haul__remote_watch {
    haul__remote_watch *next;
    haul__source *source;
    char token[TOKEN_MAX]; /* empty until the first answer */
    uint64_t next_question, pause_ms;
    bool is_asking, has_ended;

    /* What the owner's thread has yet to hear. */
    haul_bytes answer;
    bool has_lost_track;
};

/* Returns the line at `*at` with no "\n", and moves past it. The text is NULL after the last. */
static haul_span take_line(const haul_bytes *bytes, size_t *at) {
    const uint8_t *end = *at < bytes->size ? memchr(bytes->data + *at, '\n', bytes->size - *at) : NULL;
    if (!end)
        return (haul_span){0};
    haul_span line = {(const char *)bytes->data + *at, (size_t)(end - bytes->data) - *at};
    *at += line.length + 1;
    return line;
}

static bool take_token(haul__remote_watch *self, const haul_bytes *answer) {
    size_t at = 0, start = strlen(ANSWER);
    haul_span line = take_line(answer, &at);
    if (line.length <= start || line.length - start >= TOKEN_MAX || memcmp(line.text, ANSWER, start) != 0 ||
        strspn(line.text + start, "0123456789abcdef-") != line.length - start)
        return false;
    (void)snprintf(self->token, sizeof self->token, "%.*s", (int)(line.length - start), line.text + start);
    return true;
}

static void give_up(haul__remote_watch *self) {
    haul_error warning;
    haul__error_set(&warning, HAUL_OK, "%s is not served by haul serve, so changes there are not watched",
                    haul__show(self->source->root).text);
    haul__warn(self->source->sources, warning.message);
    self->has_ended = true;
    self->source->is_watched = false;
}

static void on_answer(haul__transfer *transfer) {
    haul__remote_watch *self = transfer->owner;
    haul__source *source = self->source;
    int code = transfer->error.code;
    if (!code && take_token(self, &transfer->body)) {
        /* If the server came up late, loads have failed or chosen bundles in the meantime. */
        self->has_lost_track = !source->is_watched && !source->awaits_watcher;
        self->answer = haul_bytes_retain(&transfer->body);
        self->pause_ms = INTERVAL_MS;
        source->is_watched = true;
    } else if (!code || code == HAUL_ERROR_NOT_FOUND || code == HAUL_ERROR_DENIED || code == HAUL_ERROR_WEB_PAGE) {
        give_up(self);
    } else {
        self->pause_ms =
            HAUL__MIN(2 * self->pause_ms, *self->token ? LONGEST_PAUSE_MS : LONGEST_PAUSE_FOR_A_STRANGER_MS);
    }
    self->is_asking = false;
    self->next_question = haul__now() + self->pause_ms * HAUL__MILLISECOND;
    if (source->awaits_watcher) {
        source->awaits_watcher = false;
        haul__jobs_wake(source->sources->scheduler, &source->waiting);
    }
}

static bool ask(haul__remote_watch *self, haul_error *error) {
    haul__source *source = self->source;
    haul__ports *ports = &source->sources->ports;
    char path[sizeof QUESTION "?haul-since=" + TOKEN_MAX], locator[HAUL_LOCATOR_MAX];
    (void)snprintf(path, sizeof path, QUESTION "%s%s", *self->token ? "?haul-since=" : "", self->token);
    if (!haul__source_locator(source, (haul_span){path, strlen(path)}, locator, error))
        return false;
    haul__transfer *transfer = haul__transfer_create(ports, source->port, HAUL_OPERATION_READ, locator, INT_MAX);
    if (!transfer)
        return haul__fail_memory(error);
    transfer->request.named_host = true;
    transfer->tries = ports->retries; /* the next question is the retry */
    transfer->owner = self;
    transfer->on_end = on_answer;
    self->is_asking = true;
    haul__transfer_queue(transfer);
    return true;
}

bool haul__remote_watch_add(haul__remote_watch **list, haul__source *source, haul_error *error) {
    haul__remote_watch *self = haul__arena_alloc(source->sources->allocator, &source->sources->arena, sizeof *self);
    if (!self)
        return haul__fail_memory(error);
    *self = (haul__remote_watch){.next = *list, .source = source, .pause_ms = INTERVAL_MS};
    *list = self;
    return source->awaits_watcher = ask(self, error);
}

static void pass_on(haul__remote_watch *self, haul__remote_listener listen) {
    size_t at = 0;
    take_line(&self->answer, &at);
    for (haul_span line; !self->has_lost_track && (line = take_line(&self->answer, &at)).text;) {
        char name[HAUL_LOCATOR_MAX];
        if (*line.text == '*')
            self->has_lost_track = true;
        else if (*line.text == '/' &&
                 haul_locator_unescape((haul_span){line.text + 1, line.length - 1}, name, sizeof name, NULL))
            listen(self->source, name);
    }
    if (self->has_lost_track)
        listen(self->source, NULL);
    self->has_lost_track = false;
}

void haul__remote_watch_poll(haul__remote_watch *list, haul__remote_listener listen) {
    for (haul__remote_watch *self = list; self; self = self->next) {
        if (self->is_asking || self->has_ended)
            continue;
        if (self->answer.data && !self->source->is_void)
            pass_on(self, listen);
        haul_bytes_release(&self->answer);
        if (!self->source->is_void && haul__now() >= self->next_question)
            ask(self, NULL);
    }
}

void haul__remote_watch_close(haul__remote_watch *list) {
    for (; list; list = list->next)
        haul_bytes_release(&list->answer);
}
