#include "common/types/numeric.h"

#include "common/types/forms.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Up to 10^38. */
static Uint128 power_of_ten(unsigned exponent) {
    if (exponent <= 19) return powers_of_ten[exponent];
    return (Uint128)powers_of_ten[19] * powers_of_ten[exponent - 19];
}

static Uint128 absolute(Int128 value) {
    return value < 0 ? -(Uint128)value : (Uint128)value;
}

static Uint128 magnitude(Numeric value) {
    return absolute(numeric_mantissa(value));
}

static Numeric with_sign(bool negative, Uint128 digits, unsigned scale) {
    return numeric_make(negative ? -(Int128)digits : (Int128)digits, scale);
}

/* An exact intermediate result, least significant limb first. */
enum { LIMB_COUNT = 4 };
typedef struct Wide {
    uint64_t limbs[LIMB_COUNT];
} Wide;

static void wide_add_at(Wide *wide, size_t limb, Uint128 addend) {
    for (; limb < LIMB_COUNT && addend; limb++) {
        Uint128 sum = (Uint128)wide->limbs[limb] + (uint64_t)addend;
        wide->limbs[limb] = (uint64_t)sum;
        addend = (addend >> 64) + (sum >> 64);
    }
}

static Wide wide_product(Uint128 a, Uint128 b) {
    Wide product = {0};
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; j < 2; j++)
            wide_add_at(&product, i + j,
                        (Uint128)(uint64_t)(a >> 64 * i) * (uint64_t)(b >> 64 * j));
    return product;
}

static void wide_negate(Wide *wide) {
    for (size_t i = 0; i < LIMB_COUNT; i++) wide->limbs[i] = ~wide->limbs[i];
    wide_add_at(wide, 0, 1);
}

/* Returns the remainder. */
static unsigned wide_divide_by_ten(Wide *wide) {
    uint64_t rest = 0;
    for (size_t i = LIMB_COUNT; i--;) {
        // In halves, so that the compiler can multiply instead of dividing.
        uint64_t upper = rest << 32 | wide->limbs[i] >> 32;
        uint64_t lower = (upper % 10) << 32 | (uint32_t)wide->limbs[i];
        wide->limbs[i] = (upper / 10) << 32 | lower / 10;
        rest = lower % 10;
    }
    return rest;
}

/* Drops as few digits as will make the value fit. */
static Error *wide_to_numeric(Wide wide, bool negative, int scale, Numeric *out) {
    unsigned dropped = 0;
    bool dropped_more = false;
    for (; scale >= 0; scale--) {
        if (scale <= NUMERIC_SCALE_MAX && !(wide.limbs[3] | wide.limbs[2] | wide.limbs[1] >> 32)) {
            Uint128 digits = (Uint128)wide.limbs[1] << 64 | wide.limbs[0];
            digits += dropped > 5 || (dropped == 5 && (dropped_more || digits & 1));
            if (digits <= NUMERIC_MANTISSA_MAX) {
                *out = with_sign(negative, digits, scale);
                return NULL;
            }
        }
        dropped_more |= dropped != 0;
        dropped = wide_divide_by_ten(&wide);
    }
    return error_out_of_range("numeric");
}

Error *numeric_from_scaled(Int128 mantissa, int scale, Numeric *out) {
    Wide wide = wide_product(absolute(mantissa), power_of_ten(MAX(-scale, 0)));
    return wide_to_numeric(wide, mantissa < 0, MAX(scale, 0), out);
}

Error *numeric_from_int128(Int128 value, Numeric *out) {
    if (absolute(value) > NUMERIC_MANTISSA_MAX) return error_out_of_range("numeric");
    *out = numeric_make(value, 0);
    return NULL;
}

Error *numeric_from_double(double value, int digits, Numeric *out) {
    if (isfinite(value) && fabs(value) > (double)NUMERIC_MANTISSA_MAX)
        return error_out_of_range("numeric");
    *out = (Numeric){0};
    if (fabs(value) < 0.5e-28) return NULL;
    char text[40];
    snprintf(text, sizeof text, "%.*g", digits, isnan(value) ? NAN : value);
    TRY(type_numeric.parse(str_of(text), NULL, out));
    *out = numeric_trim(*out);
    return NULL;
}

double numeric_to_double(Numeric value) {
    if (numeric_is_nan(value)) return NAN;
    if (!numeric_is_finite(value)) return numeric_sign(value) * (double)INFINITY;
    unsigned scale = numeric_scale(value);
    if (!(magnitude(value) >> DBL_MANT_DIG) && scale < COUNT_OF(powers_of_ten))
        return (double)(int64_t)value.low / (double)powers_of_ten[scale];
    AUTO(buf_fini) Buf text = {0};
    type_numeric.format(&value, NULL, &text);
    return strtod(buf_cstring(&text), NULL);
}

