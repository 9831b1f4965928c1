/* A compute node's data: RocksDB as a local cache of the committed version, and the threads that
 * upload deltas, apply them once they are committed, and make bases. */
#pragma once

#include "common/placement.h"
#include "common/store/object_store.h"
#include "compute/storage/delta.h"

typedef struct Store Store;

/* Called on the store's threads, in the generation given. They must not block. */
typedef struct StoreEvents {
    void *owner;
    void (*epoch_stored)(void *owner, uint64_t generation, const Pb__EpochStored *stored);
    void (*epoch_applied)(void *owner); // store_applied_epoch has risen
    void (*base_stored)(void *owner, uint64_t generation, const Pb__BaseStored *stored);
    /* Takes the error. Nothing more is stored until the next store_recover. */
    void (*failed)(void *owner, uint64_t generation, Error *error);
} StoreEvents;

typedef struct StoreConfig {
    const char *folder; // its own; whatever is there may be deleted
    ObjectStore *objects;
    NodeId node;
    size_t memory_bytes; // the limit of the whole process, of which it takes a share
    StoreEvents events;
    size_t base_floor_bytes; // fewer bytes of deltas never press for a base; 0 for the default
} StoreConfig;

/* Holds no data until store_recover. */
Store *store_new(const StoreConfig *config);
/* Waits for its threads, cutting background work short. No snapshot or cursor may be left. */
void store_free(Store *store);

/* --- For the node's control thread --- */

/* Blocks until the store holds exactly `recover->version` for these vnodes, operators' state
 * included, and has a snapshot of its epoch. Uncommitted epochs are dropped. A store that has been
 * running keeps what it has applied, so it needs no disk space to go on serving reads. No cursor or
 * snapshot may be in use. */
MUST_USE Error *store_recover(Store *store, const Pb__Recover *recover, const VnodeSet *vnodes);

/* Has the epochs up to this one applied. Does not block. */
void store_commit(Store *store, const Pb__EpochCommitted *committed);

/* --- For any thread --- */

/* Takes the parts that the workers wrote for an epoch, and has them uploaded as one delta, or as
 * none if all are empty. Epochs are submitted in order. Does not block. */
void store_submit(Store *store, Epoch epoch, bool keeps_history, DeltaWriter **parts, size_t count);

/* Tables hold all changes up to this epoch, and none of an uncommitted one. */
Epoch store_applied_epoch(const Store *store);

/* Tables as they are at one epoch. Any thread may hold and use one. */
typedef struct Snapshot Snapshot;

/* Sets `*out` to NULL if the epoch has not been applied yet. It must be the latest committed epoch,
 * one that is pinned, or one that is held. */
MUST_USE Error *store_snapshot(Store *store, Epoch epoch, Snapshot **out);
void store_snapshot_unref(Snapshot *snapshot);
DEFINE_AUTO(Snapshot, store_snapshot_unref)

/* For an epoch that has not been submitted yet: has a snapshot taken at exactly that epoch, even if
 * it is committed along with later ones, and kept until each hold is released or until recovery. */
void store_hold_epoch(Store *store, Epoch epoch);
void store_release_epoch(Store *store, Epoch epoch);

typedef struct StoredRow {
    Weight copies; // 0 if there is no such row
    Epoch written;
    Str row;
} StoredRow;

/* The latest applied row of a KEYED or COUNTED table. Its bytes live in `scratch`. */
MUST_USE Error *store_get_row(Store *store, TableId table, Vnode vnode, Str key, Buf *scratch,
                              StoredRow *out);

/* Visits operators' state as store_recover left it, by vnode and then by key. After the next commit
 * a base may change it. The bytes are borrowed for the visit. */
typedef Error *StateVisitor(void *owner, Vnode vnode, Str key, Str value);
MUST_USE Error *store_visit_state(Store *store, TableId table, const VnodeSet *vnodes,
                                  StateVisitor *visit, void *owner);
