/* Adds up the weights of identical rows. Once an epoch's changes are all in, what is left are the
 * rows that it has really removed and added. */
#pragma once

#include "common/data/rows.h"
#include "common/map.h"

typedef struct NetRows {
    const RowLayout *layout;
    Map weights; // by packed row
    PackedRows packed;
    /* While they are being taken: all rows, the removed ones first. */
    VEC(struct NetRow *) order;
    size_t taken;
} NetRows;

void net_rows_init(NetRows *net, const RowLayout *layout);
/* Accepts one that is still zero. */
void net_rows_fini(NetRows *net);

void net_rows_add(NetRows *net, const Chunk *chunk);

/* The next rows, all removed ones before any added one, with `packed` set to each one's bytes until
 * the next call. NULL when none is left, and only then may rows be added again. */
Chunk *net_rows_take(NetRows *net, Str packed[CHUNK_ROWS_MAX]);
