/* Both inputs are (key, value), and the output is (left value, right value). */
#include "common/expr/resolve.h"
#include "common/types/time_zone.h"
#include "tests/unit/support/harness.h"
#include "tests/unit/support/random.h"

static const Type *two_integers[] = {&type_integer, &type_integer};
static const Schema pair = {two_integers, 2};

static Pb__Join *join_plan(Arena *arena, Pb__Join__Kind kind, bool left_is_not_greater) {
    static uint32_t key[] = {0}, values[] = {1, 3};
    Pb__Join *join = PB_NEW(arena, join);
    join->kind = kind;
    join->left_key = join->right_key = key;
    join->n_left_key = join->n_right_key = 1;
    join->columns = values;
    join->n_columns = 2;
    if (!left_is_not_greater) return join;
    ExprVec operands = {0};
    arena_push(arena, &operands, expr_column(arena, &type_integer, 1));
    arena_push(arena, &operands, expr_column(arena, &type_integer, 3));
    Expr *condition;
    REQUIRE(resolve_call(arena, time_zone_utc(), "<=", operands, &condition));
    join->condition = expr_to_proto(arena, condition);
    return join;
}

static Harness *start(Arena *arena, Pb__PlanNode__KindCase kind, Pb__Join *join, bool is_job) {
    Pb__PlanNode *plan = PB_NEW(arena, plan_node);
    plan->kind_case = kind;
    plan->hash_join = join;
    return harness_new((HarnessConfig){plan, {pair, pair}, pair, is_job});
}

enum { KEYS = 3, VALUES = 4, PADDED = VALUES }; // key 0 stands for NULL

typedef struct Model {
    Weight sides[2][KEYS][VALUES];
    Weight seen[VALUES][VALUES + 1];
} Model;

static void take_output(Model *model, Harness *harness) {
    VEC_EACH (chunk, &harness->chunks) {
        const Column *left = (*chunk)->columns[0], *right = (*chunk)->columns[1];
        for (size_t i = 0; i < (*chunk)->rows; i++) {
            int other = column_is_null(right, i) ? PADDED : COLUMN_VALUES(int32_t, right)[i];
            model->seen[COLUMN_VALUES(int32_t, left)[i]][other] += chunk_weight(*chunk, i);
        }
    }
    chunks_fini(&harness->chunks);
}

static void expect_nested_loops(const Model *model, bool is_outer) {
    Weight expected[VALUES][VALUES + 1] = {0};
    for (int key = 0; key < KEYS; key++) {
        for (int left = 0; left < VALUES; left++) {
            Weight matches = 0;
            for (int right = left; key && right < VALUES; right++) {
                matches += model->sides[1][key][right];
                expected[left][right] += model->sides[0][key][left] * model->sides[1][key][right];
            }
            if (is_outer && !matches) expected[left][PADDED] += model->sides[0][key][left];
        }
    }
    cr_assert_arr_eq(model->seen, expected, sizeof expected);
}

static void change(Model *model, Harness *harness, int side, int key, int value, Weight weight) {
    AUTO(mem_free)
    char *row = key ? mem_printf("%+ld %d %d", weight, key, value)
                    : mem_printf("%+ld NULL %d", weight, value);
    harness_push(harness, side, row);
    model->sides[side][key][value] += weight;
}

/* Retractions overtake their rows, which come by the end of the epoch. */
static void change_at_random(Model *model, Harness *harness, Random *random, bool append_only) {
    for (int i = 0; i < 6; i++) {
        Weight weight = (Weight)random_below(random, 2) + 1;
        int side = (int)random_below(random, 2), key = (int)random_below(random, KEYS),
            value = (int)random_below(random, VALUES);
        change(model, harness, side, key, value,
               !append_only && random_below(random, 3) ? -weight : weight);
    }
    for (int cell = 0; cell < 2 * KEYS * VALUES; cell++) {
        int side = cell / (KEYS * VALUES), key = cell / VALUES % KEYS, value = cell % VALUES;
        if (model->sides[side][key][value] < 0)
            change(model, harness, side, key, value, -model->sides[side][key][value]);
    }
}

Test(hash_join, equals_nested_loops_under_random_changes_and_restarts) {
    for (uint64_t variant = 0; variant < 4; variant++) {
        bool is_outer = variant & 1, append_only = variant & 2;
        AUTO(arena_fini) Arena arena = {0};
        Pb__Join *join =
            join_plan(&arena, is_outer ? PB__JOIN__KIND__LEFT : PB__JOIN__KIND__INNER, true);
        join->left_append_only = join->right_append_only = append_only;
        AUTO(harness_free)
        Harness *harness = start(&arena, PB__PLAN_NODE__KIND_HASH_JOIN, join, true);
        Model model = {0};
        Random random = {variant};
        for (int epoch = 1; epoch <= 60; epoch++) {
            change_at_random(&model, harness, &random, append_only);
            harness_barrier(harness);
            take_output(&model, harness);
            expect_nested_loops(&model, is_outer);
            if (epoch % 20 == 5) harness_restart(harness);
        }
    }
}

Test(hash_join, a_query_reads_the_right_first_and_works_through_a_hot_key) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *harness = start(&arena, PB__PLAN_NODE__KIND_HASH_JOIN,
                             join_plan(&arena, PB__JOIN__KIND__LEFT, true), false);
    cr_expect_eq(harness->op->held_ports, BIT(0));
    harness_push(harness, 1, "+5000 1 3; +1 NULL 9");
    harness_end(harness, 1);
    cr_expect_eq(harness->op->held_ports, 0);
    harness_push(harness, 0, "+1 1 4; +2 1 2; +1 NULL 1");
    expect_output(harness, "+1 1 NULL; +10000 2 3; +1 4 NULL");
}

Test(temporal_join, sees_the_right_as_of_the_previous_barrier) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__Join *join = join_plan(&arena, PB__JOIN__KIND__LEFT, false);
    join->left_append_only = true;
    AUTO(harness_free)
    Harness *harness = start(&arena, PB__PLAN_NODE__KIND_TEMPORAL_JOIN, join, true);
    harness_push(harness, 1, "+1 1 10");
    harness_push(harness, 0, "+1 1 1");
    harness_barrier(harness);
    harness_restart(harness);
    harness_push(harness, 1, "-1 1 10; +1 1 20");
    harness_push(harness, 0, "+1 1 2");
    harness_watermark(harness, 0, 1, 2);
    harness_barrier(harness);
    harness_push(harness, 0, "+1 1 3");
    expect_output_in_order(harness, "+1 1 NULL; +1 2 10; +1 3 20");
    expect_watermarks(harness, "0=2");
}

Test(temporal_join, retracts_what_a_row_produced_whatever_the_order) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *harness = start(&arena, PB__PLAN_NODE__KIND_TEMPORAL_JOIN,
                             join_plan(&arena, PB__JOIN__KIND__INNER, false), true);
    harness_push(harness, 1, "+1 1 10; +1 1 11");
    harness_barrier(harness);
    harness_push(harness, 0, "+1 1 1; +1 2 2");
    harness_push(harness, 1, "-1 1 10; -1 1 11; +1 1 20; +1 2 30");
    harness_barrier(harness);
    expect_output(harness, "+1 1 10; +1 1 11");

    harness_restart(harness);
    // An update to the same row, its halves swapped; a row that never matched; one that came and
    // went.
    harness_push(harness, 0, "+1 1 1; -1 1 1; -1 2 2; -1 1 3; +1 1 3");
    harness_barrier(harness);
    expect_output(harness, "-1 1 10; -1 1 11; +1 1 20");
}
