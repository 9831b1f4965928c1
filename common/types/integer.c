/* boolean, smallint, integer and bigint. */
#include "common/types/forms.h"

static Error *boolean_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    Str word = str_trim(text);
    bool value = word_is_among(word, "true t 1 yes y on tr tru ye");
    if (!value && !word_is_among(word, "false f 0 no n off fa fal fals of"))
        return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, &type_boolean, text);
    *(bool *)out = value;
    return NULL;
}

static void boolean_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    buf_append_byte(out, *(const bool *)value ? 't' : 'f');
}

static Error *boolean_receive(Str bytes, void *out) {
    if (bytes.length != 1) return error_invalid_binary(&type_boolean);
    *(bool *)out = bytes.data[0];
    return NULL;
}

static void boolean_send(const void *value, Buf *out) {
    buf_append_byte(out, *(const bool *)value);
}

static int compare_boolean(const void *a, const void *b) {
    return COMPARE(*(const bool *)a, *(const bool *)b);
}

const Type type_boolean = {
    .id = PB__TYPE_ID__BOOLEAN,
    .name = "boolean",
    .oid = 16,
    .width = 1,
    .parse = boolean_parse,
    .format = boolean_format,
    .receive = boolean_receive,
    .send = boolean_send,
    .compare = compare_boolean,
};

static int compare_i16(const void *a, const void *b) {
    return COMPARE(*(const int16_t *)a, *(const int16_t *)b);
}

/* Takes eight digits at once, by adding up neighbouring lanes of a word. */
ALWAYS_INLINE bool take_eight_digits(Str *rest, uint64_t *value) {
    if (rest->length < 8) return false;
    uint64_t word = LOAD(uint64_t, rest->data) ^ 0x3030303030303030;
    if ((word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    *value = (uint32_t)(word * 10000 + (word >> 32));
    *rest = str_skip(*rest, 8);
    return true;
}

static Error *parse_unusual(const Type *type, Str text, uint64_t max, int64_t *out) {
    Str rest = str_trim(text);
    bool negative = take_sign(&rest);
    while (peek(rest, 0) == '0' && is_digit(peek(rest, 1))) rest = str_skip(rest, 1);
    uint64_t value = 0;
    size_t count = take_digits(&rest, SIZE_MAX, &value);
    if (!count || rest.length)
        return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, type, text);
    if (count > 19 || value > max + negative) return error_text_out_of_range(type, text);
    *out = (int64_t)(negative ? -value : value);
    return NULL;
}

ALWAYS_INLINE Error *parse_integer(const Type *type, Str text, uint64_t max, int64_t *out) {
    Str rest = text;
    bool negative = take_byte(&rest, '-');
    uint64_t value = 0;
    size_t count = take_eight_digits(&rest, &value);
    count += take_digits(&rest, 11, &value);
    if (UNLIKELY(!count || rest.length || value > max)) return parse_unusual(type, text, max, out);
    *out = negative ? -(int64_t)value : (int64_t)value;
    return NULL;
}

#define INTEGER_TYPE(sql_name, ID, type_oid, bits)                                                 \
    static Error *sql_name##_parse(Str text, UNUSED const TimeZone *zone, void *out) {             \
        int64_t value = 0;                                                                         \
        TRY(parse_integer(&type_##sql_name, text, INT##bits##_MAX, &value));                       \
        *(int##bits##_t *)out = value;                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    static void sql_name##_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {      \
        put_signed(out, *(const int##bits##_t *)value, 1);                                         \
    }                                                                                              \
    static Error *sql_name##_receive(Str bytes, void *out) {                                       \
        int64_t value;                                                                             \
        TRY(receive_integer(&type_##sql_name, bytes, bits / 8, &value));                           \
        *(int##bits##_t *)out = value;                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    static void sql_name##_send(const void *value, Buf *out) {                                     \
        send_integer(out, *(const int##bits##_t *)value, bits / 8);                                \
    }                                                                                              \
    const Type type_##sql_name = {                                                                 \
        .id = PB__TYPE_ID__##ID,                                                                   \
        .name = #sql_name,                                                                         \
        .oid = type_oid,                                                                           \
        .width = bits / 8,                                                                         \
        .parse = sql_name##_parse,                                                                 \
        .format = sql_name##_format,                                                               \
        .receive = sql_name##_receive,                                                             \
        .send = sql_name##_send,                                                                   \
        .compare = compare_i##bits,                                                                \
    };

INTEGER_TYPE(smallint, SMALLINT, 21, 16)
INTEGER_TYPE(integer, INTEGER, 23, 32)
INTEGER_TYPE(bigint, BIGINT, 20, 64)
