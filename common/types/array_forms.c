/* The array types, with their text and binary forms. */
#include "common/limits.h"
#include "common/types/array.h"
#include "common/types/forms.h"

#include <ctype.h>

static Error *give_parsed(Buf *array, void *out) {
    array_put_end(array);
    if (array->length > VALUE_BYTES_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "an array may have at most %d bytes",
                         VALUE_BYTES_MAX);
    *(Str *)out =
        (Str){memcpy(thread_scratch(array->length), array->data, array->length), array->length};
    return NULL;
}

static Error *malformed(Str text) {
    return error_new(SQLSTATE_INVALID_TEXT_REPRESENTATION, "malformed array literal: \"%.*s\"",
                     STR_ARG(quotable(text)));
}

static Error *error_lower_bound(void) {
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "an array whose subscripts do not start at 1 is not supported");
}

/* Takes an element's text, without its quotes, escapes and the blanks around it. */
static bool take_item(Str *rest, Buf *item, bool *is_null) {
    bool is_quoted = take_byte(rest, '"'), is_plain = !is_quoted;
    size_t kept = item->length = 0;
    while (rest->length && !strchr(is_quoted ? "\"" : "\",{}", *rest->data)) {
        bool is_escaped = take_byte(rest, '\\');
        if (!rest->length) return false;
        buf_append_byte(item, *rest->data);
        if (is_quoted || is_escaped || !isspace((unsigned char)*rest->data)) kept = item->length;
        is_plain &= !is_escaped;
        *rest = str_skip(*rest, 1);
    }
    item->length = kept;
    *is_null = is_plain && str_equal_ignoring_case(buf_str(item), STR("null"));
    return is_quoted ? take_byte(rest, '"') : kept > 0;
}

/* What may stand before the braces: `[1:3]=` or `[3]=`. */
static Error *take_bounds(Str text, Str *rest, uint64_t *count) {
    if (!take_byte(rest, '[')) return NULL;
    bool is_negative = take_sign(rest);
    *count = 0;
    if (!take_digits(rest, 10, count)) return malformed(text);
    if (take_byte(rest, ':')) {
        if (is_negative || *count != 1) return error_lower_bound();
        *count = 0;
        take_digits(rest, 10, count);
    }
    if (!*count || is_negative || !take_byte(rest, ']')) return malformed(text);
    if (peek(*rest, 0) == '[') return error_nested_array();
    skip_blanks(rest);
    if (!take_byte(rest, '=')) return malformed(text);
    skip_blanks(rest);
    return NULL;
}

static Error *parse_array(const Type *type, Str text, const TimeZone *zone, void *out) {
    AUTO(buf_fini) Buf array = {0};
    AUTO(buf_fini) Buf item = {0};
    Str rest = str_trim(text);
    uint64_t stated = 0, count = 0;
    TRY(take_bounds(text, &rest, &stated));
    if (!take_byte(&rest, '{')) return malformed(text);
    skip_blanks(&rest);
    if (peek(rest, 0) == '{') return error_nested_array();
    for (; !take_byte(&rest, '}'); count++) {
        if (count && !take_byte(&rest, ',')) return malformed(text);
        skip_blanks(&rest);
        bool is_null;
        if (!take_item(&rest, &item, &is_null)) return malformed(text);
        Datum value;
        if (!is_null) TRY(type->parse((Str){buf_cstring(&item), item.length}, zone, &value));
        array_put(&array, type, is_null ? NULL : &value);
        skip_blanks(&rest);
    }
    if (rest.length || (stated && stated != count)) return malformed(text);
    return give_parsed(&array, out);
}

static void put_item(Buf *out, Buf *item) {
    Str text = {buf_cstring(item), item->length};
    if (text.length && !strpbrk(text.data, "\"\\{}, \t\n\r\v\f") &&
        !str_equal_ignoring_case(text, STR("null"))) {
        buf_append_str(out, text);
        return;
    }
    buf_append_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\') buf_append_byte(out, '\\');
        buf_append_byte(out, text.data[i]);
    }
    buf_append_byte(out, '"');
}

static void format_array(const Type *type, Str array, const TimeZone *zone, Buf *out) {
    AUTO(buf_fini) Buf scratch = {0};
    AUTO(buf_fini) Buf item = {0};
    buf_append_byte(out, '{');
    ARRAY_EACH (element, type, array) {
        if (element.key.data != array.data) buf_append_byte(out, ',');
        Datum value;
        if (element_load(type, element, &scratch, &value)) {
            item.length = 0;
            type->format(&value, zone, &item);
            put_item(out, &item);
        } else {
            buf_append_str(out, STR("NULL"));
        }
    }
    buf_append_byte(out, '}');
}

static int32_t read_i32(Reader *reader) {
    return (int32_t)be32toh(READ(uint32_t, reader));
}

/* The number of dimensions, whether there is a NULL, the elements' oid, the length and lower bound
 * of each dimension, and each element behind its length. */
