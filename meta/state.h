/* The inside of meta's state machine, shared by the files that make it up. README.md has the rules.
 */
#pragma once

#include "common/placement.h"
#include "meta/machine.h"
#include "meta/records.h"

typedef enum Phase {
    PHASE_DOWN,      // waiting for a compute node, or for the next attempt
    PHASE_STORING,   // the transaction that raises the generation is under way
    PHASE_RESTORING, // Recover has been sent
    PHASE_PAUSED,    // the nodes hold the last version, but no barrier has been sent
    PHASE_RUNNING,
    PHASE_STOPPING, // the generation is over; a transaction under way may yet succeed
} Phase;

/* A compute node that takes part in the present generation. */
typedef struct ComputeNode {
    NodeId id;
    bool is_restored;
    Epoch collected, stored;
} ComputeNode;

/* Vnodes go to the members of the first state that has any. */
typedef enum MemberState {
    MEMBER_ACTIVE,
    MEMBER_PREFETCHING,
    MEMBER_EXCLUDED, // for a while, since it would fail a generation
    MEMBER_DRAINING,
} MemberState;

/* A compute node that has a link to meta. */
typedef struct Member {
    NodeId id;
    char *address;
    uint32_t workers;
    MemberState state;
    VnodeSet held; // what its cache has
    VEC(Message *) drains;
    unsigned faults;  // broken links to other members, and failed prefetches
    int64_t fault_us; // when the last was; steady
    bool is_silent;   // since another member said that it cannot reach this one
} Member;

typedef struct FrontendNode {
    NodeId id;
    char *address;
    uint64_t writer;
} FrontendNode;

typedef QUEUE(Message *) MessageQueue;
typedef VEC(Pb__SharedWatermark) WatermarkVec;

/* A commit or a flush. */
typedef struct Waiter {
    Message *request;
    Pb__Casualties casualties;
    bool is_followed_up; // a flush of sources that has been moved to a second barrier
} Waiter;

typedef VEC(Waiter) WaiterVec;

/* Closed by a barrier, and not yet committed. */
typedef struct OpenEpoch {
    Epoch epoch;
    WaiterVec waiters;
    VEC(Pb__DeltaRange) deltas;
    WatermarkVec raised;
    VEC(TableId) forgotten; // the watermarks of the relations that it drops
    Pb__Casualties of_sources;
    bool ends_ddl;
} OpenEpoch;

/* The one request to create, alter, drop or set that is being carried out. */
typedef struct Ddl {
    Message *request; // NULL if there is none
    int barriers_left;
    IndexVec dropped; // by id
    Pb__Casualties casualties;
    ParamId param;
    int64_t value;
    Arena arena;
    Pb__Envelope reply;
} Ddl;

typedef struct Transaction {
    bool is_running;
    MetaChanges changes;
    size_t epochs; // the first so many open ones
    bool has_ddl, has_base;
} Transaction;

typedef struct Reading {
    Message *request;
    int64_t arrived; // by meta's clock
    Epoch needs;     // must be committed first
} Reading;

typedef struct DroppedRelation {
    RelationId id;
    Epoch epoch;
} DroppedRelation;

struct Meta {
    MetaHost host;
    Records records;

    /* members.c */
    VEC(Member) members;
    VEC(NodeId) drained; // oldest first; members or not
    bool wants_rescaling;
    int64_t gathering_until_us; // steady

    /* frontends.c */
    VEC(FrontendNode) frontends;
    VEC(uint64_t) lost_writers; // for the next barrier
    Epoch in_doubt;             // the last with a commit whose frontend will miss the answer

    /* recovery.c */
    Phase phase;
    uint64_t generation;
    VEC(ComputeNode) nodes; // at first those of the last leader
    Placement placement;
    Error *cause;       // of the end of the last generation
    unsigned failures;  // since an epoch was last written
    int64_t retry_us;   // steady
    bool is_readable;   // the nodes can run queries in this generation
    bool store_is_down; // the last transaction failed

    /* barriers.c */
    WaiterVec queued;      // for the next barrier
    VEC(OpenEpoch) epochs; // oldest first
    Epoch stamped;         // by this generation's last barrier, or 0
    int64_t barrier_us;    // when that was sent; steady
    Map watermarks;        // of SharedState, by id
    VEC(TableId) unsent;   // those that have risen since the last barrier

