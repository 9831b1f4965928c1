/* Brings a store to a version. It keeps the vnodes that it can bring up to date, and fetches the
 * others from their bases. */
#include "common/files.h"
#include "common/thread.h"
#include "compute/storage/parcel.h"
#include "compute/storage/store_parts.h"
#include "compute/storage/vnode_move.h"

enum { HEADS_SHARE = 16 }; // of the memory

typedef struct Recovery {
    Store *store;
    const Pb__Recover *request;
    VnodeSet vnodes;
    Epoch epoch;
    Arena arena;
    Parcel kept;
    ParcelVec fetched;
} Recovery;

/* Whether the shard lists every delta that the tables lack. A base of a later generation may hold
 * anything. */
static bool can_catch_up(const Store *store, const Pb__Shard *shard) {
    uint64_t generation = 0;
    const Pb__Base *base = shard->checkpoint;
    return !base ||
           (base->epoch <= store->tables_epoch &&
            object_name_generation(base->manifest, &generation) && generation <= store->generation);
}

static void sort_version(Recovery *recovery, VnodeSet held) {
    const Pb__Version *version = recovery->request->version;
    recovery->kept = (Parcel){0};
    recovery->fetched.count = 0;
    for (size_t i = 0; version && i < version->n_shards; i++) {
        const Pb__Shard *shard = version->shards[i];
        VnodeSet wanted =
            vnode_set_intersection(vnode_set_from_proto(shard->vnodes), recovery->vnodes);
        VnodeSet kept = can_catch_up(recovery->store, shard) ? vnode_set_intersection(wanted, held)
                                                             : (VnodeSet){0};
        parcel_add(&recovery->arena, &recovery->kept, shard, kept);
        parcels_add(&recovery->arena, &recovery->fetched, shard,
                    vnode_set_difference(wanted, kept));
    }
}

static Error *replay_delta(Store *store, DeltaId id) {
    AUTO(delta_reader_fini) DeltaReader reader;
    TRY(delta_reader_open(&reader, &store->heads.base, id));
    AUTO(stored_epoch_fini) StoredEpoch stored = {.id = id};
    VEC_EACH (entry, &reader.index)
        stored_epoch_count_block(&stored, entry->place, entry->raw_bytes);
    TRY(delta_reader_tables(&reader, &store->vnodes, &stored.delta));
    return applier_apply(store, &stored);
}

/* Applies the deltas after an epoch to the parcel's vnodes. If those are ones that the store has
 * kept, it knows of some deltas without reading them that it has them. */
