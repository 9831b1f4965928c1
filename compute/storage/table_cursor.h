/* Reads a table of any layout as chunks, by vnode and then by key or in the order of writing. */
#pragma once

#include "compute/storage/store.h"

typedef struct TableRead {
    const Pb__TableSpec *table;
    ColumnList columns;
    VnodeSet vnodes;
    Str key_prefix; // KEYED only; may be empty
    Epoch as_of;    // a time that is not before the history's horizon; 0 for the snapshot's own
} TableRead;

typedef struct TableCursor TableCursor;

/* Takes its own reference to the snapshot. What `read` points to must outlive the cursor. */
MUST_USE Error *table_cursor_open(Snapshot *snapshot, const TableRead *read, TableCursor **out);
/* The next rows, or NULL at the end. A row of a COUNTED table has its copies as its weight. */
MUST_USE Error *table_cursor_next(TableCursor *cursor, Chunk **out);
void table_cursor_free(TableCursor *cursor);
DEFINE_AUTO(TableCursor, table_cursor_free)
