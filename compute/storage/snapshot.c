#include "compute/storage/snapshot.h"

Snapshot *store_snapshot_ref(Snapshot *snapshot) {
    atomic_fetch_add_explicit(&snapshot->refs, 1, memory_order_relaxed);
    return snapshot;
}

void store_snapshot_unref(Snapshot *snapshot) {
    if (atomic_fetch_sub_explicit(&snapshot->refs, 1, memory_order_acq_rel) != 1) return;
    rocksdb_readoptions_destroy(snapshot->options);
    rocksdb_release_snapshot(snapshot->database->db, snapshot->view);
    mem_free(snapshot);
}

/* Its position, or the count if it is not there. */
static size_t find_epoch(const EpochVec *epochs, Epoch epoch) {
    size_t at = 0;
    while (at < epochs->count && epochs->items[at] != epoch) at++;
    return at;
}

void snapshots_take(Snapshots *snapshots, const Database *database, Epoch epoch) {
    Snapshot *snapshot = NEW(Snapshot);
    *snapshot = (Snapshot){1, epoch, database, rocksdb_create_snapshot(database->db),
                           rocksdb_readoptions_create()};
    rocksdb_readoptions_set_snapshot(snapshot->options, snapshot->view);
    if (snapshots->kept.count && vec_last(&snapshots->kept)->epoch == epoch)
        store_snapshot_unref(vec_pop(&snapshots->kept));
    vec_push(&snapshots->kept, snapshot);
}

Snapshot *snapshots_find(const Snapshots *snapshots, Epoch epoch) {
    VEC_EACH (snapshot, &snapshots->kept)
        if ((*snapshot)->epoch == epoch) return *snapshot;
    return NULL;
}

bool snapshots_is_held(const Snapshots *snapshots, Epoch epoch) {
    return find_epoch(&snapshots->holds, epoch) < snapshots->holds.count;
}

void snapshots_release_hold(Snapshots *snapshots, Epoch epoch) {
    size_t at = find_epoch(&snapshots->holds, epoch);
    if (at < snapshots->holds.count) vec_swap_remove(&snapshots->holds, at);
}

void snapshots_prune(Snapshots *snapshots, Epoch latest, const EpochVec *pinned) {
    size_t count = 0;
    VEC_EACH (snapshot, &snapshots->kept) {
        Epoch epoch = (*snapshot)->epoch;
        if (epoch == latest || find_epoch(pinned, epoch) < pinned->count ||
            snapshots_is_held(snapshots, epoch)) {
            snapshots->kept.items[count++] = *snapshot;
        } else {
            store_snapshot_unref(*snapshot);
        }
    }
    snapshots->kept.count = count;
}

void snapshots_fini(Snapshots *snapshots) {
    VEC_EACH (snapshot, &snapshots->kept) store_snapshot_unref(*snapshot);
    vec_fini(&snapshots->kept);
    vec_fini(&snapshots->holds);
}
