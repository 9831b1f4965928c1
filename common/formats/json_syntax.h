/* The grammar of JSON (RFC 8259) within one line of padded text: a line feed is never a blank, and
 * ends whatever is being read. Each function gives the end of what it has read, or else NULL and a
 * fault. */
#pragma once

#include "common/formats/scan.h"

typedef struct JsonFault {
    const char *at;
    const char *what;
} JsonFault;

static inline const char *json_fail(JsonFault *fault, const char *at, const char *what) {
    *fault = (JsonFault){at, what};
    return NULL;
}

static inline const char *json_skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t' || *at == '\r') at++;
    return at;
}

/* Quotes, backslashes, control characters and all that is not ASCII. Flipping one bit puts the
 * quote next to the control characters, which saves a comparison. */
static inline Lanes lanes_of_json_stops(Lanes bytes, UNUSED int8_t argument) {
    return ((bytes ^ 2) < 0x21) | (bytes == '\\');
}

/* Passes over the bytes of a string that stand for themselves and need no check. */
ALWAYS_INLINE const char *json_skip_plain(const char *at) {
    return scan_until(at, lanes_of_json_stops, 0);
}

typedef struct JsonString {
    Str spelt; // between the quotes
    bool has_escapes;
} JsonString;

/* From its opening quote. */
const char *json_read_string(const char *at, JsonString *out, JsonFault *fault);
/* A key and its colon, with the blanks before, between and after them. */
const char *json_read_key(const char *at, JsonString *out, JsonFault *fault);
const char *json_skip_value(const char *at, JsonFault *fault);

/* Writes what a string that has been read stands for, which is never longer than its spelling.
 * Fails if that is not text: it has \u0000, or half of a surrogate pair. */
bool json_unescape(Str spelt, char *room, Str *out);
