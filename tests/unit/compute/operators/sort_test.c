#include "tests/unit/support/harness.h"

#include <stdlib.h>

/* Rows are (text, number, serial). It sorts by the text, then by the number from NULL down. */
static Harness *sort_of(Arena *arena, bool has_limit, uint64_t limit) {
    static const Type *types[] = {&type_varchar, &type_bigint, &type_integer};
    Pb__PlanNode *node = PB_NEW(arena, plan_node);
    node->kind_case = PB__PLAN_NODE__KIND_SORT;
    Pb__Sort *plan = node->sort = PB_NEW(arena, sort);
    plan->order = ARENA_ARRAY(arena, Pb__SortColumn *, plan->n_order = 2);
    for (uint32_t c = 0; c < 2; c++) {
        plan->order[c] = PB_NEW(arena, sort_column);
        plan->order[c]->column = c;
        plan->order[c]->descending = plan->order[c]->nulls_first = c;
    }
    plan->has_limit = has_limit;
    plan->limit = limit;
    Schema schema = {types, COUNT_OF(types)};
    return harness_new((HarnessConfig){node, {schema}, schema});
}

Test(sort, orders_nulls_and_cuts_a_weight_at_the_limit) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *sort = sort_of(&arena, true, 6);
    harness_push(sort, 0, "+1 NULL 1 0; +5 b -1 1; +1 a 1 2; +2 a NULL 3; +1 b 2 4");
    harness_end(sort, 0);
    expect_output_in_order(sort, "+2 a NULL 3; +1 a 1 2; +1 b 2 4; +2 b -1 1");
    cr_expect(sort->has_ended);
}

Test(sort, no_rows) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *sort = sort_of(&arena, false, 0);
    harness_end(sort, 0);
    expect_output(sort, "");
}

typedef struct Row {
    char text[40];
    long long number;
    int serial;
} Row;

static int compare_rows(const void *left, const void *right) {
    const Row *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    if (!order) order = COMPARE(b->number, a->number);
    return order ? order : COMPARE(a->serial, b->serial);
}

static void put_rows(const Row *rows, size_t count, Buf *out) {
    for (size_t i = 0; i < count; i++)
        buf_printf(out, "%s+1 %s %lld %d", i ? "; " : "", rows[i].text, rows[i].number,
                   rows[i].serial);
}

Test(sort, matches_a_plain_stable_sort) {
    enum { ROWS = 12000, BATCH = 1000 };
    const size_t limits[] = {ROWS, ROWS, 10, 2500};
    for (unsigned round = 0, seed = 1; round < COUNT_OF(limits); round++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(harness_free) Harness *sort = sort_of(&arena, limits[round] < ROWS, limits[round]);
        Row *rows = ARENA_ARRAY(&arena, Row, ROWS);
        // Texts share long prefixes. Odd rounds have few different keys, and even ones many.
        for (int i = 0; i < ROWS; i++) {
            memset(rows[i].text, 'a', 1 + rand_r(&seed) % 4 * 11);
            rows[i].text[rand_r(&seed) % 2 * 11] += (char)(rand_r(&seed) % 2 * !!rows[i].text[11]);
            rows[i].number = rand_r(&seed) % (round % 2 ? 3 : 1000000) - 1;
            rows[i].serial = i;
        }
        for (size_t first = 0; first < ROWS; first += BATCH) {
            AUTO(buf_fini) Buf text = {0};
            put_rows(rows + first, BATCH, &text);
            harness_push(sort, 0, buf_cstring(&text));
        }
        harness_end(sort, 0);
        qsort(rows, ROWS, sizeof *rows, compare_rows);
        AUTO(buf_fini) Buf expected = {0};
        put_rows(rows, limits[round], &expected);
        expect_output_in_order(sort, buf_cstring(&expected));
    }
}
