/* The inside of a Store, for the files that make it up.
 *
 * Its three threads run from the end of one store_recover to the start of the next. In between, the
 * control thread has all of this to itself, but for the calls that any thread may make. */
#pragma once

#include "compute/storage/base_files.h"
#include "compute/storage/base_policy.h"
#include "compute/storage/delta_heads.h"
#include "compute/storage/snapshot.h"
#include "compute/storage/state_merge.h"
#include "compute/storage/tables.h"

typedef struct RelationShare {
    RelationId relation;
    uint64_t bytes;
} RelationShare;

/* An epoch that has been uploaded. Of its delta, only the tables' blocks are left. */
typedef struct StoredEpoch {
    Delta delta;
    DeltaId id;                // zero if nothing changed
    VEC(RelationShare) shares; // of the whole delta; a relation may have several
    bool has_state;
} StoredEpoch;

typedef struct Commit {
    Epoch epoch, history_horizon;
    EpochVec pinned;
    IndexVec dropped;
} Commit;

struct Store {
    StoreConfig config;
    char *folder;
    Database *databases[DATABASE_KINDS];
    uint64_t generation;
    Epoch recovered_epoch;
    VnodeSet vnodes;
    DeltaHeads heads; // deltas are read through it; empty outside a recovery
    pthread_t uploader, applier, base_maker;
    _Atomic Epoch applied_epoch;
    bool is_prefetched; // the other nodes have gone on in this generation
    bool has_threads;
    atomic_bool is_stopping; // changes under `lock`

    /* The applier's. */
    bool tables_are_whole; // open, with the deltas up to `last_delta` and no more
    Tables tables;
    DeltaId last_delta;
    Epoch tables_epoch;  // ahead of `applied_epoch` within a commit or a recovery
    Epoch changed_epoch; // of the latest delta or base that they have
    Map relations;       // for each that may have data, about how many bytes

    /* The uploader's. */
    uint64_t next_sequence;

    /* The base maker's. */
    BaseFiles base;
    size_t state_steps_taken; // those that the state's database has, if only in its memtable
    bool state_needs_reopening;

    pthread_mutex_t lock; // guards all below
    pthread_cond_t wake_uploader, wake_applier, wake_base_maker;
    bool accepts_work; // from a recovery until a failure or the next recovery
    bool is_applying, wants_pause;
    QUEUE(Delta) submitted;
    QUEUE(StoredEpoch) stored;
    size_t stored_bytes;
    QUEUE(Commit) commits;
    Snapshots snapshots;
    StateStepVec state_steps; // since the state was last flushed
    BasePolicy policy;
};

/* --- store.c --- */

void store_start_threads(Store *store);
/* Drops the epochs that have not been applied. */
void store_stop_threads(Store *store);
/* Takes the error, and reports it if it is the first of the generation. */
void store_fail(Store *store, Error *error);
void stored_epoch_count_block(StoredEpoch *stored, BlockPlace place, uint64_t bytes);
void stored_epoch_fini(StoredEpoch *stored);
DEFINE_AUTO_VALUE(StoredEpoch, stored_epoch_fini)
void commit_fini(Commit *commit);
DEFINE_AUTO_VALUE(Commit, commit_fini)

/* --- uploader.c --- */

void uploader_run(void *store);

/* --- applier.c --- */

void applier_run(void *store);
/* These two are also what a recovery does. */
MUST_USE Error *applier_apply(Store *store, const StoredEpoch *stored);
MUST_USE Error *applier_drop(Store *store, RelationId relation);
/* A RelationVisitor that adds to `relations`. */
void applier_count_bytes(void *store, RelationId relation, uint64_t bytes);

/* --- base_maker.c --- */

void base_maker_run(void *store);
/* Brings the state's database up to the first `count` of `state_steps`. */
MUST_USE Error *store_merge_state(Store *store, size_t count);
