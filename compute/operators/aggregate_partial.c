/* The PARTIAL phase of an aggregate: combines rows before an exchange, and stores nothing. */
#include "compute/operators/aggregate_group.h"

enum {
    /* The table is given out when it is this large, so that probing it stays in the cache. */
    TABLE_BYTES_MAX = 2 << 20,
    /* What a group costs besides its states: its slots in the table and a usual key. */
    GROUP_OVERHEAD_BYTES = 64,
    /* After a table that saved less than a quarter of its rows, this many times as many rows go out
     * uncombined before it is tried again. */
    BYPASS_FACTOR = 16,
};

typedef struct Partial {
    Operator base;
    GroupLayout layout;
    StateTable groups; // never checkpointed, so `changed` lists all
    Keys keys;
    Buf scratch;
    size_t rows_in_table, rows_to_bypass;
    int64_t *watermarks; // the last passed on, for each group column
} Partial;

static void release_group(void *owner, StateEntry *entry) {
    group_release(&((Partial *)owner)->layout, (Group *)entry);
}

static Error *partial_open(Operator *op) {
    Partial *partial = (Partial *)op;
    GroupLayout *layout = &partial->layout;
    TRY(group_layout_init(layout, op));
    state_table_init(&partial->groups, op, STATE_NOT_STORED, layout->bytes,
                     (StateCodec){.release = layout->has_tails ? release_group : NULL}, partial);
    partial->watermarks = ARENA_ARRAY(op->arena, int64_t, layout->key.width);
    for (size_t c = 0; c < layout->key.width; c++) partial->watermarks[c] = WATERMARK_NONE;
    return NULL;
}

/* Takes a chunk that has its group columns. */
static void emit_groups(Partial *partial, Group *const *groups, Chunk *out) {
    Column *saved = out->columns[out->width - 1] = column_new(&type_bytea, out->rows);
    Str *values = COLUMN_VALUES(Str, saved);
    size_t total = 0;
    for (size_t i = 0; i < out->rows; i++)
        total += values[i].length = group_saved_bytes(&partial->layout, groups[i]);
    char *to = column_alloc(saved, total);
    for (size_t i = 0; i < out->rows; to += values[i++].length) {
        values[i].data = to;
        group_save(&partial->layout, groups[i], to);
    }
    operator_emit(&partial->base, out);
}

static void flush(Partial *partial) {
    StateTable *table = &partial->groups;
    for (size_t done = 0; done < table->changed.count; done += CHUNK_ROWS_MAX) {
        Group *const *groups = (Group *const *)table->changed.items + done;
        Chunk *out =
            chunk_new(partial->base.schema.width, MIN(table->changed.count - done, CHUNK_ROWS_MAX));
        groups_decode(&partial->layout, table, groups, out->rows, out->columns);
        emit_groups(partial, groups, out);
    }
    state_table_clear(table);
    partial->rows_in_table = 0;
}

/* Makes a group of each row. */
static void bypass(Partial *partial, const Chunk *chunk) {
    const GroupLayout *layout = &partial->layout;
    Group *groups[CHUNK_ROWS_MAX];
    groups_in_scratch(layout, &partial->scratch, chunk->rows, groups);
    groups_update(layout, chunk, groups);
    Chunk *out = chunk_new(partial->base.schema.width, chunk->rows);
    for (size_t c = 0; c < layout->columns.count; c++)
        out->columns[c] = column_ref(chunk->columns[layout->columns.items[c]]);
    emit_groups(partial, groups, out);
    for (size_t i = 0; layout->has_tails && i < chunk->rows; i++) group_release(layout, groups[i]);
    partial->rows_to_bypass -= MIN(partial->rows_to_bypass, chunk->rows);
}

static Error *partial_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Partial *partial = (Partial *)op;
    if (partial->rows_to_bypass) {
        bypass(partial, chunk);
        return NULL;
    }
    Group *groups[CHUNK_ROWS_MAX];
    RowIndex first_rows[CHUNK_ROWS_MAX];
    groups_find(&partial->layout, &partial->groups, chunk, &partial->keys, groups, first_rows);
    groups_update(&partial->layout, chunk, groups);
    partial->rows_in_table += chunk->rows;

    size_t count = partial->groups.changed.count;
    if (count * (partial->layout.bytes + GROUP_OVERHEAD_BYTES) < TABLE_BYTES_MAX) return NULL;
    if (count > partial->rows_in_table / 4 * 3)
        partial->rows_to_bypass = partial->rows_in_table * BYPASS_FACTOR;
    flush(partial);
    return NULL;
}

static Error *partial_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Partial *partial = (Partial *)op;
    ColumnList columns = partial->layout.columns;
    for (size_t c = 0; c < columns.count; c++) {
        if (columns.items[c] != mark.column || mark.value <= partial->watermarks[c]) continue;
        flush(partial);
        partial->watermarks[c] = mark.value;
        operator_emit_watermark(op, (Watermark){c, mark.value});
    }
    return NULL;
}

static Error *partial_on_barrier(Operator *op, UNUSED const Barrier *barrier) {
    flush((Partial *)op);
    return NULL;
}

static Error *partial_on_end(Operator *op, UNUSED int port) {
    flush((Partial *)op);
    return NULL;
}

static void partial_close(Operator *op) {
    Partial *partial = (Partial *)op;
    state_table_fini(&partial->groups);
    keys_fini(&partial->keys);
    buf_fini(&partial->scratch);
}

const OperatorKind partial_aggregate_operator = {
    .name = "PartialAggregate",
    .size = sizeof(Partial),
    .open = partial_open,
    .on_chunk = partial_on_chunk,
    .on_watermark = partial_on_watermark,
    .on_barrier = partial_on_barrier,
    .on_end = partial_on_end,
    .close = partial_close,
};
