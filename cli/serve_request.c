#include "serve_request.h"

#include "output.h"
#include "serve_files.h"
#include "serve_headers.h"
#include "system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define METHODS "GET, HEAD, OPTIONS"

/* File systems stamp files with a clock that moves in steps shorter than this. */
enum { STAMP_STEP_MS = 20, BLOCK = 64 * 1024 };

typedef struct exchange {
    struct mg_connection *connection;
    served_site *site;
    const struct mg_request_info *request;
    bool is_head;

    /* For the log. */
    int status;
    uint64_t sent;
    char remark[96];
} exchange;

static const char *header_of(const exchange *self, const char *name) {
    return mg_get_header(self->connection, name);
}

static void add_header(const exchange *self, const char *name, const char *value) {
    mg_response_header_add(self->connection, name, value, -1);
}

static void begin_reply(exchange *self, int status, const char *caching) {
    mg_response_header_start(self->connection, self->status = status);
    /* civetweb would add the date by way of gmtime, which is not for several threads. */
    char date[40];
    struct tm now = calendar_time();
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &now);
    add_header(self, "Date", date);
    add_header(self, "Cache-Control", caching);
    add_header(self, "X-Content-Type-Options", "nosniff");
    if (self->site->origin) {
        add_header(self, "Access-Control-Allow-Origin", self->site->origin);
        add_header(self, "Access-Control-Expose-Headers", "Accept-Ranges, Content-Range, ETag");
    }
}

static void end_headers(const exchange *self, const char *type, uint64_t size) {
    char length[24];
    snprintf(length, sizeof length, "%" PRIu64, size);
    add_header(self, "Content-Type", type);
    add_header(self, "Content-Length", length);
    mg_response_header_send(self->connection);
}

static void end_with_text(const exchange *self, const char *text) {
    end_headers(self, "text/plain; charset=utf-8", strlen(text));
    if (!self->is_head)
        mg_write(self->connection, text, strlen(text));
}

static void refuse(exchange *self, int status, const char *why) {
    char text[sizeof self->remark + 1];
    snprintf(self->remark, sizeof self->remark, "%s", why);
    snprintf(text, sizeof text, "%s\n", why);
    begin_reply(self, status, "no-store");
    add_header(self, "Allow", METHODS);
    end_with_text(self, text);
}

/* Two saves within one step of the clock would share a tag, so a new file is read only once that step is over. */
static file_version settled_version(served_file file, file_version version) {
    int64_t age = wall_time() - version.changed;
    if (age < 0 || age >= STAMP_STEP_MS * MILLISECOND)
        return version;
    pause_for(STAMP_STEP_MS * MILLISECOND - age);
    return current_version(file);
}

static bool send_block(exchange *self, const char *data, size_t size) {
    for (size_t done = 0, count; done < size; done += count) {
        count = slow_link_carry(&self->site->link, size - done);
        if (mg_write(self->connection, data + done, count) != (int)count)
            return false;
        self->sent += count;
    }
    return true;
}

/* A file that is overwritten meanwhile is cut short, so that nobody takes a mix of two versions for a whole. */
static void send_body(exchange *self, served_file file, file_version version, uint64_t start, uint64_t end) {
    char *block = need_memory(malloc(BLOCK));
    const char *fault = NULL;
    for (uint64_t at = start; !fault && at < end; at += BLOCK) {
        size_t size = end - at < BLOCK ? (size_t)(end - at) : BLOCK;
        bool is_read = read_served(file, at, block, size) == size;
        file_version now = current_version(file);
        if (now.size != version.size || now.modified != version.modified)
            fault = "cut short, since the file changed";
        else if (!is_read)
            fault = "cut short, since the file cannot be read";
        else if (!send_block(self, block, size))
            fault = "the client left";
    }
    free(block);
    if (fault) {
        snprintf(self->remark, sizeof self->remark, "%s", fault);
        mg_disable_connection_keep_alive(self->connection);
    }
}

static void send_file(exchange *self, const char *name, served_file file, file_version version, bool never_changes) {
    char tag[80], part[80];
    snprintf(tag, sizeof tag, "\"%" PRIx64 "-%" PRIx64 "-%" PRIx64 "\"", version.size,
             (uint64_t)version.modified ^ version.identity, (uint64_t)version.changed);
    const char *known = header_of(self, "If-None-Match"), *range = header_of(self, "Range"),
               *condition = header_of(self, "If-Range");
    bool is_known = known && lists_tag(known, tag);
    uint64_t start = 0, end = version.size;
    range_kind kind = range && !is_known && (!condition || strcmp(condition, tag) == 0)
                          ? parse_range(range, version.size, &start, &end)
                          : RANGE_IGNORED;
    if (kind == RANGE_PAST_END) {
        snprintf(part, sizeof part, "bytes */%" PRIu64, version.size);
        begin_reply(self, 416, "no-store");
        add_header(self, "Content-Range", part);
        end_with_text(self, "the range starts past the end of the file\n");
        return;
    }
    begin_reply(self,
                is_known             ? 304
                : kind == RANGE_PART ? 206
                                     : 200,
                never_changes ? "public, max-age=31536000, immutable" : "no-cache");
    add_header(self, "ETag", tag);
    if (is_known) {
        mg_response_header_send(self->connection);
        return;
    }
    add_header(self, "Accept-Ranges", "bytes");
    if (kind == RANGE_PART) {
        snprintf(part, sizeof part, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, start, end - 1, version.size);
        snprintf(self->remark, sizeof self->remark, "%s", part);
        add_header(self, "Content-Range", part);
    }
    end_headers(self, content_type_of(name), end - start);
    if (!self->is_head)
        send_body(self, file, version, start, end);
}

