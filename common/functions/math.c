#include "common/functions/kernel.h"
#include "common/types/forms.h"
#include "common/types/numeric.h"

#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

DELEGATE1(decimal_round, Numeric, Numeric, numeric_round(a, 0, ROUND_HALF_AWAY, out))
DELEGATE1(decimal_trunc, Numeric, Numeric, numeric_round(a, 0, ROUND_TO_ZERO, out))
DELEGATE1(decimal_floor, Numeric, Numeric, numeric_round(a, 0, ROUND_DOWN, out))
DELEGATE1(decimal_ceil, Numeric, Numeric, numeric_round(a, 0, ROUND_UP, out))
DELEGATE2(decimal_round_to, Numeric, int32_t, Numeric, numeric_round(a, b, ROUND_HALF_AWAY, out))
DELEGATE2(decimal_trunc_to, Numeric, int32_t, Numeric, numeric_round(a, b, ROUND_TO_ZERO, out))
FORMULA1(decimal_sign, Numeric, Numeric,
         numeric_is_nan(a) ? a : numeric_from_int64(numeric_sign(a)))
FORMULA1(decimal_trim, Numeric, Numeric, numeric_trim(a))

static Error *constrain(CALL, Numeric value, int32_t precision, int32_t scale, Numeric *out) {
    TRY(numeric_round(value, scale, ROUND_HALF_AWAY, out));
    if (numeric_is_nan(*out)) return NULL;
    int digits = -(int)numeric_scale(*out); // before the point
    for (Int128 rest = numeric_mantissa(*out); rest; rest /= 10) digits++;
    if (numeric_is_finite(*out) && (!numeric_sign(*out) || digits <= precision - scale))
        return NULL;
    return error_detail(error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow"),
                        "numeric(%d, %d) holds values below 10^%d.", precision, scale,
                        precision - scale);
}
KERNEL3(constrain, Numeric, int32_t, int32_t, Numeric)

FORMULA1(float_rint, double, double, rint(a))
FORMULA1(float_trunc, double, double, trunc(a))
FORMULA1(float_floor, double, double, floor(a))
FORMULA1(float_ceil, double, double, ceil(a))
FORMULA1(float_sign, double, double, COMPARE(a, 0))

static Error *scale(const Call *call, size_t row, int32_t *out) {
    if (!numeric_is_finite(GET(Numeric, 0))) column_set_null(call->result, row);
    *out = (int32_t)numeric_scale(GET(Numeric, 0));
    return NULL;
}
ROW_KERNEL(scale, int32_t)

static Error *min_scale(const Call *call, size_t row, int32_t *out) {
    TRY(scale(call, row, out));
    *out = (int32_t)numeric_scale(numeric_trim(GET(Numeric, 0)));
    return NULL;
}
ROW_KERNEL(min_scale, int32_t)

/* The remainder goes first, since rounding could carry a quotient up to the next whole number. */
static Error *whole_quotient(CALL, Numeric a, Numeric b, Numeric *out) {
    Numeric rest = {0};
    if (numeric_is_finite(a)) TRY(numeric_remainder(a, b, &rest));
    TRY(numeric_subtract(a, rest, &a));
    TRY(numeric_divide(a, b, out));
    return numeric_round(*out, 0, ROUND_HALF_AWAY, out);
}
KERNEL2(whole_quotient, Numeric, Numeric, Numeric)

static Error *decimal_gcd(CALL, Numeric a, Numeric b, Numeric *out) {
    *out = numeric_nan();
    if (!numeric_is_finite(a) || !numeric_is_finite(b)) return NULL;
    for (*out = a; numeric_sign(b); b = a) {
        TRY(numeric_remainder(*out, b, &a));
        *out = b;
    }
    *out = numeric_abs(*out);
    return NULL;
}
KERNEL2(decimal_gcd, Numeric, Numeric, Numeric)

static Error *decimal_lcm(CALL, Numeric a, Numeric b, Numeric *out) {
    TRY(decimal_gcd(call, a, b, out));
    if (!numeric_sign(*out)) return NULL;
    TRY(whole_quotient(call, numeric_abs(a), *out, out));
    return numeric_multiply(*out, numeric_abs(b), out);
}
KERNEL2(decimal_lcm, Numeric, Numeric, Numeric)

static Uint128 gcd_of(int64_t a, int64_t b) {
    uint64_t kept = magnitude_of(a);
    for (uint64_t other = magnitude_of(b); other;) {
        uint64_t rest = kept % other;
        kept = other;
        other = rest;
    }
    return kept;
}

static Uint128 lcm_of(int64_t a, int64_t b) {
    return a && b ? magnitude_of(a) / gcd_of(a, b) * magnitude_of(b) : 0;
}

#define IF_IT_FITS(function, T, value)                                                             \
    DELEGATE2(function, T, T, T,                                                                   \
              __builtin_add_overflow(value, 0, out) ? error_out_of_range(call->result->type->name) \
                                                    : NULL)
IF_IT_FITS(i32_gcd, int32_t, gcd_of(a, b))
IF_IT_FITS(i64_gcd, int64_t, gcd_of(a, b))
IF_IT_FITS(i32_lcm, int32_t, lcm_of(a, b))
IF_IT_FITS(i64_lcm, int64_t, lcm_of(a, b))

static Error *factorial(CALL, int64_t count, Numeric *out) {
    if (count < 0)
        return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE,
                         "factorial of a negative number is undefined");
    *out = numeric_from_int64(1);
    for (; count > 1; count--) TRY(numeric_multiply(*out, numeric_from_int64(count), out));
    return NULL;
}
KERNEL1(factorial, int64_t, Numeric)

