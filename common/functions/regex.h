/* Searching with regular expressions. Each thread keeps those that it used last compiled. */
#pragma once

#include "common/functions/regex_syntax.h"

typedef struct Regex Regex;

/* The result is borrowed until this thread's next call. */
MUST_USE Error *regex_get(Str pattern, unsigned flags, Regex **out);
size_t regex_group_count(const Regex *regex);

/* Goes through the matches in a text, which do not overlap. */
typedef struct RegexSearch {
    Regex *regex;
    Str text;
    size_t offset;   // where to go on; past the end if nothing is left
    bool only_tests; // whether there is a match is all that will be asked
    bool found;
} RegexSearch;

/* Sets `found`. Fails with SQLSTATE 54000 if that takes too much work. */
MUST_USE Error *regex_next(RegexSearch *search);
/* A part of the latest match, of which group 0 is the whole. `data` is NULL if there is no such
 * group, or it took no part. */
Str regex_group(const RegexSearch *search, size_t group);