static void answer_get(exchange *self, const char *path) {
    served_site *site = self->site;
    char page[HAUL_LOCATOR_MAX], name[HAUL_LOCATOR_MAX];
    bool is_folder = *path && path[strlen(path) - 1] == '/';
    if (snprintf(page, sizeof page, "%s%s", path, is_folder ? "index.html" : "") >= (int)sizeof page ||
        !name_of_path(page, name)) {
        refuse(self, 404, "such a path is never served");
        return;
    }
    bool never_changes = is_immutable(site->folder, name);
    if (!never_changes)
        change_log_watch(&site->changes, name);
    file_version version;
    served_file file = open_served(site->folder, name, &version);
    if (file >= 0) {
        send_file(self, name, file, settled_version(file, version), never_changes);
        close_served(file);
    } else if (errno == EACCES) {
        refuse(self, 403, "the server may not read it");
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO) {
        refuse(self, 503, "the server cannot open it now");
    } else {
        refuse(self, 404, "no such file");
    }
}

static void answer_options(exchange *self) {
    begin_reply(self, 204, "no-cache");
    add_header(self, "Allow", METHODS);
    if (self->site->origin) {
        add_header(self, "Access-Control-Allow-Methods", METHODS);
        add_header(self, "Access-Control-Allow-Headers",
                   "Authorization, If-Modified-Since, If-None-Match, If-Range, Range");
        add_header(self, "Access-Control-Max-Age", "600");
    }
    mg_response_header_send(self->connection);
}

/* False if the path is not that of a watching game's question. */
static bool answer_changes(exchange *self, const char *path) {
    const char *leaf = strrchr(path, '/'), *query = self->request->query_string;
    char source[HAUL_LOCATOR_MAX], prefix[HAUL_LOCATOR_MAX], token[64] = "";
    if (!leaf || strcmp(leaf + 1, CHANGES_NAME) != 0 ||
        snprintf(source, sizeof source, "%.*s", (int)(leaf - path), path) >= (int)sizeof source ||
        !name_of_path(source, prefix))
        return false;
    if (query && mg_get_var(query, strlen(query), CHANGES_PARAMETER, token, sizeof token) < 0)
        *token = '\0';
    char *text = change_log_answer(&self->site->changes, prefix, token);
    begin_reply(self, 200, "no-store");
    end_with_text(self, text);
    free(text);
    return true;
}

static void log_exchange(const exchange *self, const char *path) {
    size_text size;
    say("%s %s %.1024s %d %s%s%s", self->request->remote_addr, self->request->request_method, path, self->status,
        readable_size(self->sent, &size), *self->remark ? "; " : "", self->remark);
}

int answer_request(struct mg_connection *connection) {
    const struct mg_request_info *request = mg_get_request_info(connection);
    exchange self = {connection, request->user_data, request, .is_head = strcmp(request->request_method, "HEAD") == 0};
    const char *path = request->local_uri_raw, *host = header_of(&self, "Host");
    bool is_trusted = host && is_trusted_host(host, &self.site->host_names);
    bool is_reading = self.is_head || strcmp(request->request_method, "GET") == 0;
    /* No request needs a body, so one that has it is not worth waiting for. */
    if (request->content_length > 0 || header_of(&self, "Transfer-Encoding"))
        mg_disable_connection_keep_alive(connection);
    if (is_trusted && is_reading && answer_changes(&self, path))
        return self.status;

    pause_for(self.site->link.latency_ms * MILLISECOND);
    if (!is_trusted)
        refuse(&self, 403, "the Host is unknown; use the server's address, or give haul serve --allow-host");
    else if (is_reading)
        answer_get(&self, path);
    else if (strcmp(request->request_method, "OPTIONS") == 0)
        answer_options(&self);
    else
        refuse(&self, 405, "this server is read-only");
    log_exchange(&self, path);
    return self.status;
}

int answer_malformed(struct mg_connection *connection, int status, const char *message) {
    (void)message;
    exchange self = {connection, mg_get_user_context_data(connection), mg_get_request_info(connection),
                     .is_head = false};
    refuse(&self, status, "the request is malformed or too large");
    say("%s %d; %s", self.request->remote_addr, status, self.remark);
    return 0;
}
