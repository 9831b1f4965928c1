/* Packed rows that are only ever added. They lie in pages, by vnode, and a checkpoint hands the new
 * part of each page to the delta as one value, so storing a row costs no work of its own. */
#pragma once

#include "common/data/rows.h"
#include "compute/operators/operator.h"

typedef struct RowPages {
    const RowLayout *layout;
    const FlowContext *flow;
    TableId id;                  // 0 if nothing is stored
    struct OpenPage *open;       // one for each vnode, once there is a row
    VEC(struct Extent) unstored; // in pages that have been closed
    VEC(Blob *) pages;
    VnodeSet changed;
} RowPages;

void row_pages_init(RowPages *pages, const RowLayout *layout, const FlowContext *flow, TableId id);
/* Accepts pages that are still zero. */
void row_pages_fini(RowPages *pages);

/* Reads in what is stored for the worker's vnodes, and visits each row. */
MUST_USE Error *row_pages_load(RowPages *pages, void (*visit)(void *owner, const char *row),
                               void *owner);

/* Sets `places` to where the rows now lie, for as long as the pages live. */
void row_pages_add(RowPages *pages, const Chunk *chunk, const Vnode *vnodes, char **places);
void row_pages_checkpoint(RowPages *pages, const Barrier *barrier);
