/* PostgreSQL's patterns, rewritten for PCRE2. */
#pragma once

#include "common/error.h"
#include "common/str.h"

typedef enum RegexFlag {
    REGEX_IGNORES_CASE = BIT(0),
    REGEX_STOPS_AT_NEWLINE = BIT(1), // `.` and `[^a]` do not match one
    REGEX_ANCHORS_AT_NEWLINE = BIT(2),
    REGEX_EXPANDED = BIT(3), // white space and comments mean nothing
    REGEX_LITERAL = BIT(4),
    REGEX_GLOBAL = BIT(5),      // for the caller: every match, not only the first
    REGEX_AVOIDS_PLUS = BIT(6), // a+ becomes aa*, for which PCRE2 need not count
} RegexFlag;

/* Applies letters such as "gi" to `flags`. */
MUST_USE Error *regex_read_flags(Str letters, unsigned *flags);
/* Appends a pattern that needs no options but those in `flags` for letter case, `.` and anchors.
 * Options at the start of the pattern change `flags`. */
MUST_USE Error *regex_to_pcre(Str pattern, unsigned *flags, Buf *out);
/* Appends the regular expression for a pattern of SIMILAR TO. Its only group is the part between
 * escaped double quotes, if there is one. */
MUST_USE Error *similar_to_regex(Str pattern, Str escape, Buf *out);

MAKES_ERROR Error *error_invalid_regex(const char *reason);
