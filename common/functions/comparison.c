#include "common/functions/kernel.h"
#include "common/types/float.h"
#include "common/types/interval.h"
#include "common/types/numeric.h"

/* `equal` and `less` are expressions in `a` and `b`. */
#define COMPARISONS(name, CType, equal, less)                                                      \
    ALWAYS_INLINE bool name##_is_less(CType a, CType b) {                                          \
        return (less);                                                                             \
    }                                                                                              \
    FORMULA2(name##_eq, CType, CType, bool, equal)                                                 \
    FORMULA2(name##_ne, CType, CType, bool, !(equal))                                              \
    FORMULA2(name##_lt, CType, CType, bool, name##_is_less(a, b))                                  \
    FORMULA2(name##_le, CType, CType, bool, !name##_is_less(b, a))                                 \
    FORMULA2(name##_gt, CType, CType, bool, name##_is_less(b, a))                                  \
    FORMULA2(name##_ge, CType, CType, bool, !name##_is_less(a, b))

COMPARISONS(boolean, bool, a == b, a < b)
COMPARISONS(i16, int16_t, a == b, a < b)
COMPARISONS(i32, int32_t, a == b, a < b)
COMPARISONS(i64, int64_t, a == b, a < b)
COMPARISONS(f32, float, float_compare(a, b) == 0, float_compare(a, b) < 0)
COMPARISONS(f64, double, float_compare(a, b) == 0, float_compare(a, b) < 0)
COMPARISONS(numeric, Numeric, numeric_compare(a, b) == 0, numeric_compare(a, b) < 0)
COMPARISONS(interval, Interval, interval_span(a) == interval_span(b),
            interval_span(a) < interval_span(b))
COMPARISONS(uuid, Uuid, memcmp(&a, &b, sizeof a) == 0, memcmp(&a, &b, sizeof a) < 0)
COMPARISONS(str, Str, str_equal(a, b), str_compare(a, b) < 0)

#define ARRAY_COMPARISON(name, sign)                                                               \
    FORMULA2(array_##name, Str, Str, bool, call->arguments[0]->type->compare(&a, &b) sign 0)
ARRAY_COMPARISON(eq, ==)
ARRAY_COMPARISON(ne, !=)
ARRAY_COMPARISON(lt, <)
ARRAY_COMPARISON(le, <=)
ARRAY_COMPARISON(gt, >)
ARRAY_COMPARISON(ge, >=)

#define ROW(operator, type, kernel, text)                                                          \
    { operator, "(" type ", " type ") -> boolean", kernel, .doc = text }
#define ROWS(type, name)                                                                           \
    ROW("=", type, name##_eq_kernel, "Equal. NaN equals NaN."),                                    \
        ROW("<>", type, name##_ne_kernel, "Not equal."),                                           \
        ROW("<", type, name##_lt_kernel, "Less. Strings compare by their bytes."),                 \
        ROW("<=", type, name##_le_kernel, "Less or equal."),                                       \
        ROW(">", type, name##_gt_kernel, "Greater."),                                              \
        ROW(">=", type, name##_ge_kernel, "Greater or equal.")

const Function comparison_functions[] = {
    ROWS("boolean", boolean), ROWS("smallint", i16),      ROWS("integer", i32),
    ROWS("bigint", i64),      ROWS("numeric", numeric),   ROWS("real", f32),
    ROWS("double", f64),      ROWS("varchar", str),       ROWS("bytea", str),
    ROWS("date", i32),        ROWS("time", i64),          ROWS("timestamp", i64),
    ROWS("timestamptz", i64), ROWS("interval", interval), ROWS("uuid", uuid),
    ROWS("jsonb", str),       ROWS("any[]", array),       {0},
};
