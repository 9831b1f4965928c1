/* Roots, powers and logarithms. Those of numerics are worked out in 113-bit floats, whose 34 digits
 * leave five to spare. */
#include "common/functions/kernel.h"
#include "common/types/numeric.h"

#include <math.h>

#if __HAVE_FLOAT128
typedef _Float128 Quad;
#define QUAD(function) function##f128
#else
typedef long double Quad;
#define QUAD(function) function##l
#endif

static Quad to_quad(Numeric value) {
    if (!numeric_is_finite(value)) return numeric_to_double(value);
    return (Quad)numeric_mantissa(value) / QUAD(pow)(10, numeric_scale(value));
}

/* To 28 significant digits, without zeros at the end. */
static Error *from_quad(Quad value, Numeric *out) {
    if (!isfinite((double)value) || QUAD(fabs)(value) > 1e29 || QUAD(fabs)(value) < 1e-29)
        return numeric_from_double((double)value, 1, out);
    int whole_digits = (int)QUAD(floor)(QUAD(log10)(QUAD(fabs)(value))) + 1;
    int scale = MAX(NUMERIC_SCALE_MAX - MAX(whole_digits, 0), 0);
    TRY(numeric_from_scaled((Int128)QUAD(round)(value * QUAD(pow)(10, scale)), scale, out));
    *out = numeric_trim(*out);
    return NULL;
}

/* An infinite or zero result must be explained by an argument. */
static Error *check_range(double result, bool may_be_infinite, bool may_be_zero, double *out) {
    *out = result;
    if (isinf(result) && !may_be_infinite) return error_float_range("overflow");
    return result == 0 && !may_be_zero ? error_float_range("underflow") : NULL;
}

static Error *check_logarithm(double value) {
    if (!(value <= 0)) return NULL;
    return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of %s",
                     value == 0 ? "zero" : "a negative number");
}

static Error *check_root(double value) {
    if (!(value < 0)) return NULL;
    return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                     "cannot take square root of a negative number");
}

static Error *check_power(double base, double exponent, bool is_whole) {
    if (base == 0 && exponent < 0)
        return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                         "zero raised to a negative power is undefined");
    if (base < 0 && !is_whole && !isnan(exponent))
        return error_new(SQLSTATE_INVALID_ARGUMENT_FOR_POWER,
                         "a negative number raised to a fractional power is not real");
    return NULL;
}

#define CHECKED(name, check)                                                                       \
    DELEGATE1(float_##name, double, double, check(a) ?: (*out = name(a), NULL))                    \
    DELEGATE1(decimal_##name, Numeric, Numeric,                                                    \
              check(numeric_sign(a)) ?: from_quad(QUAD(name)(to_quad(a)), out))
CHECKED(sqrt, check_root)
CHECKED(log, check_logarithm)
CHECKED(log10, check_logarithm)

FORMULA1(float_cbrt, double, double, cbrt(a))
DELEGATE1(float_exp, double, double, check_range(exp(a), isinf(a), isinf(a), out))
DELEGATE2(float_power, double, double, double,
          check_power(a, b, floor(b) == b)
              ?: check_range(pow(a, b), isinf(a) || isinf(b), a == 0 || isinf(a) || isinf(b), out))

static Error *from_finite_quad(Quad value, bool may_be_infinite, Numeric *out) {
    if (isinf((double)value) && !may_be_infinite) return error_out_of_range("numeric");
    return from_quad(value, out);
}

DELEGATE1(decimal_exp, Numeric, Numeric,
          from_finite_quad(QUAD(exp)(to_quad(a)), !numeric_is_finite(a), out))

static Error *decimal_power(CALL, Numeric base, Numeric exponent, Numeric *out) {
    Quad times = to_quad(exponent);
    TRY(check_power(numeric_sign(base), (double)times, QUAD(floor)(times) == times));
    return from_finite_quad(QUAD(pow)(to_quad(base), times),
                            !numeric_is_finite(base) || !numeric_is_finite(exponent), out);
}
KERNEL2(decimal_power, Numeric, Numeric, Numeric)

static Error *decimal_log_to_base(CALL, Numeric base, Numeric value, Numeric *out) {
    TRY(check_logarithm(numeric_sign(base)));
    TRY(check_logarithm(numeric_sign(value)));
    Quad divisor = QUAD(log)(to_quad(base));
    if (divisor == 0) return error_division_by_zero();
    return from_quad(QUAD(log)(to_quad(value)) / divisor, out);
}
KERNEL2(decimal_log_to_base, Numeric, Numeric, Numeric)

static Error *float_gamma(CALL, double value, double *out) {
    double result = tgamma(value);
    if (isnan(result) && !isnan(value)) return error_float_range("overflow"); // a pole
    return check_range(result, isinf(value), false, out);
}
KERNEL1(float_gamma, double, double)
DELEGATE1(float_lgamma, double, double, check_range(lgamma_r(a, &(int){0}), isinf(a), true, out))

#define OF_DOUBLE "(double) -> double"
#define OF_NUMERIC "(numeric) -> numeric"
#define OF_DOUBLES "(double, double) -> double"
#define OF_NUMERICS "(numeric, numeric) -> numeric"

const Function power_functions[] = {
    {"sqrt", OF_NUMERIC, decimal_sqrt_kernel, 0, "Square root."},
    {"sqrt", OF_DOUBLE, float_sqrt_kernel},
    {"cbrt", OF_DOUBLE, float_cbrt_kernel, 0, "Cube root."},
    {"exp", OF_NUMERIC, decimal_exp_kernel, 0, "e to this power."},
    {"exp", OF_DOUBLE, float_exp_kernel},
    {"ln", OF_NUMERIC, decimal_log_kernel, 0, "Natural logarithm."},
    {"ln", OF_DOUBLE, float_log_kernel},
    {"log", OF_NUMERIC, decimal_log10_kernel, 0, "Logarithm to base 10."},
    {"log", OF_DOUBLE, float_log10_kernel},
    {"log", OF_NUMERICS, decimal_log_to_base_kernel, 0, "Of the second, to the base of the first."},
    {"log10", OF_NUMERIC, decimal_log10_kernel, 0, "The same as `log`."},
    {"log10", OF_DOUBLE, float_log10_kernel},
    {"power", OF_NUMERICS, decimal_power_kernel, 0, "The first to the power of the second."},
    {"power", OF_DOUBLES, float_power_kernel},
    {"pow", OF_NUMERICS, decimal_power_kernel, 0, "The same as `power`."},
    {"pow", OF_DOUBLES, float_power_kernel},
    {"^", OF_NUMERICS, decimal_power_kernel, 0, "The same as `power`."},
    {"^", OF_DOUBLES, float_power_kernel},
    {"gamma", OF_DOUBLE, float_gamma_kernel, 0, "The gamma function."},
    {"lgamma", OF_DOUBLE, float_lgamma_kernel, 0, "The logarithm of its absolute value."},
    {0},
};
