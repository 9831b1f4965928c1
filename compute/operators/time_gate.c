/* Holds rows against a bound that rises with time: now() filters, and plain rows under EMIT ON
 * WINDOW CLOSE.
 *
 * In both modes the state is the rows that the bound has not passed yet. HOLD gives a row out when
 * it is passed; EXPIRE gives it out on arrival, and takes it back when it is passed. */
#include "common/data/rows.h"
#include "common/hash.h"
#include "compute/state/heap.h"
#include "compute/state/state_table.h"

enum { SLOT_ROWS, SLOT_LATEST_PASSED };

/* Its key is a RowKey and then the packed columns to give out. Its weight is stored. */
typedef struct HeldRow {
    StateEntry entry;
    Weight weight;
    HeapNode node;
} HeldRow;

typedef struct __attribute__((packed)) RowKey {
    /* Without a distribution, two workers may hold the same row, and one may later load both. */
    Vnode vnode;
    int64_t time;
} RowKey;

typedef struct TimeGate {
    Operator base;
    const Pb__TimeGate *plan;
    ColumnList columns;
    Expr *bound; // NULL if the bound is the watermark
    RowLayout layout;
    StateTable rows;
    Heap by_time;
    Keys scratch_keys;
    Buf scratch;

    Int128 limit; // times below this are passed; it never falls
    /* Just above the latest time of any row that has been passed, and the same as it is stored. A
     * restart must not take the limit below it, though the local clock may have gone back. */
    Int128 floor, stored_floor;
    int64_t watermark; // to be passed on when its rows have left, or WATERMARK_NONE
} TimeGate;

static bool expires(const TimeGate *gate) {
    return gate->plan->mode == PB__TIME_GATE__MODE__EXPIRE;
}

static Error *damaged(const TimeGate *gate) {
    return error_new(SQLSTATE_DATA_CORRUPTED, "the stored state of job %u has the wrong size",
                     gate->base.flow->job);
}

static void save_row(UNUSED void *owner, const StateEntry *entry, Buf *out) {
    BUF_PUT(Weight, out, ((const HeldRow *)entry)->weight);
}

static Error *load_row(void *owner, StateEntry *entry, Str saved) {
    TimeGate *gate = owner;
    HeldRow *held = (HeldRow *)entry;
    Str key = state_table_key(&gate->rows, entry);
    if (saved.length != sizeof(Weight) || key.length < sizeof(RowKey)) return damaged(gate);
    held->weight = LOAD(Weight, saved.data);
    heap_push(&gate->by_time, NULL, &held->node, LOAD(RowKey, key.data).time);
    return NULL;
}

static Error *load_floor(void *owner, UNUSED Vnode vnode, UNUSED Str key, Str saved) {
    TimeGate *gate = owner;
    if (saved.length != sizeof(int64_t)) return damaged(gate);
    Int128 floor = (Int128)LOAD(int64_t, saved.data) + 1;
    gate->limit = gate->floor = gate->stored_floor = MAX(gate->floor, floor);
    return NULL;
}

static bool time_gate_reads_clock(const Pb__PlanNode *plan) {
    return plan->time_gate->bound;
}

static Error *time_gate_open(Operator *op) {
    TimeGate *gate = (TimeGate *)op;
    gate->plan = op->plan->time_gate;
    gate->columns = PB_COLUMNS(gate->plan, columns);
    gate->layout = row_layout(op->arena, op->schema);
    gate->limit = gate->floor = gate->stored_floor = INT64_MIN;
    gate->watermark = WATERMARK_NONE;
    TRY(expr_from_proto(op->arena, gate->plan->bound, &gate->bound));
    state_table_init(&gate->rows, op, SLOT_ROWS, sizeof(HeldRow), (StateCodec){save_row, load_row},
                     gate);
    if (op->flow->is_new) return NULL;
    TRY(state_table_load(&gate->rows));
    return store_visit_state(op->flow->store, op->state_id + SLOT_LATEST_PASSED, &op->flow->vnodes,
                             load_floor, gate);
}

static void note_passed(TimeGate *gate, int64_t time) {
    gate->floor = MAX(gate->floor, (Int128)time + 1);
}

static void forget(TimeGate *gate, HeldRow *held) {
    heap_remove(&gate->by_time, NULL, &held->node);
    state_table_remove(&gate->rows, &held->entry);
}

static void hold_rows(TimeGate *gate, Chunk *input, const RowIndex *rows, size_t count) {
    AUTO(chunk_unref) Chunk *chunk = chunk_select(input, rows, count);
    Vnode vnodes[CHUNK_ROWS_MAX];
    if (gate->plan->n_distribution) {
        chunk_vnodes(chunk, PB_COLUMNS(gate->plan, distribution), &gate->scratch_keys, vnodes);
    } else {
        memset(vnodes, gate->base.flow->home, count);
    }

    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, gate->columns);
    uint32_t lengths[CHUNK_ROWS_MAX];
    rows_measure(&gate->layout, narrow, lengths);
    size_t total = count * sizeof(RowKey);
    for (size_t i = 0; i < count; i++) total += lengths[i];
    gate->scratch.length = 0;
    char *places[CHUNK_ROWS_MAX], *next = buf_extend(&gate->scratch, total);
    for (size_t i = 0; i < count; next += lengths[i++]) places[i] = next += sizeof(RowKey);
    rows_pack_into(&gate->layout, narrow, places);

    const Column *times = chunk->columns[gate->plan->time_column];
    for (size_t i = 0; i < count; i++) {
        RowKey head = {vnodes[i], integer_load(times->type, column_at(times, i))};
        Str key = {memcpy(places[i] - sizeof head, &head, sizeof head), sizeof head + lengths[i]};
        HeldRow *held = (HeldRow *)state_table_write(&gate->rows, key, hash_bytes(key), vnodes[i]);
        if (!held->node.position) heap_push(&gate->by_time, NULL, &held->node, head.time);
        held->weight += chunk_weight(chunk, i);
        if (!held->weight) forget(gate, held);
    }
}