    /* transactions.c */
    Transaction transaction;
    Epoch committed;   // after the stored one, if the latest epochs changed nothing
    Epoch last_change; // no later epoch has left history
    bool wants_write;  // for the ceiling or the horizon
    Pb__Casualties of_sources;
    MessageQueue bases;
    int64_t vacuum_us, listing_us; // when each last ran; steady
    int64_t relisting_us;          // when the orphans that were too young are old enough

    /* snapshots.c */
    int64_t time;     // the latest reading of the hybrid clock
    int64_t told_now; // the latest that a query has been given
    int64_t horizon;
    VEC(Reading) readings;
    Epoch wanted; // a reading waits for a barrier at or after this
    Map pins;
    uint64_t last_pin;
    VEC(DroppedRelation) dropped; // that a pinned query may still read

    /* ddl.c */
    Ddl ddl;
    MessageQueue ddls;
    RelationId next_relation;
};

static inline int64_t meta_steady_us(const Meta *meta) {
    return meta->host.steady_us(meta->host.owner);
}

static inline int64_t meta_param(const Meta *meta, ParamId id) {
    return meta->records.parameters[id];
}

/* Whether the nodes have been given the present generation, and it has not ended. */
static inline bool meta_has_generation(const Meta *meta) {
    return meta->phase == PHASE_RESTORING || meta->phase == PHASE_PAUSED ||
           meta->phase == PHASE_RUNNING;
}

static inline void casualties_add(Pb__Casualties *sum, const Pb__Casualties *more) {
    if (!more) return;
    sum->late_rows += more->late_rows;
    sum->rejected_rows += more->rejected_rows;
    sum->failed_expressions += more->failed_expressions;
}

/* --- machine.c --- */

/* These two free the request. */
void meta_answer(Meta *meta, Message *request, Pb__Envelope reply);
void meta_refuse(Meta *meta, Message *request, const Error *error);
/* To the control port of every node of the generation. */
void meta_broadcast(Meta *meta, Pb__Envelope envelope);

/* --- members.c --- */

void members_init(Meta *meta);
void members_fini(Meta *meta);
bool members_is_placed(const Meta *meta, NodeId id);
void members_register(Meta *meta, const Message *message);
/* Sees each message of a compute node first. Returns whether it was the answer to a prefetch. */
bool members_hear(Meta *meta, const Message *message);
void members_lose(Meta *meta, NodeId id, const Error *cause);
/* One node of the generation cannot reach another. If that goes on, one of them is excluded. */
void members_cut_off(Meta *meta, NodeId reporter, NodeId unreached);
/* These two take the request. */
void members_drain(Meta *meta, Message *request);
void members_report_status(Meta *meta, Message *request);
/* Answers drains and ends exclusions. Returns when the next of those is due. */
int64_t members_step(Meta *meta);
/* The steady time from which a generation may be placed; INT64_MAX while no node can take one. */
int64_t members_ready_us(const Meta *meta);

/* --- frontends.c --- */

void frontends_fini(Meta *meta);
void frontends_register(Meta *meta, const Message *message);
/* The link to a frontend or ctl is gone. Accepts any node. */
void frontends_lose(Meta *meta, NodeId id);
/* Whether that is the frontend's present writer. */
bool frontends_has_writer(const Meta *meta, NodeId id, uint64_t writer);

/* --- balance.c --- */

/* Shares the vnodes out by the number of workers, and moves as few as it can. They go to the
 * members of the first state that has any, and of all states up to `also`. */
void balance_vnodes(const Meta *meta, MemberState also, Placement *out);

/* --- recovery.c --- */

/* Ends the generation, if there is one, because the nodes have changed. Takes the cause. */
void recovery_interrupt(Meta *meta, Error *cause);
/* The committed version and the catalog under this placement. */
Pb__Recover *recovery_order(const Meta *meta, const Placement *placement, Arena *arena);
void recovery_restored(Meta *meta, ComputeNode *node);
/* Ends the generation. Takes the cause. */
void recovery_fail(Meta *meta, Error *cause);
/* Takes the error, which is NULL after a success. */
void recovery_transaction_done(Meta *meta, Error *error);
int64_t recovery_step(Meta *meta);
Pb__Placement *recovery_placement(const Meta *meta, const Placement *placement, Arena *arena);
Pb__Job *recovery_job(const Pb__Relation *relation, Arena *arena);

