/* Meta's logic, as a state machine that never blocks and is handed its clock, network and store.
 *
 * Tell it what has happened, then call meta_step. One thread at a time. */
#pragma once

#include "common/rpc/rpc.h"
#include "meta/garbage.h"
#include "meta/store/meta_store.h"

/* None of these may call back into the machine. */
typedef struct MetaHost {
    void *owner;
    int64_t (*wall_us)(void *owner);
    int64_t (*steady_us)(void *owner);
    void (*send)(void *owner, Address to, const Pb__Envelope *envelope);
    /* Starts a transaction, of which there is one at a time. The changes stay valid until the host
     * calls meta_transaction_done. */
    void (*transact)(void *owner, const MetaChange *changes, size_t count);
    /* Takes the sweep, and has it carried out at leisure. */
    void (*sweep)(void *owner, Sweep *sweep);
    /* Optional. Adds the meta nodes to a list of no nodes, and the object store's URL. */
    void (*describe)(void *owner, Arena *arena, Pb__Status *status);
    /* How long a new leader waits for the compute nodes of the last, before it goes on without. */
    int64_t gathering_us;
    /* Generations start above this. Other processes may remember one that an earlier leader could
     * not store, and must not take one of this leader's for it. */
    uint64_t generation_floor;
} MetaHost;

typedef struct Meta Meta;

/* The store is only loaded from. */
MUST_USE Error *meta_new(const MetaHost *host, MetaStore *store, Meta **out);
/* Requests that are waiting get no answer. */
void meta_free(Meta *meta);

/* Takes the message. */
void meta_receive(Meta *meta, Message *message);
/* Takes the error, which is NULL after a success. */
void meta_transaction_done(Meta *meta, Error *error);

/* Does all that can be done now. Returns the steady time at which to call it again at the latest.
 */
int64_t meta_step(Meta *meta);

/* Whether queries are being answered. */
bool meta_is_ready(const Meta *meta);
