/* sum and avg of floats and numerics.
 *
 * Rounding cannot be taken back: 1e20 + 1 - 1e20 would leave 0. So values are added exactly, as
 * integers, in a bin for each scale or range of exponents, and rounded only in the result. NaN and
 * the infinities have bins of their own, which count them. */
#include "common/bytes.h"
#include "common/functions/accumulator.h"
#include "common/types/numeric.h"

#include <math.h>

enum { BIN_NAN = -1, BIN_INFINITY = -2, BIN_NEGATIVE_INFINITY = -3 };

typedef struct __attribute__((packed)) Bin {
    int16_t number;
    Int128 sum;
} Bin;

typedef struct BinnedSum {
    Buf tail; // the bins whose sum is not 0, by falling number
    Weight count;
} BinnedSum;

static Bin *bins_of(const BinnedSum *total) {
    return (Bin *)total->tail.data;
}

static size_t bin_count(const BinnedSum *total) {
    return total->tail.length / sizeof(Bin);
}

/* Wraps around, so the order of changes cannot matter. */
static void bin_add(BinnedSum *total, int number, Int128 value, Weight weight) {
    Uint128 amount = (Uint128)value * (Uint128)weight;
    if (!amount) return;
    size_t at = 0, count = bin_count(total);
    while (at < count && bins_of(total)[at].number > number) at++;
    if (at == count || bins_of(total)[at].number != number) {
        buf_extend(&total->tail, sizeof(Bin));
        Bin *bin = bins_of(total) + at;
        memmove(bin + 1, bin, (count - at) * sizeof *bin);
        *bin = (Bin){(int16_t)number, (Int128)amount};
        return;
    }
    Bin *bin = bins_of(total) + at;
    bin->sum = (Int128)((Uint128)bin->sum + amount);
    if (bin->sum) return;
    memmove(bin, bin + 1, (count - at - 1) * sizeof *bin);
    total->tail.length -= sizeof *bin;
}

static void binned_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    const BinnedSum *from = other;
    ((BinnedSum *)state)->count += from->count;
    for (size_t i = 0; i < bin_count(from); i++)
        bin_add(state, bins_of(from)[i].number, bins_of(from)[i].sum, 1);
}

/* What the values that are not finite add up to; 0 if there are none. */
static double special_sum(const BinnedSum *total) {
    double sum = 0;
    for (size_t i = bin_count(total); i-- && bins_of(total)[i].number < 0;) {
        int number = bins_of(total)[i].number;
        sum += number == BIN_NAN ? NAN : number == BIN_INFINITY ? INFINITY : -INFINITY;
    }
    return sum;
}

static int special_bin(bool is_nan, bool is_negative) {
    return is_nan ? BIN_NAN : is_negative ? BIN_NEGATIVE_INFINITY : BIN_INFINITY;
}

/* --- Floats --- */

/* A finite double is a 53-bit integer times a power of two. Bin n counts in units of
 * 2^(n * BIN_BITS + EXPONENT_MIN), and has room for 2^43 values. */
enum { BIN_BITS = 32, FRACTION_BITS = 52, EXPONENT_MIN = -1074 };

ALWAYS_INLINE double float_at(const Column *column, size_t row) {
    return column->type == &type_real ? COLUMN_VALUES(float, column)[row]
                                      : COLUMN_VALUES(double, column)[row];
}

static void float_add(BinnedSum *total, double value, Weight weight) {
    total->count += weight;
    if (!isfinite(value)) {
        bin_add(total, special_bin(isnan(value), value < 0), 1, weight);
        return;
    }
    uint64_t bits = LOAD(uint64_t, &value), one = 1ULL << FRACTION_BITS;
    int biased = (int)(bits >> FRACTION_BITS & 0x7FF), exponent = MAX(biased, 1) - 1;
    Int128 units = (Int128)(bits % one + (biased ? one : 0)) << exponent % BIN_BITS;
    bin_add(total, exponent / BIN_BITS, value < 0 ? -units : units, weight);
}

static void float_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    ACCUMULATE(BinnedSum, input, float_add(state, float_at(input->arguments[0], row), weight));
}

