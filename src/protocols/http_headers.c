#include "protocols/http_headers.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/names.h"
#include "platform/files_shared.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A version is one of these letters, and then the header's value, or the hash of one that cannot be sent back. */
enum { TAG = 'E', DATE = 'D', HASHED = 'H' };

const char *haul__http_header(const haul__http_head *head, const char *name) {
    const char *value = head->header_at(head->user, name, 0);
    return value ? value : "";
}

bool haul__http_is_encoded(const haul__http_head *head) {
    const char *encoding = haul__http_header(head, "Content-Encoding");
    return *encoding && !haul__starts_like(encoding, "identity");
}

/* Steps through the items of a header that is a list, on one line or several. Start with `line` 0 and a NULL `item`. */
static const char *next_item(const haul__http_head *head, const char *name, size_t *line, const char *item) {
    for (bool is_quoted = false; item && *item && (is_quoted || *item != ','); item++)
        is_quoted ^= *item == '"';
    for (;;) {
        if (item && *(item += strspn(item, ", \t")))
            return item;
        item = head->header_at(head->user, name, (*line)++);
        if (!item)
            return NULL;
    }
}

static bool is_item(const char *item, const char *word) {
    return haul__starts_like(item, word) && strchr(",=; \t", item[strlen(word)]);
}

/* 0 for what is no number. */
static int64_t seconds_in(const char *text) {
    text += strspn(text, "=\"");
    return isdigit((unsigned char)*text) ? (int64_t)HAUL__MIN(strtoull(text, NULL, 10), INT32_MAX) : 0;
}

static int64_t date_of(const haul__http_head *head, const char *name) {
    return head->parse_date(haul__http_header(head, name));
}

static void describe_freshness(const haul__http_head *head, int64_t sent_at, haul_description *description) {
    int64_t lifetime = HAUL__MIN(date_of(head, "Expires") - sent_at, INT32_MAX);
    bool must_ask = false;
    size_t line = 0;
    for (const char *item = NULL; (item = next_item(head, "Cache-Control", &line, item));) {
        if (is_item(item, "max-age"))
            lifetime = seconds_in(item + strlen("max-age"));
        must_ask |= is_item(item, "no-cache");
        description->no_store |= is_item(item, "no-store");
        description->must_revalidate |= is_item(item, "must-revalidate");
        description->is_immutable |= is_item(item, "immutable");
    }
    /* The next run may send other headers of the program's own. */
    line = 0;
    for (const char *item = NULL; (item = next_item(head, "Vary", &line, item));)
        must_ask |= !is_item(item, "Accept-Encoding") && !is_item(item, "Origin");
    lifetime -= seconds_in(haul__http_header(head, "Age"));
    description->fresh_seconds = must_ask || lifetime < 0 ? 0 : (uint32_t)lifetime;
}

static bool is_sendable(const char *value) {
    size_t length = 0;
    while (value[length] >= ' ' && value[length] < 0x7F)
        length++;
    return !value[length] && length + 2 <= HAUL_VERSION_MAX;
}

static void describe_version(const haul__http_head *head, int64_t sent_at, haul_description *description) {
    const char *value = haul__http_header(head, "ETag");
    char kind = *value ? TAG : DATE;
    int64_t modified = date_of(head, "Last-Modified");
    /* A date in the current second would also be that of the next change. */
    if (kind == DATE && (modified < 0 || modified >= sent_at))
        return;
    value = kind == TAG ? value : haul__http_header(head, "Last-Modified");
    description->is_weak = strncmp(value, "W/", 2) == 0 || haul__http_is_encoded(head);
    if (is_sendable(value))
        (void)snprintf(description->version, HAUL_VERSION_MAX, "%c%s", kind, value);
    else
        (void)snprintf(description->version, HAUL_VERSION_MAX, "%c%s", HASHED,
                       haul__hash_hex(haul__hash_of(value, strlen(value))).text);
}

/* Reads a number and the mark after it. */
static bool take_number(const char **text, char mark, uint64_t *number) {
    char *end;
    *number = strtoull(*text, &end, 10);
    bool ok = isdigit((unsigned char)**text) && *end == mark && *number < INT64_MAX;
    *text = end + 1;
    return ok;
}

static bool describe_range(const char *range, haul_description *description) {
    uint64_t last;
    if (!haul__starts_like(range, "bytes "))
        return false;
    range += strlen("bytes ");
    if (!take_number(&range, '-', &description->offset) || !take_number(&range, '/', &last) ||
        (*range != '*' && !take_number(&range, 0, &description->size)))
        return false;
    description->length = last + 1 - description->offset;
    return description->offset <= last && last < description->size;
}

bool haul__http_describe(const haul__http_head *head, haul_description *description) {
    long status = head->status;
    *description = (haul_description){.size = HAUL_SIZE_UNKNOWN, .not_modified = status == 304};
    int64_t sent_at = date_of(head, "Date");
    sent_at = sent_at < 0 ? (int64_t)haul__os_time() : sent_at;
    describe_version(head, sent_at, description);
    describe_freshness(head, sent_at, description);
    if (haul__http_is_encoded(head) || status == 304)
        return status != 206;
    description->has_ranges = status == 206 || is_item(haul__http_header(head, "Accept-Ranges"), "bytes");
    if (status == 206)
        return describe_range(haul__http_header(head, "Content-Range"), description);
    description->size = head->length;
    return true;
}

bool haul__http_condition(const char *version, bool is_for_range, char *line) {
    if (!version || (*version != TAG && *version != DATE) || !is_sendable(version + 1))
        return false;
    const char *name = is_for_range ? "If-Range" : *version == TAG ? "If-None-Match" : "If-Modified-Since";
    (void)snprintf(line, HAUL__HTTP_CONDITION_MAX, "%s: %s", name, version + 1);
    return true;
}

bool haul__http_has_other_date(const haul__http_head *head, const char *version) {
    const char *date = haul__http_header(head, "Last-Modified");
    return *version == DATE && *date && strcmp(date, version + 1) != 0;
}
