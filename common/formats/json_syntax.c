#include "common/formats/json_syntax.h"

#include "common/limits.h"

#include <ctype.h>
#include <unicode/utf16.h>

/* What follows a backslash, and what the two stand for. */
static const char escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                  ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* The value of \uXXXX, or -1. */
static UChar32 read_code_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') return -1;
    UChar32 unit = 0;
    for (const char *digit = at + 2; digit < at + 6; digit++) {
        if (!isxdigit((uint8_t)*digit)) return -1;
        unit = unit << 4 | (is_digit(*digit) ? *digit - '0' : (*digit | 0x20) - 'a' + 10);
    }
    return unit;
}

const char *json_read_string(const char *at, JsonString *out, JsonFault *fault) {
    const char *start = ++at;
    out->has_escapes = false;
    for (at = json_skip_plain(at); *at != '"'; at = json_skip_plain(at)) {
        if (*at == '\\') {
            size_t length = escapes[(uint8_t)at[1]] ? 2 : read_code_unit(at) >= 0 ? 6 : 0;
            if (!length) return json_fail(fault, at, "unknown escape in a string");
            out->has_escapes = true;
            at += length;
        } else if ((int8_t)*at < 0) {
            const char *next = scan_non_ascii(at);
            if (!next) return json_fail(fault, at, "the text is not valid UTF-8");
            at = next;
        } else {
            return json_fail(fault, at, "a control character in a string must be escaped");
        }
    }
    out->spelt = (Str){start, at - start};
    return at + 1;
}

bool json_unescape(Str spelt, char *room, Str *out) {
    size_t length = 0;
    for (const char *at = spelt.data, *end = at + spelt.length; at < end;) {
        if (*at != '\\') {
            const char *stop = memchr(at, '\\', end - at);
            size_t plain = (stop ? stop : end) - at;
            memcpy(room + length, at, plain);
            length += plain;
            at += plain;
        } else if (at[1] != 'u') {
            room[length++] = escapes[(uint8_t)at[1]];
            at += 2;
        } else {
            UChar32 character = read_code_unit(at);
            at += 6;
            if (U16_IS_LEAD(character) && U16_IS_TRAIL(read_code_unit(at))) {
                character = U16_GET_SUPPLEMENTARY(character, read_code_unit(at));
                at += 6;
            }
            if (!character || U_IS_SURROGATE(character)) return false;
            U8_APPEND_UNSAFE(room, length, character);
        }
    }
    *out = (Str){room, length};
    return true;
}

const char *json_read_key(const char *at, JsonString *out, JsonFault *fault) {
    at = json_skip_blanks(at);
    if (*at != '"') return json_fail(fault, at, "expected a key in double quotes");
    at = json_read_string(at, out, fault);
    if (!at) return NULL;
    at = json_skip_blanks(at);
    if (*at != ':') return json_fail(fault, at, "expected a colon");
    return json_skip_blanks(at + 1);
}

static const char *skip_digits(const char *at, JsonFault *fault) {
    if (!is_digit(*at)) return json_fail(fault, at, "expected a digit");
    while (is_digit(*at)) at++;
    return at;
}

static const char *skip_number(const char *at, JsonFault *fault) {
    at += *at == '-';
    if (*at == '0' && is_digit(at[1])) return json_fail(fault, at, "a number has a leading zero");
    at = skip_digits(at, fault);
    if (at && *at == '.') at = skip_digits(at + 1, fault);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), fault);
    return at;
}

static const char *skip_value(const char *at, int depth, JsonFault *fault);

static const char *skip_container(const char *at, int depth, JsonFault *fault) {
    if (depth >= NESTING_DEPTH_MAX) return json_fail(fault, at, "values are nested too deeply");
    bool is_object = *at == '{';
    char closer = is_object ? '}' : ']';
    at = json_skip_blanks(at + 1);
    if (*at == closer) return at + 1;
    for (JsonString key;; at = json_skip_blanks(at + 1)) {
        if (is_object) at = json_read_key(at, &key, fault);
        if (at) at = skip_value(at, depth + 1, fault);
        if (!at) return NULL;
        at = json_skip_blanks(at);
        if (*at == closer) return at + 1;
        if (*at != ',')
            return json_fail(fault, at, is_object ? "expected , or }" : "expected , or ]");
    }
}

static const char *skip_value(const char *at, int depth, JsonFault *fault) {
    JsonString string;
    if (*at == '"') return json_read_string(at, &string, fault);
    if (*at == '-' || is_digit(*at)) return skip_number(at, fault);
    if (*at == '{' || *at == '[') return skip_container(at, depth, fault);
    if (memcmp(at, "null", 4) == 0 || memcmp(at, "true", 4) == 0) return at + 4;
    if (memcmp(at, "false", 5) == 0) return at + 5;
    return json_fail(fault, at, "expected a value");
}

const char *json_skip_value(const char *at, JsonFault *fault) {
    return skip_value(at, 0, fault);
}
