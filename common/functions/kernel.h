/* Turns the logic for one value into a kernel for a chunk.
 *
 *     static Error *negate(CALL, int64_t value, int64_t *out) { ... }
 *     KERNEL1(negate, int64_t, int64_t) // defines negate_kernel
 *
 * Unless a function has FUNCTION_TAKES_NULL, the rows with a NULL argument are NULL in the result
 * before its kernel runs, and the kernel skips them. */
#pragma once

#include "common/functions/function.h"

#define CALL UNUSED const Call *call

/* Takes a row's error. Either the row becomes NULL, or the error is returned. */
MUST_USE Error *call_fail(const Call *call, size_t row, Error *error);

/* The address of an argument's value in a row, or NULL for NULL. */
static inline const void *call_get(const Call *call, size_t argument, size_t row) {
    const Column *column = call->arguments[argument];
    return column_get(column, column->is_constant ? 0 : row);
}

/* For a string result, which may also point into any argument. */
MUST_USE Error *call_alloc(const Call *call, size_t bytes, char **out);
MUST_USE Error *call_copy(const Call *call, Str text, Str *out);

MAKES_ERROR Error *error_string_too_long(void);
/* `way` is "overflow" or "underflow". */
MAKES_ERROR Error *error_float_range(const char *way);

/* Runs `compute`, an expression in `row` that gives an Error *, for each row that is not NULL. */
#define EACH_ROW(call, compute)                                                                    \
    do {                                                                                           \
        const bool *skipped_ = (call)->result->nulls;                                              \
        for (size_t row = 0, rows_ = (call)->rows; row < rows_; row++) {                           \
            if (UNLIKELY(skipped_) && skipped_[row]) continue;                                     \
            Error *failure_ = (compute);                                                           \
            if (UNLIKELY(failure_)) TRY(call_fail(call, row, failure_));                           \
        }                                                                                          \
    } while (0)

/* Declares an argument's values, to be read as `AT(name)` within EACH_ROW. */
#define ARGUMENT(name, index, CType)                                                               \
    const CType *name = COLUMN_VALUES(CType, call->arguments[index]);                              \
    const size_t name##_mask = call->arguments[index]->is_constant ? 0 : SIZE_MAX
#define AT(name) name[row & name##_mask]
#define RESULT(CType) CType *results = COLUMN_VALUES(CType, call->result)

#define KERNEL0(name, R)                                                                           \
    static Error *name##_kernel(const Call *call) {                                                \
        RESULT(R);                                                                                 \
        EACH_ROW(call, name(call, &results[row]));                                                 \
        return NULL;                                                                               \
    }

#define KERNEL1(name, A, R)                                                                        \
    static Error *name##_kernel(const Call *call) {                                                \
        ARGUMENT(a, 0, A);                                                                         \
        RESULT(R);                                                                                 \
        EACH_ROW(call, name(call, AT(a), &results[row]));                                          \
        return NULL;                                                                               \
    }

/* A column without NULLs and a constant, the commonest case, get a loop of their own. */
#define KERNEL2(name, A, B, R)                                                                     \
    static Error *name##_kernel(const Call *call) {                                                \
        ARGUMENT(a, 0, A);                                                                         \
        ARGUMENT(b, 1, B);                                                                         \
        RESULT(R);                                                                                 \
        if (a_mask && !b_mask && !call->result->nulls) {                                           \
            const B constant = *b;                                                                 \
            EACH_ROW(call, name(call, a[row], constant, &results[row]));                           \
            return NULL;                                                                           \
        }                                                                                          \
        EACH_ROW(call, name(call, AT(a), AT(b), &results[row]));                                   \
        return NULL;                                                                               \
    }

#define KERNEL3(name, A, B, C, R)                                                                  \
    static Error *name##_kernel(const Call *call) {                                                \
        ARGUMENT(a, 0, A);                                                                         \
        ARGUMENT(b, 1, B);                                                                         \
        ARGUMENT(c, 2, C);                                                                         \
        RESULT(R);                                                                                 \
        EACH_ROW(call, name(call, AT(a), AT(b), AT(c), &results[row]));                            \
        return NULL;                                                                               \
    }

/* For logic that is one expression in `a`, `b` and `call`, and cannot fail. */
#define FORMULA1(name, A, R, formula)                                                              \
    static inline Error *name(CALL, A a, R *out) {                                                 \
        *out = (formula);                                                                          \
        return NULL;                                                                               \
    }                                                                                              \
    KERNEL1(name, A, R)
#define FORMULA2(name, A, B, R, formula)                                                           \
    static inline Error *name(CALL, A a, B b, R *out) {                                            \
        *out = (formula);                                                                          \
        return NULL;                                                                               \
    }                                                                                              \
    KERNEL2(name, A, B, R)

/* For logic that is one call in `a`, `b`, `call` and `out`, which gives the Error *. */
#define DELEGATE1(name, A, R, delegate)                                                            \
    static inline Error *name(CALL, A a, R *out) {                                                 \
        return (delegate);                                                                         \
    }                                                                                              \
    KERNEL1(name, A, R)
#define DELEGATE2(name, A, B, R, delegate)                                                         \
    static inline Error *name(CALL, A a, B b, R *out) {                                            \
        return (delegate);                                                                         \
    }                                                                                              \
    KERNEL2(name, A, B, R)

enum { RISES = FUNCTION_RISES_WITH_FIRST, RISES_WITH_BOTH = RISES | FUNCTION_RISES_WITH_SECOND };

/* For a string that is built piece by piece: `Error *name(CALL, size_t row, Buf *out)`. */
#define BUILDER(name)                                                                              \
    static Error *name##_kernel(const Call *call) {                                                \
        AUTO(buf_fini) Buf text = {0};                                                             \
        RESULT(Str);                                                                               \
        EACH_ROW(call, (text.length = 0, name(call, row, &text))                                   \
                           ?: call_copy(call, buf_str(&text), &results[row]));                     \
        return NULL;                                                                               \
    }

/* For any number of arguments: `Error *name(CALL, size_t row, R *out)`. */
#define ROW_KERNEL(name, R)                                                                        \
    static Error *name##_kernel(const Call *call) {                                                \
        RESULT(R);                                                                                 \
        EACH_ROW(call, name(call, row, &results[row]));                                            \
        return NULL;                                                                               \
    }

/* The same with a `State *` after the row, zero at first, that lasts for the chunk. */
#define STATEFUL(name, State, fini, R)                                                             \
    static Error *name##_kernel(const Call *call) {                                                \
        AUTO(fini) State state = {0};                                                              \
        RESULT(R);                                                                                 \
        EACH_ROW(call, name(call, row, &state, &results[row]));                                    \
        return NULL;                                                                               \
    }

/* An argument that is not NULL, in `row`. */
#define GET(CType, argument) (*(const CType *)call_get(call, argument, row))
