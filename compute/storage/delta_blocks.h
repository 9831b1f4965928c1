/* A delta in memory: the records of one epoch, in blocks by table and vnode. */
#pragma once

#include "compute/storage/delta.h"

/* Stored in a delta's index. */
typedef enum BlockKind {
    BLOCK_ROWS = 0,    // values are row contents (see stored_rows.h)
    BLOCK_COLUMNS = 1, // keys are empty, and values are column contents (see column_block.h)
    BLOCK_STATE = 2,
} BlockKind;

typedef struct BlockPlace {
    TableId table;
    Vnode vnode;
    BlockKind kind;
} BlockPlace;

/* Tables before state, and each in the order of their keys in RocksDB. */
static inline int block_place_compare(BlockPlace a, BlockPlace b) {
    int order = COMPARE(a.kind == BLOCK_STATE, b.kind == BLOCK_STATE);
    if (!order) order = COMPARE(a.table, b.table);
    return order ? order : COMPARE(a.vnode, b.vnode);
}

typedef struct DeltaBlock {
    BlockPlace place;
    size_t position; // rises in the order of writing
    Buf records;
    Str shared; // the value of the last record, if that lies in `owner` and not in `records`
    Blob *owner;
} DeltaBlock;

typedef VEC(DeltaBlock) DeltaBlockVec;

typedef struct Delta {
    Epoch epoch;
    bool keeps_history;
    DeltaBlockVec blocks;
} Delta;

/* Takes the writer, and adds its blocks. */
void delta_absorb(Delta *delta, DeltaWriter *writer);
/* By place, and within one in the order of writing. */
void delta_sort(Delta *delta);
/* Frees the state blocks of a sorted delta. */
void delta_shed_state(Delta *delta);
size_t delta_bytes(const Delta *delta);
void delta_fini(Delta *delta);
DEFINE_AUTO_VALUE(Delta, delta_fini)
