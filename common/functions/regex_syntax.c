#include "common/functions/regex_syntax.h"

#include "common/functions/text.h"
#include "common/types/forms.h"

#include <ctype.h>

Error *error_invalid_regex(const char *reason) {
    return error_new(SQLSTATE_INVALID_REGULAR_EXPRESSION, "invalid regular expression: %s", reason);
}

Error *regex_read_flags(Str letters, unsigned *flags) {
    enum { LINES = REGEX_STOPS_AT_NEWLINE | REGEX_ANCHORS_AT_NEWLINE };
    static const struct {
        unsigned sets, clears;
    } effects[UINT8_MAX + 1] = {
        ['c'] = {0, REGEX_IGNORES_CASE},
        ['g'] = {REGEX_GLOBAL},
        ['i'] = {REGEX_IGNORES_CASE},
        ['m'] = {LINES},
        ['n'] = {LINES},
        ['p'] = {REGEX_STOPS_AT_NEWLINE, LINES},
        ['q'] = {REGEX_LITERAL},
        ['s'] = {0, LINES},
        ['t'] = {0, REGEX_EXPANDED},
        ['w'] = {REGEX_ANCHORS_AT_NEWLINE, LINES},
        ['x'] = {REGEX_EXPANDED},
    };
    for (; letters.length; letters = str_skip(letters, 1)) {
        uint8_t letter = *letters.data;
        if (letter == 'b' || letter == 'e')
            return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "regular expression option \"%c\" is not supported", letter);
        if (!effects[letter].sets && !effects[letter].clears)
            return error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid regular expression option: \"%.*s\"",
                             STR_ARG(first_character(letters)));
        *flags = (*flags & ~effects[letter].clears) | effects[letter].sets;
    }
    return NULL;
}

static Error *take_options(Str *rest, unsigned *flags) {
    if (*flags & REGEX_LITERAL) return NULL;
    if (take_prefix(rest, STR("***="))) {
        *flags |= REGEX_LITERAL;
        return NULL;
    }
    take_prefix(rest, STR("***:"));
    Str after = *rest;
    if (!take_prefix(&after, STR("(?"))) return NULL;
    Str letters = take_letters(&after);
    if (!letters.length || !take_byte(&after, ')')) return NULL;
    *rest = after;
    return regex_read_flags(letters, flags);
}

static void put_literal(Buf *out, Str text) {
    for (size_t i = 0; i < text.length; i++) {
        if (ispunct((uint8_t)text.data[i])) buf_append_byte(out, '\\');
        buf_append_byte(out, text.data[i]);
    }
}

static Error *take_code_point(Str *rest, size_t digits_min, size_t digits_max, Buf *out) {
    size_t count = 0;
    while (count < digits_max && isxdigit((uint8_t)peek(*rest, count))) count++;
    if (count < digits_min) return error_invalid_regex("invalid escape \\ sequence");
    buf_printf(out, "\\x{%.*s}", (int)count, rest->data);
    *rest = str_skip(*rest, count);
    return NULL;
}

/* From behind the backslash. */
static Error *take_escape(Str *rest, bool is_in_brackets, Buf *out) {
    static const char *const characters[UINT8_MAX + 1] = {
        ['b'] = "\\x08", ['B'] = "\\\\", ['v'] = "\\x0b"};
    static const char *const outside_brackets[UINT8_MAX + 1] = {
        ['A'] = "\\A", ['Z'] = "\\z", ['m'] = "\\b(?=\\w)", ['M'] = "\\b(?<=\\w)",
        ['y'] = "\\b", ['Y'] = "\\B", ['d'] = "[0-9]",      ['D'] = "[^0-9]"};
    if (!rest->length) return error_invalid_regex("invalid escape \\ sequence");
    uint8_t letter = *rest->data;
    *rest = str_skip(*rest, 1);
    if (letter == 'x') return take_code_point(rest, 1, SIZE_MAX, out);
    if (letter == 'u') return take_code_point(rest, 4, 4, out);
    if (letter == 'U') return take_code_point(rest, 8, 8, out);
    const char *rewritten = characters[letter];
    if (!is_in_brackets && !rewritten) rewritten = outside_brackets[letter];
    if (is_in_brackets && letter == 'd') rewritten = "0-9";
    if (rewritten)
        buf_append_str(out, str_of(rewritten));
    else if (!is_letter((char)letter) || strchr("acefnrtsSwWDpP", letter))
        buf_printf(out, "\\%c", letter);
    else
        return error_invalid_regex("invalid escape \\ sequence");
    return NULL;
}

/* From behind the opening bracket. */
static Error *take_brackets(Str *rest, unsigned flags, Buf *out) {
    bool is_negated = take_byte(rest, '^');
    bool spares_newline = is_negated && flags & REGEX_STOPS_AT_NEWLINE;
    buf_printf(out, "%s[%s", spares_newline ? "(?:(?!\\n)" : "", is_negated ? "^" : "");
    if (take_byte(rest, ']')) buf_append_str(out, STR("\\]"));
    while (!take_byte(rest, ']')) {
        if (!rest->length) return error_invalid_regex("brackets [] not balanced");
        if (take_byte(rest, '\\')) {
            TRY(take_escape(rest, true, out));
            continue;
        }
        size_t length = 1;
        if (*rest->data == '[' && peek(*rest, 1) && strchr(":.=", rest->data[1])) {
            const char *end = find_text(str_skip(*rest, 2), (Str){(char[]){rest->data[1], ']'}, 2});
            if (!end) return error_invalid_regex("brackets [] not balanced");
            length = end + 2 - rest->data;
        }
        buf_append(out, rest->data, length);
        *rest = str_skip(*rest, length);
    }
    buf_append_str(out, spares_newline ? STR("])") : STR("]"));
    return NULL;
}