static bool both_finite(Numeric a, Numeric b) {
    return numeric_is_finite(a) && numeric_is_finite(b);
}

/* A double that behaves as the value does beside NaN or an infinity. */
static double stand_in(Numeric value) {
    return numeric_is_finite(value) ? numeric_sign(value) : numeric_to_double(value);
}

Error *numeric_add_any(Numeric a, Numeric b, Numeric *out) {
    if (!both_finite(a, b)) return numeric_from_double(stand_in(a) + stand_in(b), 1, out);
    if (!numeric_sign(a) || !numeric_sign(b)) {
        *out = numeric_sign(a) ? a : b;
        return NULL;
    }
    Numeric coarse = numeric_scale(a) < numeric_scale(b) ? a : b;
    Numeric fine = numeric_scale(a) < numeric_scale(b) ? b : a;
    unsigned scale = numeric_scale(fine), shift = scale - numeric_scale(coarse);
    if (numeric_is_small(coarse) && shift <= 18) {
        Int128 sum = numeric_mantissa(coarse) * powers_of_ten[shift] + numeric_mantissa(fine);
        if (!numeric_mantissa_fits(sum)) return numeric_from_scaled(sum, (int)scale, out);
        *out = numeric_make(sum, scale);
        return NULL;
    }
    // The sum is worked out as if `fine` were positive.
    Wide sum = wide_product(magnitude(coarse), power_of_ten(shift));
    if (numeric_sign(a) != numeric_sign(b)) wide_negate(&sum);
    wide_add_at(&sum, 0, magnitude(fine));
    bool flipped = sum.limbs[LIMB_COUNT - 1] >> 63;
    if (flipped) wide_negate(&sum);
    return wide_to_numeric(sum, flipped != (numeric_sign(fine) < 0), (int)scale, out);
}

Error *numeric_multiply_any(Numeric a, Numeric b, Numeric *out) {
    int sign = numeric_sign(a) * numeric_sign(b);
    if (!sign || !both_finite(a, b)) return numeric_from_double(stand_in(a) * stand_in(b), 1, out);
    return wide_to_numeric(wide_product(magnitude(a), magnitude(b)), sign < 0,
                           (int)(numeric_scale(a) + numeric_scale(b)), out);
}

/* A remainder is below 2^96, so it can be shifted by this many digits within 128 bits. */
enum { STEP_DIGITS = 9 };

/* RisingWave drops up to 7 of the zeros that long division leaves, and 8 more for as long as the
 * low 32 bits are clear. So a half is 0.50. */
static Numeric trim_quotient(Numeric value) {
    unsigned scale = numeric_scale(value), least = numeric_scale(numeric_trim(value));
    Int128 mantissa = numeric_mantissa(value);
    for (; !(uint32_t)mantissa && scale >= least + 8; scale -= 8) mantissa /= powers_of_ten[8];
    unsigned dropped = MIN(scale - least, 7);
    return numeric_make(mantissa / powers_of_ten[dropped], scale - dropped);
}

Error *numeric_divide(Numeric a, Numeric b, Numeric *out) {
    if (!numeric_sign(b) && !numeric_is_nan(a)) return error_division_by_zero();
    if (!numeric_sign(a) || !both_finite(a, b))
        return numeric_from_double(stand_in(a) / stand_in(b), 1, out);

    Uint128 divisor = magnitude(b);
    CHECK(divisor);
    Uint128 quotient = magnitude(a) / divisor;
    Uint128 rest = magnitude(a) - quotient * divisor;
    int scale = (int)numeric_scale(a) - (int)numeric_scale(b);
    bool is_exact = !rest;
    for (int step = STEP_DIGITS; step && (scale < 0 || (rest && scale < NUMERIC_SCALE_MAX));) {
        step = MIN(step, (rest ? NUMERIC_SCALE_MAX : 0) - scale);
        while (step && quotient * powers_of_ten[step] > NUMERIC_MANTISSA_MAX) step--;
        Uint128 shifted = rest * powers_of_ten[step], more = shifted / divisor;
        if (quotient * powers_of_ten[step] + more > NUMERIC_MANTISSA_MAX) {
            step--;
            continue;
        }
        quotient = quotient * powers_of_ten[step] + more;
        rest = shifted - more * divisor;
        scale += step;
    }
    if (scale < 0) return error_out_of_range("numeric");
    quotient += 2 * rest > divisor || (2 * rest == divisor && quotient & 1);
    TRY(numeric_from_scaled((Int128)quotient * numeric_sign(a) * numeric_sign(b), scale, out));
    if (!is_exact) *out = trim_quotient(*out);
    return NULL;
}