/* By how many bits it can be shifted up and still leave room for a carry. */
static int headroom(Int128 value) {
    if (!value) return INT32_MAX;
    Uint128 size = value < 0 ? -(Uint128)value : (Uint128)value;
    int zeros = size >> 64 ? __builtin_clzll(size >> 64) : 64 + __builtin_clzll((uint64_t)size);
    return MAX(zeros - 2, 0);
}

/* Keeps the leading 126 bits of the sum of the bins, and in the last whether more follow. */
static double finite_sum(const BinnedSum *total) {
    Uint128 sum = 0;
    int exponent = INT16_MAX;
    bool is_cut = false;
    for (size_t i = 0; i < bin_count(total) && bins_of(total)[i].number >= 0; i++) {
        Bin bin = bins_of(total)[i];
        int gap = exponent - bin.number * BIN_BITS, room = headroom((Int128)sum);
        int up = MIN(gap, room), down = MIN(gap - up, 127);
        if (sum) sum <<= up;
        sum += (Uint128)(bin.sum >> down);
        is_cut |= (Uint128)bin.sum % ((Uint128)1 << down) != 0;
        exponent -= up;
    }
    return ldexp((double)(Int128)(sum | is_cut), exponent + EXPONENT_MIN);
}

/* `sum` is that of the finite values, and `special` that of the others. */
static Error *put_float(double sum, double special, Weight count, bool averages, Column *out,
                        size_t row) {
    if (!count) {
        column_set(out, row, NULL);
        return NULL;
    }
    double result = special != 0 ? special : averages ? sum / (double)count : sum;
    if (isnan(result)) result = NAN; // of one sign, whatever made it
    if (out->type == &type_real) {
        result = COLUMN_VALUES(float, out)[row] = (float)result;
    } else {
        COLUMN_VALUES(double, out)[row] = result;
    }
    if (special != 0 || isfinite(result)) return NULL;
    return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow");
}

static Error *float_sum_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                               size_t row) {
    const BinnedSum *total = state;
    return put_float(finite_sum(total), special_sum(total), total->count, false, out, row);
}

static Error *float_avg_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                               size_t row) {
    const BinnedSum *total = state;
    return put_float(finite_sum(total), special_sum(total), total->count, true, out, row);
}

/* Without retractions, it is enough to carry each addition's rounding error along. Unless values
 * cancel by many orders of magnitude, that gives what the bins give, in any order of the rows. */
typedef struct RunningSum {
    Weight count;
    double sum, error, special;
} RunningSum;

ALWAYS_INLINE void running_add(RunningSum *total, double value) {
    double sum = total->sum + value, taken = sum - total->sum;
    total->error += (total->sum - (sum - taken)) + (value - taken);
    total->sum = sum;
}

static void running_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    const Column *values = input->arguments[0];
    ACCUMULATE(RunningSum, input, {
        double value = float_at(values, row), product = value * (double)weight;
        state->count += weight;
        if (UNLIKELY(!isfinite(value))) {
            state->special += value;
            continue;
        }
        running_add(state, product);
        if (weight != 1) state->error += fma(value, (double)weight, -product);
    });
}

static void running_merge(UNUSED const Accumulator *self, void *state, const void *other) {
    RunningSum *into = state;
    const RunningSum *from = other;
    running_add(into, from->sum);
    into->count += from->count;
    into->error += from->error;
    into->special += from->special;
}

static Error *running_sum_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    const RunningSum *total = state;
    return put_float(total->sum + total->error, total->special, total->count, false, out, row);
}

static Error *running_avg_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    const RunningSum *total = state;
    return put_float(total->sum + total->error, total->special, total->count, true, out, row);
}

static const Accumulator running_sum = {sizeof(RunningSum), .update = running_update,
                                        .merge = running_merge, .finish = running_sum_finish};
static const Accumulator running_avg = {sizeof(RunningSum), .update = running_update,
                                        .merge = running_merge, .finish = running_avg_finish};

#define BINNED sizeof(BinnedSum), .has_tail = true, .merge = binned_merge
static const Accumulator float_sum = {BINNED, .append_only = &running_sum, .update = float_update,
                                      .finish = float_sum_finish};
