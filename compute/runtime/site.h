/* What the flows on one worker share: where they are, and how to reach the others. */
#pragma once

#include "compute/runtime/scheduler.h"

typedef struct Site {
    Mailbox *mailbox;
    Store *store;
    Placement placement;
    size_t self; // this worker's position in the placement
    VnodeSet vnodes;
    Scheduler scheduler;
} Site;

static inline void site_send(const Site *site, Address to, Pb__Envelope envelope, Chunk *chunk) {
    envelope.generation = site->placement.generation;
    rpc_send(site->mailbox, to, &envelope, chunk);
}
