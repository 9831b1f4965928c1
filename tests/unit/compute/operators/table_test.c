/* The operators that store rows, on (key, value). */
#include "compute/operators/table_write.h"
#include "tests/unit/support/harness.h"

static const Type *types[] = {&type_bigint, &type_varchar};
static const Schema schema = {types, 2};

static Pb__TableSpec *table_spec(Arena *arena, Pb__TableSpec__Layout layout) {
    static uint32_t key[] = {0};
    static Pb__TypeId ids[] = {PB__TYPE_ID__BIGINT, PB__TYPE_ID__VARCHAR};
    Pb__TableSpec *spec = PB_NEW(arena, table_spec);
    spec->layout = layout;
    spec->types = ids;
    spec->n_types = 2;
    spec->key = spec->distribution = key;
    spec->n_key = layout == PB__TABLE_SPEC__LAYOUT__KEYED;
    spec->n_distribution = layout != PB__TABLE_SPEC__LAYOUT__BLOCKS;
    return spec;
}

static Harness *start_view(Arena *arena, Pb__TableSpec *spec) {
    Pb__PlanNode *plan = PB_NEW(arena, plan_node);
    plan->kind_case = PB__PLAN_NODE__KIND_MATERIALIZE;
    plan->materialize = PB_NEW(arena, materialize);
    plan->materialize->table = spec;
    return harness_new((HarnessConfig){plan, {schema}, schema, true});
}

Test(materialize, nets_a_keys_changes_in_any_order_and_holds_watermarks_behind_them) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__TableSpec *spec = table_spec(&arena, PB__TABLE_SPEC__LAYOUT__KEYED);
    AUTO(harness_free) Harness *harness = start_view(&arena, spec);
    harness_push(harness, 0, "+1 1 a; +1 2 b");
    harness_barrier(harness);
    expect_output(harness, "+1 1 a; +1 2 b");
    harness_push(harness, 0, "+1 1 c; -1 1 b; -1 1 a; +1 1 b; -1 2 b");
    harness_watermark(harness, 0, 0, 7);
    expect_watermarks(harness, "");
    harness_barrier(harness);
    expect_output(harness, "-1 1 a; +1 1 c; -1 2 b");
    expect_watermarks(harness, "0=7");
    expect_table(harness, spec, "+1 1 c");
}

Test(materialize, counts_rows_without_a_key) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__TableSpec *spec = table_spec(&arena, PB__TABLE_SPEC__LAYOUT__COUNTED);
    AUTO(harness_free) Harness *harness = start_view(&arena, spec);
    harness_push(harness, 0, "+3 1 a; +1 1 b");
    harness_barrier(harness);
    harness_restart(harness);
    harness_push(harness, 0, "-1 1 a; -1 1 b");
    harness_barrier(harness);
    expect_table(harness, spec, "+2 1 a");
}

static Harness *start_table(Arena *arena, Pb__TableSpec *spec) {
    Pb__PlanNode *plan = PB_NEW(arena, plan_node);
    plan->kind_case = PB__PLAN_NODE__KIND_TABLE_WRITE;
    plan->table_write = PB_NEW(arena, table_write);
    plan->table_write->table = spec;
    return harness_new((HarnessConfig){plan, .output = schema, .is_job = true});
}

static Error *stage(Harness *harness, uint64_t write, Epoch read_epoch, const char *rows) {
    Pb__WorkId id = work_id_to_proto((WorkId){1, write});
    Pb__StageRequest request = PB__STAGE_REQUEST__INIT;
    request.write = &id;
    request.read_epoch = read_epoch;
    request.vnode = 5;
    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(schema, rows);
    Error *refusal = staging_add(table_write_staging(harness->op), &request, chunk);
    if (refusal) staging_discard(table_write_staging(harness->op), (WorkId){1, write});
    return refusal;
}

static void commit(Harness *harness, ColumnList writes) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__Barrier *barrier = PB_NEW(&arena, barrier);
    barrier->epoch = harness->flow.epoch + 1;
    barrier->commits = ARENA_ARRAY(&arena, Pb__CommitRequest *, writes.count);
    for (; barrier->n_commits < writes.count; barrier->n_commits++) {
        Pb__CommitRequest *request = barrier->commits[barrier->n_commits] =
            PB_NEW(&arena, commit_request);
        request->write = PB_NEW(&arena, work_id);
        *request->write = work_id_to_proto((WorkId){1, writes.items[barrier->n_commits]});
    }
    harness_barrier_with(harness, barrier);
}

Test(table_write, releases_in_the_order_of_commits) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__TableSpec *spec = table_spec(&arena, PB__TABLE_SPEC__LAYOUT__KEYED);
    AUTO(harness_free) Harness *harness = start_table(&arena, spec);
    REQUIRE(stage(harness, 1, 0, "+1 7 first"));
    REQUIRE(stage(harness, 2, 0, "+1 7 second; +1 7 third"));
    REQUIRE(stage(harness, 3, 0, "+1 8 uncommitted"));
    commit(harness, COLUMNS(2, 1));
    expect_output_in_order(harness, "+1 7 second; -1 7 second; +1 7 third; -1 7 third; +1 7 first");
    expect_table(harness, spec, "+1 7 first");
}

Test(table_write, refuses_an_update_of_a_row_that_is_locked_newer_or_gone) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free)
    Harness *harness = start_table(&arena, table_spec(&arena, PB__TABLE_SPEC__LAYOUT__KEYED));
    REQUIRE(stage(harness, 1, 0, "+1 7 a; +1 8 a"));
    commit(harness, COLUMNS(1));
    Epoch read_epoch = harness->flow.epoch;
    REQUIRE(stage(harness, 2, read_epoch, "+1 7 b; -1 8 a"));
    expect_error(stage(harness, 3, read_epoch, "+1 7 c"), SQLSTATE_SERIALIZATION_FAILURE);
    expect_error(stage(harness, 4, 0, "+1 7 d"), SQLSTATE_SERIALIZATION_FAILURE);
    commit(harness, COLUMNS(2));
    expect_error(stage(harness, 5, read_epoch, "+1 7 e"), SQLSTATE_SERIALIZATION_FAILURE);
    expect_error(stage(harness, 6, harness->flow.epoch, "+1 8 e"), SQLSTATE_SERIALIZATION_FAILURE);
    REQUIRE(stage(harness, 7, harness->flow.epoch, "+1 7 f"));
}

Test(table_write, never_gives_a_row_id_twice) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__TableSpec *spec = table_spec(&arena, PB__TABLE_SPEC__LAYOUT__KEYED);
    spec->has_row_id = true;
    AUTO(harness_free) Harness *harness = start_table(&arena, spec);
    REQUIRE(stage(harness, 1, 0, "+1 NULL a"));
    commit(harness, COLUMNS(1));
    harness_restart(harness);
    REQUIRE(stage(harness, 2, 0, "+1 NULL b"));
    commit(harness, COLUMNS(2));
    expect_table(harness, spec, "+1 261 a; +1 517 b");
}
