/* Brings a store to a version: from where it stands if it can, and otherwise from nothing. */
#include "common/files.h"
#include "common/thread.h"
#include "compute/storage/store_parts.h"

typedef VEC(DeltaId) DeltaIdVec;

typedef struct Recovery {
    Store *store;
    const Pb__Recover *request;
    Epoch epoch;
    const Pb__Base *base; // or NULL
    DeltaIdVec deltas;
} Recovery;

static Error *read_version(Recovery *recovery) {
    const Pb__Version *version = recovery->request->version;
    if (!version) return NULL;
    recovery->epoch = version->epoch;
    if (!version->n_shards) return NULL;
    if (version->n_shards > 1)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a version with several shards cannot be recovered");
    const Pb__Shard *shard = version->shards[0];
    recovery->base = shard->checkpoint;
    for (size_t i = 0; i < shard->n_deltas; i++) {
        const Pb__DeltaRange *range = shard->deltas[i];
        for (uint64_t n = 0; n < range->count; n++)
            vec_push(&recovery->deltas,
                     (DeltaId){range->generation, range->node, range->first_sequence + n});
    }
    return NULL;
}

static Error *replay_delta(Store *store, DeltaId id) {
    AUTO(delta_reader_fini) DeltaReader reader;
    TRY(delta_reader_open(&reader, store->config.objects, id));
    if (reader.epoch <= store->tables_epoch) return NULL;
    AUTO(stored_epoch_fini) StoredEpoch stored = {.id = id};
    VEC_EACH (entry, &reader.index)
        stored_epoch_count_block(&stored, entry->place, entry->raw_bytes);
    TRY(delta_reader_tables(&reader, &store->vnodes, &stored.delta));
    return applier_apply(store, &stored);
}

static Error *drop_garbage(Store *store, const Pb__Recover *request) {
    AUTO(map_fini) Map alive = MAP_OF(bool);
    for (size_t i = 0; i < request->n_relations; i++)
        *(bool *)map_put(&alive, KEY_OF(request->relations[i])) = true;
    AUTO(vec_fini) IndexVec garbage = {0};
    MAP_EACH (uint64_t, bytes, &store->relations) {
        RelationId relation = LOAD(RelationId, map_key(&store->relations, bytes).data);
        if (relation >= RELATION_FIRST_USER && !map_get(&alive, KEY_OF(relation)))
            vec_push(&garbage, relation);
    }
    VEC_EACH (relation, &garbage) TRY(applier_drop(store, *relation));
    return NULL;
}

/* Applies the version's deltas that come after the last one applied. */
static Error *catch_up(Recovery *recovery) {
    Store *store = recovery->store;
    size_t next = recovery->deltas.count;
    while (next && !delta_id_equal(recovery->deltas.items[next - 1], store->last_delta)) next--;
    for (; next < recovery->deltas.count; next++)
        TRY(replay_delta(store, recovery->deltas.items[next]));
    TRY(drop_garbage(store, recovery->request));
    return store_merge_state(store, store->state_steps.count);
}

static void forget_everything(Store *store) {
    store->tables_are_whole = store->state_needs_reopening = false;
    store->last_delta = (DeltaId){0};
    store->tables_epoch = 0;
    store->state_steps.count = store->state_steps_taken = 0;
    for (size_t i = 0; i < DATABASE_KINDS; i++) database_close(store->databases[i]);
    block_appender_fini(&store->tables.appender);
    map_fini(&store->relations);
    base_files_fini(&store->base);
    base_policy_fini(&store->policy);
}

static Error *open_databases(Store *store) {
    for (size_t i = 0; i < DATABASE_KINDS; i++) {
        TRY(database_open(store->databases[i]));
        TRY(database_visit_relations(store->databases[i], applier_count_bytes, store));
    }
    return NULL;
}

static Error *restore_base(Store *store, const Pb__Base *base) {
    TRY(base_files_fetch(&store->base, base, store->folder));
    Error *error = open_databases(store);
    if (error) return error_context(error, "could not open base \"%s\"", base->manifest);
    store->tables_epoch = base->epoch;
    store->policy.base_bytes = base_files_bytes(&store->base);
    base_policy_add_history(&store->policy, base->epoch,
                            database_family_bytes(store->tables.database, FAMILY_HISTORY));
    return NULL;
}

static Error *rebuild(Recovery *recovery) {
    Store *store = recovery->store;
    forget_everything(store);
    TRY(folder_remove(store->folder));
    TRY(folder_make(store->folder));
    TRY(recovery->base ? restore_base(store, recovery->base) : open_databases(store));
    store->tables_are_whole = true;
    return catch_up(recovery);
}

/* Whether the version lists every delta that the tables lack. */
static bool can_catch_up(const Recovery *recovery, const VnodeSet *vnodes) {
    const Store *store = recovery->store;
    return store->tables_are_whole && memcmp(vnodes, &store->vnodes, sizeof *vnodes) == 0 &&
           store->tables_epoch <= recovery->epoch &&
           (!recovery->base || recovery->base->epoch <= store->tables_epoch);
}

/* Tables that have failed in the background would fail the next commit, so they are rebuilt now. On
 * a disk that is still full they are kept, for reading. */
static bool tables_are_usable(Database *tables) {
    if (!database_has_room(tables, 0)) return true;
    AUTO(error_free) Error *error = database_flush(tables); // also waits for one that is under way
    return !error && database_takes_writes(tables);
}

static Error *reach_version(Recovery *recovery, const VnodeSet *vnodes) {
    Store *store = recovery->store;
    TRY(read_version(recovery));
    if (can_catch_up(recovery, vnodes) && tables_are_usable(store->tables.database)) {
        base_files_keep_only(&store->base, recovery->base);
        Error *error = catch_up(recovery);
        // Other failures, such as a full disk, pass with time, and a rebuild would meet them too.
        if (store->tables_are_whole && !error_is(error, SQLSTATE_DATA_CORRUPTED) &&
            !error_is(error, SQLSTATE_UNDEFINED_FILE))
            return error;
        error_free(error);
    }
    store->vnodes = *vnodes;
    return rebuild(recovery);
}

static void resume(const Recovery *recovery) {
    Store *store = recovery->store;
    uint64_t generation = recovery->request->placement->generation;
    if (generation != store->generation) store->next_sequence = 0;
    store->generation = generation;
    LOCK(&store->lock);
    // A base that was reported but not committed has got rid of nothing.
    store->policy.backlog.deltas = recovery->deltas.count;
    store->policy.retry_at_us = store->policy.retry_delay_us = 0;
    snapshots_take(&store->snapshots, store->tables.database, recovery->epoch);
    store->applied_epoch = store->tables_epoch = store->recovered_epoch = recovery->epoch;
}

Error *store_recover(Store *store, const Pb__Recover *recover, const VnodeSet *vnodes) {
    store_stop_threads(store);
    {
        LOCK(&store->lock);
        snapshots_fini(&store->snapshots);
    }
    Recovery recovery = {store, recover};
    Error *error = reach_version(&recovery, vnodes);
    if (!error) {
        resume(&recovery);
        store_start_threads(store);
    }
    vec_fini(&recovery.deltas);
    return error;
}
