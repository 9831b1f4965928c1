/* The thread that makes bases.
 *
 * It pauses the applier only for the checkpoint of the tables, and that at its normal priority.
 * Merging state and uploading, which take long, run on a second thread of a low one. */
#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/thread.h"
#include "compute/storage/store_parts.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A tenth of a busy core: little, but enough for a node that is never idle to get its bases. */
    BACKGROUND_NICENESS = 10,
    /* The share of the memory that a merge of state may take, and the bounds on that. */
    MERGE_SHARE = 16,
    MERGE_BYTES_MIN = 1 << 20,
    MERGE_BYTES_MAX = 256 << 20,
    /* Merged state is often far smaller than its deltas, so no more room than this is asked for. */
    STATE_ROOM_BYTES_MAX = 64 << 20,
};

typedef struct BaseJob {
    Store *store;
    Arena arena;
    const char *folder;
    bool compacts_history;

    /* Where the applier stood at the checkpoint. */
    Backlog covered;
    size_t state_steps;
    DeltaId last_delta;
    Pb__Base base;

    Error *error; // of the second thread
} BaseJob;

static Error *reopen_state(Store *store) {
    store->state_needs_reopening = true;
    database_close(store->databases[DATABASE_STATE]);
    store->state_steps_taken = 0;
    TRY(database_open(store->databases[DATABASE_STATE]));
    store->state_needs_reopening = false;
    return NULL;
}

Error *store_merge_state(Store *store, size_t count) {
    if (store->state_needs_reopening || !database_takes_writes(store->databases[DATABASE_STATE]))
        TRY(reopen_state(store));
    if (count == store->state_steps_taken) return NULL;
    size_t more = count - store->state_steps_taken;
    pthread_mutex_lock(&store->lock);
    AUTO(mem_free)
    StateStep *steps =
        mem_copy(store->state_steps.items + store->state_steps_taken, more * sizeof *steps);
    pthread_mutex_unlock(&store->lock);

    size_t memory_bytes = store->config.memory_bytes / MERGE_SHARE;
    StateMerge merge = {store->databases[DATABASE_STATE], &store->heads.base, &store->vnodes,
                        MIN(MAX(memory_bytes, MERGE_BYTES_MIN), MERGE_BYTES_MAX),
                        &store->is_stopping};
    Error *error = state_merge_run(&merge, steps, more);
    // After a failed write RocksDB refuses all others, until it is opened again.
    store->state_needs_reopening = error && !error_is(error, SQLSTATE_QUERY_CANCELED);
    if (!error) store->state_steps_taken = count;
    return error;
}

static Error *require_room(Store *store, uint64_t backlog_bytes) {
    if (database_has_room(store->tables.database, MIN(backlog_bytes, STATE_ROOM_BYTES_MAX)))
        return NULL;
    return error_new(SQLSTATE_DISK_FULL, "the disk of \"%s\" is nearly full", store->folder);
}

/* Does beforehand what would make the pause long, or the base large. */
static Error *tidy_tables(BaseJob *job) {
    Database *tables = job->store->databases[DATABASE_TABLES];
    TRY(database_flush(tables));
    database_reclaim(tables);
    if (job->compacts_history) database_compact(tables, FAMILY_HISTORY);
    return database_flush(tables);
}

/* False if the tables cannot be had between two epochs any more. */
static bool pause_applier(BaseJob *job) {
    Store *store = job->store;
    LOCK(&store->lock);
    store->wants_pause = true;
    while (store->is_applying) pthread_cond_wait(&store->wake_base_maker, &store->lock);
    job->covered.deltas = store->policy.backlog.deltas;
    job->covered.bytes = store->policy.backlog.bytes;
    job->state_steps = store->state_steps.count;
    job->last_delta = store->last_delta;
    job->base.epoch = store->applied_epoch;
    return store->accepts_work && store->tables_are_whole;
}

static void resume_applier(Store *store) {
    LOCK(&store->lock);
    store->wants_pause = false;
    pthread_cond_signal(&store->wake_applier);
}

