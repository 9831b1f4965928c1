#include "common/functions/kernel.h"
#include "common/types/numeric.h"

#include <math.h>

#define OVERFLOWED error_out_of_range(call->result->type->name)

/* Dividing the least integer by -1 would trap. */
#define INTEGER_ARITHMETIC(name, T, Unsigned)                                                      \
    DELEGATE2(name##_add, T, T, T, __builtin_add_overflow(a, b, out) ? OVERFLOWED : NULL)          \
    DELEGATE2(name##_subtract, T, T, T, __builtin_sub_overflow(a, b, out) ? OVERFLOWED : NULL)     \
    DELEGATE2(name##_multiply, T, T, T, __builtin_mul_overflow(a, b, out) ? OVERFLOWED : NULL)     \
    DELEGATE1(name##_negate, T, T, name##_subtract(call, 0, a, out))                               \
    DELEGATE1(name##_abs, T, T, name##_multiply(call, a, a < 0 ? -1 : 1, out))                     \
    DELEGATE2(name##_divide, T, T, T,                                                              \
              !b        ? error_division_by_zero()                                                 \
              : b == -1 ? name##_negate(call, a, out)                                              \
                        : (*out = (T)(a / b), NULL))                                               \
    DELEGATE2(name##_remainder, T, T, T,                                                           \
              b ? (*out = b == -1 ? 0 : (T)(a % b), NULL) : error_division_by_zero())              \
    FORMULA2(name##_and, T, T, T, (T)(a & b))                                                      \
    FORMULA2(name##_or, T, T, T, (T)(a | b))                                                       \
    FORMULA2(name##_xor, T, T, T, (T)(a ^ b))                                                      \
    FORMULA1(name##_invert, T, T, (T)~a)                                                           \
    FORMULA2(name##_shift_left, T, int32_t, T,                                                     \
             (T)((Unsigned)a << (b & (sizeof(Unsigned) * 8 - 1))))                                 \
    FORMULA2(name##_shift_right, T, int32_t, T, (T)(a >> (b & (sizeof(Unsigned) * 8 - 1))))

INTEGER_ARITHMETIC(i16, int16_t, uint32_t)
INTEGER_ARITHMETIC(i32, int32_t, uint32_t)
INTEGER_ARITHMETIC(i64, int64_t, uint64_t)

/* A result may be infinite, or for `may_vanish` zero, only if an operand explains it. */
ALWAYS_INLINE Error *check_float(double result, double a, double b, bool may_vanish) {
    if (UNLIKELY(isinf(result) && !isinf(a) && !isinf(b))) return error_float_range("overflow");
    if (UNLIKELY(may_vanish && result == 0 && a != 0 && b != 0 && !isinf(b)))
        return error_float_range("underflow");
    return NULL;
}

#define FLOAT_ARITHMETIC(name, T)                                                                  \
    DELEGATE2(name##_add, T, T, T, check_float(*out = a + b, a, b, false))                         \
    DELEGATE2(name##_subtract, T, T, T, check_float(*out = a - b, a, b, false))                    \
    DELEGATE2(name##_multiply, T, T, T, check_float(*out = a * b, a, b, true))                     \
    DELEGATE2(name##_divide, T, T, T,                                                              \
              b == 0 && !isnan(a) ? error_division_by_zero()                                       \
                                  : check_float(*out = a / b, a, b, true))                         \
    FORMULA1(name##_negate, T, T, -a)                                                              \
    FORMULA1(name##_abs, T, T, (T)fabs(a))

FLOAT_ARITHMETIC(f32, float)
FLOAT_ARITHMETIC(f64, double)

DELEGATE2(decimal_add, Numeric, Numeric, Numeric, numeric_add(a, b, out))
DELEGATE2(decimal_subtract, Numeric, Numeric, Numeric, numeric_subtract(a, b, out))
DELEGATE2(decimal_multiply, Numeric, Numeric, Numeric, numeric_multiply(a, b, out))
DELEGATE2(decimal_divide, Numeric, Numeric, Numeric, numeric_divide(a, b, out))
DELEGATE2(decimal_remainder, Numeric, Numeric, Numeric, numeric_remainder(a, b, out))
FORMULA1(decimal_negate, Numeric, Numeric, numeric_negate(a))
FORMULA1(decimal_abs, Numeric, Numeric, numeric_abs(a))

static Error *identity_kernel(const Call *call) {
    memcpy(call->result->values, call->arguments[0]->values,
           call->rows * call->result->type->width);
    return NULL;
}

#define UNARY(type) "(" type ") -> " type
#define BINARY(type) "(" type ", " type ") -> " type

#define NUMBER_ROWS(type, name)                                                                    \
    {"+", BINARY(type), name##_add_kernel, RISES_WITH_BOTH, "Sum; fails on overflow."},            \
        {"+", UNARY(type), identity_kernel, RISES, "The number itself."},                          \
        {"-", BINARY(type), name##_subtract_kernel, RISES, "Difference."},                         \
        {"-", UNARY(type), name##_negate_kernel, 0, "Negation."},                                  \
        {"*", BINARY(type), name##_multiply_kernel, 0, "Product."},                                \
        {"/", BINARY(type), name##_divide_kernel, 0, "Quotient; of integers, cut toward zero."},   \
        {"@", UNARY(type), name##_abs_kernel, 0, "The same as `abs`."}, {                          \
        "abs", UNARY(type), name##_abs_kernel, 0, "Absolute value."                                \
    }

#define REMAINDER_ROWS(type, name)                                                                 \
    {"%", BINARY(type), name##_remainder_kernel, 0, "Remainder, with the dividend's sign."}, {     \
        "mod", BINARY(type), name##_remainder_kernel, 0, "The same as `%`."                        \
    }

#define BIT_ROWS(type, name)                                                                       \
    {"&", BINARY(type), name##_and_kernel, 0, "Bitwise and."},                                     \
        {"|", BINARY(type), name##_or_kernel, 0, "Bitwise or."},                                   \
        {"#", BINARY(type), name##_xor_kernel, 0, "Bitwise exclusive or."},                        \
        {"~", UNARY(type), name##_invert_kernel, 0, "Bitwise not."},                               \
        {"<<", "(" type ", integer) -> " type, name##_shift_left_kernel, 0, "Shift left."}, {      \
        ">>", "(" type ", integer) -> " type, name##_shift_right_kernel, 0, "Shift right."         \
    }

const Function arithmetic_functions[] = {
    NUMBER_ROWS("smallint", i16),    NUMBER_ROWS("integer", i32),
    NUMBER_ROWS("bigint", i64),      NUMBER_ROWS("numeric", decimal),
    NUMBER_ROWS("real", f32),        NUMBER_ROWS("double", f64),
    REMAINDER_ROWS("smallint", i16), REMAINDER_ROWS("integer", i32),
    REMAINDER_ROWS("bigint", i64),   REMAINDER_ROWS("numeric", decimal),
    BIT_ROWS("smallint", i16),       BIT_ROWS("integer", i32),
    BIT_ROWS("bigint", i64),         {0},
};
