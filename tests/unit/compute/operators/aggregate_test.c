#include "common/data/keys.h"
#include "common/hash.h"
#include "tests/unit/support/aggregates.h"

#define TWO_INTEGERS SCHEMA(&type_integer, &type_integer)
#define THREE_INTEGERS SCHEMA(&type_integer, &type_integer, &type_integer)

/* Declares `harness`. */
#define AGGREGATE(...)                                                                             \
    AUTO(arena_fini) Arena arena = {0};                                                            \
    AUTO(harness_free) Harness *harness = aggregate_harness(&arena, (TestAggregate){__VA_ARGS__})

Test(aggregate, a_query_gives_its_groups_at_the_end) {
    AGGREGATE(SCHEMA(&type_varchar, &type_integer), COLUMNS(0), CALLS({"sum", 2}),
              .append_only = true);
    harness_push(harness, 0, "+1 a 5; +2 NULL 1; +1 a 2; +1 b NULL");
    expect_output(harness, "");
    harness_end(harness, 0);
    expect_output(harness, "+1 NULL 2; +1 a 7; +1 b NULL");
}

Test(aggregate, numerics_keep_their_first_spelling_and_intervals_get_one) {
    AGGREGATE(SCHEMA(&type_numeric, &type_interval), COLUMNS(0, 1), CALLS({"count"}),
              .is_job = true);
    harness_push(harness, 0, "+1 1.50 24:00:00; +1 1.5 1_day");
    harness_barrier(harness);
    expect_output(harness, "+1 1.50 1_day 2");
    harness_restart(harness);
    harness_push(harness, 0, "-1 1.5 1_day");
    harness_barrier(harness);
    expect_output_in_order(harness, "-1 1.50 1_day 2; +1 1.50 1_day 1");
}

Test(aggregate, only_changed_rows_go_out_at_a_barrier) {
    AGGREGATE(TWO_INTEGERS, COLUMNS(0), CALLS({"max", 2}), .is_job = true);
    harness_push(harness, 0, "+1 1 5; +1 2 5; +1 3 5");
    expect_output(harness, "");
    harness_barrier(harness);
    expect_output(harness, "+1 1 5; +1 2 5; +1 3 5");
    harness_push(harness, 0, "+1 1 4; +1 2 6; -1 3 5; -1 4 1");
    harness_push(harness, 0, "+1 4 1");
    harness_barrier(harness);
    expect_output_in_order(harness, "-1 2 5; -1 3 5; +1 2 6");
}

Test(aggregate, the_row_without_groups_comes_once) {
    AGGREGATE(TWO_INTEGERS, .calls = CALLS({"count"}, {"min", 2}), .is_job = true);
    expect_output_in_order(harness, "+1 0 NULL");
    harness_restart(harness);
    harness_barrier(harness);
    expect_output_in_order(harness, "");
    harness_push(harness, 0, "+1 1 5");
    harness_barrier(harness);
    harness_restart(harness);
    harness_push(harness, 0, "-1 1 5");
    harness_barrier(harness);
    expect_output_in_order(harness, "-1 0 NULL; +1 1 5; -1 1 5; +1 0 NULL");
}

Test(aggregate, only_the_owner_of_vnode_0_has_the_row_without_groups) {
    for (uint64_t owns = 0; owns < 2; owns++) {
        AGGREGATE(TWO_INTEGERS, .calls = CALLS({"count"}), .append_only = true);
        harness->flow.vnodes = (VnodeSet){{2 | owns}};
        harness_end(harness, 0);
        expect_output(harness, owns ? "+1 0" : "");
    }
}