static Error *replay(Store *store, const Parcel *parcel, Epoch after, bool is_kept) {
    store->vnodes = parcel->vnodes;
    DeltaId last = store->last_delta;
    AUTO(vec_fini) DeltaIdVec deltas = {0};
    VEC_EACH (range, &parcel->deltas) {
        if (is_kept && range->generation < store->generation) continue;
        uint64_t next = MAX(last.sequence + 1, range->first_sequence);
        if (!is_kept || range->generation != last.generation || range->node != last.node)
            TRY(delta_range_search(store->config.objects, range, after, &next));
        for (; next < range->first_sequence + range->count; next++)
            vec_push(&deltas, (DeltaId){range->generation, range->node, next});
    }
    delta_heads_fetch(&store->heads, &deltas);
    VEC_EACH (id, &deltas) TRY(replay_delta(store, *id));
    return NULL;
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

static Error *merge_state(Store *store) {
    AUTO(vec_fini) DeltaIdVec deltas = {0};
    for (size_t i = store->state_steps_taken; i < store->state_steps.count; i++)
        if (!store->state_steps.items[i].dropped)
            vec_push(&deltas, store->state_steps.items[i].delta);
    delta_heads_fetch(&store->heads, &deltas);
    return store_merge_state(store, store->state_steps.count);
}

/* Steps that are taken again would be taken for other vnodes, so none may be left when those
 * change. */
static Error *settle_state(Store *store) {
    TRY(merge_state(store));
    TRY(database_flush(store->databases[DATABASE_STATE]));
    store->state_steps.count = store->state_steps_taken = 0;
    return NULL;
}

static void forget_everything(Store *store) {
    store->tables_are_whole = store->state_needs_reopening = false;
    store->last_delta = (DeltaId){0};
    store->tables_epoch = store->changed_epoch = 0;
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
    store->tables_epoch = store->changed_epoch = base->epoch;
    store->policy.base_bytes = base_files_bytes(&store->base);
    base_policy_add_history(&store->policy, base->epoch,
                            database_family_bytes(store->tables.database, FAMILY_HISTORY));
    return NULL;
}

static Error *keep_only(Store *store, const VnodeSet *vnodes) {
    block_appender_fini(&store->tables.appender);
    for (size_t i = 0; i < DATABASE_KINDS; i++)
        TRY(database_keep_vnodes(store->databases[i], vnodes));
    // This is no step, so opening the state's database again would bring the vnodes back.
    return database_flush(store->databases[DATABASE_STATE]);
}

/* Makes the parcel's base the store's databases, which saves copying it. */
static Error *start_from(Store *store, const Parcel *parcel) {
    forget_everything(store);
    TRY(folder_remove(store->folder));
    TRY(folder_make(store->folder));
    TRY(parcel->base ? restore_base(store, parcel->base) : open_databases(store));
    store->tables_are_whole = true;
    TRY(keep_only(store, &parcel->vnodes));
    return replay(store, parcel, store->tables_epoch, false);
}

DEFINE_AUTO(Database, database_free)
DEFINE_AUTO_VALUE(BaseFiles, base_files_fini)

static Error *copy_from_base(Store *store, const Parcel *parcel, const char *folder) {
    AUTO(base_files_fini) BaseFiles files;
    base_files_init(&files, store->config.objects);
    TRY(base_files_fetch(&files, parcel->base, folder));
    for (size_t i = 0; i < DATABASE_KINDS; i++) {
        AUTO(database_free) Database *source = database_new(i, folder, store->config.memory_bytes);
        TRY(database_open(source));
        TRY(database_visit_relations(source, applier_count_bytes, store));
        TRY(database_copy_vnodes(source, store->databases[i], &parcel->vnodes));
    }
    store->changed_epoch = MAX(store->changed_epoch, parcel->base->epoch);
    return NULL;
}

static Error *take_over(Store *store, const Parcel *parcel) {
    if (parcel->base) {
        AUTO(mem_free) char *folder = mem_printf("%s/import", store->folder);
        TRY(folder_remove(folder));
        TRY(copy_from_base(store, parcel, folder));
        TRY(folder_remove(folder));
    }
    TRY(replay(store, parcel, parcel->base ? parcel->base->epoch : 0, false));
    return settle_state(store);
}

/* Brings in the parcels from `first` on, beside the vnodes that the store has by now. */
static Error *finish(Recovery *recovery, size_t first) {
    Store *store = recovery->store;
    if (first < recovery->fetched.count) TRY(settle_state(store));
    for (size_t i = first; i < recovery->fetched.count; i++)
        TRY(take_over(store, &recovery->fetched.items[i]));
    store->vnodes = recovery->vnodes;
    TRY(drop_garbage(store, recovery->request));
    // The owners go on, and their bases let meta delete the deltas that a step would read again.
    if (recovery->request->only_prefetch) return settle_state(store);
    return merge_state(store);
}

static Error *rebuild(Recovery *recovery) {
    sort_version(recovery, (VnodeSet){0});
    Error *error =
        start_from(recovery->store,
                   recovery->fetched.count ? recovery->fetched.items : &(Parcel){recovery->vnodes})
            ?: finish(recovery, 1);
    if (error) recovery->store->tables_are_whole = false;
    return error;
}

static Error *catch_up(Recovery *recovery) {
    Store *store = recovery->store;
    const Parcel *kept = &recovery->kept;
    bool moves_vnodes =
        recovery->fetched.count || memcmp(&kept->vnodes, &store->vnodes, sizeof(VnodeSet)) != 0;
    bool has_missed_generations =
        kept->deltas.count && vec_last(&kept->deltas).generation > store->generation;
    base_files_keep_only(&store->base, kept->base);
    Error *error = moves_vnodes ? settle_state(store) ?: keep_only(store, &kept->vnodes) : NULL;
    if (!error) error = replay(store, kept, store->changed_epoch, true) ?: finish(recovery, 0);
    // Only its own deltas leave the tables at one epoch after each.
    if (error && (moves_vnodes || has_missed_generations || store->is_prefetched))
        store->tables_are_whole = false;
    return error;
}

/* Tables that have failed in the background would fail the next commit, so they are rebuilt now. On
 * a disk that is still full they are kept, for reading. */
static bool tables_are_usable(Database *tables) {
    if (!database_has_room(tables, 0)) return true;
    AUTO(error_free) Error *error = database_flush(tables); // also waits for one that is under way
    return !error && database_takes_writes(tables);
}

static Error *reach_version(Recovery *recovery) {
    Store *store = recovery->store;
    if (store->tables_are_whole && store->changed_epoch <= recovery->epoch)
        sort_version(recovery, store->vnodes);
    if (vnode_set_count(&recovery->kept.vnodes) && tables_are_usable(store->tables.database)) {
        Error *error = catch_up(recovery);
        // Other failures, such as a full disk, pass with time, and a rebuild would meet them too.
        if (store->tables_are_whole && !error_is(error, SQLSTATE_DATA_CORRUPTED) &&
            !error_is(error, SQLSTATE_UNDEFINED_FILE))
            return error;
        error_free(error);
    }
    return rebuild(recovery);
}

static uint64_t count_deltas(const Parcel *parcel) {
    uint64_t count = 0;
    VEC_EACH (range, &parcel->deltas) count += range->count;
    return count;
}

static void resume(const Recovery *recovery) {
    Store *store = recovery->store;
    uint64_t generation = recovery->request->placement->generation;
    if (generation != store->generation) store->next_sequence = 0;
    store->generation = generation;
    store->is_prefetched = recovery->request->only_prefetch;
    LOCK(&store->lock);
    // A base that was reported but not committed has got rid of nothing.
    store->policy.backlog.deltas = count_deltas(&recovery->kept);
    VEC_EACH (parcel, &recovery->fetched) store->policy.backlog.deltas += count_deltas(parcel);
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
    Recovery recovery = {store, recover, *vnodes, recover->version ? recover->version->epoch : 0};
    store->heads = delta_heads_new(store->config.objects, store->config.memory_bytes / HEADS_SHARE);
    Error *error = reach_version(&recovery);
    delta_heads_fini(&store->heads);
    if (!error) {
        resume(&recovery);
        store_start_threads(store);
    }
    arena_fini(&recovery.arena);
    return error;
}
