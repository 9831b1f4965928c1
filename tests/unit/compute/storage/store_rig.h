/* A store in a temporary folder, with the test in the part of meta, over an object store that can
 * be made to fail. */
#pragma once

#include "common/protobuf.h"
#include "compute/storage/table_cursor.h"
#include "tests/unit/support/chunks.h"

#include <pthread.h>

typedef struct StoreRig {
    ObjectStore faulty; // what the store is given
    ObjectStore *objects;
    atomic_size_t calls, failing_call; // the latter counts from 1; 0 for none
    atomic_size_t file_puts;

    Arena arena; // guarded by `lock`
    char *folder;
    StoreConfig config;
    Store *store;
    uint64_t generation;
    VnodeSet vnodes;

    /* What meta has committed. */
    Epoch epoch;
    Pb__Base *base;
    QUEUE(Pb__DeltaRange *) deltas;
    IndexVec relations;
    size_t bases;

    pthread_mutex_t lock; // guards the reports that follow
    pthread_cond_t changed;
    QUEUE(Pb__EpochStored *) stored;
    QUEUE(Pb__BaseStored *) stored_bases;
    Error *failure;
} StoreRig;

/* It has one relation, RELATION_FIRST_USER, and needs a rig_recover. */
StoreRig *rig_new(size_t memory_bytes, size_t base_floor_bytes);
/* The same for another node, over the objects of `first`, which must be freed last. */
StoreRig *rig_new_beside(const StoreRig *first, NodeId node);
void rig_free(StoreRig *rig);
DEFINE_AUTO(StoreRig, rig_free)

/* Starts the next generation. Reports that have not been committed are lost. */
MUST_USE Error *rig_recover(StoreRig *rig);
/* Recovers `rig->vnodes` to a version that the test has made, with `rig->relations`. Bases that
 * were reported stay in the queue. */
MUST_USE Error *rig_recover_to(StoreRig *rig, Pb__Version *version, uint64_t generation,
                               bool only_prefetch);
/* Replaces the store with one that has nothing. */
void rig_crash(StoreRig *rig);
/* rig_recover with a new store, as after a crash. */
MUST_USE Error *rig_restart(StoreRig *rig);

/* Commits what has been submitted up to the message's epoch, and waits until it is applied. Gives
 * the store's failure, if there is one; `rig->epoch` tells whether that came before the commit. */
MUST_USE Error *rig_commit(StoreRig *rig, const Pb__EpochCommitted *committed);
/* Its two halves. The first adds to `rig->deltas`. */
MUST_USE Error *rig_await_stored(StoreRig *rig, Epoch epoch);
MUST_USE Error *rig_apply(StoreRig *rig, const Pb__EpochCommitted *committed);
/* Submits the writer as the next epoch, with history, and commits that. */
MUST_USE Error *rig_write(StoreRig *rig, DeltaWriter *delta);

/* Commits the bases that have been reported, and deletes what they supersede. */
void rig_commit_bases(StoreRig *rig);
/* Waits for a base and commits it. False if the failing call has been made instead. */
bool rig_await_base(StoreRig *rig);

/* The rows, as chunk_to_text gives them. */
MUST_USE Error *rig_read(StoreRig *rig, Epoch epoch, const TableRead *read, Buf *out);
/* The bytes of all objects whose names start like this. */
uint64_t rig_object_bytes(StoreRig *rig, const char *prefix);
