#include "compute/operators/snapshot_read.h"

Error *snapshot_read_next(SnapshotRead *read, Store *store, Output *out) {
    if (!read->cursor) {
        AUTO(store_snapshot_unref) Snapshot *snapshot = NULL;
        TRY(store_snapshot(store, read->epoch, &snapshot));
        if (!snapshot) {
            out->kind = OUTPUT_WAITING;
            return NULL;
        }
        TRY(table_cursor_open(snapshot, &read->what, &read->cursor));
    }
    TRY(table_cursor_next(read->cursor, &out->chunk));
    out->kind = out->chunk ? OUTPUT_CHUNK : OUTPUT_END;
    return NULL;
}

void snapshot_read_fini(SnapshotRead *read) {
    if (read->cursor) table_cursor_free(TAKE(read->cursor));
}