/* --- barriers.c --- */

/* Takes a CommitRequest or a FlushRequest. */
void barriers_enqueue(Meta *meta, Message *request);
void barriers_collected(Meta *meta, ComputeNode *node, const Pb__BarrierCollected *collected);
void barriers_stored(Meta *meta, ComputeNode *node, const Pb__EpochStored *stored);
int64_t barriers_step(Meta *meta);
/* How many of the open epochs every node has collected and stored. */
size_t barriers_finished(const Meta *meta);
/* Refuses the waiters, unless the error is NULL, and frees them. */
void waiters_end(Meta *meta, WaiterVec *waiters, const Error *error);
/* Removes the oldest epoch, and does the same with its waiters. */
void barriers_remove_first(Meta *meta, const Error *error);

/* --- watermarks.c --- */

void watermarks_init(Meta *meta);
/* Starts again from the stored ones, with all of them unsent. */
void watermarks_restore(Meta *meta, const Pb__Version *version);
void shared_watermarks_raise(Meta *meta, OpenEpoch *epoch, Pb__SharedWatermark *const *marks,
                             size_t count);
/* Moves those of relations that are gone to the epoch's `forgotten`. */
void watermarks_forget_dropped(Meta *meta, OpenEpoch *epoch);
void watermarks_send(Meta *meta, Pb__Barrier *barrier, Arena *arena);

/* --- transactions.c --- */

/* Commits the finished epochs that need no write. */
void transactions_skip_idle(Meta *meta);
/* Stores the generation and, if `with_ddl`, the DDL that has been begun. */
void transactions_store_generation(Meta *meta, bool with_ddl);
int64_t transactions_step(Meta *meta);

/* --- snapshots.c --- */

void snapshots_init(Meta *meta);
/* The hybrid clock: the wall clock, but never going back. */
int64_t meta_time(Meta *meta);
/* A time after all that the clock has given. */
Epoch meta_stamp(Meta *meta);
/* What to store for the ceiling and the horizon at this moment. */
int64_t snapshots_next_ceiling(Meta *meta);
int64_t snapshots_horizon(Meta *meta);
void snapshots_request(Meta *meta, Message *request);
void snapshots_release(Meta *meta, uint64_t pin);
void snapshots_release_all_of(Meta *meta, NodeId frontend);
void snapshots_serve(Meta *meta);
void snapshots_refuse_all(Meta *meta, const Error *error);
/* Tells the nodes of the committed epoch, and of what queries still need. */
void snapshots_announce(Meta *meta);

/* --- ddl.c --- */

/* Whether one is in progress, after starting the next valid request if none was. */
bool ddl_begin(Meta *meta);
/* The same between generations, for a drop or a setting, which can do without a barrier. */
bool ddl_begin_without_barrier(Meta *meta);
/* Adds its orders, if any, to the next barrier. True if that is its last. */
bool ddl_join_barrier(Meta *meta, Pb__Barrier *barrier, Arena *arena);
/* Whether the relation has a job or rows as of the last barrier. */
bool ddl_is_live(const Meta *meta, RelationId id);
/* Whether it has been altered since that version of the catalog. False for version 0. */
bool ddl_is_altered(const Meta *meta, RelationId id, uint64_t catalog_version);
bool ddl_turns_history_on(const Meta *meta);
void ddl_write(Meta *meta, Epoch epoch, Pb__MetaState *state, MetaChanges *changes);
/* Refuses the request in progress if there is an error, and else answers it. */
void ddl_end(Meta *meta, const Error *error);
/* Forgets the requests of a node that have not been begun. */
void ddl_withdraw_all_of(Meta *meta, NodeId node);
/* Refuses all requests, or only creations: the others are then left to ddl_begin_without_barrier.
 */
void ddl_refuse_all(Meta *meta, const Error *error, bool only_creations);
