/* Reads a table at an epoch that may not have been applied yet. */
#pragma once

#include "compute/operators/operator.h"
#include "compute/storage/table_cursor.h"

typedef struct SnapshotRead {
    TableRead what;
    Epoch epoch;
    TableCursor *cursor;
} SnapshotRead;

/* Gives a chunk, OUTPUT_WAITING or OUTPUT_END. */
MUST_USE Error *snapshot_read_next(SnapshotRead *read, Store *store, Output *out);
void snapshot_read_fini(SnapshotRead *read);
