/* Snapshots of the tables, and the set of those that the store keeps. */
#pragma once

#include "compute/storage/database.h"
#include "compute/storage/store.h"

struct Snapshot {
    atomic_size_t refs;
    Epoch epoch;
    const Database *database;
    const rocksdb_snapshot_t *view;
    rocksdb_readoptions_t *options; // reads from the view
};

Snapshot *store_snapshot_ref(Snapshot *snapshot);

typedef VEC(Epoch) EpochVec;

/* Its owner locks it. Zero is the empty set. */
typedef struct Snapshots {
    VEC(Snapshot *) kept;
    EpochVec holds; // an epoch is here once for each hold
} Snapshots;

/* Keeps what the database holds now as this epoch, in place of any earlier snapshot of it. */
void snapshots_take(Snapshots *snapshots, const Database *database, Epoch epoch);
/* Borrowed; NULL if there is none. */
Snapshot *snapshots_find(const Snapshots *snapshots, Epoch epoch);
bool snapshots_is_held(const Snapshots *snapshots, Epoch epoch);
void snapshots_release_hold(Snapshots *snapshots, Epoch epoch);
/* Keeps only the latest, the pinned and the held. */
void snapshots_prune(Snapshots *snapshots, Epoch latest, const EpochVec *pinned);
/* Forgets the holds too. The set can be used again. */
void snapshots_fini(Snapshots *snapshots);
