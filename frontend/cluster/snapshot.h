/* Snapshots: meta's word on what a statement reads, and when. */
#pragma once

#include "common/placement.h"
#include "frontend/catalog/catalog.h"
#include "frontend/cluster/channel.h"

/* What exists and where it lives. Immutable; meta sends it only when it has changed. */
typedef struct Directory {
    size_t refs;
    Catalog *catalog;
    Placement placement;
} Directory;

Directory *directory_ref(Directory *directory);
void directory_unref(Directory *directory);
DEFINE_AUTO(Directory, directory_unref)

/* The epoch stays pinned until the last reference is gone. */
typedef struct Snapshot {
    Epoch epoch;
    int64_t now, history_horizon;
    Directory *directory;

    /* Private. */
    size_t refs;
    struct SnapshotSource *source;
    Channel channel;
    VEC(Task *) waiters;
    bool is_answered;
    Error *failure;
    uint64_t pin;
} Snapshot;

Snapshot *snapshot_ref(Snapshot *snapshot);
void snapshot_unref(Snapshot *snapshot);
DEFINE_AUTO(Snapshot, snapshot_unref)

typedef struct SnapshotSource {
    Switchboard *board;
    /* The latest that any snapshot has brought, which may be out of date; NULL at first. */
    Directory *directory;
    /* The shared request that is on its way, and the one to be sent when that is answered. */
    Snapshot *asked, *next;
    VEC(Snapshot *) unanswered; // holds a reference to each
} SnapshotSource;

void snapshot_source_fini(SnapshotSource *source);

/* A snapshot that has every commit acknowledged before the call. Callers share a request, but only
 * one that is sent after they have arrived. */
MUST_USE Error *snapshot_take(SnapshotSource *source, Task *task, Snapshot **out);
/* One that also keeps the history between two past times readable. Fails if that is gone. */
MUST_USE Error *snapshot_take_with_history(SnapshotSource *source, Task *task, int64_t oldest,
                                           int64_t newest, Snapshot **out);
