/* real and double precision. A real is handled as the double of the same value. */
#include "common/types/float.h"

#include "common/types/forms.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

static double read_c_string(const Type *type, const char *text, char **end) {
    return type == &type_real ? strtof(text, end) : strtod(text, end);
}

/* If digits and power of ten are both exact in the type, one division rounds correctly. */
ALWAYS_INLINE bool divide_exactly(const Type *type, uint64_t digits, unsigned scale, double *out) {
    if (type == &type_real) {
        if (digits >> FLT_MANT_DIG || scale > 10) return false;
        *out = (float)digits / (float)powers_of_ten[scale];
    } else {
        if (digits >> DBL_MANT_DIG) return false;
        *out = (double)digits / (double)powers_of_ten[scale];
    }
    return true;
}

static Error *parse_unusual(const Type *type, Str text, double *out) {
    AUTO(buf_fini) Buf copy = {0};
    buf_append_str(&copy, str_trim(text));
    char *end;
    const char *start = buf_cstring(&copy);
    errno = 0;
    *out = read_c_string(type, start, &end);
    if (!copy.length || end != start + copy.length)
        return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, type, text);
    if (errno == ERANGE && (*out == 0 || isinf(*out))) return error_text_out_of_range(type, text);
    return NULL;
}

ALWAYS_INLINE Error *parse_float(const Type *type, Str text, double *out) {
    PlainDecimal plain;
    if (!read_plain_decimal(text, &plain) || !divide_exactly(type, plain.digits, plain.scale, out))
        return parse_unusual(type, text, out);
    if (plain.negative) *out = -*out;
    return NULL;
}

/* PostgreSQL prints no number that lies exactly between two floats, and so reads back only by the
 * rule for ties. A short one can do so only within this range. */
static bool is_tie(const Type *type, const char *text, double value) {
    if (value < 1e7 || value > 1e24) return false;
    long double mirrored = 2 * strtold(text, NULL) - value;
    return mirrored != value &&
           mirrored == (type == &type_real ? (float)mirrored : (double)mirrored);
}

/* digits / 10^scale */
typedef struct Decimal {
    uint64_t digits;
    int scale;
} Decimal;

/* Digits that read back as a positive, finite value: the fewest, but for zeros at their end.
 * Any `sure_digits` digits survive a round trip, so fewer need not be tried. */
static Decimal shortest_decimal(const Type *type, double value, int sure_digits) {
    int scale = sure_digits - 1 - (int)floor(log10(value));
    if (scale >= 0 && scale < (int)COUNT_OF(powers_of_ten)) {
        uint64_t digits = llrint(value * (double)powers_of_ten[scale]);
        double back;
        if (divide_exactly(type, digits, scale, &back) && back == value)
            return (Decimal){digits, scale};
    }
    bool is_subnormal = value < (type == &type_real ? FLT_MIN : DBL_MIN);
    for (int count = is_subnormal ? 1 : sure_digits;; count++) {
        char text[32];
        Str rest = {text, snprintf(text, sizeof text, "%#.*e", MIN(count, 17) - 1, value)};
        if (read_c_string(type, text, NULL) != value || (count < 17 && is_tie(type, text, value)))
            continue;
        uint64_t digits = 0;
        take_digits(&rest, 1, &digits);
        take_byte(&rest, '.');
        take_digits(&rest, count, &digits);
        return (Decimal){digits, count - 1 - (int)strtol(rest.data + 1, NULL, 10)};
    }
}

static void format_float(const Type *type, double value, Buf *out) {
    if (signbit(value) && !isnan(value)) buf_append_byte(out, '-');
    if (!isfinite(value) || value == 0) {
        buf_append_str(out, str_of(isnan(value) ? "NaN" : value == 0 ? "0" : "Infinity"));
        return;
    }
    int sure_digits = type == &type_real ? FLT_DIG : DBL_DIG;
    Decimal decimal = shortest_decimal(type, fabs(value), sure_digits);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10) decimal.scale--;
    char text[20], *first = text + sizeof text;
    for (; decimal.digits; decimal.digits /= 10) *--first = (char)('0' + decimal.digits % 10);
    Str digits = {first, text + sizeof text - first};

    int exponent = (int)digits.length - 1 - decimal.scale;
    if (exponent >= -4 && exponent < sure_digits) {
        put_scaled(out, digits, decimal.scale);
        return;
    }
    put_scaled(out, digits, (int)digits.length - 1);
    buf_append_str(out, exponent < 0 ? STR("e-") : STR("e+"));
    put_digits(out, abs(exponent), 2);
}

/* A key is the value's bits, all flipped if it is negative, else only the sign. */
#define FLOAT_TYPE(short_name, ID, sql_name, type_oid, CType, bits)                                \
    static Error *short_name##_parse(Str text, UNUSED const TimeZone *zone, void *out) {           \
        double value;                                                                              \
        TRY(parse_float(&type_##short_name, text, &value));                                        \
        *(CType *)out = value;                                                                     \
        return NULL;                                                                               \
    }                                                                                              \
    static void short_name##_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {    \
        format_float(&type_##short_name, *(const CType *)value, out);                              \
    }                                                                                              \
    static Error *short_name##_receive(Str bytes, void *out) {                                     \
        int64_t word;                                                                              \
        TRY(receive_integer(&type_##short_name, bytes, bits / 8, &word));                          \
        memcpy(out, &word, bits / 8);                                                              \
        return NULL;                                                                               \
    }                                                                                              \
    static void short_name##_send(const void *value, Buf *out) {                                   \
        send_integer(out, LOAD(int##bits##_t, value), bits / 8);                                   \
    }                                                                                              \
    static int short_name##_compare(const void *a, const void *b) {                                \
        return float_compare(*(const CType *)a, *(const CType *)b);                                \
    }                                                                                              \
    static void short_name##_key_encode(const void *value, uint8_t *out) {                         \
        CType canonical = *(const CType *)value;                                                   \
        canonical = isnan(canonical) ? NAN : canonical == 0 ? 0 : canonical;                       \
        int##bits##_t word = LOAD(int##bits##_t, &canonical);                                      \
        STORE(uint##bits##_t, out, htobe##bits(word < 0 ? ~word : word ^ INT##bits##_MIN));        \
    }                                                                                              \
    static void short_name##_key_decode(const uint8_t *key, void *out) {                           \
        int##bits##_t word = be##bits##toh(LOAD(uint##bits##_t, key));                             \
        STORE(int##bits##_t, out, word < 0 ? word ^ INT##bits##_MIN : ~word);                      \
    }                                                                                              \
    const Type type_##short_name = {                                                               \
        .id = PB__TYPE_ID__##ID,                                                                   \
        .name = sql_name,                                                                          \
        .oid = type_oid,                                                                           \
        .width = bits / 8,                                                                         \
        .representation = REPRESENT_FIXED,                                                         \
        .parse = short_name##_parse,                                                               \
        .format = short_name##_format,                                                             \
        .receive = short_name##_receive,                                                           \
        .send = short_name##_send,                                                                 \
        .compare = short_name##_compare,                                                           \
        .key_encode = short_name##_key_encode,                                                     \
        .key_decode = short_name##_key_decode,                                                     \
    };

FLOAT_TYPE(real, REAL, "real", 700, float, 32)
FLOAT_TYPE(double, DOUBLE, "double precision", 701, double, 64)
