/* Sorts a finite input. Equal rows stay in the order in which they came. */
#include "common/data/keys.h"
#include "common/data/rows.h"
#include "compute/operators/operator.h"
#include "compute/state/sorter.h"

/* Items to pass over before letting other work in. */
enum { SLICE_ITEMS = 64 * CHUNK_ROWS_MAX };

typedef struct Sort {
    Operator base;
    ColumnList columns;
    SortOrder *orders;
    RowLayout layout;
    Keys keys;

    Arena records; // each has its packed row behind its key
    Sorter sorter;
    uint64_t wanted; // rows still to give out, by weight
    /* With a limit: the last row wanted so far. No later one counts unless it sorts before it. */
    const SortRecord *cutoff;

    bool has_all_rows;
    size_t given; // items
} Sort;

static Error *sort_open(Operator *op) {
    Sort *sort = (Sort *)op;
    const Pb__Sort *plan = op->plan->sort;
    uint32_t *columns = ARENA_ARRAY(op->arena, uint32_t, plan->n_order);
    sort->orders = ARENA_ARRAY(op->arena, SortOrder, plan->n_order);
    for (size_t i = 0; i < plan->n_order; i++) {
        columns[i] = plan->order[i]->column;
        sort->orders[i] = (SortOrder){plan->order[i]->descending, plan->order[i]->nulls_first};
    }
    sort->columns = (ColumnList){columns, plan->n_order};
    sort->layout = row_layout(op->arena, op->schema);
    sort->wanted = plan->has_limit ? plan->limit : UINT64_MAX;
    return NULL;
}

static const char *row_of(const SortRecord *record) {
    return record->bytes + record->key_length;
}

static size_t record_bytes(size_t key_length, size_t row_length) {
    size_t bytes = sizeof(SortRecord) + key_length + row_length;
    return (bytes + alignof(SortRecord) - 1) & -alignof(SortRecord);
}

/* The input's keys are in `sort->keys`. */
static void add_rows(Sort *sort, Chunk *input, const RowIndex *rows, size_t count) {
    AUTO(chunk_unref) Chunk *chunk = chunk_select(input, rows, count);
    uint32_t lengths[CHUNK_ROWS_MAX];
    rows_measure(&sort->layout, chunk, lengths);
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += record_bytes(sort->keys.items[rows[i]].length, lengths[i]);

    char *places[CHUNK_ROWS_MAX], *next = arena_alloc(&sort->records, total);
    for (size_t i = 0; i < count; i++) {
        Str key = sort->keys.items[rows[i]];
        SortRecord *record = (SortRecord *)next;
        *record = (SortRecord){chunk_weight(chunk, i), key.length};
        places[i] = mempcpy(record->bytes, key.data, key.length);
        sorter_add(&sort->sorter, record);
        next += record_bytes(key.length, lengths[i]);
    }
    rows_pack_into(&sort->layout, chunk, places);
}

/* Drops all rows but those wanted. */
static void trim(Sort *sort) {
    AUTO(arena_fini) Arena old_records = TAKE(sort->records);
    AUTO(sorter_fini) Sorter old = TAKE(sort->sorter);
    sorter_start(&old);
    for (uint64_t i = 0, kept = 0; kept < sort->wanted; kept += sort->cutoff->weight) {
        while (old.sorted <= i) sorter_step(&old);
        const SortRecord *record = old.items.items[i++].record;
        size_t bytes = record_bytes(record->key_length, row_bytes(&sort->layout, row_of(record)));
        sort->cutoff = arena_copy(&sort->records, record, bytes);
        sorter_add(&sort->sorter, sort->cutoff);
    }
}

static Error *sort_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Sort *sort = (Sort *)op;
    keys_encode_ordered(&sort->keys, chunk, sort->columns, sort->orders);
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows; row++)
        if (!sort->cutoff || str_compare(sort->keys.items[row], sort_record_key(sort->cutoff)) < 0)
            rows[count++] = row;
    if (!count) return NULL;
    add_rows(sort, chunk, rows, count);
    size_t held = sort->sorter.items.count;
    if (held >= CHUNK_ROWS_MAX && held / 2 >= sort->wanted) trim(sort);
    return NULL;
}

static Error *sort_on_end(Operator *op, UNUSED int port) {
    Sort *sort = (Sort *)op;
    sort->has_all_rows = true;
    sorter_start(&sort->sorter);
    return NULL;
}

static void emit_sorted(Sort *sort, size_t end) {
    const char *rows[CHUNK_ROWS_MAX];
    Weight weights[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (; sort->given < end && sort->wanted; count++) {
        const SortRecord *record = sort->sorter.items.items[sort->given++].record;
        rows[count] = row_of(record);
        weights[count] = (Weight)MIN((uint64_t)record->weight, sort->wanted);
        sort->wanted -= weights[count];
    }
    if (!count) return;
    Chunk *out = rows_unpack(&sort->layout, columns_all(sort->base.schema.width), rows, count);
    chunk_set_weights(out, weights);
    operator_emit(&sort->base, out);
}

static Error *sort_next_output(Operator *op, Output *out) {
    Sort *sort = (Sort *)op;
    if (!sort->wanted) out->kind = OUTPUT_END;
    if (!sort->wanted || !sort->has_all_rows) return NULL;
    size_t end = MIN(sort->given + CHUNK_ROWS_MAX, sort->sorter.items.count);
    for (size_t done = 0; sort->sorter.sorted < end; done += sorter_step(&sort->sorter)) {
        if (done < SLICE_ITEMS) continue;
        operator_yield(op, out);
        return NULL;
    }
    emit_sorted(sort, end);
    return NULL;
}

static void sort_close(Operator *op) {
    Sort *sort = (Sort *)op;
    sorter_fini(&sort->sorter);
    arena_fini(&sort->records);
    keys_fini(&sort->keys);
}

const OperatorKind sort_operator = {
    .name = "Sort",
    .size = sizeof(Sort),
    .open = sort_open,
    .on_chunk = sort_on_chunk,
    .on_end = sort_on_end,
    .next_output = sort_next_output,
    .close = sort_close,
};
