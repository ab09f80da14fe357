/* The HTTP side of the test server. It shares no code with haul, so that it checks haul's URLs independently. */
#include "support/server_internal.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_MAX = 16384, HEADERS_MAX = 1024, PIECE = 16384 };

typedef struct exchange {
    server *web;
    int peer;
    size_t *carried;
    request incoming;
    reply answer;
    char head[HEAD_MAX], path[HEAD_MAX], file[2 * HEAD_MAX];
} exchange;

static bool send_all(int peer, const char *data, size_t size) {
    while (size > 0) {
        ssize_t sent = send(peer, data, size, MSG_NOSIGNAL);
        if (sent <= 0)
            return false;
        data += sent;
        size -= (size_t)sent;
    }
    return true;
}

static bool send_text(int peer, const char *text) {
    return send_all(peer, text, strlen(text));
}

/* Takes no byte past the empty line. */
static bool receive_head(exchange *x) {
    for (size_t size = 0; size < HEAD_MAX - 1;) {
        ssize_t seen = recv(x->peer, x->head + size, HEAD_MAX - 1 - size, MSG_PEEK);
        if (seen <= 0)
            return false;
        const char *end = memmem(x->head, size + (size_t)seen, "\r\n\r\n", 4);
        size_t wanted = end ? (size_t)(end + 4 - x->head) - size : (size_t)seen;
        if (recv(x->peer, x->head + size, wanted, MSG_WAITALL) != (ssize_t)wanted)
            return false;
        size += wanted;
        x->head[size] = '\0';
        if (end)
            return true;
    }
    return false;
}

static void decode_path(const char *target, char *path) {
    for (const char *at = target + 1; *at && *at != '?'; at++) {
        if (at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *path++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            *path++ = *at;
        }
    }
    *path = '\0';
}

static bool parse_head(exchange *x) {
    char *rest = x->head;
    const char *method = strsep(&rest, " "), *target = strsep(&rest, " ");
    strsep(&rest, "\n");
    if (!rest || target[0] != '/')
        return false;
    decode_path(target, x->path);
    x->incoming = (request){method, target, x->path, rest, clock_ms()};
    return true;
}

/* `name` ends in ": ". The value ends at a "\r". */
static const char *header_value(const exchange *x, const char *name) {
    for (const char *line = x->incoming.headers; *line; line += strcspn(line, "\n") + 1)
        if (strncasecmp(line, name, strlen(name)) == 0)
            return line + strlen(name);
    return NULL;
}

static bool is_method(const exchange *x, const char *method) {
    return strcmp(x->incoming.method, method) == 0;
}

static bool receive_body(const exchange *x, blob *body) {
    const char *length = header_value(x, "Content-Length: ");
    body->size = length ? strtoul(length, NULL, 10) : 0;
    body->data = malloc(body->size + 1);
    if (!body->data || (header_value(x, "Expect: ") && !send_text(x->peer, "HTTP/1.1 100 Continue\r\n\r\n")))
        return false;
    return body->size == 0 || recv(x->peer, body->data, body->size, MSG_WAITALL) == (ssize_t)body->size;
}

static blob read_file(const char *path) {
    blob bytes = {0};
    struct stat info;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return bytes;
    if (fstat(file, &info) == 0 && S_ISREG(info.st_mode) && (bytes.data = malloc((size_t)info.st_size + 1))) {
        ssize_t got = read(file, bytes.data, (size_t)info.st_size);
        bytes.size = got > 0 ? (size_t)got : 0;
    }
    close(file);
    return bytes;
}

static bool write_file(const char *path, blob bytes) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    bool written = write(file, bytes.data, bytes.size) == (ssize_t)bytes.size;
    return close(file) == 0 && written;
}

static bool send_part(const exchange *x, const char *data, size_t size) {
    bool chunked = x->answer.framing == FRAMED_BY_CHUNKS;
    size_t most = x->answer.trickle ? x->answer.trickle : PIECE;
    for (size_t at = 0; at < size; at += most) {
        size_t piece = size - at < most ? size - at : most;
        size_t limit = x->answer.cut_every, left = limit > *x->carried ? limit - *x->carried : 0;
        bool is_cut = limit && piece > left;
        piece = is_cut ? left : piece;
        if (piece == 0)
            return false;
        *x->carried += piece;
        server_count_body(x->web, piece);
        char line[32];
        snprintf(line, sizeof line, "%zx\r\n", piece);
        if ((x->answer.trickle && !server_pause(x->peer, x->answer.trickle_ms)) ||
            (chunked && !send_text(x->peer, line)) || !send_all(x->peer, data + at, piece) ||
            (chunked && !send_text(x->peer, "\r\n")) || is_cut)
            return false;
    }
    return true;
}

