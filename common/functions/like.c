#include "common/functions/text.h"

static bool starts_with(Str text, Str prefix) {
    return prefix.length && text.length >= prefix.length &&
           !memcmp(text.data, prefix.data, prefix.length);
}

/* Takes one character, or an escape and its character, and says whether the text starts with it. */
static Error *match_one(Str *pattern, Str escape, Str text, bool *matches) {
    bool is_escaped = starts_with(*pattern, escape);
    if (is_escaped) *pattern = str_skip(*pattern, escape.length);
    if (!pattern->length)
        return error_new(SQLSTATE_INVALID_ESCAPE_SEQUENCE,
                         "LIKE pattern must not end with escape character");
    Str wanted = first_character(*pattern);
    *pattern = str_skip(*pattern, wanted.length);
    *matches = (!is_escaped && *wanted.data == '_') || starts_with(text, wanted);
    return NULL;
}

static bool take_percent(Str *pattern, Str escape) {
    if (!pattern->length || *pattern->data != '%' || starts_with(*pattern, escape)) return false;
    *pattern = str_skip(*pattern, 1);
    return true;
}

/* What follows a % can match only where its first byte occurs. */
static Str skip_to_candidate(Str text, Str pattern, Str escape) {
    if (!pattern.length || *pattern.data == '_' || starts_with(pattern, escape)) return text;
    const char *found = memchr(text.data, *pattern.data, text.length);
    return str_skip(text, found ? (size_t)(found - text.data) : text.length);
}

/* After a mismatch only the latest % need take more, so the time is at most the product of the
 * lengths. */
static Error *like_escaped(CALL, Str text, Str pattern, Str escape, bool *out) {
    TRY(check_escape(escape));
    Str retry_text = {0}, retry_pattern = {0};
    while (text.length) {
        if (take_percent(&pattern, escape)) {
            retry_text = text;
            retry_pattern = pattern;
            if (!pattern.length) break;
            continue;
        }
        if (text.length == retry_text.length)
            text = retry_text = skip_to_candidate(text, pattern, escape);
        if (!text.length) break;
        bool matches = false;
        if (pattern.length) TRY(match_one(&pattern, escape, text, &matches));
        if (!matches && !retry_text.length) {
            *out = false;
            return NULL;
        }
        if (!matches) {
            text = retry_text;
            pattern = retry_pattern;
        }
        text = str_skip(text, first_character(text).length);
        if (!matches) retry_text = text;
    }
    while (take_percent(&pattern, escape)) continue;
    *out = !pattern.length;
    return NULL;
}
KERNEL3(like_escaped, Str, Str, Str, bool)
DELEGATE2(like, Str, Str, bool, like_escaped(call, a, b, STR("\\"), out))

static Error *ilike_escaped(CALL, Str text, Str pattern, Str escape, bool *out) {
    AUTO(buf_fini) Buf lowered = {0};
    append_lower(&lowered, text);
    size_t text_bytes = lowered.length;
    append_lower(&lowered, pattern);
    size_t escape_at = lowered.length;
    append_lower(&lowered, escape);
    return like_escaped(call, (Str){lowered.data, text_bytes},
                        (Str){lowered.data + text_bytes, escape_at - text_bytes},
                        str_skip(buf_str(&lowered), escape_at), out);
}
KERNEL3(ilike_escaped, Str, Str, Str, bool)
DELEGATE2(ilike, Str, Str, bool, ilike_escaped(call, a, b, STR("\\"), out))

const Function like_functions[] = {
    {"like", "(varchar, varchar) -> boolean", like_kernel, 0, "`a LIKE b [ESCAPE c]`."},
    {"like", "(varchar, varchar, varchar) -> boolean", like_escaped_kernel},
    {"ilike", "(varchar, varchar) -> boolean", ilike_kernel, 0, "The same in any letter case."},
    {"ilike", "(varchar, varchar, varchar) -> boolean", ilike_escaped_kernel},
    {0},
};
