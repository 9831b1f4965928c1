#include "common/formats/json_values.h"

#include "common/types/array.h"

#include <math.h>
#include <stdlib.h>

static bool is_timestamp(const Field *field) {
    return field->type == &type_timestamp || field->type == &type_timestamptz;
}

static long double micros_per_unit(TimeMode mode, long double number) {
    if (mode != TIME_MODE_GUESS_UNIT) return mode == TIME_MODE_MILLI ? 1e3L : 1;
    // Each unit covers the years 1973 to 5138.
    long double size = fabsl(number);
    return size < 1e11L ? 1e6L : size < 1e14L ? 1e3L : size < 1e17L ? 1 : 1e-3L;
}

/* The number is followed by a byte that is not part of it. */
static void set_time_since_1970(Decoder *decoder, Field *field, Str number) {
    static const long double year_1 = -62135596800e6L, year_10000 = 253402300800e6L;
    TimeMode mode = decoder->format.time_mode;
    if (mode == TIME_MODE_UTC_STRING) {
        field_refuse(decoder, field, number,
                     "is a number, but the handling mode takes only strings");
        return;
    }
    uint64_t whole;
    bool is_whole = scan_digits(number.data, 18, &whole) == number.data + number.length;
    long double count = is_whole ? whole : strtold(number.data, NULL);
    long double micros = count * micros_per_unit(mode, count);
    if (micros < year_1 || micros >= year_10000)
        field_refuse(decoder, field, number, "is out of range as a time since 1970");
    else if (field->column)
        COLUMN_VALUES(int64_t, field->column)[decoder->row] = llrintl(micros);
}

/* 1e3 and 2.000 are integers too. */
static void set_integer(Decoder *decoder, Field *field, Str number) {
    AUTO(buf_fini) Buf plain = {0};
    Str digits = number;
    if (strspn(number.data, "-0123456789") < number.length) {
        Numeric value;
        AUTO(error_free) Error *error = type_numeric.parse(number, NULL, &value);
        if (!error) type_numeric.format(&value, NULL, &plain);
        const char *text = buf_cstring(&plain), *point = strchrnul(text, '.');
        if (!error && !point[strspn(point, ".0")]) digits = (Str){text, point - text};
    }
    field_set_text(decoder, field, decoder->row, digits);
}

static void set_string(Decoder *decoder, Field *field, JsonString string) {
    Str text = string.spelt;
    if (string.has_escapes &&
        !json_unescape(string.spelt, field_room(decoder, field, text.length), &text)) {
        field_refuse(decoder, field, text, "has \\u0000 or half of a surrogate pair");
        return;
    }
    // Without a stated unit, digits in a string could as well be a date, such as 20260101.
    TimeMode mode = decoder->format.time_mode;
    uint64_t unused;
    if (is_timestamp(field) && (mode == TIME_MODE_MILLI || mode == TIME_MODE_MICRO) &&
        !string.has_escapes && scan_digits(text.data, 18, &unused) == text.data + text.length)
        set_time_since_1970(decoder, field, text);
    else
        field_set_text(decoder, field, decoder->row, text);
}

/* Each element is read as a field of its type would be. The array's syntax has been checked. */
static void set_array(Decoder *decoder, Field *field, const char *at) {
    AUTO(column_unref) Column *column = column_new(field->type->element, 1);
    AUTO(buf_fini) Buf array = {0};
    Field element = field_of(field->name, column->type);
    element.column = column;
    size_t row = decoder->row;
    decoder->row = 0;
    JsonFault unused;
    for (at = json_skip_blanks(at + 1); *at != ']' && !element.misfit;) {
        field_unset(decoder, &element);
        at = json_skip_blanks(json_decode_value(decoder, &element, at, &unused));
        if (*at == ',') at = json_skip_blanks(at + 1);
        if (!element.misfit) array_put(&array, column->type, column_get(column, 0));
    }
    decoder->row = row;
    array_put_end(&array);
    Str value = buf_str(&array);
    field->misfit = element.misfit;
    if (field->misfit) return;
    if (value.length > VALUE_BYTES_MAX)
        field_refuse(decoder, field, STR("the array"), "is too long");
    else if (field->column)
        column_set(field->column, row, &value);
}

const char *json_decode_value(Decoder *decoder, Field *field, const char *at, JsonFault *fault) {
    JsonString string;
    const char *end =
        *at == '"' ? json_read_string(at, &string, fault) : json_skip_value(at, fault);
    if (!end) return NULL;
    Str value = {at, end - at};
    bool is_number = *at == '-' || is_digit(*at);
    if (*at == '"' && field->type != &type_jsonb)
        set_string(decoder, field, string);
    else if (*at == 'n')
        field_set_null(decoder, field);
    else if (*at == '[' && field->type->element)
        set_array(decoder, field, at);
    else if (*at == '{' && field->type->element)
        field_refuse(decoder, field, value, "is an object, not an array");
    else if (is_number && field->kind == FIELD_INTEGER)
        set_integer(decoder, field, value);
    else if (is_number && is_timestamp(field))
        set_time_since_1970(decoder, field, value);
    else
        field_set_text(decoder, field, decoder->row, value);
    return end;
}
