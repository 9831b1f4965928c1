#include "tests/unit/support/aggregates.h"

#include <math.h>
#include <stdlib.h>

/* A query over one column, without groups. */
static Harness *aggregate_of(Arena *arena, const Type *type, const TestCall *calls,
                             bool append_only) {
    Schema input = {ARENA_NEW(arena, const Type *, type), 1};
    return aggregate_harness(arena,
                             (TestAggregate){input, .calls = calls, .append_only = append_only});
}

static void expect_results(const Type *type, const TestCall *calls, const char *rows,
                           const char *results) {
    bool retracts = rows[0] == '-' || strstr(rows, "; -");
    for (int append_only = 0; append_only <= !retracts; append_only++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(harness_free) Harness *harness = aggregate_of(&arena, type, calls, append_only);
        harness_push(harness, 0, rows);
        harness_end(harness, 0);
        expect_output(harness, results);
    }
}

#define SUM_AVG CALLS({"sum", 1}, {"avg", 1})
#define MIN_MAX CALLS({"min", 1}, {"max", 1})

Test(accumulator, count_skips_nulls) {
    expect_results(&type_varchar, CALLS({"count"}, {"count", 1}), "+2 a; +3 NULL; +1 ''", "+1 6 3");
}

Test(accumulator, integer_sums_widen) {
    expect_results(&type_smallint, SUM_AVG, "+3 32767; +1 1", "+1 98302 24575.50");
    expect_results(&type_integer, SUM_AVG, "+2 -2147483648", "+1 -4294967296 -2147483648");
    expect_results(&type_bigint, SUM_AVG, "+4 9223372036854775807",
                   "+1 36893488147419103228 9223372036854775807");
}

Test(accumulator, no_values_give_null) {
    const Type *types[] = {&type_integer, &type_bigint, &type_real, &type_double, &type_numeric};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        expect_results(types[i], SUM_AVG, "+1 NULL", "+1 NULL NULL");
        expect_results(types[i], SUM_AVG, "-1 7; +1 NULL; +1 7", "+1 NULL NULL");
        expect_results(types[i], MIN_MAX, "+1 NULL", "+1 NULL NULL");
        expect_results(types[i], MIN_MAX, "-1 7; +1 7", "+1 NULL NULL");
    }
}

Test(accumulator, intervals_add_up_part_by_part) {
    expect_results(&type_interval, SUM_AVG, "+1 1_mon; +1 2_days_03:00:00",
                   "+1 1_mon_2_days_03:00:00 16_days_01:30:00");
}

Test(accumulator, a_retraction_leaves_no_rounding_behind) {
    expect_results(&type_double, SUM_AVG, "+1 1e300; +1 0.25; +1 1e-300; -1 1e300; -1 0.25",
                   "+1 1e-300 1e-300");
    expect_results(&type_double, SUM_AVG, "+2 1.7e308; +1 5e-324; -2 1.7e308", "+1 5e-324 5e-324");
    expect_results(&type_real, CALLS({"sum", 1}), "+1 1e30; +1 1.5; -1 1e30", "+1 1.5");
    expect_results(&type_numeric, CALLS({"sum", 1}),
                   "+1 70000000000000000000000000000; +1 0.001; -1 70000000000000000000000000000",
                   "+1 0.001");
}

Test(accumulator, a_sum_has_the_scale_of_the_values_left) {
    expect_results(&type_numeric, CALLS({"sum", 1}), "+1 1.50; +1 2", "+1 3.50");
    expect_results(&type_numeric, CALLS({"sum", 1}), "+1 1.5; +1 2.125; -1 2.125", "+1 1.5");
}

Test(accumulator, long_numerics_add_up_past_128_bits) {
    expect_results(&type_numeric, CALLS({"sum", 1}),
                   "+1000000000000 3.3333333333333333333333333333",
                   "+1 3333333333333.3333333333333333");
}

Test(accumulator, values_that_are_not_finite_can_be_taken_back) {
    const Type *types[] = {&type_real, &type_double, &type_numeric};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        expect_results(types[i], SUM_AVG, "+1 1; +1 -Infinity", "+1 -Infinity -Infinity");
        expect_results(types[i], SUM_AVG, "+1 Infinity; +1 -Infinity", "+1 NaN NaN");
        expect_results(types[i], SUM_AVG, "+1 NaN; +2 Infinity; -1 NaN; -1 Infinity",
                       "+1 Infinity Infinity");
        expect_results(types[i], SUM_AVG, "+1 NaN; +1 3; +1 Infinity; -1 NaN; -1 Infinity",
                       "+1 3 3");
    }
}

