/* Finds what a misspelt name may have meant, for hints. */
#pragma once

#include "common/str.h"

/* Start with only `typed` set, and offer each name that exists. */
typedef struct Spelling {
    const char *typed;
    const char *best; // NULL while no name is close enough
    size_t distance;
} Spelling;

/* The name is borrowed. */
void spelling_offer(Spelling *spelling, const char *name);
