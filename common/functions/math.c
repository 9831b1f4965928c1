#include "common/functions/kernel.h"
#include "common/types/numeric.h"

#include <float.h>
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

static Error *finite_unless(double result, bool has_reason, double *out) {
    *out = result;
    return isinf(result) && !has_reason
               ? error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")
               : NULL;
}

static Error *logarithm(double (*function)(double), double value, double *out) {
    *out = function(value);
    if (!(value <= 0)) return NULL;
    return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of %s",
                     value == 0 ? "zero" : "a negative number");
}

static Error *square_root(CALL, double value, double *out) {
    *out = sqrt(value);
    return value < 0 ? error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                                 "cannot take square root of a negative number")
                     : NULL;
}
KERNEL1(square_root, double, double)

static Error *power(CALL, double base, double exponent, double *out) {
    if (base == 0 && exponent < 0)
        return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                         "zero raised to a negative power is undefined");
    if (base < 0 && isfinite(exponent) && floor(exponent) != exponent)
        return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                         "a negative number raised to a fractional power is not real");
    return finite_unless(pow(base, exponent), isinf(base) || isinf(exponent), out);
}
KERNEL2(power, double, double, double)

DELEGATE1(exponential, double, double, finite_unless(exp(a), isinf(a), out))
DELEGATE1(natural_log, double, double, logarithm(log, a, out))
DELEGATE1(decimal_log, double, double, logarithm(log10, a, out))

/* The numeric form of a function of doubles, with a double's digits. */
#define THROUGH_DOUBLE(name)                                                                       \
    static Error *name##_of_numeric(CALL, Numeric value, Numeric *out) {                           \
        double result;                                                                             \
        TRY(name(call, numeric_to_double(value), &result));                                        \
        return numeric_from_double(result, DBL_DIG, out);                                          \
    }                                                                                              \
    KERNEL1(name##_of_numeric, Numeric, Numeric)

THROUGH_DOUBLE(square_root)
THROUGH_DOUBLE(exponential)
THROUGH_DOUBLE(natural_log)
THROUGH_DOUBLE(decimal_log)

/* Exact for a whole exponent, as far as the digits fit. */
static Error *decimal_power(CALL, Numeric base, Numeric exponent, Numeric *out) {
    double times = numeric_to_double(exponent), estimate;
    TRY(power(call, numeric_to_double(base), times, &estimate));
    if (!numeric_is_finite(base) || times < 0 || times > INT32_MAX || floor(times) != times)
        return numeric_from_double(estimate, DBL_DIG, out);
    Numeric product = numeric_from_int64(1);
    for (uint32_t bits = (uint32_t)times; bits; bits >>= 1) {
        if (bits & 1) TRY(numeric_multiply(product, base, &product));
        if (bits > 1) TRY(numeric_multiply(base, base, &base));
    }
    *out = numeric_trim(product);
    return NULL;
}
KERNEL2(decimal_power, Numeric, Numeric, Numeric)

#define FROM_LIBM(name) FORMULA1(float_##name, double, double, name(a))
FROM_LIBM(rint)
FROM_LIBM(trunc)
FROM_LIBM(floor)
FROM_LIBM(ceil)
FROM_LIBM(cbrt)
FROM_LIBM(sin)
FROM_LIBM(cos)
FROM_LIBM(tan)
FROM_LIBM(asin)
FROM_LIBM(acos)
FROM_LIBM(atan)
FORMULA2(float_atan2, double, double, double, atan2(a, b))
FORMULA1(float_sign, double, double, isnan(a) ? a : COMPARE(a, 0))
FORMULA1(degrees, double, double, a / (M_PI / 180))
FORMULA1(radians, double, double, a *(M_PI / 180))

static Error *pi(CALL, double *out) {
    *out = M_PI;
    return NULL;
}
KERNEL0(pi, double)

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
    {"sqrt", OF_NUMERIC, square_root_of_numeric_kernel, 0,
     "Square root; of a numeric, to 15 digits, as are `exp`, `ln` and `log`."},
    {"sqrt", OF_DOUBLE, square_root_kernel},
    {"cbrt", OF_DOUBLE, float_cbrt_kernel, 0, "Cube root."},
    {"exp", OF_NUMERIC, exponential_of_numeric_kernel, 0, "e to this power."},
    {"exp", OF_DOUBLE, exponential_kernel},
    {"ln", OF_NUMERIC, natural_log_of_numeric_kernel, 0, "Natural logarithm."},
    {"ln", OF_DOUBLE, natural_log_kernel},
    {"log", OF_NUMERIC, decimal_log_of_numeric_kernel, 0, "Logarithm to base 10."},
    {"log", OF_DOUBLE, decimal_log_kernel},
    {"log10", OF_NUMERIC, decimal_log_of_numeric_kernel, 0, "The same as `log`."},
    {"log10", OF_DOUBLE, decimal_log_kernel},
    {"power", "(numeric, numeric) -> numeric", decimal_power_kernel, 0,
     "The first to the power of the second."},
    {"power", "(double, double) -> double", power_kernel},
    {"pow", "(numeric, numeric) -> numeric", decimal_power_kernel, 0, "The same as `power`."},
    {"pow", "(double, double) -> double", power_kernel},
    {"^", "(numeric, numeric) -> numeric", decimal_power_kernel, 0, "The same as `power`."},
    {"^", "(double, double) -> double", power_kernel},
    {"sin", OF_DOUBLE, float_sin_kernel, 0, "Sine of radians."},
    {"cos", OF_DOUBLE, float_cos_kernel, 0, "Cosine."},
    {"tan", OF_DOUBLE, float_tan_kernel, 0, "Tangent."},
    {"asin", OF_DOUBLE, float_asin_kernel, 0, "Inverse sine; NaN outside -1 to 1."},
    {"acos", OF_DOUBLE, float_acos_kernel, 0, "Inverse cosine."},
    {"atan", OF_DOUBLE, float_atan_kernel, 0, "Inverse tangent."},
    {"atan2", "(double, double) -> double", float_atan2_kernel, 0,
     "Inverse tangent of the first over the second."},
    {"degrees", OF_DOUBLE, degrees_kernel, 0, "Radians as degrees."},
    {"radians", OF_DOUBLE, radians_kernel, 0, "Degrees as radians."},
    {"pi", "() -> double", pi_kernel, 0, "3.14159 and so on."},
    {"random", "() -> double", random_kernel, FUNCTION_VOLATILE, "At least 0 and less than 1."},
    {0},
};