/* The values span 113 bits at most, so 128-bit integers give the true sum. */
Test(accumulator, float_sums_are_correctly_rounded) {
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        AUTO(chunk_unref) Chunk *chunk = chunk_with_capacity(SCHEMA(&type_double), 64);
        int exponent = rand_r(&seed) % 1800 - 1000;
        Int128 sum = 0;
        for (; chunk->rows < 64; chunk->rows++) {
            Int128 units = (Int128)(rand_r(&seed) - RAND_MAX / 2) * (rand_r(&seed) >> 9) *
                           ((Int128)1 << rand_r(&seed) % 54);
            sum += units;
            COLUMN_VALUES(double, chunk->columns[0])[chunk->rows] = ldexp((double)units, exponent);
        }
        for (int append_only = 0; append_only < 2; append_only++) {
            AUTO(arena_fini) Arena arena = {0};
            AUTO(harness_free)
            Harness *harness = aggregate_of(&arena, &type_double, CALLS({"sum", 1}), append_only);
            harness_push_chunk(harness, 0, chunk);
            harness_end(harness, 0);
            cr_assert_eq(COLUMN_VALUES(double, harness->chunks.items[0]->columns[0])[0],
                         ldexp((double)sum, exponent), "round %d", round);
        }
    }
}

Test(accumulator, overflow_fails_a_query) {
    const Type *types[] = {&type_integer, &type_real, &type_double, &type_numeric};
    const char *rows[] = {"+9000000000 2000000000", "+2 3e38", "+2 1e308", "+2 7e28"};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(harness_free)
        Harness *harness = aggregate_of(&arena, types[i / 2], CALLS({"sum", 1}), i % 2);
        harness_push(harness, 0, rows[i / 2]);
        REQUIRE(harness->op->kind->on_end(harness->op, 0));
        Output output;
        expect_error(operator_next_output(harness->op, &output), "22003");
    }
}

Test(accumulator, extremes_of_each_representation) {
    expect_results(&type_smallint, MIN_MAX, "+1 -3; +1 NULL; +1 -32768; +1 -2", "+1 -32768 -2");
    expect_results(&type_bigint, MIN_MAX, "+1 -9223372036854775808",
                   "+1 -9223372036854775808 -9223372036854775808");
    expect_results(&type_date, MIN_MAX, "+1 1969-01-01; +1 2026-01-01", "+1 1969-01-01 2026-01-01");
    expect_results(&type_double, MIN_MAX, "+1 NaN; +1 Infinity; +1 -1", "+1 -1 NaN");
    expect_results(&type_numeric, MIN_MAX, "+1 1.50; +1 10.0; +1 9", "+1 1.50 10.0");
    expect_results(&type_interval, MIN_MAX, "+1 48:00:00; +1 1_day", "+1 1_day 48:00:00");
    expect_results(&type_varchar, MIN_MAX, "+1 a_long_prefix_b; +1 ''; +1 a_long_prefix_c",
                   "+1 '' a_long_prefix_c");
}

Test(accumulator, equal_values_keep_their_own_spelling) {
    expect_results(&type_numeric, MIN_MAX, "+1 1.5; +1 1.50; -1 1.5", "+1 1.50 1.50");
    expect_results(&type_numeric, CALLS({"sum", 1, .distinct = true}),
                   "+1 1.5; +1 1.500; +1 2; -1 1.5; -1 1.500", "+1 2");
}

Test(accumulator, truth) {
    const TestCall *calls = CALLS({"bool_and", 1}, {"bool_or", 1});
    expect_results(&type_boolean, calls, "+1 t; +1 NULL", "+1 t t");
    expect_results(&type_boolean, calls, "+1 t; +1 f", "+1 f t");
    expect_results(&type_boolean, calls, "+1 t; +1 f; -1 t", "+1 f f");
    expect_results(&type_boolean, calls, "+1 NULL", "+1 NULL NULL");
}
