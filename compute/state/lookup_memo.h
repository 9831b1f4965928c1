/* What each left row of a temporal join has produced, so that its retraction takes back just that,
 * however the right side has changed since. */
#pragma once

#include "common/data/rows.h"
#include "compute/state/state_table.h"

typedef struct LookupMemo {
    RowLayout left, output;
    StateTable entries; // by packed left row
    PackedRows packed;
    /* The lookups of the chunk being looked up, by row. */
    VEC(struct OpenLookup) open;
} LookupMemo;

MUST_USE Error *lookup_memo_open(LookupMemo *memo, const Operator *op, int slot);
/* Accepts a memo that is still zero. */
void lookup_memo_close(LookupMemo *memo);

/* Starts a lookup for each of these left rows, whose weights are +1. */
void lookup_memo_begin(LookupMemo *memo, const Chunk *left, const Vnode *vnodes);
/* Adds output to those lookups. `sources` gives each output row's left row. */
void lookup_memo_record(LookupMemo *memo, const Chunk *output, const RowIndex *sources);

/* Forgets the latest lookup of a packed left row, and passes each row of its output to `retract`.
 * Returns false if there is none. */
bool lookup_memo_take(LookupMemo *memo, Str left,
                      void (*retract)(void *owner, Str row, Weight weight), void *owner);
