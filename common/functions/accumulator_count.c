/* Aggregates that only count: count, bool_and and bool_or. */
#include "common/functions/accumulator.h"

static void count_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    ACCUMULATE(Weight, input, *state += weight);
}

static void count_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    *(Weight *)state += *(const Weight *)other;
}

static Error *count_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                           size_t row) {
    COLUMN_VALUES(int64_t, out)[row] = *(const Weight *)state;
    return NULL;
}

static const Accumulator count = {sizeof(Weight), .update = count_update, .merge = count_merge,
                                  .finish = count_finish};

typedef struct Truths {
    Weight counts[2]; // of false and of true
} Truths;

static void truths_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    const bool *values = COLUMN_VALUES(bool, input->arguments[0]);
    ACCUMULATE(Truths, input, state->counts[values[row]] += weight);
}

static void truths_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    for (size_t i = 0; i < 2; i++)
        ((Truths *)state)->counts[i] += ((const Truths *)other)->counts[i];
}

/* One row with the value `decisive` settles the result. */
static Error *truths_finish(const Truths *truths, bool decisive, Column *out, size_t row) {
    bool result = truths->counts[decisive] ? decisive : !decisive;
    column_set(out, row, truths->counts[result] ? &result : NULL);
    return NULL;
}

static Error *all_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                         size_t row) {
    return truths_finish(state, false, out, row);
}

static Error *any_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                         size_t row) {
    return truths_finish(state, true, out, row);
}

static const Accumulator all = {sizeof(Truths), .ignores_duplicates = true, .update = truths_update,
                                .merge = truths_merge, .finish = all_finish};
static const Accumulator any = {sizeof(Truths), .ignores_duplicates = true, .update = truths_update,
                                .merge = truths_merge, .finish = any_finish};

const AggregateFunction count_aggregates[] = {
    {"count", "() -> bigint", true, true, &count, "The number of rows."},
    {"count", "(any) -> bigint", true, true, &count, "The number of values that are not NULL."},
    {"bool_and", "(boolean) -> boolean", true, true, &all, "Whether all values are true."},
    {"every", "(boolean) -> boolean", true, true, &all, "The same as bool_and."},
    {"bool_or", "(boolean) -> boolean", true, true, &any, "Whether any value is true."},
    {0},
};
