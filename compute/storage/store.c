#include "compute/storage/store.h"

#include "common/thread.h"
#include "compute/storage/range_scan.h"
#include "compute/storage/store_parts.h"
#include "compute/storage/stored_rows.h"

#include <inttypes.h>

Store *store_new(const StoreConfig *config) {
    Store *store = NEW(Store);
    *store = (Store){
        .config = *config,
        .folder = mem_strdup(config->folder),
        .relations = MAP_OF(uint64_t),
        .policy = {config->base_floor_bytes},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake_uploader = PTHREAD_COND_INITIALIZER,
        .wake_applier = PTHREAD_COND_INITIALIZER,
        .wake_base_maker = PTHREAD_COND_INITIALIZER,
    };
    store->config.folder = store->folder;
    for (DatabaseKind kind = 0; kind < DATABASE_KINDS; kind++)
        store->databases[kind] = database_new(kind, store->folder, config->memory_bytes);
    store->tables.database = store->databases[DATABASE_TABLES];
    block_appender_init(&store->tables.appender);
    base_files_init(&store->base, config->objects);
    store->heads = delta_heads_new(config->objects, 0);
    return store;
}

void store_free(Store *store) {
    store_stop_threads(store);
    snapshots_fini(&store->snapshots);
    for (size_t i = 0; i < DATABASE_KINDS; i++) database_free(store->databases[i]);
    block_appender_fini(&store->tables.appender);
    base_files_fini(&store->base);
    base_policy_fini(&store->policy);
    map_fini(&store->relations);
    vec_fini(&store->state_steps);
    mem_free(store->folder);
    mem_free(store);
}

void stored_epoch_count_block(StoredEpoch *stored, BlockPlace place, uint64_t bytes) {
    RelationId relation = table_relation(place.table);
    if (!stored->shares.count || vec_last(&stored->shares).relation != relation)
        vec_push(&stored->shares, (RelationShare){relation});
    vec_last(&stored->shares).bytes += bytes;
    stored->has_state |= place.kind == BLOCK_STATE;
}

void stored_epoch_fini(StoredEpoch *stored) {
    delta_fini(&stored->delta);
    vec_fini(&stored->shares);
}

void commit_fini(Commit *commit) {
    vec_fini(&commit->pinned);
    vec_fini(&commit->dropped);
}

void store_start_threads(Store *store) {
    LOCK(&store->lock);
    store->accepts_work = store->has_threads = true;
    store->uploader = thread_start("store-upload", uploader_run, store);
    store->applier = thread_start("store-apply", applier_run, store);
    store->base_maker = thread_start("store-base", base_maker_run, store);
}

static void set_stopping(Store *store, bool is_stopping) {
    {
        LOCK(&store->lock);
        store->accepts_work = false;
        store->is_stopping = is_stopping;
        pthread_cond_signal(&store->wake_uploader);
        pthread_cond_signal(&store->wake_applier);
        pthread_cond_signal(&store->wake_base_maker);
    }
    for (size_t i = 0; i < DATABASE_KINDS; i++)
        database_interrupt(store->databases[i], is_stopping);
}

static void drop_queues(Store *store) {
    LOCK(&store->lock);
    while (queue_length(&store->submitted)) {
        AUTO(delta_fini) Delta delta = queue_pop(&store->submitted);
    }
    while (queue_length(&store->stored)) {
        AUTO(stored_epoch_fini) StoredEpoch stored = queue_pop(&store->stored);
    }
    while (queue_length(&store->commits)) {
        AUTO(commit_fini) Commit commit = queue_pop(&store->commits);
    }
    vec_fini(&store->submitted);
    vec_fini(&store->stored);
    vec_fini(&store->commits);
    store->stored_bytes = 0;
}

void store_stop_threads(Store *store) {
    if (!TAKE(store->has_threads)) return;
    set_stopping(store, true);
    thread_join(store->uploader);
    thread_join(store->applier);
    thread_join(store->base_maker);
    set_stopping(store, false);
    drop_queues(store);
}

void store_fail(Store *store, Error *error) {
    pthread_mutex_lock(&store->lock);
    bool is_first = TAKE(store->accepts_work);
    pthread_mutex_unlock(&store->lock);
    if (is_first) {
        store->config.events.failed(store->config.events.owner, store->generation, error);
    } else {
        error_free(error);
    }
}

void store_submit(Store *store, Epoch epoch, bool keeps_history, DeltaWriter **parts,
                  size_t count) {
    AUTO(delta_fini) Delta delta = {epoch, keeps_history};
    for (size_t i = 0; i < count; i++)
        if (parts[i]) delta_absorb(&delta, parts[i]);
    {
        LOCK(&store->lock);
        if (store->accepts_work) vec_push(&store->submitted, TAKE(delta));
    }
    pthread_cond_signal(&store->wake_uploader);
}

void store_commit(Store *store, const Pb__EpochCommitted *committed) {
    if (!store->has_threads) return;
    Commit commit = {committed->epoch, committed->history_horizon};
    for (size_t i = 0; i < committed->n_pinned_epochs; i++)
        vec_push(&commit.pinned, committed->pinned_epochs[i]);
    for (size_t i = 0; i < committed->n_dropped_relations; i++)
        vec_push(&commit.dropped, committed->dropped_relations[i]);
    {
        LOCK(&store->lock);
        vec_push(&store->commits, commit);
    }
    pthread_cond_signal(&store->wake_applier);
}

Epoch store_applied_epoch(const Store *store) {
    return store->applied_epoch;
}

Error *store_snapshot(Store *store, Epoch epoch, Snapshot **out) {
    LOCK(&store->lock);
    Snapshot *snapshot = snapshots_find(&store->snapshots, epoch);
    *out = snapshot ? store_snapshot_ref(snapshot) : NULL;
    if (snapshot || epoch > store->applied_epoch) return NULL;
    return error_new(SQLSTATE_SNAPSHOT_TOO_OLD, "the snapshot of epoch %" PRId64 " is gone", epoch);
}

void store_hold_epoch(Store *store, Epoch epoch) {
    LOCK(&store->lock);
    vec_push(&store->snapshots.holds, epoch);
}

void store_release_epoch(Store *store, Epoch epoch) {
    LOCK(&store->lock);
    snapshots_release_hold(&store->snapshots, epoch);
}

Error *store_get_row(Store *store, TableId table, Vnode vnode, Str key, Buf *scratch,
                     StoredRow *out) {
    const Database *database = store->databases[DATABASE_TABLES];
    AUTO(rocksdb_pinnableslice_destroy) rocksdb_pinnableslice_t *value = NULL;
    TRY(database_get(database, database->read_latest, stored_key(scratch, table, vnode, key),
                     &value));
    *out = (StoredRow){0};
    if (!value) return NULL;
    scratch->length = 0;
    buf_append_str(scratch, pinned_str(value));
    uint32_t schema_version;
    *out = stored_row_decode(buf_str(scratch), &schema_version);
    return NULL;
}

Error *store_visit_state(Store *store, TableId table, const VnodeSet *vnodes, StateVisitor *visit,
                         void *owner) {
    AUTO(range_scan_fini) RangeScan scan;
    range_scan_init(&scan, store->databases[DATABASE_STATE], FAMILY_PRESENT, NULL,
                    (KeyRange){table, vnodes});
    for (; scan.is_valid; range_scan_next(&scan))
        TRY(visit(owner, scan.key.data[KEY_VNODE_AT], str_skip(scan.key, KEY_PREFIX_BYTES),
                  scan.value));
    return range_scan_error(&scan);
}
