/* A query that runs on the workers, seen from its client.
 *
 * Rows are pulled. Workers get credit only for what has been taken, so a slow reader slows the
 * query down instead of filling memory. */
#pragma once

#include "frontend/cluster/cluster.h"

/* Zero is a query without rows. Must not move. */
typedef struct RemoteQuery {
    Channel channel;
    Directory *directory;
    struct Participant *participants; // one for each worker
    size_t unended;                   // workers of the last fragment that have more to send
    bool has_exchanges;
    /* A chunk with weights, and how far it has been given out. */
    Chunk *weighted;
    size_t weighted_row;
    Weight copies_given;
} RemoteQuery;

/* The caller keeps `epoch` pinned until remote_query_fini. */
void remote_query_start(RemoteQuery *query, Cluster *cluster, Task *task, Directory *directory,
                        Pb__Flow *flow, Epoch epoch, int64_t now);
/* Waits for the next rows, which all have weight +1, and gives NULL at the end. */
MUST_USE Error *remote_query_next(RemoteQuery *query, Chunk **out);
/* Stops whatever is still running, and leaves the query zero. */
void remote_query_fini(RemoteQuery *query);
DEFINE_AUTO_VALUE(RemoteQuery, remote_query_fini)