static bool send_body(const exchange *x, blob body) {
    size_t first = x->answer.at < body.size ? x->answer.at : body.size;
    if (!send_part(x, body.data, first) || (x->answer.hold && !server_hold(x->web, x->peer)))
        return false;
    if (x->answer.end == BODY_RESET)
        setsockopt(x->peer, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (x->answer.end != BODY_WHOLE || !send_part(x, body.data + first, body.size - first))
        return false;
    return x->answer.framing == FRAMED_BY_CHUNKS ? send_text(x->peer, "0\r\n\r\n")
                                                 : x->answer.framing == FRAMED_BY_LENGTH;
}

/* `headers` are whole lines. */
static bool respond(const exchange *x, int status, const char *headers, blob body) {
    char framing[64], head[HEAD_MAX];
    if (x->answer.framing == FRAMED_BY_LENGTH)
        snprintf(framing, sizeof framing, "Content-Length: %zu", body.size);
    else
        snprintf(framing, sizeof framing, "%s",
                 x->answer.framing == FRAMED_BY_CHUNKS ? "Transfer-Encoding: chunked" : "Connection: close");
    const char *extra = x->answer.header;
    snprintf(head, sizeof head, "HTTP/1.1 %d Test\r\n%s\r\n%s%s%s\r\n", status, framing, headers, extra ? extra : "",
             extra ? "\r\n" : "");
    return send_text(x->peer, head) && (is_method(x, "HEAD") || status == 304 || send_body(x, body));
}

static bool respond_empty(const exchange *x, int status) {
    return respond(x, status, "", (blob){"", 0});
}

/* From the content, so that a file replaced within one tick of the clock still gets a new tag. */
static void make_tag(blob body, char *tag, size_t capacity) {
    unsigned long long hash = body.size, word;
    for (size_t i = 0; i < body.size; i += sizeof word) {
        word = 0;
        memcpy(&word, body.data + i, body.size - i < sizeof word ? body.size - i : sizeof word);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    snprintf(tag, capacity, "\"%llx\"", hash);
}

static bool names(const char *condition, const char *validator) {
    size_t length = validator ? strlen(validator) : 0;
    return condition && length > 0 && strncmp(condition, validator, length) == 0 && condition[length] == '\r';
}

static size_t add_header(char *headers, const char *name, const char *value) {
    size_t used = strlen(headers);
    if (!value || !*value)
        return used;
    return used + (size_t)snprintf(headers + used, HEADERS_MAX - used, "%s: %s\r\n", name, value);
}

static bool respond_with_content(const exchange *x, blob body) {
    char made[32], headers[HEADERS_MAX] = "";
    const char *tag = x->answer.tag ? x->answer.tag : made, *date = x->answer.modified;
    if (!x->answer.tag)
        make_tag(body, made, sizeof made);
    bool is_html = x->answer.web_page || strstr(x->path, ".html");
    add_header(headers, "Content-Type", is_html ? "text/html; charset=utf-8" : "application/octet-stream");
    add_header(headers, "Accept-Ranges", x->answer.ignore_range ? NULL : "bytes");
    add_header(headers, "Last-Modified", date);
    size_t used = add_header(headers, "ETag", tag);
    bool heeds = !x->answer.status && !x->answer.ignore_conditions;
    if (heeds &&
        (names(header_value(x, "If-None-Match: "), tag) || names(header_value(x, "If-Modified-Since: "), date)))
        return respond(x, 304, headers, body);
    const char *range = header_value(x, "Range: bytes="), *condition = header_value(x, "If-Range: ");
    if (x->answer.status || !range || x->answer.ignore_range ||
        (heeds && condition && !(names(condition, tag) && *tag != 'W') && !names(condition, date)))
        return respond(x, x->answer.status ? x->answer.status : 200, headers, body);

    char *dash = NULL;
    size_t first = strtoul(range, &dash, 10);
    if (first >= body.size || dash[0] != '-')
        return respond_empty(x, 416);
    size_t last = isdigit((unsigned char)dash[1]) ? strtoul(dash + 1, NULL, 10) : SIZE_MAX;
    last = last < body.size ? last : body.size - 1;
    if (x->answer.longest_range && last >= first + x->answer.longest_range)
        last = first + x->answer.longest_range - 1;
    char size[24] = "*";
    if (!x->answer.hides_size)
        snprintf(size, sizeof size, "%zu", body.size);
    snprintf(headers + used, sizeof headers - used, "Content-Range: bytes %zu-%zu/%s\r\n", first, last, size);
    return last < first ? respond_empty(x, 416) : respond(x, 206, headers, (blob){body.data + first, last + 1 - first});
}

static bool is_made_up(const reply *answer) {
    return answer->status || answer->web_page || answer->body.data;
}

static bool respond_as_scripted(const exchange *x) {
    static char page[] = "<!DOCTYPE html>\n<html><head><title>Welcome</title></head><body>Sign in</body></html>\n";
    static char excuse[] = "not the file\n";
    if (x->answer.body.data)
        return respond_with_content(x, x->answer.body);
    return respond_with_content(x,
                                x->answer.web_page ? (blob){page, sizeof page - 1} : (blob){excuse, sizeof excuse - 1});
}

static bool carry_out(exchange *x, blob upload, const reply *if_unknown) {
    if (is_made_up(&x->answer))
        return respond_as_scripted(x);
    if (strstr(x->file, "/../"))
        return respond_empty(x, 400);
    if (is_method(x, "PUT"))
        return respond_empty(x, write_file(x->file, upload) ? 201 : 409);
    if (is_method(x, "DELETE"))
        return respond_empty(x, unlink(x->file) == 0 ? 204 : 404);
    blob content = read_file(x->file);
    if (!content.data) {
        x->answer = *if_unknown;
        return respond_as_scripted(x);
    }
    bool reusable = respond_with_content(x, content);
    free(content.data);
    return reusable;
}

bool server_answer(server *web, const char *folder, int peer, size_t *carried) {
    exchange x = {.web = web, .peer = peer, .carried = carried};
    blob upload = {0};
    bool reusable = receive_head(&x) && parse_head(&x) && receive_body(&x, &upload) && !server_refuses(web);
    if (reusable) {
        reply if_unknown;
        snprintf(x.file, sizeof x.file, "%s/%s", folder, x.path);
        x.answer = server_admit(web, &x.incoming, &if_unknown);
        reusable = (!x.answer.silent || server_hold(web, peer)) && carry_out(&x, upload, &if_unknown);
    }
    free(upload.data);
    return reusable;
}
