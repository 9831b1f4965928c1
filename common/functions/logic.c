#include "common/functions/kernel.h"

#include <stdlib.h>

FORMULA1(negation, bool, bool, !a)

/* `test` sees `a` and `b`, the addresses of the first and last argument, which are NULL for NULL.
 */
#define NULL_TEST(name, test)                                                                      \
    static Error *name##_kernel(const Call *call) {                                                \
        RESULT(bool);                                                                              \
        for (size_t row = 0; row < call->rows; row++) {                                            \
            UNUSED const void *a = call_get(call, 0, row),                                         \
                              *b = call_get(call, call->argument_count - 1, row);                  \
            results[row] = (test);                                                                 \
        }                                                                                          \
        return NULL;                                                                               \
    }

static bool is(const void *value, bool truth) {
    return value && *(const bool *)value == truth;
}

static bool differ(const Call *call, const void *a, const void *b) {
    return a && b ? call->arguments[0]->type->compare(a, b) != 0 : a != b;
}

NULL_TEST(is_null, !a)
NULL_TEST(is_not_null, a != NULL)
NULL_TEST(is_true, is(a, true))
NULL_TEST(is_not_true, !is(a, true))
NULL_TEST(is_false, is(a, false))
NULL_TEST(is_not_false, !is(a, false))
NULL_TEST(is_distinct, differ(call, a, b))
NULL_TEST(is_not_distinct, !differ(call, a, b))

static Error *extreme(const Call *call, int sign) {
    const Type *type = call->result->type;
    for (size_t row = 0; row < call->rows; row++) {
        const void *best = NULL;
        for (size_t i = 0; i < call->argument_count; i++) {
            const void *value = call_get(call, i, row);
            if (value && (!best || COMPARE(type->compare(value, best), 0) == sign)) best = value;
        }
        if (best) {
            memcpy(column_at(call->result, row), best, type->width);
        } else {
            column_set_null(call->result, row);
        }
    }
    return NULL;
}

static Error *greatest_kernel(const Call *call) {
    return extreme(call, 1);
}

static Error *least_kernel(const Call *call) {
    return extreme(call, -1);
}

/* For a few items, looking at all is quicker than a search. */
enum { SCANNED_ITEMS_MAX = 8 };

static bool scan_strings(Str value, const Str *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        // The first byte spares most calls of memcmp.
        if (value.length != items[i].length || (value.length && *value.data != *items[i].data))
            continue;
        if (str_equal(value, items[i])) return true;
    }
    return false;
}

ALWAYS_INLINE bool is_among(const Type *type, const void *value, const char *sorted, size_t count) {
    if (count > SCANNED_ITEMS_MAX || type->representation == REPRESENT_FIXED || type->has_spellings)
        return bsearch(value, sorted, count, type->width, type->compare);
    if (type->representation == REPRESENT_BYTES)
        return scan_strings(*(const Str *)value, (const Str *)sorted, count);
    bool found = false;
    FOR_WIDTH(type->width, for (size_t i = 0; i < count; i++) found |=
                           ((const Word *)sorted)[i] == *(const Word *)value);
    return found;
}

/* The constant items are sorted once for the chunk, and the others compared one by one. */
static Error *in_kernel(const Call *call) {
    const Type *type = call->arguments[0]->type;
    AUTO(buf_fini) Buf sorted = {0};
    AUTO(vec_fini) IndexVec others = {0};
    for (size_t i = 1; i < call->argument_count; i++) {
        if (call->arguments[i]->is_constant && call_get(call, i, 0)) {
            buf_append(&sorted, call_get(call, i, 0), type->width);
        } else {
            vec_push(&others, i);
        }
    }
    size_t count = sorted.length / type->width;
    if (count) qsort(sorted.data, count, type->width, type->compare);

    RESULT(bool);
    for (size_t row = 0; row < call->rows; row++) {
        const void *value = call_get(call, 0, row);
        bool found = value && count && is_among(type, value, sorted.data, count);
        bool unknown = !value;
        for (size_t i = 0; value && !found && i < others.count; i++) {
            const void *item = call_get(call, others.items[i], row);
            found = item && type->compare(value, item) == 0;
            unknown |= !item;
        }
        results[row] = found;
        if (unknown && !found) column_set_null(call->result, row);
    }
    return NULL;
}

static Error *num_nonnulls(const Call *call, size_t row, int32_t *out) {
    *out = 0;
    for (size_t i = 0; i < call->argument_count; i++) *out += call_get(call, i, row) != NULL;
    return NULL;
}
ROW_KERNEL(num_nonnulls, int32_t)

static Error *num_nulls(const Call *call, size_t row, int32_t *out) {
    TRY(num_nonnulls(call, row, out));
    *out = (int32_t)call->argument_count - *out;
    return NULL;
}
ROW_KERNEL(num_nulls, int32_t)

#define NULLS FUNCTION_TAKES_NULL

const Function logic_functions[] = {
    {"not", "(boolean) -> boolean", negation_kernel, .doc = "`NOT a`."},
    {"is_null", "(any) -> boolean", is_null_kernel, NULLS, "`a IS NULL`."},
    {"is_not_null", "(any) -> boolean", is_not_null_kernel, NULLS, "`a IS NOT NULL`."},
    {"is_true", "(boolean) -> boolean", is_true_kernel, NULLS, "`a IS TRUE`."},
    {"is_not_true", "(boolean) -> boolean", is_not_true_kernel, NULLS, "`a IS NOT TRUE`."},
    {"is_false", "(boolean) -> boolean", is_false_kernel, NULLS, "`a IS FALSE`."},
    {"is_not_false", "(boolean) -> boolean", is_not_false_kernel, NULLS, "`a IS NOT FALSE`."},
    {"is_distinct_from", "(any, any) -> boolean", is_distinct_kernel, NULLS,
     "`a IS DISTINCT FROM b`."},
    {"is_not_distinct_from", "(any, any) -> boolean", is_not_distinct_kernel, NULLS,
     "`a IS NOT DISTINCT FROM b`."},
    {"in", "(any, any...) -> boolean", in_kernel, NULLS, "`a IN (b, ...)`."},
    {"greatest", "(any...) -> any", greatest_kernel, NULLS, "The greatest that is not NULL."},
    {"least", "(any...) -> any", least_kernel, NULLS, "The least that is not NULL."},
    {"num_nulls", "(each...) -> integer", num_nulls_kernel, NULLS, "How many are NULL."},
    {"num_nonnulls", "(each...) -> integer", num_nonnulls_kernel, NULLS, "How many are not."},
    {0},
};
