/* Characters within valid UTF-8. */
#pragma once

#include "common/functions/kernel.h"

static inline bool is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* The first character of a text that has one. */
static inline Str first_character(Str text) {
    size_t length = 1;
    while (length < text.length && is_continuation(text.data[length])) length++;
    return (Str){text.data, length};
}

size_t count_characters(Str text);
/* The bytes of the first so many characters, or of all. None if `count` is negative. */
size_t character_bytes(Str text, int64_t count);
/* Where the needle first starts, or NULL. */
const char *find_text(Str text, Str needle);

/* Append the text in one case, by Unicode's rules for no particular language. */
void append_lower(Buf *out, Str text);
void append_upper(Buf *out, Str text);

/* Appends the value as a cast to varchar gives it. */
void append_as_text(Buf *out, const Type *type, const void *value, const TimeZone *zone);

/* Of what follows ESCAPE in a pattern match. */
MUST_USE Error *check_escape(Str escape);

MAKES_ERROR Error *error_negative_length(void);
