/* A worker's view of a KEYED or COUNTED table that it writes: the store's rows, under an overlay of
 * the writes that the store has not applied yet. */
#pragma once

#include "common/map.h"
#include "compute/operators/operator.h"

typedef struct RowTable {
    Operator *op;
    TableId id;
    uint32_t schema_version;
    Map overlay;
    struct OverlayRow *oldest, *newest; // by epoch
    Buf scratch;
} RowTable;

void row_table_init(RowTable *table, Operator *op, const Pb__TableSpec *spec);
/* Accepts a table that is still zero. */
void row_table_fini(RowTable *table);

/* Sees every write so far. The row is borrowed until the next call. `hash` is that of the key. */
MUST_USE Error *row_table_get(RowTable *table, Vnode vnode, Str key, uint64_t hash, StoredRow *out);
void row_table_write(RowTable *table, const Barrier *barrier, const RowWrite *write, uint64_t hash);

/* Frees what the store has applied, and wakes the operator later if anything is left. Call it when
 * the operator is drained. */
void row_table_trim(RowTable *table);
