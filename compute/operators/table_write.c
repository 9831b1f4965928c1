/* Releases the writes that a barrier commits: first their rows, then the table's new watermark.
 *
 * All that depends on the order of commits is decided here: old rows, row ids, proctime() and
 * lateness. */
#include "compute/operators/table_write.h"

#include "common/data/rows.h"
#include "common/hash.h"
#include "common/table_spec.h"
#include "compute/operators/barrier_report.h"
#include "compute/state/state_table.h"

typedef struct RowIdCounter {
    StateEntry entry;
    int64_t used;
} RowIdCounter;

typedef struct TableWrite {
    Operator base;
    const Pb__TableWrite *plan;
    Expr **late_bound;
    RowLayout layout;
    RowTable rows;
    Staging staging;
    StateTable row_ids; // a counter for each vnode
    int64_t watermark;

    const Barrier *barrier; // while it is being released
    size_t next_commit, next_chunk;

    Keys keys;
    PackedRows packed;
    RowBatch changes;
} TableWrite;

static Error *table_write_open(Operator *op) {
    TableWrite *write = (TableWrite *)op;
    const Pb__TableWrite *plan = write->plan = op->plan->table_write;
    write->watermark = WATERMARK_NONE;
    write->layout = row_layout(op->arena, op->schema);
    write->late_bound = ARENA_ARRAY(op->arena, Expr *, plan->n_late_bound_values);
    for (size_t i = 0; i < plan->n_late_bound_values; i++)
        TRY(expr_from_proto(op->arena, plan->late_bound_values[i], &write->late_bound[i]));
    row_table_init(&write->rows, op, plan->table);
    staging_init(&write->staging, plan->table, &write->rows);
    state_table_init(&write->row_ids, op, 0, sizeof(RowIdCounter), (StateCodec){0}, NULL);
    return plan->table->has_row_id ? state_table_load(&write->row_ids) : NULL;
}

static void replace_column(Chunk *chunk, size_t index, Column *column) {
    column_unref(chunk->columns[index]);
    chunk->columns[index] = column;
}

static Error *bind_late_columns(TableWrite *write, Chunk *rows) {
    for (size_t i = 0; i < write->plan->n_late_bound_values; i++) {
        Column *column;
        TRY(expr_eval(write->late_bound[i], &write->base.flow->eval, rows, &column));
        replace_column(rows, write->plan->late_bound_columns[i], column);
    }
    return NULL;
}

static void keep_late_rows(TableWrite *write, const Chunk *rows, const RowIndex *late,
                           size_t count) {
    AUTO(chunk_unref) Chunk *kept = chunk_new(rows->width + LATE_EXTRA_WIDTH, count);
    for (size_t i = 0; i < rows->width; i++)
        kept->columns[i] = column_gather(rows->columns[i], late, count);
    Column **extra = kept->columns + rows->width;
    const Type *time_type = rows->columns[write->plan->watermark_column]->type;
    extra[LATE_WATERMARK] = column_repeat(time_type, &write->watermark, count);
    extra[LATE_FILE] = column_repeat(&type_varchar, NULL, count);
    extra[LATE_OFFSET] = column_repeat(&type_bigint, NULL, count);
    const FlowContext *flow = write->base.flow;
    delta_append_block(write->barrier->delta, table_id(flow->job, PART_LATE_ROWS),
                       write->plan->table->schema_version, flow->home, kept);
}

static Chunk *drop_late_rows(TableWrite *write, Chunk *rows, const Pb__WorkId *id) {
    if (write->watermark == WATERMARK_NONE) return chunk_ref(rows);
    const Column *times = rows->columns[write->plan->watermark_column];
    RowIndex on_time[CHUNK_ROWS_MAX], late[CHUNK_ROWS_MAX];
    size_t on_time_count = 0, late_count = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        const void *time = column_get(times, i);
        if (time && integer_load(times->type, time) >= write->watermark) {
            on_time[on_time_count++] = i;
        } else {
            late[late_count++] = i;
        }
    }
    if (late_count) {
        keep_late_rows(write, rows, late, late_count);
        report_late_rows(write->barrier->report, id, late_count);
    }
    return chunk_select(rows, on_time, on_time_count);
}

static Column *new_row_ids(TableWrite *write, Vnode vnode, size_t count) {
    Str key = KEY_OF(vnode);
    RowIdCounter *counter =
        (RowIdCounter *)state_table_write(&write->row_ids, key, hash_bytes(key), vnode);
    Column *ids = column_new(&type_bigint, count);
    for (size_t i = 0; i < count; i++)
        COLUMN_VALUES(int64_t, ids)[i] = ++counter->used * VNODE_COUNT + vnode;
    return ids;
}

static void emit_changes(TableWrite *write) {
    Operator *op = &write->base;
    if (row_batch_count(&write->changes))
        operator_emit(
            op, row_batch_take(&write->changes, &write->layout, columns_all(op->schema.width)));
}

