/* The text, binary and key forms of numeric. */
#include "common/types/forms.h"
#include "common/types/numeric.h"

/* Gathers any number of digits as digits / 10^scale, keeping enough of them to round right. */
typedef struct Digits {
    Int128 digits;
    int64_t scale;
    bool lost_any;
} Digits;

static void digits_append(Digits *sum, unsigned digit) {
    if (sum->digits >> 116) {
        sum->scale--;
        sum->lost_any |= digit != 0;
    } else {
        sum->digits = sum->digits * 10 + digit;
    }
}

/* Fails for a value that is too large, or so small that nothing is left of it. */
static Error *digits_finish(Digits sum, bool negative, Numeric *out) {
    if (!sum.digits) {
        *out = numeric_make(0, MIN(MAX(sum.scale, 0), NUMERIC_SCALE_MAX));
        return NULL;
    }
    if (sum.scale < -NUMERIC_DIGITS_MAX || sum.scale > 100) return error_out_of_range("numeric");
    // The last digit kept is far below those that count, and only has to break a tie.
    sum.digits |= sum.lost_any;
    TRY(numeric_from_scaled(negative ? -sum.digits : sum.digits, (int)sum.scale, out));
    return numeric_sign(*out) ? NULL : error_out_of_range("numeric");
}

static size_t take_all_digits(Str *rest, Digits *sum) {
    size_t count = 0;
    for (; is_digit(peek(*rest, count)); count++) digits_append(sum, rest->data[count] - '0');
    *rest = str_skip(*rest, count);
    return count;
}

static Error *parse_unusual(Str text, Numeric *out) {
    Str rest = str_trim(text);
    if (word_is_among(rest, "nan")) {
        *out = numeric_nan();
        return NULL;
    }
    bool negative = take_sign(&rest);
    if (word_is_among(rest, "inf infinity")) {
        *out = numeric_infinity(negative ? -1 : 1);
        return NULL;
    }
    Digits sum = {0};
    size_t whole = take_all_digits(&rest, &sum);
    size_t fraction = take_byte(&rest, '.') ? take_all_digits(&rest, &sum) : 0;
    sum.scale += (int64_t)fraction;
    bool is_valid = whole + fraction;
    if (take_byte(&rest, 'e') || take_byte(&rest, 'E')) {
        bool shrinks = take_sign(&rest);
        uint64_t exponent = 0;
        is_valid &= take_digits(&rest, 18, &exponent) > 0;
        sum.scale += shrinks ? (int64_t)exponent : -(int64_t)exponent;
    }
    if (!is_valid || rest.length)
        return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, &type_numeric, text);
    AUTO(error_free) Error *error = digits_finish(sum, negative, out);
    return error ? error_text_out_of_range(&type_numeric, text) : NULL;
}

static Error *numeric_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    PlainDecimal plain;
    if (UNLIKELY(!read_plain_decimal(text, &plain))) return parse_unusual(text, out);
    Int128 mantissa = plain.digits;
    *(Numeric *)out = numeric_make(plain.negative ? -mantissa : mantissa, plain.scale);
    return NULL;
}

static Uint128 magnitude(Numeric value) {
    return numeric_mantissa(value) * numeric_sign(value);
}

static void numeric_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    Numeric number = *(const Numeric *)value;
    if (numeric_sign(number) < 0) buf_append_byte(out, '-');
    if (!numeric_is_finite(number)) {
        buf_append_str(out, numeric_is_nan(number) ? STR("NaN") : STR("Infinity"));
        return;
    }
    char text[NUMERIC_DIGITS_MAX], *end = text + sizeof text, *first = end;
    Uint128 wide = magnitude(number);
    for (; wide >> 64; wide /= 10) *--first = (char)('0' + wide % 10);
    for (uint64_t rest = wide; rest || first == end; rest /= 10) *--first = (char)('0' + rest % 10);
    put_scaled(out, (Str){first, end - first}, (int)numeric_scale(number));
}

/* The binary form is four 16-bit numbers (the count of groups, the weight of the first, the sign
 * and the scale), then the groups: digits to the base 10000, aligned at the point. */