Test(aggregate, overflow_in_a_job_is_null_and_is_retracted_as_null) {
    AGGREGATE(TWO_INTEGERS, COLUMNS(0), CALLS({"sum", 2}), .is_job = true);
    harness_push(harness, 0, "+9000000000 1 2000000000; +1 1 7");
    harness_barrier(harness);
    expect_output(harness, "+1 1 NULL");
    harness_restart(harness);
    harness_push(harness, 0, "-9000000000 1 2000000000");
    harness_barrier(harness);
    expect_output_in_order(harness, "-1 1 NULL; +1 1 7");
    cr_expect_eq(harness->failures, 1);
}

Test(aggregate, a_closing_group_gives_its_pending_change_before_the_watermark) {
    AGGREGATE(THREE_INTEGERS, COLUMNS(0, 1), CALLS({"count"}), .is_job = true, .has_window = true);
    harness_push(harness, 0, "+1 10 0 1; +1 20 10 1; +1 NULL NULL 1");
    harness_barrier(harness);
    expect_output(harness, "+1 10 0 1; +1 20 10 1; +1 NULL NULL 1");
    harness_push(harness, 0, "+1 10 0 1; +1 20 10 1");
    harness_watermark(harness, 0, 1, 10);
    harness_watermark(harness, 0, 0, 20);
    expect_output_in_order(harness, "-1 10 0 1; +1 10 0 2");
    expect_watermarks(harness, "0=20");
    harness_push(harness, 0, "+1 NULL NULL 1");
    harness_barrier(harness);
    expect_output(harness, "-1 20 10 1; +1 20 10 2; -1 NULL NULL 1; +1 NULL NULL 2");
    expect_watermarks(harness, "1=10");
}

Test(aggregate, windows_come_out_once_and_in_order) {
    AGGREGATE(THREE_INTEGERS, COLUMNS(0, 1), CALLS({"count", 3, .distinct = true}), .is_job = true,
              .append_only = true, .has_window = true, .emit_on_close = true);
    harness_push(harness, 0, "+1 30 20 1; +1 10 0 1; +1 NULL NULL 1; +1 20 10 1; +1 10 0 2");
    harness_barrier(harness);
    harness_restart(harness);
    harness_push(harness, 0, "+1 10 0 2; +1 10 0 3");

    // The start's watermark may come first, and must wait for the groups that it has passed.
    harness_watermark(harness, 0, 1, 20);
    expect_output(harness, "");
    expect_watermarks(harness, "1=0");
    harness_watermark(harness, 0, 0, 30);
    expect_output_in_order(harness, "+1 10 0 3; +1 20 10 1");
    expect_watermarks(harness, "0=30 1=20");

    harness_barrier(harness);
    harness_restart(harness);
    harness_watermark(harness, 0, 0, INT32_MAX);
    expect_output_in_order(harness, "+1 30 20 1");
}

static Error *count_entry(void *owner, UNUSED Vnode vnode, UNUSED Str key, UNUSED Str value) {
    ++*(size_t *)owner;
    return NULL;
}

static size_t stored_entries(Harness *harness) {
    harness_barrier(harness);
    harness_restart(harness);
    size_t count = 0;
    for (size_t slot = 0; slot < 4; slot++)
        REQUIRE(store_visit_state(harness->flow.store, harness->op->state_id + slot,
                                  &harness->flow.vnodes, count_entry, &count));
    return count;
}

/* Rows (window, i, i) for each i below `count`. */
static void push_many(Harness *harness, const char *window, size_t count) {
    for (size_t first = 0; first < count; first += CHUNK_ROWS_MAX) {
        AUTO(buf_fini) Buf rows = {0};
        for (size_t i = first; i < MIN(count, first + CHUNK_ROWS_MAX); i++)
            buf_printf(&rows, "+1 %s %zu %zu;", window, i, i);
        harness_push(harness, 0, buf_cstring(&rows));
    }
}

