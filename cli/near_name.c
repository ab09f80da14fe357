#include "near_name.h"

#include <string.h>

enum { LONGEST_NAME = 32, MOST_EDITS = 2 };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            best = smaller(best, smaller(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

void near_name_offer(near_name *search, const char *candidate) {
    size_t typed_length = strlen(search->typed), length = strlen(candidate);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME)
        return;
    size_t distance = edit_distance(search->typed, typed_length, candidate, length);
    if (distance <= MOST_EDITS && distance < typed_length && (!search->best || distance < search->distance)) {
        search->best = candidate;
        search->distance = distance;
    }
}
