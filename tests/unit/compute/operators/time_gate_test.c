#include "common/expr/resolve.h"
#include "common/types/time_zone.h"
#include "tests/unit/support/harness.h"

#include <stdlib.h>

#define HOLD PB__TIME_GATE__MODE__HOLD
#define EXPIRE PB__TIME_GATE__MODE__EXPIRE

static Expr *now_as(Arena *arena, const Type *type) {
    Expr *now;
    REQUIRE(resolve_call(arena, time_zone_utc(), "now", (ExprVec){0}, &now));
    REQUIRE(resolve_cast(arena, time_zone_utc(), now, type, CAST_EXPLICIT, &now));
    return now;
}

/* The input is (time, name, bypass). With a bound, only the name comes out; else the time too. */
static Harness *gate_of(Arena *arena, Pb__TimeGate__Mode mode, Expr *bound, bool passes_equal) {
    static uint32_t columns[] = {1, 0};
    const Type *time = bound ? bound->type : &type_integer;
    const Type *types[] = {time, &type_varchar, &type_boolean};
    Schema input = {arena_copy(arena, types, sizeof types), COUNT_OF(types)};
    Pb__PlanNode *node = PB_NEW(arena, plan_node);
    node->kind_case = PB__PLAN_NODE__KIND_TIME_GATE;
    Pb__TimeGate *plan = node->time_gate = PB_NEW(arena, time_gate);
    plan->mode = mode;
    plan->bound = bound ? expr_to_proto(arena, bound) : NULL;
    plan->passes_equal = passes_equal;
    plan->has_bypass = true;
    plan->bypass = 2;
    plan->columns = plan->distribution = columns;
    plan->n_columns = bound ? 1 : 2;
    plan->n_distribution = passes_equal; // so that both ways of placing rows are used
    Schema output = schema_project(arena, input, PB_COLUMNS(plan, columns));
    return harness_new((HarnessConfig){node, {input}, output, .is_job = true});
}

static const int64_t minute = 60 * 1000000LL;

Test(time_gate, rows_expire_and_are_retracted_once) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *gate = gate_of(&arena, EXPIRE, now_as(&arena, &type_timestamp), false);
    harness_push(gate, 0,
                 "+1 1969-01-01 old f; +2 1970-01-01_00:05 a f; +1 1970-01-01_00:09 b NULL;"
                 "+1 NULL never f; +1 NULL always t");
    expect_output(gate, "+2 a; +1 always; +1 b");
    harness_barrier_at(gate, 5 * minute);
    expect_output(gate, "");
    harness_barrier(gate);
    expect_output(gate, "-2 a");
    harness_push(gate, 0, "-2 1970-01-01_00:05 a f; -1 1970-01-01_00:09 b f");
    expect_output(gate, "-1 b");
    harness_barrier_at(gate, 60 * minute);
    expect_output(gate, "");
}

Test(time_gate, rows_leave_in_order_before_their_watermark) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *gate = gate_of(&arena, HOLD, NULL, false);
    harness_push(gate, 0, "+1 30 c f; +1 10 a f; +1 NULL x f; +1 20 b f; +1 15 gone f");
    harness_barrier(gate);
    harness_restart(gate);
    harness_push(gate, 0, "-1 15 gone f");
    expect_output(gate, "");
    harness_watermark(gate, 0, 0, 30);
    expect_output_in_order(gate, "+1 a 10; +1 b 20");
    expect_watermarks(gate, "1=30");
}

Test(time_gate, many_rows_cross_in_slices) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *gate = gate_of(&arena, HOLD, NULL, false);
    for (int batch = 0; batch < 5; batch++) {
        AUTO(buf_fini) Buf rows = {0};
        for (int i = 0; i < 1000; i++) buf_printf(&rows, "+1 %d x f;", i * 5 + batch);
        harness_push(gate, 0, buf_cstring(&rows));
    }
    harness_watermark(gate, 0, 0, 4500);
    int32_t next = 0;
    VEC_EACH (chunk, &gate->chunks)
        for (size_t i = 0; i < (*chunk)->rows; i++)
            next += COLUMN_VALUES(int32_t, (*chunk)->columns[1])[i] == next;
    cr_expect(next == 4500 && gate->chunks.count == 3);
    expect_watermarks(gate, "1=4500");
}

