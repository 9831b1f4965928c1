/* varchar and bytea. */
#include "common/types/forms.h"

/* Whether every byte is from 1 to 127. */
static bool is_plain_ascii(Str text) {
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = LOAD(uint64_t, text.data + at);
        seen |= word | (word - 0x0101010101010101);
    }
    for (; at < text.length; at++) seen |= (uint8_t)(text.data[at] | (text.data[at] - 1));
    return !(seen & 0x8080808080808080);
}

static Error *varchar_receive(Str bytes, void *out) {
    if (!is_plain_ascii(bytes) && !str_is_text(bytes))
        return error_new(SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                         "invalid byte sequence for encoding \"UTF8\"");
    *(Str *)out = bytes;
    return NULL;
}

static Error *varchar_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    return varchar_receive(text, out);
}

static void send_bytes(const void *value, Buf *out) {
    buf_append_str(out, *(const Str *)value);
}

static void varchar_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    send_bytes(value, out);
}

const Type type_varchar = {
    .id = PB__TYPE_ID__VARCHAR,
    .name = "character varying",
    .oid = 1043,
    .width = sizeof(Str),
    .representation = REPRESENT_BYTES,
    .parse = varchar_parse,
    .format = varchar_format,
    .receive = varchar_receive,
    .send = send_bytes,
    .compare = compare_bytes,
};

/* These return the end of what they wrote, or NULL for bad input. */
static char *decode_hex(Str rest, char *to) {
    for (skip_blanks(&rest); rest.length; skip_blanks(&rest))
        if (!take_hex_byte(&rest, (uint8_t *)to++)) return NULL;
    return to;
}

static char *decode_escapes(Str rest, char *to) {
    while (rest.length) {
        char byte = rest.data[0];
        rest = str_skip(rest, 1);
        if (byte == '\\' && !take_byte(&rest, '\\')) {
            uint64_t octal = 0;
            if (take_digits(&rest, 3, &octal) != 3) return NULL;
            unsigned high = octal / 100, middle = octal / 10 % 10, low = octal % 10;
            if (high > 3 || middle > 7 || low > 7) return NULL;
            byte = (char)(high << 6 | middle << 3 | low);
        }
        *to++ = byte;
    }
    return to;
}

static Error *bytea_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    char *bytes = thread_scratch(text.length);
    bool is_hex = peek(text, 0) == '\\' && peek(text, 1) == 'x';
    char *end = is_hex ? decode_hex(str_skip(text, 2), bytes) : decode_escapes(text, bytes);
    if (!end) return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, &type_bytea, text);
    *(Str *)out = (Str){bytes, end - bytes};
    return NULL;
}

static void bytea_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    buf_append_str(out, STR("\\x"));
    put_hex(out, *(const Str *)value);
}

static Error *bytea_receive(Str bytes, void *out) {
    *(Str *)out = bytes;
    return NULL;
}

const Type type_bytea = {
    .id = PB__TYPE_ID__BYTEA,
    .name = "bytea",
    .oid = 17,
    .width = sizeof(Str),
    .representation = REPRESENT_BYTES,
    .parse = bytea_parse,
    .format = bytea_format,
    .receive = bytea_receive,
    .send = send_bytes,
    .compare = compare_bytes,
};
