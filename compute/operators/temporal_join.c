/* Looks each left row up once, in the right input as it stood at the previous barrier.
 *
 * The right's changes wait for the end of their epoch, so no input is ever held back. An
 * append-only left is looked up as it comes. A left that changes waits for the barrier, where its
 * retractions go first: an update then looks up afresh even if its new row overtook its old one. */
#include "compute/operators/join_probe.h"
#include "compute/operators/watermarks.h"
#include "compute/state/lookup_memo.h"

enum { SLOT_RIGHT, SLOT_MEMO };

typedef QUEUE(Chunk *) ChunkQueue;

typedef struct TemporalJoin {
    Operator base;
    const Pb__Join *plan;
    JoinTable right;
    ChunkQueue right_changes;
    JoinProbe probe;
    bool is_closing; // the barrier has come

    /* For a left that changes. */
    ChunkQueue retractions, insertions;
    WatermarkSet held;
    LookupMemo memo;
    Map unpaired; // the weight of retractions whose rows were inserted in this same epoch
    RowBatch retracted;
    PackedRows packed;
} TemporalJoin;

static Error *temporal_join_open(Operator *op) {
    TemporalJoin *join = (TemporalJoin *)op;
    const Pb__Join *plan = join->plan = op->plan->temporal_join;
    join->unpaired = MAP_OF(Weight);
    TRY(join_probe_init(&join->probe, op, plan));
    if (!plan->left_append_only) TRY(lookup_memo_open(&join->memo, op, SLOT_MEMO));
    return join_table_open(&join->right, op, SLOT_RIGHT, op->inputs[JOIN_RIGHT],
                           PB_COLUMNS(plan, right_key), !plan->right_append_only);
}

static void set_aside_left(TemporalJoin *join, Chunk *chunk) {
    RowIndex added[CHUNK_ROWS_MAX], removed[CHUNK_ROWS_MAX];
    size_t added_count = 0, removed_count = 0;
    for (size_t i = 0; i < chunk->rows; i++)
        *(chunk_weight(chunk, i) > 0 ? &added[added_count++] : &removed[removed_count++]) = i;
    if (removed_count) vec_push(&join->retractions, chunk_select(chunk, removed, removed_count));
    if (!added_count) return;
    AUTO(chunk_unref) Chunk *rows = chunk_select(chunk, added, added_count);
    AUTO(vec_fini) ChunkVec copies = {0};
    chunk_expand(rows, &copies);
    VEC_EACH (copy, &copies) vec_push(&join->insertions, *copy);
}

static Error *temporal_join_on_chunk(Operator *op, int port, Chunk *chunk) {
    TemporalJoin *join = (TemporalJoin *)op;
    if (port == JOIN_RIGHT) {
        vec_push(&join->right_changes, chunk_ref(chunk));
    } else if (join->plan->left_append_only) {
        join_probe_begin(&join->probe, chunk, JOIN_LEFT, &join->right);
    } else {
        set_aside_left(join, chunk);
    }
    return NULL;
}

static Error *temporal_join_on_watermark(Operator *op, int port, Watermark mark) {
    TemporalJoin *join = (TemporalJoin *)op;
    if (port == JOIN_RIGHT) return NULL;
    if (join->plan->left_append_only) {
        operator_forward_watermark(op, PB_COLUMNS(join->plan, columns), mark);
    } else {
        watermarks_raise(&join->held, mark);
    }
    return NULL;
}

static Error *temporal_join_on_barrier(Operator *op, UNUSED const Barrier *barrier) {
    ((TemporalJoin *)op)->is_closing = true;
    return NULL;
}

static void emit_pairs(TemporalJoin *join, const Pairs *pairs) {
    if (!pairs->count) return;
    Chunk *output = join_probe_output(&join->probe, pairs);
    if (!join->plan->left_append_only) lookup_memo_record(&join->memo, output, pairs->probing);
    operator_emit(&join->base, output);
}

static Error *continue_lookup(TemporalJoin *join) {
    Pairs pairs;
    TRY(join_probe_next(&join->probe, &pairs));
    emit_pairs(join, &pairs);
    if (join_probe_has_more(&join->probe)) return NULL;
    if (join->plan->kind == PB__JOIN__KIND__LEFT) {
        join_probe_unmatched(&join->probe, &pairs);
        emit_pairs(join, &pairs);
    }
    join_probe_end(&join->probe);
    return NULL;
}

static void emit_retracted(TemporalJoin *join) {
    Operator *op = &join->base;
    if (row_batch_count(&join->retracted))
        operator_emit(op, row_batch_take(&join->retracted, &join->memo.output,
                                         columns_all(op->schema.width)));
}

