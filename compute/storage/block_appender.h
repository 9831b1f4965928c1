/* Appends column blocks to tables, and merges small ones as it goes.
 *
 * Merged blocks take the first slots of those that they replace, and later blocks fill the rest
 * again. So however many rows come singly, a vnode has only a few deleted keys. */
#pragma once

#include "common/map.h"
#include "compute/storage/delta_blocks.h"
#include "compute/storage/loader.h"

/* What it remembers about the ends of tables. */
typedef struct BlockAppender {
    Map tables;
} BlockAppender;

void block_appender_init(BlockAppender *appender);
/* Appends what an epoch wrote to one table and vnode. The loader must be finished before the next
 * call for the same ones. */
MUST_USE Error *block_appender_add(BlockAppender *appender, Loader *loader, Epoch epoch,
                                   const DeltaBlock *blocks, size_t count);
void block_appender_forget(BlockAppender *appender, RelationId relation);
/* Forgets everything. The appender can be used again. */
void block_appender_fini(BlockAppender *appender);
