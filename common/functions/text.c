#include "common/functions/text.h"

#include "common/bytes.h"

#include <pthread.h>
#include <unicode/ucasemap.h>

#define HIGH_BITS UINT64_C(0x8080808080808080)

size_t count_characters(Str text) {
    size_t continuations = 0, at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = LOAD(uint64_t, text.data + at);
        continuations += ((word & ~(word << 1) & HIGH_BITS) >> 7) * (HIGH_BITS >> 7) >> 56;
    }
    for (; at < text.length; at++) continuations += is_continuation(text.data[at]);
    return text.length - continuations;
}

size_t character_bytes(Str text, int64_t count) {
    size_t bytes = 0;
    for (; count > 0 && bytes < text.length; count--)
        bytes += first_character(str_skip(text, bytes)).length;
    return bytes;
}

const char *find_text(Str text, Str needle) {
    if (needle.length == 1) return memchr(text.data, needle.data[0], text.length);
    return memmem(text.data, text.length, needle.data, needle.length);
}

static UCaseMap *case_map;

static void open_case_map(void) {
    UErrorCode status = U_ZERO_ERROR;
    case_map = ucasemap_open("", 0, &status);
    CHECK(U_SUCCESS(status));
}

/* Changes the case of the 26 letters from `first` on, in eight ASCII bytes. Each sum carries into a
 * byte's high bit if the byte has reached that end of the range. */
static uint64_t flip_letters(uint64_t word, char first) {
    uint64_t ones = HIGH_BITS >> 7;
    uint64_t is_letter = (word + (0x80 - first) * ones) ^ (word + (0x80 - first - 26) * ones);
    return word ^ (is_letter & HIGH_BITS) >> 2;
}

static void append_in_case(Buf *out, Str text, char first_letter,
                           typeof(ucasemap_utf8ToLower) *convert) {
    char *to = buf_extend(out, text.length);
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = LOAD(uint64_t, text.data + at);
        seen |= word;
        STORE(uint64_t, to + at, flip_letters(word, first_letter));
    }
    for (; at < text.length; at++) {
        seen |= (uint8_t)text.data[at];
        to[at] = (char)flip_letters((uint8_t)text.data[at], first_letter);
    }
    if (!(seen & HIGH_BITS)) return;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_case_map);
    out->length -= text.length;
    size_t room = text.length * 3; // no character grows more
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = convert(case_map, buf_extend(out, room), (int32_t)room, text.data,
                             (int32_t)text.length, &status);
    CHECK(U_SUCCESS(status));
    out->length -= room - length;
}

void append_lower(Buf *out, Str text) {
    append_in_case(out, text, 'A', ucasemap_utf8ToLower);
}

void append_upper(Buf *out, Str text) {
    append_in_case(out, text, 'a', ucasemap_utf8ToUpper);
}

void append_as_text(Buf *out, const Type *type, const void *value, const TimeZone *zone) {
    if (type == &type_boolean) {
        buf_append_str(out, *(const bool *)value ? STR("true") : STR("false"));
    } else {
        type->format(value, zone, out);
    }
}

Error *error_negative_length(void) {
    return error_new(SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
}

Error *check_escape(Str escape) {
    if (!escape.length || first_character(escape).length == escape.length) return NULL;
    return error_new(SQLSTATE_INVALID_ESCAPE_SEQUENCE, "an escape must be empty or one character");
}