static const Accumulator float_avg = {BINNED, .append_only = &running_avg, .update = float_update,
                                      .finish = float_avg_finish};

/* --- Numerics --- */

/* Each scale has two bins, and a long mantissa is split between them so that neither overflows. A
 * scale whose values add up to zero leaves no trace in the result, as in numeric_add. */
enum { PART_LOW, PART_HIGH, PARTS, LOW_BITS = 48 };

static void numeric_take(BinnedSum *total, Numeric value, Weight weight) {
    total->count += weight;
    if (!numeric_is_finite(value)) {
        bin_add(total, special_bin(numeric_is_nan(value), numeric_sign(value) < 0), 1, weight);
        return;
    }
    int first = (int)numeric_scale(value) * PARTS;
    Int128 low = numeric_mantissa(value);
    if (!numeric_is_small(value)) {
        bin_add(total, first + PART_HIGH, low / ((Int128)1 << LOW_BITS), weight);
        low %= (Int128)1 << LOW_BITS;
    }
    bin_add(total, first + PART_LOW, low, weight);
}

static void numeric_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    const Numeric *values = COLUMN_VALUES(Numeric, input->arguments[0]);
    ACCUMULATE(BinnedSum, input, numeric_take(state, values[row], weight));
}

/* The sum of the bins of one scale, which start at `*at`. Moves that on. */
static Error *scale_sum(const BinnedSum *total, size_t *at, Numeric *out) {
    int scale = bins_of(total)[*at].number / PARTS;
    Int128 parts[PARTS] = {0}, mantissa;
    for (; *at < bin_count(total) && bins_of(total)[*at].number / PARTS == scale; ++*at)
        parts[bins_of(total)[*at].number % PARTS] = bins_of(total)[*at].sum;
    // Past 128 bits, digits that the result has no room for anyway can go early.
    while (__builtin_mul_overflow(parts[PART_HIGH], (Int128)1 << LOW_BITS, &mantissa) ||
           __builtin_add_overflow(mantissa, parts[PART_LOW], &mantissa)) {
        parts[PART_LOW] = (parts[PART_LOW] + parts[PART_HIGH] % 10 * ((Int128)1 << LOW_BITS)) / 10;
        parts[PART_HIGH] /= 10;
        scale--;
    }
    return numeric_from_scaled(mantissa, scale, out);
}

static Error *numeric_sum_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    const BinnedSum *total = state;
    if (!total->count) {
        column_set(out, row, NULL);
        return NULL;
    }
    Numeric *result = column_at(out, row);
    double special = special_sum(total);
    if (special != 0) {
        *result = isnan(special) ? numeric_nan() : numeric_infinity(special < 0 ? -1 : 1);
        return NULL;
    }
    *result = (Numeric){0};
    for (size_t at = 0; at < bin_count(total);) {
        Numeric part;
        TRY(scale_sum(total, &at, &part));
        TRY(numeric_add(*result, part, result));
    }
    return NULL;
}

static Error *numeric_avg_finish(const Accumulator *self, const void *state, Column *out,
                                 size_t row) {
    TRY(numeric_sum_finish(self, state, out, row));
    if (column_is_null(out, row)) return NULL;
    Numeric *result = column_at(out, row);
    return numeric_divide(*result, numeric_from_int64(((const BinnedSum *)state)->count), result);
}

static const Accumulator numeric_sum = {BINNED, .update = numeric_update,
                                        .finish = numeric_sum_finish};
static const Accumulator numeric_avg = {BINNED, .update = numeric_update,
                                        .finish = numeric_avg_finish};

const AggregateFunction fraction_sum_aggregates[] = {
    {"sum", "(real) -> real", true, true, &float_sum, "The sum."},
    {"sum", "(double) -> double", true, true, &float_sum, "The sum."},
    {"sum", "(numeric) -> numeric", true, true, &numeric_sum, "The sum."},
    {"avg", "(real) -> double", true, true, &float_avg, "The mean."},
    {"avg", "(double) -> double", true, true, &float_avg, "The mean."},
    {"avg", "(numeric) -> numeric", true, true, &numeric_avg, "The mean."},
    {0},
};
