/* One atomic write, of one statement or of a whole transaction: rows are staged at the workers that
 * own them, then meta commits them all at once. */
#pragma once

#include "common/data/keys.h"
#include "frontend/cluster/cluster.h"

typedef enum RowChange {
    ROWS_INSERTED, // whatever their keys held
    ROWS_ADDED,    // by an upsert, under keys that it found unused
    ROWS_REPLACED, // by an upsert, under the others
    ROWS_UPDATED,
    ROWS_DELETED,
} RowChange;

/* Zero is a write that has not begun. Must not move. */
typedef struct StagedWrite {
    Cluster *cluster;
    Directory *directory;
    bool is_unconfirmed; // the directory is a cached one, which meta must check; the caller sets it
    Channel channel;
    IndexVec tables;          // those that rows have been staged for
    IndexVec plainly_written; // those of them that anything but an upsert has written
    VEC(Pb__SharedWatermark) watermarks;
    bool holds_rows[VNODE_COUNT]; // by worker
    size_t unanswered;
    Keys scratch;
} StagedWrite;

void staged_write_begin(StagedWrite *write, Cluster *cluster, Task *task, Directory *directory);
/* Aborts the write unless it has been committed, and leaves it zero. */
void staged_write_fini(StagedWrite *write);
DEFINE_AUTO_VALUE(StagedWrite, staged_write_fini)

/* After any failure the write can only be aborted. 40001 means that it may be tried anew. */

/* Sends rows on their way: all the table's columns, and each with weight +1. All but inserted
 * rows were read at `read_epoch`. A refusal may come to light only in a later call. */
MUST_USE Error *staged_write_add(StagedWrite *write, const Pb__Relation *table, RowChange change,
                                 Epoch read_epoch, Chunk *rows);
/* Waits until the workers have accepted all rows so far. */
MUST_USE Error *staged_write_settle(StagedWrite *write);
/* Commits a settled write. This cannot be cancelled. */
MUST_USE Error *staged_write_commit(StagedWrite *write, Pb__Casualties *out);