static void retract_output(void *owner, Str row, Weight weight) {
    TemporalJoin *join = owner;
    row_batch_add(&join->retracted, row, -weight);
    if (row_batch_count(&join->retracted) == CHUNK_ROWS_MAX) emit_retracted(join);
}

static void retract_left(TemporalJoin *join, const Chunk *chunk) {
    rows_pack(&join->packed, &join->memo.left, chunk);
    for (size_t i = 0; i < chunk->rows; i++) {
        Str row = join->packed.rows.items[i];
        Weight left = -chunk_weight(chunk, i);
        while (left && lookup_memo_take(&join->memo, row, retract_output, join)) left--;
        if (left) *(Weight *)map_put(&join->unpaired, row) += left;
    }
    emit_retracted(join);
}

static void insert_left(TemporalJoin *join, Chunk *chunk) {
    rows_pack(&join->packed, &join->memo.left, chunk);
    RowIndex lasting[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < chunk->rows; i++) {
        Weight *unpaired = map_get(&join->unpaired, join->packed.rows.items[i]);
        if (!unpaired) {
            lasting[count++] = i;
        } else if (!--*unpaired) {
            map_remove(&join->unpaired, unpaired);
        }
    }
    if (!count) return;
    AUTO(chunk_unref) Chunk *rows = chunk_select(chunk, lasting, count);
    Vnode vnodes[CHUNK_ROWS_MAX];
    chunk_vnodes(rows, PB_COLUMNS(join->plan, left_key), &join->probe.keys, vnodes);
    lookup_memo_begin(&join->memo, rows, vnodes);
    join_probe_begin(&join->probe, rows, JOIN_LEFT, &join->right);
}

/* One slice of what waits for the barrier, in the order that matters. */
static void continue_closing(TemporalJoin *join) {
    AUTO(chunk_unref) Chunk *chunk = NULL;
    if (queue_length(&join->retractions)) {
        retract_left(join, chunk = queue_pop(&join->retractions));
    } else if (queue_length(&join->insertions)) {
        insert_left(join, chunk = queue_pop(&join->insertions));
    } else if (queue_length(&join->right_changes)) {
        chunk = queue_pop(&join->right_changes);
        keys_encode(&join->probe.keys, chunk, join->right.key);
        join_table_apply(&join->right, chunk, &join->probe.keys, NULL);
    } else {
        VEC_EACH (mark, &join->held)
            operator_forward_watermark(&join->base, PB_COLUMNS(join->plan, columns), *mark);
        join->held.count = 0;
        join->is_closing = false;
    }
}

static Error *temporal_join_next_output(Operator *op, Output *out) {
    TemporalJoin *join = (TemporalJoin *)op;
    if (!join->probe.chunk && join->is_closing) continue_closing(join);
    if (join->probe.chunk) TRY(continue_lookup(join));
    if (!queue_length(&op->emitted) && (join->probe.chunk || join->is_closing))
        operator_yield(op, out);
    return NULL;
}

static Error *temporal_join_checkpoint(Operator *op, const Barrier *barrier) {
    TemporalJoin *join = (TemporalJoin *)op;
    map_fini(&join->unpaired);
    join_table_checkpoint(&join->right, barrier);
    state_table_checkpoint(&join->memo.entries, barrier);
    return NULL;
}

static void chunk_queue_fini(ChunkQueue *queue) {
    while (queue_length(queue)) chunk_unref(queue_pop(queue));
    vec_fini(queue);
}

static void temporal_join_close(Operator *op) {
    TemporalJoin *join = (TemporalJoin *)op;
    join_probe_fini(&join->probe);
    join_table_close(&join->right);
    chunk_queue_fini(&join->right_changes);
    chunk_queue_fini(&join->retractions);
    chunk_queue_fini(&join->insertions);
    vec_fini(&join->held);
    lookup_memo_close(&join->memo);
    map_fini(&join->unpaired);
    row_batch_fini(&join->retracted);
    packed_rows_fini(&join->packed);
}

const OperatorKind temporal_join_operator = {
    .name = "TemporalJoin",
    .size = sizeof(TemporalJoin),
    .open = temporal_join_open,
    .on_chunk = temporal_join_on_chunk,
    .on_watermark = temporal_join_on_watermark,
    .on_barrier = temporal_join_on_barrier,
    .checkpoint = temporal_join_checkpoint,
    .next_output = temporal_join_next_output,
    .close = temporal_join_close,
};
