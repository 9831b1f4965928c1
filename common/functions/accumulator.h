/* How aggregate functions compute. A new function is one Accumulator, and one row in the table of
 * AggregateFunctions beside it.
 *
 * An accumulator folds a group's rows into a state of fixed size, in which zero bytes stand for no
 * rows. Operators lay the states of all calls side by side, and copy, send and store them as bytes.
 * So a state is a stored format, and holds no pointer except for its tail. */
#pragma once

#include "common/functions/aggregate.h"

/* States are aligned to 8 bytes only. */
typedef Int128 StateInt128 __attribute__((aligned(8)));

typedef struct Accumulator Accumulator;

/* Rows of one chunk. Rows that the call's FILTER rejects or whose first argument is NULL are not
 * listed. */
typedef struct AccumulatorInput {
    const RowIndex *rows;
    size_t count;
    Column *const *arguments;
    const Weight *weights; // by row, or NULL if all are +1
    char *const *groups;   // by row; the state lies `offset` bytes in
    size_t offset;
} AccumulatorInput;

/* What a state that cannot take rows back is made anew from, after a retraction. */
typedef enum Rebuild { REBUILD_NEVER, REBUILD_FROM_LEAST, REBUILD_FROM_GREATEST } Rebuild;

struct Accumulator {
    size_t state_bytes; // a multiple of 8
    /* The state starts with a Buf, its tail, for what has no fixed size. The operator frees it, and
     * copies its bytes wherever the state goes. */
    bool has_tail;
    /* With REBUILD_NEVER, `update` takes negative weights, even before the rows that they retract,
     * and the result depends only on the rows that are left. */
    Rebuild rebuild;
    bool ignores_duplicates;        // DISTINCT makes no difference
    const Accumulator *append_only; // a cheaper one for rows that are never retracted, or NULL
    const Type *type;               // for functions below that serve several types

    void (*update)(const Accumulator *self, const AccumulatorInput *input);
    /* Adds the rows of another state, whose tail may be unaligned. NULL if it never combines. */
    void (*merge)(const Accumulator *self, void *state, const void *other);
    /* Sets the row of `out`, which is not NULL yet. The same state always gives the same result. */
    Error *(*finish)(const Accumulator *self, const void *state, Column *out, size_t row);
};

/* Runs the statement for each row of an input, with `row`, its `weight` and its group's `state`. */
#define ACCUMULATE(State, input, ...)                                                              \
    do {                                                                                           \
        const AccumulatorInput rows_ = *(input);                                                   \
        for (size_t i_ = 0; i_ < rows_.count; i_++) {                                              \
            size_t row = rows_.rows[i_];                                                           \
            UNUSED Weight weight = rows_.weights ? rows_.weights[row] : 1;                         \
            State *state = (State *)(rows_.groups[row] + rows_.offset);                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* Each ends with a row of zeros. */
extern const AggregateFunction count_aggregates[], integer_sum_aggregates[],
    fraction_sum_aggregates[], extreme_aggregates[], array_aggregates[];