enum {
    SIGN_POSITIVE = 0,
    SIGN_NEGATIVE = 0x4000,
    SIGN_NAN = 0xC000,
    SIGN_INFINITY = 0xD000,
    SIGN_MINUS_INFINITY = 0xF000,
    GROUP_DIGITS = 4,
    GROUP_BASE = 10000,
};

static uint16_t read_u16(Reader *reader) {
    return be16toh(READ(uint16_t, reader));
}

static Error *numeric_receive(Str bytes, void *out) {
    Reader reader = {bytes};
    int count = read_u16(&reader), weight = (int16_t)read_u16(&reader);
    int sign = read_u16(&reader), scale = read_u16(&reader);
    if (reader.overrun || reader.rest.length != 2 * (size_t)count)
        return error_invalid_binary(&type_numeric);
    if (sign == SIGN_NAN || sign == SIGN_INFINITY || sign == SIGN_MINUS_INFINITY) {
        *(Numeric *)out =
            sign == SIGN_NAN ? numeric_nan() : numeric_infinity(sign == SIGN_INFINITY ? 1 : -1);
        return NULL;
    }
    if (sign != SIGN_POSITIVE && sign != SIGN_NEGATIVE) return error_invalid_binary(&type_numeric);

    Digits sum = {.scale = scale};
    int digits_left = (weight + 1) * GROUP_DIGITS + scale;
    while (digits_left > 0) {
        unsigned group = read_u16(&reader); // zeros at the end are left out, and read as such
        if (group >= GROUP_BASE) return error_invalid_binary(&type_numeric);
        for (int i = GROUP_DIGITS; i-- && digits_left; digits_left--)
            digits_append(&sum, group / powers_of_ten[i] % 10);
    }
    return digits_finish(sum, sign == SIGN_NEGATIVE, out);
}

static int sign_word(Numeric value) {
    if (numeric_is_nan(value)) return SIGN_NAN;
    if (numeric_sign(value) < 0)
        return numeric_is_finite(value) ? SIGN_NEGATIVE : SIGN_MINUS_INFINITY;
    return numeric_is_finite(value) ? SIGN_POSITIVE : SIGN_INFINITY;
}

static void numeric_send(const void *value, Buf *out) {
    Numeric number = *(const Numeric *)value;
    int scale = numeric_is_finite(number) ? (int)numeric_scale(number) : 0;
    int fraction_groups = (scale + GROUP_DIGITS - 1) / GROUP_DIGITS;
    Uint128 rest = numeric_is_finite(number) ? magnitude(number) : 0;
    rest *= powers_of_ten[fraction_groups * GROUP_DIGITS - scale];

    uint16_t groups[NUMERIC_DIGITS_MAX / GROUP_DIGITS + 2];
    int count = 0, weight = rest ? -fraction_groups - 1 : 0;
    for (; rest; rest /= GROUP_BASE, weight++)
        if (count || rest % GROUP_BASE) groups[count++] = rest % GROUP_BASE;
    int header[] = {count, weight, sign_word(number), scale};
    for (size_t i = 0; i < COUNT_OF(header); i++) send_integer(out, header[i], 2);
    while (count) send_integer(out, groups[--count], 2);
}

static int compare_numeric(const void *a, const void *b) {
    return numeric_compare(*(const Numeric *)a, *(const Numeric *)b);
}

static void numeric_key_encode(const void *value, uint8_t *out) {
    wide_key_encode(numeric_rank(*(const Numeric *)value), out);
}

static void numeric_key_decode(const uint8_t *key, void *out) {
    *(Numeric *)out = numeric_from_rank(wide_key_decode(key));
}

const Type type_numeric = {
    .id = PB__TYPE_ID__NUMERIC,
    .name = "numeric",
    .oid = 1700,
    .width = sizeof(Numeric),
    .representation = REPRESENT_FIXED,
    .parse = numeric_parse,
    .format = numeric_format,
    .receive = numeric_receive,
    .send = numeric_send,
    .compare = compare_numeric,
    .key_encode = numeric_key_encode,
    .key_decode = numeric_key_decode,
};
