#include "common/types/interval.h"
#include "tests/unit/support/harness.h"

static Pb__Expr *interval(Arena *arena, const char *text) {
    Interval value;
    REQUIRE(interval_parse(str_of(text), &value));
    return expr_to_proto(arena, expr_constant(arena, &type_interval, &value));
}

/* The input is (time, name); it gives out the name, and in a job the time too. */
static Harness *hop_of(Arena *arena, const Type *time, const char *slide, const char *size,
                       const char *offset, bool is_job) {
    static uint32_t columns[] = {1, 0};
    Pb__PlanNode *node = PB_NEW(arena, plan_node);
    node->kind_case = PB__PLAN_NODE__KIND_HOP;
    Pb__Hop *plan = node->hop = PB_NEW(arena, hop);
    plan->slide = interval(arena, slide);
    plan->size = interval(arena, size);
    plan->offset = offset ? interval(arena, offset) : NULL;
    plan->columns = columns;
    plan->n_columns = 1 + is_job;
    const Type *given[] = {time, &type_varchar, &type_timestamp, &type_timestamp, &type_timestamp};
    const Type **types = arena_copy(arena, given, sizeof given);
    return harness_new((HarnessConfig){node, {{types, 2}}, {types + 1, 3 + is_job}, is_job});
}

Test(hop, gives_a_row_for_each_window) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *hop = hop_of(&arena, &type_timestamp, "10m", "20m", "2m", false);
    harness_push(hop, 0, "+2 1969-12-31_23:51 a; +1 NULL b; -1 2026-01-01_00:12 c");
    expect_output(hop, "+2 a 1969-12-31_23:32:00 1969-12-31_23:52:00; "
                       "+2 a 1969-12-31_23:42:00 1970-01-01_00:02:00; "
                       "-1 c 2026-01-01_00:02:00 2026-01-01_00:22:00; "
                       "-1 c 2026-01-01_00:12:00 2026-01-01_00:32:00");
}

Test(hop, dates_hop_by_calendar_months) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *hop = hop_of(&arena, &type_date, "1 month", "2 months", NULL, false);
    harness_push(hop, 0, "+1 2024-02-29 a");
    expect_output(hop, "+1 a 2024-01-01_00:00:00 2024-03-01_00:00:00; "
                       "+1 a 2024-02-01_00:00:00 2024-04-01_00:00:00");
}

Test(hop, many_windows_come_in_full_slices) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *hop = hop_of(&arena, &type_timestamp, "1s", "1h", NULL, false);
    harness_push(hop, 0, "+1 1970-01-01_00:59:59 a; +1 1970-01-01_00:59:59.5 b");
    int64_t rows = 0, right = 0;
    VEC_EACH (chunk, &hop->chunks)
        for (size_t i = 0; i < (*chunk)->rows; i++)
            right += COLUMN_VALUES(int64_t, (*chunk)->columns[1])[i] == rows++ / 2 * 1000000;
    cr_expect(rows == 7200 && right == rows && hop->chunks.count == 4);
}

Test(hop, watermarks_are_those_of_the_earliest_open_window) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *hop = hop_of(&arena, &type_timestamp, "2s", "6s", NULL, true);
    harness_watermark(hop, 0, 0, 11000000);
    expect_watermarks(hop, "1=11000000 2=6000000 3=12000000");
}

Test(hop, a_time_without_windows_is_a_failure_in_a_job) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *hop = hop_of(&arena, &type_timestamp, "2s", "6s", NULL, true);
    harness_push(hop, 0, "+1 infinity a");
    expect_output(hop, "");
    cr_expect_eq(hop->failures, 1);
}
