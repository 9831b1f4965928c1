/* Outside its domain, each of these gives NaN. */
#include "common/functions/kernel.h"

#include <math.h>

#define RADIANS_PER_DEGREE (M_PIl / 180)

/* Reduced to the first quadrant, and in extended precision, so that sind(30) is exactly 0.5. */
static long double sine_of_degrees(long double angle) {
    angle = remainderl(angle, 360);
    if (fabsl(angle) > 90) angle = copysignl(180, angle) - angle;
    return sinl(angle * RADIANS_PER_DEGREE) + 0; // adding 0 turns -0 into 0
}

static long double cosine_of_degrees(double angle) {
    return sine_of_degrees(90 - fabsl(remainderl(angle, 360)));
}

#define FUNCTIONS(ROW)                                                                             \
    ROW(sin, sin(a), "Sine of radians.")                                                           \
    ROW(cos, cos(a), "Cosine.")                                                                    \
    ROW(tan, tan(a), "Tangent.")                                                                   \
    ROW(cot, 1 / tan(a), "Cotangent.")                                                             \
    ROW(asin, asin(a), "Inverse sine; NaN outside -1 to 1.")                                       \
    ROW(acos, acos(a), "Inverse cosine.")                                                          \
    ROW(atan, atan(a), "Inverse tangent.")                                                         \
    ROW(sind, sine_of_degrees(a), "Sine of degrees.")                                              \
    ROW(cosd, cosine_of_degrees(a), "Cosine of degrees.")                                          \
    ROW(tand, sine_of_degrees(a) / cosine_of_degrees(a) + 0, "Tangent of degrees.")                \
    ROW(cotd, cosine_of_degrees(a) / sine_of_degrees(a) + 0, "Cotangent of degrees.")              \
    ROW(asind, asinl(a) / RADIANS_PER_DEGREE, "Inverse sine, in degrees.")                         \
    ROW(acosd, acosl(a) / RADIANS_PER_DEGREE, "Inverse cosine, in degrees.")                       \
    ROW(atand, atanl(a) / RADIANS_PER_DEGREE, "Inverse tangent, in degrees.")                      \
    ROW(sinh, sinh(a), "Hyperbolic sine.")                                                         \
    ROW(cosh, cosh(a), "Hyperbolic cosine.")                                                       \
    ROW(tanh, tanh(a), "Hyperbolic tangent.")                                                      \
    ROW(asinh, asinh(a), "Inverse hyperbolic sine.")                                               \
    ROW(acosh, acosh(a), "Inverse hyperbolic cosine.")                                             \
    ROW(atanh, atanh(a), "Inverse hyperbolic tangent.")                                            \
    ROW(degrees, a / (M_PI / 180), "Radians as degrees.")                                          \
    ROW(radians, (M_PI / 180) * a, "Degrees as radians.")

#define DEFINE(name, formula, doc) FORMULA1(float_##name, double, double, (double)(formula))
FUNCTIONS(DEFINE)
FORMULA2(float_atan2, double, double, double, atan2(a, b))
FORMULA2(float_atan2d, double, double, double, (double)(atan2l(a, b) / RADIANS_PER_DEGREE))

static Error *pi(CALL, double *out) {
    *out = M_PI;
    return NULL;
}
KERNEL0(pi, double)

#define ENTRY(name, formula, doc) {#name, "(double) -> double", float_##name##_kernel, 0, doc},

const Function trigonometry_functions[] = {
    {"pi", "() -> double", pi_kernel, 0, "3.14159 and so on."},
    {"atan2", "(double, double) -> double", float_atan2_kernel, 0,
     "Inverse tangent of the first over the second."},
    {"atan2d", "(double, double) -> double", float_atan2d_kernel, 0, "The same in degrees."},
    FUNCTIONS(ENTRY){0},
};
