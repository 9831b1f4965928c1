/* Arithmetic on numerics.
 *
 * A finite numeric is mantissa / 10^scale, with |mantissa| < 2^96. A result keeps the scale of its
 * operands as far as it fits; digits beyond that are rounded half to even, and a whole part that
 * does not fit is an error. Adding zero changes nothing, not even the scale, and a product with
 * zero is a plain 0. NaN and the infinities behave as in PostgreSQL. */
#pragma once

#include "common/types/type.h"

enum { NUMERIC_SCALE_MAX = 28, NUMERIC_DIGITS_MAX = 29 };
#define NUMERIC_MANTISSA_MAX (((Int128)1 << 96) - 1)

/* `low` and the upper 56 bits of `high` are the mantissa, in two's complement. The lowest byte of
 * `high` is the scale, or one of these. A stored format. */
enum { NUMERIC_TAG_INFINITE = 0x40, NUMERIC_TAG_NAN = 0x80 };

/* The arguments must be in range. */
static inline Numeric numeric_make(Int128 mantissa, unsigned scale) {
    return (Numeric){(uint64_t)mantissa, (int64_t)(mantissa >> 64) * 256 + scale};
}

static inline Int128 numeric_mantissa(Numeric value) {
    return (Int128)((Uint128)(value.high >> 8) << 64 | value.low);
}

static inline unsigned numeric_scale(Numeric value) {
    return value.high & 0xFF;
}

static inline Numeric numeric_nan(void) {
    return numeric_make(1, NUMERIC_TAG_NAN);
}

/* `sign` is 1 or -1. */
static inline Numeric numeric_infinity(int sign) {
    return numeric_make(sign, NUMERIC_TAG_INFINITE);
}

static inline bool numeric_is_nan(Numeric value) {
    return value.high & NUMERIC_TAG_NAN;
}

static inline bool numeric_is_finite(Numeric value) {
    return !(value.high & (NUMERIC_TAG_INFINITE | NUMERIC_TAG_NAN));
}

/* -1, 0 or 1; the last for NaN. */
static inline int numeric_sign(Numeric value) {
    return COMPARE(numeric_mantissa(value), 0);
}

static inline Numeric numeric_negate(Numeric value) {
    if (numeric_is_nan(value)) return value;
    return numeric_make(-numeric_mantissa(value), numeric_scale(value));
}

static inline Numeric numeric_abs(Numeric value) {
    return numeric_sign(value) < 0 ? numeric_negate(value) : value;
}

static inline Numeric numeric_from_int64(int64_t value) {
    return numeric_make(value, 0);
}

MUST_USE Error *numeric_from_int128(Int128 value, Numeric *out);
/* mantissa / 10^scale, for any mantissa and a scale of at least -38. */
MUST_USE Error *numeric_from_scaled(Int128 mantissa, int scale, Numeric *out);
/* The value rounded to so many significant digits, without zeros at the end of its fraction. */
MUST_USE Error *numeric_from_double(double value, int digits, Numeric *out);
double numeric_to_double(Numeric value);

/* These take any operands; the inline functions below call them for all but the usual ones. */
MUST_USE Error *numeric_add_any(Numeric a, Numeric b, Numeric *out);
MUST_USE Error *numeric_multiply_any(Numeric a, Numeric b, Numeric *out);
int numeric_compare_any(Numeric a, Numeric b);

/* Whether it is finite and its mantissa fits in 64 bits. */
static inline bool numeric_is_small(Numeric value) {
    return value.high >> 8 == (int64_t)value.low >> 63 && numeric_is_finite(value);
}

static inline bool numeric_mantissa_fits(Int128 mantissa) {
    return (Uint128)(mantissa + NUMERIC_MANTISSA_MAX) <= (Uint128)(2 * NUMERIC_MANTISSA_MAX);
}

MUST_USE static inline Error *numeric_add(Numeric a, Numeric b, Numeric *out) {
    Int128 sum = numeric_mantissa(a) + numeric_mantissa(b);
    if (numeric_scale(a) != numeric_scale(b) || !numeric_is_finite(a) ||
        !numeric_mantissa_fits(sum))
        return numeric_add_any(a, b, out);
    *out = numeric_make(sum, numeric_scale(a));
    return NULL;
}

MUST_USE static inline Error *numeric_subtract(Numeric a, Numeric b, Numeric *out) {
    return numeric_add(a, numeric_negate(b), out);
}

MUST_USE static inline Error *numeric_multiply(Numeric a, Numeric b, Numeric *out) {
    Int128 product = (Int128)(int64_t)a.low * (int64_t)b.low;
    unsigned scale = numeric_scale(a) + numeric_scale(b);
    if (UNLIKELY(!numeric_is_small(a) || !numeric_is_small(b) || scale > NUMERIC_SCALE_MAX ||
                 !numeric_mantissa_fits(product)))
        return numeric_multiply_any(a, b, out);
    *out = numeric_make(product, product ? scale : 0);
    return NULL;
}

/* As many digits as fit. A short quotient has RisingWave's digits: 1 / 2 is 0.50. */
MUST_USE Error *numeric_divide(Numeric a, Numeric b, Numeric *out);
/* With the sign of `a`. */
MUST_USE Error *numeric_remainder(Numeric a, Numeric b, Numeric *out);

static inline int numeric_compare(Numeric a, Numeric b) {
    if (numeric_scale(a) != numeric_scale(b)) return numeric_compare_any(a, b);
    return COMPARE(numeric_mantissa(a), numeric_mantissa(b));
}

/* A number that is ordered as the values are, and the same for equal ones. A stored format. */
Int128 numeric_rank(Numeric value);
Numeric numeric_from_rank(Int128 rank);

typedef enum Rounding {
    ROUND_HALF_AWAY,
    ROUND_HALF_EVEN,
    ROUND_TO_ZERO,
    ROUND_DOWN,
    ROUND_UP
} Rounding;

/* To at most `scale` digits after the point; if that is negative, to tens, hundreds and so on. */
MUST_USE Error *numeric_round(Numeric value, int scale, Rounding rounding, Numeric *out);
/* Without zeros at the end of its fraction. */
Numeric numeric_trim(Numeric value);