Test(time_gate, the_bound_does_not_follow_the_clocks_back) {
    const int64_t clocks_go_back = 1761440400 * 1000000LL; // from 03:00 to 02:00 in Berlin
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *gate = gate_of(&arena, EXPIRE, now_as(&arena, &type_timestamp), false);
    REQUIRE(time_zone_find(STR("Europe/Berlin"), &gate->flow.eval.zone));
    harness_push(gate, 0, "+1 2025-10-26_02:30 a f; +1 2025-10-26_02:40 b f");
    harness_barrier_at(gate, clocks_go_back - minute);
    expect_output_in_order(gate, "+1 a; +1 b; -1 a; -1 b");
    harness_barrier_at(gate, clocks_go_back + minute);
    harness_push(gate, 0, "-1 2025-10-26_02:30 a f");
    harness_restart(gate);
    harness_push(gate, 0, "-1 2025-10-26_02:40 b f");
    expect_output_in_order(gate, "");
}

Test(time_gate, nothing_passes_a_null_bound) {
    for (int mode = HOLD; mode <= EXPIRE; mode++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(harness_free)
        Harness *gate = gate_of(&arena, mode, expr_constant(&arena, &type_integer, NULL), false);
        harness_push(gate, 0, "+1 5 a f");
        harness_barrier(gate);
        expect_output(gate, "");
    }
}

enum { MINUTES = 50, NAMES = 3 };

/* Adds the rows that satisfy the filter at this minute to the output, or takes them away. */
static void add_visible(Harness *gate, int counts[MINUTES][NAMES], int now, int sign) {
    const Pb__TimeGate *plan = gate->op->plan->time_gate;
    AUTO(buf_fini) Buf rows = {0};
    for (int time = 0; time < MINUTES; time++) {
        bool is_passed = plan->passes_equal ? time <= now : time < now;
        for (int name = 0; name < NAMES && is_passed == (plan->mode == HOLD); name++)
            if (counts[time][name]) buf_printf(&rows, "%+d n%d;", sign * counts[time][name], name);
    }
    vec_push(&gate->chunks, chunk_from_text(gate->op->schema, buf_cstring(&rows)));
}

static void run_random(Harness *gate, unsigned seed) {
    int counts[MINUTES][NAMES] = {0};
    for (int now = 1; now < MINUTES; now++) {
        add_visible(gate, counts, now - 1, +1);
        AUTO(buf_fini) Buf rows = {0};
        for (int i = 0; i < 20; i++) {
            int time = rand_r(&seed) % MINUTES, name = rand_r(&seed) % NAMES;
            int weight = counts[time][name] && rand_r(&seed) % 3 ? -1 : 1 + rand_r(&seed) % 2;
            counts[time][name] += weight;
            buf_printf(&rows, "%+d 1970-01-01_00:%02d+00 n%d f;", weight, time, name);
        }
        harness_push(gate, 0, buf_cstring(&rows));
        bool restarts = rand_r(&seed) % 8 == 0; // which takes an epoch of its own
        harness_barrier_at(gate, now * minute - restarts);
        if (restarts) harness_restart(gate);
        add_visible(gate, counts, now, -1);
        expect_output(gate, "");
    }
}

Test(time_gate, random_changes_match_the_filter) {
    for (unsigned i = 0; i < 4; i++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(harness_free)
        Harness *gate = gate_of(&arena, i % 2, now_as(&arena, &type_timestamptz), i / 2);
        run_random(gate, i);
    }
}
