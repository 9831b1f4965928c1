#include "compute/state/row_table.h"

#include "common/clock.h"

enum { TRIM_INTERVAL_US = 200000 };

typedef struct OverlayRow {
    struct OverlayRow *older, *newer;
    StoredRow stored; // owns its bytes
} OverlayRow;

void row_table_init(RowTable *table, Operator *op, const Pb__TableSpec *spec) {
    *table = (RowTable){op, operator_table_id(op, spec), spec->schema_version, MAP_OF(OverlayRow)};
}

void row_table_fini(RowTable *table) {
    for (OverlayRow *row = table->oldest; row; row = row->newer)
        mem_free((void *)row->stored.row.data);
    map_fini(&table->overlay);
    buf_fini(&table->scratch);
}

Error *row_table_get(RowTable *table, Vnode vnode, Str key, uint64_t hash, StoredRow *out) {
    const OverlayRow *row = map_find(&table->overlay, key, hash);
    if (!row)
        return store_get_row(table->op->flow->store, table->id, vnode, key, &table->scratch, out);
    *out = row->stored;
    return NULL;
}

/* Takes it off the list, and frees its bytes. */
static void retire(RowTable *table, OverlayRow *row) {
    *(row->older ? &row->older->newer : &table->oldest) = row->newer;
    *(row->newer ? &row->newer->older : &table->newest) = row->older;
    mem_free((void *)row->stored.row.data);
}

void row_table_write(RowTable *table, const Barrier *barrier, const RowWrite *write,
                     uint64_t hash) {
    delta_write_row(barrier->delta, table->id, table->schema_version, write);
    StoredRow stored = {.copies = write->copies, .written = barrier->epoch};
    if (write->copies)
        stored.row = (Str){mem_copy(write->row.data, write->row.length), write->row.length};

    bool created;
    OverlayRow *row = map_upsert(&table->overlay, write->key, hash, &created);
    if (!created) retire(table, row);
    *row = (OverlayRow){.older = table->newest, .stored = stored};
    *(table->newest ? &table->newest->newer : &table->oldest) = row;
    table->newest = row;
}

void row_table_trim(RowTable *table) {
    if (!table->oldest) return;
    Epoch applied = store_applied_epoch(table->op->flow->store);
    while (table->oldest && table->oldest->stored.written <= applied) {
        OverlayRow *row = table->oldest;
        retire(table, row);
        map_remove(&table->overlay, row);
    }
    if (table->oldest) operator_wake_at(table->op, clock_steady_us() + TRIM_INTERVAL_US);
}
