/* sum and avg of integers and intervals. 128 bits hold any sum, so only a result can overflow. */
#include "common/functions/accumulator.h"
#include "common/types/interval.h"
#include "common/types/numeric.h"

typedef struct IntegerSum {
    Weight count;
    StateInt128 sum;
} IntegerSum;

static void integer_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    FOR_WIDTH(input->arguments[0]->type->width, {
        const Word *values = COLUMN_VALUES(Word, input->arguments[0]);
        ACCUMULATE(IntegerSum, input, {
            state->count += weight;
            state->sum += (Int128)(int64_t)values[row] * weight;
        });
    });
}

static void integer_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    IntegerSum *into = state;
    const IntegerSum *from = other;
    into->count += from->count;
    into->sum += from->sum;
}

static Error *integer_sum_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    const IntegerSum *total = state;
    if (!total->count) {
        column_set(out, row, NULL);
        return NULL;
    }
    if (out->type == &type_numeric) return numeric_from_int128(total->sum, column_at(out, row));
    if (total->sum != (int64_t)total->sum)
        return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range");
    COLUMN_VALUES(int64_t, out)[row] = (int64_t)total->sum;
    return NULL;
}

static Error *integer_avg_finish(const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    TRY(integer_sum_finish(self, state, out, row));
    if (column_is_null(out, row)) return NULL;
    Numeric *result = column_at(out, row);
    return numeric_divide(*result, numeric_from_int64(((const IntegerSum *)state)->count), result);
}

static const Accumulator integer_sum = {sizeof(IntegerSum), .update = integer_update,
                                        .merge = integer_merge, .finish = integer_sum_finish};
static const Accumulator integer_avg = {sizeof(IntegerSum), .update = integer_update,
                                        .merge = integer_merge, .finish = integer_avg_finish};

typedef struct IntervalSum {
    Weight count;
    StateInt128 months, days, micros;
} IntervalSum;

static void interval_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    const Interval *values = COLUMN_VALUES(Interval, input->arguments[0]);
    ACCUMULATE(IntervalSum, input, {
        state->count += weight;
        state->months += (Int128)values[row].months * weight;
        state->days += (Int128)values[row].days * weight;
        state->micros += (Int128)values[row].micros * weight;
    });
}

static void interval_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    IntervalSum *into = state;
    const IntervalSum *from = other;
    into->count += from->count;
    into->months += from->months;
    into->days += from->days;
    into->micros += from->micros;
}

static Error *interval_sum_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                                  size_t row) {
    const IntervalSum *total = state;
    if (total->count)
        return interval_make(total->months, total->days, total->micros, column_at(out, row));
    column_set(out, row, NULL);
    return NULL;
}

static Error *interval_avg_finish(const Accumulator *self, const void *state, Column *out,
                                  size_t row) {
    TRY(interval_sum_finish(self, state, out, row));
    if (column_is_null(out, row)) return NULL;
    Interval *result = column_at(out, row);
    return interval_divide(*result, (double)((const IntervalSum *)state)->count, result);
}

static const Accumulator interval_sum = {sizeof(IntervalSum), .update = interval_update,
                                         .merge = interval_merge, .finish = interval_sum_finish};
static const Accumulator interval_avg = {sizeof(IntervalSum), .update = interval_update,
                                         .merge = interval_merge, .finish = interval_avg_finish};

const AggregateFunction integer_sum_aggregates[] = {
    {"sum", "(smallint) -> bigint", true, true, &integer_sum, "The sum."},
    {"sum", "(integer) -> bigint", true, true, &integer_sum, "The sum."},
    {"sum", "(bigint) -> numeric", true, true, &integer_sum, "The sum."},
    {"sum", "(interval) -> interval", true, true, &interval_sum, "The sum."},
    {"avg", "(smallint) -> numeric", true, true, &integer_avg, "The mean."},
    {"avg", "(integer) -> numeric", true, true, &integer_avg, "The mean."},
    {"avg", "(bigint) -> numeric", true, true, &integer_avg, "The mean."},
    {"avg", "(interval) -> interval", true, true, &interval_avg, "The mean."},
    {0},
};