static Error *check_buckets(double value, double low, double high, int32_t count) {
    if (count > 0 && count < INT32_MAX && !isnan(value) && isfinite(high - low) && low != high)
        return NULL;
    return error_new(
        SQLSTATE_INVALID_ARGUMENT_FOR_WIDTH_BUCKET,
        "width_bucket needs a number, two different finite bounds and a positive count");
}

static Error *float_bucket(const Call *call, size_t row, int32_t *out) {
    double value = GET(double, 0), low = GET(double, 1), high = GET(double, 2);
    int32_t count = GET(int32_t, 3);
    TRY(check_buckets(value, low, high, count));
    double before = floor(count * (value - low) / (high - low));
    *out = (int32_t)MAX(MIN(before, count), -1) + 1;
    return NULL;
}
ROW_KERNEL(float_bucket, int32_t)

static Error *decimal_bucket(const Call *call, size_t row, int32_t *out) {
    Numeric value, range;
    int32_t count = GET(int32_t, 3);
    TRY(numeric_subtract(GET(Numeric, 0), GET(Numeric, 1), &value));
    TRY(numeric_subtract(GET(Numeric, 2), GET(Numeric, 1), &range));
    TRY(check_buckets(numeric_to_double(value), 0, numeric_to_double(range), count));
    *out = numeric_sign(value) == -numeric_sign(range) ? 0 : count + 1;
    if (!*out || numeric_compare(numeric_abs(value), numeric_abs(range)) >= 0) return NULL;
    TRY(numeric_multiply(value, numeric_from_int64(count), &value));
    TRY(whole_quotient(call, value, range, &value));
    *out = (int32_t)numeric_mantissa(value) + 1;
    return NULL;
}
ROW_KERNEL(decimal_bucket, int32_t)

static Error *random_kernel(const Call *call) {
    struct drand48_data state;
    unsigned short seed[3];
    CHECK(getrandom(seed, sizeof seed, 0) == sizeof seed);
    memset(&state, 0, sizeof state);
    for (size_t row = 0; row < call->rows; row++)
        erand48_r(seed, &state, &COLUMN_VALUES(double, call->result)[row]);
    return NULL;
}

#define OF_DOUBLE "(double) -> double"
#define OF_NUMERIC "(numeric) -> numeric"

const Function math_functions[] = {
    {"round", OF_NUMERIC, decimal_round_kernel, RISES,
     "To the nearest; a numeric's half away from zero, a double's to even."},
    {"round", OF_DOUBLE, float_rint_kernel, RISES},
    {"round", "(numeric, integer) -> numeric", decimal_round_to_kernel, RISES,
     "To at most so many decimals."},
    {"trunc", OF_NUMERIC, decimal_trunc_kernel, RISES, "Toward zero."},
    {"trunc", OF_DOUBLE, float_trunc_kernel, RISES},
    {"trunc", "(numeric, integer) -> numeric", decimal_trunc_to_kernel, RISES},
    {"floor", OF_NUMERIC, decimal_floor_kernel, RISES, "Down to a whole number."},
    {"floor", OF_DOUBLE, float_floor_kernel, RISES},
    {"ceil", OF_NUMERIC, decimal_ceil_kernel, RISES, "Up to a whole number."},
    {"ceil", OF_DOUBLE, float_ceil_kernel, RISES},
    {"ceiling", OF_NUMERIC, decimal_ceil_kernel, RISES, "The same as `ceil`."},
    {"ceiling", OF_DOUBLE, float_ceil_kernel, RISES},
    {"sign", OF_NUMERIC, decimal_sign_kernel, 0, "-1, 0 or 1."},
    {"sign", OF_DOUBLE, float_sign_kernel},
    {"trim_scale", OF_NUMERIC, decimal_trim_kernel, RISES,
     "Without zeros at the end of the fraction."},
    {"numeric", "(numeric, integer, integer) -> numeric", constrain_kernel, RISES,
     "The cast to `numeric(precision, scale)`."},
    {"scale", "(numeric) -> integer", scale_kernel, 0, "The number of decimals."},
    {"min_scale", "(numeric) -> integer", min_scale_kernel, 0,
     "The same, without zeros at the end."},
    {"div", "(numeric, numeric) -> numeric", whole_quotient_kernel, 0,
     "Quotient, cut toward zero."},
    {"gcd", "(integer, integer) -> integer", i32_gcd_kernel, 0, "Greatest common divisor."},
    {"gcd", "(bigint, bigint) -> bigint", i64_gcd_kernel},
    {"gcd", "(numeric, numeric) -> numeric", decimal_gcd_kernel},
    {"lcm", "(integer, integer) -> integer", i32_lcm_kernel, 0, "Least common multiple."},
    {"lcm", "(bigint, bigint) -> bigint", i64_lcm_kernel},
    {"lcm", "(numeric, numeric) -> numeric", decimal_lcm_kernel},
    {"factorial", "(bigint) -> numeric", factorial_kernel, 0, "Of up to 27."},
    {"width_bucket", "(numeric, numeric, numeric, integer) -> integer", decimal_bucket_kernel, 0,
     "Which of so many equal buckets between two bounds holds the first."},
    {"width_bucket", "(double, double, double, integer) -> integer", float_bucket_kernel},
    {"random", "() -> double", random_kernel, FUNCTION_VOLATILE, "At least 0 and less than 1."},
    {0},
};
