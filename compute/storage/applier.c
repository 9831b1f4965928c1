/* The thread that brings committed epochs into the tables, and takes their snapshots. */
#include "common/clock.h"
#include "common/thread.h"
#include "compute/storage/store_parts.h"

void applier_count_bytes(void *store, RelationId relation, uint64_t bytes) {
    *(uint64_t *)map_put(&((Store *)store)->relations, KEY_OF(relation)) += bytes;
}

static Error *unless_broken(Store *store, Error *error) {
    if (error) store->tables_are_whole = false;
    return error;
}

Error *applier_apply(Store *store, const StoredEpoch *stored) {
    if (!stored->shares.count) return NULL;
    uint64_t history_bytes = 0, bytes = 0;
    TRY(unless_broken(store, tables_apply(&store->tables, &stored->delta, &history_bytes)));
    store->last_delta = stored->id;
    store->tables_epoch = stored->delta.epoch;
    store->changed_epoch = MAX(store->changed_epoch, stored->delta.epoch);
    VEC_EACH (share, &stored->shares) {
        applier_count_bytes(store, share->relation, share->bytes);
        bytes += share->bytes;
    }
    LOCK(&store->lock);
    if (stored->has_state) vec_push(&store->state_steps, (StateStep){stored->id});
    base_policy_add_delta(&store->policy, bytes);
    base_policy_add_history(&store->policy, stored->delta.epoch, history_bytes);
    return NULL;
}

Error *applier_drop(Store *store, RelationId relation) {
    uint64_t *bytes = map_get(&store->relations, KEY_OF(relation));
    if (!bytes) return NULL;
    TRY(unless_broken(store, tables_drop(&store->tables, relation)));
    LOCK(&store->lock);
    vec_push(&store->state_steps, (StateStep){.dropped = relation});
    store->policy.backlog.dropped_bytes += *bytes;
    map_remove(&store->relations, bytes);
    return NULL;
}

/* When the store stops, the commits that it knows of are still applied: they are in memory. */
static bool next_commit(Store *store, Commit *out) {
    LOCK(&store->lock);
    while (!store->is_stopping && (!queue_length(&store->commits) || store->wants_pause))
        pthread_cond_wait(&store->wake_applier, &store->lock);
    if (!queue_length(&store->commits) || store->wants_pause) return false;
    *out = queue_pop(&store->commits);
    store->is_applying = true;
    return true;
}

static bool next_epoch(Store *store, Epoch committed, StoredEpoch *out) {
    LOCK(&store->lock);
    if (!queue_length(&store->stored) || queue_first(&store->stored).delta.epoch > committed)
        return false;
    *out = queue_pop(&store->stored);
    return true;
}

static Error *apply_epochs(Store *store, Epoch committed) {
    for (;;) {
        AUTO(stored_epoch_fini) StoredEpoch stored = {0};
        if (!next_epoch(store, committed, &stored)) return NULL;
        TRY(applier_apply(store, &stored));
        LOCK(&store->lock);
        store->stored_bytes -= delta_bytes(&stored.delta);
        if (snapshots_is_held(&store->snapshots, stored.delta.epoch))
            snapshots_take(&store->snapshots, store->tables.database, stored.delta.epoch);
    }
}

static Error *apply_commit(Store *store, const Commit *commit) {
    TRY(apply_epochs(store, commit->epoch));
    VEC_EACH (relation, &commit->dropped) TRY(applier_drop(store, *relation));
    store->tables.database->horizon = commit->history_horizon;

    LOCK(&store->lock);
    snapshots_take(&store->snapshots, store->tables.database, commit->epoch);
    snapshots_prune(&store->snapshots, commit->epoch, &commit->pinned);
    store->applied_epoch = store->tables_epoch = commit->epoch;
    base_policy_set_horizon(&store->policy, commit->history_horizon);
    return NULL;
}

static void end_commit(Store *store) {
    LOCK(&store->lock);
    store->is_applying = false;
    if (queue_length(&store->submitted)) pthread_cond_signal(&store->wake_uploader);
    if (store->wants_pause || base_policy_is_pressing(&store->policy, clock_steady_us()))
        pthread_cond_signal(&store->wake_base_maker);
}

void applier_run(void *argument) {
    Store *store = argument;
    for (;;) {
        AUTO(commit_fini) Commit commit = {0};
        if (!next_commit(store, &commit)) return;
        Error *error = apply_commit(store, &commit);
        end_commit(store);
        if (error) {
            store_fail(store, error);
            return;
        }
        store->config.events.epoch_applied(store->config.events.owner);
    }
}
