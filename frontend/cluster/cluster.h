/* What all sessions of a frontend share in order to reach meta and the workers. It belongs to the
 * thread of the event loop. */
#pragma once

#include "frontend/cluster/snapshot.h"
#include "frontend/cluster/table_turns.h"

/* Must not move. */
typedef struct Cluster {
    Scheduler scheduler;
    Switchboard board;
    SnapshotSource snapshots;
    TableTurns turns;
    Map append_points; // RelationId -> AppendPoint
} Cluster;

void cluster_init(Cluster *cluster, struct event_base *events, Mailbox *mailbox);
/* All tasks must have ended. */
void cluster_fini(Cluster *cluster);

/* The vnode for some new rows of a table without a declared key. It stays the same for a few
 * thousand rows, so that a small table keeps the order of insertion, then moves to another worker.
 */
Vnode cluster_append_vnode(Cluster *cluster, const Placement *placement, RelationId table,
                           size_t rows);