Test(aggregate, closing_frees_all_state) {
    AGGREGATE(THREE_INTEGERS, COLUMNS(0), CALLS({"count", 2, .distinct = true}, {"max", 3}),
              .is_job = true, .has_window = true, .emit_on_close = true);
    push_many(harness, "10", 5000);
    push_many(harness, "NULL", 10);
    push_many(harness, "20", 1);
    cr_expect_eq(stored_entries(harness), 1 + 2 * 5000 + 3);
    harness_watermark(harness, 0, 0, 20);
    expect_output(harness, "+1 10 5000 4999");
    cr_expect_eq(stored_entries(harness), 3);
    harness_push(harness, 0, "-1 20 0 0");
    cr_expect_eq(stored_entries(harness), 0);
    harness_watermark(harness, 0, 0, 30);
    expect_output(harness, "");
}

typedef struct Placing {
    size_t key_bytes; // of the leading columns, which give the vnode
    size_t right;
} Placing;

static Error *check_vnode(void *owner, Vnode vnode, Str key, UNUSED Str value) {
    Placing *placing = owner;
    placing->right += vnode == vnode_of_hash(hash_bytes((Str){key.data, placing->key_bytes}));
    return NULL;
}

Test(aggregate, groups_and_their_values_lie_under_the_vnode_of_their_rows) {
    for (size_t columns = 1; columns <= 2; columns++) {
        AGGREGATE(THREE_INTEGERS, COLUMNS(1, 0), CALLS({"max", 3}), .is_job = true);
        harness->op->plan->aggregate->n_distribution = columns;
        push_many(harness, "7", 100);
        cr_expect_eq(stored_entries(harness), 200);
        Placing placing = {columns * (1 + sizeof(int32_t))};
        for (size_t slot = 0; slot < 2; slot++)
            REQUIRE(store_visit_state(harness->flow.store, harness->op->state_id + slot,
                                      &harness->flow.vnodes, check_vnode, &placing));
        cr_expect_eq(placing.right, 200);
    }
}

Test(aggregate, a_partial_phase_flushes_for_a_watermark_that_has_changed) {
    AGGREGATE(TWO_INTEGERS, COLUMNS(1), CALLS({"count"}), PB__AGGREGATE__PHASE__PARTIAL,
              .is_job = true, .has_window = true);
    harness_push(harness, 0, "+1 1 10; +1 2 10");
    harness_watermark(harness, 0, 1, 10);
    cr_assert(harness->chunks.count == 1 && harness->chunks.items[0]->rows == 1);
    harness_push(harness, 0, "+1 1 10");
    harness_watermark(harness, 0, 1, 10);
    harness_watermark(harness, 0, 0, 99);
    cr_expect_eq(harness->chunks.count, 1);
    expect_watermarks(harness, "0=10");
}

Test(aggregate, two_phases_agree_when_nothing_combines) {
    enum { GROUPS = 30000 };
    TestAggregate test = {THREE_INTEGERS, COLUMNS(1), CALLS({"count"}, {"sum", 3}),
                          PB__AGGREGATE__PHASE__PARTIAL, .append_only = true};
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *partial = aggregate_harness(&arena, test);
    test.phase = PB__AGGREGATE__PHASE__FINAL;
    AUTO(harness_free) Harness *final = aggregate_harness(&arena, test);
    push_many(partial, "0", GROUPS);
    cr_expect_gt(partial->chunks.count, 0, "the table has outgrown the cache");
    push_many(partial, "0", GROUPS);
    harness_end(partial, 0);
    VEC_EACH (chunk, &partial->chunks) harness_push_chunk(final, 0, *chunk);
    harness_end(final, 0);

    size_t right = 0, all = 0;
    VEC_EACH (chunk, &final->chunks) {
        Column **columns = (*chunk)->columns;
        for (size_t i = 0; i < (*chunk)->rows; i++, all++)
            right +=
                COLUMN_VALUES(int64_t, columns[1])[i] == 2 &&
                COLUMN_VALUES(int64_t, columns[2])[i] == 2 * COLUMN_VALUES(int32_t, columns[0])[i];
    }
    cr_expect(right == GROUPS && all == GROUPS);
}
