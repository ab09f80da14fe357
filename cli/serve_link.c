#include "serve_link.h"

#include "system.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Connections take short turns, and one that wakes a little late does not lose its bytes. */
enum { TURNS_A_SECOND = 200, GRACE_MS = 5 };

/* Moves past `word` if it comes next, in any letter case. */
static bool skip(const char **text, const char *word) {
    bool is_next = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_next ? strlen(word) : 0;
    return is_next;
}

bool parse_bandwidth(const char *text, double *bytes_per_second) {
    static const char prefixes[] = "kmg";
    char *end;
    double amount = strtod(text, &end);
    if (end != text + strspn(text, "0123456789."))
        return false;
    const char *unit = end + strspn(end, " "), *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    /* With no unit it is bytes, counted as the other options count them. */
    bool is_binary = prefix && (skip(&unit, "i") || !*unit || *unit == '/');
    for (const char *step = prefixes; prefix && step <= prefix; step++)
        amount *= is_binary ? 1024 : 1000;
    bool is_bits = *unit == 'b';
    if (skip(&unit, "bits") || skip(&unit, "bit"))
        is_bits = true;
    else if (skip(&unit, "bytes") || skip(&unit, "byte"))
        is_bits = false;
    else
        skip(&unit, "b");
    *bytes_per_second = is_bits ? amount / 8 : amount;
    return (!*unit || strcasecmp(unit, "/s") == 0 || strcasecmp(unit, "ps") == 0) && *bytes_per_second >= 1 &&
           *bytes_per_second <= 1e12;
}

size_t slow_link_carry(slow_link *link, size_t size) {
    if (link->bytes_per_second <= 0)
        return size;
    double turn = link->bytes_per_second / TURNS_A_SECOND + 1;
    size_t count = (double)size < turn ? size : (size_t)turn;
    int64_t now = steady_time(), earliest = now - GRACE_MS * MILLISECOND;
    mutex_lock(link->mutex);
    link->busy_until = (link->busy_until > earliest ? link->busy_until : earliest) +
                       (int64_t)((double)count * SECOND / link->bytes_per_second);
    int64_t arrival = link->busy_until;
    mutex_unlock(link->mutex);
    pause_for(arrival - now);
    return count;
}