static void skip_layout(Str *rest) {
    for (skip_blanks(rest); take_byte(rest, '#'); skip_blanks(rest))
        while (rest->length && *rest->data != '\n') *rest = str_skip(*rest, 1);
}

static Error *take_token(Str *rest, unsigned flags, Buf *out) {
    // To PCRE2 this starts a command, such as one that changes its limits.
    if (take_prefix(rest, STR("(*"))) return error_invalid_regex("quantifier operand invalid");
    if (take_byte(rest, '\\')) return take_escape(rest, false, out);
    if (take_byte(rest, '[')) return take_brackets(rest, flags, out);
    Str character = first_character(*rest);
    buf_append_str(out, character);
    *rest = str_skip(*rest, character.length);
    return NULL;
}

/* Whether an escape may be taken as several tokens, as \012, \cA and \pL are. */
static bool has_long_escape(Str pattern) {
    for (size_t i = 0; i + 1 < pattern.length; i++) {
        if (pattern.data[i] != '\\') continue;
        char next = pattern.data[++i];
        if (next <= '\0' || strchr("0123456789cpP", next)) return true;
    }
    return false;
}

Error *regex_to_pcre(Str pattern, unsigned *flags, Buf *out) {
    TRY(take_options(&pattern, flags));
    if (*flags & REGEX_LITERAL) {
        put_literal(out, pattern);
        return NULL;
    }
    if (has_long_escape(pattern)) *flags &= ~REGEX_AVOIDS_PLUS;
    size_t atom_bytes = 0; // of what was put last, if it matches one character
    while (true) {
        if (*flags & REGEX_EXPANDED) skip_layout(&pattern);
        if (!pattern.length) return NULL;
        size_t start = out->length;
        char first = *pattern.data;
        if (first == '+' && atom_bytes && *flags & REGEX_AVOIDS_PLUS) {
            char *copy = buf_extend(out, atom_bytes);
            memcpy(copy, copy - atom_bytes, atom_bytes);
            buf_append_byte(out, '*');
            pattern = str_skip(pattern, 1);
        } else {
            TRY(take_token(&pattern, *flags, out));
        }
        atom_bytes = strchr("()|*+?{}^$", first) ? 0 : out->length - start;
    }
}

typedef struct Similar {
    int bracket_depth, quotes;
    size_t members_at; // of the open brackets, in the output; a ] there is a member
} Similar;

static void put_bracketed(Similar *similar, char byte, Buf *out) {
    bool is_first = out->length == similar->members_at;
    if (byte == '^' && is_first && out->data[out->length - 1] == '[') similar->members_at++;
    similar->bracket_depth += (byte == '[') - (byte == ']' && !is_first);
    if (byte == '\\') buf_append_byte(out, '\\');
    buf_append_byte(out, byte);
}

static void put_unbracketed(Similar *similar, char byte, Buf *out) {
    static const char *const rewritten[UINT8_MAX + 1] = {
        ['%'] = ".*",  ['_'] = ".",   ['('] = "(?:", ['\\'] = "\\\\",
        ['.'] = "\\.", ['^'] = "\\^", ['$'] = "\\$"};
    if (rewritten[(uint8_t)byte])
        buf_append_str(out, str_of(rewritten[(uint8_t)byte]));
    else
        buf_append_byte(out, byte);
    if (byte != '[') return;
    similar->bracket_depth = 1;
    similar->members_at = out->length;
}

Error *similar_to_regex(Str pattern, Str escape, Buf *out) {
    TRY(check_escape(escape));
    Similar similar = {0};
    // What precedes the marked part must match as little as it can.
    size_t greed_at = out->length + strlen("^(?");
    buf_append_str(out, STR("^(?-U:"));
    while (pattern.length) {
        bool is_escaped = escape.length && take_prefix(&pattern, escape);
        if (!pattern.length) break;
        char byte = *pattern.data;
        pattern = str_skip(pattern, 1);
        if (is_escaped && byte == '"' && !similar.bracket_depth) {
            if (++similar.quotes > 2)
                return error_new(SQLSTATE_INVALID_USE_OF_ESCAPE_CHARACTER,
                                 "a pattern may have at most two escaped double quotes");
            out->data[greed_at] = 's'; // (?sU: is lazy, and changes nothing else
            buf_append_str(out, similar.quotes == 1 ? STR(")(") : STR(")(?:"));
        } else if (is_escaped) {
            buf_printf(out, "\\%c", byte);
        } else if (similar.bracket_depth) {
            put_bracketed(&similar, byte, out);
        } else {
            put_unbracketed(&similar, byte, out);
        }
    }
    buf_append_str(out, STR(")$"));
    return NULL;
}