static bool bypasses(const TimeGate *gate, const Chunk *chunk, size_t row) {
    if (!gate->plan->has_bypass) return false;
    const bool *value = column_get(chunk->columns[gate->plan->bypass], row);
    return value && *value;
}

static Error *time_gate_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    TimeGate *gate = (TimeGate *)op;
    const Column *times = chunk->columns[gate->plan->time_column];
    RowIndex through[CHUNK_ROWS_MAX], held[CHUNK_ROWS_MAX];
    size_t through_count = 0, held_count = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        if (bypasses(gate, chunk, row)) {
            through[through_count++] = row;
        } else if (!column_is_null(times, row)) {
            int64_t time = integer_load(times->type, column_at(times, row));
            bool is_passed = time < gate->limit;
            if (is_passed) note_passed(gate, time);
            if (!is_passed) held[held_count++] = row;
            if (is_passed != expires(gate)) through[through_count++] = row;
        }
    }
    if (held_count) hold_rows(gate, chunk, held, held_count);
    if (!through_count) return NULL;
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, gate->columns);
    operator_emit(op, chunk_select(narrow, through, through_count));
    return NULL;
}

static void raise_bound(TimeGate *gate, int64_t bound) {
    gate->limit = MAX(gate->limit, (Int128)bound + gate->plan->passes_equal);
}

static Error *time_gate_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    TimeGate *gate = (TimeGate *)op;
    if (gate->bound || mark.column != gate->plan->time_column) return NULL;
    raise_bound(gate, mark.value);
    gate->watermark = mark.value;
    return NULL;
}

static Error *time_gate_on_barrier(Operator *op, UNUSED const Barrier *barrier) {
    TimeGate *gate = (TimeGate *)op;
    if (!gate->bound) return NULL;
    AUTO(chunk_unref) Chunk *one_row = chunk_new(0, 1);
    AUTO(column_unref) Column *bound = NULL;
    TRY(expr_eval(gate->bound, &op->flow->eval, one_row, &bound));
    if (!column_is_null(bound, 0)) {
        raise_bound(gate, integer_load(bound->type, column_at(bound, 0)));
    } else if (expires(gate)) {
        gate->limit = (Int128)INT64_MAX + 1; // no row compares true with NULL
    }
    return NULL;
}

static bool has_row_due(const TimeGate *gate) {
    return gate->by_time.count && gate->by_time.items[0].rank < gate->limit;
}

static Error *time_gate_next_output(Operator *op, UNUSED Output *out) {
    TimeGate *gate = (TimeGate *)op;
    AUTO(row_batch_fini) RowBatch batch = {0};
    while (has_row_due(gate) && row_batch_count(&batch) < CHUNK_ROWS_MAX) {
        HeldRow *held = CONTAINER_OF(gate->by_time.items[0].node, HeldRow, node);
        note_passed(gate, gate->by_time.items[0].rank);
        row_batch_add(&batch, str_skip(state_table_key(&gate->rows, &held->entry), sizeof(RowKey)),
                      expires(gate) ? -held->weight : held->weight);
        forget(gate, held);
    }
    if (row_batch_count(&batch))
        operator_emit(op, row_batch_take(&batch, &gate->layout, columns_all(op->schema.width)));
    if (gate->watermark == WATERMARK_NONE || has_row_due(gate)) return NULL;
    Watermark mark = {gate->plan->time_column, gate->watermark};
    gate->watermark = WATERMARK_NONE;
    operator_forward_watermark(op, gate->columns, mark);
    return NULL;
}

static Error *time_gate_checkpoint(Operator *op, const Barrier *barrier) {
    TimeGate *gate = (TimeGate *)op;
    state_table_checkpoint(&gate->rows, barrier);
    if (!gate->bound || gate->floor == gate->stored_floor) return NULL;
    // Under every vnode, since a passed row may be retracted at the next owner of any of them.
    int64_t latest = (int64_t)(gate->floor - 1);
    for (size_t vnode = 0; vnode < VNODE_COUNT; vnode++)
        if (vnode_set_has(&op->flow->vnodes, vnode))
            delta_put_state(barrier->delta, op->state_id + SLOT_LATEST_PASSED, vnode, STR(""),
                            KEY_OF(latest));
    gate->stored_floor = gate->floor;
    return NULL;
}

static void time_gate_close(Operator *op) {
    TimeGate *gate = (TimeGate *)op;
    state_table_fini(&gate->rows);
    vec_fini(&gate->by_time);
    keys_fini(&gate->scratch_keys);
    buf_fini(&gate->scratch);
}

const OperatorKind time_gate_operator = {
    .name = "TimeGate",
    .size = sizeof(TimeGate),
    .reads_clock = time_gate_reads_clock,
    .open = time_gate_open,
    .on_chunk = time_gate_on_chunk,
    .on_watermark = time_gate_on_watermark,
    .on_barrier = time_gate_on_barrier,
    .checkpoint = time_gate_checkpoint,
    .next_output = time_gate_next_output,
    .close = time_gate_close,
};
