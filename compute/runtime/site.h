/* What the flows on one worker share: where they are, and how to reach the others. */
#pragma once

#include "common/clock.h"
#include "compute/runtime/scheduler.h"

typedef struct Site {
    Mailbox *mailbox;
    Store *store;
    Placement placement;
    size_t self; // this worker's position in the placement
    VnodeSet vnodes;
    Scheduler scheduler;
    int64_t queued_at_us; // of the oldest message that waits for rpc_flush, or 0
} Site;

static inline void site_send(const Site *site, Address to, Pb__Envelope envelope, Chunk *chunk) {
    envelope.generation = site->placement.generation;
    rpc_send(site->mailbox, to, &envelope, chunk);
}

/* For the bulk of an exchange, where a write to the network for each message would cost more than
 * its rows. The worker flushes soon, and before it rests. */
static inline void site_queue(Site *site, Address to, Pb__Envelope envelope, Chunk *chunk) {
    envelope.generation = site->placement.generation;
    if (rpc_queue(site->mailbox, to, &envelope, chunk) && !site->queued_at_us)
        site->queued_at_us = clock_steady_us();
}
