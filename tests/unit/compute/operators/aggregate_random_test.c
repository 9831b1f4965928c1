/* After random changes, watermarks and restarts, what has come out of an aggregate equals a plain
 * recomputation. */
#include "tests/unit/support/aggregates.h"

#include <stdlib.h>

enum { EPOCHS = 40, CHANGES_MAX = 30, OPEN_WINDOWS = 3, KEYS = 3, VALUES = 12, NONE = VALUES };

/* The columns are window, key, value, value as text, a quarter of it as a double, and flag. */
typedef struct Row {
    int window, key, value;
    bool flag;
    Weight weight;
} Row;

typedef VEC(Row) Rows;

typedef struct Scenario {
    bool append_only, emit_on_close, has_two_phases;
    unsigned seed;
    Harness *partial, *last;
    Rows rows; // all that are in the input now
    int watermark;
} Scenario;

static const TestCall calls[] = {
    {"count"},
    {"sum", 3, .filter = 6},
    {"sum", 5},
    {"min", 3},
    {"max", 4},
    {"count", 3, .distinct = true},
    {"sum", 3, .filter = 6, .distinct = true},
    {0},
};

static size_t call_count(const Scenario *scenario) {
    return !scenario->has_two_phases ? 7 : scenario->append_only ? 5 : 3;
}

static int pick(Scenario *scenario, size_t below) {
    return (int)(rand_r(&scenario->seed) % below);
}

static void put_or_null(Buf *out, bool exists, const char *prefix, double value) {
    if (exists) {
        buf_printf(out, " %s%g", prefix, value);
    } else {
        buf_printf(out, " NULL");
    }
}

/* All share their first eight bytes, and sort as the values do. */
static void put_text(Buf *out, bool exists, int value) {
    put_or_null(out, exists, "same-prefix-", 100 + value);
}

static void put_result(const Scenario *scenario, int window, int key, int sign, Buf *out) {
    Weight rows = 0, counts[VALUES + 1] = {0}, flagged[VALUES + 1] = {0};
    VEC_EACH (row, &scenario->rows) {
        if (row->window != window || row->key != key) continue;
        rows += row->weight;
        counts[row->value] += row->weight;
        flagged[row->value] += row->flag * row->weight;
    }
    if (!rows) return;
    int least = NONE, greatest = NONE, distinct = 0, distinct_flagged = 0, distinct_sum = 0;
    Weight sum = 0, flagged_sum = 0;
    for (int value = 0; value < VALUES; value++) {
        if (!counts[value]) continue;
        least = MIN(least, value);
        greatest = value;
        distinct++;
        sum += counts[value] * value;
        flagged_sum += flagged[value] * value;
        distinct_flagged += flagged[value] > 0;
        distinct_sum += (flagged[value] > 0) * value;
    }
    buf_printf(out, "%+d %d %d %d", sign, window, key, (int)rows);
    put_or_null(out, distinct_flagged, "", (double)flagged_sum);
    put_or_null(out, distinct, "", (double)sum / 4);
    if (call_count(scenario) > 3) {
        put_or_null(out, distinct, "", least);
        put_text(out, distinct, greatest);
    }
    if (call_count(scenario) > 5) {
        buf_printf(out, " %d", distinct);
        put_or_null(out, distinct_flagged, "", distinct_sum);
    }
    buf_append_byte(out, ';');
}

/* Adds the rows that the view should have to the output, or takes them away. */
static void add_results(Scenario *scenario, int sign) {
    AUTO(buf_fini) Buf text = {0};
    int end = scenario->watermark + (scenario->emit_on_close ? 0 : OPEN_WINDOWS);
    for (int window = 0; window < end; window++)
        for (int key = 0; key < KEYS; key++) put_result(scenario, window, key, sign, &text);
    vec_push(&scenario->last->chunks,
             chunk_from_text(scenario->last->op->schema, buf_cstring(&text)));
}

static void relay(Scenario *scenario) {
    if (!scenario->partial) return;
    VEC_EACH (chunk, &scenario->partial->chunks) harness_push_chunk(scenario->last, 0, *chunk);
    VEC_EACH (mark, &scenario->partial->watermarks)
        harness_watermark(scenario->last, 0, mark->column, mark->value);
    chunks_fini(&scenario->partial->chunks);
    vec_fini(&scenario->partial->watermarks);
}

