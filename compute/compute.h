/* A compute node: its workers, its store, and the thread that takes meta's orders. */
#pragma once

#include "common/rpc/rpc.h"
#include "common/store/object_store.h"

typedef struct ComputeConfig {
    Router *router;
    ObjectStore *objects;
    const char *folder; // its own, and only a cache
    NodeId node;
    const char *address;    // where the other nodes dial it
    const char *cluster_id; // of the object store, or ""
    size_t workers;
    size_t memory_bytes;
} ComputeConfig;

typedef struct Compute Compute;

/* Starts the threads and registers with meta, whose mailbox must be open if it is in this process.
 */
Compute *compute_start(const ComputeConfig *config);
void compute_stop(Compute *compute);
DEFINE_AUTO(Compute, compute_stop)

/* Any thread. Whether it has taken meta's orders, and still has its link. */
bool compute_is_ready(Compute *compute);