static Error *receive_array(const Type *type, Str bytes, void *out) {
    Reader reader = {bytes};
    int32_t dimensions = read_i32(&reader), flags = read_i32(&reader), oid = read_i32(&reader);
    int32_t count = dimensions ? read_i32(&reader) : 0, first = dimensions ? read_i32(&reader) : 1;
    if (reader.overrun || dimensions < 0 || (flags & ~1) || count < 0)
        return error_invalid_binary(array_type_of(type));
    if (type_by_oid(oid) != type)
        return error_new(SQLSTATE_DATATYPE_MISMATCH,
                         "binary data has array element type %d instead of %s", oid, type->name);
    if (dimensions > 1) return error_nested_array();
    if (count && first != 1) return error_lower_bound();
    AUTO(buf_fini) Buf array = {0};
    for (; count && !reader.overrun; count--) {
        int32_t length = read_i32(&reader);
        Str item = read_bytes(&reader, length == -1 ? 0 : (uint32_t)length);
        Datum value;
        if (reader.overrun) break;
        if (length != -1) TRY(type->receive(item, &value));
        array_put(&array, type, length == -1 ? NULL : &value);
    }
    if (reader.overrun || reader.rest.length) return error_invalid_binary(array_type_of(type));
    return give_parsed(&array, out);
}

static void send_array(const Type *type, Str array, Buf *out) {
    int64_t count = 0;
    bool has_null = false;
    ARRAY_EACH (element, type, array) {
        count++;
        has_null |= element_is_null(element);
    }
    const int64_t head[] = {count > 0, has_null, type->oid, count, 1};
    for (size_t i = 0; i < (count ? 5 : 3); i++) send_integer(out, head[i], 4);
    AUTO(buf_fini) Buf scratch = {0};
    ARRAY_EACH (element, type, array) {
        send_integer(out, -1, 4);
        Datum value;
        if (!element_load(type, element, &scratch, &value)) continue;
        size_t start = out->length;
        type->send(&value, out);
        STORE(uint32_t, out->data + start - 4, htobe32(out->length - start));
    }
}

/* The element's type, its id and name, the array's oid, and whether elements have spellings. */
#define ARRAY_TYPES(ROW)                                                                           \
    ROW(boolean, BOOLEAN, "boolean", 1000, false)                                                  \
    ROW(smallint, SMALLINT, "smallint", 1005, false)                                               \
    ROW(integer, INTEGER, "integer", 1007, false)                                                  \
    ROW(bigint, BIGINT, "bigint", 1016, false)                                                     \
    ROW(real, REAL, "real", 1021, true)                                                            \
    ROW(double, DOUBLE, "double precision", 1022, true)                                            \
    ROW(numeric, NUMERIC, "numeric", 1231, true)                                                   \
    ROW(varchar, VARCHAR, "character varying", 1015, false)                                        \
    ROW(bytea, BYTEA, "bytea", 1001, false)                                                        \
    ROW(date, DATE, "date", 1182, false)                                                           \
    ROW(time, TIME, "time without time zone", 1183, false)                                         \
    ROW(timestamp, TIMESTAMP, "timestamp without time zone", 1115, false)                          \
    ROW(timestamptz, TIMESTAMPTZ, "timestamp with time zone", 1185, false)                         \
    ROW(interval, INTERVAL, "interval", 1187, true)                                                \
    ROW(uuid, UUID, "uuid", 2951, false)                                                           \
    ROW(jsonb, JSONB, "jsonb", 3807, false)

#define FORMS(of, ...)                                                                             \
    static Error *of##s_parse(Str text, const TimeZone *zone, void *out) {                         \
        return parse_array(&type_##of, text, zone, out);                                           \
    }                                                                                              \
    static void of##s_format(const void *value, const TimeZone *zone, Buf *out) {                  \
        format_array(&type_##of, *(const Str *)value, zone, out);                                  \
    }                                                                                              \
    static Error *of##s_receive(Str bytes, void *out) {                                            \
        return receive_array(&type_##of, bytes, out);                                              \
    }                                                                                              \
    static void of##s_send(const void *value, Buf *out) {                                          \
        send_array(&type_##of, *(const Str *)value, out);                                          \
    }                                                                                              \
    static int of##s_compare(const void *a, const void *b) {                                       \
        return array_compare(&type_##of, *(const Str *)a, *(const Str *)b);                        \
    }
ARRAY_TYPES(FORMS)

#define TYPE(of, ID, text, array_oid, spelt)                                                       \
    [PB__TYPE_ID__##ID] = {                                                                        \
        .id = PB__TYPE_ID__##ID##_ARRAY,                                                           \
        .name = text "[]",                                                                         \
        .oid = array_oid,                                                                          \
        .width = sizeof(Str),                                                                      \
        .representation = REPRESENT_BYTES,                                                         \
        .has_spellings = spelt,                                                                    \
        .element = &type_##of,                                                                     \
        .parse = of##s_parse,                                                                      \
        .format = of##s_format,                                                                    \
        .receive = of##s_receive,                                                                  \
        .send = of##s_send,                                                                        \
        .compare = of##s_compare,                                                                  \
    },
const Type array_types[ARRAY_TYPE_COUNT] = {ARRAY_TYPES(TYPE)};
