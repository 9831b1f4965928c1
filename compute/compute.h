/* A compute node: its workers, its store, and the thread that takes meta's orders. */
#pragma once

#include "common/rpc/rpc.h"
#include "common/store/object_store.h"

typedef struct ComputeConfig {
    Router *router;
    ObjectStore *objects;
    const char *folder; // its own, and only a cache
    size_t workers;
    size_t memory_bytes;
} ComputeConfig;

typedef struct Compute Compute;

/* Starts the threads and registers with meta, whose mailbox must be open. */
Compute *compute_start(const ComputeConfig *config);
void compute_stop(Compute *compute);
