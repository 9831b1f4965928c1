#include "common/spelling.h"

#include <ctype.h>

enum { SPELLING_BYTES_MAX = 128 };

/* Levenshtein's, ignoring case. */
static size_t edit_distance(Str a, Str b) {
    size_t costs[SPELLING_BYTES_MAX + 1];
    for (size_t j = 0; j <= b.length; j++) costs[j] = j;
    for (size_t i = 0; i < a.length; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b.length; j++) {
            bool differs = tolower((uint8_t)a.data[i]) != tolower((uint8_t)b.data[j]);
            size_t cost = MIN(diagonal + differs, MIN(costs[j], costs[j + 1]) + 1);
            diagonal = costs[j + 1];
            costs[j + 1] = cost;
        }
    }
    return costs[b.length];
}

void spelling_offer(Spelling *spelling, const char *name) {
    Str typed = str_of(spelling->typed), offered = str_of(name);
    if (typed.length > SPELLING_BYTES_MAX || offered.length > SPELLING_BYTES_MAX) return;
    size_t distance = edit_distance(typed, offered);
    bool is_part = typed.length > 3 && strcasestr(name, spelling->typed);
    if (distance > (typed.length + 2) / 3 && !is_part) return;
    if (spelling->best && spelling->distance <= distance) return;
    spelling->best = name;
    spelling->distance = distance;
}
