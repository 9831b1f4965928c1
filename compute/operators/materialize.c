/* Stores a view's rows.
 *
 * Blocks are written as they come. Other changes are netted until the barrier, because a key's new
 * row may arrive before the retraction of its old one. */
#include "common/hash.h"
#include "common/table_spec.h"
#include "compute/operators/watermarks.h"
#include "compute/state/net_rows.h"
#include "compute/state/row_table.h"

typedef struct Materialize {
    Operator base;
    const Pb__TableSpec *spec;
    TableId id;
    DeltaWriter *blocks; // BLOCKS: those of this epoch

    RowLayout layout;
    NetRows net;
    WatermarkSet held;
    const Barrier *barrier; // while the net changes are being written
    Map vacated;            // KEYED: the vnode of each key whose row has gone and no other has come
    RowTable counted;
    Keys keys;
} Materialize;

static Error *materialize_open(Operator *op) {
    Materialize *view = (Materialize *)op;
    view->spec = op->plan->materialize->table;
    view->id = operator_table_id(op, view->spec);
    view->layout = row_layout(op->arena, op->inputs[0]);
    view->vacated = MAP_OF(Vnode);
    net_rows_init(&view->net, &view->layout);
    row_table_init(&view->counted, op, view->spec);
    return NULL;
}

static bool is_netted(const Materialize *view) {
    return view->spec->layout != PB__TABLE_SPEC__LAYOUT__BLOCKS;
}

static Error *materialize_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Materialize *view = (Materialize *)op;
    if (is_netted(view)) {
        net_rows_add(&view->net, chunk);
        return NULL;
    }
    if (!view->blocks) view->blocks = delta_writer_new();
    AUTO(chunks_fini) ChunkVec blocks = {0};
    chunk_expand(chunk, &blocks);
    VEC_EACH (block, &blocks)
        delta_append_block(view->blocks, view->id, view->spec->schema_version, op->flow->home,
                           *block);
    operator_emit(op, chunk_ref(chunk));
    return NULL;
}

static Error *materialize_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Materialize *view = (Materialize *)op;
    if (is_netted(view)) {
        watermarks_raise(&view->held, mark);
    } else {
        operator_emit_watermark(op, mark);
    }
    return NULL;
}

static Error *materialize_on_barrier(Operator *op, const Barrier *barrier) {
    Materialize *view = (Materialize *)op;
    if (view->blocks) vec_push(barrier->parts, TAKE(view->blocks));
    if (is_netted(view)) view->barrier = barrier;
    return NULL;
}

/* A retraction carries the old row, so no row needs to be read. */
static void write_keyed(Materialize *view, const Chunk *rows, const Str *packed,
                        const Vnode *vnodes) {
    keys_encode(&view->keys, rows, PB_COLUMNS(view->spec, key));
    for (size_t i = 0; i < rows->rows; i++) {
        Str key = view->keys.items[i];
        if (chunk_weight(rows, i) < 0) {
            *(Vnode *)map_upsert(&view->vacated, key, view->keys.hashes[i], NULL) = vnodes[i];
            continue;
        }
        Vnode *vacated = map_find(&view->vacated, key, view->keys.hashes[i]);
        RowWrite write = {vnodes[i], key, packed[i], .copies = 1, .is_absent = !vacated};
        delta_write_row(view->barrier->delta, view->id, view->spec->schema_version, &write);
        if (vacated) map_remove(&view->vacated, vacated);
    }
}

static void delete_vacated(Materialize *view) {
    MAP_EACH (Vnode, vnode, &view->vacated) {
        RowWrite write = {*vnode, map_key(&view->vacated, vnode)};
        delta_write_row(view->barrier->delta, view->id, view->spec->schema_version, &write);
    }
    map_fini(&view->vacated);
}

/* The key is the packed row, which keeps apart what only compares equal, such as 1.0 and 1.00. */
static Error *write_counted(Materialize *view, const Chunk *rows, const Str *packed,
                            const Vnode *vnodes) {
    const EvalContext *eval = &view->base.flow->eval;
    for (size_t i = 0; i < rows->rows; i++) {
        uint64_t hash = hash_bytes(packed[i]);
        StoredRow old;
        TRY(row_table_get(&view->counted, vnodes[i], packed[i], hash, &old));
        Weight copies = old.copies + chunk_weight(rows, i);
        if (copies < 0)
            eval->on_failure(eval->owner, error_new(SQLSTATE_INTERNAL_ERROR,
                                                    "a row was retracted that is not in the view"));
        RowWrite write = {vnodes[i], packed[i], packed[i], MAX(copies, 0), !old.copies};
        row_table_write(&view->counted, view->barrier, &write, hash);
    }
    return NULL;
}

static Error *write_next_changes(Materialize *view) {
    Str packed[CHUNK_ROWS_MAX];
    Chunk *rows = net_rows_take(&view->net, packed);
    if (!rows) {
        delete_vacated(view);
        VEC_EACH (mark, &view->held) operator_emit_watermark(&view->base, *mark);
        view->held.count = 0;
        view->barrier = NULL;
        return NULL;
    }
    operator_emit(&view->base, rows);
    Vnode vnodes[CHUNK_ROWS_MAX];
    table_vnodes(view->spec, rows, &view->keys, vnodes);
    if (view->spec->layout == PB__TABLE_SPEC__LAYOUT__COUNTED)
        return write_counted(view, rows, packed, vnodes);
    write_keyed(view, rows, packed, vnodes);
    return NULL;
}

static Error *materialize_next_output(Operator *op, UNUSED Output *out) {
    Materialize *view = (Materialize *)op;
    if (view->barrier) TRY(write_next_changes(view));
    if (!view->barrier) row_table_trim(&view->counted);
    return NULL;
}

static void materialize_close(Operator *op) {
    Materialize *view = (Materialize *)op;
    if (view->blocks) delta_writer_free(view->blocks);
    net_rows_fini(&view->net);
    vec_fini(&view->held);
    map_fini(&view->vacated);
    row_table_fini(&view->counted);
    keys_fini(&view->keys);
}

const OperatorKind materialize_operator = {
    .name = "Materialize",
    .size = sizeof(Materialize),
    .open = materialize_open,
    .on_chunk = materialize_on_chunk,
    .on_watermark = materialize_on_watermark,
    .on_barrier = materialize_on_barrier,
    .next_output = materialize_next_output,
    .close = materialize_close,
};
