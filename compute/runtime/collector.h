/* Gathers what the workers of a node have made of a barrier. The last to finish hands the delta to
 * the store and tells meta, so that no other thread needs to wake for it. */
#pragma once

#include "compute/operators/barrier_report.h"
#include "compute/operators/operator.h"

#include <pthread.h>

typedef struct Collector {
    Store *store;
    Mailbox *control; // the node's, in whose name it speaks
    size_t workers;

    pthread_mutex_t lock;
    size_t arrived;       // guarded by lock
    DeltaParts parts;     // guarded by lock
    BarrierReport report; // guarded by lock
} Collector;

/* Any worker. Takes the barrier's parts. */
void collector_add(Collector *collector, uint64_t generation, const Barrier *barrier);
/* Forgets a barrier that will not be completed. No worker may be running a job. */
void collector_reset(Collector *collector);
