/* Meta's state machine on a fake clock, network and store. Nothing happens unless the test does it.
 */
#pragma once

#include "common/vec.h"
#include "meta/machine.h"

enum { SIM_FRONTEND = 7, SIM_COMPUTE = 8 };

typedef struct StoredChanges {
    Arena arena;
    VEC(MetaChange) list;
} StoredChanges;

typedef struct MetaSim {
    Meta *meta;
    int64_t wall_us, steady_us;
    int64_t gathering_us;      // for the next restart
    uint64_t generation_floor; // likewise
    int64_t due_us;            // what the last step returned

    QUEUE(Message *) sent; // by meta, with the addressee in `from`
    QUEUE(Sweep *) sweeps;
    uint64_t last_request;

    MetaStore store;
    Map records; // of Buf
    bool is_transacting;
    StoredChanges changes; // of the last transaction
    size_t transactions;
} MetaSim;

MetaSim *sim_new(void);
void sim_free(MetaSim *sim);
/* Starts a new machine on the same store. What the old one had sent or ordered is gone.
 * SIM_FRONTEND is registered, as writer 0. */
void sim_restart(MetaSim *sim);

/* Each of these ends with a step of the machine. */
void sim_pass(MetaSim *sim, int64_t duration_us);
void sim_deliver(MetaSim *sim, NodeId from, uint64_t generation, Pb__Envelope envelope);
/* From the frontend. Returns the request's number. */
uint64_t sim_ask(MetaSim *sim, uint64_t generation, Pb__Envelope envelope);
void sim_register(MetaSim *sim, NodeId node, uint32_t workers);
/* Ends the transaction under way: well, or if a SQLSTATE is given, without effect. */
void sim_transact(MetaSim *sim, const char *sqlstate);

/* Has a transaction take effect without telling the machine. */
void sim_apply(MetaSim *sim, const StoredChanges *changes);

/* With a copy of the envelope. */
Message *sim_message(Address address, const Pb__Envelope *envelope);
/* A compute_failed. */
Pb__Envelope sim_failure(Arena *arena, const char *sqlstate);
/* The answer to Recover. */
Pb__Envelope sim_restored(void);
