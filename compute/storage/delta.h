/* What one worker changes in one epoch. Only that worker touches it until it is submitted.
 *
 * Keys are given without table and vnode, and among a table's rows none is a prefix of another.
 * Changes to one key take effect in the order of the calls. Unless a function says otherwise, it
 * copies its arguments. */
#pragma once

#include "common/data/chunk.h"
#include "common/ids.h"

typedef struct DeltaWriter DeltaWriter;

DeltaWriter *delta_writer_new(void);
void delta_writer_free(DeltaWriter *delta);
DEFINE_AUTO(DeltaWriter, delta_writer_free)

/* Rows of KEYED and COUNTED tables. The store keeps each with the epoch that wrote it, and with
 * time travel on, keeps the one that it replaces. */
typedef struct RowWrite {
    Vnode vnode;
    Str key;
    Str row;        // packed (see rows.h)
    Weight copies;  // 1 in a KEYED table; 0 deletes the key, and `row` is then not used
    bool is_absent; // the key is known to have no row now, which spares the store a read
} RowWrite;

void delta_write_row(DeltaWriter *delta, TableId table, uint32_t schema_version,
                     const RowWrite *write);

/* Rows of BLOCKS tables. Every weight is +1. */
void delta_append_block(DeltaWriter *delta, TableId table, uint32_t schema_version, Vnode vnode,
                        Chunk *rows);

/* Operators' state, which is read only when a job starts, and has no history. */
void delta_put_state(DeltaWriter *delta, TableId table, Vnode vnode, Str key, Str value);
/* For large values: takes a reference instead of a copy. Those bytes must not change any more. */
void delta_put_state_shared(DeltaWriter *delta, TableId table, Vnode vnode, Str key, Blob *owner,
                            Str value);
void delta_delete_state(DeltaWriter *delta, TableId table, Vnode vnode, Str key);
