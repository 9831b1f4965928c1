/* The numbers of jsonb, its text, and the type. */
#include "common/limits.h"
#include "common/types/forms.h"
#include "common/types/jsonb.h"

/* A number other than zero is 0.DIGITS times ten to an exponent, with no zero at either end of the
 * digits. Behind the tag come the exponent, the digits and a NUL; all inverted if it is negative,
 * so that the greater magnitude sorts first. */
enum { EXPONENT_BIAS = 0x8000, DIGITS_AT = 1 + sizeof(uint16_t) };

static void invert(char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) bytes[i] = (char)~bytes[i];
}

/* What follows the e. One that is far out of range is not exact. */
static int64_t read_exponent(Str rest) {
    bool is_negative = take_sign(&rest);
    while (take_byte(&rest, '0')) continue;
    uint64_t magnitude = 0;
    take_digits(&rest, 18, &magnitude);
    return is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
}

Error *jsonb_put_number(JsonbWriter *writer, Str text) {
    Buf *out = &writer->bytes;
    size_t start = out->length;
    Str rest = text;
    bool is_negative = take_sign(&rest), is_fraction = false;
    *buf_extend(out, DIGITS_AT) = is_negative ? JSONB_NEGATIVE : JSONB_POSITIVE;
    int64_t exponent = 0;
    for (; rest.length && !is_letter(*rest.data); rest = str_skip(rest, 1)) {
        if (*rest.data == '.') {
            is_fraction = true;
        } else if (*rest.data == '0' && out->length == start + DIGITS_AT) {
            exponent -= is_fraction;
        } else {
            buf_append_byte(out, *rest.data);
            exponent += !is_fraction;
        }
    }
    if (out->length == start + DIGITS_AT) {
        out->length = start;
        jsonb_put_tag(writer, JSONB_ZERO);
        return NULL;
    }
    if (rest.length) exponent += read_exponent(str_skip(rest, 1));
    if (magnitude_of(exponent) > JSONB_EXPONENT_MAX)
        return error_text_out_of_range(&type_jsonb, text);
    while (out->data[out->length - 1] == '0') out->length--;
    buf_append_byte(out, '\0');
    STORE(uint16_t, out->data + start + 1, htobe16(exponent + EXPONENT_BIAS));
    if (is_negative) invert(out->data + start + 1, out->length - start - 1);
    return NULL;
}

static void print_magnitude(Str number, Buf *out) {
    int exponent = be16toh(LOAD(uint16_t, number.data + 1)) - EXPONENT_BIAS;
    Str digits = {number.data + DIGITS_AT, number.length - DIGITS_AT - 1};
    put_scaled(out, digits, (int)digits.length - exponent);
}

static void print_negative(Str number, Buf *out) {
    AUTO(mem_free) char *magnitude = mem_copy(number.data, number.length);
    invert(magnitude, number.length);
    buf_append_byte(out, '-');
    print_magnitude((Str){magnitude, number.length}, out);
}

static void print_string(Str text, Buf *out) {
    static const char letters[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    buf_append_byte(out, '"');
    size_t printed = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && !letters[byte]) continue;
        buf_append(out, text.data + printed, i - printed);
        printed = i + 1;
        if (letters[byte])
            buf_append(out, (char[]){'\\', letters[byte]}, 2);
        else
            buf_printf(out, "\\u%04x", byte);
    }
    buf_append_str(out, str_skip(text, printed));
    buf_append_byte(out, '"');
}

enum { ONE_LINE = -1, INDENT_STEP = 4 };

static void print_value(Str value, int indent, Buf *out);

static void break_line(int indent, Buf *out) {
    if (indent != ONE_LINE) buf_printf(out, "\n%*s", indent, "");
}

static void print_container(Str container, const char *brackets, int indent, Buf *out) {
    int inner = indent == ONE_LINE ? ONE_LINE : indent + INDENT_STEP;
    buf_append_byte(out, brackets[0]);
    for (size_t i = 0, count = jsonb_count(container); i < count; i++) {
        if (indent != ONE_LINE && out->length > VALUE_BYTES_MAX) return;
        if (i) buf_append_str(out, indent == ONE_LINE ? STR(", ") : STR(","));
        break_line(inner, out);
        JsonbMember member = jsonb_member(container, i);
        if (member.key.data) {
            print_string(member.key, out);
            buf_append_str(out, STR(": "));
        }
        print_value(member.value, inner, out);
    }
    break_line(indent, out);
    buf_append_byte(out, brackets[1]);
}

static void print_value(Str value, int indent, Buf *out) {
    static const char *const words[] = {
        [JSONB_NULL] = "null", [JSONB_ZERO] = "0", [JSONB_FALSE] = "false", [JSONB_TRUE] = "true"};
    JsonbTag tag = jsonb_tag(value);
    if (jsonb_is_container(value))
        print_container(value, tag == JSONB_ARRAY ? "[]" : "{}", indent, out);
    else if (tag == JSONB_STRING)
        print_string(jsonb_string(value), out);
    else if (tag == JSONB_POSITIVE)
        print_magnitude(value, out);
    else if (tag == JSONB_NEGATIVE)
        print_negative(value, out);
    else
        buf_append_str(out, str_of(words[tag]));
}

void jsonb_print(Str value, Buf *out) {
    print_value(value, ONE_LINE, out);
}

void jsonb_print_indented(Str value, Buf *out) {
    print_value(value, 0, out);
}

static Error *jsonb_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    AUTO(jsonb_writer_fini) JsonbWriter writer = {0};
    TRY(jsonb_put_parsed(&writer, text));
    Str value = buf_str(&writer.bytes);
    if (value.length > VALUE_BYTES_MAX) return error_jsonb_too_long();
    *(Str *)out =
        (Str){memcpy(thread_scratch(value.length), value.data, value.length), value.length};
    return NULL;
}

static void jsonb_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    jsonb_print(*(const Str *)value, out);
}

/* PostgreSQL's binary form is this byte and then the text. */
enum { WIRE_VERSION = 1 };

static Error *jsonb_receive(Str bytes, void *out) {
    if (!take_byte(&bytes, WIRE_VERSION)) return error_invalid_binary(&type_jsonb);
    return jsonb_parse(bytes, NULL, out);
}

static void jsonb_send(const void *value, Buf *out) {
    buf_append_byte(out, WIRE_VERSION);
    jsonb_print(*(const Str *)value, out);
}

const Type type_jsonb = {
    .id = PB__TYPE_ID__JSONB,
    .name = "jsonb",
    .oid = 3802,
    .width = sizeof(Str),
    .representation = REPRESENT_BYTES,
    .parse = jsonb_parse,
    .format = jsonb_format,
    .receive = jsonb_receive,
    .send = jsonb_send,
    .compare = compare_bytes,
};