static Error *checkpoint_tables(BaseJob *job) {
    Error *error = pause_applier(job)
                       ? database_checkpoint(job->store->databases[DATABASE_TABLES], job->folder)
                       : error_interrupted();
    resume_applier(job->store);
    return error;
}

static void forget_state_steps(Store *store, size_t count) {
    LOCK(&store->lock);
    StateStepVec *steps = &store->state_steps;
    steps->count -= count;
    if (count) memmove(steps->items, steps->items + count, steps->count * sizeof *steps->items);
    store->state_steps_taken = 0;
}

static Error *checkpoint_state(BaseJob *job) {
    Store *store = job->store;
    Database *state = store->databases[DATABASE_STATE];
    TRY(store_merge_state(store, job->state_steps));
    store->state_needs_reopening = true;
    TRY(database_flush(state));
    forget_state_steps(store, job->state_steps);
    database_reclaim(state);
    TRY(database_checkpoint(state, job->folder));
    store->state_needs_reopening = false;
    return NULL;
}

static Error *finish_base(BaseJob *job) {
    Store *store = job->store;
    TRY(checkpoint_state(job));
    BaseUpload upload = {job->folder, store->generation, store->config.node, &store->is_stopping};
    return base_files_upload(&store->base, &upload, &job->arena, &job->base);
}

/* A thread cannot take its priority back, so this one ends with its work. */
static void finish_in_background(void *argument) {
    BaseJob *job = argument;
    setpriority(PRIO_PROCESS, gettid(), BACKGROUND_NICENESS); // fails if it is lower already
    job->error = finish_base(job);
}

static Error *make_base(BaseJob *job) {
    TRY(folder_remove(job->folder));
    TRY(require_room(job->store, job->covered.bytes));
    TRY(folder_make(job->folder));
    TRY(tidy_tables(job));
    TRY(checkpoint_tables(job));
    thread_join(thread_start("store-base-work", finish_in_background, job));
    return job->error;
}

static void report(BaseJob *job, Error *error) {
    Store *store = job->store;
    if (error) {
        if (!store->is_stopping && !error_is(error, SQLSTATE_QUERY_CANCELED))
            log_warning("could not make a base, and will try again: %s", error->message);
        error_free(error);
        LOCK(&store->lock);
        base_policy_failed(&store->policy, clock_steady_us());
        return;
    }
    {
        LOCK(&store->lock);
        base_policy_succeeded(&store->policy, job->covered, base_files_bytes(&store->base));
    }
    Pb__DeltaRange last_delta = delta_id_to_proto(job->last_delta);
    Pb__BaseStored stored = PB__BASE_STORED__INIT;
    stored.checkpoint = &job->base;
    stored.last_delta = job->covered.deltas ? &last_delta : NULL;
    store->config.events.base_stored(store->config.events.owner, store->generation, &stored);
}

/* Workers read their state until the generation's first commit, and a base would change it. */
static bool wait_until_due(BaseJob *job) {
    Store *store = job->store;
    BasePolicy *policy = &store->policy;
    LOCK(&store->lock);
    while (store->accepts_work) {
        int64_t now_us = clock_steady_us();
        if (base_policy_is_due(policy, now_us) && store->applied_epoch > store->recovered_epoch)
            break;
        int64_t until_us = policy->next_look_us;
        struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        pthread_cond_clockwait(&store->wake_base_maker, &store->lock, CLOCK_MONOTONIC, &until);
    }
    job->covered = policy->backlog;
    job->compacts_history = base_policy_history_is_stale(policy);
    if (!job->compacts_history) job->covered.expired_bytes = 0;
    return store->accepts_work;
}

void base_maker_run(void *argument) {
    Store *store = argument;
    for (;;) {
        BaseJob job = {store, .base = PB__BASE__INIT};
        if (!wait_until_due(&job)) return;
        job.folder = arena_printf(&job.arena, "%s/checkpoint", store->folder);
        Error *error = make_base(&job);
        error_free(folder_remove(job.folder)); // the next base tries again
        report(&job, error);
        arena_fini(&job.arena);
    }
}