Error *numeric_remainder(Numeric a, Numeric b, Numeric *out) {
    if (!numeric_sign(b) && !numeric_is_nan(a)) return error_division_by_zero();
    *out = numeric_is_finite(a) && !numeric_is_nan(b) ? a : numeric_nan();
    if (!both_finite(a, b)) return NULL;

    unsigned scale = MAX(numeric_scale(a), numeric_scale(b));
    Uint128 divisor;
    if (__builtin_mul_overflow(magnitude(b), power_of_ten(scale - numeric_scale(b)), &divisor))
        return NULL;
    Uint128 rest = magnitude(a) % divisor;
    for (unsigned at = numeric_scale(a); at < scale; at += STEP_DIGITS)
        rest = rest * powers_of_ten[MIN(scale - at, STEP_DIGITS)] % divisor;
    *out = with_sign(numeric_sign(a) < 0, rest, scale);
    return NULL;
}

int numeric_compare_any(Numeric a, Numeric b) {
    int shift = (int)numeric_scale(b) - (int)numeric_scale(a);
    if (numeric_is_small(a) && numeric_is_small(b) && abs(shift) <= 18) {
        Int128 left = (Int128)(int64_t)a.low * (int64_t)powers_of_ten[MAX(shift, 0)];
        Int128 right = (Int128)(int64_t)b.low * (int64_t)powers_of_ten[MAX(-shift, 0)];
        return COMPARE(left, right);
    }
    Int128 left = numeric_rank(a), right = numeric_rank(b);
    return COMPARE(left, right);
}

/* A rank is the place of the first digit, above the digits padded to NUMERIC_DIGITS_MAX. */
enum { RANK_DIGIT_BITS = 100, RANK_PLACE_BIAS = 32, RANK_PLACE_INFINITE = 100, RANK_PLACE_NAN };

static unsigned count_digits(Uint128 value) {
    unsigned bits = value >> 64 ? 128 - __builtin_clzll((uint64_t)(value >> 64))
                                : 64 - __builtin_clzll((uint64_t)value);
    unsigned at_least = bits * 1233 >> 12; // 1233 / 4096 is just below log10(2)
    return at_least + (value >= power_of_ten(at_least));
}

Int128 numeric_rank(Numeric value) {
    if (!numeric_sign(value)) return 0;
    Uint128 digits = 0, place = numeric_is_nan(value) ? RANK_PLACE_NAN : RANK_PLACE_INFINITE;
    if (numeric_is_finite(value)) {
        unsigned count = count_digits(magnitude(value));
        digits = magnitude(value) * power_of_ten(NUMERIC_DIGITS_MAX - count);
        place = RANK_PLACE_BIAS + count - numeric_scale(value);
    }
    return numeric_sign(value) * (Int128)(place << RANK_DIGIT_BITS | digits);
}

static Numeric without_zeros(bool negative, Uint128 digits, unsigned scale) {
    for (unsigned step = 16; step; step /= 2) {
        // A multiple of 10^step is one of 2^step, which is cheaper to see.
        while (scale >= step && !(digits & (BIT(step) - 1)) && digits % powers_of_ten[step] == 0) {
            digits /= powers_of_ten[step];
            scale -= step;
        }
    }
    return with_sign(negative, digits, scale);
}

Numeric numeric_from_rank(Int128 rank) {
    unsigned place = absolute(rank) >> RANK_DIGIT_BITS;
    if (place == RANK_PLACE_NAN) return numeric_nan();
    if (place == RANK_PLACE_INFINITE) return numeric_infinity(COMPARE(rank, 0));
    Uint128 digits = absolute(rank) & (((Uint128)1 << RANK_DIGIT_BITS) - 1);
    return without_zeros(rank < 0, digits, NUMERIC_DIGITS_MAX + RANK_PLACE_BIAS - place);
}

Numeric numeric_trim(Numeric value) {
    if (!numeric_is_finite(value)) return value;
    return without_zeros(numeric_sign(value) < 0, magnitude(value), numeric_scale(value));
}

Error *numeric_round(Numeric value, int scale, Rounding rounding, Numeric *out) {
    *out = value;
    if (!numeric_is_finite(value) || scale >= (int)numeric_scale(value)) return NULL;
    scale = MAX(scale, -NUMERIC_DIGITS_MAX - 1);
    Uint128 unit = power_of_ten(MIN((int)numeric_scale(value) - scale, NUMERIC_DIGITS_MAX + 1));
    Uint128 kept = magnitude(value) / unit, rest = magnitude(value) - kept * unit;
    bool negative = numeric_sign(value) < 0;
    if (rounding == ROUND_HALF_AWAY) kept += 2 * rest >= unit;
    if (rounding == ROUND_HALF_EVEN) kept += 2 * rest + kept % 2 > unit;
    if (rounding == (negative ? ROUND_DOWN : ROUND_UP)) kept += rest != 0;
    if (scale < 0) return numeric_from_scaled(numeric_sign(value) * (Int128)kept, scale, out);
    *out = with_sign(negative, kept, scale);
    return NULL;
}