static void add_change(TableWrite *write, Str row, Weight weight) {
    row_batch_add(&write->changes, row, weight);
    if (row_batch_count(&write->changes) == CHUNK_ROWS_MAX) emit_changes(write);
}

static Error *write_keyed(TableWrite *write, const Chunk *rows, bool are_new) {
    const Pb__TableSpec *spec = write->plan->table;
    Vnode vnodes[CHUNK_ROWS_MAX];
    table_vnodes(spec, rows, &write->keys, vnodes);
    keys_encode(&write->keys, rows, PB_COLUMNS(spec, key));
    rows_pack(&write->packed, &write->layout, rows);
    for (size_t i = 0; i < rows->rows; i++) {
        RowWrite change = {vnodes[i], write->keys.items[i], write->packed.rows.items[i],
                           .copies = chunk_weight(rows, i) > 0};
        StoredRow old = {0};
        if (!are_new)
            TRY(row_table_get(&write->rows, change.vnode, change.key, write->keys.hashes[i], &old));
        if (old.copies ? write->plan->keeps_first : !change.copies) continue;
        if (old.copies) add_change(write, old.row, -1);
        if (change.copies) add_change(write, change.row, +1);
        change.is_absent = !old.copies;
        row_table_write(&write->rows, write->barrier, &change, write->keys.hashes[i]);
    }
    emit_changes(write);
    return NULL;
}

static Error *release_chunk(TableWrite *write, const StagedChunk *staged, const Pb__WorkId *id) {
    const Pb__TableSpec *spec = write->plan->table;
    AUTO(chunk_unref) Chunk *own = chunk_project(staged->rows, columns_all(staged->rows->width));
    TRY(bind_late_columns(write, own));
    AUTO(chunk_unref) Chunk *rows = drop_late_rows(write, own, id);
    if (!rows->rows) return NULL;

    if (spec->layout == PB__TABLE_SPEC__LAYOUT__BLOCKS) {
        delta_append_block(write->barrier->delta, write->rows.id, spec->schema_version,
                           staged->vnode, rows);
        operator_emit(&write->base, TAKE(rows));
        return NULL;
    }
    bool are_new = spec->has_row_id && column_is_null(rows->columns[spec->key[0]], 0);
    if (are_new) replace_column(rows, spec->key[0], new_row_ids(write, staged->vnode, rows->rows));
    return write_keyed(write, rows, are_new);
}

static void raise_watermark(TableWrite *write) {
    int64_t value = barrier_watermark(write->barrier->message, write->rows.id);
    if (!write->plan->has_watermark || value <= write->watermark) return;
    write->watermark = value;
    operator_emit_watermark(&write->base, (Watermark){write->plan->watermark_column, value});
}

/* Releases one chunk, or ends one commit, or ends the barrier. */
static Error *release_step(TableWrite *write) {
    const Pb__Barrier *barrier = write->barrier->message;
    if (write->next_commit == barrier->n_commits) {
        raise_watermark(write);
        write->barrier = NULL;
        return NULL;
    }
    const Pb__WorkId *id = barrier->commits[write->next_commit]->write;
    const StagedWrite *staged = staging_find(&write->staging, work_id_from_proto(id));
    if (staged && write->next_chunk < staged->count)
        return release_chunk(write, &staged->items[write->next_chunk++], id);
    staging_discard(&write->staging, work_id_from_proto(id));
    write->next_commit++;
    write->next_chunk = 0;
    return NULL;
}

static Error *table_write_on_barrier(Operator *op, const Barrier *barrier) {
    TableWrite *write = (TableWrite *)op;
    write->barrier = barrier;
    write->next_commit = write->next_chunk = 0;
    return NULL;
}

static Error *table_write_next_output(Operator *op, UNUSED Output *out) {
    TableWrite *write = (TableWrite *)op;
    while (write->barrier && !queue_length(&op->emitted)) TRY(release_step(write));
    if (!write->barrier) row_table_trim(&write->rows);
    return NULL;
}

static Error *table_write_checkpoint(Operator *op, const Barrier *barrier) {
    state_table_checkpoint(&((TableWrite *)op)->row_ids, barrier);
    return NULL;
}

static void table_write_close(Operator *op) {
    TableWrite *write = (TableWrite *)op;
    staging_fini(&write->staging);
    row_table_fini(&write->rows);
    state_table_fini(&write->row_ids);
    keys_fini(&write->keys);
    packed_rows_fini(&write->packed);
    row_batch_fini(&write->changes);
}

const OperatorKind table_write_operator = {
    .name = "TableWrite",
    .size = sizeof(TableWrite),
    .open = table_write_open,
    .on_barrier = table_write_on_barrier,
    .checkpoint = table_write_checkpoint,
    .next_output = table_write_next_output,
    .close = table_write_close,
};

Staging *table_write_staging(Operator *op) {
    return op->kind == &table_write_operator ? &((TableWrite *)op)->staging : NULL;
}