static Harness *first(const Scenario *scenario) {
    return scenario->partial ? scenario->partial : scenario->last;
}

static Row random_change(Scenario *scenario) {
    if (!scenario->append_only && scenario->rows.count && pick(scenario, 4)) {
        size_t at = scenario->rows.count - 1 - pick(scenario, MIN(scenario->rows.count, 20));
        Row row = scenario->rows.items[at];
        if (row.window >= scenario->watermark) {
            vec_swap_remove(&scenario->rows, at);
            row.weight = -row.weight;
            return row;
        }
    }
    Row row = {.window = scenario->watermark + pick(scenario, OPEN_WINDOWS)};
    row.key = pick(scenario, KEYS);
    row.value = pick(scenario, VALUES + 1);
    row.flag = pick(scenario, 2);
    row.weight = 1 + pick(scenario, 2);
    vec_push(&scenario->rows, row);
    return row;
}

/* In any order, so that a retraction may come before its row. */
static void push_changes(Scenario *scenario) {
    AUTO(vec_fini) Rows changes = {0};
    for (int i = pick(scenario, CHANGES_MAX); i; i--) vec_push(&changes, random_change(scenario));
    AUTO(buf_fini) Buf text = {0};
    while (changes.count) {
        size_t at = pick(scenario, changes.count);
        Row row = changes.items[at];
        vec_swap_remove(&changes, at);
        buf_printf(&text, "%+d %d %d", (int)row.weight, row.window, row.key);
        put_or_null(&text, row.value != NONE, "", row.value);
        put_text(&text, row.value != NONE, row.value);
        put_or_null(&text, row.value != NONE, "", row.value / 4.0);
        buf_printf(&text, " %s;", row.flag ? "t" : row.value % 2 ? "f" : "NULL");
        if (changes.count && pick(scenario, 8)) continue;
        harness_push(first(scenario), 0, buf_cstring(&text));
        text.length = 0;
    }
}

static void run_epoch(Scenario *scenario) {
    add_results(scenario, +1);
    push_changes(scenario);
    if (!pick(scenario, 4)) {
        scenario->watermark += 1 + pick(scenario, 2);
        harness_watermark(first(scenario), 0, 0, scenario->watermark);
        relay(scenario);
        push_changes(scenario);
    }
    if (scenario->partial) harness_barrier(scenario->partial);
    relay(scenario);
    harness_barrier(scenario->last);
    if (!pick(scenario, 6)) harness_restart(scenario->last);
    add_results(scenario, -1);
    expect_output(scenario->last, "");
}

static void run(Scenario scenario) {
    AUTO(arena_fini) Arena arena = {0};
    TestCall *chosen = arena_copy(&arena, calls, sizeof calls);
    chosen[call_count(&scenario)].name = NULL;
    TestAggregate test = {
        SCHEMA(&type_bigint, &type_smallint, &type_integer, &type_varchar, &type_double,
               &type_boolean),
        COLUMNS(0, 1),
        chosen,
        .is_job = true,
        .append_only = scenario.append_only,
        .has_window = true,
        .emit_on_close = scenario.emit_on_close,
    };
    if (scenario.has_two_phases) {
        test.phase = PB__AGGREGATE__PHASE__PARTIAL;
        scenario.partial = aggregate_harness(&arena, test);
        test.phase = PB__AGGREGATE__PHASE__FINAL;
    }
    scenario.last = aggregate_harness(&arena, test);
    for (int epoch = 0; epoch < EPOCHS; epoch++) run_epoch(&scenario);
    if (scenario.partial) harness_free(scenario.partial);
    harness_free(scenario.last);
    vec_fini(&scenario.rows);
}

Test(aggregate_random, one_phase) {
    for (unsigned i = 0; i < 4; i++) run((Scenario){i & 1, i & 2, .seed = i});
}

Test(aggregate_random, two_phases) {
    for (unsigned i = 0; i < 4; i++) run((Scenario){i & 1, i & 2, true, .seed = 4 + i});
}
